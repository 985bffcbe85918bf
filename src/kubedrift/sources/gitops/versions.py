"""Semantic versions and ranges, as Helm, Flux and Argo CD read them with the Go library Masterminds/semver.

Python's libraries follow npm or PEP 440, which differ on commas, `!=`, partial versions and pre-releases.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kubedrift.errors import KubedriftError

_SUFFIXES = r"(?:-(?P<pre>[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+[0-9A-Za-z.-]+)?"
_VERSION = re.compile(rf"v?(?P<numbers>[0-9]{{1,20}}(?:\.[0-9]{{1,20}}){{0,2}}){_SUFFIXES}")
_PART = r"(?:[0-9]{1,20}|[xX*])"
_TERM = re.compile(rf"(?P<operator>!=|>=|=>|<=|=<|~>|[=<>~^]|)v?(?P<numbers>{_PART}(?:\.{_PART}){{0,2}}){_SUFFIXES}")
_SPELLINGS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}


class _Version(NamedTuple):
    """The fields are in the order in which versions are compared."""

    numbers: tuple[int, ...]
    is_release: bool
    pre_release: tuple[tuple[bool, int, str], ...]


class _Term(NamedTuple):
    operator: str
    version: _Version
    given: int  # How many of the three numbers are written out. The others match anything.


def is_version(text: str) -> bool:
    return _VERSION.fullmatch(text) is not None


def is_constraint(text: str) -> bool:
    """Tells whether the text is a range. A plain version is one too."""
    return _alternatives(text) is not None


def satisfies(version: str, constraint: str) -> bool:
    """Tells whether a version is in a range. Text that is no version is in none, and an empty range means `*`."""
    return newest([version], constraint) is not None


def newest(versions: Iterable[str], constraint: str) -> str | None:
    """Returns the highest version in the range, as it is spelled. Raises KubedriftError if the range is invalid."""
    alternatives = _alternatives(constraint.strip() or "*")
    if alternatives is None:
        raise KubedriftError(f"{constraint!r} is not a version or a range of versions")
    parsed = {
        text: _version(match["numbers"].split("."), match["pre"])
        for text in versions
        if (match := _VERSION.fullmatch(text))
    }
    fitting = (text for text, version in parsed.items() if any(_fits_all(version, terms) for terms in alternatives))
    return max(fitting, key=parsed.__getitem__, default=None)


def _version(numbers: list[str], pre_release: str | None) -> _Version:
    parts = pre_release.split(".") if pre_release else []
    order = tuple((False, int(part[:100]), "") if part.isdigit() else (True, 0, part) for part in parts)
    return _Version((*map(int, numbers), 0, 0, 0)[:3], not parts, order)


def _alternatives(constraint: str) -> list[list[_Term]] | None:
    """Returns the terms of each part between `||`, or None if the range is invalid."""
    alternatives = []
    for part in " ".join(constraint.split()).split("||"):
        spelled_out = re.sub(r"(?<![^ ,])([^ ,]+) - ", r">=\1 <=", part)
        terms = []
        for word in re.split("[ ,]+", re.sub(r"(?<=[=<>~^]) ", "", spelled_out).strip()):
            if not (match := _TERM.fullmatch(word)):
                return None
            numbers = re.findall("[0-9]+", re.split("[xX*]", match["numbers"])[0])
            operator = _SPELLINGS.get(match["operator"], match["operator"])
            terms.append(_Term(operator, _version(numbers, match["pre"]), len(numbers)))
        alternatives.append(terms)
    return alternatives


def _fits_all(version: _Version, terms: list[_Term]) -> bool:
    """A pre-release is only in a range that names a pre-release."""
    may_fit = version.is_release or any(not term.version.is_release for term in terms)
    return may_fit and all(_fits(version, term) for term in terms)


def _fits(version: _Version, term: _Term) -> bool:
    operator, bound, given = term

    def starts_alike(count: int) -> bool:
        return version >= bound and version.numbers[:count] == bound.numbers[:count]

    is_equal = version == bound if given == 3 else starts_alike(given)
    first_nonzero = next((index for index, number in enumerate(bound.numbers) if number), 2)
    return {
        "=": is_equal,
        "!=": not is_equal,
        ">": version > bound and not (given and is_equal),
        ">=": version >= bound,
        "<": version < bound,
        "<=": version <= bound or is_equal,
        "~": starts_alike(0 if given == 3 and not any(bound.numbers) else min(given, 2)),
        "^": starts_alike(min(given, first_nonzero + 1)),
    }[operator]
