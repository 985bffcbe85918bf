"""Parses a valid YAML or JSON document into nodes that record the character offsets of each value."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, StreamEndEvent

from kubedrift.yamlio.dialect import Dialect
from kubedrift.yamlio.events import is_merge_key, scalar_of
from kubedrift.yamlio.jsontext import TOKEN
from kubedrift.yamlio.scalars import as_key, as_value

_BEFORE_CONTENT = re.compile(r"(?:\s|#.*|[&!]\S*)*")
_COLON = re.compile(r"\s*:?")


@dataclass
class Node:
    """A value in a document, and the offsets between which it is written."""

    kind: Literal["map", "list", "scalar", "alias"]
    start: int
    end: int
    style: str = ""  # A scalar's quote or block indicator, or "flow" for a map or list in brackets.
    value: Any = None  # Only a scalar has a value.
    entries: list[NodeEntry] = field(default_factory=list)
    is_shared: bool = False  # This is true if an alias refers to the node.

    @property
    def is_block(self) -> bool:
        return self.kind in ("map", "list") and not self.style

    def entry(self, key: str | int) -> NodeEntry | None:
        """Returns the entry with this key or index.

        If a key is duplicated, returns the last, which is the one in effect.
        """
        return next((entry for entry in reversed(self.entries) if entry.key == key), None)

    def walk(self) -> Iterator[Node]:
        yield self
        for entry in self.entries:
            yield from entry.node.walk()


class NodeEntry(NamedTuple):
    """One key and value of a map, or one item of a list."""

    key: str | int | None  # A list item has its index here, and a merge key has None.
    start: int  # The offset of the key or the dash.
    head_end: int  # The offset just after the colon or the dash.
    node: Node


def yaml_root(text: str, dialect: Dialect) -> Node | None:
    """Returns the root node of a YAML document, or None if the document is empty."""
    next_event = dialect.open_events(text)
    next_event()
    if type(next_event()) is StreamEndEvent:
        return None
    root = _YamlSpans(text, next_event).node(next_event())
    return None if root.kind == "scalar" and root.value is None else root


class _YamlSpans:
    """Builds nodes from YAML parser events."""

    def __init__(self, text: str, next_event: Any) -> None:
        self._text, self._next = text, next_event
        self._anchors: dict[str, tuple[Any, Node]] = {}

    def node(self, event: Any) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if type(event) is AliasEvent:
            self._anchors[str(event.anchor)][1].is_shared = True
            return Node("alias", start, end)
        if type(event) is ScalarEvent:
            node = self._scalar(event, start, end)
        else:
            node = Node(
                "map" if type(event) is MappingStartEvent else "list", start, end, "flow" * bool(event.flow_style)
            )
        if event.anchor is not None:
            self._anchors[event.anchor] = event, node
        if node.kind != "scalar":
            self._fill(node)
        return node

    def _scalar(self, event: Any, start: int, end: int) -> Node:
        if event.anchor and any(event.implicit):  # No tag is written, though a dialect may have added one.
            start = min(self._skip(start), end)
        # The parser's span includes the blank lines after a block scalar, but they are content only with `+`.
        if event.style in ("|", ">"):
            written = self._text[start:end]
            if "+" in written.split(maxsplit=1)[0]:
                written = re.sub(r"\r?\n *\Z", "", written)
            else:
                written = written.rstrip("\r\n" if event.value.rstrip("\n").endswith((" ", "\t")) else "\r\n ")
            end = start + len(written)
        return Node("scalar", start, end, event.style or "", scalar_of(event))

    def _fill(self, node: Node) -> None:
        """Reads the entries of a map or list, and sets its end."""
        done = node.start
        while type(event := self._next()) not in (MappingEndEvent, SequenceEndEvent):
            if node.kind == "map":
                node.entries.append(self._pair(event))
            else:
                start = event.start_mark.index if node.style else self._skip(done)
                node.entries.append(NodeEntry(len(node.entries), start, start + node.is_block, self.node(event)))
            done = node.entries[-1].node.end
        node.end = event.end_mark.index if node.style else done

    def _pair(self, event: Any) -> NodeEntry:
        self.node(event)  # A key can have an anchor or be an alias, which this call records.
        scalar = event if type(event) is ScalarEvent else self._anchors[event.anchor][0]
        key = None if is_merge_key(event) else as_key(scalar_of(scalar))
        colon = _COLON.match(self._text, event.end_mark.index)
        assert colon
        return NodeEntry(key, event.start_mark.index, colon.end(), self.node(self._next()))

    def _skip(self, offset: int) -> int:
        """Returns the offset after any white space, comments, anchors and tags."""
        match = _BEFORE_CONTENT.match(self._text, offset)
        return match.end() if match else offset


def json_root(text: str, start: int) -> Node:
    """Returns the root node of the JSON value at offset `start`."""
    tokens = (token for token in re.compile(TOKEN).finditer(text, start) if token[0] != "\n")
    return _json_node(next(tokens), tokens)


def _json_node(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    if token[0] not in ("{", "["):
        return Node("scalar", *token.span(), '"' * token[0].startswith('"'), as_value(json.loads(token[0])))
    node = Node("map" if token[0] == "{" else "list", *token.span(), "flow")
    while (token := next(tokens))[0] not in ("}", "]"):
        if node.kind == "map":
            head_end = token.string.index(":", token.end()) + 1
            entry = NodeEntry(json.loads(token[0]), token.start(), head_end, _json_node(next(tokens), tokens))
        else:
            entry = NodeEntry(len(node.entries), token.start(), token.start(), _json_node(token, tokens))
        node.entries.append(entry)
    node.end = token.end()
    return node


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """Returns the offset just after the newline that ends the line at `offset`."""
    return text.find("\n", offset) + 1 or len(text)


def column(text: str, offset: int) -> int:
    return offset - line_start(text, offset)


def starts_line(text: str, offset: int) -> bool:
    """Checks whether only white space comes before `offset` on its line."""
    return not text[line_start(text, offset) : offset].strip()
