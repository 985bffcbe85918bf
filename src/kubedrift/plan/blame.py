"""Says who made each difference, and whether it came from the cluster or from the manifest."""

from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.compare.changes import Difference
from kubedrift.compare.owners import Writer
from kubedrift.compare.paths import Path, PathSet
from kubedrift.compare.values import same
from kubedrift.knowledge.kinds import REPLICAS
from kubedrift.knowledge.managers import AMBIGUOUS_UPDATERS, CATCH_ALL_MANAGERS
from kubedrift.plan.case import Case, Outcome
from kubedrift.plan.results import Cause

_MOST_TELLING_FIRST = ("person", "controller", "unknown", "deploy")


class Blame(NamedTuple):
    cause: Cause
    writer: Writer | None
    held_by: str | None


def blame(case: Case, outcome: Outcome) -> list[Blame]:
    """One for each of the outcome's differences."""
    writers = [_most_telling(case.ownership.writers_of(difference)) for difference in outcome.differences]
    undecided = [d.path for d, writer in zip(outcome.differences, writers, strict=True) if not _plain_cause(writer)]
    drifted = _drift_since_last_deploy(case, outcome, undecided) if undecided else None
    return [
        Blame(_plain_cause(writer) or _cause(difference, writer, drifted), writer, _holder(case, difference, writer))
        for difference, writer in zip(outcome.differences, writers, strict=True)
    ]


def _most_telling(writers: list[Writer]) -> Writer | None:
    latest_first = sorted(writers, key=lambda writer: writer.time or "", reverse=True)
    return min(
        latest_first, key=lambda w: (_MOST_TELLING_FIRST.index(w.role), w.name in CATCH_ALL_MANAGERS), default=None
    )


def _plain_cause(writer: Writer | None) -> Cause | None:
    """The cause, where the owner alone tells it."""
    if writer is None:
        return None
    if writer.role == "person":
        return "drift"
    # A server-side applier's entry is itself the record of its deploy, and last-applied may be older.
    return "manifest" if writer.role == "deploy" and writer.operation == "Apply" else None


def _cause(difference: Difference, writer: Writer | None, drifted: PathSet | None) -> Cause:
    if drifted is not None:
        return "drift" if drifted.overlaps(difference.path) else "manifest"
    return "manifest" if writer and writer.role == "deploy" and writer.name not in AMBIGUOUS_UPDATERS else "unknown"


def _drift_since_last_deploy(case: Case, outcome: Outcome, undecided: list[Path]) -> PathSet | None:
    """Where the live object is not what the last deploy's manifest settles to. None if there is no record."""
    record = case.last_deploy()
    if record is None:
        return None
    if same(record.expected.body, case.expected.body):
        return PathSet(undecided)
    then = record.by_model()
    drifted = PathSet(difference.path for difference in then.differences)
    if outcome.by_server and any(map(drifted.overlaps, undecided)):
        # Admission may explain what the model takes for drift.
        try:
            return PathSet(difference.path for difference in record.by_server(then).differences)
        except ApiError:
            pass
    return drifted


def _holder(case: Case, difference: Difference, writer: Writer | None) -> str | None:
    by_controller = writer.name if writer and writer.role == "controller" else None
    if difference.path == REPLICAS:
        autoscaled = case.context.surroundings.is_autoscaled(case.wanted.identity)
        if autoscaled is not False:
            return "an autoscaler" if autoscaled else by_controller or "an autoscaler that may exist unseen"
    # A controller's own field is kept, so one that is removed goes with what surrounds it.
    goes_along = difference.op == "remove" and not case.ownership.at(difference.path).inside_atomic_value
    return None if goes_along else by_controller
