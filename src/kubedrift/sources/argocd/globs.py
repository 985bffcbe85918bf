"""Matches Argo CD's two kinds of glob. Both have `*`, `?`, `[a-z]` and `{a,b}`."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from kubedrift.errors import KubedriftError

_MOST_ALTERNATIVES = 1000
_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")


def matches(pattern: str, text: str) -> bool:
    """Matches a pattern in which `*` crosses slashes."""
    return any(fnmatchcase(text, alternative) for alternative in _alternatives(pattern))


def matches_path(pattern: str, path: str) -> bool:
    """Matches a pattern in which `*` stays within one name, and `**` stands for any number of folders."""
    return any(_matches_names(item.split("/"), path.split("/")) for item in _alternatives(pattern.replace("[^", "[!")))


def _matches_names(parts: list[str], names: list[str]) -> bool:
    matched = {0}  # How many of the names the parts so far can have matched.
    for part in parts:
        if part == "**":
            matched = set(range(min(matched, default=len(names) + 1), len(names) + 1))
        else:
            matched = {count + 1 for count in matched if count < len(names) and fnmatchcase(names[count], part)}
    return len(names) in matched


@lru_cache(maxsize=256)
def _alternatives(pattern: str) -> frozenset[str]:
    """Expands the braces, and writes each escaped character as fnmatch does."""
    done: set[str] = set()
    pending = [re.sub(r"\\([*?\[])|\\([^{},])", lambda m: m[2] or f"[{m[1]}]", pattern)]
    for _ in range(_MOST_ALTERNATIVES):
        if not pending:
            return frozenset(done)
        if braces := _INNERMOST_BRACES.search(text := pending.pop()):
            pending += (text[: braces.start()] + choice + text[braces.end() :] for choice in braces[1].split(","))
        else:
            done.add(text)
    raise KubedriftError("a glob has too many alternatives")
