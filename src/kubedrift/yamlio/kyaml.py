"""Reads YAML as kpt does, with the kyaml library.

kyaml parses a document with go-yaml v3, prints it, parses that again and converts the result to JSON. Each of these
steps gives some scalars another value than kubectl does.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from yaml import CollectionEndEvent, CollectionStartEvent, MappingStartEvent, NodeEvent, ScalarEvent

from kubedrift.yamlio.dialect import Dialect
from kubedrift.yamlio.events import open_events
from kubedrift.yamlio.scalars import STANDARD_TAG, resolve

_LARGEST_EXACT_INTEGER = 2**53
# These are patterns and not compiled expressions, because most runs read no kpt package.
_TIMESTAMP = (
    r"(?a)(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:(?P<separator>[Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](?P<fraction>\d+))?(?P<zone>Z|[-+]\d\d:\d\d)?)?"
)
# go-yaml prints text in quotes, and not as a block, if a line ends in a space or a character needs an escape.
_PRINTED_IN_QUOTES = r" $| \n|[^\t\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]"


@dataclass
class _Collection:
    """A map or list that is being read."""

    is_map: bool
    is_flow: bool
    nodes: int = 0  # How many keys, values or items have started so far.


class _Events:
    """Gives the parser events of a document, with each scalar rewritten so that kubectl's rules yield kpt's value."""

    def __init__(self, text: str) -> None:
        self._next = open_events(text)
        self._open = [_Collection(is_map=False, is_flow=False)]

    def __call__(self) -> Any:
        event, parent = self._next(), self._open[-1]
        if isinstance(event, NodeEvent):
            parent.nodes += 1
        if isinstance(event, CollectionStartEvent):
            self._open.append(_Collection(type(event) is MappingStartEvent, bool(event.flow_style)))
        elif isinstance(event, CollectionEndEvent):
            self._open.pop()
        elif type(event) is ScalarEvent:
            _rewrite(event, is_key=parent.is_map and parent.nodes % 2 == 1, in_flow=parent.is_flow)
        return event


def _rewrite(event: Any, *, is_key: bool, in_flow: bool) -> None:
    """Changes a scalar event whose value differs between kpt and kubectl."""
    text = event.value
    if event.tag == STANDARD_TAG + "timestamp":
        event.value = _timestamp(text) or text
    elif event.style == ">":
        event.value = _refolded(text)
    elif not event.style and not event.tag:
        value = resolve(text)
        is_word = isinstance(value, bool) and text.lower() not in ("true", "false")
        # Inside brackets, kyaml prints quotes around an empty value, and around one with a colon, such as a time.
        if is_word or (in_flow and not is_key and (not text or ":" in text)):
            event.tag = STANDARD_TAG + "str"
        elif not is_key and (time := _timestamp(text)):
            event.value = time
        elif not is_key and isinstance(value, int) and abs(value) > _LARGEST_EXACT_INTEGER:
            event.value = repr(float(value))


def _timestamp(text: str) -> str | None:
    """Returns a date or time in the form that Go gives it in JSON, or None if go-yaml takes it for text."""
    match = re.fullmatch(_TIMESTAMP, text)
    # A time after a T must have a zone, and a time after a space must have none.
    if not match or (match["separator"] in ("T", "t")) != bool(match["zone"]):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in match.group(1, 2, 3, 5, 6, 7))
    try:
        time = datetime(year or 400, month, day, hour, minute, second)  # Python lacks the year 0, a leap year like 400.
    except ValueError:
        return None
    fraction = f".{(match['fraction'] or '')[:9]}".rstrip("0").rstrip(".")
    zone = "Z" if match["zone"] in (None, "+00:00", "-00:00") else match["zone"]
    return f"{match[1]}-{time:%m-%dT%H:%M:%S}{fraction}{zone}"


def _refolded(text: str) -> str:
    """Returns the value of a folded block (`>`) after go-yaml has printed it and read it again.

    A printer must add a line break only between two lines that are not indented. go-yaml looks at the text's first
    line in place of the second of the two, and so adds breaks in other places, or none.
    """
    if re.search(_PRINTED_IN_QUOTES, text):
        return text
    if text.lstrip("\n").startswith((" ", "\t")):
        return re.sub(r"(?m)^([^ \t\n].*)\n(\n*)(?=[^ \t\n])", lambda found: found[1] + (found[2] or " "), text)
    return re.sub(r"(?m)^[^ \t\n].*(?:\n+(?=[ \t])|\n\n+\Z)", "\\g<0>\n", text)


KYAML = Dialect(_Events, merge_overwrites=False)
