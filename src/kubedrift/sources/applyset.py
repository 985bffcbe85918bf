"""The source for `--applyset`. As with kubectl, members carry a label, and a parent object says where they are."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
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
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ObjectId, annotations_of, group_of, labels_of
from kubedrift.prune.scope import Inventory, Scope
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext, SourceSpec, attempt, stamp

# kubectl refuses a set that names another tool. Ours follow its rules, so that it can take them over.
_AS_KUBECTL = "kubectl/v1.28.0+kubedrift"


class ApplySet(NamedTuple):
    reference: str  # The parent, as `[RESOURCE[.GROUP]/]NAME`.
    members: Sequence[SourceSpec]

    @property
    def name(self) -> str:
        return f"ApplySet {self.reference}"

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        """Yields one set for the parent and a sole member, or else one for the parent and one for each member."""
        if context.options.selector:
            raise KubedriftError("--applyset and --selector are two ways to give a scope; use one")
        # The ApplySet gives the prune scope, so its members need not find their own.
        inner = context._replace(options=replace(context.options, prune=False))
        parts = [part for member in self.members for part in attempt(member.name, partial(member.load, inner))]
        if any(part.inventory for part in parts):
            raise KubedriftError("--applyset and kpt's inventory are two ways to keep track of objects; use one")
        if not any(part.entries for part in parts):
            yield from parts
        elif len(parts) == 1:
            members = parts[0]._replace(name=self.name)
            yield _with_parent(members, members.manifests, self.reference, context.cluster)
        else:
            manifests = [manifest for part in parts for manifest in part.manifests]
            yield _with_parent(ManifestSet(self.name, []), manifests, self.reference, context.cluster)
            yield from (part._replace(prune_scope=Scope(members=frozenset())) for part in parts)

    def local_paths(self) -> list[LocalPath]:
        return [path for member in self.members for path in member.local_paths()]


def _with_parent(
    members: ManifestSet, manifests: list[Manifest], reference: str, cluster: ClusterReader
) -> ManifestSet:
    """Labels the manifests and adds the parent to `members`, so that a plan shows all that the set needs written."""
    resource, name = _parent_resource(reference, cluster)
    namespace = cluster.default_namespace if resource.namespaced else ""
    set_id = _set_id(ObjectId(resource.group, resource.kind, namespace, name))
    try:
        live = cluster.get(resource, namespace, name)
    except ApiError as error:
        raise KubedriftError(f"--applyset needs its parent: {error}") from None
    if live and labels_of(live).get(APPLYSET_ID) != set_id:
        raise KubedriftError(f"--applyset: {resource.kind} {name} exists, and is not this ApplySet's parent")
    recorded = annotations_of(live)
    tooling = recorded.get(APPLYSET_TOOLING) or _AS_KUBECTL
    if not tooling.startswith("kubectl/"):
        raise KubedriftError(f"--applyset: {resource.kind} {name} belongs to {tooling}, whose objects are not ours")
    # The parent's lists only grow here, so that they stay valid if an apply is interrupted. A custom kind is taken off
    # the list after its last member is pruned.
    kinds, namespaces = (
        {*filter(None, recorded.get(key, "").split(","))} for key in (APPLYSET_KINDS, APPLYSET_NAMESPACES)
    )
    for manifest in manifests:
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
    metadata = {
        "name": name,
        "labels": {APPLYSET_ID: set_id},
        "annotations": {k: v for k, v in annotations.items() if v},
    }
    parent = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    scope = Scope(
        selector=f"{APPLYSET_PART_OF}={set_id}",
        kinds=frozenset((kind.partition(".")[2], kind.partition(".")[0]) for kind in kinds),
        more_namespaces=frozenset({*namespaces, namespace} - {""}),
    )
    made_up = list(parse(json.dumps(parent), "--applyset"))
    return members._replace(
        entries=[*made_up, *members.entries],
        origin_of=lambda manifest: None if manifest in made_up else members.origin_of(manifest),
        prune_scope=scope,
        inventory=Inventory(
            resource, {**parent, "metadata": {**metadata, "namespace": namespace}}, live, applyset=scope
        ),
        partial=(ObjectFilter(resource.kind, namespace, name),),
    )


def _set_id(parent: ObjectId) -> str:
    digest = hashlib.sha256(f"{parent.name}.{parent.namespace}.{parent.kind}.{parent.group}".encode()).digest()
    return f"applyset-{base64.urlsafe_b64encode(digest).decode().rstrip('=')}-v1"


def _parent_resource(reference: str, cluster: ClusterReader) -> tuple[Resource, str]:
    written, _, name = reference.rpartition("/")
    kind, _, group = (written or "secrets").lower().partition(".")
    if not name or not kind or "/" in written:
        raise KubedriftError(f"--applyset takes [RESOURCE[.GROUP]/]NAME, as in configmaps/shop, not {reference!r}")
    served = cluster.api_resources()
    # Saved objects list only the kinds that were saved.
    usual = filter(None, (cluster.resource("v1", usual_kind) for usual_kind in ("Secret", "ConfigMap")))
    for resource in chain(served.resources, usual):
        if resource.group == group and kind in (resource.plural, resource.kind.lower()):
            return resource, name
    if why := next((why for version, why in served.failures.items() if group_of(version) == group), None):
        raise KubedriftError(f"--applyset: {why}")
    raise KubedriftError(f"--applyset: the cluster has no resource {written!r}; name the parent as in configmaps/shop")
