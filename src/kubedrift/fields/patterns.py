"""Paths with wildcards, for ignore rules and the tables of kept fields.

`*` within a name or a key's value matches any text, `[*]` any item, and `**` any number of steps.
A pattern covers everything below the place that it names.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import Key, Path, key_text

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NAME = r"[A-Za-z0-9_*-]+"
_PAIR = rf'({_NAME})=({_QUOTED}|[^,\]"]*)'
_STEP = re.compile(
    rf"(?P<dot>\.)?(?:(?P<name>{_NAME})"
    rf"|\[(?:(?P<quoted>{_QUOTED})|(?P<index>[0-9]{{1,9}})|(?P<any>\*?)|(?P<pairs>{_PAIR}(?:,{_PAIR})*))\])"
)


class PatternError(KubedriftError):
    """A path that does not follow the grammar."""


class Item(NamedTuple):
    """A list item in a path that is being matched. A pattern may select it by its index or by any of its fields."""

    position: int | None
    value: Any


Visit = str | Item
States = frozenset[int]
_Test = Callable[[Visit], bool]


@cache
def glob(text: str) -> Callable[[str], bool]:
    """Returns a function that matches names against `text`, in which only `*` is special: it matches anything."""
    if "*" not in text:
        return lambda name: name == text
    escaped = re.sub(r"[?\[]", r"[\g<0>]", text)
    return lambda name: fnmatchcase(name, escaped)


def matches_any(globs: Iterable[str], name: str) -> bool:
    """Checks whether `name` matches any of the globs."""
    return any(glob(text)(name) for text in globs)


class Pattern:
    """A parsed path pattern, which can be matched one step at a time while an object is walked.

    A state is the number of the pattern's steps matched so far. Because of `**`, several states can be possible at
    once.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._tests = _parse(text)  # None stands for `**`.
        self.starts_with_name = not text.lstrip(".[").startswith(("*", "]"))
        self._advance_by_field = lru_cache(maxsize=1024)(self._advance)
        self.start = self._with_skips({0})

    def _with_skips(self, states: set[int]) -> States:
        """Adds the states that are reached when `**` matches no steps."""
        for state, test in enumerate(self._tests):
            if test is None and state in states:
                states.add(state + 1)
        return frozenset(states)

    def advance(self, states: States, visit: Visit) -> States:
        """Returns the states after one more field or list item. An empty result means that no match is possible."""
        return self._advance_by_field(states, visit) if isinstance(visit, str) else self._advance(states, visit)

    def _advance(self, states: States, visit: Visit) -> States:
        following = set()
        for state in states:
            if state == len(self._tests) or (test := self._tests[state]) is None:
                following.add(state)
            elif test(visit):
                following.add(state + 1)
        return self._with_skips(following) if following else frozenset()

    def follow(self, visits: Iterable[Visit]) -> States:
        """Returns the states after a whole path."""
        states = self.start
        for visit in visits:
            if not (states := self.advance(states, visit)):
                break
        return states

    def is_match(self, states: States) -> bool:
        """Checks whether the whole pattern has been matched."""
        return len(self._tests) in states

    def covers(self, visits: Iterable[Visit]) -> bool:
        """Checks whether the path is at or below a place that the pattern names."""
        return self.is_match(self.follow(visits))


def trail_of(path: Path) -> list[Visit]:
    """Converts a path to the steps that a Pattern matches. Each list item has only its key fields or its index."""
    return [
        step if isinstance(step, str) else Item(None, dict(step.pairs)) if isinstance(step, Key) else Item(step, None)
        for step in path
    ]


def _parse(text: str) -> list[_Test | None]:
    """Returns a test for each step of a pattern, with None for `**`. Raises PatternError."""
    tests: list[_Test | None] = []
    at = 0
    while at < len(text) or not tests:
        step = _STEP.match(text, at)
        if step is None or (step["name"] and at and not step["dot"]):
            raise PatternError(
                f"cannot read the path {text!r} at character {at + 1}; "
                'write it like spec.containers[name=app].image or metadata.labels["example.com/team"]'
            )
        try:
            tests.append(_test_for(step))
        except json.JSONDecodeError:
            raise PatternError(f"the path {text!r} has a bad escape in quotes, after character {at}") from None
        at = step.end()
    return tests


def _test_for(step: re.Match[str]) -> _Test | None:
    if step["name"] == "**":
        return None
    if step["name"] == "*" or step["any"] is not None:
        return lambda _: True
    if step["index"]:
        index = int(step["index"])
        return lambda visit: isinstance(visit, Item) and visit.position == index
    if step["pairs"]:
        wanted = {name: glob(_unquote(value)) for name, value in re.findall(_PAIR, step["pairs"])}
        return lambda visit: isinstance(visit, Item) and _has_fields(visit.value, wanted)
    name_matches = glob(step["name"] or _unquote(step["quoted"]))
    return lambda visit: isinstance(visit, str) and name_matches(visit)


def _unquote(text: str) -> str:
    return str(json.loads(text)) if text.startswith('"') else text


def _has_fields(item: Any, wanted: Mapping[str, Callable[[str], bool]]) -> bool:
    return isinstance(item, dict) and all(name in item and test(key_text(item[name])) for name, test in wanted.items())
