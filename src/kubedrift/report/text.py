"""Renders the text report: what differs, source by source, with the gravest objects first."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from textwrap import wrap
from typing import NamedTuple

from kubedrift.report.changes import HEADINGS, OP_SIGNS, OVERWRITTEN, body_lines
from kubedrift.report.crd_summary import FieldSummary
from kubedrift.report.excerpts import Line, yaml_lines
from kubedrift.report.folding import Entry, entries_of
from kubedrift.report.ordering import (
    OTHER_ERRORS,
    by_source,
    has_many_sources,
    is_failed_source,
    is_overwritten,
    is_pending_deletion,
)
from kubedrift.report.parts import REMOVED, is_split, parts_of
from kubedrift.report.rows import GAP, GUTTER, INDENT, Columns, Row, draw, fit_columns, wrap_list
from kubedrift.report.terminal import Paint, defuse, escape
from kubedrift.report.wording import MANIFESTS, Basis, Detail, Names, failures, place, plural
from kubedrift.results import ObjectResult, Plan, Status

_STATUS_SIGNS: dict[Status, Line] = {
    "unchanged": Line("=", "dim"),
    "changed": Line("~", "yellow"),
    "create": Line("+", "green"),
    "prune": Line("-", "red"),
    "error": Line("?", "red"),
}
_NARROWEST = 40
_SHORTEST_PLACE = 20


def render_text(
    plan: Plan,
    *,
    colour: bool,
    show_kept: bool,
    width: int,
    now: datetime | None = None,
    basis: Basis = MANIFESTS,
    detail: Detail = "folded",
    grouped: bool = False,
) -> str:
    """Returns the report. It is empty when everything is in sync, unless `show_kept` has fields to list.

    A plan with several sources has a heading for each. `grouped` asks for the heading even if there is only one.
    """
    paint, width = Paint(colour), max(width, _NARROWEST)
    writer = _Writer(paint, Names(plan), width, now or datetime.now(UTC), basis, detail, show_kept)
    grouped, blocks, is_shortened = grouped or has_many_sources(plan.objects), [], False
    for part in parts_of(plan):
        own = []
        for source, items in by_source(part.items, grouped=grouped).items():
            entries = entries_of(items, fold=detail == "folded", show_kept=show_kept)
            is_shortened |= any(map(_is_shortened, entries))
            own += writer.source(source, items, entries)
        if part.key == "change" and plan.removed:
            own.append("".join(f"{paint('-', 'red')} {escape(name)}   {REMOVED}\n" for name in plan.removed))
        if part.key == "change" and not own and plan.exit_status:
            own = [paint("nothing, in what could be checked" if plan.exit_status == 2 else "nothing", "dim") + "\n"]
        if own and is_split(plan):
            own[0] = paint(f"# {part.title or 'Other objects'}", "bold") + "\n" + own[0]
        blocks += own
    hint = paint("--full lists every object and field", "dim") + "\n" if is_shortened else ""
    return defuse("\n".join(blocks) + hint)


def status_sign(item: ObjectResult) -> Line:
    return Line("!", "red") if item.needs_recreate else _STATUS_SIGNS[item.status]


def entry_name(entry: Entry, names: Names) -> str:
    if not entry.sharing:
        return names(entry.item)
    return f"{len(entry.sharing)} objects share {plural(len(entry.item.changes), 'change')}"


class _Writer(NamedTuple):
    """Draws entries with the settings of one report."""

    paint: Paint
    names: Names
    width: int
    now: datetime
    basis: Basis
    detail: Detail
    show_kept: bool

    def source(self, source: str, items: list[ObjectResult], entries: list[Entry]) -> list[str]:
        """Returns the block of one source, if it has anything to show."""
        lines = list(self.entries(entries))
        # Error messages go to stderr. This line keeps someone who reads only stdout from thinking that all is in sync.
        if failed := failures(items):
            subject = "this source" if source and any(map(is_failed_source, items)) else failed
            subject = "a part of the run" if source == OTHER_ERRORS and not any(i.kind for i in items) else subject
            lines.append(self.paint(f"? {subject} could not be checked", "red"))
        heading = [self.paint(f"## {line}", "bold") for line in _wrap(escape(source), self.width - 3)]
        return ["".join(f"{line}\n" for line in (*heading, *lines))] if lines else []

    def entries(self, entries: list[Entry]) -> Iterator[str]:
        titles = [self._title(entry) for entry in entries]
        columns = fit_columns(titles, self.width)
        for entry, title in zip(entries, titles, strict=True):
            yield from self._draw_title(title, columns)
            if self.detail != "stat":
                yield from body_lines(entry.item, self.paint, self.show_kept, self.width, self.now, self.basis)
            if entry.sharing:
                yield from self._sharing(entry)
            if self.detail == "full" and entry.item.status == "create" and entry.item.desired:
                for line in yaml_lines(entry.item.desired):
                    yield f"{self.paint(GUTTER, 'dim')} {self.paint(escape(line), 'green')}"

    def _title(self, entry: Entry) -> Row:
        """Returns an entry's first row. A file name that is too long loses its start, or moves to the next line."""
        item, is_stat = entry.item, self.detail == "stat"
        edits = item.changes if is_stat else ()  # In the other reports, the changes' own rows say this.
        due = [
            (item.status == "prune", Line(self.basis.extra, "red")),
            (item.status == "create" and not self.basis.can_be_applied, Line("missing from the cluster", "red")),
            (any(map(is_pending_deletion, edits)), Line("being deleted", "red")),
            (item.needs_recreate, Line("needs recreating", "red")),
            (any(c.cause == "drift" and not is_pending_deletion(c) for c in edits), HEADINGS["drift"]),
            (any(change.suggested_class for change in edits), Line("changed by an unknown manager", "magenta")),
            (any(map(is_overwritten, edits)), OVERWRITTEN),
            (item.restarts_pods, Line("restarts pods", "yellow")),
            (not item.verified, Line("unverified", "yellow")),
            (entry.folded > 0, Line(f"+{entry.folded} shared", "dim")),
        ]
        marks = [mark for applies, mark in due if applies]
        row = Row(status_sign(item), Line(entry_name(entry, self.names), "bold"), [], marks, [])
        if is_stat:
            signs = Counter(OP_SIGNS[change.op] for change in item.changes)
            counts = [Line(f"{sign.text}{signs[sign]}", sign.style) for sign in sorted(signs)]
            detail = [part for count in counts for part in (Line(" "), count)][1:]
            fits = row._replace(detail=detail, marks=[]).width <= self.width
            return row._replace(detail=detail) if fits else row._replace(marks=[*counts, *marks])
        where, room = "" if entry.sharing else place(item), self.width - row.width - GAP
        if not where or len(where) <= room or (room >= _SHORTEST_PLACE and self.detail != "full"):
            return row._replace(detail=[Line(_keep_end(where, room), "dim")])
        return row._replace(marks=[*marks, Line(_keep_end(where, self.width - 2), "dim")])

    def _draw_title(self, title: Row, columns: Columns) -> Iterator[str]:
        """Yields the lines of a title. A name that is wider than the terminal is continued, and never cut."""
        *starts, end = _wrap(title.subject.text, self.width - 2) or [""]
        for start in starts:
            yield f"{self.paint(*title.sign)} {self.paint(start, 'bold')}"
            title = title._replace(sign=Line(" "))
        yield from draw(title._replace(subject=Line(end, "bold")), columns, "", self.paint, self.width)

    def _sharing(self, entry: Entry) -> Iterator[str]:
        """Yields the names of the objects that share changes: all of them, if pods restart or it may be a hand edit."""
        names_all = entry.item.restarts_pods or entry.may_be_hand_edit
        names = [self.names(item) for item in entry.sharing]
        for number, line in enumerate(wrap_list(names, self.width - len(INDENT) - 3, None if names_all else 2)):
            yield INDENT + self.paint(f"{'  ' if number else 'in'} {line}", "dim")


def _is_shortened(entry: Entry) -> bool:
    return bool(entry.sharing) or any(isinstance(change, FieldSummary) for change in entry.item.changes)


def _wrap(text: str, width: int) -> list[str]:
    return [text] if 0 < len(text) <= width else wrap(text, width, break_on_hyphens=False)


def _keep_end(text: str, width: int) -> str:
    return text if len(text) <= max(width, 0) else f"…{text[1 - width :]}"
