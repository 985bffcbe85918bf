"""PyYAML's event stream, and its errors in words that quote nothing from the input."""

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
    """A function that gives the next event of `text`."""
    if yaml.__with_libyaml__:
        return yaml._yaml.CParser(text).get_event  # The bare parser: a loader would set up more than is used.
    return yaml.BaseLoader(text).get_event


def scalar_of(event: Any) -> Scalar:
    if event.tag is not None:
        return resolve_tagged(event.tag, event.value)
    return str(event.value) if event.style else resolve(event.value)


def is_merge_key(event: Any) -> bool:
    return type(event) is yaml.ScalarEvent and event.value == "<<" and (event.implicit[0] or event.tag == _MERGE_TAG)


def explain(error: yaml.YAMLError, text: str) -> tuple[int, str]:
    """The line, counted from 0, and the reason of a syntax error."""
    if not isinstance(error, yaml.MarkedYAMLError):
        found = re.search(_UNPRINTABLE, text)
        line = text.count("\n", 0, found.start()) if found else 0
        if found and found[0] == "\0":
            return line, "the input holds NUL bytes: it is binary, or UTF-16 without a byte order mark"
        return line, "the input holds a control character; write it as an escape in double quotes"
    problem = error.problem or "syntax error"
    if not yaml.__with_libyaml__:  # libyaml's messages are constants, but these quote what they found.
        problem = re.sub(r""",? but (?:found|got).*| ?['"].*['"]""", "", problem)
    # Something left open is noticed far from the mistake, so point at where it began.
    left_open = problem.startswith(("could not find expected", "found unexpected end of stream"))
    mark = error.context_mark if left_open else error.problem_mark
    line = min(mark.line, text.count("\n") - 1) if mark else 0
    if "nesting depth" in problem:  # libyaml looks ahead, so its own limit can come before ours.
        return line, TOO_DEEP
    hint = next((f"; {words}" for start, words in _HINTS.items() if start in problem), "")
    return line, f"invalid YAML: {problem}{hint}"
