"""How the items of a list are told apart."""

from collections import Counter
from typing import Any

from kubedrift.fields.paths import Key, Step, item_keys
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import canonical
from kubedrift.knowledge.kinds import ORDERED_CUSTOM_LISTS, ORDERED_LISTS

SET_MEMBER = ""
"""The name under which a set's member is its own key."""


def by_key(items: list[Any], schema: Schema) -> dict[Key, Any]:
    """The items of a keyed list or a set, in order."""
    if schema.keys:
        return dict(zip(item_keys(items, schema), items, strict=True))
    seen: Counter[str] = Counter()
    members = {}
    for item in items:
        text = canonical(item)
        members[Key(((SET_MEMBER, text),), seen[text])] = item
        seen[text] += 1
    return members


def steps_of(items: dict[Key, Any], schema: Schema) -> dict[Key, Step]:
    """How a path names each item: by key in a keyed list, by index in a set."""
    return {key: key if schema.keys else index for index, key in enumerate(items)}


def order_matters(parent: Schema, field: Step) -> bool:
    """For a keyed list or a set."""
    return (parent.name, field) in ORDERED_LISTS if parent.name else field in ORDERED_CUSTOM_LISTS
