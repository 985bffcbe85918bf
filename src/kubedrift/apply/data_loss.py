"""Finds the writes that destroy data."""

from collections.abc import Iterator

from kubedrift.apply.steps import Step
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Reader, Resource
from kubedrift.cluster.once import Once
from kubedrift.knowledge.applying import CLAIM, HOLDS_DATA, HOLDS_KEYS, ORPHANED_ON_RECREATE, STATEFUL_SET, VOLUME
from kubedrift.knowledge.kinds import AUTOSCALER
from kubedrift.objects import Object, dig

_CLAIMS = Resource("v1", CLAIM[1], "persistentvolumeclaims", namespaced=True)
_STATEFUL_SETS = Resource("apps/v1", STATEFUL_SET[1], "statefulsets", namespaced=True)


class DataLoss:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._once = reader, Once()

    def of(self, step: Step) -> list[str]:
        """What the step destroys, each as a phrase."""
        losses = list(self._by_writing(step)) if step.body else []
        orphans = step.action == "recreate" and step.identity[:2] in ORPHANED_ON_RECREATE
        if step.action in ("delete", "recreate") and not orphans:
            losses += self._by_deleting(step)
        return losses

    def _by_writing(self, step: Step) -> Iterator[str]:
        kind, live, body = step.identity[:2], step.live or {}, step.body or {}
        if kind == HOLDS_KEYS:
            yield from (f"the key {d.path[-1]}" for d in step.differences if d.op == "remove" and d.path[0] == "data")
        elif kind == STATEFUL_SET and live:
            if _deletes_claims(body, "whenScaled") and not _covers(_ordinals(body), _ordinals(live)):
                yield "the claims of the pods that it scales away, since its retention policy is Delete"
        elif kind == VOLUME and dig(live, "status", "phase") == "Released":
            if dig(body, "spec", "persistentVolumeReclaimPolicy") in ("Delete", "Recycle"):
                yield "the data on the released volume, by its reclaim policy"
        elif kind == AUTOSCALER:
            yield from self._by_autoscaling(body, step.identity.namespace)

    def _by_autoscaling(self, autoscaler: Object, namespace: str) -> Iterator[str]:
        target, most = dig(autoscaler, "spec", "scaleTargetRef") or {}, dig(autoscaler, "spec", "maxReplicas") or 0
        if target.get("kind") != STATEFUL_SET[1]:
            return
        for live in self._list(_STATEFUL_SETS, namespace):
            shrinks = live["metadata"]["name"] == target.get("name") and len(_ordinals(live)) > most
            if shrinks and _deletes_claims(live, "whenScaled"):
                yield f"the claims of StatefulSet {target['name']} above maxReplicas, by its retention policy"

    def _by_deleting(self, step: Step) -> Iterator[str]:
        kind, live, namespace = step.identity[:2], step.live or {}, step.identity.namespace
        if kind in HOLDS_DATA:
            yield HOLDS_DATA[kind]
            return
        if kind == HOLDS_KEYS and step.action == "delete" and live.get("data"):
            yield f"the keys {', '.join(live['data'])}"
        if kind == STATEFUL_SET and _deletes_claims(live, "whenDeleted"):
            yield "its claims, since its retention policy is Delete"
            return
        # The garbage collector follows owners: an operator's resource, its StatefulSet, that one's claims.
        doomed = {live["metadata"]["uid"]}
        doomed |= {item["metadata"]["uid"] for item in self._list(_STATEFUL_SETS, namespace) if _owned(item, doomed)}
        yield from (
            f"the claim {claim['metadata']['name']}, which it owns"
            for claim in self._list(_CLAIMS, namespace)
            if _owned(claim, doomed)
        )

    def _list(self, resource: Resource, namespace: str) -> list[Object]:
        try:
            return self._once.get((resource, namespace), lambda: list(self._reader.list(resource, namespace)))
        except ApiError as error:
            if error.lacks_permission:
                return []
            raise


def _deletes_claims(stateful_set: Object, when: str) -> bool:
    policy = dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", when)
    return bool(policy == "Delete" and dig(stateful_set, "spec", "volumeClaimTemplates"))


def _ordinals(stateful_set: Object) -> range:
    start, replicas = dig(stateful_set, "spec", "ordinals", "start") or 0, dig(stateful_set, "spec", "replicas")
    return range(start, start + (1 if replicas is None else replicas))


def _covers(outer: range, inner: range) -> bool:
    return not inner or (inner[0] in outer and inner[-1] in outer)


def _owned(body: Object, owners: set[str]) -> bool:
    return any(owner["uid"] in owners for owner in body["metadata"].get("ownerReferences") or ())
