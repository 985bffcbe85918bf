"""Waits until the objects that an apply wrote are ready, and those that it deleted are gone."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from kubedrift.apply.changeset import ChangeSet
from kubedrift.apply.readiness import READY, Readiness, readiness, troubles
from kubedrift.apply.writes import Write
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, ReadResult, Resource, read_all
from kubedrift.concurrency import Progress
from kubedrift.knowledge.applying import JOB_COMPLETED, JOB_HAS_ENDED
from kubedrift.objects import Object, ObjectId, dig, id_of

_EVENTS = Resource("v1", "Event", "events", namespaced=True)
_PODS = Resource("v1", "Pod", "pods", namespaced=True)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_SECONDS_FOR_FIRST_STATUS = 5
_MOST_CAUSES = 3
_WITHHELD = "its status and events may hold Secret values, and --show-secrets prints them"


class Rollout:
    """Waits for one change set: first for what it creates and updates, and then for what it deletes.

    Both waits share one time limit, and each ends early when an object has failed.
    """

    def __init__(self, changes: ChangeSet, cluster: ClusterReader, timeout: float) -> None:
        self._changes, self._cluster, self._timeout = changes, cluster, timeout
        writes = (write for write in changes.writes if write.action != "transfer" and not write.is_inventory)
        self._writes = {write.object_id: write for write in writes}
        self._seconds_left = timeout
        self._expiring_jobs: dict[ObjectId, str] = {}  # The UID of each Job that is deleted once it has ended.
        self.states: dict[ObjectId, Readiness] = {}
        self.deleted = {key: write.resource for key, write in self._writes.items() if write.action == "delete"}
        self.applied = {key: write.resource for key, write in self._writes.items() if write.action != "delete"}
        if self.deleted or not self.applied:
            # An earlier apply may have begun the rollout, and its old pods may still use what is to be pruned.
            existing = (diff.desired for diff in changes.plan.diffs if diff.result.status != "create")
            self.applied |= {desired.object_id: desired.resource for desired in existing if desired}

    @property
    def errors(self) -> list[str]:
        """A sentence for each object that was waited for and is not ready."""
        has_failed = any(state == "failed" for state, _ in self.states.values())
        waiting = "is not ready yet" if has_failed else f"is not ready after {self._timeout:g} s"
        return [
            self._changes.shown(f"{object_id} {'failed' if state == 'failed' else waiting}: {reason}")
            for object_id, (state, reason) in self.states.items()
            if state != "ready"
        ]

    def wait_for(self, objects: Mapping[ObjectId, Resource], progress: Progress) -> None:
        pending, start, pause = dict(objects), time.monotonic(), _FIRST_PAUSE
        while True:
            is_early = time.monotonic() - start < min(_SECONDS_FOR_FIRST_STATUS, self._seconds_left)
            read = dict(read_all(self._cluster, [(resource, object_id) for object_id, resource in pending.items()]))
            for object_id, live in read.items():
                self.states[object_id] = self._state(self._writes.get(object_id), live, is_early=is_early)
                if self.states[object_id] == READY:
                    del pending[object_id]
            progress(len(objects) - len(pending), len(objects))
            remaining = start + self._seconds_left - time.monotonic()
            has_failed = any(self.states[object_id].state == "failed" for object_id in pending)
            if not pending or has_failed or (remaining <= 0 and not is_early):
                break
            time.sleep(max(0, min(pause, remaining)))
            pause = min(2 * pause, _LONGEST_PAUSE)
        self._seconds_left = remaining
        for object_id in pending:
            if isinstance(live := read[object_id], dict) and not self._is_masked(live):
                causes = list(dict.fromkeys([self.states[object_id].reason, *_causes(live, self._cluster)]))
                reason = self._changes.quoted("; ".join(causes[: 1 + _MOST_CAUSES]))
                self.states[object_id] = self.states[object_id]._replace(reason=reason)

    def _is_masked(self, live: Object) -> bool:
        return self._changes.is_masked(id_of(live), live)

    def _state(self, write: Write | None, live: ReadResult, *, is_early: bool) -> Readiness:
        if write and write.action == "delete":
            assert write.live is not None
            # Once a CRD is gone, reading an object of its kind gives a 404 that names no object.
            if live is None or (isinstance(live, ApiError) and live.code == 404):
                return READY
            if isinstance(live, dict) and live["metadata"]["uid"] != write.live["metadata"]["uid"]:
                return READY
        if isinstance(live, Exception):
            return Readiness("in-progress", self._changes.quoted(f"it cannot be read: {live}"))
        if live is None:
            # An object that was not written may be meant to be absent, as a finished Job is.
            return self._state_of_absent(write.object_id) if write else READY
        if write and dig(live, "spec", "ttlSecondsAfterFinished") is not None:
            self._expiring_jobs[write.object_id] = live["metadata"]["uid"]
        if write and write.action == "delete":
            names = ", ".join(live["metadata"].get("finalizers") or ())
            return Readiness("in-progress", f"it is still being deleted{names and f', and waits for {names}'}")
        # By kstatus an object with no status is ready, so a new custom resource would be before its operator sees it.
        if write and is_early and "status" not in live:
            schema = self._cluster.schema(write.resource)
            if schema and "status" in schema.fields:
                return Readiness("in-progress", "it has no status yet")
        state = readiness(live)
        if state == READY:
            return state
        return state._replace(reason=_WITHHELD if self._is_masked(live) else self._changes.quoted(state.reason))

    def _state_of_absent(self, object_id: ObjectId) -> Readiness:
        """Judges a written object that is gone. Of a Job with a time to live, an event tells how it ended."""
        if uid := self._expiring_jobs.get(object_id):
            with suppress(ApiError):
                for event in self._cluster.list(_EVENTS, object_id.namespace):
                    if dig(event, "involvedObject", "uid") == uid and (reason := event.get("reason")) in JOB_HAS_ENDED:
                        return READY if reason == JOB_COMPLETED else Readiness("failed", reason)
                return Readiness("in-progress", "it was deleted, and no event says how it ended")
        return Readiness("failed", "it was deleted before it was seen to be ready")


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
