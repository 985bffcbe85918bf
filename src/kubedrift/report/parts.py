"""Splits the results of a run with --base into the report's three parts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from kubedrift.report.ordering import differs, is_hand_edit
from kubedrift.report.wording import plural
from kubedrift.results import Change, ObjectResult, Plan

PartKey = Literal["change", "merged", "edits"]

TITLES: dict[PartKey, str] = {
    "change": "What this change does",
    "merged": "Merged, and not yet deployed",
    "edits": "Hand edits",
}
REMOVED = "leaves the manifests"
# A hand edit that the change overwrites is in two parts. A difference of unknown cause may be a hand edit.
_HOLDS: dict[PartKey, Callable[[Change], bool]] = {
    "change": lambda change: bool(change.in_change),
    "merged": lambda change: not change.in_change and change.cause == "manifest" and not is_hand_edit(change),
    "edits": lambda change: is_hand_edit(change) or (not change.in_change and change.cause == "unknown"),
}


class Part(NamedTuple):
    key: PartKey | None  # None for the one part of a report that is not split, and for results that do not differ.
    items: list[ObjectResult]

    @property
    def title(self) -> str:
        return TITLES[self.key] if self.key else ""


def affected(change: int, merged: int, edits: int) -> list[str]:
    """Returns the clauses of a headline, given the number of objects in each part."""
    others = [f"{merged} not yet deployed"] * bool(merged) + [f"{edits} with hand edits"] * bool(edits)
    return [f"this change affects {plural(change, 'object') if change else 'no object'}", *others]


def is_split(plan: Plan) -> bool:
    return plan.base is not None and not plan.offline


def parts_of(plan: Plan) -> list[Part]:
    """Returns the parts in their order. An object is in each part that holds one of its differences."""
    if not is_split(plan):
        return [Part(None, list(plan.objects))]
    parts = [Part(key, [share for item in plan.objects for share in _share(item, key)]) for key in TITLES]
    return [*parts, Part(None, [item for item in plan.objects if not differs(item)])]


def _share(item: ObjectResult, key: PartKey) -> Iterator[ObjectResult]:
    """Yields the result with only the changes of one part, and what follows from those, if it has any."""
    if item.status in ("create", "prune"):
        if key == ("change" if item.in_change else "merged"):
            yield item
    elif changes := tuple(filter(_HOLDS[key], item.changes)):
        # The server does not always say which field it refuses to change.
        is_refused = any(change.immutable for change in changes) or not any(c.immutable for c in item.changes)
        restarts = any(change.path.startswith("spec.template.") and not change.held_by for change in changes)
        yield replace(
            item,
            changes=changes,
            needs_recreate=item.needs_recreate and is_refused,
            restarts_pods=item.restarts_pods and restarts,
        )
