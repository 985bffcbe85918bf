"""Searches text for the values of Secrets, plain or in the usual encodings."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import quote, quote_plus

from kubedrift.compare.secrets import HIDDEN

# A shorter value, such as "1" or "prod", occurs by chance in too many fields.
SHORTEST_SEARCHED = 6

# Such a line of a value says nothing of it: the frame of a certificate, or a key with no value or a trivial one.
_COMMON_LINE = re.compile(r"-----[A-Z ]+-----|[\w.-]+:( +(true|false|null|\{\}|\[\]|\d{1,3}))?")
_ESCAPED_BY_GO = str.maketrans({"<": r"\u003c", ">": r"\u003e", "&": r"\u0026"})
_URL_SAFE = str.maketrans("+/", "-_")


class SecretValues:
    """Values to search for. Case is ignored, since a substitution or a template can change it."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = frozenset(values)

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        """The forms by their first characters, so that a search takes no longer for many values than for one."""
        forms: dict[str, list[str]] = {}
        for form in {_lower(form) for value in self._values for text in _parts(value) for form in _encodings(text)}:
            forms.setdefault(form[:SHORTEST_SEARCHED], []).append(form)
        return forms

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yields the start and end of each value in the text, in the order of the starts."""
        lower, by_start = _lower(text), self._by_start
        for start in range(len(text) - SHORTEST_SEARCHED + 1) if by_start else ():
            for form in by_start.get(lower[start : start + SHORTEST_SEARCHED], ()):
                if lower.startswith(form, start):
                    yield start, start + len(form)

    def are_in(self, text: str) -> bool:
        return any(self._spans(text))

    def masked(self, text: str) -> str:
        """Returns the text with a marker in place of each value. Values that overlap get one marker."""
        pieces, position = list[str](), 0
        for start, end in self._spans(text):
            if start > position or not pieces:
                pieces += text[position:start], HIDDEN
            position = max(position, end)
        return "".join(pieces) + text[position:]


def _lower(text: str) -> str:
    return text.replace("\u0130", "I").lower()  # That letter alone would become two, and shift the positions.


def _parts(value: str) -> set[str]:
    """Returns the value whole, without its line breaks as Flux substitutes it, and line by line."""
    lines = [line.strip() for line in value.splitlines()]
    own_lines = (line for line in lines if not _COMMON_LINE.fullmatch(line))
    parts = {value.strip(), value.replace("\n", "").strip(), *own_lines}
    return {part for part in parts if len(part) >= SHORTEST_SEARCHED}


def _encodings(text: str) -> Iterator[str]:
    data = text.encode(errors="surrogateescape" if "\udc80" <= max(text) <= "\udcff" else "replace")
    yield from (text, text.replace("'", "''"), text.replace(".", "-"))  # A name has hyphens for a domain's dots.
    yield from (quote(data), quote(data, safe=""), quote_plus(data), data.hex())
    for is_ascii in (True, False):
        escaped = json.dumps(text, ensure_ascii=is_ascii)[1:-1]
        yield from (escaped, escaped.translate(_ESCAPED_BY_GO), json.dumps(escaped)[1:-1])
    # Inside a longer text, base64 has three forms. The characters that also depend on the neighbours are left out.
    for offset in range(3):
        inner = base64.b64encode(bytes(offset) + data).decode()[(offset * 4 + 2) // 3 : (offset + len(data)) * 4 // 3]
        yield from (inner, inner.translate(_URL_SAFE))
