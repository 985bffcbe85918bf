"""Lays out a change as two columns, live and desired, from the same lines that the text report shows."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from kubedrift.fields.edits import find_edits
from kubedrift.report.crd_summary import FieldSummary
from kubedrift.report.excerpts import Numbered, diff_with_numbers, value_lines
from kubedrift.results import Change

_TEXT_WIDTH = 240  # A page wraps lines, so only a very long one is cut down to the parts that differ.
_FLOW_WIDTH = 60  # A list or map that is wider reads better as a block.
_WORD = re.compile(r"\w+|.")

# A line in pieces: even indexes hold text that both sides share, and odd indexes hold text that differs.
Parts = list[str]


class Pair(NamedTuple):
    """One row of the two columns. A side with nothing in this row is None, and a remark uses only `live`."""

    kind: Literal["differs", "same", "remark"]
    live: Parts | None
    desired: Parts | None
    skipped: str = ""  # For a remark that counts unchanged lines, those lines.
    line: int | None = None  # The line of the manifest's file that `desired` is on, if that is known.


def side_by_side(change: Change) -> list[Pair]:
    """Returns the rows that show a change."""
    if isinstance(change, FieldSummary):
        names = ["\n".join(change.desired)]
        sides = (names, None) if change.op == "remove" else (None, names)
        return [Pair("differs", *sides)] if change.desired else []
    if change.masked:
        live, desired = (value if isinstance(value, str) else _block(value) for value in (change.live, change.desired))
        return [Pair("differs", None if change.op == "add" else [live], None if change.op == "remove" else [desired])]
    if change.op == "add":
        return [Pair("differs", None, [_block(change.desired)])]
    if change.op == "remove":
        return [Pair("differs", [_block(change.live)], None)]
    width = _TEXT_WIDTH if isinstance(change.live, str) else _FLOW_WIDTH
    return list(_paired(diff_with_numbers(change.live, change.desired, width, change.first_line)))


def _block(value: object) -> str:
    return "\n".join(line.text for line in value_lines(value, "red", _FLOW_WIDTH))


def _paired(lines: list[Numbered]) -> Iterator[Pair]:
    """Turns the lines of a diff into rows, with each removed line beside the line that replaces it."""
    for differs, group in groupby(lines, key=lambda numbered: numbered.line.style in ("red", "green")):
        run = list(group)
        if differs:
            old, new = ([line.text[2:] for _, line, _ in run if line.style == style] for style in ("red", "green"))
            numbers = [number for number, line, _ in run if line.style == "green"]
            yield from (_marked(one, other)._replace(line=n) for one, other, n in zip_longest(old, new, numbers))
            continue
        for number, (text, _), skipped in run:
            if skipped:
                yield Pair("remark", [text.removeprefix("… ")], None, "\n".join(skipped))
            elif text.startswith("\\"):
                yield Pair("remark", [text.removeprefix("\\ ")], None)
            else:
                yield Pair("same", [text[2:]], [text[2:]], line=number)


def _marked(old: str | None, new: str | None) -> Pair:
    """Returns a row in which the words that differ between the two lines are marked."""
    if old is None or new is None:
        return Pair("differs", None if old is None else [old], None if new is None else [new])
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    live, desired, x, y = [], [], 0, 0
    for edit in find_edits(old_words, new_words):
        live += ["".join(old_words[x : edit.old_start]), "".join(old_words[edit.old_start : edit.old_end])]
        desired += ["".join(new_words[y : edit.new_start]), "".join(new_words[edit.new_start : edit.new_end])]
        x, y = edit.old_end, edit.new_end
    live.append("".join(old_words[x:]))
    desired.append("".join(new_words[y:]))
    # If the lines have nothing in common, their colour already shows that, so no words are marked.
    return Pair("differs", live, desired) if "".join(live[::2]).strip(' "') else Pair("differs", [old], [new])
