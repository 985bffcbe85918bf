"""Merges an atomic list three ways, for when another manager added items and the manifest has changed too."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from kubedrift.fields.alignment import align
from kubedrift.fields.values import canonical, contains, find_in_order, weave


class Pool:
    """The items of a list, indexed by their content so that a match can be found quickly. Each can be taken once."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items
        # OrderedDict finds its first entry at once. A plain dict would scan past all the deleted ones each time.
        self._by_key: defaultdict[Hashable, OrderedDict[int, None]] = defaultdict(OrderedDict)
        for index, item in enumerate(items):
            for key in (canonical(item), *_index_keys(item)):
                self._by_key[key][index] = None

    @property
    def left(self) -> list[int]:
        """Returns the indexes of the items that have not been taken."""
        return list(self._by_key[()])

    def take_equal(self, wanted: Any) -> int | None:
        """Takes the first item that equals `wanted`, and returns its index, or None."""
        return self._take(next(iter(self._by_key[canonical(wanted)]), None))

    def take_containing(self, wanted: Any) -> int | None:
        """Takes the first item that contains `wanted`, and returns its index, or None.

        Such an item has all the index keys of `wanted`, so only the items with the rarest of those keys are checked.
        """
        candidates = min((self._by_key[key] for key in _index_keys(wanted)), key=len)
        return self._take(next((index for index in candidates if contains(self._items[index], wanted)), None))

    def _take(self, index: int | None) -> int | None:
        if index is not None:
            for key in (canonical(self._items[index]), *_index_keys(self._items[index])):
                del self._by_key[key][index]
        return index


def _index_keys(item: Any) -> set[Hashable]:
    """Returns a (field name, value) key for each scalar in the item, and the key `()`, which every item has."""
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
    """One item of the merged list, given as its index in each of the three lists, or None where it is missing."""

    expected: int | None
    live: int | None
    deployed: int | None


def merge_three_ways(deployed: list[Any], expected: list[Any], live: list[Any]) -> list[Slot] | None:
    """Returns the expected items, with the items that others added to the live list kept in their positions.

    `deployed` is the list as it was last deployed. Returns None if additions cannot be told from edits.
    """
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
    """Takes the live item that matches a deployed item, and returns its index, or None if it is gone."""
    index = live.take_equal(deployed_item)
    return live.take_containing(deployed_item) if index is None else index
