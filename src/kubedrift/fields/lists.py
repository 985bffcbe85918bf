"""Identifies the items of keyed lists and sets."""

from collections import Counter
from typing import Any

from kubedrift.fields.paths import Key, Step, item_keys
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import canonical
from kubedrift.knowledge.kinds import ORDERED_CUSTOM_LISTS, ORDERED_LISTS

SET_MEMBER = ""
"""The field name used in the key of a set's member. Such a member has no key fields, so its whole value is its key."""


def by_key(items: list[Any], schema: Schema) -> dict[Key, Any]:
    """Returns the items of a keyed list or a set by their keys, in order."""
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
    """Returns the path step for each item: its key in a keyed list, or its index in a set."""
    return {key: key if schema.keys else index for index, key in enumerate(items)}


def order_matters(parent: Schema, field: Step) -> bool:
    """Checks whether order has meaning in the keyed list or set at `field`, as it does in `env`."""
    return (parent.name, field) in ORDERED_LISTS if parent.name else field in ORDERED_CUSTOM_LISTS
