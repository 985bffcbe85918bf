"""Renders the Markdown report: one pull request comment, within GitHub's size limit.

Text from manifests or the cluster appears only as code, where GitHub does not turn it into links, mentions or HTML.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum, auto
from itertools import chain, groupby
from typing import NamedTuple

from kubedrift.report.changes import change_lines
from kubedrift.report.excerpts import yaml_lines
from kubedrift.report.folding import Entry, entries_of
from kubedrift.report.ordering import Gravity, by_source, differs, has_many_sources, is_hand_edit
from kubedrift.report.parts import REMOVED, TITLES, Part, PartKey, affected, is_split, parts_of
from kubedrift.report.rows import wrap_list
from kubedrift.report.summary import count, count_line
from kubedrift.report.terminal import Paint, defuse, escape
from kubedrift.report.text import entry_name
from kubedrift.report.unknown_managers import manager_notes
from kubedrift.report.wording import MANIFESTS, Basis, Detail, Names, clip, consequences, failures, place, plural
from kubedrift.results import ObjectResult, Plan

LIMIT = 65_536  # GitHub's limit is in characters. It is applied to UTF-8 bytes here, which is never fewer.
MARKER = "<!-- kubedrift -->"
_ROOM_FOR_FOOTER = 600  # The headings of the sections fit in it too.
_SHORT_LINE = 300
_SHORT_DETAILS = 6000
_OBJECTS_NAMED = 3
_SEVERE = (
    "deletes", "being deleted", "needs recreating", "overwrites a hand edit", "leaves an unknown manager's change",
)  # fmt: skip
_LONGEST_SPAN = 1000
_WIDTH = 100


class _Priority(IntEnum):
    """The order in which the pieces of a comment get room, when it is too long."""

    NOT_CHECKED = auto()
    RUN_NOTE = auto()
    GRAVE_ROW = auto()
    HAND_EDIT = auto()
    ROW = auto()
    NOTE = auto()
    DETAILS = auto()


# These are the footer's words for pieces that did not fit, with `{}` for their number.
_LEFT_OUT = {
    _Priority.NOT_CHECKED: "{} of the objects not checked",
    _Priority.RUN_NOTE: "{} of the run's notes",
    _Priority.GRAVE_ROW: "{} of the table's rows",
    _Priority.HAND_EDIT: "the details of {} of the objects",
    _Priority.ROW: "{} of the table's rows",
    _Priority.NOTE: "{} of the notes",
    _Priority.DETAILS: "the details of {} of the objects",
}


class _Piece(NamedTuple):
    """A list item, table row or `<details>` block. Pieces with the same head are adjacent, and it is printed once."""

    priority: _Priority
    head: str
    text: str
    gravity: Gravity = Gravity.OTHER
    short_text: str = ""  # If set, this replaces `text` in a comment that is too long.
    section: PartKey | None = None  # With a base revision, the part of the report that it is in.

    @property
    def rank(self) -> tuple[bool, _Priority, Gravity]:
        """What the change does gets room before the other sections, but for their gravest rows."""
        return self.section != "change" and self.priority > _Priority.GRAVE_ROW, self.priority, self.gravity


def render_markdown(plan: Plan, *, show_kept: bool, basis: Basis = MANIFESTS, detail: Detail = "folded") -> str:
    """Returns the comment. If it would be too long, details are shortened, and then pieces are left out."""
    names = Names(plan)
    not_checked = [_Piece(_Priority.NOT_CHECKED, "\n#### Not checked\n\n", text) for text in _not_checked(plan, names)]
    run_notes = [_Piece(_Priority.RUN_NOTE, "\n#### Notes on the run\n\n", f"- {_code(note)}\n") for note in plan.notes]
    first, *others = (list(_section(plan, part, names, show_kept, basis, detail)) for part in parts_of(plan))
    if not is_split(plan):
        pieces = [*not_checked, *run_notes, *first]
    else:
        nothing = "\nNothing, in what could be checked.\n" if not_checked else "\nNothing.\n"
        first += (
            _Piece(_Priority.GRAVE_ROW, "\n", f"- {_code(name)} **{REMOVED}**\n", section="change")
            for name in plan.removed
        )
        first = first or [_Piece(_Priority.NOT_CHECKED, "", nothing, section="change")]
        pieces = [*first, *not_checked, *chain.from_iterable(others), *run_notes]
    pieces += (_Piece(_Priority.NOTE, "\n#### Notes\n\n", text) for text in _notes(plan, names))
    headline = _headline(plan, basis)
    whole = headline + _join(pieces)
    return whole if _size(whole) <= LIMIT else _truncated(headline, pieces)


def _section(plan: Plan, part: Part, names: Names, show_kept: bool, basis: Basis, detail: Detail) -> Iterator[_Piece]:
    """Yields the table and the details of each source that has results in one part of the report."""
    for source, items in by_source(part.items, grouped=has_many_sources(plan.objects)).items():
        entries = entries_of(items, fold=detail == "folded", show_kept=show_kept)
        heading = f"\n{'#####' if part.key else '####'} {_code(source)}\n" if source else ""
        pieces = list(_table(heading, entries, names, basis))
        if detail != "stat":
            pieces += filter(None, (_details(entry, names, show_kept, basis, detail) for entry in entries))
        yield from (piece._replace(section=part.key) for piece in pieces)


def render_failure(message: str) -> str:
    """Returns the comment for a run that failed outright, so that it can replace an earlier run's comment."""
    return f"{MARKER}\n### kubedrift: nothing could be checked\n\n{_code(message)}\n"


