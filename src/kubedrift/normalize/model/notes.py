"""What the model has to say about an object, beside its settled form."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, NamedTuple

from kubedrift.fields.paths import format_path

LinkedPath = tuple[Any, ...]
"""A path as nested pairs, `(parent's path, step)`, and `()` at the root: cheap to extend, and rarely read."""


class Problem(NamedTuple):
    """Something that the server would reject. The message never holds a value."""

    path: tuple[str | int, ...]
    message: str
    unknown_field: bool = False


class Notes:
    __slots__ = ("free_form", "gated", "guessed", "problems", "unverified_reasons")

    def __init__(self) -> None:
        self.unverified_reasons: list[str] = []
        self.problems: list[Problem] = []
        self.free_form = False  # Some value's type is not fixed by its schema.
        self.gated: list[tuple[str | int, ...]] = []  # Stated fields that a feature gate may switch off.
        self.guessed: list[tuple[str | int, ...]] = []  # Defaults that this release may not have.

    def unverified(self, path: LinkedPath, reason: str) -> None:
        self.unverified_reasons.append(f"{format_path(flatten(path))}: {reason}")

    def invalid(self, path: LinkedPath, message: str) -> None:
        self.problems.append(Problem(flatten(path), message))

    def wrong_type(self, path: LinkedPath, expected: str, value: Any) -> None:
        found = _TYPE_NAMES.get(type(value), "another type")
        advice = ": put it in quotes" if expected == "a string" and isinstance(value, int | float) else ""
        self.invalid(path, f"expected {expected}, found {found}{advice}")

    def unknown_field(self, path: LinkedPath, known: Iterable[str]) -> None:
        name = str(path[1])
        by_lower_case = {field.lower(): field for field in known}
        nearest = get_close_matches(name.lower(), by_lower_case, n=1)
        hint = f'; did you mean "{by_lower_case[nearest[0]]}"?' if nearest else ""
        self.problems.append(Problem(flatten(path), f'unknown field "{name}"{hint}', unknown_field=True))


Normalizer = Callable[[Any, LinkedPath, Notes], Any]
"""Returns a value as the server stores it, sharing nothing with the input; ABSENT for one of the wrong type."""

_TYPE_NAMES: dict[type, str] = {
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "a map",
}


def flatten(path: LinkedPath) -> tuple[str | int, ...]:
    steps = []
    while path:
        path, step = path
        steps.append(step)
    return tuple(reversed(steps))


def copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return [copied(item) for item in value] if isinstance(value, list) else value
