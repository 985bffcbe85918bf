"""Checks that data from a file, such as a kubeconfig or a snapshot, has the types that its readers expect."""

import re
from typing import Any, NamedTuple

_NAMES = {dict: "a map", list: "a list", str: "text", bool: "a boolean", int: "a number", float: "a number"}


class Map(NamedTuple):
    """A map. Keys that are in neither `needs` nor `may_have` must have the shape `others`; None forbids them."""

    needs: dict[str, "Shape"] = {}  # noqa: RUF012 (never changed)
    may_have: dict[str, "Shape"] = {}  # noqa: RUF012
    others: "Shape | None" = object


class ListOf(NamedTuple):
    items: "Shape"


class OrNull(NamedTuple):
    shape: "Shape"


# `object` fits anything, and a frozenset lists the strings to choose from.
Shape = type | frozenset[str] | Map | ListOf | OrNull


class ShapeError(NamedTuple):
    """Where a value departs from its shape, and how. The reason never quotes a value, which may be secret."""

    path: tuple[str | int, ...]
    reason: str


def type_name(value: Any) -> str:
    return _NAMES.get(type(value), "null")


def shape_error(value: Any, shape: Shape) -> ShapeError | None:
    """Returns the first place where `value` does not have the shape, if there is one."""
    if isinstance(shape, Map):
        return _map_error(value, shape) if type(value) is dict else _wrong_type(value, dict)
    if isinstance(shape, ListOf):
        return _list_error(value, shape) if type(value) is list else _wrong_type(value, list)
    if isinstance(shape, OrNull):
        return None if value is None else shape_error(value, shape.shape)
    if isinstance(shape, frozenset):
        fits = type(value) is str and value in shape
        return None if fits else ShapeError((), f"expected one of {', '.join(sorted(filter(None, shape)))}")
    return None if shape is object or type(value) is shape else _wrong_type(value, shape)


def _wrong_type(value: Any, expected: type) -> ShapeError:
    advice = "; put it in quotes" if expected is str and isinstance(value, int | float) else ""
    return ShapeError((), f"expected {_NAMES[expected]}, found {type_name(value)}{advice}")


def _map_error(value: dict[str, Any], shape: Map) -> ShapeError | None:
    needs, may_have, others = shape
    for key in needs:
        if key not in value:
            return ShapeError((), f"it lacks {key!r}")
    for key, item in value.items():
        expected = needs.get(key) or may_have.get(key) or others
        if expected is None:
            return ShapeError((key,), f"{_unknown(key)}; the keys here are {', '.join(needs | may_have)}")
        if found := shape_error(item, expected):
            return ShapeError((key, *found.path), found.reason)
    return None


def _unknown(key: str) -> str:
    """A missing colon can turn a credential into a key, so only a key that looks like a field name is quoted."""
    return f"unknown key {key!r}" if re.fullmatch(r"[A-Za-z_-]{1,30}", key) else "an unknown key"


def _list_error(value: list[Any], shape: ListOf) -> ShapeError | None:
    for index, item in enumerate(value):
        if found := shape_error(item, shape.items):
            return ShapeError((index, *found.path), found.reason)
    return None
