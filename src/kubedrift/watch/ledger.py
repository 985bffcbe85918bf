"""The latest verdict on each object, and which new verdicts are news."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from kubedrift.objects import ObjectId
from kubedrift.plan.judge import Finding
from kubedrift.results import ObjectResult
from kubedrift.watch.events import Event

Key = ObjectId | str  # Input that gave no object goes by its file's name, or by "" if it has none.


class Verdict(NamedTuple):
    result: ObjectResult
    digest: bytes


class Ledger:
    def __init__(self) -> None:
        self.verdicts: dict[Key, Verdict] = {}

    def enter(self, key: Key, finding: Finding) -> Event | None:
        result, digest = replace(finding.result, live=None, desired=None), _digest(finding)
        before, self.verdicts[key] = self.verdicts.get(key), Verdict(result, digest)
        if before and before.digest == digest:
            return None
        if result.status == "unchanged":
            return Event("recovered", result) if before else None
        if result.status == "error":
            return Event("error", result)
        return Event("updated" if before and before.result.status not in ("unchanged", "error") else "drifted", result)

    def rename(self, old: Key, new: Key) -> None:
        if old in self.verdicts:
            self.verdicts[new] = self.verdicts.pop(old)

    def drop(self, key: Key) -> Event:
        """An object that leaves the manifests has not recovered: nobody looks at it any more."""
        result = self.verdicts.pop(key).result
        if isinstance(key, str):
            return Event("note", message=f"{key or 'the input'} no longer gives an error")
        if result.status == "prune":
            return Event("recovered", replace(result, status="unchanged"))
        return Event("removed", result)


def _digest(finding: Finding) -> bytes:
    """Over the values before masking, so that a Secret's second edit is news too. It is never shown."""
    differences = finding.outcome.differences if finding.outcome else ()
    essence = finding.result.status, finding.result.error, [(d.op, d.path, d.live, d.desired) for d in differences]
    return hashlib.sha256(ascii(essence).encode()).digest()
