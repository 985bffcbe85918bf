"""Formats values for reports: on one line, as YAML, or as a diff of two large values.

A diff leaves out only text that both sides share.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from kubedrift.fields.edits import Edit, find_edits, find_hunks
from kubedrift.report.terminal import Style, escape, quote
from kubedrift.report.wording import plural

_CONTEXT_LINES = 2
_CONTEXT_CHARACTERS = 20
# Tokens end where the type of character changes, not at fixed offsets, so that two base64 strings line up again after
# an insertion.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,32}|[A-Z]{1,32}|[0-9]{1,32}|.", re.DOTALL)
_WORD = re.compile(r"[\w/][\w./:@+=%-]*(?<!:)", re.ASCII)
_NOT_A_STRING = re.compile(r"true|false|null|yes|no|on|off|y|n|[\d_.]+(e[-+]?\d+)?|0[xob][\da-f_]+", re.IGNORECASE)


class Line(NamedTuple):
    """A piece of text with its terminal style."""

    text: str
    style: Style | None = None


class Numbered(NamedTuple):
    """A line of a diff, with its number in the new value if that has the line."""

    number: int | None
    line: Line
    skipped: Sequence[str] = ()  # If the line counts unchanged lines, these are they.


def value_lines(value: Any, style: Style, width: int) -> list[Line]:
    """Returns the lines that show an added or removed value."""
    if isinstance(value, str) and "\n" in value.strip():
        return [Line(_visible(line), style) for line in _split(value)]
    if len(short := inline(value)) <= width or not isinstance(value, dict | list):
        return [Line(short, style)]
    return [Line(escape(line), style) for line in yaml_lines(value)]


def diff_lines(old: Any, new: Any, width: int) -> list[Line]:
    """Returns the lines that show how a replaced value differs from its replacement."""
    return [each.line for each in diff_with_numbers(old, new, width, None)]


def diff_with_numbers(old: Any, new: Any, width: int, first: int | None) -> list[Numbered]:
    """Returns the same diff, with line numbers if `first`, the number of the new text's first line, is known."""
    if isinstance(old, str) and isinstance(new, str):
        if first or "\n" in old or "\n" in new:
            return _between_texts(old, new, width, first)
        return _numbered(_within_line(old, new, width), None)
    one, other = inline_pair(old, new)
    is_short = max(len(one), len(other)) + 2 <= width
    lines = [] if is_short else list(_between_lines(yaml_lines(old), yaml_lines(new), width, None))
    return lines or _numbered(_pair(one, other), None)


def _between_texts(old: str, new: str, width: int, first: int | None) -> list[Numbered]:
    lines = list(_between_lines(_split(old), _split(new), width, first))
    if old.endswith("\n") != new.endswith("\n"):
        what = "removed" if old.endswith("\n") else "added"
        lines.append(Numbered(None, Line(f"\\ the final newline is {what}", "yellow")))
    return lines


def _numbered(lines: Iterable[Line], first: int | None) -> list[Numbered]:
    return [Numbered(first and first + index, line) for index, line in enumerate(lines)]


def inline_pair(old: Any, new: Any) -> tuple[str, str]:
    """Returns each value on one line. If the two would look alike, their non-ASCII characters are escaped."""
    one, other = inline(old), inline(new)
    if _appearance(one) == _appearance(other):
        return one.encode("ascii", "backslashreplace").decode(), other.encode("ascii", "backslashreplace").decode()
    return one, other


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _pair(old: str, new: str) -> list[Line]:
    return [Line(f"- {old}", "red"), Line(f"+ {new}", "green")]


def _appearance(text: str) -> str:
    """Returns the text without white space or Unicode variants, so that texts that look alike compare equal."""
    return "".join(unicodedata.normalize("NFKC", text).split())


def _visible(line: str) -> str:
    """Escapes a line, and quotes it if it has trailing white space."""
    return quote(line) if line != line.rstrip() else escape(line)


def _between_lines(old: list[str], new: list[str], width: int, first: int | None) -> Iterator[Numbered]:
    """Yields a line-by-line diff with a little context, and a count of the unchanged lines that it skips."""
    shown = 0
    for span, edits in find_hunks(old, new, _CONTEXT_LINES):
        yield from _skipped(old[shown : span.old_start])
        shown, number = span.old_start, first and first + span.new_start
        for edit in edits:
            yield from _numbered(_context(old[shown : edit.old_start], width), number)
            removed, added = old[edit.old_start : edit.old_end], new[edit.new_start : edit.new_end]
            yield from _replaced(removed, added, width, first and first + edit.new_start)
            shown, number = edit.old_end, first and first + edit.new_end
        yield from _numbered(_context(old[shown : span.old_end], width), number)
        shown = span.old_end
    if shown:
        yield from _skipped(old[shown:])


