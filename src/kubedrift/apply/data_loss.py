"""Finds the writes that destroy data."""

from collections.abc import Iterator

from kubedrift.apply.dependents import Dependents
from kubedrift.apply.writes import Write
from kubedrift.cluster.interface import Resource
from kubedrift.knowledge.applying import HOLDS_DATA, HOLDS_KEYS, STATEFUL_SET, VOLUME
from kubedrift.knowledge.kinds import AUTOSCALER
from kubedrift.objects import Object, dig, id_of

_PODS = Resource("v1", "Pod", "pods", namespaced=True)
_STATEFUL_SETS = Resource("apps/v1", STATEFUL_SET[1], "statefulsets", namespaced=True)


class DataLoss:
    def __init__(self, owners: Dependents) -> None:
        self._owners = owners

    def of(self, write: Write) -> list[str]:
        """Returns a phrase for each thing that the write destroys."""
        losses = list(self._by_writing(write)) if write.body else []
        return [*losses, *_by_deleting(write)] if write.takes_dependents else losses

    def _by_writing(self, write: Write) -> Iterator[str]:
        kind, live, body = write.object_id.group_kind, write.live or {}, write.body or {}
        gains_owner = any(d.path[:2] == ("metadata", "ownerReferences") for d in write.differences)
        if gains_owner and self._owners.is_ownerless(body):
            lost = HOLDS_DATA.get(kind, "its keys" if kind == HOLDS_KEYS else "the object")
            yield f"{lost}, since the owner that it is given does not exist"
        if kind == HOLDS_KEYS:
            for difference in write.differences:
                if difference.path[0] == "data" and difference.op == "remove":
                    yield f"the key {difference.path[-1]}"
                elif difference.path[0] == "data" and difference.op == "replace" and not difference.desired:
                    yield f"the value of the key {difference.path[-1]}, since the new value is empty"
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


def _by_deleting(write: Write) -> Iterator[str]:
    kind, live = write.object_id.group_kind, write.live or {}
    if kind in HOLDS_DATA:
        yield HOLDS_DATA[kind]
        return
    if kind == HOLDS_KEYS and write.action == "delete" and live.get("data"):
        yield f"the keys {', '.join(live['data'])}"
    if kind == STATEFUL_SET and _deletes_claims(live, "whenDeleted"):
        yield "its claims, since its retention policy is Delete"
    for dependent in (id_of(item.live) for item in write.dependents):
        if dependent.group_kind in (*HOLDS_DATA, HOLDS_KEYS):
            yield f"{dependent.kind} {dependent.name}, which goes with it"


def _deletes_claims(stateful_set: Object, when: str) -> bool:
    policy = dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", when)
    return bool(policy == "Delete" and dig(stateful_set, "spec", "volumeClaimTemplates"))


def _ordinals(stateful_set: Object) -> range:
    start, replicas = dig(stateful_set, "spec", "ordinals", "start") or 0, dig(stateful_set, "spec", "replicas")
    return range(start, start + (1 if replicas is None else replicas))


def _covers(outer: range, inner: range) -> bool:
    return not inner or (inner[0] in outer and inner[-1] in outer)
