"""Collects the problems and unverified reasons that come up while an object is normalized."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, NamedTuple

from kubedrift.fields.paths import format_path

LinkedPath = tuple[Any, ...]
"""A path as nested pairs, `(parent's path, step)`, with `()` as the root. Extending it copies nothing."""


class Problem(NamedTuple):
    """Something that the server would reject. The message never holds a value."""

    path: tuple[str | int, ...]
    message: str
    unknown_field: bool = False


class Notes:
    """What the normalizers found while they walked one object."""

    __slots__ = ("free_form", "gated", "guessed", "problems", "unverified_reasons")

    def __init__(self) -> None:
        self.unverified_reasons: list[str] = []
        self.problems: list[Problem] = []
        self.free_form = False  # This is true if the schema leaves the type of some value open.
        self.gated: list[tuple[str | int, ...]] = []  # These fields are set, but a feature gate may disable them.
        self.guessed: list[tuple[str | int, ...]] = []  # These fields have a default that this release may lack.

    def unverified(self, path: LinkedPath, reason: str) -> None:
        """Records why the server might store something else at `path`."""
        self.unverified_reasons.append(f"{format_path(flatten(path))}: {reason}")

    def invalid(self, path: LinkedPath, message: str) -> None:
        self.problems.append(Problem(flatten(path), message))

    def wrong_type(self, path: LinkedPath, expected: str, value: Any) -> None:
        found = _TYPE_NAMES.get(type(value), "another type")
        advice = ": put it in quotes" if expected == "a string" and isinstance(value, int | float) else ""
        self.invalid(path, f"expected {expected}, found {found}{advice}")

    def unknown_field(self, path: LinkedPath, known: Iterable[str]) -> None:
        """Records a field that the schema lacks, and suggests the most similar known field."""
        name = str(path[1])
        by_lower_case = {field.lower(): field for field in known}
        nearest = get_close_matches(name.lower(), by_lower_case, n=1)
        hint = f'; did you mean "{by_lower_case[nearest[0]]}"?' if nearest else ""
        self.problems.append(Problem(flatten(path), f'unknown field "{name}"{hint}', unknown_field=True))


Normalizer = Callable[[Any, LinkedPath, Notes], Any]
"""Returns a copy of a value as the server would store it, or ABSENT if the value has the wrong type."""

_TYPE_NAMES: dict[type, str] = {
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "a map",
}


def flatten(path: LinkedPath) -> tuple[str | int, ...]:
    """Converts a linked path to a flat tuple of steps."""
    steps = []
    while path:
        path, step = path
        steps.append(step)
    return tuple(reversed(steps))


def copied(value: Any) -> Any:
    """Returns a deep copy of a JSON value."""
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return [copied(item) for item in value] if isinstance(value, list) else value
