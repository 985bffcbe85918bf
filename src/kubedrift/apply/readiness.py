"""Tells from an object's status whether it is ready, by the rules of kstatus, which kpt and Flux use too.

Two rules differ, since kstatus calls any started Job and any finished Pod current: a Job must complete, and a Pod in
the phase Failed has failed.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from kubedrift.knowledge.applying import CLAIM, STATEFUL_SET
from kubedrift.knowledge.kinds import CRD
from kubedrift.objects import GroupKind, Object, dig, kind_of

_SECONDS_TO_SCHEDULE = 15
_NO_DEADLINE = 2**31 - 1


class Readiness(NamedTuple):
    state: Literal["ready", "in-progress", "failed"]
    reason: str = ""


READY = Readiness("ready")


def readiness(live: Object) -> Readiness:
    if dig(live, "metadata", "deletionTimestamp"):
        return _waiting("it is being deleted")
    observed = dig(live, "status", "observedGeneration")
    if observed is not None and observed != live["metadata"].get("generation", observed):
        return _waiting("its controller has not seen the latest change")
    if reconciling := _condition(live, "Reconciling", "True"):
        return _waiting(_describe(reconciling))
    if stalled := _condition(live, "Stalled", "True"):
        return _failed(stalled)
    if rule := _RULES.get(kind_of(live)):
        return rule(live)
    unready = _condition(live, "Ready", "False") or _condition(live, "Ready", "Unknown")
    return _waiting(_describe(unready)) if unready else READY


def troubles(live: Object) -> list[str]:
    """Returns what the status of an object that is not ready says about the cause."""
    failing = (
        _condition(live, name, status) for name, status in (("ReplicaFailure", "True"), ("PodScheduled", "False"))
    )
    waiting = (
        f"container {container.get('name')}: {_describe(state)}"
        for container in _containers(live)
        if (state := dig(container, "state", "waiting"))
    )
    return [*map(_describe, filter(None, failing)), *waiting]


def _waiting(reason: str) -> Readiness:
    return Readiness("in-progress", reason)


def _failed(condition: Object) -> Readiness:
    return Readiness("failed", _describe(condition))


def _describe(condition: Object) -> str:
    words = [str(condition[name]) for name in ("reason", "message") if condition.get(name)]
    return ": ".join(words) or f"{condition.get('type')} is {condition.get('status')}"


def _listed(live: Object, name: str) -> list[Any]:
    items = dig(live, "status", name)
    return items if isinstance(items, list) else []


def _condition(live: Object, name: str, status: str) -> Object:
    """Returns the condition of this type if it has this status, or else an empty one."""
    conditions = _listed(live, "conditions")
    return next((item for item in conditions if (dig(item, "type"), dig(item, "status")) == (name, status)), {})


def _containers(pod: Object) -> list[Object]:
    return _listed(pod, "initContainerStatuses") + _listed(pod, "containerStatuses")


def _count(live: Object, field: str) -> int:
    return dig(live, "status", field) or 0


def _short_of(live: Object, wanted: int, **counts: str) -> Readiness | None:
    """Names the first of the status's counts that is below `wanted`. Each keyword is the word for one count."""
    for word, field in counts.items():
        if _count(live, field) < wanted:
            return _waiting(f"{_count(live, field)} of {wanted} pods are {word}")
    return None


def _replicas_unready(live: Object, **counts: str) -> Readiness | None:
    wanted = live["spec"].get("replicas", 1)
    extra = _count(live, "replicas") - wanted
    return _short_of(live, wanted, **counts) or (_waiting(f"old pods still to end: {extra}") if extra > 0 else None)


def _deployment(live: Object) -> Readiness:
    if (stuck := _condition(live, "Progressing", "False")).get("reason") == "ProgressDeadlineExceeded":
        return _failed(stuck)
    counts = {"created": "replicas", "updated": "updatedReplicas", "available": "availableReplicas"}
    if unready := _replicas_unready(live, **counts, ready="readyReplicas"):
        return unready
    has_deadline = live["spec"].get("progressDeadlineSeconds", _NO_DEADLINE) != _NO_DEADLINE
    if has_deadline and _condition(live, "Progressing", "True").get("reason") != "NewReplicaSetAvailable":
        return _waiting("it is paused" if live["spec"].get("paused") else "its new ReplicaSet is not available")
    return READY if _condition(live, "Available", "True") else _waiting("it is not available")


