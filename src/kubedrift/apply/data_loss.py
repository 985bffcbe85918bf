"""Finds the writes that destroy data."""

from collections.abc import Iterator

from kubedrift.apply.writes import Write
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import CRDS, NAMESPACES, ClusterReader, Resource
from kubedrift.concurrency import Once
from kubedrift.knowledge.applying import CLAIM, HOLDS_DATA, HOLDS_KEYS, ORPHANED_ON_RECREATE, STATEFUL_SET, VOLUME
from kubedrift.knowledge.kinds import AUTOSCALER
from kubedrift.objects import Object, dig

_CLAIMS = Resource("v1", CLAIM[1], "persistentvolumeclaims", namespaced=True)
_PODS = Resource("v1", "Pod", "pods", namespaced=True)
_STATEFUL_SETS = Resource("apps/v1", STATEFUL_SET[1], "statefulsets", namespaced=True)
# These kinds hold data and are cluster-scoped, so only a cluster-scoped object can own them.
_CLUSTER_WIDE_HOLDERS = (
    NAMESPACES,
    Resource("v1", VOLUME[1], "persistentvolumes", namespaced=False),
    CRDS,
)


class DataLoss:
    def __init__(self, cluster: ClusterReader) -> None:
        self._owners = _OwnerGraph(cluster)

    @property
    def unseen(self) -> list[str]:
        """The resources that the checks so far needed, and that the user may not list."""
        return sorted(self._owners.unseen)

    def of(self, write: Write) -> list[str]:
        """Returns a phrase for each thing that the write destroys."""
        losses = list(self._by_writing(write)) if write.body else []
        orphans = write.action == "recreate" and write.object_id.group_kind in ORPHANED_ON_RECREATE
        if write.action in ("delete", "recreate") and not orphans:
            losses += self._by_deleting(write)
        return losses

    def _by_writing(self, write: Write) -> Iterator[str]:
        kind, live, body = write.object_id.group_kind, write.live or {}, write.body or {}
        gains_owner = any(d.path[:2] == ("metadata", "ownerReferences") for d in write.differences)
        if gains_owner and (kind in HOLDS_DATA or kind == HOLDS_KEYS) and self._owners.is_ownerless(body):
            yield f"{HOLDS_DATA.get(kind, 'its keys')}, since the owner that it is given does not exist"
        if kind == HOLDS_KEYS:
            yield from (f"the key {d.path[-1]}" for d in write.differences if d.op == "remove" and d.path[0] == "data")
        elif kind == STATEFUL_SET:
            if _deletes_claims(body, "whenScaled") and self._scales_away(write, _ordinals(body)):
                yield "the claims of the pods that it scales away, since its retention policy is Delete"
        elif kind == VOLUME and dig(live, "status", "phase") == "Released":
            if dig(body, "spec", "persistentVolumeReclaimPolicy") in ("Delete", "Recycle"):
                yield "the data on the released volume, by its reclaim policy"
        elif kind == AUTOSCALER:
            yield from self._by_autoscaling(body, write.object_id.namespace)

    def _scales_away(self, write: Write, staying: range) -> bool:
        if write.live and not _covers(staying, _ordinals(write.live)):
            return True
        # There can be more pods than `replicas` says: during a scale-down, or as orphans that a new set adopts.
        pods = self._owners.objects(_PODS, write.object_id.namespace)
        names = (pod["metadata"]["name"].rpartition("-") for pod in pods)
        return any(name == write.object_id.name and n.isdecimal() and int(n) not in staying for name, _, n in names)

    def _by_autoscaling(self, autoscaler: Object, namespace: str) -> Iterator[str]:
        target, most = dig(autoscaler, "spec", "scaleTargetRef") or {}, dig(autoscaler, "spec", "maxReplicas") or 0
        if target.get("kind") != STATEFUL_SET[1]:
            return
        for live in self._owners.objects(_STATEFUL_SETS, namespace):
            shrinks = live["metadata"]["name"] == target.get("name") and len(_ordinals(live)) > most
            if shrinks and _deletes_claims(live, "whenScaled"):
                yield f"the claims of StatefulSet {target['name']} above maxReplicas, by its retention policy"

    def _by_deleting(self, write: Write) -> Iterator[str]:
        kind, live, namespace = write.object_id.group_kind, write.live or {}, write.object_id.namespace
        if kind in HOLDS_DATA:
            yield HOLDS_DATA[kind]
            return
        if kind == HOLDS_KEYS and write.action == "delete" and live.get("data"):
            yield f"the keys {', '.join(live['data'])}"
        if kind == STATEFUL_SET and _deletes_claims(live, "whenDeleted"):
            yield "its claims, since its retention policy is Delete"
            return
        for resource in (_CLAIMS, *(() if namespace else _CLUSTER_WIDE_HOLDERS)):
            for holder in self._owners.objects(resource, namespace):
                if self._owners.descends_from(holder, live["metadata"]["uid"]):
                    yield f"{resource.kind} {holder['metadata']['name']}, which it owns"


def _deletes_claims(stateful_set: Object, when: str) -> bool:
    policy = dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", when)
    return bool(policy == "Delete" and dig(stateful_set, "spec", "volumeClaimTemplates"))


def _ordinals(stateful_set: Object) -> range:
    start, replicas = dig(stateful_set, "spec", "ordinals", "start") or 0, dig(stateful_set, "spec", "replicas")
    return range(start, start + (1 if replicas is None else replicas))


def _covers(outer: range, inner: range) -> bool:
    return not inner or (inner[0] in outer and inner[-1] in outer)


class _OwnerGraph:
    """Follows ownerReferences as the garbage collector does. A kind that the user may not list goes into `unseen`."""

    def __init__(self, cluster: ClusterReader) -> None:
        self._cluster, self._once = cluster, Once()
        self.unseen: set[str] = set()

    def objects(self, resource: Resource, namespace: str) -> list[Object]:
        try:
            return self._once.get((resource, namespace), lambda: list(self._cluster.list(resource, namespace)))
        except ApiError as error:
            if not error.lacks_permission:
                raise
            self.unseen.add(resource.plural)
            return []

    def descends_from(self, body: Object, uid: str) -> bool:
        """Tells whether the object with this UID owns `body`, directly or through other owners."""
        pending, seen = [body], set()
        while pending:
            child = pending.pop()
            for reference in dig(child, "metadata", "ownerReferences") or ():
                if reference["uid"] == uid:
                    return True
                if reference["uid"] not in seen and (owner := self._owner(child, reference)):
                    pending.append(owner)
                seen.add(reference["uid"])
        return False

    def is_ownerless(self, body: Object) -> bool:
        """Tells whether the object names owners and none of them exists, so that it would be garbage-collected."""
        references = dig(body, "metadata", "ownerReferences")
        return bool(references) and not any(self._owner(body, reference) for reference in references)

    def _owner(self, child: Object, reference: Object) -> Object | None:
        resource = self._cluster.resource(reference.get("apiVersion", ""), reference.get("kind", ""))
        if resource is None:
            return None
        namespace = child["metadata"].get("namespace", "") if resource.namespaced else ""
        owners = self.objects(resource, namespace)
        return next((owner for owner in owners if owner["metadata"]["uid"] == reference.get("uid")), None)
