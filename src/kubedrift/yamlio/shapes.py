"""Checks that data from a file has the types that its readers take for granted."""

from typing import Any, NamedTuple

_NAMES = {dict: "a map", list: "a list", str: "text", bool: "a boolean", int: "a number", float: "a number"}


class Map(NamedTuple):
    """A map. Keys that are named neither in `needs` nor in `may_have` have the shape `others`."""

    needs: dict[str, "Shape"] = {}  # noqa: RUF012 (never changed)
    may_have: dict[str, "Shape"] = {}  # noqa: RUF012
    others: "Shape" = object


class ListOf(NamedTuple):
    items: "Shape"


class OrNull(NamedTuple):
    shape: "Shape"


# `object` fits anything, and a set holds the words to choose from.
Shape = type | frozenset[str] | Map | ListOf | OrNull


class Misfit(NamedTuple):
    """The reason never quotes a value."""

    path: tuple[str | int, ...]
    reason: str


def type_name(value: Any) -> str:
    return _NAMES.get(type(value), "null")


def misfit(value: Any, shape: Shape) -> Misfit | None:
    """The first place where `value` does not have the shape."""
    if isinstance(shape, Map):
        return _map_misfit(value, shape) if type(value) is dict else _wrong_type(value, dict)
    if isinstance(shape, ListOf):
        return _list_misfit(value, shape) if type(value) is list else _wrong_type(value, list)
    if isinstance(shape, OrNull):
        return None if value is None else misfit(value, shape.shape)
    if isinstance(shape, frozenset):
        fits = type(value) is str and value in shape
        return None if fits else Misfit((), f"expected one of {', '.join(sorted(filter(None, shape)))}")
    return None if shape is object or type(value) is shape else _wrong_type(value, shape)


def _wrong_type(value: Any, expected: type) -> Misfit:
    advice = "; put it in quotes" if expected is str and isinstance(value, int | float) else ""
    return Misfit((), f"expected {_NAMES[expected]}, found {type_name(value)}{advice}")


def _map_misfit(value: dict[str, Any], shape: Map) -> Misfit | None:
    needs, may_have, others = shape
    for key in needs:
        if key not in value:
            return Misfit((), f"it lacks {key!r}")
    for key, item in value.items():
        if found := misfit(item, needs.get(key) or may_have.get(key) or others):
            return Misfit((key, *found.path), found.reason)
    return None


def _list_misfit(value: list[Any], shape: ListOf) -> Misfit | None:
    for index, item in enumerate(value):
        if found := misfit(item, shape.items):
            return Misfit((index, *found.path), found.reason)
    return None
