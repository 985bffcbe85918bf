"""Finds what the cluster deletes along with an object: what it owns, what a namespace holds, and a CRD's objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.concurrency import Once, parallel_map
from kubedrift.knowledge.applying import HOLDS_KEYS, NEVER_NAMED, SERVICE_ACCOUNT, TOKEN_ACCOUNT_NAME, TOKEN_TYPE
from kubedrift.knowledge.kinds import CRD, NAMESPACE
from kubedrift.objects import Object, ObjectId, annotations_of, dig, id_of, kind_of


class Dependent(NamedTuple):
    """An object that goes with a deleted one. Of all but a Secret, `live` has only the name, UID and owners."""

    resource: Resource
    live: Object


class Dependents:
    """Follows ownerReferences as the garbage collector does."""

    def __init__(self, cluster: ClusterReader, threads: int) -> None:
        self._cluster, self._threads, self._once = cluster, threads, Once()
        self.unseen: set[str] = set()  # The resources that the user may not list.
        self.failed: set[str] = set()  # The resources and API versions that could not be listed for another reason.

    def of(self, deleted: Sequence[Object]) -> dict[ObjectId, list[Dependent]]:
        """Returns the dependents of objects that are deleted together. One that keeps another owner is not deleted."""
        found: dict[ObjectId, list[Dependent]] = defaultdict(list)
        if not deleted:
            return found
        # An object can own only objects of its own namespace, unless it is cluster-scoped.
        namespaces = {id_of(live).namespace for live in deleted}
        staying = self._all_objects({""} if "" in namespaces else namespaces)
        # These map each object that goes, by UID, and each holder that goes, to the delete that causes it.
        by_uid: dict[str, ObjectId] = {}
        by_holder: dict[object, ObjectId] = {}
        going = [(live, id_of(live)) for live in deleted]
        while going:
            for live, cause in going:
                by_uid[_uid(live)] = cause
                by_holder[_holder_key(live)] = cause
                staying.pop(_uid(live), None)
            going = []
            for item in staying.values():
                holders = map(by_holder.get, _holders_of(item.live))
                if root := next(filter(None, holders), None) or self._collected_with(item.live, by_uid):
                    going.append((item.live, root))
                    found[root].append(item)
        return found

    def is_ownerless(self, body: Object) -> bool:
        """Tells whether the object names owners and none of them exists, so that it would be garbage-collected."""
        references = dig(body, "metadata", "ownerReferences")
        return bool(references) and not any(self._owner_exists(body, reference) for reference in references)

    def objects(self, resource: Resource, namespace: str) -> list[Object]:
        try:
            return self._once.get((resource, namespace), lambda: list(self._cluster.list(resource, namespace)))
        except ApiError as error:
            if not error.lacks_permission:
                raise
            self.unseen.add(resource.plural)
            return []

    def _collected_with(self, live: Object, by_uid: dict[str, ObjectId]) -> ObjectId | None:
        references = dig(live, "metadata", "ownerReferences") or ()
        cause = next((by_uid[item["uid"]] for item in references if item["uid"] in by_uid), None)
        others = (item for item in references if item["uid"] not in by_uid)
        return cause if cause and not any(self._owner_exists(live, item) for item in others) else None

    def _owner_exists(self, child: Object, reference: Object) -> bool:
        resource = self._cluster.resource(reference.get("apiVersion", ""), reference.get("kind", ""))
        if resource is None:
            return False
        owners = self.objects(resource, child["metadata"].get("namespace", "") if resource.namespaced else "")
        return any(_uid(owner) == reference.get("uid") for owner in owners)

    def _all_objects(self, namespaces: Iterable[str]) -> dict[str, Dependent]:
        """Lists every kind, and returns the objects by UID. An empty namespace stands for the whole cluster."""
        served = self._cluster.api_resources()
        self.failed.update(served.failures)
        lists = [
            (resource, namespace)
            for namespace in sorted(namespaces)
            for resource in served.resources
            if {"list", "delete"} <= set(resource.verbs)
            and (resource.group, resource.kind) not in NEVER_NAMED
            and (resource.namespaced or not namespace)
        ]
        return {_uid(item.live): item for items in parallel_map(self._list, lists, self._threads) for item in items}

    def _list(self, place: tuple[Resource, str]) -> list[Dependent]:
        resource, namespace = place
        try:
            return [Dependent(resource, _needed_part(live)) for live in self._cluster.list(resource, namespace)]
        except ApiError as error:
            # A broken aggregated API or conversion webhook must not stop every delete. Their groups have a dot.
            if not error.lacks_permission and "." not in resource.group:
                raise
            (self.unseen if error.lacks_permission else self.failed).add(resource.plural)
            return []


def _uid(live: Object) -> str:
    return str(live["metadata"].get("uid"))


def _holder_key(live: Object) -> object:
    """Returns a namespace's name, the kind that a CRD defines, or a ServiceAccount's id. Others hold nothing."""
    if kind_of(live) == SERVICE_ACCOUNT:
        return id_of(live)
    if kind_of(live) == CRD:
        return dig(live, "spec", "group"), dig(live, "spec", "names", "kind")
    return live["metadata"]["name"] if kind_of(live) == NAMESPACE else None


def _holders_of(live: Object) -> Iterator[object]:
    """Yields the keys of the objects that take this one along without owning it."""
    namespace = id_of(live).namespace
    yield namespace
    yield kind_of(live)
    if live.get("type") == TOKEN_TYPE:
        yield ObjectId(*SERVICE_ACCOUNT, namespace, annotations_of(live).get(TOKEN_ACCOUNT_NAME, ""))


def _needed_part(live: Object) -> Object:
    """Drops the content, to save memory. A Secret is kept whole for the backup, and a CRD for the kind it defines."""
    if kind_of(live) in (HOLDS_KEYS, CRD):
        return live
    metadata = {name: live["metadata"].get(name) for name in ("name", "namespace", "uid", "ownerReferences")}
    return {"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata}
