"""The types that reading the input yields: a Manifest for each object, and a Failure for each unreadable part."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kubedrift.objects import Object, Source
from kubedrift.yamlio.dialect import Dialect
from kubedrift.yamlio.document import Document

Locator = Callable[[Sequence[str | int]], Source]
"""Returns where the value at a path of a rendered object was written. It must be cheap for the empty path."""


class Manifest:
    """One object of the input.

    `body` has a non-empty `apiVersion`, `kind` and `metadata.name`, and a `metadata.namespace` that is a string, None
    or absent. It shares no map or list with another body or with itself.
    """

    __slots__ = ("_document", "_locator", "_prefix", "body", "duplicate_keys", "editable")

    def __init__(
        self,
        body: Object,
        document: Document,
        prefix: tuple[str | int, ...] = (),
        *,
        duplicate_keys: Sequence[tuple[str, int]] = (),
        editable: bool = False,
        locator: Locator | None = None,
    ) -> None:
        self.body = body
        # This lists the key and line of each repeated key. The last value is the one in `body`.
        self.duplicate_keys = list(duplicate_keys)
        self.editable = editable  # Only a plain local file is editable; stdin, a URL and rendered text are not.
        self._document = document
        self._locator = locator
        self._prefix = prefix  # For an item of a List, this is the path from the document's root to the object.

    @property
    def source(self) -> Source:
        """Returns the file and line at which the object starts."""
        return self.locate(()) if self._prefix or self._locator else self._document.source

    @property
    def path_in_document(self) -> tuple[str | int, ...]:
        return self._prefix

    @property
    def dialect(self) -> Dialect:
        """Returns how the object's file was read."""
        return self._document.dialect

    def with_body(self, body: Object) -> "Manifest":
        """Returns a manifest with another body and the same file and line."""
        return Manifest(body, self._document, self._prefix, editable=self.editable, locator=self._locator)

    def with_locator(self, locator: Locator) -> "Manifest":
        """Returns a manifest with the same body, whose `source` and `locate` ask `locator`."""
        return Manifest(self.body, self._document, self._prefix, duplicate_keys=self.duplicate_keys, locator=locator)

    def part(self, *path: str | int) -> "Manifest":
        """Returns the object nested at `path` as a manifest of its own."""
        body: Any = self.body
        for step in path:
            body = body[step]
        part = Manifest(body, self._document, (*self._prefix, *path), editable=False)
        return part.with_locator(lambda rest: self.locate((*path, *rest))) if self._locator else part

    def locate(self, path: Sequence[str | int]) -> Source:
        """Returns the file and line of the key or item at `path`, or else of its nearest ancestor."""
        if self._locator:
            return self._locator(path)
        return Source(self._document.source.file, self._document.line_of((*self._prefix, *path)))

    def __repr__(self) -> str:  # The body is left out, because it may be a Secret.
        return f"<Manifest {self.body['kind']} {self.body['metadata']['name']} at {self.source}>"


class Failure(NamedTuple):
    """A part of the input that could not be read as an object. `message` does not repeat the file and line."""

    source: Source
    message: str
    may_hide_objects: bool = True  # The part may define any object, so nothing can be pruned.
