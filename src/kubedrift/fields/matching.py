"""Matches the items of an atomic list in the manifest, in the last deploy and in the cluster."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Hashable
from typing import Any, NamedTuple

from kubedrift.fields.alignment import align
from kubedrift.fields.values import canonical, contains, weave
from kubedrift.objects import dig

# The first of these fields that an item has identifies it.
_IDENTIFYING_FIELDS = (("metadata", "name"), ("name",), ("key",), ("host",), ("path",), ("id",), ("type",))
_LEAST_LIKENESS = 0.5
_MOST_PAIRS_TO_WEIGH = 2500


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
        return self.take(next(iter(self._by_key[canonical(wanted)]), None))

    def take_containing(self, wanted: Any) -> int | None:
        """Takes the first item that contains `wanted`, and returns its index, or None.

        Such an item has all the index keys of `wanted`, so only the items with the rarest of those keys are checked.
        """
        candidates = min((self._by_key[key] for key in _index_keys(wanted)), key=len)
        return self.take(next((index for index in candidates if contains(self._items[index], wanted)), None))

    def take(self, index: int | None) -> int | None:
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


class Matching(NamedTuple):
    slots: list[Slot]  # The expected items in order, with the live items that nobody deployed in their positions.
    is_complete: bool  # Every deployed item is still in the live list, perhaps edited.


def match_items(deployed: list[Any], expected: list[Any], live: list[Any]) -> Matching:
    """Matches three versions of a list. An item that was deployed and is no longer expected gets no slot.

    With no record of the last deploy, pass `expected` as `deployed`.
    """
    unmatched = Pool(live)
    now_at = [unmatched.take_equal(item) for item in deployed]
    now_at = [unmatched.take_containing(item) if at is None else at for item, at in zip(deployed, now_at, strict=True)]
    was_at = {new: old for old, new in align(list(map(canonical, deployed)), list(map(canonical, expected)))}
    slots = []
    for new, item in enumerate(expected):
        old = was_at[new]
        index = None if old is None else now_at[old]
        # Somebody may already have added what is new in the manifest.
        is_new = old is None or item != deployed[old]
        if is_new and (index is None or not contains(live[index], item)):
            adopted = unmatched.take_containing(item)
            old, index = (old, index) if adopted is None else (None, adopted)
        slots.append(Slot(new, index, old))
    _match_edited(deployed, live, now_at, unmatched, still_expected={slot.deployed for slot in slots})
    slots = [slot if slot.deployed is None else slot._replace(live=now_at[slot.deployed]) for slot in slots]
    extras = [Slot(None, index, None) for index in unmatched.left]
    in_live_order = sorted((slot for slot in (*slots, *extras) if slot.live is not None), key=lambda s: s.live or 0)
    return Matching(weave(slots, extras, in_live_order), None not in now_at)


def _match_edited(
    deployed: list[Any], live: list[Any], now_at: list[int | None], unmatched: Pool, still_expected: set[int | None]
) -> None:
    """Fills in `now_at` for the deployed items that have been edited in the live list."""
    missing, left = [old for old, index in enumerate(now_at) if index is None], set(unmatched.left)
    by_identity: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index in unmatched.left if missing else ():
        by_identity[_identity(live[index])].append(index)
    nameless = []
    for old in missing:
        if (identity := _identity(deployed[old])) is None:
            nameless += [old] if isinstance(deployed[old], dict) else []
        elif by_identity[identity]:
            left.remove(index := by_identity[identity].popleft())
            now_at[old] = unmatched.take(index)
    if len(nameless) * len(left) <= _MOST_PAIRS_TO_WEIGH:
        scores = sorted((-_likeness(deployed[old], live[i]), abs(old - i), old, i) for old in nameless for i in left)
        for score, _, old, index in scores:
            if -score >= _LEAST_LIKENESS and now_at[old] is None and index in left:
                now_at[old] = unmatched.take(index)
                left.remove(index)
    # Nothing identifies a plain value, so one that stands in the place of an expected value counts as an edit of it.
    for old in (old for old in missing if old in still_expected):
        previous = now_at[old - 1] if old else -1
        if (
            now_at[old] is None
            and previous is not None
            and previous + 1 in left
            and not isinstance(deployed[old], dict)
        ):
            now_at[old] = unmatched.take(previous + 1)
            left.remove(previous + 1)


def _identity(item: Any) -> Hashable | None:
    """Returns what an item keeps when it is edited: its name or the like, or the flag that a `--flag=value` sets."""
    if isinstance(item, str):
        return item.partition("=")[0] if "=" in item else None
    return next(((path, canonical(dig(item, *path))) for path in _IDENTIFYING_FIELDS if dig(item, *path)), None)


def _likeness(old: Any, new: Any) -> float:
    """Returns the share of the values in the map `old` that `new` has too."""
    wanted = _index_keys(old) - {()}
    return len(wanted & _index_keys(new)) / len(wanted) if wanted else 0
