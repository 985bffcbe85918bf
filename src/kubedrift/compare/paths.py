"""Paths into an object, and their written form: `spec.ports[port=80,protocol=TCP].name`."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from kubedrift.compare.schema import Schema

_PLAIN_FIELD = re.compile(r"[A-Za-z0-9_-]+")
_PLAIN_KEY_VALUE = re.compile(r'[^\s,\[\]"*\\\x00-\x1f\x7f-\x9f]+')


class Key(NamedTuple):
    """Names an item of a keyed list. Keys can repeat, so `nth` counts the earlier items with the same one."""

    pairs: tuple[tuple[str, str], ...]
    nth: int = 0


Step = str | int | Key
Path = tuple[Step, ...]


def key_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def item_keys(items: list[Any], schema: Schema) -> list[Key]:
    """The key of each item of a keyed list. A key field that is left out counts as its default."""
    seen: Counter[tuple[tuple[str, str], ...]] = Counter()
    keys = []
    for item in items:
        pairs = tuple(
            (name, key_text(value))
            for name in schema.keys
            if (value := _key_value(item, name, schema.items)) is not None
        )
        keys.append(Key(pairs, seen[pairs]))
        seen[pairs] += 1
    return keys


def _key_value(item: Any, name: str, schema: Schema) -> Any:
    value = item.get(name) if isinstance(item, dict) else None
    # Built-in types, which alone have names, cannot tell an empty string from an absent one.
    if value is None or (value == "" and schema.name):
        return schema.child(name).default
    return value


def format_path(path: Path) -> str:
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if isinstance(step, Key):
        return "[" + ",".join(f"{name}={_format_key_value(value)}" for name, value in step.pairs) + "]"
    return f".{step}" if _PLAIN_FIELD.fullmatch(step) else f"[{json.dumps(step, ensure_ascii=False)}]"


def _format_key_value(value: str) -> str:
    return value if _PLAIN_KEY_VALUE.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def positions(value: Any, path: Path, schema: Schema) -> tuple[str | int, ...]:
    """As much of `path` as exists in `value`, with each keyed item named by its index."""
    found: list[str | int] = []
    for step in path:
        if isinstance(step, str):
            if not isinstance(value, dict) or step not in value:
                break
            value, schema = value[step], schema.child(step)
            found.append(step)
            continue
        if not isinstance(value, list):
            break
        names: list[Key] | range = item_keys(value, schema) if isinstance(step, Key) else range(len(value))
        index = next((index for index, name in enumerate(names) if name == step), None)
        if index is None:
            break
        value, schema = value[index], schema.items
        found.append(index)
    return tuple(found)


def overlap(one: Path, other: Path) -> bool:
    """Is either path at or below the other?"""
    return one[: len(other)] == other[: len(one)]