def _skipped(lines: list[str]) -> Iterator[Numbered]:
    if lines:
        yield Numbered(None, Line(f"… {plural(len(lines), 'unchanged line')}", "dim"), lines)


def _context(lines: list[str], width: int) -> Iterator[Line]:
    for line in lines:
        text = f"  {escape(line[:width])}".rstrip()
        yield Line(text if len(text) <= width else text[: width - 1] + "…", "dim")


def _replaced(old: list[str], new: list[str], width: int, first: int | None) -> Iterator[Numbered]:
    """Yields the `-` and `+` lines of one edit. Long lines are cut down to the parts that differ."""
    if len(old) == len(new) and any(len(line) > width for line in old):
        for index, (one, other) in enumerate(zip(old, new, strict=True)):
            number = first and first + index
            if len(one) > width:
                parts = _within_line(one, other, width)
                yield from (Numbered(None if line.style == "red" else number, line) for line in parts)
            else:
                yield from _replaced([one], [other], width, number)
        return
    alike = {_appearance(escape(line)) for line in old} & {_appearance(escape(line)) for line in new}

    def show(line: str) -> str:
        return quote(line, ascii_only=True) if _appearance(escape(line)) in alike else _visible(line)

    yield from _numbered((Line(f"- {show(line)}".rstrip(), "red") for line in old), None)
    yield from _numbered((Line(f"+ {show(line)}".rstrip(), "green") for line in new), first)


def _within_line(old: str, new: str, width: int) -> Iterator[Line]:
    """Yields each part of a long line that differs, with a little text around it."""
    if max(len(old), len(new)) + 4 <= width or old == new:
        yield from _pair(*inline_pair(old, new)) if old != new else _context([old], width)
        return
    for part in _differing_parts(old, new):
        before = min(_CONTEXT_CHARACTERS, part.old_start)
        after = min(_CONTEXT_CHARACTERS, len(old) - part.old_end)
        one = old[part.old_start - before : part.old_end + after]
        other = new[part.new_start - before : part.new_end + after]
        lead, tail = "…" * (before < part.old_start), "…" * (part.old_end + after < len(old))
        alike = _appearance(one) == _appearance(other)
        yield from _pair(lead + quote(one, ascii_only=alike) + tail, lead + quote(other, ascii_only=alike) + tail)


def _differing_parts(old: str, new: str) -> list[Edit]:
    """Returns the character ranges that differ. Ranges so close that their context would touch are joined."""
    old_tokens, new_tokens = _TOKEN.findall(old), _TOKEN.findall(new)
    old_at, new_at = (list(accumulate(map(len, tokens), initial=0)) for tokens in (old_tokens, new_tokens))
    parts: list[Edit] = []
    for edit in find_edits(old_tokens, new_tokens):
        part = Edit(old_at[edit.old_start], old_at[edit.old_end], new_at[edit.new_start], new_at[edit.new_end])
        if parts and part.old_start - parts[-1].old_end <= 2 * _CONTEXT_CHARACTERS:
            parts[-1] = parts[-1]._replace(old_end=part.old_end, new_end=part.new_end)
        else:
            parts.append(part)
    return parts


def inline(value: Any) -> str:
    """Returns the value as one line of flow-style YAML.

    A string is unquoted only if it is one word that cannot be mistaken for another type.
    """
    if isinstance(value, str):
        return value if _WORD.fullmatch(value) and not _NOT_A_STRING.fullmatch(value) else quote(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(quote(item) if isinstance(item, str) else inline(item) for item in value) + "]"
    return json.dumps(value)


def inline_masked(value: Any) -> str:
    """Returns one side of a masked change as one line. A text has no other side to differ from, so it is counted."""
    if not isinstance(value, str):
        return inline(value)
    return f"({len(value.splitlines())} lines)" if "\n" in value.strip() else escape(value)


def yaml_lines(value: Any) -> list[str]:
    """Returns the value as lines of block YAML. The caller must still escape them for a terminal."""
    from kubedrift.yamlio.writer import dump

    return dump(value).removesuffix("\n").split("\n")
