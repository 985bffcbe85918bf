"""Finds the fields of an object that hold a value from a Secret, in any form of that object, and masks them.

A manifest's places say which of its fields came from a Secret. The live object may have its list items in another
order, and an older value in them, so items are matched by what identifies them. An item that no manifest has is taken
for an earlier form of the marked items of its list, unless it is certain that a person added it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from kubedrift.compare.run_secrets import NAME_PLACES, Marked, RunSecrets
from kubedrift.compare.secrets import EMPTY, HIDDEN, HIDDEN_AFTER, HIDDEN_BEFORE
from kubedrift.fields.alignment import align
from kubedrift.fields.paths import Cursor, Key, Navigator, Path, format_path, item_keys, key_text
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import Place, canonical, same, value_at
from kubedrift.knowledge.placeholders import FLUX_SIGN
from kubedrift.objects import ABSENT, Object

_MARKERS = (HIDDEN, HIDDEN_BEFORE, HIDDEN_AFTER, EMPTY)
_TOPS = ((), ("metadata",))


class _Mark(NamedTuple):
    """A part of a marked form, with the places inside it. The empty place marks all of the part."""

    value: Any
    places: list[Place]

    def parts(self) -> dict[str | int, "_Mark"]:
        """Returns the fields or items that have a place in them."""
        inside: dict[str | int, list[Place]] = defaultdict(list)
        for step, *rest in filter(None, self.places):
            inside[step].append(tuple(rest))
        found = ((step, value_at(self.value, (step,)), places) for step, places in inside.items())
        return {step: _Mark(value, places) for step, value, places in found if value is not ABSENT}


class _Position(NamedTuple):
    """A position in the object, with what the marked forms and the manifests have there."""

    cursor: Cursor
    marks: Sequence[_Mark]
    stated: Sequence[Any]

    @property
    def is_marked(self) -> bool:
        return any(() in mark.places for mark in self.marks)


class SecretFields:
    """Masks the forms of one object.

    `manifests` are its forms in Git, and `live` is the one in the cluster, or None. `is_hand_made` tells whether only
    a person has written the live value at a path.
    """

    def __init__(
        self,
        secrets: RunSecrets,
        marked: Sequence[Marked],
        manifests: Sequence[Object],
        live: Object | None,
        schema: Schema,
        is_hand_made: Callable[[Path], bool] = lambda _: False,
    ) -> None:
        self._secrets, self._live, self._is_hand_made = secrets, Navigator(live, schema), is_hand_made
        self._marked, self._manifests, self._schema = marked, manifests, schema
        self._identities: dict[int, tuple[list[Any], list[Hashable]]] = {}

    @cached_property
    def _root(self) -> _Position:
        found = (Marked(body, list(self._search(body, ()))) for body in (*self._manifests, self._live.root) if body)
        marks = [_Mark(body, list(_below_the_top(body, places))) for body, places in (*self._marked, *found) if places]
        return _Position(Cursor(self._schema), marks, [*self._manifests, *(form.body for form in self._marked)])

    @property
    def has_any(self) -> bool:
        return any(mark.places for mark in self._root.marks)

    def values(self, live: Any, desired: Any, path: Path, whole: Object | None = None) -> tuple[Any, Any]:
        """Masks the two values at a path. Either may be ABSENT. `whole` is the object that `desired` is a part of."""
        position = self._along(path, desired, whole)[-1]
        found = [dict(self._hidden(side, position, ())) if side is not ABSENT else {} for side in (live, desired)]
        if any(() in hidden for hidden in found):
            found = [{} if side is ABSENT else {(): side} for side in (live, desired)]
        before, after = _markers(found[0], found[1], HIDDEN_BEFORE), _markers(found[1], found[0], HIDDEN_AFTER)
        return self._shown(live, position, before, ()), self._shown(desired, position, after, ())

    def key_names(self, names: list[str], path: Path) -> list[str]:
        """Masks the names by which a `reorder` lists the items of a keyed list."""
        position = self._along(path, ABSENT, None)[-1]
        keys = item_keys(self._live.get(path), position.cursor.schema)
        shown = {_joined(key): _joined(self._shown_key(key, self._item(position, key, ABSENT))) for key in keys}
        return [shown.get(name, HIDDEN) for name in names]

    def path(self, path: Path, *, is_kept: bool = False) -> Path:
        """Masks the map keys and the list keys in a path."""
        # Many clean objects have a kept field, and searching all their values would slow a large run down.
        if is_kept and not self._marked and self._secrets.names_in(text := format_path(path)) == text:
            return path
        positions = self._along(path, ABSENT, None)
        return tuple(
            self._shown_key(step, inside) if isinstance(step, Key) else self._shown_step(step, outside)
            for step, outside, inside in zip(path, positions, positions[1:], strict=False)
        )

    def places(self, body: Object) -> list[Place]:
        """Returns the places whose values are masked in one form of the object."""
        return [place for place, _ in self._hidden(body, self._root, ())]

    def secret_keys(self, body: Object) -> Iterator[str]:
        """Yields the map keys that are masked in one form of the object."""
        pending = [(body, self._root)]
        while pending:
            value, position = pending.pop()
            for step, inner, inside in self._parts(value, position) if isinstance(value, dict | list) else ():
                if isinstance(step, str) and self._shown_step(step, position) != step:
                    yield step
                pending.append((inner, inside))

    def _search(self, value: Any, place: Place) -> Iterator[Place]:
        if isinstance(value, dict | list):
            for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(step, str) and self._secrets.name(step) != step:
                    yield (*place, step)
                else:
                    yield from self._search(inner, (*place, step))
        elif self._holds_value(value, place):
            yield place

    def _holds_value(self, value: Any, path: Path) -> bool:
        if value is None or isinstance(value, bool):
            return False
        if path in NAME_PLACES or path[-1:] == ("name",):
            return self._secrets.name(str(value)) != str(value)
        return self._secrets.in_fields.are_in(str(value))

    def _hidden(self, value: Any, position: _Position, place: Place) -> Iterator[tuple[Place, Any]]:
        """Yields each part of the value that must be masked, with its place in that value."""
        if position.is_marked:
            yield place, value
        elif isinstance(value, dict | list):
            for step, inner, inside in self._parts(value, position):
                yield from self._hidden(inner, inside, (*place, step))
        elif self._holds_value(value, position.cursor.path):
            yield place, value

    def _shown(self, value: Any, position: _Position, markers: dict[Place, str], place: Place) -> Any:
        if place in markers:
            if position.cursor.path in NAME_PLACES and (name := self._secrets.name(str(value))) != value:
                return name
            return _as_marker(value, markers[place])
        if not isinstance(value, dict | list):
            return value
        parts = self._parts(value, position)
        shown = [(step, self._shown(inner, inside, markers, (*place, step))) for step, inner, inside in parts]
        if isinstance(value, list):
            return [inner for _, inner in shown]
        fields: Object = {}
        for step, inner in shown:
            name = str(self._shown_step(step, position))
            while name in fields:  # Two masked keys must stay two fields.
                name = f"{name}*"
            fields[name] = inner
        return fields

    def _shown_step(self, step: str | int, parent: _Position) -> str | int:
        if isinstance(step, int) or step in parent.cursor.schema.fields:
            return step
        if parent.is_marked or self._is_unknown_at_the_top(parent) or self._may_be_earlier_key(step, parent):
            return HIDDEN
        return self._secrets.name(step)

    def _is_unknown_at_the_top(self, parent: _Position) -> bool:
        """Tells whether a field that the schema lacks is directly in an object or metadata that is marked whole."""
        is_top = parent.cursor.path in _TOPS and bool(parent.cursor.schema.fields)
        return is_top and any(parent.cursor.path in form.places for form in self._marked)

    def _may_be_earlier_key(self, name: str, parent: _Position) -> bool:
        """Tells whether no manifest has the key, and the live map lacks a key that holds a Secret's value."""
        maps = [stated for stated in parent.stated if isinstance(stated, dict)]
        if not parent.marks or any(name in stated for stated in maps):
            return False
        live = self._live.get(parent.cursor.path)
        secret_keys = (key for stated in maps for key in stated if self._secrets.name(key) != key)
        return isinstance(live, dict) and any(key not in live for key in secret_keys)

    def _shown_key(self, key: Key, item: _Position) -> Key:
        def shown(name: str, value: str) -> str:
            return HIDDEN if self._field(item, name).is_marked else self._secrets.name(value)

        return key._replace(pairs=tuple((name, shown(name, value)) for name, value in key.pairs))

    def _parts(self, value: Any, position: _Position) -> Iterator[tuple[str | int, Any, _Position]]:
        if isinstance(value, dict):
            return ((name, inner, self._field(position, name)) for name, inner in value.items())
        schema = position.cursor.schema
        steps: Iterable[Key | int] = item_keys(value, schema) if schema.keys else range(len(value))
        return (
            (n, item, self._item(position, step, item)) for n, (step, item) in enumerate(zip(steps, value, strict=True))
        )

    def _along(self, path: Path, desired: Any, whole: Object | None) -> list[_Position]:
        """Returns the root's position, and that after each step of a difference's path."""
        positions, live, after = [self._root], self._live.root, whole
        for depth, step in enumerate(path, 1):
            here = positions[-1]
            live_part = Navigator(live, here.cursor.schema).get((step,))
            if isinstance(step, int):
                # The index is that of the live item, and the desired item may be another one.
                after = desired if depth == len(path) else _counterpart(live, after, step)
                both = [self._item(here, step, item) for item in (live_part, after) if item is not ABSENT]
                both = both or [self._item(here, step, ABSENT)]
                marks, stated = [m for p in both for m in p.marks], [s for p in both for s in p.stated]
                positions.append(_Position(here.cursor.into(step), marks, stated))
            else:
                after = Navigator(after, here.cursor.schema).get((step,))
                positions.append(self._field(here, step) if isinstance(step, str) else self._item(here, step, ABSENT))
            live = live_part
        return positions

    def _field(self, position: _Position, name: str) -> _Position:
        if position.is_marked or not position.marks:
            return _Position(position.cursor.into(name), position.marks, ())
        marks = [part for mark in position.marks if (part := mark.parts().get(name))]
        stated = [value[name] for value in position.stated if isinstance(value, dict) and name in value]
        return _Position(position.cursor.into(name), marks, stated)

    def _item(self, position: _Position, step: Key | int, item: Any) -> _Position:
        cursor, schema = position.cursor.into(step), position.cursor.schema
        if position.is_marked or not position.marks:
            return _Position(cursor, position.marks, ())
        identity = step.pairs if isinstance(step, Key) else _identity(item)
        stated = [found for items in position.stated for _, found in self._matching(items, schema, identity)]
        marks: list[_Mark] = []
        unsure: list[_Mark] = []
        for mark in position.marks:
            parts, matching = mark.parts(), self._matching(mark.value, schema, identity)
            # Flags can repeat, as in `--set=a` and `--set=${B}`, so an item that is equal is the best match.
            matching = [(index, other) for index, other in matching if same(item, other)] or matching
            marks += (parts[index] for index, _ in matching if index in parts)
            if not (matching or stated or self._is_addition(cursor.path, mark, schema)):
                unsure += parts.values()
            elif stated and isinstance(item, str) and item not in stated:
                # A variable can give a flag its name too, so `${HEADER}` may be `--header=b` beside `--header=a`.
                unsure += (part for part in parts.values() if FLUX_SIGN in str(_identity(part.value)))
        return _Position(cursor, [*marks, *unsure], [*stated, *(mark.value for mark in unsure)])

    def _is_addition(self, path: Path, mark: _Mark, schema: Schema) -> bool:
        """Tells whether a person added the item to a live list that still has all the marked items."""
        if not isinstance(mark.value, list) or not self._is_hand_made(path):
            return False
        live, identities = self._live.get(path[:-1]), self._identities_of(mark.value, schema)
        return all(self._matching(live, schema, identities[int(index)]) for index in mark.parts())

    def _matching(self, items: Any, schema: Schema, identity: Hashable) -> list[tuple[int, Any]]:
        identities = self._identities_of(items, schema) if isinstance(items, list) else ()
        return [(index, items[index]) for index, other in enumerate(identities) if other == identity]

    def _identities_of(self, items: list[Any], schema: Schema) -> list[Hashable]:
        if id(items) not in self._identities:
            found = [key.pairs for key in item_keys(items, schema)] if schema.keys else map(_identity, items)
            self._identities[id(items)] = items, list(found)  # Holding the list keeps its id from being reused.
        return self._identities[id(items)][1]


