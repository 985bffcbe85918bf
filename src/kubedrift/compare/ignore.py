"""Ignore rules: differences that the user has said are none."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.secrets import as_string_data
from kubedrift.fields.paths import Key, Navigator, Path
from kubedrift.fields.patterns import Item, Pattern, States, Visit, glob, trail_of
from kubedrift.fields.values import same
from kubedrift.knowledge.kinds import POD_SPECS
from kubedrift.objects import ABSENT, ObjectId, kind_of
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents

_Underway = list[tuple[Pattern, States]]


class ObjectFilter(NamedTuple):
    """Each part may hold `*`. A kind is `Kind` or `Kind.group`, in any case."""

    kind: str = "*"
    namespace: str = "*"
    name: str = "*"

    def matches(self, object_id: ObjectId) -> bool:
        kinds = (object_id.kind.lower(), f"{object_id.kind}.{object_id.group}".lower())
        return (
            any(map(glob(self.kind.lower()), kinds))
            and glob(self.namespace)(object_id.namespace)
            and glob(self.name)(object_id.name)
        )


class IgnoreRule(NamedTuple):
    """Every part that is given must fit."""

    objects: ObjectFilter = ObjectFilter()
    path: Pattern | None = None
    manager: str | None = None

    @property
    def covers_whole_objects(self) -> bool:
        return self.path is None and self.manager is None


def is_ignored(
    difference: Difference, managers: Sequence[str], rules: Sequence[IgnoreRule], live: Navigator, *, encoded: bool
) -> bool:
    """`rules` are those for this object. `encoded` says that the values are in base64."""
    rules = [rule for rule in rules if rule.manager is None or any(map(glob(rule.manager), managers))]
    if any(rule.path is None for rule in rules):
        return True
    patterns = [rule.path for rule in rules if rule.path]
    trail = trail_to(difference, live)
    trail_after = _after(difference, trail)
    pod_spec = POD_SPECS.get(kind_of(live.root), ())
    inside: _Underway = []
    for pattern in patterns:
        before, after = (_follow(pattern, way, pod_spec, encoded) for way in (trail, trail_after))
        if pattern.is_match(before) and pattern.is_match(after):
            return True
        if (states := before & after) and not pattern.is_match(states):
            inside.append((pattern, states))
    if not inside:
        return False
    if isinstance(difference.live, list) or isinstance(difference.desired, list):
        return _differs_only_in_items(difference, inside, live)
    return _differs_only_inside(difference, inside, encoded)


def trail_to(difference: Difference, live: Navigator) -> list[Visit]:
    """The way to a difference, with the list items that it leads through."""
    path = difference.path
    trail = trail_of(path)
    for depth, (position, value) in enumerate(live.walk(path)):
        if isinstance(position, int):
            trail[depth] = _item(path[: depth + 1], position, value)
    if difference.op == "add" and isinstance(trail[-1], Item):
        trail[-1] = _item(path, trail[-1].position, difference.desired)
    return trail


def _item(path: Path, position: int | None, value: Any) -> Item:
    """A printed key includes the defaults of key fields that the item leaves out."""
    step = path[-1]
    return Item(position, dict(step.pairs) | value if isinstance(step, Key) and isinstance(value, dict) else value)


def _after(difference: Difference, trail: list[Visit]) -> list[Visit]:
    """The trail once the difference is made. A rule for `[key=a]` must not hide that `b` takes the item's place."""
    match trail:
        case [*above, Item(position, dict(fields)), str(name)] if name in fields:
            changed = {k: v for k, v in (fields | {name: difference.desired}).items() if v is not ABSENT}
            return [*above, Item(position, changed), name]
    return trail


def _follow(pattern: Pattern, trail: list[Visit], pod_spec: tuple[str, ...], encoded: bool) -> States:
    """Follows each spelling of a place: in full, as the text report shortens it, and as a Secret's `stringData`."""
    states = pattern.follow(trail)
    if pod_spec and pattern.starts_with_name and tuple(trail[: len(pod_spec)]) == pod_spec:
        states |= pattern.follow(trail[len(pod_spec) :])
    if encoded:
        states |= pattern.follow(as_string_data(trail))
    return states


def _differs_only_in_items(difference: Difference, patterns: _Underway, live: Navigator) -> bool:
    """For a list that comes, goes or is reordered as a whole: is it the same but for the patterns' items?"""
    sides: list[Any] = [[] if side is ABSENT else side for side in (difference.live, difference.desired)]
    if not all(isinstance(side, list) for side in sides) or same(*sides):
        return False
    if difference.op == "reorder" and not same(sides[0], live.get(difference.path)):
        # A keyed list's order is given as the keys of its items.
        items = live.items_by_name(difference.path)
        sides = [[items.get(name, name) for name in side] for side in sides]
    return same(*(_without(side, patterns) for side in sides))


def _differs_only_inside(difference: Difference, patterns: _Underway, encoded: bool) -> bool:
    """For strings that hold JSON or YAML: do they differ at the patterns' places, and nowhere else?"""
    sides = [_embedded(text, encoded) for text in (difference.live, difference.desired)]
    if None in sides or same(*sides):
        return False  # Text that parses alike differs in comments or layout, which no path names.
    live, desired = ([_without(document, patterns) for document in side or ()] for side in sides)
    return same(live, desired)


def _embedded(text: Any, encoded: bool) -> list[Any] | None:
    if not isinstance(text, str):
        return None
    try:
        documents = list(read_documents(base64.b64decode(text) if encoded else text, ""))
    except ValueError:
        return None
    values = [document.value for document in documents if not isinstance(document, ReadError)]
    return values if len(values) == len(documents) else None


def _without(value: Any, patterns: _Underway) -> Any:
    if not patterns or not isinstance(value, dict | list):
        return value
    rest = {}
    for position, visit in _visits(value):
        inner = [(pattern, states) for pattern, outer in patterns if (states := pattern.advance(outer, visit))]
        ignored = any(pattern.is_match(states) for pattern, states in inner)
        rest[position] = ABSENT if ignored else _without(value[position], inner)
    if isinstance(value, list):
        return [item for item in rest.values() if item is not ABSENT]
    return {name: field for name, field in rest.items() if field is not ABSENT}


def _visits(value: dict[str, Any] | list[Any]) -> Iterator[tuple[Any, Visit]]:
    if isinstance(value, dict):
        return ((name, name) for name in value)
    return ((index, Item(index, item)) for index, item in enumerate(value))