def _stateful_set(live: Object) -> Readiness:
    strategy, wanted = dig(live, "spec", "updateStrategy"), live["spec"].get("replicas", 1)
    if dig(strategy, "type") == "OnDelete":
        return READY
    if unready := _replicas_unready(live, created="replicas", ready="readyReplicas"):
        return unready
    if (partition := dig(strategy, "rollingUpdate", "partition")) is not None:
        return _short_of(live, wanted - partition, updated="updatedReplicas") or READY
    is_rolled_out = dig(live, "status", "currentRevision") == dig(live, "status", "updateRevision")
    rollout = READY if is_rolled_out else _waiting("its new revision is not rolled out")
    return _short_of(live, wanted, current="currentReplicas") or rollout


def _daemon_set(live: Object) -> Readiness:
    if not dig(live, "status", "observedGeneration"):
        return _waiting("its controller has not seen it")
    counts = {"scheduled": "currentNumberScheduled", "updated": "updatedNumberScheduled", "ready": "numberReady"}
    return _short_of(live, _count(live, "desiredNumberScheduled"), **counts, available="numberAvailable") or READY


def _replica_set(live: Object) -> Readiness:
    if failure := _condition(live, "ReplicaFailure", "True"):
        return _waiting(_describe(failure))
    counts = {"labelled": "fullyLabeledReplicas", "available": "availableReplicas", "ready": "readyReplicas"}
    return _replicas_unready(live, **counts) or READY


def _pod(live: Object) -> Readiness:
    phase = dig(live, "status", "phase")
    if phase == "Succeeded" or (phase == "Running" and _condition(live, "Ready", "True")):
        return READY
    if phase == "Failed":
        return _failed({"type": "its phase", "status": phase, **live["status"]})
    for container in _containers(live):
        if dig(container, "state", "waiting", "reason") == "CrashLoopBackOff":
            return Readiness("failed", f"container {container.get('name')} is in CrashLoopBackOff")
    if (unscheduled := _condition(live, "PodScheduled", "False")).get("reason") == "Unschedulable":
        age = datetime.now(UTC) - datetime.fromisoformat(live["metadata"]["creationTimestamp"])
        if age.total_seconds() > _SECONDS_TO_SCHEDULE:
            return _failed(unscheduled)
    return _waiting(f"it is {phase}, and not ready")


def _job(live: Object) -> Readiness:
    if failure := _condition(live, "Failed", "True"):
        return _failed(failure)
    is_done = _condition(live, "Complete", "True") or _condition(live, "Suspended", "True")
    return READY if is_done else _waiting("it has not completed")


def _claim(live: Object) -> Readiness:
    return READY if dig(live, "status", "phase") == "Bound" else _waiting("it is not bound")


def _service(live: Object) -> Readiness:
    lacks_address = dig(live, "spec", "type") == "LoadBalancer" and not dig(live, "spec", "clusterIP")
    return _waiting("it has no cluster IP") if lacks_address else READY


def _definition(live: Object) -> Readiness:
    if refused := _condition(live, "NamesAccepted", "False"):
        return _failed(refused)
    if (unserved := _condition(live, "Established", "False")) and unserved.get("reason") != "Installing":
        return _failed(unserved)
    return READY if _condition(live, "Established", "True") else _waiting("it is not established")


_RULES: dict[GroupKind, Callable[[Object], Readiness]] = {
    ("apps", "Deployment"): _deployment,
    STATEFUL_SET: _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "ReplicaSet"): _replica_set,
    ("", "Pod"): _pod,
    ("batch", "Job"): _job,
    CLAIM: _claim,
    ("", "Service"): _service,
    CRD: _definition,
}
