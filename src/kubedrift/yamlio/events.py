"""Wraps PyYAML's event parser, and rewords its errors so that they quote nothing from the input."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from kubedrift.yamlio.limits import TOO_DEEP
from kubedrift.yamlio.scalars import Scalar, resolve, resolve_tagged

NextEvent = Callable[[], Any]

_MERGE_TAG = "tag:yaml.org,2002:merge"
_UNPRINTABLE = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]"
_HINTS = {
    "mapping values are not allowed": "check the indentation, and quote a value that holds ': '",
    "did not find expected key": "check the indentation and the quotes",
    "cannot start any token": "indent with spaces, not tabs, and quote a value that starts with @, ` or %",
    "unknown escape": "in double quotes a backslash is written twice",
    "<document start>": "kubectl takes no % directives",
}


def open_events(text: str) -> NextEvent:
    """Returns a function that gives the next parser event of `text` on each call."""
    if yaml.__with_libyaml__:
        return yaml._yaml.CParser(text).get_event  # The bare parser is quicker to set up than a loader.
    return yaml.BaseLoader(text).get_event


def scalar_of(event: Any) -> Scalar:
    """Returns the YAML value of a scalar event, taking its tag and quotes into account."""
    if event.tag is not None:
        return resolve_tagged(event.tag, event.value)
    return str(event.value) if event.style else resolve(event.value)


def is_merge_key(event: Any) -> bool:
    return type(event) is yaml.ScalarEvent and event.value == "<<" and (event.implicit[0] or event.tag == _MERGE_TAG)


def explain(error: yaml.YAMLError, text: str) -> tuple[int, str]:
    """Returns the line (counted from 0) and the reason of a syntax error."""
    if not isinstance(error, yaml.MarkedYAMLError):
        found = re.search(_UNPRINTABLE, text)
        line = text.count("\n", 0, found.start()) if found else 0
        if found and found[0] == "\0":
            return line, "the input holds NUL bytes: it is binary, or UTF-16 without a byte order mark"
        return line, "the input holds a control character; write it as an escape in double quotes"
    problem = error.problem or "syntax error"
    if not yaml.__with_libyaml__:  # Unlike libyaml, the pure Python parser quotes the input in its messages.
        problem = re.sub(r""",? but (?:found|got).*| ?['"].*['"]""", "", problem)
    # The parser notices an unclosed quote or a missing colon only later, so report the line where the value began.
    left_open = problem.startswith(("could not find expected", "found unexpected end of stream"))
    mark = error.context_mark if left_open else error.problem_mark
    line = min(mark.line, text.count("\n") - 1) if mark else 0
    if "nesting depth" in problem:  # libyaml reads ahead, so it can hit its own depth limit before ours.
        return line, TOO_DEEP
    hint = next((f"; {words}" for start, words in _HINTS.items() if start in problem), "")
    return line, f"invalid YAML: {problem}{hint}"
