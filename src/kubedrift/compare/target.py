"""The target: the manifest, plus the live fields that belong to someone else."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from kubedrift.compare.kept_fields import listed_reason
from kubedrift.compare.ownership import FieldManager, Owners, Ownership
from kubedrift.fields.lists import by_key, order_matters, steps_of
from kubedrift.fields.matching import merge_three_ways
from kubedrift.fields.paths import Navigator, Path, Step
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import find_in_order, in_live_order, same, weave
from kubedrift.knowledge.alternatives import ALTERNATIVES
from kubedrift.knowledge.bookkeeping import NESTED_FIELDS
from kubedrift.knowledge.kept import STICKY_FIELDS, Facts
from kubedrift.knowledge.kinds import ORPHANED_FIELDS, REPLICAS, SECRET
from kubedrift.objects import ABSENT, Object, dig, kind_of
from kubedrift.results import KeptReason


class Situation(NamedTuple):
    """What decides a target. The callables may cost a request, and are asked only when it matters."""

    manifest: Object
    expected: Object  # The manifest as the server would store it in an empty cluster.
    live: Object
    schema: Schema
    ownership: Ownership
    server_may_default: Callable[[Schema, str], bool]
    is_autoscaled: Callable[[], bool | None]
    last_deployed: Callable[[], Object | None]  # Settled as `expected` is.
    partial: bool = False
    strict: bool = False


class KeptPath(NamedTuple):
    path: Path
    reason: KeptReason
    manager: str | None


class Target(NamedTuple):
    body: Object
    kept: list[KeptPath]


class _Place(NamedTuple):
    path: Path
    schema: Schema
    parent: Schema
    owners: Owners
    deployed_path: Path | None  # The same place in the last deploy, where an item may have had another index.

    def field(self, name: str) -> "_Place":
        before = None if self.deployed_path is None else (*self.deployed_path, name)
        owners = self.owners.field(name, self.schema)
        return _Place((*self.path, name), self.schema.child(name), self.schema, owners, before)

    def item(self, step: Step, owners: Owners, deployed_step: Step | None) -> "_Place":
        before = None if self.deployed_path is None or deployed_step is None else (*self.deployed_path, deployed_step)
        return _Place((*self.path, step), self.schema.items, UNKNOWN, owners, before)


def build_target(situation: Situation, *, trust_expected: bool = False) -> Target:
    """`trust_expected` skips what already looks as expected: enough to prove an object clean, but not to write it."""
    builder = _Builder(situation, trust_expected)
    root = _Place((), situation.schema, UNKNOWN, situation.ownership.root, ())
    return Target(builder.merge(situation.manifest, situation.expected, situation.live, root), builder.kept)


class _Builder:
    """Walks the live object. In every method `stated` and `expected` are ABSENT where the manifest is silent."""

    def __init__(self, situation: Situation, trust_expected: bool) -> None:
        self.situation = situation
        self._trust_expected = trust_expected
        self.kept: list[KeptPath] = []

    def merge(self, stated: Any, expected: Any, live: Any, place: _Place) -> Any:
        if stated == live:
            return stated
        if stated is ABSENT or stated is None or (not stated and stated is not False and expected is ABSENT):
            return self._unstated(stated, expected, live, place)
        if isinstance(stated, dict) and isinstance(live, dict):
            return self._merge_map(stated, expected, live, place)
        if isinstance(stated, list) and isinstance(live, list):
            expected = expected if isinstance(expected, list) and len(expected) >= len(stated) else stated
            merge = self._merge_atomic_list if place.schema.list_type == "atomic" else self._merge_keyed_list
            return merge(stated, expected, live, place)
        if stated == "" and self._keep(place, self._fills_blank(live, place)):
            return live
        return stated

    def _fills_blank(self, live: Any, place: _Place) -> KeptReason | None:
        """A blank that the server stores is a placeholder, unless a built-in type gives it a meaning."""
        if place.parent.name and place.parent.fields:
            return None
        return self._listed(live, place) or self._foreign(place.owners.managers)

    def _unstated(self, stated: Any, expected: Any, live: Any, place: _Place) -> Any:
        """The manifest has nothing here, or a blank that the server would drop."""
        if self._keep(place, self._listed(live, place)):
            return live
        if stated == 0:
            return stated  # Only an allocation takes zero for "any".
        if self._keep(place, self._claimed_whole(place)):
            return live
        kept_before = len(self.kept)
        if live and isinstance(live, dict):
            rest = self._merge_map({}, expected, live, place)
            if len(self.kept) > kept_before and self._stands_alone(rest, place.schema):
                return rest
            del self.kept[kept_before:]
        elif live and isinstance(live, list) and place.schema.list_type != "atomic":
            return self._merge_keyed_list([], [], live, place) or stated
        elif isinstance(live, list) and self._foreign(place.owners.managers) and self._deployed_at(place) is not ABSENT:
            return self._merge_atomic_list([], [], live, place) or stated
        elif expected == live and place.owners.managers:
            return stated  # A default, whoever triggered it.
        elif self._keep(place, self._owned(live, expected, place)):
            return live
        elif reset := STICKY_FIELDS.get((place.parent.name, str(place.path[-1]))):
            return reset(self.situation.manifest) or stated
        return stated

    def _stands_alone(self, rest: Object, schema: Schema) -> bool:
        """What is left of a struct goes with it if it lacks a required field."""
        return all(name in rest or self.situation.server_may_default(schema, name) for name in schema.required)

    def _merge_map(self, stated: Object, expected: Any, live: Object, place: _Place) -> Object:
        expected = expected if isinstance(expected, dict) else {}
        # The server drops these blanks, but only after an immutability check has told them from nothing.
        blanks = (name for name in stated.keys() - live.keys() - expected.keys() if stated[name] in ({}, []))
        merged = dict(stated)
        for name in blanks if place.schema.name else ():
            del merged[name]
        ruled_out = ALTERNATIVES.get(place.schema.name)
        for name, value in live.items():
            normalized = expected.get(name, ABSENT)
            if ruled_out and normalized is ABSENT and ruled_out(expected, name):
                continue
            if (self._trust_expected and normalized == value) or (place.schema.name, name) in NESTED_FIELDS:
                continue
            result = self.merge(stated.get(name, ABSENT), normalized, value, place.field(name))
            if result is not ABSENT:
                merged[name] = result
        return merged

    def _merge_keyed_list(self, stated: list[Any], expected: list[Any], live: list[Any], place: _Place) -> list[Any]:
        merged, live_items = by_key(stated, place.schema), by_key(live, place.schema)
        expected_items = dict(zip(merged, expected, strict=False))
        stated_keys = list(merged)
        for key, step in steps_of(live_items, place.schema).items():
            item = live_items[key]
            if self._trust_expected and expected_items.get(key) == item:
                continue
            owners = place.owners.item(key, repeated=key._replace(nth=1) in live_items)
            inner = place.item(step, owners, step)
            if key in expected_items:
                merged[key] = self.merge(merged[key], expected_items[key], item, inner)
            elif self._keep(
                inner, self._listed(item, inner) or self._claimed_whole(inner) or self._owned(item, ABSENT, inner)
            ):
                merged[key] = item
        if order_matters(place.parent, place.path[-1]):
            return [merged[key] for key in weave(stated_keys, merged, list(live_items))]
        # Order is no difference here, so a write must not change it unseen.
        return in_live_order(merged, list(live_items))

    def _merge_atomic_list(self, stated: list[Any], expected: list[Any], live: list[Any], place: _Place) -> list[Any]:
        """Whoever adds an item takes over the whole list. A controller's additions stay."""
        if expected == live:
            return stated
        if not stated and self._keep(place, self._listed(live, place)):
            return live
        reason = self._foreign(place.owners.managers)
        if reason is None:
            return self._merge_embedded_objects(stated, expected, live, place)
        # Only the last deploy can tell an addition from an item that has since left the manifest.
        deployed = self._deployed_at(place)
        if not isinstance(deployed, list) or same(deployed, expected):
            complete = find_in_order(live, expected) is not None
            return live if complete and self._keep(place, reason) else stated
        slots = merge_three_ways(deployed, expected[: len(stated)], live)
        if slots is None:
            return stated
        merged = []
        for new, now, old in slots:
            if now is None:
                merged.append(stated[new or 0])
                continue
            inner = place.item(now, place.owners.whole(), old)
            if new is None:
                self._keep(inner, reason)
            merged.append(live[now] if new is None else self.merge(stated[new], expected[new], live[now], inner))
        return merged

    def _merge_embedded_objects(
        self, stated: list[Any], expected: list[Any], live: list[Any], place: _Place
    ) -> list[Any]:
        """Items with metadata, such as claim templates, carry stamps as whole objects do."""
        names = (dig(item, "metadata", "name") for item in live)
        indexes = {name: index for index, name in enumerate(names) if isinstance(name, str)}
        merged = list(stated)
        for new, item in enumerate(stated):
            if (now := indexes.get(str(dig(item, "metadata", "name")))) is not None:
                merged[new] = self.merge(item, expected[new], live[now], place.item(now, place.owners.whole(), None))
        return merged

    def _deployed_at(self, place: _Place) -> Any:
        if place.deployed_path is None:
            return ABSENT
        return self._deployed.get(place.deployed_path)

    @cached_property
    def _deployed(self) -> Navigator:
        return Navigator(self.situation.last_deployed(), self.situation.schema)

    def _was_deployed(self, live: Any, place: _Place) -> bool:
        return same(self._deployed_at(place), live)

    def _keep(self, place: _Place, reason: KeptReason | None) -> bool:
        if reason is None:
            return False
        manager_class = {"controller": "controller", "unknown-manager": "unknown"}.get(reason)
        managers = place.owners.managers or (
            self.situation.ownership.managers_in_other_versions if manager_class else []
        )
        self.kept.append(
            KeptPath(
                place.path, reason, next((w.name for w in managers if manager_class in (None, w.manager_class)), None)
            )
        )
        return True

    def _listed(self, live: Any, place: _Place) -> KeptReason | None:
        name = place.path[-1] if isinstance(place.path[-1], str) else ""
        managers = frozenset(writer.name for writer in place.owners.managers)
        return listed_reason(place.path, Facts(self.situation.manifest, self.situation.live, name, live, managers))

    def _claimed_whole(self, place: _Place) -> KeptReason | None:
        if self.situation.partial:
            return "partial"
        return "autoscaler" if place.path == REPLICAS and self.situation.is_autoscaled() else None

    def _foreign(self, managers: list[FieldManager]) -> KeptReason | None:
        manager_classes = {writer.manager_class for writer in managers}
        if "controller" in manager_classes:
            return "controller"
        return "unknown-manager" if "unknown" in manager_classes and not self.situation.strict else None

    def _owned(self, live: Any, expected: Any, place: _Place) -> KeptReason | None:
        """Decides a live-only leaf or list item by who owns it."""
        ownership = self.situation.ownership
        if managers := place.owners.managers:
            reason = self._foreign(managers)
            if reason and place.owners.inside_atomic_value and self._was_deployed(live, place):
                return None  # The last deploy wrote it, before the value was taken over.
            return reason
        if not ownership.is_recorded or self._is_leftover(expected, place) or self._was_deployed(live, place):
            return None
        managers = ownership.managers_in_other_versions
        return self._foreign(managers) if managers else "admission"

    def _is_leftover(self, expected: Any, place: _Place) -> bool:
        """Can an unowned value here be a default or an orphan, and so say nothing of admission?"""
        name = place.path[-1]
        if not isinstance(name, str):
            return False
        return (
            self.situation.server_may_default(place.parent, name)
            or (expected is not ABSENT and place.parent.values is not None)
            or (place.parent.name, name) in ORPHANED_FIELDS
            or (place.path[0] == "data" and kind_of(self.situation.live) == SECRET)
        )
