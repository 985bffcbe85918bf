"""Renders the text report: what differs, object by object, grouped by cause."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from kubedrift.knowledge.kinds import POD_SPECS
from kubedrift.objects import group_of
from kubedrift.report.excerpts import Line, diff_lines, inline, inline_pair, value_lines
from kubedrift.report.terminal import Paint, defuse, escape
from kubedrift.report.wording import MANIFESTS, Basis, Names, age, place, plural
from kubedrift.results import Cause, Change, KeptReason, ObjectResult, Op, Plan, Status

_STATUS_SIGNS: dict[Status, Line] = {
    "unchanged": Line("=", "dim"),
    "changed": Line("~", "yellow"),
    "create": Line("+", "green"),
    "prune": Line("-", "red"),
    "error": Line("?", "red"),
}
_OP_SIGNS: dict[Op, Line] = {
    "add": Line("+", "green"),
    "remove": Line("-", "red"),
    "replace": Line("~", "yellow"),
    "reorder": Line("~", "yellow"),
}
HEADINGS: dict[Cause, Line] = {
    "drift": Line("edited in the cluster", "magenta"),
    "manifest": Line(MANIFESTS.heading, "cyan"),
    "unknown": Line("cause unknown", "dim"),
}
KEPT_REASONS: dict[KeptReason, str] = {
    "stamp": "added by a tool",
    "encrypted": "encrypted in the manifest",
    "placeholder": "filled in by the deploy tool",
    "regenerated": "different in every rendering",
    "create-only": "set only when the object is created",
    "lifecycle": "a finalizer or owner",
    "allocation": "bound or allocated",
    "autoscaler": "set by an autoscaler",
    "controller": "set by a controller",
    "unknown-manager": "set by an unknown manager",
    "admission": "added by admission",
    "partial": "outside a partial manifest",
    "ignored": "ignored by a rule",
}
_INDENT = "    "
_GAP = 3
_GUTTER = "      │"
_NARROWEST = 40


class _Row(NamedTuple):
    """One row of the report: a sign, then the subject, detail and marks in columns, then any lines under them."""

    sign: Line
    subject: Line
    detail: list[Line]
    marks: list[Line]
    below: list[Line]

    @property
    def detail_width(self) -> int:
        return sum(len(part.text) for part in self.detail)

    @property
    def marks_width(self) -> int:
        return sum(_GAP + len(mark.text) for mark in self.marks)


class _Columns(NamedTuple):
    subject: int
    detail: int


def render_text(
    plan: Plan, *, colour: bool, show_kept: bool, width: int, now: datetime | None = None, basis: Basis = MANIFESTS
) -> str:
    """Returns the report. It is empty when everything is in sync, unless `show_kept` has fields to list."""
    paint, names = Paint(colour), Names(plan)
    width, now = max(width, _NARROWEST), now or datetime.now(UTC)
    shown = [
        item
        for item in plan.objects
        if item.status in ("changed", "create", "prune") or item.changes or (show_kept and item.kept)
    ]
    titles = [_title(item, names(item)) for item in shown]
    columns = _fit_columns(titles, width)
    lines: list[str] = []
    for item, title in zip(shown, titles, strict=True):
        lines += _draw(title, columns, "", paint, width)
        lines += _body(item, paint, show_kept, width, now, basis)
    # Error messages go to stderr. This line keeps someone who reads only stdout from thinking that all is in sync.
    if failed := sum(item.status == "error" for item in plan.objects):
        lines.append(paint(f"? {plural(failed, 'object')} could not be checked", "red"))
    return defuse("".join(f"{line}\n" for line in lines))


def change_lines(item: ObjectResult, basis: Basis, *, show_kept: bool = False, width: int = 120) -> list[str]:
    """Returns the lines under an object's title, without colour or indent, for other reports to embed."""
    lines = _body(item, Paint(False), show_kept, width, datetime.now(UTC), basis)
    return [line.removeprefix(_INDENT) for line in lines]


def headings(basis: Basis) -> dict[Cause, Line]:
    """Returns the heading for each cause of a change."""
    return {**HEADINGS, "manifest": HEADINGS["manifest"]._replace(text=basis.heading)}


def status_sign(item: ObjectResult) -> Line:
    return Line("!", "red") if item.needs_recreate else _STATUS_SIGNS[item.status]


def _title(item: ObjectResult, name: str) -> _Row:
    marks = [
        (item.status == "prune", Line("to prune", "red")),
        (item.needs_recreate, Line("needs recreating", "red")),
        (item.restarts_pods, Line("restarts pods", "yellow")),
        (not item.verified, Line("unverified", "yellow")),
    ]
    sign = status_sign(item)
    return _Row(sign, Line(name, "bold"), [Line(place(item), "dim")], [mark for due, mark in marks if due], [])


