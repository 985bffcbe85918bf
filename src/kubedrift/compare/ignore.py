"""Ignore rules: differences that the user has said are none."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.paths import Navigator
from kubedrift.compare.patterns import Item, Pattern, States, Visit, glob, trail_of
from kubedrift.compare.values import ABSENT, same
from kubedrift.objects import Identity
from kubedrift.yamlio.reader import ReadError, read_documents


class ObjectFilter(NamedTuple):
    """Each part may hold `*`. A kind is `Kind` or `Kind.group`, in any case."""

    kind: str = "*"
    namespace: str = "*"
    name: str = "*"

    def matches(self, identity: Identity) -> bool:
        kinds = (identity.kind.lower(), f"{identity.kind}.{identity.group}".lower())
        return (
            any(map(glob(self.kind.lower()), kinds))
            and glob(self.namespace)(identity.namespace)
            and glob(self.name)(identity.name)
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
    trail = trail_to(difference, live)
    inside = []
    for rule in rules:
        if rule.path is None:
            return True
        states = rule.path.follow(trail)
        if rule.path.is_match(states):
            return True
        if states:
            inside.append((rule.path, states))
    return bool(inside) and _differs_only_inside(difference, inside, encoded)


def trail_to(difference: Difference, live: Navigator) -> list[Visit]:
    """The way to a difference, with the list items that it leads through."""
    added_item = difference.op == "add" and not isinstance(difference.path[-1], str)
    trail = trail_of(difference.path)
    for depth, (position, value) in enumerate(live.walk(difference.path)):
        if isinstance(position, int):
            trail[depth] = Item(position, value)
    if added_item and isinstance(trail[-1], Item):
        trail[-1] = Item(trail[-1].position, difference.desired)
    return trail


def _differs_only_inside(difference: Difference, patterns: list[tuple[Pattern, States]], encoded: bool) -> bool:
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


def _without(value: Any, patterns: list[tuple[Pattern, States]]) -> Any:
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
