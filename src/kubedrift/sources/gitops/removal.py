"""Removes the places that a JSON Pointer or a jq expression names. The object that is given is never changed."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from kubedrift.fields.values import same
from kubedrift.objects import Object
from kubedrift.sources.gitops.jq_syntax import Node

_Place = tuple[str | int, ...]
_Outputs = Iterator[tuple[_Place, Any]]  # The place of a computed value has no meaning.

_TYPES = {type(None): "null", bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
_TYPE_ORDER = ("null", "boolean", "number", "string", "array", "object")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_STEPS = 200_000


class _TooManyStepsError(Exception):
    pass


def without_pointer(pointer: str, body: Object) -> Object:
    """Removes one place, if it exists. A negative index counts from the end, as in both tools."""
    place: list[str | int] = []
    value: Any = body
    for text in pointer.split("/")[1:]:
        step: str | int = text.replace("~1", "/").replace("~0", "~")
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", text) and -len(value) <= int(text) < len(value):
            step = int(text) % len(value)
        elif not isinstance(value, dict) or step not in value:
            return body
        place.append(step)
        value = value[step]
    return dict(_without(body, [tuple(place)])) if place else body


def without_matches(expression: Node, body: Object) -> Object:
    """Does what jq's `del` does. If the expression fails on this object, nothing is removed, as in Argo CD."""
    try:
        places = [place for place, _ in _Evaluation().outputs(expression, (), body)]
    except (TypeError, RecursionError, _TooManyStepsError):
        return body
    return body if () in places else dict(_without(body, places))


def _without(value: Any, places: list[_Place]) -> Any:
    if not places or not isinstance(value, dict | list):
        return value
    below: dict[str | int, list[_Place]] = {}
    for place in places:
        below.setdefault(place[0], []).append(place[1:])
    rest = {
        step: _without(inner, below.get(step, [])) for step, inner in _entries(value) if () not in below.get(step, ())
    }
    return rest if isinstance(value, dict) else list(rest.values())


def _entries(value: Any) -> Iterator[tuple[Any, Any]]:
    if not isinstance(value, dict | list):
        raise TypeError
    return iter(value.items()) if isinstance(value, dict) else enumerate(value)


class _Evaluation:
    """Runs one jq expression on one object. An error of jq's is a TypeError."""

    def __init__(self) -> None:
        self._steps = 0

    def outputs(self, node: Node, place: _Place, value: Any) -> _Outputs:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooManyStepsError
        first, second = (*node.operands, node, node)[:2]
        match node.name:
            case ".":
                yield place, value
            case "..":
                yield place, value
                below = _entries(value) if isinstance(value, dict | list) else ()
                yield from (output for step, inner in below for output in self.outputs(node, (*place, step), inner))
            case "|":
                for output in self.outputs(first, place, value):
                    yield from self.outputs(second, *output)
            case ",":
                yield from self.outputs(first, place, value)
                yield from self.outputs(second, place, value)
            case "//":
                found = [output for output in self.outputs(first, place, value) if _is_true(output[1])]
                yield from found or self.outputs(second, place, value)
            case "field" | "iterate":
                for outer, holder in self.outputs(first, place, value):
                    entries = _entries(holder) if node.name == "iterate" else [_field(holder, node.value)]
                    yield from (((*outer, step), inner) for step, inner in entries)
            case "try":
                with suppress(TypeError):
                    yield from self.outputs(first, place, value)
            case "select":
                yield from ((place, value) for verdict in self._values(first, value) if _is_true(verdict))
            case _:
                yield from ((place, result) for result in self._computed(node, value))

    def _values(self, node: Node, value: Any) -> Iterator[Any]:
        return (result for _, result in self.outputs(node, (), value))

    def _computed(self, node: Node, value: Any) -> Iterator[Any]:
        match node.name, node.operands:
            case "literal", _:
                yield node.value
            case "test", _:
                yield node.value.is_found_in(_text(value))
            case "array", [inner]:
                yield list(self._values(inner, value))
            case "map", [inner]:
                yield [result for _, item in _entries(value) for result in self._values(inner, item)]
            case "IN", [inner]:
                yield any(same(value, option) for option in self._values(inner, value))
            case "any" | "all", operands:
                items = self._values(operands[0], value) if len(operands) > 1 else (v for _, v in _entries(value))
                verdicts = (v for item in items for v in (self._values(operands[-1], item) if operands else [item]))
                yield (any if node.name == "any" else all)(map(_is_true, verdicts))
            case "and" | "or", [left, right]:
                for verdict in map(_is_true, self._values(left, value)):
                    is_decided = verdict == (node.name == "or")
                    yield from [verdict] if is_decided else map(_is_true, self._values(right, value))
            case name, [left, right]:
                yield from (_compare(name, a, b) for b in self._values(right, value) for a in self._values(left, value))
            case name, [argument]:
                yield from (_FUNCTIONS[name](value, given) for given in self._values(argument, value))
            case name, _ if name != "empty":
                yield _FUNCTIONS[name](value)


def _field(holder: Any, step: Any) -> tuple[str | int, Any]:
    if isinstance(step, str) and isinstance(holder, dict | None):
        return step, (holder or {}).get(step)
    if type(step) is not int or not isinstance(holder, list | None):
        raise TypeError
    index = step + len(holder or ()) if step < 0 else step
    return index, holder[index] if holder and 0 <= index < len(holder) else None


def _is_true(value: Any) -> bool:
    return value is not None and value is not False


def _type(value: Any) -> str:
    return _TYPES.get(type(value), "object")


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _compare(name: str, left: Any, right: Any) -> bool:
    if name not in _ORDERINGS:
        return same(left, right) == (name == "==")
    return bool(_ORDERINGS[name](*((_TYPE_ORDER.index(_type(side)), side) for side in (left, right))))


def _contains(value: Any, part: Any, *, is_outermost: bool = True) -> bool:
    if _type(value) != _type(part):
        if is_outermost:
            raise TypeError
        return False
    if isinstance(value, dict):
        return all(name in value and _contains(value[name], part[name], is_outermost=False) for name in part)
    if isinstance(value, list):
        return all(any(_contains(item, wanted, is_outermost=False) for item in value) for wanted in part)
    return part in value if isinstance(value, str) else same(value, part)


def _has(value: Any, step: Any) -> bool:
    name, _ = _field(value, step)
    return value is not None and name == step and any(step == present for present, _ in _entries(value))


def _index(value: Any, part: Any) -> int | None:
    if isinstance(value, str):
        return value.index(part) if _text(part) in value else None
    if not isinstance(value, list | None):
        raise TypeError
    run = part if isinstance(part, list) else [part]
    return next((at for at in range(len(value or ())) if run and value and same(value[at : at + len(run)], run)), None)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "not": lambda value: not _is_true(value),
    "length": lambda value: 0 if value is None else abs(value) if _type(value) == "number" else len(value),
    "type": _type,
    "keys": lambda value: sorted(step for step, _ in _entries(value)),
    "ascii_downcase": lambda value: re.sub("[A-Z]+", lambda letters: letters[0].lower(), _text(value)),
    "startswith": lambda value, start: _text(value).startswith(_text(start)),
    "endswith": lambda value, end: _text(value).endswith(_text(end)),
    "contains": _contains,
    "has": _has,
    "index": _index,
}
