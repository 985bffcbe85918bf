"""The GitOps objects whose status lists what they have deployed, and how each is read."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kubedrift.knowledge.argocd import APPLICATION, IN_CLUSTER_NAME, IN_CLUSTER_SERVERS
from kubedrift.objects import GroupKind, Object, ObjectId, dig

HELM_RELEASE: GroupKind = ("helm.toolkit.fluxcd.io", "HelmRelease")
# Flux labels each object of a HelmRelease with the namespace of that HelmRelease.
HELM_RELEASE_NAMESPACE_LABEL = "helm.toolkit.fluxcd.io/namespace"

# Objects of these kinds can be removed when they finish. An inventory does not say whether one was meant to be.
REMOVED_WHEN_FINISHED: frozenset[GroupKind] = frozenset({("batch", "Job"), ("argoproj.io", "Workflow")})


class Entry(NamedTuple):
    """One object that an inventory lists."""

    object_id: ObjectId
    version: str
    should_exist: bool = True


class InventoryKind(NamedTuple):
    entries: Callable[[Object], Iterator[Entry]]
    is_local: Callable[[Object], bool]  # Tells whether it deploys to the cluster that it is in.


def _items(value: Any) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _flux_entries(owner: Object) -> Iterator[Entry]:
    """An id is `namespace_name_group_Kind`. A name may have underscores of its own, and two stand for a colon."""
    for item in _items(dig(owner, "status", "inventory", "entries")):
        if parts := re.fullmatch(r"([^_]*)_(.+)_([^_]*)_([^_]+)", str(item.get("id"))):
            namespace, name, group, kind = parts.groups()
            name = name.replace("__", ":") if group == "rbac.authorization.k8s.io" else name
            yield Entry(ObjectId(group, kind, namespace, name), str(item.get("v") or ""))


def _flux_is_local(owner: Object) -> bool:
    return not dig(owner, "spec", "kubeConfig")


def _argo_entries(owner: Object) -> Iterator[Entry]:
    """Argo CD also lists hooks, leftovers and what it has yet to create. It gives no status to what it skips."""
    has_synced = bool(dig(owner, "status", "history") or dig(owner, "status", "operationState"))
    for item in _items(dig(owner, "status", "resources")):
        object_id = ObjectId(*(str(item.get(key) or "") for key in ("group", "kind", "namespace", "name")))
        was_deployed = item.get("status") == "Synced" or (item.get("status") == "OutOfSync" and has_synced)
        is_desired = not (item.get("hook") or item.get("requiresPruning"))
        if object_id.kind and object_id.name:
            yield Entry(object_id, str(item.get("version") or ""), was_deployed and is_desired)


def _argo_is_local(owner: Object) -> bool:
    server, name = (dig(owner, "spec", "destination", key) for key in ("server", "name"))
    return bool(re.fullmatch(IN_CLUSTER_SERVERS, str(server))) if server else name == IN_CLUSTER_NAME


INVENTORY_KINDS: dict[GroupKind, InventoryKind] = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): InventoryKind(_flux_entries, _flux_is_local),
    HELM_RELEASE: InventoryKind(_flux_entries, _flux_is_local),
    APPLICATION: InventoryKind(_argo_entries, _argo_is_local),
}
