"""Finds the changes that the server would refuse in an update, for which the object must be recreated."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from kubedrift.fields.paths import Navigator, Path
from kubedrift.fields.quantity import smaller_quantity
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import canonical
from kubedrift.knowledge.immutable import IMMUTABLE, REQUEST_AND_CAPACITY
from kubedrift.objects import ABSENT, Object, dig, group_of, kind_of

_IMMUTABILITY_RULES = ("self==oldSelf", "oldSelf==self")


def immutable_changes(live: Object, normalized: Object, schema: Schema | None, changed: Iterable[Path]) -> set[Path]:
    """Returns those of the `changed` paths that an update may not change.

    `live` should include its status, because some rules depend on it.
    """
    kind = (group_of(normalized.get("apiVersion", "")), normalized.get("kind", ""))
    paths = set(changed)
    refused = {
        path
        for rule in IMMUTABLE.get(kind, ())
        if rule.when is None or rule.when(live, normalized)
        for path in paths
        if any(_touches(path, pattern, live, normalized) for pattern in rule.paths)
        and not any(_covers(pattern, path) for pattern in rule.but)
    }
    if schema is not None:
        sides = Navigator(live, schema), Navigator(normalized, schema)
        refused.update(path for path in paths if _breaks_rule(sides, schema, path))
    return refused


def below_capacity(live: Object | None, normalized: Object) -> str | None:
    """Returns a claim's real capacity if the update lowers its request to that or less, which the server refuses."""
    if (paths := REQUEST_AND_CAPACITY.get(kind_of(normalized))) is None:
        return None
    request, capacity = dig(normalized, *paths[0]), dig(live, *paths[1])
    is_lowered = smaller_quantity(request, dig(live, *paths[0]))
    return capacity if is_lowered and not smaller_quantity(capacity, request) else None


def _covers(pattern: str, path: Path) -> bool:
    """Checks whether the path is at or below the dotted pattern."""
    steps = pattern.split(".")
    return len(path) >= len(steps) and all(wanted in ("*", step) for wanted, step in zip(steps, path, strict=False))


def _touches(path: Path, pattern: str, live: Object, normalized: Object) -> bool:
    """Checks whether a change affects the pattern: it is at or below it, or above it and the value there differs."""
    steps = tuple(pattern.split("."))
    if path == steps[: len(path)]:
        return bool(dig(live, *steps) != dig(normalized, *steps))
    return _covers(pattern, path)


def _breaks_rule(sides: tuple[Navigator, Navigator], schema: Schema, path: Path) -> bool:
    """Checks whether a change breaks a CRD's `self == oldSelf` validation rule.

    The server applies such a rule only to a value that exists before and after the update, and never inside a list
    without keys.
    """
    depth = 0
    while not _has_immutability_rule(schema):
        if depth == len(path) or isinstance(step := path[depth], int):
            return False
        schema = schema.child(step) if isinstance(step, str) else schema.items
        depth += 1
    old, new = (side.get(path[:depth]) for side in sides)
    if any(value is None or value is ABSENT for value in (old, new)):
        return False
    return depth < len(path) or not _is_reordering(old, new, schema)


def _has_immutability_rule(schema: Schema) -> bool:
    rules = (dig(validation, "rule") for validation in schema.node.get("x-kubernetes-validations", ()))
    return any("".join(str(rule).split()) in _IMMUTABILITY_RULES for rule in rules)


def _is_reordering(old: Any, new: Any, schema: Schema) -> bool:
    """Checks whether a set or keyed list has only changed its order, which the server ignores when it compares them."""
    if schema.list_type == "atomic" or not isinstance(old, list) or not isinstance(new, list):
        return False
    return Counter(map(canonical, old)) == Counter(map(canonical, new))
