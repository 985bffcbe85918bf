"""Matches the regular expressions and globs that a repository holds, which are written for Go.

Python's own engine backtracks, so a short expression in a pull request could keep it busy for years. Here all ways to
match are followed together, as a set of positions in the text, and `re` matches only single characters and anchors.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from kubedrift.errors import KubedriftError

_TOKEN = re.compile(
    r"(?P<open>\((?:\?:|\?P?<\w+>)?)|(?P<repeat>[*+?]|\{[0-9]{1,3}(?:,[0-9]{0,3})?\})\??"
    r"|\[\^?\]?(?:\[:[a-z]+:\]|\\.|[^\]\\])*+\]|\\x[0-9A-Fa-f]{2}|\\.|.",
    re.DOTALL,
)
_GLOB_TOKEN = re.compile(r"\*\*/|\\.|\[[^\]]+\]|.", re.DOTALL)
_IN_PYTHON = {"$": r"\Z", r"\z": r"\Z"}
_CLASSES = {"alnum": "0-9A-Za-z", "alpha": "A-Za-z", "digit": "0-9", "lower": "a-z", "upper": "A-Z", "space": r"\s"}
_REPEATS = {"*": "0,", "+": "1,", "?": "0,1"}
_MOST_CHARACTERS, _MOST_DEPTH, _MOST_STEPS = 4000, 20, 200_000


class RegexError(KubedriftError):
    """The text is not a regular expression, or uses syntax that is not supported."""


class _Group(NamedTuple):
    alternatives: "list[list[_Node]]"


class _Repeat(NamedTuple):
    node: "_Node"
    least: int
    most: int | None


_Node = re.Pattern[str] | _Group | _Repeat


class _TooManyStepsError(Exception):
    pass


class Regex:
    """A regular expression. A match that would take too long counts as none."""

    def __init__(self, text: str) -> None:
        try:
            self._root = _parse(text)
        except re.error as error:
            raise RegexError(f"cannot read the regular expression {text!r}: {error.msg}") from None

    def matches_all_of(self, text: str) -> bool:
        return len(text) in self._ends(text, {0})

    def is_found_in(self, text: str) -> bool:
        return bool(self._ends(text, set(range(len(text) + 1))))

    def _ends(self, text: str, starts: set[int]) -> set[int]:
        try:
            return _Matcher(text).ends(self._root, starts)
        except _TooManyStepsError:
            return set()


def go_glob(text: str, *, within_names: bool = False, has_braces: bool = True) -> Callable[[str], bool]:
    """Returns a test for a glob with `*`, `?`, `[a-z]`, `[!a]` and `{a,b}`. One that is malformed matches nothing.

    With `within_names`, no wildcard matches a slash. If it also `has_braces`, `**/` matches any number of folders.
    """
    start, *rest = re.split(r"[*?\[{\\]", text)
    if not rest:
        return text.__eq__
    anything = "[^/]" if within_names else "."
    folders = "([^/]*/)*" if within_names and has_braces else f"{anything}*/"
    parts, depth = [], 0
    for token in _GLOB_TOKEN.findall(text[len(start) :]):
        special = {"*": f"{anything}*", "**/": folders, "?": anything, "[": "["}
        special |= {"{": "(", **({",": "|", "}": ")"} if depth else {})} if has_braces else {}
        depth += (token == "{") - (token == "}" and depth > 0)
        is_class = token[0] == "[" and len(token) > 1
        parts.append(re.sub(r"^\[!", "[^", token) if is_class else special.get(token) or re.escape(token[-1]))
    try:
        regex = Regex("".join(parts))
    except RegexError:
        return lambda _: False
    end = re.split(r"[*?\]}/\\]", text)[-1]  # Testing the plain start and end first is much faster.
    return lambda name: name.startswith(start) and name.endswith(end) and regex.matches_all_of(name[len(start) :])


def _parse(text: str) -> _Group:
    if len(text) > _MOST_CHARACTERS:
        raise re.error("it is too long")
    flags = re.ASCII | (re.IGNORECASE if text.startswith("(?i)") else 0)
    open_groups = [_Group([[]])]
    for token in _TOKEN.finditer(text.removeprefix("(?i)")):
        sequence = open_groups[-1].alternatives[-1]
        if token["open"]:
            sequence.append(group := _Group([[]]))
            open_groups.append(group)
        elif token["repeat"]:
            if not sequence or isinstance(sequence[-1], _Repeat):
                raise re.error(f"{token[0]} has nothing to repeat")
            least, comma, most = _REPEATS.get(token["repeat"], token["repeat"].strip("{}")).partition(",")
            sequence[-1] = _Repeat(sequence[-1], int(least), int(most or least) if most or not comma else None)
        elif token[0] == "|":
            open_groups[-1].alternatives.append([])
        elif token[0] == ")":
            open_groups.pop()
        else:
            sequence.append(re.compile(_in_python(token[0]), flags))
        if not 0 < len(open_groups) <= _MOST_DEPTH:
            break
    if len(open_groups) != 1:
        raise re.error("its parentheses are unbalanced, or nested too deeply")
    return open_groups[0]


def _in_python(token: str) -> str:
    """Rewrites a character, a class or an anchor in Python's syntax."""
    if not token.startswith("["):
        return _IN_PYTHON.get(token, token)

    def rewrite(part: re.Match[str]) -> str:
        if part[1] and part[1] not in _CLASSES:
            raise re.error(f"{part[0]} is not supported")
        return _CLASSES[part[1]] if part[1] else "\\" + part[0][-1] if len(part[0]) == 1 else part[0]

    return "[" + re.sub(r"\[:([a-z]+):\]|\\.|[\[&~|]", rewrite, token[1:])


class _Matcher:
    def __init__(self, text: str) -> None:
        self._text, self._steps = text, 0

    def ends(self, node: _Node, starts: set[int]) -> set[int]:
        """Returns the positions at which a match of the node may end, if it begins at one of `starts`."""
        self._steps += len(starts) + 1
        if self._steps > _MOST_STEPS:
            raise _TooManyStepsError
        if isinstance(node, re.Pattern):
            return {found.end() for start in starts if (found := node.match(self._text, start))}
        if isinstance(node, _Repeat):
            return self._repeated(node, starts)
        ends: set[int] = set()
        for sequence in node.alternatives:
            reached = starts
            for part in sequence:
                reached = self.ends(part, reached)
            ends |= reached
        return ends

    def _repeated(self, repeat: _Repeat, starts: set[int]) -> set[int]:
        for _ in range(repeat.least):
            starts = self.ends(repeat.node, starts)
        ends, count = set(starts), repeat.least
        while starts and (repeat.most is None or count < repeat.most):
            starts = self.ends(repeat.node, starts) - ends
            ends |= starts
            count += 1
        return ends
