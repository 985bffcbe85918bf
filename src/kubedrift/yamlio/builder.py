"""Builds plain data from YAML parser events, and finds the line of each key.

`Builder` is the hottest loop of a run, so it records no lines. `_Outliner` finds them in a second pass, on demand.
"""

from collections.abc import Callable
from typing import Any

from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
    YAMLError,
)

from kubedrift.objects import Source
from kubedrift.yamlio import limits
from kubedrift.yamlio.dialect import Dialect
from kubedrift.yamlio.document import Document, Outline, ReadError
from kubedrift.yamlio.events import NextEvent, explain, is_merge_key, scalar_of
from kubedrift.yamlio.scalars import Scalar, ScalarError, as_key, as_value, resolve

_MEMO_SIZE = 50_000
_Children = dict[str | int, Outline]


class _Memo(dict[str, Any]):
    """Caches what each unquoted scalar means.

    Manifests repeat a few hundred words, and a cache hit needs no Python call.
    """

    def __init__(self, convert: Callable[[Scalar], Scalar]) -> None:
        self._convert = convert

    def __missing__(self, text: str) -> Scalar:
        if len(self) >= _MEMO_SIZE:
            self.clear()
        value = self[text] = self._convert(resolve(text))
        return value


_PLAIN_VALUES = _Memo(as_value)
_PLAIN_KEYS = _Memo(as_key)


