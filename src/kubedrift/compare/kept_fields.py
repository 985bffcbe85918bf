"""Looks fields up in the tables of stamps, bindings and allocations."""

from functools import cache, lru_cache
from typing import Any, Literal

from kubedrift.compare.paths import Path
from kubedrift.compare.patterns import Item, Pattern, States, matches_any, trail_of
from kubedrift.compare.values import ABSENT
from kubedrift.compare.views import kind_of
from kubedrift.knowledge import kept
from kubedrift.knowledge.kinds import Kind
from kubedrift.objects import Object

KeptReason = Literal[
    "stamp", "lifecycle", "allocation", "autoscaler", "controller", "unknown-manager", "admission", "partial", "ignored"
]


@cache
def _rules(kind: Kind) -> list[tuple[Pattern, kept.KeptField]]:
    return [(Pattern(rule.path), rule) for rule in (*kept.BY_KIND.get(kind, ()), *kept.FOR_EVERY_KIND)]


@lru_cache(maxsize=4096)
def _rules_at(kind: Kind, path: Path) -> list[kept.KeptField]:
    trail = trail_of(path)
    return [rule for pattern, rule in _rules(kind) if pattern.covers(trail)]


def listed_reason(path: Path, facts: kept.Facts) -> KeptReason | None:
    """Why the tables keep this field, if they do."""
    if len(path) > 1 and path[-2] in kept.STAMP_HOLDERS and _is_stamp(path, facts):
        return "stamp"
    return next((rule.reason for rule in _rules_at(kind_of(facts.live), path) if rule.when(facts)), None)


def _is_stamp(path: Path, facts: kept.Facts) -> bool:
    if facts.name in kept.SHARED_STAMPS:
        return path[:-1] == ("metadata", "labels") and kept.SHARED_STAMPS[facts.name](facts)
    return matches_any(kept.STAMPS, facts.name)


def without_generated(settled: Object, target: Object) -> Object:
    """Takes out what a dry run made up, or carried over, where the target says nothing."""
    for pattern, rule in _rules(kind_of(target)):
        if rule.generated:
            settled = _without(settled, target, pattern, pattern.start)
    return settled


def _without(settled: Any, target: Any, pattern: Pattern, states: States) -> Any:
    if pattern.is_match(states):
        return settled if target else ABSENT
    if not states or not settled or settled == target or not isinstance(settled, dict | list):
        return settled
    remaining: dict[str, Any] | list[Any]
    if isinstance(settled, dict):
        stated = target if isinstance(target, dict) else {}
        fields = ((k, _without(v, stated.get(k), pattern, pattern.advance(states, k))) for k, v in settled.items())
        remaining = {name: value for name, value in fields if value is not ABSENT}
    else:
        # The server appends, so the target's items keep their indexes.
        stated_items = dict(enumerate(target)) if isinstance(target, list) else {}
        items = (
            _without(item, stated_items.get(index), pattern, pattern.advance(states, Item(index, item)))
            for index, item in enumerate(settled)
        )
        remaining = [item for item in items if item is not ABSENT]
    return remaining or ABSENT
