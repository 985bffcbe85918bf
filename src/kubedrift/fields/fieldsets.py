"""Works with FieldsV1, the format in which managedFields store a set of paths."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from kubedrift.fields.lists import SET_MEMBER
from kubedrift.fields.paths import key_text
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import canonical
from kubedrift.objects import Object
from kubedrift.shapes import ShapeError, shape_error

# List items are indexed by the names of the key fields that they have, and then by those fields' values.
_Index = dict[tuple[str, ...], dict[tuple[str, ...], Any]]


def member_key(member: str) -> tuple[tuple[str, str], ...] | None:
    """Returns the list key that a member such as `k:{"name":"app"}` or `v:"x"` stands for, or else None."""
    if not member.startswith(("k:", "v:")):
        return None
    try:
        value: Any = json.loads(member[2:])
    except (ValueError, RecursionError):
        return None
    if member[0] == "v":
        return ((SET_MEMBER, canonical(value)),)
    return tuple(sorted((name, key_text(part)) for name, part in value.items())) if isinstance(value, dict) else None


def union(one: Object, other: Object) -> Object:
    """Returns the union of two field sets.

    An empty node is itself a member of its set. When it gains children, a `.` entry records that.
    """
    if not one or not other:
        return {".": {}, **one, **other} if one or other else {}
    return {**one, **{member: union(one[member], node) if member in one else node for member, node in other.items()}}


def leaves_found(fields: Object, value: Any) -> Iterator[bool]:
    """Yields, for each leaf of the field set, whether `value` has that field."""
    for member, node, children in _members_with_values(fields, value):
        # A manager that sets any field of a list item also owns the item's key fields, so those are not counted.
        naming = {".", *(f"f:{name}" for name, _ in member_key(member) or ())}
        inside = {name: child for name, child in node.items() if name not in naming}
        if children and inside:
            yield from leaves_found(inside, children[0])
        else:
            yield bool(children)


def owned_values(fields: Object, value: Any) -> Iterator[Any]:
    """Yields what `value` holds at each leaf of the set."""
    for _, node, children in _members_with_values(fields, value):
        if children:
            yield from owned_values(node, children[0]) if node.keys() - {"."} else children[:1] * (not node)


def within(fields: Object, value: Any) -> Object:
    """Returns the part of the field set that exists in `value`."""
    kept: Object = {".": {}} if "." in fields else {}
    for member, node, children in _members_with_values(fields, value):
        if children and ((inner := within(node, children[0])) or not node):
            kept[member] = inner
    return kept


def _members_with_values(fields: Object, value: Any) -> Iterator[tuple[str, Object, list[Any]]]:
    """Yields each member of the field set, its node, and the values that it refers to in `value`."""
    indexes: dict[tuple[str, ...], _Index] = {}
    for member, node in fields.items():
        if member.startswith("f:"):
            yield member, node, [value[member[2:]]] if isinstance(value, dict) and member[2:] in value else []
        elif member != ".":
            pairs = dict(member_key(member) or ()) if isinstance(value, list) else {}
            if pairs and tuple(pairs) not in indexes:
                indexes[tuple(pairs)] = _by_fields(value, tuple(pairs))
            yield member, node, _items_with(pairs, indexes[tuple(pairs)]) if pairs else []


def _by_fields(items: list[Any], names: tuple[str, ...]) -> _Index:
    """Indexes list items by their key fields, so that a long list is not searched once for each item."""
    index: _Index = {}
    for item in items:
        if names == (SET_MEMBER,):
            index.setdefault(names, {}).setdefault((canonical(item),), item)
        elif isinstance(item, dict):
            stated = tuple(name for name in names if name in item)
            index.setdefault(stated, {}).setdefault(tuple(key_text(item[name]) for name in stated), item)
    return index


def _items_with(pairs: dict[str, str], index: _Index) -> list[Any]:
    """Returns the items that match a key, those that state the most key fields first.

    A manifest may omit a key field that has a default, such as a port's protocol.
    """
    keys = ((index[names], tuple(pairs[name] for name in names)) for names in sorted(index, key=len, reverse=True))
    return [items[key] for items, key in keys if key in items]


def field_set_error(fields: Object) -> ShapeError | None:
    """Returns a shape error unless the field set consists only of nested maps."""
    for member, node in fields.items():
        if found := field_set_error(node) if type(node) is dict else shape_error(node, dict):
            return ShapeError((member, *found.path), found.reason)
    return None


def implied_schema(field_sets: Iterable[Object]) -> Schema:
    """Infers which lists are keyed, and by which fields, from the managedFields of an object with no known schema."""
    merged: Object = {}
    for fields in field_sets:
        merged = union(merged, fields)
    node = _implied(merged)
    return Schema(node, {}) if node else UNKNOWN


def _implied(fields: Object) -> Object:
    keys = {member: pairs for member in fields if (pairs := member_key(member))}
    if not keys:
        properties = {member[2:]: child for member, node in fields.items() if (child := _implied(node))}
        return {"properties": properties} if properties else {}
    names = sorted({name for pairs in keys.values() for name, _ in pairs})
    if SET_MEMBER in names:
        return {"x-kubernetes-list-type": "set"}
    item: Object = {}
    for member in keys:
        item = union(item, fields[member])
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": names, "items": _implied(item)}