def _headline(plan: Plan, basis: Basis) -> str:
    counts = count(plan)
    differing = counts.changed + counts.create + counts.prune + len(plan.removed)
    held = sum(any(change.suggested_class for change in item.changes) for item in plan.objects)
    parts = [
        (counts.error, f"{failures(plan.objects)} could not be checked"),
        (differing, _differences(plan, differing)),
        (held, f"{held} changed by an unknown manager"),
        (not counts.error and not differing, "no differences"),
        (counts.unverified, f"{counts.unverified} unverified"),
    ]
    verdict = ", ".join(text for due, text in parts if due)
    return f"{MARKER}\n### kubedrift: {verdict}\n\n{count_line(counts, Paint(False), basis)}\n"


def _differences(plan: Plan, differing: int) -> str:
    if plan.base is None:
        return f"{plural(differing, 'object')} {'differs' if differing == 1 else 'differ'}"
    if plan.offline:
        return f"this change affects {plural(differing, 'object')}, and no cluster was checked"
    change, merged, edits = (len(part.items) for part in parts_of(plan) if part.key)
    return ", ".join(affected(change + len(plan.removed), merged, edits))


def _not_checked(plan: Plan, names: Names) -> Iterator[str]:
    def entry(verdict: str, item: ObjectResult, why: str) -> str:
        return " ".join(filter(None, ["-", verdict, _code(names(item)), _code(place(item))])) + f": {_code(why)}\n"

    for item in plan.objects:
        if item.status == "error":
            yield entry("**error**", item, item.error or "could not be checked")
    for item in plan.objects:
        if item.status != "error" and not item.verified:
            yield entry("unverified", item, "; ".join(item.notes) or "no dry run was possible")


def _table(heading: str, entries: list[Entry], names: Names, basis: Basis) -> Iterator[_Piece]:
    """Yields the rows of one source's table."""
    head = f"{heading}\n| Object | {'Consequence' if basis.can_be_applied else 'Finding'} | Source |\n|---|---|---|\n"
    for entry in entries:
        if differs(item := entry.item):
            marks = [f"**{mark}**" if mark in _SEVERE else mark for mark in consequences(item, basis)]
            if item.status == "error":
                marks.insert(0, "**error**")
            name, where = (entry_name(entry, names), "") if entry.sharing else (_cell(names(item)), _cell(place(item)))
            priority = _Priority.GRAVE_ROW if entry.gravity <= Gravity.RESTART else _Priority.ROW
            yield _Piece(priority, head, f"| {name} | {', '.join(marks)} | {where} |\n", entry.gravity)


def _notes(plan: Plan, names: Names) -> Iterator[str]:
    """Yields each note once, with the first few objects or fields that it applies to."""
    objects: defaultdict[str, list[str]] = defaultdict(list)
    for item in plan.objects:
        for note in dict.fromkeys(item.notes if item.verified else ()):
            objects[note].append(names(item))
    for found in manager_notes(plan.objects, names):
        yield f"- {_code(found.finding)}\n  - {_some(found.fields)}\n  - {_code(found.advice)}\n"
    for note, named in objects.items():
        yield f"- {_some(named)}: {_code(note)}\n"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _OBJECTS_NAMED} more" if len(names) > _OBJECTS_NAMED else ""
    return ", ".join(map(_code, names[:_OBJECTS_NAMED])) + more


