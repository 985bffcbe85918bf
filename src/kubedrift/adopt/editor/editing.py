"""Changes values in a YAML or JSON file, and leaves every other byte as it was."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from kubedrift.adopt.editor.spans import Node, json_root, yaml_root
from kubedrift.adopt.editor.splicing import NotEditable, Splicer
from kubedrift.adopt.editor.styling import Style
from kubedrift.fields.paths import Navigator
from kubedrift.fields.values import same
from kubedrift.objects import Source
from kubedrift.yamlio.dialect import KUBECTL, Dialect
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.jsontext import read_json
from kubedrift.yamlio.reader import encoding_of, read_documents

_BEFORE_DOCUMENT = re.compile(r"((?:\A\ufeff?|(?<=\n))---[ \t]*(?:#.*)?\r?\n\ufeff?|\A\ufeff)")
_JSON_START = re.compile(r"[ \t\r\n]*(?=\{)")


class _DocumentPosition(NamedTuple):
    """Locates a document: the piece of text between two `---` lines, and its index within that piece."""

    piece: int
    nth: int  # One piece can hold several JSON documents.


class EditableText:
    """A file's content, open for editing. Documents are numbered in the order that `read_documents` yields them."""

    def __init__(self, data: bytes, dialect: Dialect = KUBECTL) -> None:
        self._dialect = dialect
        if any(isinstance(document, ReadError) for document in read_documents(data, "", dialect)):
            raise NotEditable("a part of the file cannot be read")
        self._encoding = encoding_of(data)
        if self._encoding != "utf-8":
            # Plain "utf-16" and "utf-32" would write the file back in this machine's byte order.
            self._encoding += "-le" if data.startswith(b"\xff") else "-be"
        text = data.decode(self._encoding)
        self._newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        self._lacks_final_break = not text.endswith("\n")
        # Even indexes hold the documents' text, and odd indexes hold the separators between them.
        self._pieces = _BEFORE_DOCUMENT.split(text + self._newline * self._lacks_final_break)
        self._positions = [
            _DocumentPosition(piece, nth)
            for piece in range(0, len(self._pieces), 2)
            for nth, _ in enumerate(_roots(self._pieces[piece], dialect))
        ]

    @property
    def text(self) -> str:
        return self._restore_ending("".join(self._pieces))

    @property
    def data(self) -> bytes:
        """Returns the content in the encoding that the file had."""
        return self.text.encode(self._encoding)

    def _restore_ending(self, text: str) -> str:
        """Removes the final newline again if the original file had none."""
        return re.sub(r"\r?\n\Z", "", text) if self._lacks_final_break else text

    def lines_of(self, document: int, path: Sequence[str | int]) -> range:
        """Returns the lines (counted from 0) of the map or list at `path`.

        If the path leads to an alias, a scalar or nothing, returns the lines of the nearest map or list around it.
        """
        piece, nth = self._positions[document]
        text = self._pieces[piece]
        node = _roots(text, self._dialect)[nth][0]
        for step in path:
            if not (entry := node.entry(step)) or not entry.node.entries:
                break
            node = entry.node
        first = sum(earlier.count("\n") for earlier in self._pieces[:piece])
        return range(first + text.count("\n", 0, node.start), first + text.count("\n", 0, node.end) + 1)

    def value_at(self, document: int, path: Sequence[str | int]) -> Any:
        """Returns the value at `path` as the text has it now, or ABSENT."""
        piece, nth = self._positions[document]
        return Navigator(_values(self._pieces[piece], self._dialect)[nth]).get(tuple(path))

    def replace(self, document: int, path: Sequence[str | int], value: Any) -> None:
        """Sets the value at `path`.

        Raises NotEditable, and changes nothing, unless the edited text reads back with exactly that difference.
        """
        piece, nth = self._positions[document]
        text = self._pieces[piece]
        root, is_json = _roots(text, self._dialect)[nth]
        values = _values(text, self._dialect)
        old, values[nth] = values[nth], _with_value(values[nth], path, value)
        if same(old, values[nth]):
            return
        # A new block scalar can absorb the comments or blank lines after it. If it does, try again with quotes.
        for block_scalars in (True, False):
            style = Style(text, root, is_json=is_json, block_scalars=block_scalars)
            edited = Splicer(text, style, self._newline).document(root, old, values[nth])
            as_stored = self._restore_ending(edited) if piece == len(self._pieces) - 1 else edited
            if same(_values(as_stored, self._dialect), values):
                self._pieces[piece] = edited
                return
        if any(node.is_shared for node in root.walk()):
            raise NotEditable("the edit would disturb a YAML anchor, alias or merge key")
        raise NotEditable("the edited text would not read back as intended")


@lru_cache(maxsize=1)  # Every item of a List needs the same text parsed.
def _roots(text: str, dialect: Dialect) -> list[tuple[Node, bool]]:
    """Returns the root node of each document in `text`, and whether that document is JSON."""
    roots, done = [], 0
    while start := _JSON_START.match(text, done):
        try:
            _, done = read_json(text, start.end(), Source(""))
        except ReadError:
            break
        roots.append((json_root(text, start.end()), True))
    # The JSON that was already read is replaced by spaces, so that offsets in the remaining YAML stay correct.
    if text[done:].strip() and (root := yaml_root(re.sub(r"[^\n]", " ", text[:done]) + text[done:], dialect)):
        roots.append((root, False))
    return roots


def _values(text: str, dialect: Dialect) -> list[Any]:
    documents = read_documents(text, "", dialect)
    return [None if isinstance(document, ReadError) else document.value for document in documents]


def _with_value(whole: Any, path: Sequence[str | int], value: Any) -> Any:
    """Returns a copy of `whole` that has `value` at `path`."""
    if not path:
        return value
    copy = whole.copy()
    copy[path[0]] = _with_value(whole[path[0]], path[1:], value)
    return copy
