"""An atomic list that somebody else added to, and that the manifest has changed since it was last deployed."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from kubedrift.fields.alignment import align
from kubedrift.fields.values import canonical, contains, find_in_order, weave


class Pool:
    """The items of a list, each of which can be taken once. They are indexed by the values in them."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items
        # A plain dict would step over its deleted entries each time that it is read from the start.
        self._by_key: defaultdict[Hashable, OrderedDict[int, None]] = defaultdict(OrderedDict)
        for index, item in enumerate(items):
            for key in (canonical(item), *_index_keys(item)):
                self._by_key[key][index] = None

    @property
    def left(self) -> list[int]:
        return list(self._by_key[()])

    def take_equal(self, wanted: Any) -> int | None:
        return self._take(next(iter(self._by_key[canonical(wanted)]), None))

    def take_containing(self, wanted: Any) -> int | None:
        """Whatever contains `wanted` has all its keys, so the holders of the rarest one are the only candidates."""
        candidates = min((self._by_key[key] for key in _index_keys(wanted)), key=len)
        return self._take(next((index for index in candidates if contains(self._items[index], wanted)), None))

    def _take(self, index: int | None) -> int | None:
        if index is not None:
            for key in (canonical(self._items[index]), *_index_keys(self._items[index])):
                del self._by_key[key][index]
        return index


def _index_keys(item: Any) -> set[Hashable]:
    """Each scalar with the name of its field, and the empty key that every item has."""
    keys: set[Hashable] = {()}
    pending = [("", item)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((name, member) for member in value)
        else:
            keys.add((name, value))
    return keys


class Slot(NamedTuple):
    """One item of the merged list, by its index in each list that has it."""

    expected: int | None
    live: int | None
    deployed: int | None


def merge_three_ways(deployed: list[Any], expected: list[Any], live: list[Any]) -> list[Slot] | None:
    """The expected items, with the additions where they are now. None if additions cannot be told from edits."""
    additions = Pool(live)
    now_at = [_take(additions, item) for item in deployed]
    if None in now_at and find_in_order(live, expected) is None:
        return None
    was_at = {new: old for old, new in align(list(map(canonical, deployed)), list(map(canonical, expected)))}
    slots = []
    for new, item in enumerate(expected):
        old = was_at[new]
        index = None if old is None else now_at[old]
        if index is None or not contains(live[index], item):
            adopted = additions.take_containing(item)
            if adopted is not None:
                old, index = None, adopted
        slots.append(Slot(new, index, old))
    extras = [Slot(None, index, None) for index in additions.left]
    in_live_order = sorted((slot for slot in (*slots, *extras) if slot.live is not None), key=lambda s: s.live or 0)
    return weave(slots, extras, in_live_order)


def _take(live: Pool, deployed_item: Any) -> int | None:
    """The live index of a deployed item, if it is still there."""
    index = live.take_equal(deployed_item)
    return live.take_containing(deployed_item) if index is None else index
