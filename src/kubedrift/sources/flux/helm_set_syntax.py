"""Reads the syntax of `helm --set`, which Flux uses for an entry of `valuesFrom` that has a `targetPath`."""

import re
from collections.abc import Iterator
from typing import Any

from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place
from kubedrift.objects import Object

_ASSIGNMENT = re.compile(
    r"(?s)(?P<key>(?:\\.|[^\\=,])*)=(?:\{(?P<list>(?:\\.|[^\\}])*)\},?|(?!\{)(?P<value>(?:\\.|[^\\,])*)\\?,?)"
)
_STEP = re.compile(r"(?s)(?P<name>(?:\\.|[^\\.\[])+)(?P<indexes>(?:\[[0-9]{1,5}\])*)(?:\.(?=.)|\Z)")
_WORDS = {"true": True, "false": False, "null": None, "0": 0}
_MAX_STEPS = 30  # This is Helm's own limit.


def assignments(target_path: str, text: str, *, is_literal: bool) -> Iterator[tuple[Place, Any]]:
    """Yields what an entry sets. A comma in the text starts another assignment. An error quotes nothing."""
    if is_literal:
        yield place_of(target_path), text
        return
    is_quoted = text[:1] in ("'", '"') and text[-1] == text[0]
    line, position = target_path + "=" + (text.strip("'\"") if is_quoted else text), 0
    read = _unescaped if is_quoted else _typed
    while position < len(line):
        if not (found := _ASSIGNMENT.match(line, position)):
            raise KubedriftError("it is read like `--set`, so a comma or a leading brace needs `literal: true`")
        items = found["list"] is not None and re.findall(r"(?s)((?:\\.|[^\\,])*),", found["list"] + ",")
        yield place_of(found["key"]), list(map(read, items)) if items else read(found["value"])
        position = found.end()


def place_of(key: str) -> Place:
    steps = list(_STEP.finditer(key))
    place: list[str | int] = []
    for step in steps:
        place.append(_unescaped(step["name"]))
        place += map(int, re.findall("[0-9]+", step["indexes"]))
    if not 0 < len(place) <= _MAX_STEPS or "".join(step[0] for step in steps) != key:
        raise KubedriftError("it names no valid path")
    return tuple(place)


def key_of(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else "." + re.sub(r"([\\.,=\[])", r"\\\1", step) for step in place)
    return "".join(steps)[1:]


def assign(values: Object, place: Place, value: Any) -> None:
    """Sets a value in place. As in Go, a list that has to grow is replaced, and so is no longer shared."""
    _assigned(values, place, value)


def _assigned(holder: Any, place: Place, value: Any) -> Any:
    if not place:
        return value
    step = place[0]
    if not isinstance(holder, (dict if isinstance(step, str) else list) | None):
        raise KubedriftError("its path leads through a value of another type")
    inside: Any = holder if holder is not None else {} if isinstance(step, str) else []
    if isinstance(step, int) and step >= len(inside):
        inside = inside + [None] * (step + 1 - len(inside))
    inside[step] = _assigned(inside.get(step) if isinstance(step, str) else inside[step], place[1:], value)
    return inside


def _unescaped(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text)


def _typed(written: str) -> Any:
    text = _unescaped(written)
    if re.fullmatch(r"(?:[-+][0-9]|[1-9])[0-9]{0,18}", text) and -(2**63) <= int(text) < 2**63:
        return int(text)
    return _WORDS.get(text.lower(), text)
