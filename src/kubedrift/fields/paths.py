"""Paths into an object, and their written form: `spec.ports[port=80,protocol=TCP].name`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.objects import ABSENT

_PLAIN_FIELD = re.compile(r"[A-Za-z0-9_-]+")
_PLAIN_KEY_VALUE = re.compile(r'[^\s,\[\]"*\\\x00-\x1f\x7f-\x9f]+')


class Key(NamedTuple):
    """Identifies an item of a keyed list. Keys can repeat, so `nth` counts the earlier items with the same key."""

    pairs: tuple[tuple[str, str], ...]
    nth: int = 0


Step = str | int | Key
Path = tuple[Step, ...]


@dataclass(slots=True)
class Cursor:
    """A position in an object while it is being walked: the path, and the schemas there and one level up."""

    schema: Schema
    path: Path = ()
    parent: Schema = UNKNOWN

    def into(self, step: Step) -> "Cursor":
        schema = self.schema.child(step) if isinstance(step, str) else self.schema.items
        return Cursor(schema, (*self.path, step), self.schema)


def key_text(value: Any) -> str:
    """Returns the value of a key field as text."""
    return value if isinstance(value, str) else json.dumps(value)


def item_keys(items: list[Any], schema: Schema) -> list[Key]:
    """Returns the key of each item of a keyed list. An omitted key field counts as its default."""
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
    # Only built-in types have a schema name, and they treat an empty string as an omitted field.
    if value is None or (value == "" and schema.name):
        return schema.child(name).default
    return value


def schema_at(schema: Schema, path: Path) -> Schema:
    """Returns the schema of the value at `path`."""
    for step in path:
        schema = schema.child(step) if isinstance(step, str) else schema.items
    return schema


def format_path(path: Path) -> str:
    """Returns the path as reports print it."""
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if isinstance(step, Key):
        return "[" + ",".join(f"{name}={_format_key_value(value)}" for name, value in step.pairs) + "]"
    return f".{step}" if _PLAIN_FIELD.fullmatch(step) else f"[{json.dumps(step, ensure_ascii=False)}]"


def _format_key_value(value: str) -> str:
    return value if _PLAIN_KEY_VALUE.fullmatch(value) else json.dumps(value, ensure_ascii=False)


class Navigator:
    """Looks up paths in one value. Each keyed list is indexed once, however many paths lead through it."""

    def __init__(self, root: Any, schema: Schema = UNKNOWN) -> None:
        self.root, self._schema = root, schema
        self._indexes: dict[int, dict[Key, int]] = {}

    def over(self, root: Any) -> "Navigator":
        """Returns a navigator for another value of the same schema."""
        return Navigator(root, self._schema)

    def walk(self, path: Path) -> Iterator[tuple[str | int, Any]]:
        """Yields the field name or list index, and the value, at each step of `path`, for as far as the path exists."""
        value, schema = self.root, self._schema
        for step in path:
            position: str | int | None
            if isinstance(step, str):
                position = step if isinstance(value, dict) and step in value else None
                schema = schema.child(step)
            else:
                position = self._index(value, step, schema) if isinstance(value, list) else None
                schema = schema.items
            if position is None:
                return
            value = value[position]
            yield position, value

    def get(self, path: Path) -> Any:
        """Returns the value at `path`, or ABSENT."""
        values = [self.root, *(value for _, value in self.walk(path))]
        return values[-1] if len(values) > len(path) else ABSENT

    def items_by_name(self, path: Path) -> dict[str, Any]:
        """Returns the items of the keyed list at `path`, under the names that a `reorder` change gives them."""
        items, schema = self.get(path), schema_at(self._schema, path)
        names = (",".join(value for _, value in key.pairs) for key in item_keys(items, schema))
        return dict(zip(names, items, strict=True))

    def _index(self, items: list[Any], step: int | Key, schema: Schema) -> int | None:
        if isinstance(step, int):
            return step if step < len(items) else None
        if id(items) not in self._indexes:
            self._indexes[id(items)] = {key: index for index, key in enumerate(item_keys(items, schema))}
        return self._indexes[id(items)].get(step)


class PathSet:
    """A set of paths that can be searched for ancestors and descendants."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = set(paths)
        self._ancestors = {path[:depth] for path in self._paths for depth in range(len(path))}

    def overlaps(self, path: Path) -> bool:
        """Checks whether `path` is at, above or below any path in the set."""
        return path in self._ancestors or any(path[:depth] in self._paths for depth in range(len(path) + 1))
