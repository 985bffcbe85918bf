"""Says how grave each result is, and groups results by source. Every report for people uses this order."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum

from kubedrift.knowledge.kinds import CRD, POD_SPECS
from kubedrift.objects import GroupKind, group_of
from kubedrift.results import Change, ObjectResult

OTHER_OBJECTS = "Other objects"
OTHER_ERRORS = "Errors of the whole run"


class Gravity(IntEnum):
    """The place of a result in a report. The lowest comes first."""

    DELETE = 0
    RECREATE = 1
    HAND_EDIT = 2
    RESTART = 3
    WORKLOAD = 4
    OTHER = 5
    DEFINITION = 6
    NO_DIFFERENCE = 7


def differs(item: ObjectResult) -> bool:
    """Checks whether there is a difference to show. An object that could not be checked may have one too."""
    return item.status in ("changed", "create", "prune") or bool(item.changes)


def is_hand_edit(change: Change) -> bool:
    """Checks whether a change was made in the cluster, or is held by an unknown manager that may act for a person."""
    return change.cause == "drift" or change.suggested_class is not None


def is_overwritten(change: Change) -> bool:
    """Checks whether a hand edit is in a field that the manifests have changed since the base revision."""
    return bool(change.in_change) and is_hand_edit(change)


def is_pending_deletion(change: Change) -> bool:
    return change.path == "metadata.deletionTimestamp" and change.op == "remove"


def is_failed_source(item: ObjectResult) -> bool:
    """Checks whether a result stands for a whole source that could not be read."""
    return item.status == "error" and bool(item.source_name) and not (item.kind or item.name or item.source)


def may_fold(change: Change) -> bool:
    """Checks whether a change may be summed up with others. Masked values may not, since they all look alike."""
    return not (is_hand_edit(change) or change.held_by or change.immutable or change.masked)


def kind_of_result(item: ObjectResult) -> GroupKind:
    return group_of(item.api_version), item.kind


def gravity(item: ObjectResult) -> Gravity:
    if not differs(item):
        return Gravity.NO_DIFFERENCE
    if item.status == "prune" or any(map(is_pending_deletion, item.changes)):
        return Gravity.DELETE
    if item.needs_recreate:
        return Gravity.RECREATE
    if any(map(is_hand_edit, item.changes)):
        return Gravity.HAND_EDIT
    if item.restarts_pods:
        return Gravity.RESTART
    kind = kind_of_result(item)
    return Gravity.WORKLOAD if kind in POD_SPECS else Gravity.DEFINITION if kind == CRD else Gravity.OTHER


def has_many_sources(items: Iterable[ObjectResult]) -> bool:
    return len({item.source_name for item in items} - {""}) > 1


def by_source(items: Iterable[ObjectResult], *, grouped: bool) -> dict[str, list[ObjectResult]]:
    """Returns the results under a heading for each source, starting with the source that has the gravest one.

    If `grouped` is false, they all stand under the empty heading.
    """
    groups: defaultdict[str, list[ObjectResult]] = defaultdict(list)
    for item in items:
        groups[source_heading(item) if grouped else ""].append(item)
    return dict(sorted(groups.items(), key=lambda group: min(map(gravity, group[1]))))


def source_heading(item: ObjectResult) -> str:
    """Returns the name of a result's source. A scan finds objects that have none, and some errors are of no object."""
    return item.source_name or (OTHER_OBJECTS if item.name else OTHER_ERRORS)
