"""Renders the Markdown report: one pull request comment, within GitHub's size limit.

Text from manifests or the cluster appears only as code, where GitHub does not turn it into links, mentions or HTML.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kubedrift.report.excerpts import yaml_lines
from kubedrift.report.summary import count, count_line
from kubedrift.report.terminal import Paint, defuse, escape
from kubedrift.report.text import change_lines
from kubedrift.report.wording import MANIFESTS, Basis, Names, clip, consequences, place, plural
from kubedrift.results import ObjectResult, Plan

LIMIT = 65_536  # GitHub's limit is in characters. It is applied to UTF-8 bytes here, which is never fewer.
MARKER = "<!-- kubedrift -->"
_ROOM_FOR_FOOTER = 500
_SHORT_LINE = 300
_SHORT_DETAILS = 6000
_OBJECTS_NAMED = 3
_SEVERE = ("deletes", "needs recreating", "overwrites a hand edit")
_LONGEST_SPAN = 1000


class _Section(NamedTuple):
    head: str
    entries: list[str]
    left_out: str  # The footer's words for entries that did not fit, with `{}` for their number.


def render_markdown(plan: Plan, *, show_kept: bool, basis: Basis = MANIFESTS) -> str:
    """Returns the comment. If it would be too long, details are shortened, and then entries are left out."""
    names = Names(plan)
    differing = [item for item in plan.objects if item.status in ("changed", "create", "prune") or item.changes]
    differing.sort(key=lambda item: [mark not in consequences(item, basis) for mark in _SEVERE])
    with_kept = [item for item in plan.objects if show_kept and item.kept and item.status == "unchanged"]
    details = [(names(item), lines) for item in (*differing, *with_kept) if (lines := _details(item, show_kept, basis))]
    # Sections appear in this order. When space runs out, the earlier ones have priority.
    sections = [
        _Section("\n#### Not checked\n\n", list(_not_checked(plan, names)), "{} of the objects not checked"),
        _Section("\n#### Notes on the run\n\n", [f"- {_code(note)}\n" for note in plan.notes], "{} of the run's notes"),
        _Section(
            f"\n| Object | {'Consequence' if basis.can_be_applied else 'Finding'} | Source |\n|---|---|---|\n",
            [_row(item, names, basis) for item in differing],
            "{} of the table's rows",
        ),
        _Section("\n#### Notes\n\n", list(_notes(plan, names)), "{} of the notes"),
        _Section("", [f"\n{_folded(*entry)}" for entry in details], "the details of {} of the objects"),
    ]
    headline = _headline(plan)
    whole = headline + "".join(head + "".join(entries) for head, entries, _ in sections if entries)
    if _size(whole) <= LIMIT:
        return whole
    sections[-1] = sections[-1]._replace(entries=[f"\n{_folded(name, _shortened(lines))}" for name, lines in details])
    return _truncated(headline, sections)


def render_failure(message: str) -> str:
    """Returns the comment for a run that failed outright, so that it can replace an earlier run's comment."""
    return f"{MARKER}\n### kubedrift: nothing could be checked\n\n{_code(message)}\n"


def _headline(plan: Plan) -> str:
    counts = count(plan)
    differing = counts.changed + counts.create + counts.prune
    parts = [
        (counts.error, f"{plural(counts.error, 'object')} could not be checked"),
        (differing, f"{plural(differing, 'object')} {'differs' if differing == 1 else 'differ'}"),
        (not counts.error and not differing, "no differences"),
        (counts.unverified, f"{counts.unverified} unverified"),
    ]
    verdict = ", ".join(text for due, text in parts if due)
    return f"{MARKER}\n### kubedrift: {verdict}\n\n{count_line(counts, Paint(False))}\n"


def _not_checked(plan: Plan, names: Names) -> Iterator[str]:
    def entry(verdict: str, item: ObjectResult, why: str) -> str:
        return " ".join(filter(None, ["-", verdict, _code(names(item)), _code(place(item))])) + f": {_code(why)}\n"

    for item in plan.objects:
        if item.status == "error":
            yield entry("**error**", item, item.error or "could not be checked")
    for item in plan.objects:
        if item.status != "error" and not item.verified:
            yield entry("unverified", item, "; ".join(item.notes) or "no dry run was possible")


def _row(item: ObjectResult, names: Names, basis: Basis) -> str:
    marks = [f"**{mark}**" if mark in _SEVERE else mark for mark in consequences(item, basis)]
    if item.status == "error":
        marks.insert(0, "**error**")
    return f"| {_cell(names(item))} | {', '.join(marks)} | {_cell(place(item))} |\n"


def _notes(plan: Plan, names: Names) -> Iterator[str]:
    """Yields each note once, with the first few objects that it applies to."""
    objects: defaultdict[str, list[str]] = defaultdict(list)
    for item in plan.objects:
        managers = (kept.manager for kept in item.kept if kept.reason == "unknown-manager")
        notes = [*(item.notes if item.verified else ()), *(f"kept fields of the unknown manager {m}" for m in managers)]
        for note in dict.fromkeys(notes):
            objects[note].append(names(item))
    for note, named in objects.items():
        more = f" and {len(named) - _OBJECTS_NAMED} more" if len(named) > _OBJECTS_NAMED else ""
        yield f"- {', '.join(map(_code, named[:_OBJECTS_NAMED]))}{more}: {_code(note)}\n"


def _details(item: ObjectResult, show_kept: bool, basis: Basis) -> list[str]:
    if item.status == "create" and item.desired:
        return [f"+ {escape(line)}" for line in yaml_lines(item.desired)]
    return change_lines(item, basis, show_kept=show_kept, width=100)


def _shortened(lines: list[str]) -> list[str]:
    """Shortens one object's details, so that a large object leaves room for the others."""
    kept, room = [], _SHORT_DETAILS
    for line in lines:
        kept.append(clip(line, _SHORT_LINE))
        room -= _size(kept[-1]) + 1
        if room <= 0 and len(kept) < len(lines):
            return [*kept, f"… {plural(len(lines) - len(kept), 'more line')} left out"]
    return kept


def _truncated(headline: str, sections: list[_Section]) -> str:
    """Returns as much of the report as fits, with a footer that says what is missing.

    Only whole entries are left out, so that no table, code fence or `<details>` stays open.
    """
    parts, left_out = [headline], []
    room = LIMIT - _ROOM_FOR_FOOTER - _size(headline)
    for head, entries, wording in sections:
        shown = 0
        for entry in entries:
            text = entry if shown else head + entry
            if _size(text) > room:
                break
            parts.append(text)
            room -= _size(text)
            shown += 1
        if shown < len(entries):
            left_out.append(wording.format(len(entries) - shown))
    left_out.append("the ends of long details, where marked")
    footer = f"**Cut to fit a comment.** Left out: {'; '.join(left_out)}. The text and JSON reports have everything."
    return f"{''.join(parts)}\n{footer}\n"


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


def _folded(title: str, lines: list[str]) -> str:
    """Returns a collapsed `<details>` block that shows `lines` as a diff.

    They must already be escaped for a terminal.
    """
    body = defuse("\n".join(lines))
    fence = _ticks(body, 3)
    summary = f"<summary><code>{html.escape(_one_line(title))}</code></summary>"
    return f"<details>{summary}\n\n{fence}diff\n{body}\n{fence}\n\n</details>\n"


def _one_line(text: str) -> str:
    return defuse(clip(escape(text), _LONGEST_SPAN))


def _ticks(text: str, least: int) -> str:
    """Returns a run of backticks that is longer than any in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
