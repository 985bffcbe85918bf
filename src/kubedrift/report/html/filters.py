"""Says which filters the page offers, and which of their values each result and change has.

The script refers to a filter's values by number, which keeps a page of many clusters small.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kubedrift.report.fleet.matrix import Row
from kubedrift.report.ordering import differs, has_many_sources, is_pending_deletion, kind_of_result, source_heading
from kubedrift.report.parts import TITLES, is_split
from kubedrift.report.terminal import escape
from kubedrift.results import Change, Fleet, ObjectResult

HELD = "held"  # The cause filter offers this beside the causes.
_NONE = "(none)"


class Option(NamedTuple):
    value: str  # The URL's fragment has this.
    label: str
    group: str = ""


class Filter:
    """One of the page's filters."""

    def __init__(self, plural_name: str, options: Iterable[Option]) -> None:
        self.plural_name, self.options = plural_name, list(options)
        self._numbers = {option.value: number for number, option in enumerate(self.options)}

    def numbers(self, values: Iterable[str | None]) -> list[int]:
        """Returns the numbers of those values that the filter offers."""
        return sorted({self._numbers[value] for value in values if value is not None and value in self._numbers})


class Filters:
    """The filters of one page, each with the values that occur in its results."""

    def __init__(self, fleet: Fleet, rows: list[Row], statuses: Mapping[str, str], causes: Mapping[str, str]) -> None:
        self._fleet, self._rows = fleet, rows
        results = [item for plan in fleet.plans.values() for item in plan.objects]
        changes = [change for item in results for change in item.changes]
        self.by_name = {
            "cluster": Filter("clusters", (Option(each.context, each.context) for each in fleet.clusters)),
            "source": Filter("sources", _sources(results)),
            "namespace": Filter("namespaces", _sorted(name for item in results for name in _namespaces(item))),
            "kind": Filter("kinds", _sorted(item.kind or _NONE for item in results)),
            "status": Filter("statuses", _occurring(statuses, {item.status for item in results})),
            "section": Filter("parts", (Option(*part) for part in TITLES.items() if _has_parts(fleet))),
            "cause": Filter("causes", _occurring(causes, {cause for change in changes for cause in _causes(change)})),
            "manager": Filter("managers", _sorted(filter(None, map(blamed, changes)))),
        }

    def attribute(self, name: str, values: Iterable[str | None]) -> str:
        """Returns the numbers of some values of a filter, for a `data-` attribute."""
        return " ".join(map(str, self.by_name[name].numbers(values)))

    def causes(self, changes: Iterable[Change]) -> str:
        return self.attribute("cause", (cause for change in changes for cause in _causes(change)))

    def managers(self, changes: Iterable[Change]) -> str:
        return self.attribute("manager", map(blamed, changes))

    def index(self) -> str:
        """Returns the JSON from which the script builds the filters and decides what they admit."""
        filters = {
            name: {"plural": each.plural_name, "options": [list(map(escape, option)) for option in each.options]}
            for name, each in self.by_name.items()
        }
        errors = [escape(cluster.error or "") if cluster.plan is None else None for cluster in self._fleet.clusters]
        index = {"filters": filters, "clusterErrors": errors, "objects": list(map(self._results, self._rows))}
        return json.dumps(index, separators=(",", ":"))

    def _results(self, row: Row) -> list[list[list[int]]]:
        """Returns an object's results as its clusters, source, namespaces, kind and status. Equal ones are joined."""
        clusters: defaultdict[tuple[tuple[str, ...], ...], list[str]] = defaultdict(list)
        for context, item in row.cells.items():
            clusters[(source_heading(item),), _namespaces(item), (item.kind or _NONE,), (item.status,)].append(context)
        return [
            [each.numbers(values) for each, values in zip(self.by_name.values(), (contexts, *rest), strict=False)]
            for rest, contexts in clusters.items()
        ]


def blamed(change: Change) -> str | None:
    """Returns the field manager to name for a change.

    The manager that only deployed the old value of a changed manifest is not named.
    """
    if is_pending_deletion(change):
        return None
    return change.held_by or (None if change.cause == "manifest" else change.manager)


def is_held(change: Change) -> bool:
    return bool(change.held_by) and not is_pending_deletion(change)


def _causes(change: Change) -> tuple[str, ...]:
    return (change.cause, HELD) if is_held(change) else (change.cause,)


def _namespaces(item: ObjectResult) -> tuple[str, ...]:
    """Returns the namespaces under which a result is found. A Namespace is found under its own name too."""
    return (_NONE, item.name) if kind_of_result(item) == ("", "Namespace") and item.name else (item.namespace or _NONE,)


def _has_parts(fleet: Fleet) -> bool:
    return any(map(is_split, fleet.plans.values()))


def _sorted(values: Iterable[str]) -> list[Option]:
    return [Option(value, value) for value in sorted(set(values))]


def _occurring(labels: Mapping[str, str], values: set[str]) -> list[Option]:
    return [Option(value, label) for value, label in labels.items() if value in values]


def _sources(results: list[ObjectResult]) -> list[Option]:
    """Returns the sources in groups, so that the few that need a look come first in a long list."""
    if not has_many_sources(results):
        return []
    groups = {
        "With differences": {source_heading(item) for item in results if differs(item)},
        "With errors": {source_heading(item) for item in results if item.status == "error"},
        "Without differences": set(map(source_heading, results)),
    }
    options: dict[str, Option] = {}
    for group, names in groups.items():
        for name in sorted(names):
            options.setdefault(name, Option(name, name, group))
    return list(options.values())
