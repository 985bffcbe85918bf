"""Groups an object's differences into edits, each of which must be taken whole or not at all.

Swapping a volume's `configMap` for a `secret` gives a removal and an addition. Either alone would leave a volume that
was never in the manifest or in the cluster.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.views import comparable
from kubedrift.differ import DiffDetail, FieldDiff
from kubedrift.fields.paths import Key, Navigator, Path, schema_at
from kubedrift.fields.values import canonical
from kubedrift.knowledge.alternatives import ALTERNATIVES
from kubedrift.knowledge.applying import COMMON_VALUES, NAMES_VOLUMES, VOLUMES
from kubedrift.objects import Object, dig

Edit = list[FieldDiff]
Objection = Callable[[FieldDiff], str | None]


class Left(NamedTuple):
    """A difference that is not taken, and why."""

    field: FieldDiff
    reason: str


def edits_of(live: Object, detail: DiffDetail) -> list[Edit]:
    """Returns the edits, in the order of their first differences."""
    links = _Links(comparable(live), detail)
    leaders = list(range(len(detail.fields)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    sharing: dict[Hashable, list[int]] = defaultdict(list)
    swaps: dict[Hashable, list[int]] = defaultdict(list)
    for index, field in enumerate(detail.fields):
        for link in links.of(field):
            sharing[link].append(index)
        for link in links.of_moved_item(field.difference):
            swaps[link].append(index)
    moves = (group for group in swaps.values() if len({detail.fields[index].difference.op for index in group}) > 1)
    for first, *others in (*sharing.values(), *moves):
        for other in others:
            leaders[leader(other)] = leader(first)
    edits: dict[int, Edit] = defaultdict(list)
    for index, field in enumerate(detail.fields):
        edits[leader(index)].append(field)
    return list(edits.values())


def choose(edits: list[Edit], veto: Objection, doubt: Objection) -> tuple[list[Edit], list[Left]]:
    """Returns the edits to take, and the differences of the others.

    One difference with a `veto` keeps its whole edit from being taken. One with a `doubt` is taken only along with a
    difference that has none.
    """
    taken, left = [], []
    for edit in edits:
        vetoed = next((field for field in edit if veto(field)), None)
        if vetoed is None and not all(map(doubt, edit)):
            taken.append(edit)
            continue
        together = f"it is one edit with {(vetoed or edit[0]).change.path}"
        left += [Left(field, veto(field) or doubt(field) or together) for field in edit]
    return taken, left


class _Links:
    """Gives each difference some keys. Differences that share a key belong to one edit."""

    def __init__(self, live: Object, detail: DiffDetail) -> None:
        self._schema = detail.schema
        self._live, self._desired = Navigator(live, self._schema), Navigator(detail.normalized, self._schema)
        paths = (field.difference.path for field in detail.fields)
        keys = (path[-1] for path in paths if path[-2:-1] == (VOLUMES,))
        self._one_sided_volumes = {dict(key.pairs).get("name") for key in keys if isinstance(key, Key)}

    def of(self, field: FieldDiff) -> Iterator[Hashable]:
        difference = field.difference
        path, origin = difference.path, difference.origin
        # A struct that only one side has goes whole, if a part of it would not be valid.
        for depth in range(len(origin), len(path)):
            schema = schema_at(self._schema, path[:depth])
            if schema.required or schema.name in ALTERNATIVES:
                yield "struct", path[:depth]
        if self._is_alternative(difference):
            yield "alternatives", origin[:-1]
        # The words of a command line depend on each other. A held word has another author than the rest.
        if self._is_in_list_of_words(difference) and not field.change.held_by:
            yield "words", path[:-1]
        yield from (("volume", name) for name in self._volume_names(difference))

    def of_moved_item(self, difference: Difference) -> Iterator[Hashable]:
        """Yields keys by which a removed and an added item of a keyed list are known as one item whose key changed."""
        *above, key = difference.path
        item = difference.live if difference.op == "remove" else difference.desired
        if not isinstance(key, Key) or not isinstance(item, dict):
            return
        rest = {name: value for name, value in item.items() if name not in dict(key.pairs)}
        if "name" in rest:
            yield *above, "name", canonical(rest["name"])
        if any(value not in COMMON_VALUES for value in rest.values()):
            yield *above, "content", canonical(rest)

    def _is_alternative(self, difference: Difference) -> bool:
        """Tells whether the field takes the place of another in the same struct, or is the `type` that chooses one."""
        parent, name = difference.origin[:-1], difference.origin[-1]
        if not isinstance(name, str):
            return False
        schema, (live, desired) = schema_at(self._schema, parent), self._sides(parent)
        if not (isinstance(live, dict) and isinstance(desired, dict)):
            return False
        if ruled_out := ALTERNATIVES.get(schema.name):
            if difference.op == "replace":
                return name == "type"
            return ruled_out(desired if difference.op == "remove" else live, name)
        # A CRD does not say which fields exclude each other. They are taken to if the two sides share only a name.
        is_custom_struct = bool(schema.fields) and not schema.name
        only_live, only_desired = live.keys() - desired.keys(), desired.keys() - live.keys()
        return is_custom_struct and bool(only_live and only_desired) and live.keys() & desired.keys() <= {"name"}

    def _sides(self, path: Path) -> tuple[Any, Any]:
        return self._live.get(path), self._desired.get(path)

    def _is_in_list_of_words(self, difference: Difference) -> bool:
        is_word = not any(isinstance(value, dict | list) for value in (difference.live, difference.desired))
        is_item = isinstance(difference.path[-1], int)
        return is_word and is_item and schema_at(self._schema, difference.path[:-1]).list_type == "atomic"

    def _volume_names(self, difference: Difference) -> Iterator[str]:
        """Yields the volumes that only one side has, and that the difference adds, removes, mounts or unmounts."""
        path = difference.path
        is_name = path[-1] == "name"
        holder = path[-3 if is_name else -2] if len(path) > 2 else None
        if holder not in NAMES_VOLUMES:
            return
        for value in (difference.live, difference.desired):
            name = value if is_name else dig(value, "name")
            if isinstance(name, str) and name in self._one_sided_volumes:
                yield name
