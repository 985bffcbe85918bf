"""Puts live values in the place of the text that a manifest has for values that it does not give."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.differ.meaning import StandIn, Unstated
from kubedrift.fields.paths import Cursor, Path, item_keys
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import DIFFERED, NOT_SAVED, Place, leaves, same
from kubedrift.knowledge.alternatives import ALTERNATIVES
from kubedrift.knowledge.applying import MOUNTS, VOLUMES
from kubedrift.objects import ABSENT, Object, dig

# The entries of these maps are independent, so the others can be written while one of them is not known.
_INDEPENDENT_ENTRIES = frozenset({"data", "labels", "annotations"})


class Slot(NamedTuple):
    """A place in a manifest whose text stands for another value."""

    reason: StandIn
    tool: str
    # Given the live value, or ABSENT, this returns the value to write. It returns ABSENT if there is none.
    value_for: Callable[[Any], Any]

    def value(self, live: Any) -> Any:
        """Works like `value_for`, but also takes a snapshot's markers, which say whether the real value fitted."""
        if live == NOT_SAVED:
            return live
        return ABSENT if any(part == DIFFERED for _, part in leaves(live)) else self.value_for(live)


def fill(body: Object, live: Object, schema: Schema, slots: dict[Place, Slot]) -> tuple[Object, list[Unstated]]:
    """Returns the body with a value in each slot. Where none is known, that part stays as it is in `live`."""
    filler = _Filler(slots)
    filled = filler.walk(body, live, Cursor(schema), ())
    if mounts := _mounts_of_missing_volumes(body, filler.found):
        filler = _Filler(slots | mounts)
        filled = filler.walk(body, live, Cursor(schema), ())
    return filled, filler.found


def _mounts_of_missing_volumes(body: Object, found: list[Unstated]) -> dict[Place, Slot]:
    """Returns a slot for each mount of a volume that cannot be written, since the server would refuse the mount."""
    missing = {
        dig(difference.desired, "name"): Slot(reason, tool, lambda _: ABSENT)
        for difference, reason, tool, _ in found
        if difference.op == "add" and difference.path[-2:-1] == (VOLUMES,)
    }
    names = ((place, name) for place, name in leaves(body) if name in missing and place[-1] == "name")
    return {place[:-1]: missing[name] for place, name in names if len(place) > 2 and place[-3] in MOUNTS}


class _Filler:
    def __init__(self, slots: dict[Place, Slot]) -> None:
        self._slots = slots
        self._above = {place[:depth]: slot for place, slot in slots.items() for depth in range(len(place) + 1)}
        self.found: list[Unstated] = []

    def walk(self, stated: Any, live: Any, cursor: Cursor, place: Place) -> Any:
        if place not in self._above:
            return stated
        if slot := self._slots.get(place):
            value = slot.value(live)
            if value is ABSENT or (live is not ABSENT and same(value, live)):
                return self._leave(stated, live, cursor.path, slot, fits=value is not ABSENT)
            return value
        start, is_new = len(self.found), not isinstance(live, type(stated))
        if isinstance(stated, dict):
            filled: Any = self._map(stated, {} if is_new else live, cursor, place)
            is_bare_item = len(filled) == 1 and bool(place) and isinstance(place[-1], int)
            ruled_out = None if is_new else ALTERNATIVES.get(cursor.schema.name)
            is_swapped = ruled_out and any(ruled_out(live, name) for name in stated.keys() - filled.keys())
            is_whole = is_bare_item or is_swapped or (is_new and place[-1] not in _INDEPENDENT_ENTRIES)
        else:
            filled = self._list(stated, [] if is_new else live, cursor, place)
            is_whole = not cursor.schema.keys
        # These would mean something else without one of their parts: a new map, a list without keys, an item
        # that has only its name left, and a struct in which another field has taken the place of the missing one.
        if is_whole and any(entry.difference.op == "add" for entry in self.found[start:]):
            del self.found[start:]
            return self._leave(stated, live, cursor.path, self._above[place], fits=False)
        return filled

    def _leave(self, stated: Any, live: Any, path: Path, slot: Slot, *, fits: bool) -> Any:
        difference = Difference("add" if live is ABSENT else "replace", path, live, stated, path)
        self.found.append(Unstated(difference, slot.reason, slot.tool, fits))
        return live

    def _map(self, stated: Object, live: Object, cursor: Cursor, place: Place) -> Object:
        fields = ((k, self.walk(v, live.get(k, ABSENT), cursor.into(k), (*place, k))) for k, v in stated.items())
        return {name: value for name, value in fields if value is not ABSENT}

    def _list(self, stated: list[Any], live: list[Any], cursor: Cursor, place: Place) -> list[Any]:
        pairs, items = self._pair_items(stated, live, cursor.schema, place), []
        stated_keys, live_keys = item_keys(stated, cursor.schema), item_keys(live, cursor.schema)
        for index, item in enumerate(stated):
            at = pairs.get(index)
            if at is None:
                step, live_item = stated_keys[index] if cursor.schema.keys else index, ABSENT
            else:
                step, live_item = live_keys[at] if cursor.schema.keys else at, live[at]
            items.append(self.walk(item, live_item, cursor.into(step), (*place, index)))
        return [item for item in items if item is not ABSENT]

    def _pair_items(self, stated: list[Any], live: list[Any], schema: Schema, place: Place) -> dict[int, int]:
        """Maps the index of each stated item to that of its live item. The surest evidence is used first."""
        stated_keys, live_keys = item_keys(stated, schema), item_keys(live, schema)

        def has_known_key(index: int) -> bool:
            return bool(schema.keys) and not any((*place, index, key) in self._slots for key in schema.keys)

        def is_same_item(index: int, at: int) -> bool:
            if has_known_key(index):
                return stated_keys[index] == live_keys[at]
            return (*place, index) not in self._above and self._fits(stated[index], live[at], (*place, index))

        def could_be(index: int, at: int) -> bool:
            return not has_known_key(index) and self._fits(stated[index], live[at], (*place, index))

        def is_edited(index: int, at: int) -> bool:
            if has_known_key(index):
                return False
            if isinstance(stated[index], dict) and "name" in stated[index] and isinstance(live[at], dict):
                return self._fits(stated[index]["name"], live[at].get("name", ABSENT), (*place, index, "name"))
            return index == at and len(stated) == len(live)

        pairs: dict[int, int] = {}
        free = list(range(len(live)))
        for matches in (is_same_item, could_be, is_edited):
            for index in range(len(stated)):
                if index not in pairs and (at := next((at for at in free if matches(index, at)), None)) is not None:
                    pairs[index] = at
                    free.remove(at)
        return pairs

    def _fits(self, stated: Any, live: Any, place: Place) -> bool:
        """Tells whether the live value has all that is stated. It may have more, such as defaults."""
        if slot := self._slots.get(place):
            return live is not ABSENT and same(slot.value(live), live)
        if isinstance(stated, dict) and isinstance(live, dict):
            return all(self._fits(value, live.get(name, ABSENT), (*place, name)) for name, value in stated.items())
        if isinstance(stated, list) and isinstance(live, list) and len(stated) == len(live):
            return all(self._fits(item, live[index], (*place, index)) for index, item in enumerate(stated))
        return same(stated, live)