def _details(entry: Entry, names: Names, show_kept: bool, basis: Basis, detail: Detail) -> _Piece | None:
    """Returns the block with an entry's changes, or with a new object's content. A hand edit's block starts open."""
    item = entry.item
    if item.status == "create" and item.desired and (entry.gravity != Gravity.DEFINITION or detail == "full"):
        lines = [f"+ {escape(line)}" for line in yaml_lines(item.desired)]
    else:
        lines = change_lines(item, basis, show_kept=show_kept, width=_WIDTH)
    if entry.sharing:
        lines += ["in", *(f"  {line}" for line in wrap_list([names(each) for each in entry.sharing], _WIDTH))]
    if entry.folded:
        lines.append(f"and {plural(entry.folded, 'change')} shared with other objects")
    if not lines:
        return None
    title, is_open = entry_name(entry, names), any(map(is_hand_edit, item.changes))
    text, short_text = (_block(title, each, is_open=is_open) for each in (lines, _shortened(lines)))
    return _Piece(_Priority.HAND_EDIT if is_open else _Priority.DETAILS, "", text, entry.gravity, short_text)


def _shortened(lines: list[str]) -> list[str]:
    """Shortens one object's details, so that a large object leaves room for the others."""
    kept, room = [], _SHORT_DETAILS
    for line in lines:
        kept.append(clip(line, _SHORT_LINE))
        room -= _size(kept[-1]) + 1
        if room <= 0 and len(kept) < len(lines):
            return [*kept, f"… {plural(len(lines) - len(kept), 'more line')} left out"]
    return kept


def _truncated(headline: str, pieces: list[_Piece]) -> str:
    """Returns as much of the report as fits, with a footer that says what is missing.

    Only whole pieces are left out, so that no table, code fence or `<details>` stays open.
    """
    pieces = [piece._replace(text=piece.short_text or piece.text) for piece in pieces]
    room = LIMIT - _ROOM_FOR_FOOTER - _size(headline)
    shown, heads = [], set()
    left_out: Counter[str] = Counter()
    for number, piece in sorted(enumerate(pieces), key=lambda pair: pair[1].rank):
        size = _size(piece.text if (piece.section, piece.head) in heads else piece.head + piece.text)
        if size > room:
            left_out[_LEFT_OUT[piece.priority]] += 1
        else:
            shown.append(number)
            heads.add((piece.section, piece.head))
            room -= size
    missing = [*(words.format(number) for words, number in left_out.items()), "the ends of long details, where marked"]
    footer = f"**Cut to fit a comment.** Left out: {'; '.join(missing)}. The text and JSON reports are not cut."
    return f"{headline}{_join([pieces[number] for number in sorted(shown)])}\n{footer}\n"


def _join(pieces: list[_Piece]) -> str:
    text = ""
    for section, in_section in groupby(pieces, lambda piece: piece.section):
        text += f"\n#### {TITLES[section]}\n" if section else ""
        for head, run in groupby(in_section, lambda piece: piece.head):
            text += head + "".join(piece.text for piece in run)
    return text


def _size(text: str) -> int:
    return len(text.encode())


def _code(text: str) -> str:
    """Returns the text as an inline code span."""
    text = _one_line(text)
    ticks = _ticks(text, 1)
    pad = " " if text.startswith(("`", " ")) or text.endswith(("`", " ")) else ""
    return f"{ticks}{pad}{text}{pad}{ticks}" if text else ""


def _cell(text: str) -> str:
    """Returns the text as code for a table cell.

    Markdown parsers disagree about a pipe after a backslash, so such a pipe is written as a Unicode escape.
    """
    return _code(text.replace("\\|", "\\\\u007c")).replace("|", "\\|")


def _block(title: str, lines: list[str], *, is_open: bool) -> str:
    """Returns a `<details>` block that shows `lines` as a diff.

    They must already be escaped for a terminal.
    """
    body = defuse("\n".join(lines))
    fence = _ticks(body, 3)
    summary = f"<summary><code>{html.escape(_one_line(title))}</code></summary>"
    return f"\n<details{' open' * is_open}>{summary}\n\n{fence}diff\n{body}\n{fence}\n\n</details>\n"


def _one_line(text: str) -> str:
    return defuse(clip(escape(text), _LONGEST_SPAN))


def _ticks(text: str, least: int) -> str:
    """Returns a run of backticks that is longer than any in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
