"""The results of reading: a document that can give the line of any field, or an error with its file and line."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.objects import Source
from kubedrift.yamlio.dialect import KUBECTL, Dialect


class ReadError(KubedriftError):
    """Input that cannot be read. The reason never quotes the input, which may be a Secret."""

    def __init__(self, source: Source, reason: str) -> None:
        super().__init__(source, reason)
        self.source = source
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"


class Outline(NamedTuple):
    """The line of a key or list item, with the outlines of everything under it."""

    line: int
    children: dict[str | int, "Outline"]


class Document:
    """One parsed document of a YAML or JSON stream."""

    __slots__ = ("_make_outline", "_outline", "dialect", "duplicate_keys", "source", "value")

    def __init__(
        self, value: Any, source: Source, duplicate_keys: list[tuple[str, int]], make_outline: Callable[[], Outline]
    ) -> None:
        self.value = value
        self.source = source
        self.dialect: Dialect = KUBECTL  # How the document's file was read.
        # This lists the key and line of each duplicate. As in kubectl, the last value wins.
        self.duplicate_keys = duplicate_keys
        self._make_outline = make_outline
        self._outline: Outline | None = None

    def line_of(self, path: Sequence[str | int]) -> int:
        """Returns the line of the key or item at `path`, or of its nearest ancestor that exists."""
        if not path:
            return self.source.line or 1
        if self._outline is None:  # Lines are found on first use, because most documents never need them.
            self._outline = self._make_outline()
        node = self._outline
        for step in path:
            if step not in node.children:
                break
            node = node.children[step]
        return node.line
