"""Applies the tables in `knowledge/kept.py`, which list the live fields that stay though a manifest omits them."""

from functools import cache, lru_cache
from typing import Any

from kubedrift.fields.paths import Path
from kubedrift.fields.patterns import Item, Pattern, States, trail_of
from kubedrift.knowledge import kept
from kubedrift.knowledge.managers import is_stamp
from kubedrift.objects import ABSENT, GroupKind, Object, kind_of
from kubedrift.results import KeptReason


@cache
def _rules(kind: GroupKind) -> list[tuple[Pattern, kept.KeptField]]:
    """Returns the rules for a kind, each with its compiled path."""
    return [(Pattern(rule.path), rule) for rule in (*kept.BY_KIND.get(kind, ()), *kept.FOR_EVERY_KIND)]


@lru_cache(maxsize=4096)
def _rules_at(kind: GroupKind, path: Path) -> list[kept.KeptField]:
    """Returns the rules for a kind that cover `path`."""
    trail = trail_of(path)
    return [rule for pattern, rule in _rules(kind) if pattern.covers(trail)]


def listed_reason(path: Path, facts: kept.Facts) -> KeptReason | None:
    """Returns the reason for which the tables keep a live field, or None if they do not keep it."""
    if len(path) > 1 and path[-2] in kept.STAMP_HOLDERS and _is_stamp(path, facts):
        return "stamp"
    return next((rule.reason for rule in _rules_at(kind_of(facts.live), path) if rule.when(facts)), None)


def _is_stamp(path: Path, facts: kept.Facts) -> bool:
    """Tells whether a label or annotation is one that a deploy tool adds by itself."""
    if facts.name in kept.SHARED_STAMPS:
        return path[:-1] == ("metadata", "labels") and kept.SHARED_STAMPS[facts.name](facts)
    return is_stamp(facts.name, facts.managers)


def without_generated(normalized: Object, target: Object) -> Object:
    """Removes the values that a dry run generated or copied, such as a clusterIP, unless the target sets them."""
    for pattern, rule in _rules(kind_of(target)):
        if rule.generated:
            normalized = _without_matches(normalized, target, pattern, pattern.start)
    return normalized


def _without_matches(normalized: Any, target: Any, pattern: Pattern, states: States) -> Any:
    """Removes from `normalized` the fields that match `pattern` and that `target` does not set."""
    if pattern.is_match(states):
        return normalized if target else ABSENT
    if not states or not normalized or normalized == target or not isinstance(normalized, dict | list):
        return normalized
    remaining: dict[str, Any] | list[Any]
    if isinstance(normalized, dict):
        stated = target if isinstance(target, dict) else {}
        fields = (
            (k, _without_matches(v, stated.get(k), pattern, pattern.advance(states, k))) for k, v in normalized.items()
        )
        remaining = {name: value for name, value in fields if value is not ABSENT}
    else:
        # The server adds list items only at the end, so the target's items keep their indexes.
        stated_items = dict(enumerate(target)) if isinstance(target, list) else {}
        items = (
            _without_matches(item, stated_items.get(index), pattern, pattern.advance(states, Item(index, item)))
            for index, item in enumerate(normalized)
        )
        remaining = [item for item in items if item is not ABSENT]
    return remaining or ABSENT
