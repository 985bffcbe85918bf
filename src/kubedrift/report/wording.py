"""Words names, ages and numbers the same way in every human-readable report."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from kubedrift.objects import ObjectId, group_of
from kubedrift.report.ordering import is_failed_source, is_pending_deletion
from kubedrift.report.terminal import escape
from kubedrift.results import ObjectResult, Plan

# A report has one line for each object, or folds what repeats, or shows everything.
Detail = Literal["stat", "folded", "full"]

# Each row has a unit, its length in seconds, and the smallest count for which that unit is used.
_AGES = (("y", 365 * 86400, 2), ("d", 86400, 2), ("h", 3600, 1), ("min", 60, 1))


class Basis(NamedTuple):
    """The wording for what a command compares the cluster with: manifests, a backup or the last deploy."""

    column: str  # The title of the column of values that is shown beside the cluster's.
    heading: str  # The heading of the changes whose cause is `manifest`.
    can_be_applied: bool = True  # If false, reports say what was found instead of what an apply would do.
    absent: str = "to create"  # The words for an object that the cluster lacks.
    extra: str = "to prune"  # The words for an object that only the cluster has.
    same: str = "in sync"


MANIFESTS = Basis("In the manifest", "changed in the manifest")
REVISION = MANIFESTS._replace(same="unchanged")
BACKUP = Basis("In the backup", "changed since the backup")
LAST_DEPLOY = Basis(
    "As last deployed, if recorded", "deployed", can_be_applied=False, absent="missing", extra="unmanaged"
)


class Names:
    """Names a plan's objects, with the API group only where two groups share a kind. A failed source has its name."""

    def __init__(self, plan: Plan) -> None:
        kinds = Counter(kind for kind, _ in {(item.kind, group_of(item.api_version)) for item in plan.objects})
        self._shared_kinds = {kind for kind, groups in kinds.items() if groups > 1}

    def __call__(self, item: ObjectResult) -> str:
        if is_failed_source(item):
            return escape(item.source_name)
        group = group_of(item.api_version)
        kind = f"{item.kind}.{group}" if group and item.kind in self._shared_kinds else item.kind
        if _noun(item) == "kind" and item.namespace:
            return escape(f"{kind} in {item.namespace}")
        return escape(str(ObjectId(group, kind, item.namespace or "", item.name))).strip()


def place(item: ObjectResult) -> str:
    """Returns the object's file and line, escaped for a terminal."""
    return escape(str(item.source)) if item.source else ""


def consequences(item: ObjectResult, basis: Basis) -> list[str]:
    """Returns what an apply would do to this object, the most severe first.

    If there is nothing to apply, as in a scan, returns the cause of the differences instead.
    """
    being_deleted = any(map(is_pending_deletion, item.changes))
    changes = [change for change in item.changes if not is_pending_deletion(change)]
    by_unknown_manager = any(change.suggested_class for change in changes)
    if not basis.can_be_applied:
        findings = {
            "missing from the cluster": item.status == "create",
            basis.extra: item.status == "prune",
            "being deleted": being_deleted,
            "edited by hand": any(change.cause == "drift" and not change.suggested_class for change in changes),
            "changed by an unknown manager": by_unknown_manager,
        }
        return [finding for finding, applies in findings.items() if applies] or ["cause unknown"]
    overwritten = [change for change in changes if not change.held_by]
    edits = [change for change in overwritten if change.cause == "drift"]
    is_untouched = all(change.in_change is False for change in edits)  # With a base, the change may not concern them.
    marks = {
        "deletes": item.status == "prune",
        "being deleted": being_deleted,
        "needs recreating": item.needs_recreate,
        "overwrites a hand edit": edits and not is_untouched,
        "edited by hand": edits and is_untouched,
        "leaves an unknown manager's change": by_unknown_manager,
        "restarts pods": item.restarts_pods,
        "creates": item.status == "create",
    }
    due = [mark for mark, applies in marks.items() if applies]
    return due or ["held by a controller" if changes and not overwritten else "updates in place"]


def failures(items: Iterable[ObjectResult]) -> str:
    """Returns what could not be checked, such as `1 source and 2 objects`, or nothing."""
    return counted(item for item in items if item.status == "error")


def counted(items: Iterable[ObjectResult]) -> str:
    """Counts results by what each stands for: a source, a kind that could not be listed, or an object."""
    nouns = Counter(map(_noun, items))
    return " and ".join(plural(nouns[noun], noun) for noun in ("source", "kind", "object") if nouns[noun])


def _noun(item: ObjectResult) -> str:
    if is_failed_source(item):
        return "source"
    return "kind" if item.kind and not (item.name or item.source) else "object"


def clip(text: str, most: int) -> str:
    """Cuts text to `most` characters, and says how many were left out."""
    return text if len(text) <= most else f"{text[:most]}… ({plural(len(text) - most, 'more character')})"


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def age(time: str, now: datetime) -> str:
    """Returns a timestamp as an age, such as `3 h ago`. One that cannot be parsed is returned as it is."""
    try:
        then = datetime.fromisoformat(time)
    except ValueError:
        return escape(time)
    seconds = int(now.timestamp() - then.replace(tzinfo=then.tzinfo or UTC).timestamp())
    for unit, length, least in _AGES:
        if seconds >= least * length:
            return f"{seconds // length} {unit} ago"
    # A time up to a minute in the future is put down to clock skew. A later one is printed as it is.
    return "just now" if seconds > -60 else escape(time)
