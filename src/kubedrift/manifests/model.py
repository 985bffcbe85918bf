"""The types that reading the input yields: a Manifest for each object, and a Failure for each unreadable part."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kubedrift.objects import Object, Source
from kubedrift.yamlio.dialect import Dialect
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
        # This lists the key and line of each repeated key. The last value is the one in `body`.
        self.duplicate_keys = list(duplicate_keys)
        self.editable = editable  # Only a plain local file is editable; stdin, a URL and rendered text are not.
        self._document = document
        self._prefix = prefix  # For an item of a List, this is the path from the document's root to the object.

    @property
    def source(self) -> Source:
        """Returns the file and line at which the object starts."""
        return self.locate(()) if self._prefix else self._document.source

    @property
    def path_in_document(self) -> tuple[str | int, ...]:
        return self._prefix

    @property
    def dialect(self) -> Dialect:
        """Returns how the object's file was read."""
        return self._document.dialect

    def with_body(self, body: Object) -> "Manifest":
        """Returns a manifest with another body and the same file and line."""
        return Manifest(body, self._document, self._prefix, editable=self.editable)

    def part(self, *path: str | int) -> "Manifest":
        """Returns the object nested at `path` as a manifest of its own."""
        body: Any = self.body
        for step in path:
            body = body[step]
        return Manifest(body, self._document, (*self._prefix, *path), editable=False)

    def locate(self, path: Sequence[str | int]) -> Source:
        """Returns the file and line of the key or item at `path`, or else of its nearest ancestor."""
        return Source(self._document.source.file, self._document.line_of((*self._prefix, *path)))

    def __repr__(self) -> str:  # The body is left out, because it may be a Secret.
        return f"<Manifest {self.body['kind']} {self.body['metadata']['name']} at {self.source}>"


class Failure(NamedTuple):
    """A part of the input that could not be read as an object. `message` does not repeat the file and line."""

    source: Source
    message: str
