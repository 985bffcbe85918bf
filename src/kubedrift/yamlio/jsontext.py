"""Reads JSON the way kubectl does.

JSON has its own reader because YAML lacks some of its escapes, such as surrogate pairs, and is far slower to parse.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from kubedrift.objects import Source
from kubedrift.yamlio import limits
from kubedrift.yamlio.document import Document, Outline, ReadError
from kubedrift.yamlio.scalars import Scalar, ScalarError, as_value

TOKEN = r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]"]+'


def read_json(text: str, start: int, source: Source) -> tuple[Document, int]:
    """Returns the JSON value at offset `start`, and the offset of its end.

    `source` gives the line of `start`. Raises ReadError.
    """
    first_line = source.line or 1
    has_duplicates = False

    def make_map(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal has_duplicates
        result = dict(pairs)
        has_duplicates |= len(result) < len(pairs)
        return result

    decoder = json.JSONDecoder(
        object_pairs_hook=make_map, parse_int=_integer, parse_float=_float, parse_constant=_float
    )
    try:
        value, end = decoder.raw_decode(text, start)
    except json.JSONDecodeError as error:
        line = first_line + text.count("\n", start, min(error.pos, len(text.rstrip())))
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        failure = ReadError(Source(source.file, line), f"invalid JSON: {problem[0].lower()}{problem[1:]}")
    except ScalarError as error:
        failure = ReadError(source, str(error))
    except RecursionError:
        failure = ReadError(source, limits.TOO_DEEP)
    else:
        own_text = text[start:end]
        _check(value, own_text, source)
        duplicates: list[tuple[str, int]] = []
        if has_duplicates:
            _outline(own_text, first_line, duplicates)
        return Document(value, source, duplicates, lambda: _outline(own_text, first_line, [])), end
    raise failure  # The decoder's error holds the whole input. Raising outside `except` keeps it from being chained.


def _integer(text: str) -> Scalar:
    return as_value(int(text) if len(text) <= 20 else float(text))


def _float(text: str) -> Scalar:
    return as_value(float(text))


def _check(value: Any, text: str, source: Source) -> None:
    """Raises ReadError if the value is nested too deeply, or contains half of a surrogate pair."""
    level = [value]
    for _ in range(limits.MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            break
    else:
        raise ReadError(source, limits.TOO_DEEP)
    if ("\\ud" in text or "\\uD" in text) and re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False)):
        raise ReadError(source, "a \\u escape is half of a surrogate pair")


def _tokens(text: str, line: int) -> Iterator[tuple[str, int]]:
    for match in re.finditer(TOKEN, text):
        if match[0] == "\n":
            line += 1
        else:
            yield match[0], line


def _outline(text: str, first_line: int, duplicates: list[tuple[str, int]]) -> Outline:
    """Returns the line of every key and item in valid JSON, and adds any duplicate keys to `duplicates`."""
    root = Outline(first_line, {})
    tokens = _tokens(text, first_line)
    stack = [(next(tokens)[0], root.children)]
    for token, line in tokens:
        if token in ("}", "]"):
            stack.pop()
            continue
        bracket, siblings = stack[-1]
        step: str | int = len(siblings)
        if bracket == "{":
            step = key = json.loads(token) if "\\" in token else token[1:-1]
            if key in siblings:
                duplicates.append((key, line))
            token = next(tokens)[0]
        node = siblings[step] = Outline(line, {})
        if token in ("{", "["):
            stack.append((token, node.children))
    return root
