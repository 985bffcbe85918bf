"""Finds the writes that destroy data."""

from collections.abc import Iterator

from kubedrift.apply.dependents import Lineage
from kubedrift.apply.steps import Step
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.knowledge.applying import CLAIM, HOLDS_DATA, HOLDS_KEYS, ORPHANED_ON_RECREATE, STATEFUL_SET, VOLUME
from kubedrift.knowledge.kinds import AUTOSCALER
from kubedrift.objects import Object, dig
from kubedrift.plan.surroundings import DEFINITIONS, NAMESPACES

_CLAIMS = Resource("v1", CLAIM[1], "persistentvolumeclaims", namespaced=True)
_PODS = Resource("v1", "Pod", "pods", namespaced=True)
_STATEFUL_SETS = Resource("apps/v1", STATEFUL_SET[1], "statefulsets", namespaced=True)
# Only an object at cluster scope can own these.
_CLUSTER_WIDE_HOLDERS = (
    NAMESPACES,
    Resource("v1", VOLUME[1], "persistentvolumes", namespaced=False),
    DEFINITIONS,
)


class DataLoss:
    def __init__(self, cluster: ClusterReader) -> None:
        self._lineage = Lineage(cluster)

    @property
    def unseen(self) -> list[str]:
        """The resources that bear on the answers so far, and that the user may not list."""
        return sorted(self._lineage.unseen)

    def of(self, step: Step) -> list[str]:
        """What the step destroys, each as a phrase."""
        losses = list(self._by_writing(step)) if step.body else []
        orphans = step.action == "recreate" and step.object_id.group_kind in ORPHANED_ON_RECREATE
        if step.action in ("delete", "recreate") and not orphans:
            losses += self._by_deleting(step)
        return losses

    def _by_writing(self, step: Step) -> Iterator[str]:
        kind, live, body = step.object_id.group_kind, step.live or {}, step.body or {}
        gains_owner = any(d.path[:2] == ("metadata", "ownerReferences") for d in step.differences)
        if gains_owner and (kind in HOLDS_DATA or kind == HOLDS_KEYS) and self._lineage.is_ownerless(body):
            yield f"{HOLDS_DATA.get(kind, 'its keys')}, since the owner that it is given does not exist"
        if kind == HOLDS_KEYS:
            yield from (f"the key {d.path[-1]}" for d in step.differences if d.op == "remove" and d.path[0] == "data")
        elif kind == STATEFUL_SET:
            if _deletes_claims(body, "whenScaled") and self._scales_away(step, _ordinals(body)):
                yield "the claims of the pods that it scales away, since its retention policy is Delete"
        elif kind == VOLUME and dig(live, "status", "phase") == "Released":
            if dig(body, "spec", "persistentVolumeReclaimPolicy") in ("Delete", "Recycle"):
                yield "the data on the released volume, by its reclaim policy"
        elif kind == AUTOSCALER:
            yield from self._by_autoscaling(body, step.object_id.namespace)

    def _scales_away(self, step: Step, staying: range) -> bool:
        if step.live and not _covers(staying, _ordinals(step.live)):
            return True
        # Pods outlast the count that made them: while they are scaled away, and as orphans that a new set adopts.
        pods = self._lineage.objects(_PODS, step.object_id.namespace)
        names = (pod["metadata"]["name"].rpartition("-") for pod in pods)
        return any(name == step.object_id.name and n.isdecimal() and int(n) not in staying for name, _, n in names)

    def _by_autoscaling(self, autoscaler: Object, namespace: str) -> Iterator[str]:
        target, most = dig(autoscaler, "spec", "scaleTargetRef") or {}, dig(autoscaler, "spec", "maxReplicas") or 0
        if target.get("kind") != STATEFUL_SET[1]:
            return
        for live in self._lineage.objects(_STATEFUL_SETS, namespace):
            shrinks = live["metadata"]["name"] == target.get("name") and len(_ordinals(live)) > most
            if shrinks and _deletes_claims(live, "whenScaled"):
                yield f"the claims of StatefulSet {target['name']} above maxReplicas, by its retention policy"

    def _by_deleting(self, step: Step) -> Iterator[str]:
        kind, live, namespace = step.object_id.group_kind, step.live or {}, step.object_id.namespace
        if kind in HOLDS_DATA:
            yield HOLDS_DATA[kind]
            return
        if kind == HOLDS_KEYS and step.action == "delete" and live.get("data"):
            yield f"the keys {', '.join(live['data'])}"
        if kind == STATEFUL_SET and _deletes_claims(live, "whenDeleted"):
            yield "its claims, since its retention policy is Delete"
            return
        for resource in (_CLAIMS, *(() if namespace else _CLUSTER_WIDE_HOLDERS)):
            for holder in self._lineage.objects(resource, namespace):
                if self._lineage.descends_from(holder, live["metadata"]["uid"]):
                    yield f"{resource.kind} {holder['metadata']['name']}, which it owns"


def _deletes_claims(stateful_set: Object, when: str) -> bool:
    policy = dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", when)
    return bool(policy == "Delete" and dig(stateful_set, "spec", "volumeClaimTemplates"))


def _ordinals(stateful_set: Object) -> range:
    start, replicas = dig(stateful_set, "spec", "ordinals", "start") or 0, dig(stateful_set, "spec", "replicas")
    return range(start, start + (1 if replicas is None else replicas))


def _covers(outer: range, inner: range) -> bool:
    return not inner or (inner[0] in outer and inner[-1] in outer)
