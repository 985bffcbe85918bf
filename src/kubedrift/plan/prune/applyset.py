"""ApplySets, as kubectl keeps them: members carry a label, and a parent object says where to look for them."""

import base64
import hashlib
import json

from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.ignore import ObjectFilter
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import (
    APPLYSET_ID,
    APPLYSET_KINDS,
    APPLYSET_NAMESPACES,
    APPLYSET_PART_OF,
    APPLYSET_TOOLING,
)
from kubedrift.manifests.load import parse
from kubedrift.objects import ObjectId, annotations_of, dig, group_of
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.prune.scope import Scope
from kubedrift.plan.sources.stamping import stamp

# kubectl refuses a set that names another tool, and these sets are kept by its rules so that it can take over.
_AS_KUBECTL = "kubectl/v1.28.0+kubedrift"


def as_applyset(inputs: Inputs, reference: str, cluster: ClusterReader) -> Inputs:
    """Labels the manifests, and adds the parent to them, so that a plan shows all that the set needs written."""
    resource, name = _parent_resource(reference, cluster)
    namespace = cluster.default_namespace if resource.namespaced else ""
    set_id = _set_id(ObjectId(resource.group, resource.kind, namespace, name))
    live = cluster.get(resource, namespace, name)
    if live and dig(live, "metadata", "labels", APPLYSET_ID) != set_id:
        raise KubedriftError(f"--applyset: {resource.kind} {name} exists, and is not this ApplySet's parent")
    recorded = annotations_of(live or {})
    tooling = recorded.get(APPLYSET_TOOLING) or _AS_KUBECTL
    if not tooling.startswith("kubectl/"):
        raise KubedriftError(f"--applyset: {resource.kind} {name} belongs to {tooling}, whose objects are not ours")
    # The lists only grow: a superset is valid, and stays so if an apply is cut short.
    kinds, namespaces = (
        {*filter(None, recorded.get(key, "").split(","))} for key in (APPLYSET_KINDS, APPLYSET_NAMESPACES)
    )
    for manifest in inputs.manifests:
        body = manifest.body
        stamp(body, "labels", {APPLYSET_PART_OF: set_id})
        kinds.add(f"{body['kind']}.{group_of(body['apiVersion'])}".rstrip("."))
        known = cluster.resource(body["apiVersion"], body["kind"])
        if known is None or known.namespaced:
            namespaces.add(body["metadata"].get("namespace") or cluster.default_namespace)
    annotations = {
        APPLYSET_TOOLING: tooling,
        APPLYSET_KINDS: ",".join(sorted(kinds)),
        APPLYSET_NAMESPACES: ",".join(sorted(namespaces - {namespace})),
    }
    parent = {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {
            "name": name,
            "labels": {APPLYSET_ID: set_id},
            "annotations": {k: v for k, v in annotations.items() if v},
        },
    }
    scope = Scope(
        selector=f"{APPLYSET_PART_OF}={set_id}",
        kinds=frozenset((kind.partition(".")[2], kind.partition(".")[0]) for kind in kinds),
        more_namespaces=frozenset({*namespaces, namespace} - {""}),
    )
    return inputs._replace(
        entries=[*parse(json.dumps(parent), "--applyset"), *inputs.entries],
        scope=scope,
        partial=(*inputs.partial, ObjectFilter(resource.kind, namespace, name)),
    )


def _set_id(parent: ObjectId) -> str:
    digest = hashlib.sha256(f"{parent.name}.{parent.namespace}.{parent.kind}.{parent.group}".encode()).digest()
    return f"applyset-{base64.urlsafe_b64encode(digest).decode().rstrip('=')}-v1"


def _parent_resource(reference: str, cluster: ClusterReader) -> tuple[Resource, str]:
    written, _, name = reference.rpartition("/")
    kind, _, group = (written or "secrets").lower().partition(".")
    api_resources = cluster.api_resources()
    for resource in api_resources.resources:
        if name and resource.group == group and kind in (resource.plural, resource.kind.lower()):
            return resource, name
    if why := next((why for version, why in api_resources.failures.items() if group_of(version) == group), None):
        raise KubedriftError(f"--applyset: {why}")
    raise KubedriftError(f"--applyset takes [RESOURCE[.GROUP]/]NAME, as in configmaps/shop, not {reference!r}")