class Builder:
    """Reads the YAML documents of one input. They share one limit on how far aliases may expand."""

    def __init__(self, file: str, dialect: Dialect) -> None:
        self._file, self._dialect = file, dialect
        self._alias_budget = limits.MAX_ALIAS_VALUES
        self._first_line = 1
        self._next: NextEvent
        # Each anchor maps to a list that is empty while its value is being read, and then holds that value. A scalar is
        # stored as its event, because an alias may use it as a key or as a value.
        self._anchors: dict[str, list[Any]] = {}
        self._duplicates: list[tuple[str, int]] = []

    def document(self, text: str, first_line: int) -> Document | None:
        """Returns the one document in `text`, or None if it is empty. Raises ReadError."""
        self._first_line, self._anchors, self._duplicates = first_line, {}, []
        try:
            self._next = self._dialect.open_events(text)
            self._next()
            if type(self._next()) is StreamEndEvent:
                return None
            root = self._next()
            value = self._node(root, 1)
        except YAMLError as error:
            line, reason = explain(error, text)
        else:
            self._expect_end(text)
            source = Source(self._file, first_line + root.start_mark.line)
            if value is None:
                return None
            dialect = self._dialect
            return Document(value, source, self._duplicates, lambda: _Outliner(text, first_line, dialect).root())
        # PyYAML's error quotes the input, which may be a Secret. Raising outside `except` keeps it from being chained.
        raise ReadError(Source(self._file, first_line + line), reason)

    def _expect_end(self, text: str) -> None:
        """Raises ReadError if anything follows the document."""
        reason = "more follows the end of the document, and kubectl would silently drop it; start a document with ---"
        try:
            self._next()
            event = self._next()
            if type(event) is StreamEndEvent:
                return
            line = event.start_mark.line
        except YAMLError as error:
            line, syntax_reason = explain(error, text)
            if not syntax_reason.startswith("invalid YAML"):
                reason = syntax_reason
        raise ReadError(Source(self._file, self._first_line + line), reason)

    def _error(self, event: Any, reason: str) -> ReadError:
        return ReadError(Source(self._file, self._first_line + event.start_mark.line), reason)

    def _node(self, event: Any, depth: int) -> Any:
        """Returns the value that starts at `event`."""
        kind = type(event)
        if kind is ScalarEvent:
            return self._scalar(event, event, as_value)
        if kind is AliasEvent:
            target = self._follow(event)
            if type(target) is ScalarEvent:
                return self._scalar(target, event, as_value)
            return self._copy(target, event, depth)
        if depth > limits.MAX_DEPTH:
            raise self._error(event, limits.TOO_DEEP)
        if event.anchor is None:
            return self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1)
        cell = self._anchors[event.anchor] = []
        cell.append(self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1))
        return cell[0]

    def _mapping(self, depth: int) -> dict[str, Any]:
        next_event = self._next
        result: dict[str, Any] = {}
        inherited: set[str] | None = None  # These keys came from `<<`, so stating one again is not a duplicate.
        while True:
            event = next_event()
            kind = type(event)
            if kind is MappingEndEvent:
                return result
            try:
                is_ordinary = kind is ScalarEvent and not (event.style or event.tag or event.anchor)
                key = _PLAIN_KEYS[event.value] if is_ordinary else self._key(event)
                if key == "<<" and is_merge_key(event):
                    inherited = self._merge(result, inherited or set(), depth)
                    continue
                if key in result:
                    self._repeat(key, event, inherited)
                event = next_event()
                kind = type(event)
                # The first two branches do what `_node` would do, and save a call in the most common cases.
                if kind is ScalarEvent and not (event.tag or event.anchor):
                    result[key] = event.value if event.style else _PLAIN_VALUES[event.value]
                elif kind is MappingStartEvent and not event.anchor and depth <= limits.MAX_DEPTH:
                    result[key] = self._mapping(depth + 1)
                else:
                    result[key] = self._node(event, depth)
            except ScalarError as error:
                raise self._error(event, str(error)) from None

    def _sequence(self, depth: int) -> list[Any]:
        next_event = self._next
        result = []
        while type(event := next_event()) is not SequenceEndEvent:
            result.append(self._node(event, depth))
        return result

    def _scalar(self, event: Any, place: Any, convert: Callable[[Scalar], Any]) -> Any:
        """Returns a scalar's value. `place` is the event itself, or the alias that refers to it."""
        if event is not place:
            self._spend(len(event.value) // limits.CHARACTERS_PER_VALUE, place)
        elif event.anchor is not None:
            self._anchors[event.anchor] = [event]
        try:
            return convert(scalar_of(event))
        except ScalarError as error:
            raise self._error(place, str(error)) from None

    def _key(self, event: Any) -> Any:
        target = self._follow(event) if type(event) is AliasEvent else event
        if type(target) is not ScalarEvent:
            raise self._error(event, "a key is a map or a list")
        return self._scalar(target, event, as_key)

    def _repeat(self, key: str, event: Any, inherited: set[str] | None) -> None:
        """Records a duplicate key, unless it only overrides one that a merge key brought in."""
        if inherited and key in inherited:
            inherited.remove(key)
        else:
            self._duplicates.append((key, self._first_line + event.start_mark.line))

    def _merge(self, result: dict[str, Any], inherited: set[str], depth: int) -> set[str]:
        """Applies a merge key (`<<`) to `result`, and returns the keys that merges have added so far.

        Unlike the YAML standard, kubectl's parser lets a merge overwrite the keys that came before it.
        """
        event = self._next()
        value = self._node(event, depth)
        merged: dict[str, Any] = {}
        for other in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(other, dict):
                raise self._error(event, "the value of a merge key (<<) must be a map or a list of maps")
            merged.update(other)
        inherited.update(key for key in merged if key not in result)
        result.update(merged if self._dialect.merge_overwrites else merged | result)
        return inherited

    def _follow(self, alias: Any) -> Any:
        """Returns what an alias refers to."""
        cell = self._anchors.get(alias.anchor)
        if cell is None:
            raise self._error(alias, "an alias has no anchor before it in its document; quote text that starts with *")
        if not cell:
            raise self._error(alias, "an alias refers to a value that contains it")
        return cell[0]

    def _copy(self, value: Any, alias: Any, depth: int) -> Any:
        """Returns a deep copy of an aliased value, and counts its size against the alias limit."""
        if type(value) is not dict and type(value) is not list:
            self._spend(1 + len(value) // limits.CHARACTERS_PER_VALUE if isinstance(value, str) else 1, alias)
            return value
        if depth > limits.MAX_DEPTH:
            raise self._error(alias, limits.TOO_DEEP)
        if isinstance(value, list):
            self._spend(1, alias)
            return [self._copy(item, alias, depth + 1) for item in value]
        self._spend(1 + sum(map(len, value)) // limits.CHARACTERS_PER_VALUE, alias)
        return {key: self._copy(item, alias, depth + 1) for key, item in value.items()}

    def _spend(self, values: int, alias: Any) -> None:
        """Counts `values` against the alias limit, and raises ReadError once it is exceeded."""
        self._alias_budget -= values
        if values and self._alias_budget < 0:
            raise self._error(alias, limits.TOO_MANY_ALIASES)


class _Outliner:
    """Finds the line of every key and list item in a YAML document that is known to be valid.

    A value that comes from an alias or a merge key gets the lines of its anchor.
    """

    def __init__(self, text: str, first_line: int, dialect: Dialect) -> None:
        self._next = dialect.open_events(text)
        self._merge_overwrites = dialect.merge_overwrites
        self._first_line = first_line
        self._anchors: dict[str | None, tuple[Any, _Children]] = {}

    def root(self) -> Outline:
        self._next()  # Skip the event that starts the stream.
        self._next()  # Skip the event that starts the document.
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
        self._children(key)  # A key can have an anchor too, which this call records.
        scalar = key if type(key) is ScalarEvent else self._anchors[key.anchor][0]
        below = self._children(self._next())
        if not is_merge_key(key):
            children[as_key(scalar_of(scalar))] = Outline(self._line(key), below)
            return
        maps = [item.children for item in reversed(below.values())] if 0 in below else [below]
        merged = {name: outline for entries in maps for name, outline in entries.items()}
        children.update(merged if self._merge_overwrites else merged | children)
