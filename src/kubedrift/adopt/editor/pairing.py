"""Matches the items of an edited list to the original items, so that moved and edited items keep their text."""

from collections import defaultdict, deque
from typing import Any

from kubedrift.fields.values import canonical

_MAX_PAIRS_TO_SCORE = 250_000


def origins(old: list[Any], new: list[Any]) -> list[int | None]:
    """Returns, for each new item, the index of the old item that it came from, or None if it was added."""
    found: list[int | None] = [None] * len(new)
    before, after = list(map(canonical, old)), list(map(canonical, new))
    # Match the common start and end first. Otherwise the wrong one of two equal items could count as removed.
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if before[i] != after[i]), shortest)
    tail = next((i for i in range(shortest - head) if before[-1 - i] != after[-1 - i]), shortest - head)
    found[:head], found[len(new) - tail :] = range(head), range(len(old) - tail, len(old))
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for index in range(head, len(old) - tail):
        waiting[before[index]].append(index)
    for index in range(head, len(new) - tail):
        if equal := waiting[after[index]]:
            found[index] = equal.popleft()
    free = {index for indexes in waiting.values() for index in indexes}
    _pair_similar_maps(old, new, found, free)
    previous = -1
    for index, item in enumerate(new):
        if found[index] is None and previous + 1 in free and not isinstance(item, dict):
            found[index] = previous + 1
            free.remove(previous + 1)
        previous = previous if (origin := found[index]) is None else origin
    return found


def _pair_similar_maps(old: list[Any], new: list[Any], found: list[int | None], free: set[int]) -> None:
    """Matches the remaining maps, the most similar first. Updates `found`, and `free`, the unmatched old indexes."""
    unpaired = [index for index, origin in enumerate(found) if origin is None]
    pairs = [(i, j) for i in free for j in unpaired] if len(free) * len(unpaired) <= _MAX_PAIRS_TO_SCORE else []
    for unlikeness, _, i, j in sorted((-_likeness(old[i], new[j]), abs(i - j), i, j) for i, j in pairs):
        if unlikeness and i in free and found[j] is None:
            found[j] = i
            free.remove(i)


def _likeness(old: Any, new: Any) -> float:
    """Scores how similar two maps are. The same `name` outweighs everything else, and 0 means unrelated."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return 0
    shared = sum(new[key] == value for key, value in old.items() if key in new)
    if "name" in old and "name" in new:
        return shared + 1000 if old["name"] == new["name"] else shared
    return shared + 0.5 * bool(old.keys() & new.keys())
