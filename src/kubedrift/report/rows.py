"""Lays out the rows of the text report in columns, within the terminal's width."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubedrift.report.excerpts import Line
from kubedrift.report.terminal import Paint

INDENT = "    "
GUTTER = "      │"
GAP = 3


class Row(NamedTuple):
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
        return sum(GAP + len(mark.text) for mark in self.marks)

    @property
    def width(self) -> int:
        return 2 + len(self.subject.text) + (GAP + self.detail_width if self.detail_width else 0) + self.marks_width


class Columns(NamedTuple):
    subject: int
    detail: int


def fit_columns(rows: list[Row], width: int) -> Columns:
    """Returns column widths that suit most rows. A row that is far wider than the rest is left unaligned."""
    subjects = [len(row.subject.text) for row in rows]
    widest_rest = max((row.width - len(row.subject.text) for row in rows), default=0)
    subject = max((length for length in subjects if length <= max(width // 2, width - widest_rest)), default=0)
    room = width - 2 - subject - GAP - max((row.marks_width for row in rows), default=0)
    return Columns(subject, max((row.detail_width for row in rows if row.detail_width <= room), default=0))


def draw(row: Row, columns: Columns, indent: str, paint: Paint, width: int) -> Iterator[str]:
    """Yields the lines of a row, padded to the columns as far as the width allows.

    Marks that do not fit go on the next lines.
    """
    moved: list[Line] = []
    while row.marks and len(indent) + row.width > width:
        row, moved = row._replace(marks=row.marks[:-1]), [row.marks[-1], *moved]
    used = len(indent) + 2 + len(row.subject.text) + GAP + row.detail_width + row.marks_width
    after_subject = max(0, min(columns.subject - len(row.subject.text), width - used))
    column_end = columns.subject + columns.detail - len(row.subject.text) - after_subject
    after_detail = max(0, min(column_end - row.detail_width, width - used - after_subject))
    line = f"{indent}{paint(*row.sign)} {paint(*row.subject)}{' ' * after_subject}"
    if row.detail_width or (columns.detail and used <= width):
        line += " " * GAP + "".join(paint(*part) for part in row.detail) + " " * after_detail
    yield (line + "".join(" " * GAP + paint(*mark) for mark in row.marks)).rstrip()
    for marks in _pack(moved, width - len(indent) - 2, GAP):
        yield f"{indent}  " + (" " * GAP).join(paint(*mark) for mark in marks)
    for below in row.below:
        yield f"{paint(GUTTER, 'dim')} {paint(*below)}".rstrip()


def wrap_list(words: Sequence[str], width: int, most_lines: int | None = None) -> list[str]:
    """Returns lines with the words between commas. Words beyond `most_lines` are only counted."""
    lines = [[word.text for word in line] for line in _pack([Line(word) for word in words], width - 1, len(", "))]
    if most_lines is not None and len(lines) > most_lines:
        lines = lines[:most_lines]
        while len(lines[-1]) > 1 and len(", ".join(lines[-1]) + f" and {len(words)} more") > width:
            lines[-1].pop()
        lines[-1][-1] += f" and {len(words) - sum(map(len, lines))} more"
    return [", ".join(line) + "," * (number < len(lines)) for number, line in enumerate(lines, 1)]


def _pack(parts: list[Line], width: int, gap: int) -> list[list[Line]]:
    """Puts as many parts on each line as fit. A part is never split."""
    lines: list[list[Line]] = []
    room = 0
    for part in parts:
        if not lines or len(part.text) > room:
            lines.append([])
            room = width
        lines[-1].append(part)
        room -= len(part.text) + gap
    return lines
