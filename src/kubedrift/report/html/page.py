"""Prepares the data that the HTML template shows. A single cluster is treated as a fleet of one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from kubedrift.report.changes import headings
from kubedrift.report.fleet.matrix import Row, Variant, rows_by_source, rows_of, variants_of
from kubedrift.report.fleet.wording import name_contexts
from kubedrift.report.ordering import is_hand_edit, is_pending_deletion
from kubedrift.report.unknown_managers import manager_notes
from kubedrift.report.wording import Basis, Detail, Names, failures, place, plural
from kubedrift.results import Change, Fleet, ObjectResult, Plan, Status

# These are in order of severity. An object is shown with the most severe status that it has in any cluster.
STATUSES: dict[Status, str] = {
    "error": "not checked",
    "changed": "changed",
    "create": "to create",
    "prune": "to prune",
    "unchanged": "in sync",
}


class Facet:
    """One of the page's filters. Its values are referred to by number, so that no name needs quoting in a script."""

    def __init__(self, plural_name: str, values: dict[str, str]) -> None:
        self.plural_name = plural_name
        self.labels = list(values.values())
        self._numbers = {value: number for number, value in enumerate(values)}

    def __call__(self, value: str | None) -> int:
        """Returns the number of a value, or -1 if the filter does not offer it."""
        return self._numbers.get(value or "", -1)


class PageObject(NamedTuple):
    """One object as the page lists it."""

    anchor: str
    name: str
    source: str  # The heading that the object stands under. It is empty if the run has one source.
    status: Status
    row: Row
    variants: list[Variant]  # Only the variants that have something to show are listed.


class Notice(NamedTuple):
    """An error or note, with the clusters and objects that it applies to."""

    level: str
    message: str
    where: str
    objects: list[str]


class Page:
    """Everything that the template reads."""

    def __init__(self, fleet: Fleet, *, is_fleet: bool, show_kept: bool, basis: Basis, detail: Detail) -> None:
        self.fleet, self.is_fleet, self.show_kept = fleet, is_fleet, show_kept
        self.basis, self.causes, self.statuses = basis, headings(basis), _statuses(basis)
        groups = rows_by_source(rows_of(fleet.plans, condensed=detail != "full"))
        rows = [row for group in groups.values() for row in group]
        sources = [source for source, group in groups.items() for _ in group]
        self._names = Names(Plan(objects=tuple(row.item for row in rows)))
        self._variants = [variants_of(row) for row in rows]
        entries = [self._entry(number, row, sources[number]) for number, row in enumerate(rows)]
        self.shown = [entry for entry in entries if entry.variants]
        self.shown_by_source = [(source, list(run)) for source, run in groupby(self.shown, lambda entry: entry.source)]
        self.in_sync = [entry for entry in entries if not entry.variants]
        self.differing = [entry for entry in entries if not entry.row.in_sync]
        self.total = len(rows)
        cells = [cell for row in rows for cell in row.cells.values()]
        self.counts = Counter(status for row in rows for status in self._statuses(row))
        self.drifted = sum(any(is_hand_edit(c) for i in row.cells.values() for c in i.changes) for row in rows)
        self.unverified = sum(not all(cell.verified for cell in row.cells.values()) for row in rows)
        self.facets = _facets(fleet, cells, basis)

    @property
    def verdict(self) -> str:
        """Returns the headline, such as `2 objects differ; 1 unverified`."""
        differing = sum(bool(self._statuses(entry.row) - {"error"}) for entry in self.differing)
        unreached = len(self.fleet.clusters) - len(self.fleet.plans)
        results = [list(entry.row.cells.values()) for entry in self.differing]
        errors = failures(next((cell for cell in cells if cell.status == "error"), cells[0]) for cells in results)
        failed = [text for due, text in ((unreached, plural(unreached, "cluster")), (errors, errors)) if due]
        held = sum(any(change.suggested_class for cell in cells for change in cell.changes) for cells in results)
        parts = [
            (differing, f"{plural(differing, 'object')} {'differs' if differing == 1 else 'differ'}"),
            (held, f"{held} changed by an unknown manager"),
            (failed, f"{' and '.join(failed)} could not be checked"),
            (not differing and not failed, "No differences"),
            (self.unverified, f"{self.unverified} unverified"),
        ]
        return "; ".join(text for due, text in parts if due)

    @property
    def notices(self) -> list[Notice]:
        """Returns the errors, the unverified reasons and the notes, each once, with the objects that it applies to."""
        notices = [Notice("error", c.error or "", c.context, []) for c in self.fleet.clusters if c.plan is None]
        about: defaultdict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
        items: defaultdict[tuple[str, ...], list[ObjectResult]] = defaultdict(list)
        for contexts, item in (variant for variants in self._variants for variant in variants):
            items[contexts].append(item)
            for level, message in dict.fromkeys(_messages(item)):
                about[level, message, contexts] += filter(None, [self._names(item) or place(item)])
        for contexts, its_items in items.items():
            for found in manager_notes(its_items, self._names):
                about["note", f"{found.finding}. {found.advice[0].upper()}{found.advice[1:]}", contexts] = found.fields
        plans = self.fleet.plans
        for note in dict.fromkeys(note for plan in plans.values() for note in plan.notes):
            about.setdefault(("note", note, tuple(context for context in plans if note in plans[context].notes)), [])
        notices += [Notice(level, text, self.where(where), names) for (level, text, where), names in about.items()]
        return sorted(notices, key=lambda notice: ("error", "unverified", "note").index(notice.level))

    def where(self, contexts: tuple[str, ...]) -> str:
        return name_contexts(contexts, self.fleet) if self.is_fleet else ""

    def occurrences(self, row: Row, contexts: tuple[str, ...] | None = None) -> str:
        """Returns where an object occurs, for the filters: a space-separated list of `clusters:namespace:status`."""
        cluster, namespace, status = (self.facets[name] for name in ("cluster", "namespace", "status"))
        clusters: defaultdict[str, list[str]] = defaultdict(list)
        for context in contexts or row.cells:
            cell = row.cells[context]
            clusters[f"{namespace(cell.namespace)}:{status(cell.status)}"].append(str(cluster(context)))
        return " ".join(f"{','.join(numbers)}:{rest}" for rest, numbers in clusters.items())

    def _entry(self, number: int, row: Row, source: str) -> PageObject:
        statuses = self._statuses(row)
        variants = [
            variant
            for variant in self._variants[number]
            if variant.item.status != "unchanged" or variant.item.changes or (self.show_kept and variant.item.kept)
        ]
        name = self._names(row.item) or place(row.item) or "The run"
        return PageObject(f"object-{number}", name, source, next(s for s in STATUSES if s in statuses), row, variants)

    @staticmethod
    def _statuses(row: Row) -> set[Status]:
        return {cell.status for cell in row.cells.values()} - {"unchanged"} or {"unchanged"}


