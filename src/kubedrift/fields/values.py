"""Compares JSON values, and merges the orders of lists."""

import json
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

from kubedrift.objects import ABSENT

Place = tuple[str | int, ...]
"""A path in which every list item is named by its index in the manifest."""

# A snapshot has one of these markers in place of a masked value, in a field of any type.
NOT_SAVED = "*** (not saved)"
DIFFERED = "*** (differed when saved)"  # A later diff must show this one as a change.
SNAPSHOT_MARKERS = (NOT_SAVED, DIFFERED)

K = TypeVar("K", bound=Hashable)

canonical = json.JSONEncoder(sort_keys=True, check_circular=False, separators=(",", ":")).encode


def same(one: Any, other: Any) -> bool:
    """Checks two JSON values for equality. Unlike Python's `==`, it tells `true` from `1`."""
    if one != other:
        return False
    if isinstance(one, dict | list):
        return canonical(one) == canonical(other) or _same_members(one, other)
    return isinstance(one, bool) == isinstance(other, bool)


def _same_members(one: Any, other: Any) -> bool:
    """Checks that two containers, equal by `==`, have booleans in the same places. 1 and 1.0 count as equal."""
    pending = [(one, other)]
    while pending:
        one, other = pending.pop()
        if isinstance(one, dict | list):
            pending += ((one[name], other[name]) for name in (one if isinstance(one, dict) else range(len(one))))
        elif isinstance(one, bool) != isinstance(other, bool):
            return False
    return True


def contains(whole: Any, part: Any) -> bool:
    """Checks whether `whole` equals `part`, apart from added fields and list items."""
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(name in whole and contains(whole[name], value) for name, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return find_in_order(whole, part) is not None
    return same(whole, part)


def find_in_order(whole: list[Any], part: list[Any]) -> list[int] | None:
    """Returns ascending indexes of items in `whole` that contain the items of `part`, or None if one is missing."""
    candidates = enumerate(whole)
    found = []
    for wanted in part:
        index = next((index for index, item in candidates if contains(item, wanted)), None)
        if index is None:
            return None
        found.append(index)
    return found


def weave(base: Iterable[K], extras: Iterable[K], order: Sequence[K]) -> list[K]:
    """Returns `base` with each of `extras` inserted right after the member that precedes it in `order`."""
    base, extras = list(base), set(extras)
    in_base = set(base)
    followers: dict[K | None, list[K]] = {}
    anchor: K | None = None
    for key in order:
        if key in in_base:
            anchor = key
        elif key in extras:
            followers.setdefault(anchor, []).append(key)
    return [*followers.get(None, ()), *(member for key in base for member in (key, *followers.get(key, ())))]


def in_live_order(items: Mapping[K, Any], live_keys: Sequence[K]) -> list[Any]:
    """Returns the items in the order of `live_keys`, with each new item after the one that precedes it in `items`."""
    return [items[key] for key in weave((key for key in live_keys if key in items), items, list(items))]


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yields each scalar in the value, with its place."""
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*place, step))
    else:
        yield place, value


def without_nulls(value: Any, exempt: Collection[str]) -> Any:
    """Returns a copy without the fields that are null, except for those inside a field with an `exempt` name."""
    if isinstance(value, dict):
        fields = ((name, field) for name, field in value.items() if field is not None)
        return {name: field if name in exempt else without_nulls(field, exempt) for name, field in fields}
    return [without_nulls(item, exempt) for item in value] if isinstance(value, list) else value


def value_at(value: Any, place: Iterable[str | int]) -> Any:
    """Returns the value at a place, or ABSENT."""
    for step in place:
        if not isinstance(value, dict | list) or step not in (value if isinstance(value, dict) else range(len(value))):
            return ABSENT
        value = value[step]  # type: ignore[index]
    return value


def strings_in(value: Any) -> Iterator[str]:
    """Yields every string value, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def without_paths(value: Any, paths: Iterable[Sequence[str | int]]) -> Any:
    """Returns a copy of `value` without the map entries at `paths`."""
    value = json.loads(json.dumps(value))
    for *above, name in paths:
        reduce(lambda holder, step: holder[step], above, value).pop(name, None)
    return value
