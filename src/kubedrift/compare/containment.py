"""Finds the list item that contains a given one, without trying them all."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable
from typing import Any

from kubedrift.compare.values import canonical, contains


class Pool:
    """The items of a list, each of which can be taken once. They are indexed by the values in them."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items
        # A plain dict would step over its deleted entries each time that it is read from the start.
        self._holders: defaultdict[Hashable, OrderedDict[int, None]] = defaultdict(OrderedDict)
        for index, item in enumerate(items):
            for mark in (canonical(item), *_marks(item)):
                self._holders[mark][index] = None

    @property
    def left(self) -> list[int]:
        return list(self._holders[()])

    def take_equal(self, wanted: Any) -> int | None:
        return self._take(next(iter(self._holders[canonical(wanted)]), None))

    def take_containing(self, wanted: Any) -> int | None:
        """Whatever contains `wanted` has all its marks, so the holders of the rarest one are the only candidates."""
        candidates = min((self._holders[mark] for mark in _marks(wanted)), key=len)
        return self._take(next((index for index in candidates if contains(self._items[index], wanted)), None))

    def _take(self, index: int | None) -> int | None:
        if index is not None:
            for mark in (canonical(self._items[index]), *_marks(self._items[index])):
                del self._holders[mark][index]
        return index


def _marks(item: Any) -> set[Hashable]:
    """Each scalar with the name of its field, and the empty mark that every item has."""
    marks: set[Hashable] = {()}
    pending = [("", item)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((name, member) for member in value)
        else:
            marks.add((name, value))
    return marks
