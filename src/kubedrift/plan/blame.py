"""Says who made each difference, and whether it came from the cluster or from the manifest."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.compare.changes import Difference
from kubedrift.compare.ownership import FieldManager
from kubedrift.fields.paths import Navigator, Path, PathSet
from kubedrift.fields.values import canonical, same
from kubedrift.knowledge.kinds import REPLICAS
from kubedrift.knowledge.managers import AMBIGUOUS_UPDATERS, CATCH_ALL_MANAGERS
from kubedrift.plan.case import Case, Outcome
from kubedrift.results import Cause

_MOST_TELLING_FIRST = ("person", "controller", "unknown", "deploy")

_Drifted = Callable[[Difference], bool]


class Blame(NamedTuple):
    cause: Cause
    writer: FieldManager | None
    held_by: str | None


def blame(case: Case, outcome: Outcome) -> list[Blame]:
    """One for each of the outcome's differences."""
    owned = [(d, _most_telling(case.ownership.managers_of(d))) for d in outcome.differences]
    undecided = [d for d, writer in owned if not _plain_cause(writer) or _took_over(case, d, writer)]
    drifted = _drift_since_last_deploy(case, outcome, undecided) if undecided else None
    return [_blame(case, difference, writer, drifted) for difference, writer in owned]


def _blame(case: Case, difference: Difference, writer: FieldManager | None, drifted: _Drifted | None) -> Blame:
    if drifted and _took_over(case, difference, writer) and not drifted(difference):
        writer = None  # This part is as it was deployed.
    cause = _plain_cause(writer) or _cause(difference, writer, drifted)
    return Blame(cause, writer, _holder(case, difference, writer))


def _took_over(case: Case, difference: Difference, writer: FieldManager | None) -> bool:
    """Whoever changes one part of an atomic value owns all of it, also the parts that they never touched."""
    return (
        writer is not None
        and writer.manager_class != "deploy"
        and case.ownership.at(difference.path).inside_atomic_value
    )


def _most_telling(managers: list[FieldManager]) -> FieldManager | None:
    latest_first = sorted(managers, key=lambda writer: writer.time or "", reverse=True)
    return min(
        latest_first,
        key=lambda w: (_MOST_TELLING_FIRST.index(w.manager_class), w.name in CATCH_ALL_MANAGERS),
        default=None,
    )


def _plain_cause(writer: FieldManager | None) -> Cause | None:
    """The cause, where the owner alone tells it."""
    if writer is None:
        return None
    if writer.manager_class == "person":
        return "drift"
    # A server-side applier's entry is itself the record of its deploy, and last-applied may be older.
    return "manifest" if writer.manager_class == "deploy" and writer.operation == "Apply" else None


def _cause(difference: Difference, writer: FieldManager | None, drifted: _Drifted | None) -> Cause:
    if drifted is not None:
        return "drift" if drifted(difference) else "manifest"
    return (
        "manifest"
        if writer and writer.manager_class == "deploy" and writer.name not in AMBIGUOUS_UPDATERS
        else "unknown"
    )


def _drift_since_last_deploy(case: Case, outcome: Outcome, undecided: list[Difference]) -> _Drifted | None:
    """Tells where the live object is not what the last deploy's manifest settles to. None if there is no record."""
    record = case.last_deploy()
    if record is None:
        return None
    if same(record.expected.body, case.expected.body):
        return lambda _: True
    then = record.by_model()
    drifted = _drift_in(record, then)
    if outcome.by_server and any(map(drifted, undecided)):
        # Admission may explain what the model takes for drift.
        try:
            return _drift_in(record, record.by_server(then))
        except ApiError as error:
            if error.is_outage:
                raise
    return drifted


def _drift_in(record: Case, then: Outcome) -> _Drifted:
    # A missing item has its index in the manifest, which differs between the two. So it is matched by value.
    missing = [d for d in then.differences if _is_missing_item(d)]
    paths = PathSet(d.path for d in then.differences if not _is_missing_item(d))
    lists = PathSet(d.path[:-1] for d in missing)
    deployed = Navigator(record.expected.body, record.schema)
    above_missing = {d.path[:depth] for d in missing for depth in range(len(d.path))}
    missing_items = {canonical(d.desired) for d in missing}

    @cache
    def deployed_items(path: Path) -> set[str]:
        items = deployed.get(path)
        return set(map(canonical, items)) if isinstance(items, list) else set()

    def drifted(difference: Difference) -> bool:
        path = difference.path
        if not isinstance(path[-1], int):
            return paths.overlaps(path) or path in above_missing
        if difference.op != "add" and paths.overlaps(path):
            return True
        if difference.op == "remove" or not (lists.overlaps(path[:-1]) or paths.overlaps(path[:-1])):
            return False
        item = canonical(difference.desired)
        return item in missing_items or item in deployed_items(path[:-1])

    return drifted


def _is_missing_item(difference: Difference) -> bool:
    return difference.op == "add" and isinstance(difference.path[-1], int)


def _holder(case: Case, difference: Difference, writer: FieldManager | None) -> str | None:
    by_controller = writer.name if writer and writer.manager_class == "controller" else None
    if difference.path == REPLICAS:
        autoscaled = case.context.surroundings.is_autoscaled(case.wanted.object_id)
        if autoscaled is not False:
            return "an autoscaler" if autoscaled else by_controller or "an autoscaler that may exist unseen"
    # A controller's own field is kept, so one that is removed goes with what surrounds it.
    goes_along = difference.op == "remove" and not case.ownership.at(difference.path).inside_atomic_value
    return None if goes_along else by_controller
