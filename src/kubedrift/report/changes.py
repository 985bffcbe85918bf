"""Renders the changes of one object as rows of text, grouped by cause. The other reports embed these rows."""

from collections.abc import Iterator
from datetime import UTC, datetime

from kubedrift.knowledge.kinds import POD_SPECS
from kubedrift.report.condense import WholeMap
from kubedrift.report.crd_summary import FieldSummary
from kubedrift.report.excerpts import (
    Line,
    diff_lines,
    diff_with_numbers,
    inline,
    inline_masked,
    inline_pair,
    value_lines,
)
from kubedrift.report.ordering import is_overwritten, is_pending_deletion, kind_of_result
from kubedrift.report.rows import GUTTER, INDENT, Row, draw, fit_columns, wrap_list
from kubedrift.report.terminal import Paint, Style, escape
from kubedrift.report.wording import MANIFESTS, Basis, age
from kubedrift.results import Cause, Change, KeptReason, ObjectResult, Op

OP_SIGNS: dict[Op, Line] = {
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
OVERWRITTEN = Line("overwritten by this change", "red")
_LINES_OF_FIELDS = 2


def change_lines(item: ObjectResult, basis: Basis, *, show_kept: bool = False, width: int = 120) -> list[str]:
    """Returns the lines under an object's title, without colour or indent, for other reports to embed."""
    lines = body_lines(item, Paint(False), show_kept, width, datetime.now(UTC), basis)
    return [line.removeprefix(INDENT) for line in lines]


def headings(basis: Basis) -> dict[Cause, Line]:
    """Returns the heading for each cause of a change."""
    return {**HEADINGS, "manifest": HEADINGS["manifest"]._replace(text=basis.heading)}


def body_lines(
    item: ObjectResult, paint: Paint, show_kept: bool, width: int, now: datetime, basis: Basis
) -> Iterator[str]:
    """Yields an object's changes grouped by cause, and then its kept fields if `show_kept` is set."""
    prefix = "".join(f"{step}." for step in POD_SPECS.get(kind_of_result(item), ()))
    groups = {
        heading: [_change_row(change, prefix, width, now) for change in item.changes if change.cause == cause]
        for cause, heading in headings(basis).items()
    }
    if show_kept:
        groups[Line("left alone", "dim")] = list(_kept_rows(item, prefix))
    columns = fit_columns([row for rows in groups.values() for row in rows], width - len(INDENT))
    # With a base revision, a difference of unknown cause stands among the hand edits, and must not pass for one.
    names_causes = any(change.cause != "unknown" or change.in_change is not None for change in item.changes)
    for heading, rows in groups.items():
        if rows and (names_causes or heading != HEADINGS["unknown"]):
            yield INDENT + paint(*heading)
        for row in rows:
            yield from draw(row, columns, INDENT, paint, width)


def _kept_rows(item: ObjectResult, prefix: str) -> Iterator[Row]:
    for kept in item.kept:
        path, reason = escape(kept.path.removeprefix(prefix)), KEPT_REASONS[kept.reason]
        marks = [Line(escape(kept.manager), "dim")] if kept.manager else []
        yield Row(Line("=", "dim"), Line(path), [Line(reason, "dim")], marks, [])


def _change_row(change: Change, prefix: str, width: int, now: datetime) -> Row:
    """Returns the row for a change. Values that do not fit on its line go below it."""
    if is_pending_deletion(change):
        return Row(Line("!", "red"), Line("the object is being deleted"), [], list(change_marks(change, now)), [])
    if isinstance(change, FieldSummary):
        return _summary_row(change, width)
    path = escape(change.path.removeprefix(prefix))
    row = Row(OP_SIGNS[change.op], Line(path), _in_one_line(change), list(change_marks(change, now)), [])
    room = width - len(GUTTER) - 1
    if change.masked:
        return row
    if not any(isinstance(value, str) and "\n" in value for value in (change.live, change.desired)):
        if len(INDENT) + row.width <= width:
            return row
        if change.op in ("replace", "reorder") and row.detail_width <= room // 2:
            return row._replace(detail=[], below=[Line("".join(part.text for part in row.detail))])
    if change.op == "add":
        return row._replace(detail=[], below=_one_side(change, "green", room))
    if change.op == "remove":
        return row._replace(detail=[], below=_one_side(change, "red", room))
    return row._replace(detail=[], below=_excerpt(change, room))


def _excerpt(change: Change, width: int) -> list[Line]:
    """Returns the diff of a replaced value. Each line that the manifest's file has starts with its number there."""
    if change.first_line is None:
        return diff_lines(change.live, change.desired, width)
    digits = len(str(change.first_line + change.desired.count("\n")))
    lines = diff_with_numbers(change.live, change.desired, width - digits - 1, change.first_line)
    return [Line(f"{number or '':>{digits}} {line.text}", line.style) for number, line, _ in lines]


def _one_side(change: Change, style: Style, width: int) -> list[Line]:
    """Returns the lines that show an added or removed value. A whole map takes as few lines as it can."""
    value = change.desired if change.op == "add" else change.live
    if isinstance(change, WholeMap):
        fields = [f"{inline(name)}: {inline(inner)}" for name, inner in value.items()]
        fields[0] = "{" + fields[0]
        fields[-1] += "}"
        if max(map(len, fields)) < width:
            return [Line(line, style) for line in wrap_list(fields, width)]
    return value_lines(value, style, width)


def _summary_row(change: FieldSummary, width: int) -> Row:
    """Returns the row that names fields of a CRD: all of them if they are lost, or if it may be a hand edit."""
    sign, names = OP_SIGNS[change.op], [escape(name) for name in change.desired]
    row = Row(sign, Line(escape(change.path)), [Line(", ".join(names), sign.style)], [], [])
    if len(INDENT) + row.width <= width:
        return row
    names_all = change.op == "remove" or change.cause != "manifest"
    lines = wrap_list(names, width - len(GUTTER) - 1, None if names_all else _LINES_OF_FIELDS)
    return row._replace(detail=[], below=[Line(line, sign.style) for line in lines])


def _in_one_line(change: Change) -> list[Line]:
    values = change.live, change.desired
    live, desired = map(inline_masked, values) if change.masked else inline_pair(*values)
    if change.op == "add":
        return [Line(desired, "green")]
    if change.op == "remove":
        return [Line(live, "red")]
    return [Line(live, "red"), Line(" → "), Line(desired, "green")]


def change_marks(change: Change, now: datetime) -> Iterator[Line]:
    """Yields the labels that follow a change, such as `immutable`, or the field manager that made it."""
    if is_pending_deletion(change):
        yield Line(f"deletion requested {age(str(change.live), now)}", "red")
        yield Line("apply cannot stop it", "dim")
        return
    if change.op == "reorder":
        yield Line("reordered", "yellow")
    if change.immutable:
        yield Line("immutable", "red")
    if is_overwritten(change):
        yield OVERWRITTEN
    if change.held_by:
        yield Line(f"held by {escape(change.held_by)}", "yellow")
    if change.suggested_class and change.manager in (None, change.held_by):
        yield Line("unknown manager" + (f", {age(change.time, now)}" if change.time else ""), "dim")
    # For a change in the manifest, the field manager only deployed the old value, so it is not named.
    if change.manager and change.cause != "manifest" and change.manager != change.held_by:
        yield Line(escape(change.manager) + (f", {age(change.time, now)}" if change.time else ""), "dim")
