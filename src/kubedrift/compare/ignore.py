"""Matches differences against ignore rules: the user's, and those of Flux and Argo CD."""

import base64
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.secrets import as_string_data
from kubedrift.fields.paths import Key, Navigator, Path
from kubedrift.fields.patterns import Item, Pattern, States, Visit, glob, trail_of
from kubedrift.fields.values import same
from kubedrift.knowledge.kinds import POD_SPECS
from kubedrift.objects import ABSENT, Object, ObjectId, dig, kind_of
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents

# Patterns that match the path so far and continue below it, each with the states that it has reached.
_PartialMatches = list[tuple[Pattern, States]]


class ObjectFilter(NamedTuple):
    """Selects objects. Each part may contain `*`. A kind is written as `Kind` or `Kind.group`, in any case."""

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


class Removal(NamedTuple):
    """A deploy tool's way to ignore fields: it removes them from both objects, and compares what is left."""

    apply: Callable[[Object], Object]  # It returns the object without the fields, and leaves its argument as it is.
    manifest: Object  # This tells at which index an item that the live list lacks would be.


class IgnoreRule(NamedTuple):
    """One ignore rule. It applies to a difference only if every part that is given matches."""

    objects: ObjectFilter = ObjectFilter()
    path: Pattern | None = None
    manager: str | None = None
    removal: Removal | None = None  # A rule has this in place of `path`. Removals take effect one after another.
    in_namespace: Callable[[str], bool] | None = None
    only_additions: bool = False  # The rule covers only fields that the manifest lacks.

    @property
    def covers_whole_objects(self) -> bool:
        return self.path is None and self.manager is None and self.removal is None


def is_ignored(
    difference: Difference, managers: Sequence[str], rules: Sequence[IgnoreRule], live: Navigator, *, encoded: bool
) -> bool:
    """Tells whether one of `rules` ignores a difference in a field that `managers` own.

    `rules` must already be filtered to this object. `encoded` says that the values are a Secret's base64 data.
    """
    rules = [rule for rule in rules if rule.manager is None or any(map(glob(rule.manager), managers))]
    rules = [rule for rule in rules if difference.op == "remove" or not rule.only_additions]
    namespace = dig(live.root, "metadata", "namespace") or ""
    rules = [rule for rule in rules if rule.in_namespace is None or rule.in_namespace(namespace)]
    if any(rule.path is None and rule.removal is None for rule in rules):
        return True
    removals = [rule.removal for rule in rules if rule.removal]
    if removals and _is_removed(difference, removals, live):
        return True
    patterns = [rule.path for rule in rules if rule.path]
    trail = _trail_to(difference, live)
    trail_after = _trail_after(difference, trail)
    pod_spec = POD_SPECS.get(kind_of(live.root), ())
    inside: _PartialMatches = []
    for pattern in patterns:
        before, after = (_match_states(pattern, way, pod_spec, encoded) for way in (trail, trail_after))
        if pattern.is_match(before) and pattern.is_match(after):
            return True
        if (states := before & after) and not pattern.is_match(states):
            inside.append((pattern, states))
    if not inside:
        return False
    if isinstance(difference.live, list) or isinstance(difference.desired, list):
        return _differs_only_in_items(difference, inside, live)
    return _differs_only_inside(difference, inside, encoded)


def _is_removed(difference: Difference, removals: Sequence[Removal], live: Navigator) -> bool:
    """Tells whether the removals leave the same of the live object with and without the difference."""
    before, after = _before_and_after(difference, live, removals[0].manifest)
    if same(before, after):
        return False
    for removal in removals:
        before, after = removal.apply(before), removal.apply(after)
    return same(before, after)


def _before_and_after(difference: Difference, live: Navigator, manifest: Object) -> tuple[Object, Object]:
    """Returns the live object, and a copy that has only this one difference applied.

    A map or list that only one side has is empty on the other, so that a rule for all that it holds hides it too.
    """
    path = difference.path
    found = list(live.walk(path))
    steps = [*(position for position, _ in found), *path[len(found) :]]
    sides = [difference.live, difference.desired]
    if difference.op == "reorder" and not same(difference.live, items := live.get(path)):
        # The reorder of a keyed list holds only the items' keys.
        by_name = live.items_by_name(path) if len(set(difference.live)) == len(difference.live) else {}
        sides = [[by_name.get(name, name) for name in side] for side in sides] if by_name else [items, items]
    elif not isinstance(path[-1], str) and difference.op != "replace":
        steps, sides = steps[:-1], _lists_around(difference, live, manifest)
    elif any(side and isinstance(side, list) for side in sides):
        sides = [[] if side is ABSENT else side for side in sides]
    return _with_value(live.root, steps, sides[0]), _with_value(live.root, steps, sides[1])


def _lists_around(difference: Difference, live: Navigator, manifest: Object) -> list[Any]:
    """Returns a list before and after one item is added or removed."""
    path = difference.path
    items = items if isinstance(items := live.get(path[:-1]), list) else []
    if difference.op == "remove":
        position, _ = list(live.walk(path))[-1]
        return [items, [item for index, item in enumerate(items) if index != position]]
    at = path[-1]
    if not isinstance(at, int):
        stated = list(live.over(manifest).walk(path))
        at = int(stated[-1][0]) if len(stated) == len(path) else len(items)
    # Other items that are yet to be added before this one are stood in for by empty ones, so that its index is right.
    items = [*items, *[{}] * (at - len(items))]
    return [items, [*items[:at], difference.desired, *items[at:]]]


