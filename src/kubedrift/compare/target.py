"""The target: the manifest, plus the live fields that belong to someone else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kubedrift.compare.kept_fields import listed_reason
from kubedrift.compare.ownership import FieldManager, Owners, Ownership
from kubedrift.compare.secrets import is_secret_data
from kubedrift.fields.lists import by_key, order_matters, steps_of
from kubedrift.fields.matching import merge_three_ways
from kubedrift.fields.paths import Cursor, Navigator, Path, Step
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import find_in_order, in_live_order, same, weave
from kubedrift.knowledge.alternatives import ALTERNATIVES
from kubedrift.knowledge.bookkeeping import NESTED_FIELDS
from kubedrift.knowledge.kept import STICKY_FIELDS, Facts
from kubedrift.knowledge.kinds import ORPHANED_FIELDS, REPLICAS
from kubedrift.objects import ABSENT, Object, dig
from kubedrift.results import KeptReason


class TargetInput(NamedTuple):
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


@dataclass(slots=True, kw_only=True)
class _LiveCursor(Cursor):
    """A cursor that also knows who owns the live value, and where that value was in the last deploy."""

    owners: Owners
    deployed_path: Path | None  # It differs from `path` where an item of an unkeyed list has moved.

    def field(self, name: str) -> "_LiveCursor":
        return self.item(name, self.owners.field(name, self.schema), name)

    def item(self, step: Step, owners: Owners, deployed_step: Step | None) -> "_LiveCursor":
        before = None if self.deployed_path is None or deployed_step is None else (*self.deployed_path, deployed_step)
        inner = self.into(step)
        return _LiveCursor(inner.schema, inner.path, inner.parent, owners=owners, deployed_path=before)


def build_target(given: TargetInput, *, trust_expected: bool = False) -> Target:
    """`trust_expected` skips what already looks as expected: enough to prove an object clean, but not to write it."""
    builder = _Builder(given, trust_expected)
    root = _LiveCursor(given.schema, owners=given.ownership.root, deployed_path=())
    return Target(builder.merge(given.manifest, given.expected, given.live, root), builder.kept)


class _Builder:
    """Walks the live object. In every method `stated` and `expected` are ABSENT where the manifest is silent."""

    def __init__(self, given: TargetInput, trust_expected: bool) -> None:
        self.given = given
        self._trust_expected = trust_expected
        self.kept: list[KeptPath] = []

    def merge(self, stated: Any, expected: Any, live: Any, cursor: _LiveCursor) -> Any:
        if stated == live:
            return stated
        if stated is ABSENT or stated is None or (not stated and stated is not False and expected is ABSENT):
            return self._unstated(stated, expected, live, cursor)
        if isinstance(stated, dict) and isinstance(live, dict):
            return self._merge_map(stated, expected, live, cursor)
        if isinstance(stated, list) and isinstance(live, list):
            expected = expected if isinstance(expected, list) and len(expected) >= len(stated) else stated
            merge = self._merge_atomic_list if cursor.schema.list_type == "atomic" else self._merge_keyed_list
            return merge(stated, expected, live, cursor)
        if stated == "" and self._keep(cursor, self._fills_blank(live, cursor)):
            return live
        return stated

    def _fills_blank(self, live: Any, cursor: _LiveCursor) -> KeptReason | None:
        """A blank that the server stores is a placeholder, unless a built-in type gives it a meaning."""
        if cursor.parent.name and cursor.parent.fields:
            return None
        return self._listed(live, cursor) or self._foreign(cursor.owners.managers)

    def _unstated(self, stated: Any, expected: Any, live: Any, cursor: _LiveCursor) -> Any:
        """The manifest has nothing here, or a blank that the server would drop."""
        if self._keep(cursor, self._listed(live, cursor)):
            return live
        if stated == 0:
            return stated  # Only an allocation takes zero for "any".
        if self._keep(cursor, self._claimed_whole(cursor)):
            return live
        kept_before = len(self.kept)
        if live and isinstance(live, dict):
            rest = self._merge_map({}, expected, live, cursor)
            if len(self.kept) > kept_before and self._stands_alone(rest, cursor.schema):
                return rest
            del self.kept[kept_before:]
        elif live and isinstance(live, list) and cursor.schema.list_type != "atomic":
            return self._merge_keyed_list([], [], live, cursor) or stated
        elif (
            isinstance(live, list) and self._foreign(cursor.owners.managers) and self._deployed_at(cursor) is not ABSENT
        ):
            return self._merge_atomic_list([], [], live, cursor) or stated
        elif expected == live and cursor.owners.managers:
            return stated  # A default, whoever triggered it.
        elif self._keep(cursor, self._owned(live, expected, cursor)):
            return live
        elif reset := STICKY_FIELDS.get((cursor.parent.name, str(cursor.path[-1]))):
            return reset(self.given.manifest) or stated
        return stated

    def _stands_alone(self, rest: Object, schema: Schema) -> bool:
        """What is left of a struct goes with it if it lacks a required field."""
        return all(name in rest or self.given.server_may_default(schema, name) for name in schema.required)

    def _merge_map(self, stated: Object, expected: Any, live: Object, cursor: _LiveCursor) -> Object:
        expected = expected if isinstance(expected, dict) else {}
        # The server drops these blanks, but only after an immutability check has told them from nothing.
        blanks = (name for name in stated.keys() - live.keys() - expected.keys() if stated[name] in ({}, []))
        merged = dict(stated)
        for name in blanks if cursor.schema.name else ():
            del merged[name]
        ruled_out = ALTERNATIVES.get(cursor.schema.name)
        for name, value in live.items():
            normalized = expected.get(name, ABSENT)
            if ruled_out and normalized is ABSENT and ruled_out(expected, name):
                continue
            if (self._trust_expected and normalized == value) or (cursor.schema.name, name) in NESTED_FIELDS:
                continue
            result = self.merge(stated.get(name, ABSENT), normalized, value, cursor.field(name))
            if result is not ABSENT:
                merged[name] = result
        return merged

    def _merge_keyed_list(
        self, stated: list[Any], expected: list[Any], live: list[Any], cursor: _LiveCursor
    ) -> list[Any]:
        merged, live_items = by_key(stated, cursor.schema), by_key(live, cursor.schema)
        expected_items = dict(zip(merged, expected, strict=False))
        stated_keys = list(merged)
        for key, step in steps_of(live_items, cursor.schema).items():
            item = live_items[key]
            if self._trust_expected and expected_items.get(key) == item:
                continue
            owners = cursor.owners.item(key, live_items)
            inner = cursor.item(step, owners, step)
            if key in expected_items:
                merged[key] = self.merge(merged[key], expected_items[key], item, inner)
            elif self._keep(
                inner, self._listed(item, inner) or self._claimed_whole(inner) or self._owned(item, ABSENT, inner)
            ):
                merged[key] = item
        if order_matters(cursor.parent, cursor.path[-1]):
            return [merged[key] for key in weave(stated_keys, merged, list(live_items))]
        # Order is no difference here, so a write must not change it unseen.
        return in_live_order(merged, list(live_items))

    def _merge_atomic_list(
        self, stated: list[Any], expected: list[Any], live: list[Any], cursor: _LiveCursor
    ) -> list[Any]:
        """Whoever adds an item takes over the whole list. A controller's additions stay."""
        if expected == live:
            return stated
        if not stated and self._keep(cursor, self._listed(live, cursor)):
            return live
        reason = self._foreign(cursor.owners.managers)
        if reason is None:
            return self._merge_embedded_objects(stated, expected, live, cursor)
        # Only the last deploy can tell an addition from an item that has since left the manifest.
        deployed = self._deployed_at(cursor)
        if not isinstance(deployed, list) or same(deployed, expected):
            complete = find_in_order(live, expected) is not None
            return live if complete and self._keep(cursor, reason) else stated
        slots = merge_three_ways(deployed, expected[: len(stated)], live)
        if slots is None:
            return stated
        merged = []
        for new, now, old in slots:
            if now is None:
                merged.append(stated[new or 0])
                continue
            inner = cursor.item(now, cursor.owners.whole(), old)
            if new is None:
                self._keep(inner, reason)
            merged.append(live[now] if new is None else self.merge(stated[new], expected[new], live[now], inner))
        return merged

    def _merge_embedded_objects(
        self, stated: list[Any], expected: list[Any], live: list[Any], cursor: _LiveCursor
    ) -> list[Any]:
        """Items with metadata, such as claim templates, carry stamps as whole objects do."""
        names = (dig(item, "metadata", "name") for item in live)
        indexes = {name: index for index, name in enumerate(names) if isinstance(name, str)}
        merged = list(stated)
        for new, item in enumerate(stated):
            if (now := indexes.get(str(dig(item, "metadata", "name")))) is not None:
                merged[new] = self.merge(item, expected[new], live[now], cursor.item(now, cursor.owners.whole(), None))
        return merged

    def _deployed_at(self, cursor: _LiveCursor) -> Any:
        if cursor.deployed_path is None:
            return ABSENT
        return self._deployed.get(cursor.deployed_path)

    @cached_property
    def _deployed(self) -> Navigator:
        return Navigator(self.given.last_deployed(), self.given.schema)

    def _was_deployed(self, live: Any, cursor: _LiveCursor) -> bool:
        return same(self._deployed_at(cursor), live)

    def _keep(self, cursor: _LiveCursor, reason: KeptReason | None) -> bool:
        if reason is None:
            return False
        manager_class = {"controller": "controller", "unknown-manager": "unknown"}.get(reason)
        managers = cursor.owners.managers or (self.given.ownership.managers_in_other_versions if manager_class else [])
        self.kept.append(
            KeptPath(
                cursor.path, reason, next((w.name for w in managers if manager_class in (None, w.manager_class)), None)
            )
        )
        return True

    def _listed(self, live: Any, cursor: _LiveCursor) -> KeptReason | None:
        name = cursor.path[-1] if isinstance(cursor.path[-1], str) else ""
        managers = frozenset(writer.name for writer in cursor.owners.managers)
        return listed_reason(cursor.path, Facts(self.given.manifest, self.given.live, name, live, managers))

    def _claimed_whole(self, cursor: _LiveCursor) -> KeptReason | None:
        if self.given.partial:
            return "partial"
        return "autoscaler" if cursor.path == REPLICAS and self.given.is_autoscaled() else None

    def _foreign(self, managers: list[FieldManager]) -> KeptReason | None:
        manager_classes = {writer.manager_class for writer in managers}
        if "controller" in manager_classes:
            return "controller"
        return "unknown-manager" if "unknown" in manager_classes and not self.given.strict else None

    def _owned(self, live: Any, expected: Any, cursor: _LiveCursor) -> KeptReason | None:
        """Decides a live-only leaf or list item by who owns it."""
        ownership = self.given.ownership
        if managers := cursor.owners.managers:
            reason = self._foreign(managers)
            if reason and cursor.owners.inside_atomic_value and self._was_deployed(live, cursor):
                return None  # The last deploy wrote it, before the value was taken over.
            return reason
        if not ownership.is_recorded or self._is_leftover(expected, cursor) or self._was_deployed(live, cursor):
            return None
        managers = ownership.managers_in_other_versions
        return self._foreign(managers) if managers else "admission"

    def _is_leftover(self, expected: Any, cursor: _LiveCursor) -> bool:
        """Can an unowned value here be a default or an orphan, and so say nothing of admission?"""
        name = cursor.path[-1]
        if not isinstance(name, str):
            return False
        return (
            self.given.server_may_default(cursor.parent, name)
            or (expected is not ABSENT and cursor.parent.values is not None)
            or (cursor.parent.name, name) in ORPHANED_FIELDS
            or is_secret_data(self.given.live, cursor.path)
        )
