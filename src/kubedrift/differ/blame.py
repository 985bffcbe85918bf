"""Says who made each difference, and whether it came from the cluster or from the manifest."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Difference
from kubedrift.compare.managers import FieldManager
from kubedrift.differ.held import holders
from kubedrift.differ.pair import Pair, Prediction
from kubedrift.fields.paths import Path, PathSet
from kubedrift.fields.values import canonical, same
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
    owned = [(difference, _most_likely_author(pair, difference)) for difference in prediction.differences]
    # A person's edit is drift whatever admission does, so it needs no second dry run.
    undecided = [
        d for d, m in owned if not m or _took_over(pair, d, m) or not (_applied(m) or m.manager_class == "person")
    ]
    is_drift = _drift_test(pair, resource, prediction, undecided)
    causes, authors = [], []
    for difference, manager in owned:
        drifted = is_drift(difference) if is_drift else None
        if drifted is None and _was_scaled(pair, difference):
            drifted = True
        if drifted is False and _took_over(pair, difference, manager):
            manager = None  # This part of the atomic value is still as it was deployed.
        is_unsure = difference.path in prediction.possible_defaults and drifted
        causes.append("unknown" if is_unsure else _cause(pair, manager, drifted))
        authors.append((difference, manager))
    blamed = zip(authors, causes, holders(pair, authors), strict=True)
    return [(difference, Blame(cause, manager, held_by)) for (difference, manager), cause, held_by in blamed]


def _took_over(pair: Pair, difference: Difference, manager: FieldManager | None) -> bool:
    """Tells whether the manager may own the field only because it changed another part of the same atomic value."""
    is_other = manager is not None and manager.manager_class != "deploy"
    return is_other and pair.ownership.at(difference.path).inside_atomic_value


def _was_scaled(pair: Pair, difference: Difference) -> bool:
    """Tells whether a difference is a scale to zero, for which the server records no owner."""
    is_zero = same(difference.live, 0) and pair.is_replicas(difference.path)
    return is_zero and pair.ownership.is_recorded and not pair.ownership.at(difference.path).managers


def _applied(manager: FieldManager) -> bool:
    """Tells whether the manager is the deployer and applies server-side, so that its entry lists what it deployed."""
    return manager.deploys and manager.operation == "Apply"


def _most_likely_author(pair: Pair, difference: Difference) -> FieldManager | None:
    latest_first = sorted(pair.ownership.managers_of(difference), key=lambda manager: manager.time or "", reverse=True)
    # A change takes a field from all its other owners. So if the deployer still owns it, the value is as deployed.
    applier = next(filter(_applied, latest_first), None)
    if applier and not pair.ownership.at(difference.path).inside_atomic_value:
        return applier
    return min(latest_first, key=lambda m: (_BLAME_ORDER.index(m.manager_class), not m.deploys), default=None)


def _cause(pair: Pair, manager: FieldManager | None, drifted: bool | None) -> Cause:
    """`drifted` says whether the live value differs from the last deploy, or is None if there is no record."""
    if pair.record_time is not None:
        return "drift"  # The manifest is the last deploy, so it cannot have changed.
    if manager and _applied(manager):
        return "manifest"
    if drifted is not None:
        return "drift" if drifted else "manifest"
    if manager and manager.manager_class == "person":
        return "drift"
    return "manifest" if manager and manager.deploys else "unknown"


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
    deployed = record.in_expected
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
