"""Says who made each difference, and whether it came from the cluster or from the manifest."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Difference
from kubedrift.compare.ownership import FieldManager
from kubedrift.differ.pair import Pair, Prediction
from kubedrift.fields.paths import Navigator, Path, PathSet
from kubedrift.fields.values import canonical, same
from kubedrift.knowledge.kinds import REPLICAS
from kubedrift.knowledge.managers import AMBIGUOUS_UPDATERS, CATCH_ALL_MANAGERS
from kubedrift.results import Cause

# Where several managers share a field, the first of these classes gets the blame.
_BLAME_ORDER = ("person", "controller", "unknown", "deploy")

_DriftTest = Callable[[Difference], bool]


class Blame(NamedTuple):
    cause: Cause
    manager: FieldManager | None
    held_by: str | None


def blame(pair: Pair, resource: Resource, prediction: Prediction) -> list[tuple[Difference, Blame]]:
    """Returns each of the prediction's differences with its blame."""
    owned = [(d, _most_likely_author(pair.ownership.managers_of(d))) for d in prediction.differences]
    undecided = [d for d, manager in owned if not _cause_by_owner(manager) or _took_over(pair, d, manager)]
    is_drift = _drift_test(pair, resource, prediction, undecided) if undecided else None
    return [(difference, _blame(pair, difference, manager, is_drift)) for difference, manager in owned]


def _blame(pair: Pair, difference: Difference, manager: FieldManager | None, is_drift: _DriftTest | None) -> Blame:
    if is_drift and _took_over(pair, difference, manager) and not is_drift(difference):
        manager = None  # This part of the atomic value is still as it was deployed.
    cause = _cause_by_owner(manager) or _cause(difference, manager, is_drift)
    return Blame(cause, manager, _holder(pair, difference, manager))


def _took_over(pair: Pair, difference: Difference, manager: FieldManager | None) -> bool:
    """Tells whether the manager may own the field only because it changed another part of the same atomic value."""
    is_other = manager is not None and manager.manager_class != "deploy"
    return is_other and pair.ownership.at(difference.path).inside_atomic_value


def _most_likely_author(managers: list[FieldManager]) -> FieldManager | None:
    latest_first = sorted(managers, key=lambda manager: manager.time or "", reverse=True)
    return min(
        latest_first, key=lambda m: (_BLAME_ORDER.index(m.manager_class), m.name in CATCH_ALL_MANAGERS), default=None
    )


def _cause_by_owner(manager: FieldManager | None) -> Cause | None:
    """Returns the cause if the field's owner is enough to tell it."""
    if manager is None:
        return None
    if manager.manager_class == "person":
        return "drift"
    # A server-side applier's entry is itself the record of its deploy, and last-applied may be older.
    return "manifest" if manager.manager_class == "deploy" and manager.operation == "Apply" else None


def _cause(difference: Difference, manager: FieldManager | None, is_drift: _DriftTest | None) -> Cause:
    if is_drift is not None:
        return "drift" if is_drift(difference) else "manifest"
    by_deploy = manager and manager.manager_class == "deploy" and manager.name not in AMBIGUOUS_UPDATERS
    return "manifest" if by_deploy else "unknown"


def _drift_test(
    pair: Pair, resource: Resource, prediction: Prediction, undecided: list[Difference]
) -> _DriftTest | None:
    """Returns a test for "the live object differs from the last deploy here too", or None if there is no record."""
    record = pair.last_deploy()
    if record is None:
        return None
    if same(record.expected.body, pair.expected.body):
        return lambda _: True
    local = record.by_model()
    is_drift = _differs_from(record, local)
    if prediction.by_server and any(map(is_drift, undecided)):
        # What the local model takes for drift may be the work of admission, which only a dry run shows.
        try:
            return _differs_from(record, record.by_server(resource, local))
        except ApiError as error:
            if error.is_outage:
                raise
    return is_drift


def _differs_from(record: Pair, prediction: Prediction) -> _DriftTest:
    # A missing list item is named by its index in the manifest, and the two manifests may have other indexes.
    # So missing items are matched by value.
    missing = [d for d in prediction.differences if _is_missing_item(d)]
    paths = PathSet(d.path for d in prediction.differences if not _is_missing_item(d))
    lists = PathSet(d.path[:-1] for d in missing)
    deployed = Navigator(record.expected.body, record.schema)
    above_missing = {d.path[:depth] for d in missing for depth in range(len(d.path))}
    missing_items = {canonical(d.desired) for d in missing}

    @cache
    def deployed_items(path: Path) -> set[str]:
        items = deployed.get(path)
        return set(map(canonical, items)) if isinstance(items, list) else set()

    def is_drift(difference: Difference) -> bool:
        path = difference.path
        if not isinstance(path[-1], int):
            return paths.overlaps(path) or path in above_missing
        if difference.op != "add" and paths.overlaps(path):
            return True
        if difference.op == "remove" or not (lists.overlaps(path[:-1]) or paths.overlaps(path[:-1])):
            return False
        item = canonical(difference.desired)
        return item in missing_items or item in deployed_items(path[:-1])

    return is_drift


def _is_missing_item(difference: Difference) -> bool:
    return difference.op == "add" and isinstance(difference.path[-1], int)


def _holder(pair: Pair, difference: Difference, manager: FieldManager | None) -> str | None:
    """Returns the controller or autoscaler that holds the live value, if one does."""
    by_controller = manager.name if manager and manager.manager_class == "controller" else None
    if difference.path == REPLICAS:
        autoscaled = pair.context.lookups.is_autoscaled(pair.object_id)
        if autoscaled is not False:
            return "an autoscaler" if autoscaled else by_controller or "an autoscaler that may exist unseen"
    # A controller's own field is normally kept. If it is removed, the item around it has left the manifest.
    removed_with_parent = difference.op == "remove" and not pair.ownership.at(difference.path).inside_atomic_value
    return None if removed_with_parent else by_controller