def _identity(item: Any) -> Hashable:
    """Returns what identifies an item of a list without keys: its name, the name of a flag, or else all of it."""
    if isinstance(item, str):
        return item.partition("=")[:2]
    if isinstance(item, dict) and "name" in item:
        return key_text(item["name"])
    return None if item is ABSENT else canonical(item)


def _counterpart(live: Any, desired: Any, index: int) -> Any:
    """Returns the desired item that a comparison pairs with a live item."""
    if not (isinstance(live, list) and isinstance(desired, list)):
        return ABSENT
    paired = dict(align([canonical(item) for item in live], [canonical(item) for item in desired])).get(index)
    return ABSENT if paired is None else desired[paired]


def _below_the_top(body: Object, places: Iterable[Place]) -> Iterator[Place]:
    """Replaces a place that covers the whole object or its metadata by the fields in it, other than its names."""
    for place in map(tuple, places):
        if place in _TOPS:
            fields = ((*place, name) for name in (body["metadata"] if place else body))
            yield from _below_the_top(body, (inner for inner in fields if inner not in NAME_PLACES))
        else:
            yield place


def _markers(own: dict[Place, Any], other: dict[Place, Any], if_changed: str) -> dict[Place, str]:
    """Chooses the marker of each masked value, so that two masked objects differ where the real ones do."""

    def by_field(hidden: dict[Place, Any]) -> dict[tuple[str, ...], list[Place]]:
        places = defaultdict(list)
        for place in hidden:
            places[tuple(step for step in place if isinstance(step, str))].append(place)
        return places

    markers, others = {}, by_field(other)
    for field, places in by_field(own).items():
        theirs = [other[place] for place in others.get(field, ())]
        for index, place in enumerate(places):
            candidates = theirs[index : index + 1] if len(theirs) == len(places) else theirs
            is_changed = candidates and not any(same(own[place], value) for value in candidates)
            markers[place] = if_changed if is_changed else HIDDEN
    return markers


def _as_marker(value: Any, marker: str) -> Any:
    """Masks all of a value. A map or a list keeps its type, which reports rely on."""
    if isinstance(value, dict):
        return {HIDDEN: marker}
    if isinstance(value, list):
        return [_as_marker(item, marker) for item in value]
    return value if value in _MARKERS else marker


def _joined(key: Key) -> str:
    return ",".join(value for _, value in key.pairs)