def blamed(change: Change) -> str | None:
    """Returns the field manager to name for a change.

    The manager that only deployed the old value of a changed manifest is not named.
    """
    if is_pending_deletion(change):
        return None
    return change.held_by or (None if change.cause == "manifest" else change.manager)


def _messages(item: ObjectResult) -> Iterator[tuple[str, str]]:
    """Yields the level and the text of each message about an object."""
    if item.error or item.status == "error":
        yield "error", item.error or "could not be checked"
    if not item.verified:
        yield "unverified", "; ".join(item.notes) or "no dry run was possible"
    else:
        yield from (("note", note) for note in item.notes)


def _statuses(basis: Basis) -> dict[Status, str]:
    return {**STATUSES, "create": basis.absent, "prune": basis.extra}


def _facets(fleet: Fleet, cells: list[ObjectResult], basis: Basis) -> dict[str, Facet]:
    """Returns the page's filters, each with the values that occur in the results."""

    def named(values: set[str]) -> dict[str, str]:
        return {value: value or "(none)" for value in sorted(values)}

    changes = [change for cell in cells for change in cell.changes]
    causes, statuses = {change.cause for change in changes}, {cell.status for cell in cells}
    return {
        "cluster": Facet("clusters", {cluster.context: cluster.context for cluster in fleet.clusters}),
        "namespace": Facet("namespaces", named({cell.namespace or "" for cell in cells})),
        "kind": Facet("kinds", named({cell.kind for cell in cells})),
        "status": Facet(
            "statuses", {status: label for status, label in _statuses(basis).items() if status in statuses}
        ),
        "cause": Facet("causes", {cause: line.text for cause, line in headings(basis).items() if cause in causes}),
        "manager": Facet("managers", named({manager for change in changes if (manager := blamed(change))})),
    }