def _with_value(holder: Any, steps: Sequence[Any], value: Any) -> Any:
    """Returns `holder` with `value` at the end of the steps, and shares all else with it. ABSENT removes a field."""
    if not steps:
        return value
    step, *rest = steps
    if isinstance(holder, list):
        return [_with_value(item, rest, value) if index == step else item for index, item in enumerate(holder)]
    fields = dict(holder) if isinstance(holder, dict) else {}
    fields[step] = _with_value(fields.get(step), rest, value)
    return {name: field for name, field in fields.items() if field is not ABSENT}


def _trail_to(difference: Difference, live: Navigator) -> list[Visit]:
    """Returns a difference's path with each list step replaced by its item, whose fields a pattern can match."""
    path = difference.path
    trail = trail_of(path)
    for depth, (position, value) in enumerate(live.walk(path)):
        if isinstance(position, int):
            trail[depth] = _item(path[: depth + 1], position, value)
    if difference.op == "add" and isinstance(trail[-1], Item):
        trail[-1] = _item(path, trail[-1].position, difference.desired)
    return trail


def _item(path: Path, position: int | None, value: Any) -> Item:
    """Wraps a list item for matching, and fills in the defaults of omitted key fields, because reports print them."""
    step = path[-1]
    return Item(position, dict(step.pairs) | value if isinstance(step, Key) and isinstance(value, dict) else value)


def _trail_after(difference: Difference, trail: list[Visit]) -> list[Visit]:
    """Returns the trail as it would be once the difference is applied.

    A rule must match both before and after, so that a rule for `[key=a]` does not hide a change of `key` to `b`.
    """
    match trail:
        case [*above, Item(position, dict(fields)), str(name)] if name in fields:
            changed = {k: v for k, v in (fields | {name: difference.desired}).items() if v is not ABSENT}
            return [*above, Item(position, changed), name]
    return trail


def _match_states(pattern: Pattern, trail: list[Visit], pod_spec: tuple[str, ...], encoded: bool) -> States:
    """Returns a pattern's states after a trail.

    The pattern may spell the path in full, relative to the pod spec as the text report does, or with a Secret's
    `stringData` in place of `data`.
    """
    states = pattern.follow(trail)
    if pod_spec and pattern.starts_with_name and tuple(trail[: len(pod_spec)]) == pod_spec:
        states |= pattern.follow(trail[len(pod_spec) :])
    if encoded:
        states |= pattern.follow(as_string_data(trail))
    return states


def _differs_only_in_items(difference: Difference, patterns: _PartialMatches, live: Navigator) -> bool:
    """Tells whether a list that is added, removed or reordered is unchanged once the ignored items are taken out."""
    sides: list[Any] = [[] if side is ABSENT else side for side in (difference.live, difference.desired)]
    if not all(isinstance(side, list) for side in sides) or same(*sides):
        return False
    if difference.op == "reorder" and not same(sides[0], live.get(difference.path)):
        # The reorder of a keyed list holds only the items' keys, and patterns need the whole items.
        items = live.items_by_name(difference.path)
        sides = [[items.get(name, name) for name in side] for side in sides]
    return same(*(_without_ignored(side, patterns) for side in sides))


def _differs_only_inside(difference: Difference, patterns: _PartialMatches, encoded: bool) -> bool:
    """Tells whether two strings that hold JSON or YAML differ only at ignored paths inside them."""
    sides = [_parse_embedded(text, encoded) for text in (difference.live, difference.desired)]
    if None in sides or same(*sides):
        return False  # Texts that parse to the same data differ in comments or layout, which no path can ignore.
    live, desired = ([_without_ignored(document, patterns) for document in side or ()] for side in sides)
    return same(live, desired)


def _parse_embedded(text: Any, encoded: bool) -> list[Any] | None:
    """Returns the documents in a string of JSON or YAML, or None if it cannot be parsed."""
    if not isinstance(text, str):
        return None
    try:
        documents = list(read_documents(base64.b64decode(text) if encoded else text, ""))
    except ValueError:
        return None
    values = [document.value for document in documents if not isinstance(document, ReadError)]
    return values if len(values) == len(documents) else None


def _without_ignored(value: Any, patterns: _PartialMatches) -> Any:
    """Returns `value` without the fields and items that the patterns match."""
    if not patterns or not isinstance(value, dict | list):
        return value
    rest = {}
    for position, visit in _children(value):
        inner = [(pattern, states) for pattern, outer in patterns if (states := pattern.advance(outer, visit))]
        ignored = any(pattern.is_match(states) for pattern, states in inner)
        rest[position] = ABSENT if ignored else _without_ignored(value[position], inner)
    if isinstance(value, list):
        return [item for item in rest.values() if item is not ABSENT]
    return {name: field for name, field in rest.items() if field is not ABSENT}


def _children(value: dict[str, Any] | list[Any]) -> Iterator[tuple[Any, Visit]]:
    """Yields each key or index of a container, with the step that a pattern matches it by."""
    if isinstance(value, dict):
        return ((name, name) for name in value)
    return ((index, Item(index, item)) for index, item in enumerate(value))
