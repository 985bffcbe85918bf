"""An atomic list that somebody else added to, and that the manifest has changed since it was last deployed."""

from typing import Any, NamedTuple

from kubedrift.compare.alignment import align
from kubedrift.compare.containment import Pool
from kubedrift.compare.values import canonical, contains, find_in_order, weave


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
