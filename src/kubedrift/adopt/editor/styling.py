"""Formats new values in the style of the document that they are added to.

Throughout, `like` is an existing node whose quotes and layout the new value should copy.
"""

import json
import re
from collections import Counter
from typing import Any

from kubedrift.adopt.editor.spans import Node, column, line_start, starts_line
from kubedrift.yamlio.writer import double_quoted, inline, literal, single_quoted

_QUOTERS = {'"': double_quoted, "'": single_quoted}
_FLOW_SYNTAX = re.compile(r"[,\[\]{}?]|^:")


class Style:
    """Detects a document's indentation and spacing, and formats values to match. Its results use LF line endings."""

    def __init__(self, text: str, root: Node, *, is_json: bool, block_scalars: bool) -> None:
        self._text, self._is_json, self._block_scalars = text, is_json, block_scalars
        offsets: dict[str, Counter[int]] = {"map": Counter(), "list": Counter(), "dash": Counter()}
        for node in (node for node in root.walk() if node.is_block):
            for entry in node.entries:
                if entry.node.is_block:
                    offset = column(text, entry.node.entries[0].start) - column(text, entry.start)
                    offsets["dash" if node.kind == "list" else entry.node.kind][offset] += 1
        usual = {kind: counts.most_common(1)[0][0] for kind, counts in offsets.items() if counts}
        self._map_step, self._list_step = usual.get("map", 2), usual.get("list", 0)
        self._dash = "-".ljust(max(usual.get("dash", 2), 2))
        first = root.entries[0] if root.entries else None
        self.space = " " if not is_json or not first or first.node.start > first.head_end else ""
        self._json_step = ""
        if first and starts_line(text, first.start):
            self._json_step = self.margin(first.start).removeprefix(self.margin(root.start))

    def margin(self, offset: int) -> str:
        """Returns the indentation of the line at `offset`."""
        line = self._text[line_start(self._text, offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def key(self, key: str, like: Node | None, *, in_flow: bool) -> str:
        """Formats a key. It is quoted if all the keys of `like` have the same quotes."""
        if self._is_json:
            return json.dumps(key, ensure_ascii=False)
        quotes = {self._text[entry.start] for entry in like.entries} if like and like.kind == "map" else set()
        return self._scalar(key, quotes.pop() if len(quotes) == 1 else "", in_flow)

    def block_entry(self, key: str | None, value: Any, indent: int, like: Node | None, parent: Node | None) -> str:
        """Returns the lines of a key and its value, or of a list item if `key` is None."""
        head = "-" if key is None else f"{self.key(key, parent, in_flow=False)}:"
        first, below = self.block_value(value, indent, like, is_item=key is None)
        return f"{' ' * indent}{head}{first}\n{below}"

    def block_value(self, value: Any, indent: int, like: Node | None, *, is_item: bool) -> tuple[str, str]:
        """Formats a value in two parts: the text after the colon or dash on the same line, and the lines below."""
        gap = self._dash[1:] if is_item else " "
        if isinstance(value, str) and (lines := self._block_scalar(value, indent, like)):
            header, _, below = lines.partition("\n")
            return gap + header, below + "\n"
        if not isinstance(value, dict | list) or not value or (like and like.style == "flow" and like.entries):
            return gap + self.flow_value(value, like, in_flow=False), ""
        inner = indent + (
            len(self._dash) if is_item else self._map_step if isinstance(value, dict) else self._list_step
        )
        below = "".join(self.block_entry(key, item, inner, model, like) for key, item, model in _members(value, like))
        if not is_item:
            return "", below
        first, _, below = below.partition("\n")
        return first[indent + 1 :], below

    def _block_scalar(self, value: str, indent: int, like: Node | None) -> str | None:
        """Returns the string as a block scalar, or None if it should stay on one line."""
        was_block = like is not None and like.style in ("|", ">")
        if not self._block_scalars or not ("\n" in value or was_block):
            return None
        if like and like.style == '"' and "\n" in like.value:
            return None
        depth = indent + self._map_step
        if like and was_block and (content := re.search(r"\n( +)\S", self._text[like.start : like.end])):
            depth = max(len(content[1]), indent + 1)
        lines = literal(value, " " * (indent + 2 if value[:1].isspace() else depth))
        if lines and like and like.style == ">" and lines.count("\n") == 1:
            return ">" + lines[1:]
        return lines

    def flow_value(self, value: Any, like: Node | None, *, in_flow: bool = True, margin: str | None = None) -> str:
        """Formats a value as a scalar or in brackets.

        `margin` is the indentation of its neighbours, if each of them is on a line of its own.
        """
        if self._is_json:
            on_one_line = like is not None and like.entries and not starts_line(self._text, like.entries[0].start)
            if margin is None or on_one_line or not self._json_step:
                return json.dumps(value, ensure_ascii=False, separators=(f",{self.space}", f":{self.space}"))
            return json.dumps(value, ensure_ascii=False, indent=self._json_step).replace("\n", "\n" + margin)
        if not isinstance(value, dict | list) or not value:
            return self._scalar(value, _chosen_quote(like), in_flow)
        parts = (
            ("" if key is None else f"{self.key(key, like, in_flow=True)}: ") + self.flow_value(item, model)
            for key, item, model in _members(value, like)
        )
        pad = " " if like and like.style == "flow" and self._text[like.start + 1] == " " else ""
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        return f"{opening}{pad}{', '.join(parts)}{pad}{closing}"

    def _scalar(self, value: Any, quote: str, in_flow: bool) -> str:
        if not isinstance(value, str):
            return inline(value)
        if quote in _QUOTERS:
            return _QUOTERS[quote](value)
        text = inline(value)
        return double_quoted(value) if in_flow and text == value and _FLOW_SYNTAX.search(value) else text


def neighbour(parent: Node | None, key: str | None) -> Node | None:
    """Returns the node whose style a new entry of `parent` should copy, if any.

    That is a list's last item, a map's entry with the same key, or a string of a map whose strings all have the same
    quotes.
    """
    if parent is None or not parent.entries:
        return None
    if key is None:
        last = parent.entries[-1].node
        return None if last.style in ("|", ">") else last
    if same_key := parent.entry(key):
        return None if same_key.node.style in ("|", ">") else same_key.node
    texts = [entry.node for entry in parent.entries if isinstance(entry.node.value, str)]
    return texts[-1] if len({node.style for node in texts}) == 1 and texts[-1].style in _QUOTERS else None


def _chosen_quote(like: Node | None) -> str:
    return like.style if like and like.style in _QUOTERS else ""


def _members(value: dict[str, Any] | list[Any], like: Node | None) -> list[tuple[str | None, Any, Node | None]]:
    """Returns the key, value and style example of each entry.

    Keys follow the order of `like`, and `name` comes first among the others.
    """
    if isinstance(value, list):
        return [(None, item, neighbour(like, None)) for item in value]
    places = {entry.key: place for place, entry in enumerate(like.entries if like else ())}
    keys = sorted(value, key=lambda key: (places.get(key, len(places)), key != "name"))
    return [(key, value[key], neighbour(like, key)) for key in keys]
