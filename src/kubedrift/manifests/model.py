"""What the input holds: objects that know where they were written, and places that could not be read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kubedrift.objects import Object, Source
from kubedrift.yamlio.document import Document


class Manifest:
    """One object of the input.

    `body` has a non-empty `apiVersion`, `kind` and `metadata.name`, and a `metadata.namespace` that is a string, None
    or absent. It shares no map or list with another body or with itself.
    """

    __slots__ = ("_document", "_prefix", "body", "duplicate_keys", "editable")

    def __init__(
        self,
        body: Object,
        document: Document,
        prefix: tuple[str | int, ...] = (),
        *,
        duplicate_keys: Sequence[tuple[str, int]] = (),
        editable: bool = False,
    ) -> None:
        self.body = body
        self.duplicate_keys = list(duplicate_keys)  # Key and line of each repeat; the last one won.
        self.editable = editable  # True for a plain local file; False for stdin, a URL and rendered text.
        self._document = document
        self._prefix = prefix  # The way from the document's root to this object, for an item of a List.

    @property
    def source(self) -> Source:
        """Where the object starts."""
        return self.locate(()) if self._prefix else self._document.source

    @property
    def path_in_document(self) -> tuple[str | int, ...]:
        return self._prefix

    def with_body(self, body: Object) -> "Manifest":
        """Another content for the same place."""
        return Manifest(body, self._document, self._prefix, editable=self.editable)

    def part(self, *path: str | int) -> "Manifest":
        """An object that this one holds."""
        body: Any = self.body
        for step in path:
            body = body[step]
        return Manifest(body, self._document, (*self._prefix, *path), editable=False)

    def locate(self, path: Sequence[str | int]) -> Source:
        """Where the key or item at `path` is written, or else its nearest ancestor."""
        return Source(self._document.source.file, self._document.line_of((*self._prefix, *path)))

    def __repr__(self) -> str:  # Without the body, which may be a Secret.
        return f"<Manifest {self.body['kind']} {self.body['metadata']['name']} at {self.source}>"


class Failure(NamedTuple):
    """A part of the input that gave no object. The message does not repeat the place."""

    source: Source
    message: str
