"""Carries the step from one stored form of an object to another over to the manifest that states it."""

from typing import Any, NamedTuple

from kubedrift.adopt.editor.pairing import origins
from kubedrift.fields.lists import by_key, order_matters, steps_of
from kubedrift.fields.paths import Path, Step
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import find_in_order, same, weave
from kubedrift.objects import ABSENT, Object


class NewField(NamedTuple):
    """A field that the manifest did not state, or that is now empty. It may be deleted from its holder."""

    holder: Object
    name: str
    path: Path


def carry_over(stated: Object, normalized: Object, intended: Object, schema: Schema) -> tuple[Object, list[NewField]]:
    """`stated`, which settles to `settled`, changed only where `intended` differs from that."""
    carrier = _Carrier()
    return carrier.carry(stated, normalized, intended, _Place((), schema, UNKNOWN)), carrier.new_fields


class _Place(NamedTuple):
    path: Path
    schema: Schema
    parent: Schema

    def into(self, step: Step) -> "_Place":
        schema = self.schema.child(step) if isinstance(step, str) else self.schema.items
        return _Place((*self.path, step), schema, self.schema)


class _Carrier:
    def __init__(self) -> None:
        self.new_fields: list[NewField] = []  # Each after those inside it.

    def carry(self, stated: Any, normalized: Any, intended: Any, place: _Place) -> Any:
        if same(normalized, intended):
            return stated
        if not isinstance(intended, dict | list):
            return intended
        shape = type(intended)
        was_implied = stated is ABSENT and isinstance(normalized, shape)
        sides = [side if isinstance(side, shape) else shape() for side in (stated, normalized, intended)]
        walk: Any = self._map if shape is dict else self._atomic if place.schema.list_type == "atomic" else self._keyed
        result = walk(*sides, place)
        return ABSENT if was_implied and intended and not result else result

    def _map(self, stated: Object, normalized: Object, intended: Object, place: _Place) -> Object:
        result: Object = {}
        for name in stated | intended:
            before = stated.get(name, ABSENT)
            value = self.carry(before, normalized.get(name, ABSENT), intended.get(name, ABSENT), place.into(name))
            if value is ABSENT:
                continue
            result[name] = value
            if before is ABSENT or (before and value in ({}, [])):
                self.new_fields.append(NewField(result, name, (*place.path, name)))
        return result

    def _keyed(self, stated: list[Any], normalized: list[Any], intended: list[Any], place: _Place) -> list[Any]:
        written, before, after = (by_key(items, place.schema) for items in (stated, normalized, intended))
        steps = steps_of(written, place.schema) | steps_of(after, place.schema)
        items = {
            key: self.carry(written.get(key, ABSENT), before.get(key, ABSENT), after.get(key, ABSENT), place.into(step))
            for key, step in steps.items()
        }
        if order_matters(place.parent, place.path[-1]):
            order = weave(after, written, list(written))
        else:
            order = weave(written, after, list(after))
        return [items[key] for key in order if items[key] is not ABSENT]

    def _atomic(self, stated: list[Any], normalized: list[Any], intended: list[Any], place: _Place) -> list[Any]:
        # What a controller or admission added is settled, and not stated.
        places = range(len(stated)) if len(stated) == len(normalized) else find_in_order(normalized, stated)
        written = dict(zip(origins(normalized, stated) if places is None else places, stated, strict=True))
        items = []
        for index, (origin, item) in enumerate(zip(origins(normalized, intended), intended, strict=True)):
            sides = (ABSENT, ABSENT) if origin is None else (written.get(origin, ABSENT), normalized[origin])
            if sides[0] is ABSENT and not same(sides[1], item):
                sides = (ABSENT, ABSENT)
            items.append(self.carry(*sides, item, place.into(index)))
        return [item for item in items if item is not ABSENT]
