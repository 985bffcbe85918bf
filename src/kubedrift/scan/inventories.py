"""Reads the lists of deployed objects that Flux and Argo CD keep in their own objects' status."""

from collections.abc import Iterator
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import APIResources, ClusterReader, Resource
from kubedrift.knowledge.inventories import HELM_RELEASE, INVENTORY_KINDS, Entry
from kubedrift.objects import Object, ObjectId, dig, group_of, id_of, kind_of
from kubedrift.results import ObjectResult


class Listed(NamedTuple):
    entry: Entry
    owner: str  # The Kustomization, HelmRelease or Application that lists the object.


class Inventories:
    """What the inventories of a whole cluster list, since one in any namespace can deploy to the scanned one."""

    def __init__(self, cluster: ClusterReader, served: APIResources, namespace: str) -> None:
        self._cluster, self._namespace = cluster, namespace
        self._cluster_scoped = {(r.group, r.kind) for r in served.resources if not r.namespaced}
        self.listed: dict[ObjectId, Listed] = {}
        self.helm_releases: set[tuple[str, str]] = set()  # The storage namespace and name of Flux's releases here.
        self.errors: list[ObjectResult] = []
        self.notes: list[str] = []
        self._remote: list[str] = []
        for resource in served.resources:
            if (resource.group, resource.kind) in INVENTORY_KINDS:
                self._read(resource)
        groups = {group for group, _ in INVENTORY_KINDS}
        self.notes += [
            f"the inventories in {api_version} were not read, since its discovery failed"
            for api_version in served.failures
            if group_of(api_version) in groups
        ]
        if self._remote:
            self.notes.append(f"inventories passed over because they name another cluster: {len(self._remote)}")

    def _read(self, resource: Resource) -> None:
        try:
            for owner in self._list(resource):
                self._add(owner)
        except ApiError as error:
            message = f"cannot read the inventories of this kind: {error}"
            self.errors.append(
                ObjectResult(api_version=resource.api_version, kind=resource.kind, status="error", error=message)
            )

    def _list(self, resource: Resource) -> Iterator[Object]:
        """Lists all namespaces or, if the user may not, the scanned one."""
        for place in dict.fromkeys(["", self._namespace]):
            try:
                yield from self._cluster.list(resource, place)
                return
            except ApiError as error:
                if not error.lacks_permission:
                    raise
                self.notes.append(
                    f"no permission to list {resource.plural}.{resource.group} in {place or 'all namespaces'}, "
                    "so objects that are gone from their inventories may be missed"
                )

    def _add(self, owner: Object) -> None:
        kind, owner_id = INVENTORY_KINDS[kind_of(owner)], id_of(owner)
        if not kind.is_local(owner):
            if self._namespace in ("", owner_id.namespace):
                self._remote.append(str(owner_id))
            return
        is_leaving = "deletionTimestamp" in owner["metadata"]  # Its tool is then deleting its objects.
        for entry in kind.entries(owner):
            object_id = entry.object_id
            if object_id.group_kind in self._cluster_scoped:
                object_id = object_id._replace(namespace="")
            entry = Entry(object_id, entry.version, entry.should_exist and not is_leaving)
            if object_id not in self.listed or entry.should_exist:
                self.listed[object_id] = Listed(entry, str(owner_id))
        history = dig(owner, "status", "history") if owner_id.group_kind == HELM_RELEASE else None
        if isinstance(history, list) and history and dig(history[0], "namespace") == self._namespace:
            storage = dig(owner, "status", "storageNamespace") or owner_id.namespace
            self.helm_releases.add((str(storage), str(history[0].get("name"))))
