"""The totals that close a report."""

from collections import Counter
from typing import NamedTuple

from kubedrift.results import Plan


class Counts(NamedTuple):
    """`drifted` is a part of `changed`, and `unverified` cuts across the statuses."""

    objects: int
    unchanged: int
    changed: int
    drifted: int
    create: int
    prune: int
    error: int
    unverified: int


def count(plan: Plan) -> Counts:
    statuses = Counter(item.status for item in plan.objects)
    changed = (item for item in plan.objects if item.status == "changed")
    return Counts(
        objects=len(plan.objects),
        unchanged=statuses["unchanged"],
        changed=statuses["changed"],
        drifted=sum(any(change.cause == "drift" for change in item.changes) for item in changed),
        create=statuses["create"],
        prune=statuses["prune"],
        error=statuses["error"],
        unverified=sum(not item.verified for item in plan.objects),
    )
