"""Writes plain data as block YAML in kubectl's style, which reads back to the same value here and in kubectl.

PyYAML's emitter is not used because it quotes any text that has a tab or a trailing space, instead of writing a literal
block. One changed line of an embedded configuration file would then show as a change to the whole file.
"""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kubedrift.yamlio.scalars import resolve

_COLLECTIONS = (dict, list, tuple)
_LONGEST_SIMPLE_KEY = 1000  # YAML parsers look no further than 1,024 characters for the colon.
# YAML forbids these characters, or treats them as line breaks.
_NEEDS_ESCAPE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_UNWRITABLE = re.compile(f"[{_NEEDS_ESCAPE}]")
_ESCAPED = re.compile(f'["\\\\\t\n{_NEEDS_ESCAPE}]')
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_IS_SYNTAX = re.compile(r"""^(?:[ #,\[\]{}&*!|>'"%@`]|[-?:](?: |$)|---|\.\.\.)|: | #|[: ]$""")
# kubectl reads dates, base-60 numbers and the like as strings, but other YAML 1.1 readers need them quoted.
_MISREAD_ELSEWHERE = re.compile(r"\d{4}-\d\d?-\d\d?(?:[Tt ].*)?|[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?|=|<<")


def dump(value: Any, *, sort_keys: bool = True) -> str:
    """Returns the value as one YAML document, with a final newline and no `---`."""
    if isinstance(value, _COLLECTIONS) and value:
        return "\n".join(_block(value, "", "", sort_keys)) + "\n"
    return inline(value) + "\n"


def _block(value: Any, indent: str, lead: str, sort_keys: bool) -> Iterator[str]:
    """Yields the lines of a map or list.

    `lead` replaces the indent of the first line, and holds the dashes of any enclosing lists.
    """
    deeper = indent + "  "
    if not isinstance(value, dict):
        for item in value:
            if isinstance(item, _COLLECTIONS) and item:
                yield from _block(item, deeper, f"{lead}- ", sort_keys)
            else:
                yield f"{lead}- {_leaf(item, deeper)}"
            lead = indent
        return
    for key in sorted(value) if sort_keys else value:
        item, name = value[key], inline(key)
        head = f"{lead}{name}:" if len(name) <= _LONGEST_SIMPLE_KEY else f"{lead}? {name}\n{indent}:"
        if isinstance(item, _COLLECTIONS) and item:
            yield head
            inner = deeper if isinstance(item, dict) else indent
            yield from _block(item, inner, inner, sort_keys)
        else:
            yield f"{head} {_leaf(item, deeper)}"
        lead = indent


def _leaf(value: Any, indent: str) -> str:
    return (literal(value, indent) if isinstance(value, str) and "\n" in value else None) or inline(value)


def literal(value: str, indent: str) -> str | None:
    """Returns the text as a literal block (`|`), or None if a block cannot hold it.

    If the text starts with white space, `indent` must be two more than its parent's.
    """
    if not value.strip() or _UNWRITABLE.search(value):
        return None
    width = "2" if value[0] in " \t\n" else ""
    chomping = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
    lines = (indent + line if line else "" for line in value.removesuffix("\n").split("\n"))
    return "\n".join((f"|{width}{chomping}", *lines))


def inline(value: Any) -> str:
    """Returns a scalar, or an empty map or list, as one line of YAML."""
    if isinstance(value, str):
        return _string(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return repr(value)
    if isinstance(value, _COLLECTIONS):
        return "{}" if isinstance(value, dict) else "[]"
    raise TypeError(f"this {type(value).__name__} has no JSON form")


@lru_cache(maxsize=4096)
def _string(text: str) -> str:
    has_breaks = "\n" in text or "\t" in text or _UNWRITABLE.search(text)
    if has_breaks or not isinstance(resolve(text), str) or _MISREAD_ELSEWHERE.fullmatch(text):
        return double_quoted(text)
    if _IS_SYNTAX.search(text):
        return single_quoted(text)
    return text


def double_quoted(text: str) -> str:
    return '"' + _ESCAPED.sub(lambda found: _SHORT_ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04X}", text) + '"'


def single_quoted(text: str) -> str:
    """Returns the text in single quotes, or in double quotes if it needs an escape."""
    return double_quoted(text) if "\n" in text or _UNWRITABLE.search(text) else "'" + text.replace("'", "''") + "'"
