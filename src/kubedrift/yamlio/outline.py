"""Finds the line of every key and item, by a second pass over a YAML document that is known to be valid."""

from typing import Any

from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from kubedrift.yamlio.document import Outline
from kubedrift.yamlio.events import is_merge_key, open_events, scalar_of
from kubedrift.yamlio.scalars import as_key

_Children = dict[str | int, Outline]


def outline_of(text: str, first_line: int) -> Outline:
    """What an alias or a merge brings in has the lines where its anchor spells it out."""
    return _Outliner(text, first_line).root()


class _Outliner:
    def __init__(self, text: str, first_line: int) -> None:
        self._next = open_events(text)
        self._first_line = first_line
        self._anchors: dict[str | None, tuple[Any, _Children]] = {}

    def root(self) -> Outline:
        self._next()  # The start of the stream,
        self._next()  # and of the document.
        event = self._next()
        return Outline(self._line(event), self._children(event))

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _children(self, event: Any) -> _Children:
        if type(event) is AliasEvent:
            return self._anchors[event.anchor][1]
        children: _Children = {}
        if event.anchor is not None:
            self._anchors[event.anchor] = event, children
        if type(event) is SequenceStartEvent:
            while type(item := self._next()) is not SequenceEndEvent:
                children[len(children)] = Outline(self._line(item), self._children(item))
        elif type(event) is MappingStartEvent:
            while type(key := self._next()) is not MappingEndEvent:
                self._add_entry(key, children)
        return children

    def _add_entry(self, key: Any, children: _Children) -> None:
        self._children(key)  # A key can bear an anchor.
        scalar = key if type(key) is ScalarEvent else self._anchors[key.anchor][0]
        below = self._children(self._next())
        if not is_merge_key(key):
            children[as_key(scalar_of(scalar))] = Outline(self._line(key), below)
        elif 0 in below:
            for merged in reversed(below.values()):
                children.update(merged.children)
        else:
            children.update(below)
