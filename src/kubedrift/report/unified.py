"""The unified report: a patch from each live object to what would be stored, as YAML."""

from collections.abc import Iterator

from kubedrift.fields.edits import find_hunks
from kubedrift.report.file_names import differing_files
from kubedrift.report.terminal import Paint, Style, escape
from kubedrift.report.values import yaml_lines
from kubedrift.results import ObjectResult, Plan

_CONTEXT_LINES = 3


def render_unified(plan: Plan, *, colour: bool) -> str:
    paint = Paint(colour)
    return "".join(f"{line}\n" for name, item in differing_files(plan).items() for line in _patch(name, item, paint))


def _patch(name: str, item: ObjectResult, paint: Paint) -> Iterator[str]:
    old = [] if item.live is None else yaml_lines(item.live)
    new = [] if item.desired is None else yaml_lines(item.desired)
    if old != new:
        yield paint(f"--- LIVE/{name}", "bold")
        yield paint(f"+++ MERGED/{name}", "bold")
        yield from hunk_lines(old, new, paint)


def hunk_lines(old: list[str], new: list[str], paint: Paint, context: int = _CONTEXT_LINES) -> Iterator[str]:
    def signed(sign: str, lines: list[str], style: Style | None) -> Iterator[str]:
        # A tab is harmless, and inside a block scalar its escape would be other data.
        return (paint(sign + "\t".join(map(escape, line.split("\t"))), style) for line in lines)

    for span, edits in find_hunks(old, new, context):
        yield paint(f"@@ -{_range(span.old_start, span.old_end)} +{_range(span.new_start, span.new_end)} @@", "cyan")
        shown = span.old_start
        for edit in edits:
            yield from signed(" ", old[shown : edit.old_start], None)
            yield from signed("-", old[edit.old_start : edit.old_end], "red")
            yield from signed("+", new[edit.new_start : edit.new_end], "green")
            shown = edit.old_end
        yield from signed(" ", old[shown : span.old_end], None)


def _range(start: int, end: int) -> str:
    """An empty range is named by the line before it."""
    return f"{start + (end > start)},{end - start}"
