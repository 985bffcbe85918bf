"""Changes a manifest as little as possible, so that the server would store an intended object for it."""

from typing import Any, NamedTuple

from kubedrift.adopt.editor.pairing import origins
from kubedrift.fields.lists import by_key, order_matters, steps_of
from kubedrift.fields.paths import Cursor, Path
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import find_in_order, same, weave
from kubedrift.objects import ABSENT, Object


class NewField(NamedTuple):
    """A field that the merge added or emptied. The caller may delete it from `holder` if it is only a default."""

    holder: Object
    name: str
    path: Path


def merge_into_manifest(
    stated: Object, normalized: Object, intended: Object, schema: Schema
) -> tuple[Object, list[NewField]]:
    """Returns `stated`, changed only where `intended` differs from `normalized`, the form in which it is stored."""
    merger = _Merger()
    return merger.merge(stated, normalized, intended, Cursor(schema)), merger.new_fields


class _Merger:
    def __init__(self) -> None:
        self.new_fields: list[NewField] = []  # A field comes after the fields inside it.

    def merge(self, stated: Any, normalized: Any, intended: Any, cursor: Cursor) -> Any:
        if same(normalized, intended):
            return stated
        if not isinstance(intended, dict | list):
            return intended
        shape = type(intended)
        was_implied = stated is ABSENT and isinstance(normalized, shape)
        sides = [side if isinstance(side, shape) else shape() for side in (stated, normalized, intended)]
        walk: Any = self._map if shape is dict else self._atomic if cursor.schema.list_type == "atomic" else self._keyed
        result = walk(*sides, cursor)
        return ABSENT if was_implied and intended and not result else result

    def _map(self, stated: Object, normalized: Object, intended: Object, cursor: Cursor) -> Object:
        result: Object = {}
        for name in stated | intended:
            before = stated.get(name, ABSENT)
            value = self.merge(before, normalized.get(name, ABSENT), intended.get(name, ABSENT), cursor.into(name))
            if value is ABSENT:
                continue
            result[name] = value
            if before is ABSENT or (before and value in ({}, [])):
                self.new_fields.append(NewField(result, name, (*cursor.path, name)))
        return result

    def _keyed(self, stated: list[Any], normalized: list[Any], intended: list[Any], cursor: Cursor) -> list[Any]:
        written, before, after = (by_key(items, cursor.schema) for items in (stated, normalized, intended))
        steps = steps_of(written, cursor.schema) | steps_of(after, cursor.schema)
        items = {
            key: self.merge(
                written.get(key, ABSENT), before.get(key, ABSENT), after.get(key, ABSENT), cursor.into(step)
            )
            for key, step in steps.items()
        }
        if order_matters(cursor.parent, cursor.path[-1]):
            order = weave(after, written, list(written))
        else:
            order = weave(written, after, list(after))
        return [items[key] for key in order if items[key] is not ABSENT]

    def _atomic(self, stated: list[Any], normalized: list[Any], intended: list[Any], cursor: Cursor) -> list[Any]:
        # Items that a controller or admission added are in `normalized`, but not in `stated`.
        places = range(len(stated)) if len(stated) == len(normalized) else find_in_order(normalized, stated)
        written = dict(zip(origins(normalized, stated) if places is None else places, stated, strict=True))
        items = []
        for index, (origin, item) in enumerate(zip(origins(normalized, intended), intended, strict=True)):
            sides = (ABSENT, ABSENT) if origin is None else (written.get(origin, ABSENT), normalized[origin])
            if sides[0] is ABSENT and not same(sides[1], item):
                sides = (ABSENT, ABSENT)
            items.append(self.merge(*sides, item, cursor.into(index)))
        return [item for item in items if item is not ABSENT]
