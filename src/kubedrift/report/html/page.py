"""Prepares the data that the HTML template shows. A single cluster is treated as a fleet of one."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from kubedrift.report.changes import headings
from kubedrift.report.fleet.matrix import Row, rows_by_source, rows_of, short_names
from kubedrift.report.fleet.wording import name_contexts
from kubedrift.report.html.cards import Card, PageObject, object_count, sections_of
from kubedrift.report.html.filters import HELD, Filters, is_held
from kubedrift.report.html.notices import notices_of
from kubedrift.report.parts import TITLES, PartKey, affected
from kubedrift.report.wording import Basis, Detail, Names, failures, place, plural
from kubedrift.results import Fleet, ObjectResult, Plan, Status

_DIFFERING: tuple[Status, ...] = ("changed", "create", "prune")


class Tally(NamedTuple):
    """A count of objects in words, and the filter that finds them."""

    text: str
    tone: str
    filter: str


class Page:
    """Everything that the template reads."""

    def __init__(self, fleet: Fleet, *, is_fleet: bool, show_kept: bool, basis: Basis, detail: Detail) -> None:
        self.fleet, self.is_fleet, self.show_kept, self.basis = fleet, is_fleet, show_kept, basis
        self.base = next((plan.base for plan in fleet.plans.values()), None)
        self.offline = any(plan.offline for plan in fleet.plans.values())
        self.removed = {name for plan in fleet.plans.values() for name in plan.removed}
        self.unreached = len(fleet.clusters) - len(fleet.plans)
        self.short_names = short_names([cluster.context for cluster in fleet.clusters])
        self._short_fleet = Fleet(tuple(c._replace(context=self.short_names[c.context]) for c in fleet.clusters))
        self.causes, self.part_titles = headings(basis), TITLES
        self.statuses: dict[str, str] = {
            "changed": "changed", "create": basis.absent, "prune": basis.extra, "error": "not checked",
            "unchanged": basis.same,
        }  # fmt: skip

        rows = [(source, row) for source, group in rows_by_source(rows_of(fleet.plans)).items() for row in group]
        names = Names(Plan(objects=tuple(row.item for _, row in rows)))
        self.objects = [
            PageObject(number, names(row.item) or place(row.item) or "The run", source, row)
            for number, (source, row) in enumerate(rows)
        ]
        # Each object is in exactly one of these three lists.
        self.differing = [each for each in self.objects if _has_status(each.row, *_DIFFERING)]
        self.in_sync = [each for each in self.objects if each.row.in_sync]
        self.failed = [e for e in self.objects if not (e.row.in_sync or _has_status(e.row, *_DIFFERING))]
        self.in_sync_somewhere = [each for each in self.objects if _has_status(each.row, "unchanged")]

        self.sections = sections_of(self.objects, fleet, fold=detail != "full", show_kept=show_kept)
        self.notices = notices_of(fleet, self.objects, names)
        # With no cluster, every change has the same cause.
        causes = {} if self.offline else {HELD: "held"} | {cause: line.text for cause, line in self.causes.items()}
        self.filters = Filters(fleet, [each.row for each in self.objects], self.statuses, causes)
        self._anchored: set[int] = set()

    @property
    def verdict(self) -> str:
        """Returns the headline, such as `2 objects differ; 1 unverified`."""
        results = [list(each.row.cells.values()) for each in self.objects]
        errors = failures(next((item for item in cells if item.status == "error"), cells[0]) for cells in results)
        failed = [text for text in (plural(self.unreached, "cluster") * (self.unreached > 0), errors) if text]
        by_unknown = self._count(lambda item: any(change.suggested_class for change in item.changes))
        unverified = self._count(lambda item: not item.verified)
        parts = [
            (self.differing or self.removed, self._differences()),
            (by_unknown, f"{by_unknown} changed by an unknown manager"),
            (failed, f"{' and '.join(failed)} could not be checked"),
            (not (self.differing or self.removed or failed), "No differences"),
            (unverified, f"{unverified} unverified"),
        ]
        return "; ".join(text for due, text in parts if due)

    @property
    def status_tallies(self) -> list[Tally]:
        """Counts the objects that have each status in some cluster."""
        counts = {status: self._count_status(status) for status in _DIFFERING}
        return [Tally(f"{n} {self.statuses[status]}", status, f"status={status}") for status, n in counts.items() if n]

    @property
    def cause_tallies(self) -> list[Tally]:
        drifted = self._count(lambda item: any(change.cause == "drift" for change in item.changes))
        held = self._count(lambda item: any(map(is_held, item.changes)))
        tallies = [
            (drifted, Tally(f"{drifted} {self.causes['drift'].text}", "drift", "cause=drift")),
            (held, Tally(f"{held} with held changes", "yellow", f"cause={HELD}")),
        ]
        return [tally for due, tally in tallies if due]

    @property
    def part_tallies(self) -> list[Tally]:
        return [Tally(f"{TITLES[key]}: {n}", "cyan", f"section={key}") for key, n in self.part_counts.items() if n]

    @property
    def source_count(self) -> int:
        return len({item.source_name for plan in self.fleet.plans.values() for item in plan.objects} - {""})

    @property
    def partly_failed(self) -> int:
        """Returns the number of objects that differ in one cluster and could not be checked in another."""
        return self._count_status("error") - len(self.failed)

    @property
    def part_counts(self) -> dict[PartKey, int]:
        return {section.key: object_count(section.cards) for section in self.sections if section.key}

    def where(self, contexts: Iterable[str]) -> str:
        """Names some clusters, or none in a report on one."""
        return name_contexts([self.short_names[name] for name in contexts], self._short_fleet) if self.is_fleet else ""

    def errors(self, row: Row) -> dict[str, list[str]]:
        """Returns an object's error messages, each with the contexts that gave it."""
        errors: dict[str, list[str]] = {}
        for context, item in row.cells.items():
            if item.status == "error":
                errors.setdefault(item.error or "could not be checked", []).append(context)
        return errors

    def anchor(self, subject: PageObject) -> str:
        """Returns the ID for the first element that shows an object, and nothing for the later ones."""
        is_first = subject.number not in self._anchored
        self._anchored.add(subject.number)
        return f"object-{subject.number}" * is_first

    @staticmethod
    def status_of(card: Card) -> Status:
        """Returns the gravest status that a card shows."""
        statuses = {variant.item.status for variant in card.variants}
        order: tuple[Status, ...] = ("prune", "changed", "create", "error", "unchanged")
        return next(status for status in order if status in statuses)

    @staticmethod
    def around(text: str, names: Iterable[str | None]) -> list[str]:
        """Splits a label so that the odd indexes hold the names in it, which the search may find."""
        present = sorted((name for name in names if name and name in text), key=len, reverse=True)
        return re.split(rf"(?<!\w)({'|'.join(map(re.escape, present))})(?!\w)", text) if present else [text]

    def _count(self, applies: Callable[[ObjectResult], bool]) -> int:
        return sum(any(map(applies, each.row.cells.values())) for each in self.objects)

    def _count_status(self, status: Status) -> int:
        return sum(_has_status(each.row, status) for each in self.objects)

    def _differences(self) -> str:
        differing = len(self.differing)
        if self.base is None:
            return f"{plural(differing, 'object')} {'differs' if differing == 1 else 'differ'}"
        change, merged, edits = (differing, 0, 0) if self.offline else self.part_counts.values()
        return "; ".join(affected(change + len(self.removed), merged, edits)).capitalize()


def _has_status(row: Row, *statuses: Status) -> bool:
    return any(item.status in statuses for item in row.cells.values())
