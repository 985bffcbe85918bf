"""Compares a live object with its normalized target, field by field."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from kubedrift.fields.alignment import align
from kubedrift.fields.lists import by_key, order_matters, steps_of
from kubedrift.fields.paths import Cursor, Key, Path
from kubedrift.fields.quantity import same_quantity
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import canonical, in_live_order, same, weave
from kubedrift.knowledge.bookkeeping import NESTED_FIELDS
from kubedrift.objects import ABSENT, Object
from kubedrift.results import Op


class Difference(NamedTuple):
    """One edit that takes the live object towards the desired one.

    A list index in `path` refers to the live list, except that the last step of an `add` refers to the desired list.
    """

    op: Op
    path: Path
    live: Any
    desired: Any
    origin: Path  # This is the outermost map or list that is added or removed with the field, or else `path`.


class Comparison(NamedTuple):
    """The result of `compare`."""

    differences: list[Difference]
    left: list[Difference]  # These are the differences for which `leave` returned True. They are not in `differences`.
    merged: Object  # This is the live object with `differences` applied, and nothing else changed.


def compare(
    live: Object, desired: Object, schema: Schema, leave: Callable[[Difference], bool] = lambda _: False
) -> Comparison:
    """Returns the differences between two objects. Where `leave` returns True, `merged` keeps the live value."""
    walker = _Walker(leave)
    merged = walker.walk(live, desired, Cursor(schema))
    return Comparison(walker.differences, walker.left, merged)


class _Walker:
    """Walks two objects side by side. Each walk records the differences at a cursor, and returns the merged value."""

    def __init__(self, leave: Callable[[Difference], bool]) -> None:
        self._leave = leave
        # Inside a map or list that only one side has, this is the path of the outermost such container.
        self._origin: Path | None = None
        self.differences: list[Difference] = []
        self.left: list[Difference] = []

    def walk(self, live: Any, desired: Any, cursor: Cursor) -> Any:
        if same(live, desired):
            return live
        if live is ABSENT or desired is ABSENT:
            return self._one_sided(live, desired, cursor)
        if isinstance(live, dict) and isinstance(desired, dict):
            return self._map(live, desired, cursor)
        if isinstance(live, list) and isinstance(desired, list):
            walk = self._atomic_list if cursor.schema.list_type == "atomic" else self._keyed_list
            return walk(live, desired, cursor)
        if cursor.schema.type == "quantity" and same_quantity(live, desired):
            return live
        return self._leaf(live, desired, cursor)

    def _leaf(self, live: Any, desired: Any, cursor: Cursor) -> Any:
        """Records one difference for the whole value, without looking inside it."""
        op: Op = "add" if live is ABSENT else "remove" if desired is ABSENT else "replace"
        return desired if self._record(op, live, desired, cursor) else live

    def _record(self, op: Op, live: Any, desired: Any, cursor: Cursor) -> bool:
        """Records a difference, and returns True if the merged object should take the desired value."""
        difference = Difference(op, cursor.path, live, desired, self._origin or cursor.path)
        leave = self._leave(difference)
        (self.left if leave else self.differences).append(difference)
        return not leave

    def _one_sided(self, live: Any, desired: Any, cursor: Cursor) -> Any:
        """Compares a value that only one side has. A map or keyed list gives one difference for each of its entries."""
        value = desired if live is ABSENT else live
        walk: Any = self._map if isinstance(value, dict) else self._keyed_list
        if not value or not (isinstance(value, dict) or (isinstance(value, list) and cursor.schema.keys)):
            return self._leaf(live, desired, cursor)
        outer, self._origin = self._origin, self._origin or cursor.path
        merged = walk(*((type(value)(), value) if live is ABSENT else (value, type(value)())), cursor)
        self._origin = outer
        return merged or ABSENT

    def _map(self, live: Object, desired: Object, cursor: Cursor) -> Object:
        merged = {}
        for name in sorted(live.keys() | desired.keys()):
            value = desired.get(name, ABSENT)
            if (cursor.schema.name, name) not in NESTED_FIELDS:
                value = self.walk(live.get(name, ABSENT), value, cursor.into(name))
            elif live.get(name, ABSENT) is None:
                value = None
            if value is not ABSENT:
                merged[name] = value
        return merged

    def _item(self, live: Any, desired: Any, cursor: Cursor) -> Any:
        """Compares two list items. An item that is added or removed is a single difference."""
        return (self._leaf if live is ABSENT or desired is ABSENT else self.walk)(live, desired, cursor)

    def _keyed_list(self, live: list[Any], desired: list[Any], cursor: Cursor) -> list[Any]:
        """Compares lists whose items are matched by key. A new order is a difference only where order matters."""
        live_items, desired_items = by_key(live, cursor.schema), by_key(desired, cursor.schema)
        steps = steps_of(desired_items, cursor.schema) | steps_of(live_items, cursor.schema)
        merged = {}
        for key in weave(desired_items, live_items, list(live_items)):
            item = self._item(live_items.get(key, ABSENT), desired_items.get(key, ABSENT), cursor.into(steps[key]))
            if item is not ABSENT:
                merged[key] = item
        if order_matters(cursor.parent, cursor.path[-1]):
            before = [key for key in live_items if key in desired_items]
            after = [key for key in desired_items if key in live_items]
            if before == after or self._record("reorder", _key_names(before), _key_names(after), cursor):
                return list(merged.values())
        return in_live_order(merged, list(live_items))

    def _atomic_list(self, live: list[Any], desired: list[Any], cursor: Cursor) -> list[Any]:
        """Compares lists whose items have no key, by aligning their items."""
        before, after = [canonical(item) for item in live], [canonical(item) for item in desired]
        if Counter(before) == Counter(after):
            return desired if self._record("reorder", live, desired, cursor) else live
        merged = []
        # This is a loop because a comprehension would add a stack frame at each level of nesting.
        for old, new in align(before, after):
            inner = cursor.into((new if old is None else old) or 0)
            item = self._item(ABSENT if old is None else live[old], ABSENT if new is None else desired[new], inner)
            if item is not ABSENT:
                merged.append(item)
        return merged


def _key_names(keys: list[Key]) -> list[str]:
    """Returns the names under which a `reorder` difference lists keyed items."""
    return [",".join(value for _, value in key.pairs) for key in keys]
