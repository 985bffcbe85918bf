"""Finds the live name of a Secret that kustomize generates from an encrypted file.

Flux decrypts before it builds, so the hash in the live name is that of the plain text. Under the hash of the ciphertext
the Secret would look new, the live one would be pruned, and workloads would be pointed at a Secret that does not exist.
"""

import json
import re

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.views import comparable
from kubedrift.knowledge.tools import HASH_SUFFIX
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object
from kubedrift.sources.manifest_set import ManifestSet


def with_live_names(manifest_set: ManifestSet, generated: list[Manifest], cluster: ClusterReader) -> ManifestSet:
    """Gives each generated Secret its live name, also in the manifests that refer to it."""
    for secret in generated:
        name, namespace = secret.body["metadata"]["name"], _namespace(secret.body, cluster)
        quoted = json.dumps(name)
        users = [
            m
            for m in manifest_set.manifests
            if quoted in json.dumps(m.body) and _namespace(m.body, cluster) == namespace
        ]
        pattern = re.escape(name.rpartition("-")[0]) + HASH_SUFFIX
        live_name = _name_in_use(pattern, [m for m in users if m is not secret], cluster) or _newest(
            pattern, secret.body, cluster
        )
        if live_name in (None, name):
            continue
        for manifest in users:
            manifest.body = json.loads(json.dumps(manifest.body).replace(quoted, json.dumps(live_name)))
        manifest_set = manifest_set.noting(f"Secret {name} is named after ciphertext, so it is compared as {live_name}")
    return manifest_set


def _namespace(body: Object, cluster: ClusterReader) -> str:
    return str(body["metadata"].get("namespace") or cluster.default_namespace)


def _name_in_use(pattern: str, users: list[Manifest], cluster: ClusterReader) -> str | None:
    for body in (manifest.body for manifest in users):
        try:
            resource = cluster.resource(body["apiVersion"], body["kind"])
            namespace = _namespace(body, cluster) if resource and resource.namespaced else ""
            live = cluster.get(resource, namespace, body["metadata"]["name"]) if resource else None
        except ApiError as error:
            if not error.lacks_permission:
                raise
            continue
        if live and (match := re.search(f'"({pattern})"', json.dumps(comparable(live)))):
            return match[1]
    return None


def _newest(pattern: str, secret: Object, cluster: ClusterReader) -> str | None:
    try:
        resource = cluster.resource(secret["apiVersion"], secret["kind"])
        listed = [live["metadata"] for live in cluster.list(resource, _namespace(secret, cluster))] if resource else []
    except ApiError as error:
        if not error.lacks_permission:
            raise
        return None
    found = [
        (item.get("creationTimestamp") or "", item["name"]) for item in listed if re.fullmatch(pattern, item["name"])
    ]
    return str(max(found)[1]) if found else None
