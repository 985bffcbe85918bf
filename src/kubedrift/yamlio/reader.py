"""Reads a YAML or JSON stream into documents, splitting it the way kubectl does."""

import json
import re
from collections.abc import Iterator

from kubedrift.objects import Source
from kubedrift.yamlio import limits
from kubedrift.yamlio.builder import Builder
from kubedrift.yamlio.dialect import KUBECTL, Dialect
from kubedrift.yamlio.document import Document, Outline, ReadError
from kubedrift.yamlio.jsontext import read_json

_SEPARATOR = re.compile(r"---(?<=\n---)[ \t]*(?:#.*)?(?=\n)")
_SPACE = re.compile(r"[ \t\r\n]*")
_HELM_SYNTAX = r"\{\{-|\{\{[^{}\n]*\.(?:Values|Release|Chart)\b"
_PASTED_IN = (
    ("^[ -]*\xa0|:\xa0", "invalid YAML: a no-break space, as copied from a web page; type a plain space"),
    ("^```", "invalid YAML: a Markdown code fence; delete the line"),
    ("^<{7} |^={7}$|^>{7} ", "invalid YAML: the mark of a merge conflict; resolve it"),
    ("^//", "a comment that starts with //, which neither YAML nor JSON has"),
)
DUPLICATE_KEY = "duplicate key: its map already has this key"
TEMPLATE_REASON = "this looks like an unrendered template ({{ ... }}); render it first, as `helm template` does"


def read_documents(data: bytes | str, file: str, dialect: Dialect = KUBECTL) -> Iterator[Document | ReadError]:
    """Yields each document that is not empty, in order.

    A broken document yields a ReadError in its place, and reading continues with the next one.
    """
    try:
        text = _decode(data, file)
    except ReadError as error:
        yield error
        return
    builder = Builder(file, dialect)
    line = 1
    # The added newline lets a separator on the first line match. Every piece then starts with a newline.
    for piece in _SEPARATOR.split(f"\n{text}"):
        if chunk := piece[1:].removeprefix("\ufeff"):
            for document in _read_chunk(chunk, Source(file, line), builder):
                if isinstance(document, Document):
                    document.dialect = dialect
                yield document
        line += piece.count("\n")


def read_one(data: bytes | str, file: str) -> Document:
    """Returns the only document of a file.

    Its value is None if the file is empty. Raises ReadError for broken input, a second document or a duplicate key.
    """
    found = None
    for document in read_documents(data, file):
        if isinstance(document, ReadError):
            raise document
        if found:
            raise ReadError(document.source, "a second document starts here, but the file may hold only one")
        if document.duplicate_keys:
            raise ReadError(Source(file, document.duplicate_keys[0][1]), DUPLICATE_KEY)
        found = document
    return found or Document(None, Source(file, 1), [], lambda: Outline(1, {}))


def _decode(data: bytes | str, file: str) -> str:
    """Returns the input as text with LF line endings, a final newline and no byte order mark."""
    if len(data) > limits.MAX_BYTES:
        raise ReadError(Source(file), limits.TOO_LARGE)
    text = (data if isinstance(data, str) else _decode_bytes(data, file)).removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return text if text.endswith("\n") else text + "\n"


def encoding_of(data: bytes) -> str:
    """Returns "utf-16" or "utf-32" for data that starts with such a byte order mark, and otherwise "utf-8"."""
    encoding = json.detect_encoding(data)
    return encoding if encoding in ("utf-16", "utf-32") else "utf-8"


def _decode_bytes(data: bytes, file: str) -> str:
    encoding = encoding_of(data)
    try:
        # Invalid UTF-8 becomes surrogates here, so that only the document that contains it fails later.
        return data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
    raise ReadError(Source(file, line), f"the input starts as {encoding.upper()} but is not valid {encoding.upper()}")


def _read_chunk(text: str, source: Source, builder: Builder) -> Iterator[Document | ReadError]:
    """Reads the text between two `---` separators: one YAML document, or any number of JSON ones."""
    if not text.isascii() and (bad := re.search("[\ud800-\udfff]", text)):
        yield ReadError(_advance(source, text, 0, bad.start()), "the input is not valid UTF-8; save the file as UTF-8")
        return
    if "---" in text and (offset := f"\n{text}".find("\n---")) >= 0:
        yield ReadError(_advance(source, text, 0, offset), "only a comment may follow the document separator ---")
        return
    done = 0
    json_error = None
    while text.startswith("{", start := _skip_space(text, done)):
        place = _advance(source, text, done, start)
        try:
            document, done = read_json(text, start, place)
        except ReadError as error:  # Text that is not valid JSON may still be YAML in flow style.
            json_error = error if text.startswith('"', _skip_space(text, start + 1)) else None
            break
        source = _advance(place, text, start, done)
        yield document
    if start < len(text):
        yield from _read_yaml(text[done:], source, builder, json_error)


def _read_yaml(
    text: str, source: Source, builder: Builder, json_error: ReadError | None
) -> Iterator[Document | ReadError]:
    """Reads one YAML document. If that fails and the text looked like JSON, yields `json_error` instead."""
    try:
        document = builder.document(text, source.line or 1)
    except ReadError as error:
        if json_error:
            yield json_error
            yield from _resume_json(text, source)
        else:
            yield _with_likely_cause(error, text, source)
    else:
        if document:
            yield document


def _resume_json(text: str, source: Source) -> Iterator[Document | ReadError]:
    """Yields the JSON values that follow a broken one.

    The end of the broken value cannot be known, so each `{` in the first column is taken to start a new value.
    """
    start = _skip_space(text, 0)
    broken, *rest = re.split(r"(?m)^(?=\{)", text[start + 1 :])
    source = _advance(source, text, 0, start + 1 + len(broken))
    for piece in rest:
        try:
            yield read_json(piece, 0, source)[0]
        except ReadError as error:
            yield error
        source = _advance(source, piece, 0, len(piece))


def _with_likely_cause(error: ReadError, text: str, source: Source) -> ReadError:
    """Replaces a syntax error with its likely cause, such as an unrendered template, if one is recognized."""
    if "limit" in error.reason:
        return error
    index = (error.source.line or 1) - (source.line or 1)
    lines = text.split("\n")
    if "{{" in "".join(lines[index : index + 1]) or re.search(_HELM_SYNTAX, text):
        return ReadError(error.source, TEMPLATE_REASON)
    if "\r---" in text:
        return ReadError(source, "lines end in CR alone, where kubectl sees no ---; save the file with LF or CRLF")
    for pattern, reason in _PASTED_IN:
        # The parser's line can be off, so check the lines around it and the document's first line.
        for near in (0, *range(max(index - 1, 0), min(index + 2, len(lines)))):
            if re.search(pattern, lines[near]):
                return ReadError(Source(source.file, (source.line or 1) + near), reason)
    return error


def _skip_space(text: str, offset: int) -> int:
    match = _SPACE.match(text, offset)
    return match.end() if match else offset


def _advance(source: Source, text: str, start: int, end: int) -> Source:
    """Returns `source` moved down by the number of lines in `text[start:end]`."""
    return Source(source.file, (source.line or 1) + text.count("\n", start, end))
