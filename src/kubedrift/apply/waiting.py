"""Waits until the objects that an apply wrote are ready, and those that it deleted are gone."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from kubedrift.apply.readiness import READY, Readiness, readiness, troubles
from kubedrift.apply.writes import Write
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, ReadResult, Resource, read_all
from kubedrift.concurrency import Progress
from kubedrift.objects import Object, ObjectId, dig

_EVENTS = Resource("v1", "Event", "events", namespaced=True)
_PODS = Resource("v1", "Pod", "pods", namespaced=True)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_SECONDS_FOR_FIRST_STATUS = 5
_MOST_CAUSES = 3


def wait_until_ready(
    writes: Sequence[Write], cluster: ClusterReader, timeout: float, progress: Progress
) -> dict[ObjectId, Readiness]:
    """Returns how far each object got. The wait ends early when one has failed."""
    pending = {write.object_id: write for write in writes}
    states = dict.fromkeys(pending, READY)
    start, pause = time.monotonic(), _FIRST_PAUSE
    while True:
        is_early = time.monotonic() - start < min(_SECONDS_FOR_FIRST_STATUS, timeout)
        read = dict(read_all(cluster, [(write.resource, object_id) for object_id, write in pending.items()]))
        for object_id, live in read.items():
            states[object_id] = _state(pending[object_id], live, cluster, is_early=is_early)
            if states[object_id] == READY:
                del pending[object_id]
        progress(len(states) - len(pending), len(states))
        remaining = start + timeout - time.monotonic()
        has_failed = any(states[object_id].state == "failed" for object_id in pending)
        if not pending or has_failed or (remaining <= 0 and not is_early):
            break
        time.sleep(max(0, min(pause, remaining)))
        pause = min(2 * pause, _LONGEST_PAUSE)
    for object_id in pending:
        if isinstance(live := read[object_id], dict):
            causes = list(dict.fromkeys([states[object_id].reason, *_causes(live, cluster)]))
            states[object_id] = states[object_id]._replace(reason="; ".join(causes[: 1 + _MOST_CAUSES]))
    return states


def _state(write: Write, live: ReadResult, cluster: ClusterReader, *, is_early: bool) -> Readiness:
    if write.action == "delete":
        assert write.live is not None
        # Once a CRD is gone, reading an object of its kind gives a 404 that names no object.
        if live is None or (isinstance(live, ApiError) and live.code == 404):
            return READY
        if isinstance(live, dict) and live["metadata"]["uid"] != write.live["metadata"]["uid"]:
            return READY
    if isinstance(live, Exception):
        return Readiness("in-progress", f"it cannot be read: {live}")
    if live is None:
        # A Job with a time to live is deleted once it has ended, and nothing then tells how it ended.
        return Readiness("failed", "it was deleted before it was seen to be ready")
    if write.action == "delete":
        finalizers = ", ".join(live["metadata"].get("finalizers") or ())
        return Readiness("in-progress", f"it is still being deleted{finalizers and f', and waits for {finalizers}'}")
    # By kstatus an object with no status is ready, so a new custom resource would be before its operator has seen it.
    if is_early and "status" not in live and (schema := cluster.schema(write.resource)) and "status" in schema.fields:
        return Readiness("in-progress", "it has no status yet")
    return readiness(live)


def _causes(live: Object, cluster: ClusterReader) -> Iterator[str]:
    """Yields what the status and warning events of an object and its pods say, as far as the user may read them."""
    namespace = live["metadata"].get("namespace", "")
    yield from troubles(live)
    uids = {live["metadata"]["uid"]}
    labels = dig(live, "spec", "selector", "matchLabels")
    if namespace and labels and isinstance(labels, dict):
        with suppress(ApiError):
            for pod in cluster.list(_PODS, namespace, ",".join(f"{name}={value}" for name, value in labels.items())):
                if readiness(pod) != READY:
                    uids.add(pod["metadata"]["uid"])
                    yield from (f"Pod {pod['metadata']['name']}: {text}" for text in troubles(pod))
    with suppress(ApiError):
        # The events of a cluster-scoped object are in the namespace `default`.
        events = cluster.list(_EVENTS, namespace or "default")
        warnings = [
            item for item in events if item.get("type") == "Warning" and dig(item, "involvedObject", "uid") in uids
        ]
        for event in sorted(warnings, key=lambda item: item.get("lastTimestamp") or item.get("eventTime") or "")[::-1]:
            yield f"{event.get('reason')}: {event.get('message')}"
