"""Remembers the latest result of each object, and turns a result that differs from it into an event."""

import hashlib
from dataclasses import replace

from kubedrift.differ import ObjectDiff
from kubedrift.objects import ObjectId
from kubedrift.results import ObjectResult
from kubedrift.watch.events import Event

ResultKey = ObjectId | str  # Input that gave no object goes by the name of its file or source, or else by "".


class LatestResults:
    def __init__(self) -> None:
        self.results: dict[ResultKey, ObjectResult] = {}
        self._digests: dict[ResultKey, bytes] = {}

    def update(self, key: ResultKey, diff: ObjectDiff) -> Event | None:
        result, digest = replace(diff.result, live=None, desired=None), _digest(diff)
        before, self.results[key] = self.results.get(key), result
        if self._digests.get(key) == digest:
            return None
        self._digests[key] = digest
        if result.status == "unchanged":
            return Event("recovered", result) if before else None
        if result.status == "error":
            return Event("error", result)
        return Event("updated" if before and before.status not in ("unchanged", "error") else "drifted", result)

    def rename(self, old: ResultKey, new: ResultKey) -> None:
        if old in self.results:
            self.results[new], self._digests[new] = self.results.pop(old), self._digests.pop(old)

    def drop(self, key: ResultKey) -> Event:
        """Forgets a result. An object that leaves the manifests is `removed`, and has not `recovered`."""
        result = self.results.pop(key)
        del self._digests[key]
        if isinstance(key, str):
            return Event("note", message=f"{key or 'the input'} no longer gives an error")
        if result.status == "prune":
            return Event("recovered", replace(result, status="unchanged"))
        return Event("removed", result)


def _digest(diff: ObjectDiff) -> bytes:
    """Hashes the values before masking, so that a second edit of a Secret is noticed too. The hash is never shown."""
    differences = [(d.op, d.path, d.live, d.desired) for d, _ in (diff.detail.fields if diff.detail else ())]
    return hashlib.sha256(ascii((diff.result.status, diff.result.error, differences)).encode()).digest()