def _body(item: ObjectResult, paint: Paint, show_kept: bool, width: int, now: datetime, basis: Basis) -> Iterator[str]:
    """Yields an object's changes grouped by cause, and then its kept fields if `show_kept` is set."""
    prefix = "".join(f"{step}." for step in POD_SPECS.get((group_of(item.api_version), item.kind), ()))
    groups = {
        heading: [_change_row(change, prefix, width, now) for change in item.changes if change.cause == cause]
        for cause, heading in headings(basis).items()
    }
    if show_kept:
        groups[Line("left alone", "dim")] = list(_kept_rows(item, prefix))
    columns = _fit_columns([row for rows in groups.values() for row in rows], width - len(_INDENT))
    causes_known = any(change.cause != "unknown" for change in item.changes)
    for heading, rows in groups.items():
        if rows and (causes_known or heading != HEADINGS["unknown"]):
            yield _INDENT + paint(*heading)
        for row in rows:
            yield from _draw(row, columns, _INDENT, paint, width)


def _kept_rows(item: ObjectResult, prefix: str) -> Iterator[_Row]:
    for kept in item.kept:
        path, reason = escape(kept.path.removeprefix(prefix)), KEPT_REASONS[kept.reason]
        marks = [Line(escape(kept.manager), "dim")] if kept.manager else []
        yield _Row(Line("=", "dim"), Line(path), [Line(reason, "dim")], marks, [])


def _change_row(change: Change, prefix: str, width: int, now: datetime) -> _Row:
    """Returns the row for a change. Values that do not fit on its line go below it."""
    path = escape(change.path.removeprefix(prefix))
    row = _Row(_OP_SIGNS[change.op], Line(path), _in_one_line(change), list(change_marks(change, now)), [])
    room = width - len(_GUTTER) - 1
    if change.masked:
        return row
    if not any(isinstance(value, str) and "\n" in value for value in (change.live, change.desired)):
        if len(_INDENT) + 2 + len(path) + _GAP + row.detail_width + row.marks_width <= width:
            return row
        if change.op in ("replace", "reorder") and row.detail_width <= room // 2:
            return row._replace(detail=[], below=[Line("".join(part.text for part in row.detail))])
    if change.op == "add":
        return row._replace(detail=[], below=value_lines(change.desired, "green", room))
    if change.op == "remove":
        return row._replace(detail=[], below=value_lines(change.live, "red", room))
    return row._replace(detail=[], below=diff_lines(change.live, change.desired, room))


def _in_one_line(change: Change) -> list[Line]:
    values = change.live, change.desired
    if change.masked:
        live, desired = (escape(value) if isinstance(value, str) else inline(value) for value in values)
    else:
        live, desired = inline_pair(*values)
    if change.op == "add":
        return [Line(desired, "green")]
    if change.op == "remove":
        return [Line(live, "red")]
    return [Line(live, "red"), Line(" → "), Line(desired, "green")]


def change_marks(change: Change, now: datetime) -> Iterator[Line]:
    """Yields the labels that follow a change, such as `immutable`, or the field manager that made it."""
    if change.op == "reorder":
        yield Line("reordered", "yellow")
    if change.immutable:
        yield Line("immutable", "red")
    if change.held_by:
        yield Line(f"held by {escape(change.held_by)}", "yellow")
    # For a change in the manifest, the field manager only deployed the old value, so it is not named.
    if change.manager and change.cause != "manifest" and change.manager != change.held_by:
        yield Line(escape(change.manager) + (f", {age(change.time, now)}" if change.time else ""), "dim")


def _fit_columns(rows: list[_Row], width: int) -> _Columns:
    """Returns column widths that suit most rows. A row that is far wider than the rest is left unaligned."""
    subjects = [len(row.subject.text) for row in rows]
    subject = max((length for length in subjects if length <= width // 2), default=0)
    room = width - 2 - subject - _GAP - max((row.marks_width for row in rows), default=0)
    return _Columns(subject, max((row.detail_width for row in rows if row.detail_width <= room), default=0))


def _draw(row: _Row, columns: _Columns, indent: str, paint: Paint, width: int) -> Iterator[str]:
    """Yields the lines of a row, padded to the columns as far as the width allows."""
    used = len(indent) + 2 + len(row.subject.text) + _GAP + row.detail_width + row.marks_width
    after_subject = max(0, min(columns.subject - len(row.subject.text), width - used))
    column_end = columns.subject + columns.detail - len(row.subject.text) - after_subject
    after_detail = max(0, min(column_end - row.detail_width, width - used - after_subject))
    line = f"{indent}{paint(*row.sign)} {paint(*row.subject)}{' ' * after_subject}"
    if row.detail_width or columns.detail:
        line += " " * _GAP + "".join(paint(*part) for part in row.detail) + " " * after_detail
    yield (line + "".join(" " * _GAP + paint(*mark) for mark in row.marks)).rstrip()
    for below in row.below:
        yield f"{paint(_GUTTER, 'dim')} {paint(*below)}".rstrip()
