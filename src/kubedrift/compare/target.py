"""Builds the target: the manifest, plus the live fields that compare/keeping.py says belong to someone else."""

from functools import cache
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.keeping import Keep, KeepRules, LiveCursor, TargetInput
from kubedrift.fields.lists import by_key, order_matters, steps_of
from kubedrift.fields.matching import match_items
from kubedrift.fields.paths import Key, Path, Step
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import in_live_order, weave
from kubedrift.knowledge.alternatives import ALTERNATIVES
from kubedrift.knowledge.bookkeeping import NESTED_FIELDS
from kubedrift.knowledge.kept import BLANK_SPELLINGS, STICKY_FIELDS
from kubedrift.objects import ABSENT, Object
from kubedrift.results import KeptReason


class KeptPath(NamedTuple):
    path: Path
    reason: KeptReason
    manager: str | None


class Target(NamedTuple):
    body: Object
    kept: list[KeptPath]
    # These held items of atomic lists stay in `body`, so a comparison with it does not find them.
    held_items: tuple[Difference, ...] = ()


def build_target(given: TargetInput, *, trust_expected: bool = False) -> Target:
    """Walks the live object beside the manifest.

    `trust_expected` skips the parts that already look as expected. The result is then good enough to prove an object
    clean, but not to be written.
    """
    builder = _Builder(given, trust_expected)
    root = LiveCursor(given.schema, owners=given.ownership.root, deployed_path=())
    body = builder.merge(given.manifest, given.expected, given.live, root)
    return Target(body, builder.kept, tuple(builder.held_items))


class _Builder:
    """Each method returns the target's value at its cursor. `stated` is ABSENT where the manifest has nothing."""

    def __init__(self, given: TargetInput, trust_expected: bool) -> None:
        self._given, self._rules, self._trust_expected = given, KeepRules(given), trust_expected
        self.kept: list[KeptPath] = []
        self.held_items: list[Difference] = []

    def merge(self, stated: Any, expected: Any, live: Any, cursor: LiveCursor) -> Any:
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
        return live if self._keep(cursor, self._replaces_stated(stated, live, cursor)) else stated

    def _replaces_stated(self, stated: Any, live: Any, cursor: LiveCursor) -> Keep | None:
        """Decides the few stated values that are meant to be replaced, such as a blank for a controller to fill."""
        if isinstance(stated, str) and (cursor.path[-1], stated) in BLANK_SPELLINGS:
            return self._rules.by_table(live, cursor)
        # In a field of a built-in type, an empty string has a meaning, as in `storageClassName: ""`.
        if stated == "" and not (cursor.parent.name and cursor.parent.fields):
            return self._rules.by_table(live, cursor) or self._rules.by_program(cursor)
        return self._rules.as_overwritten_label(live, cursor)

    def _unstated(self, stated: Any, expected: Any, live: Any, cursor: LiveCursor) -> Any:
        """Handles a place where the manifest has nothing, or a blank that the server would drop."""
        if self._keep(cursor, self._rules.by_table(live, cursor)):
            return live
        if stated == 0:
            return stated  # Zero means "pick one for me" only in an allocated field, such as nodePort.
        if self._keep(cursor, self._rules.as_a_whole(live, cursor)):
            return live
        kept_before = len(self.kept)
        if live and isinstance(live, dict):
            rest = self._merge_map({}, expected, live, cursor)
            if len(self.kept) > kept_before and self._is_complete(rest, cursor.schema):
                return rest
            del self.kept[kept_before:]
        elif live and isinstance(live, list) and cursor.schema.list_type != "atomic":
            return self._merge_keyed_list([], [], live, cursor) or stated
        elif expected == live and cursor.owners.managers:
            return stated  # It is a default. Whoever caused it to be filled in owns it, but did not choose it.
        elif self._keep(cursor, self._rules.by_owner(live, expected, cursor)):
            return live
        elif live and isinstance(live, list):
            return self._merge_atomic_list([], [], live, cursor) or stated
        elif reset := STICKY_FIELDS.get((cursor.parent.name, str(cursor.path[-1]))):
            return reset(self._given.manifest) or stated
        return stated

    def _is_complete(self, rest: Object, schema: Schema) -> bool:
        """Tells whether the kept part of a map that has left the manifest is valid without the other fields."""
        return all(name in rest or self._given.server_may_default(schema, name) for name in schema.required)

    def _merge_map(self, stated: Object, expected: Any, live: Object, cursor: LiveCursor) -> Object:
        expected = expected if isinstance(expected, dict) else {}
        # The server drops these blanks, but its check for immutable fields runs first and would see a change.
        blanks = (name for name in stated.keys() - live.keys() - expected.keys() if stated[name] in ({}, []))
        merged = dict(stated)
        for name in blanks if cursor.schema.name else ():
            del merged[name]
        ruled_out = ALTERNATIVES.get(cursor.schema.name)
        for name, value in live.items():
            normalized = expected.get(name, ABSENT)
            if ruled_out and normalized is ABSENT and ruled_out(expected, name):
                continue
            if self._is_as_expected(normalized, value, name in stated) or (cursor.schema.name, name) in NESTED_FIELDS:
                continue
            result = self.merge(stated.get(name, ABSENT), normalized, value, cursor.field(name))
            if result is not ABSENT:
                merged[name] = result
        return merged

    def _is_as_expected(self, expected: Any, live: Any, is_stated: bool) -> bool:
        """Tells whether a part needs no walk, because the manifest alone brings its live value about."""
        # A default can depend on the fields beside it, so only a stated map or list is sure to come out the same.
        is_sure = is_stated and self._given.is_model_sure and isinstance(live, dict | list)
        return (self._trust_expected or is_sure) and expected == live

    def _merge_keyed_list(
        self, stated: list[Any], expected: list[Any], live: list[Any], cursor: LiveCursor
    ) -> list[Any]:
        merged, live_items, rules = by_key(stated, cursor.schema), by_key(live, cursor.schema), self._rules
        expected_items = dict(zip(merged, expected, strict=False))
        stated_keys, deployed_steps = list(merged), cache(lambda: self._steps_in_last_deploy(cursor))
        for key, step in steps_of(live_items, cursor.schema).items():
            item = live_items[key]
            if self._is_as_expected(expected_items.get(key), item, key in merged):
                continue
            # A set's members are named by index, and the last deploy may have had another member there.
            deployed_step = step if cursor.schema.keys else deployed_steps().get(key)
            inner = cursor.item(step, cursor.owners.item(key, live_items), deployed_step)
            if key in expected_items:
                merged[key] = self.merge(merged[key], expected_items[key], item, inner)
            elif self._keep(inner, rules.by_table(item, inner) or rules.as_a_whole(item, inner)):
                merged[key] = item
            elif self._keep(inner, rules.keyed_item(item, inner)):
                merged[key] = self._without_hand_edits(item, inner)
        if order_matters(cursor.parent, cursor.path[-1]):
            return [merged[key] for key in weave(stated_keys, merged, list(live_items))]
        # The report does not show a change of order here, so a write must not make one.
        return in_live_order(merged, list(live_items))

    def _without_hand_edits(self, live: Any, cursor: LiveCursor) -> Any:
        """Returns a kept value without the parts that only people own, such as a variable set in a sidecar."""
        if not any(manager.may_be_person for manager in cursor.owners.all_managers):
            return live
        if isinstance(live, dict):
            parts = ((name, self._unless_by_hand(value, cursor.field(name))) for name, value in live.items())
            return {name: value for name, value in parts if value is not ABSENT}
        if isinstance(live, list) and cursor.schema.keys:
            items = by_key(live, cursor.schema)
            cursors = (cursor.item(key, cursor.owners.item(key, items), None) for key in items)
            return [item for item in map(self._unless_by_hand, items.values(), cursors) if item is not ABSENT]
        return live

    def _unless_by_hand(self, live: Any, cursor: LiveCursor) -> Any:
        owners = cursor.owners
        is_by_hand = owners.is_owned_itself and all(manager.may_be_person for manager in owners.all_managers)
        is_key = isinstance(item := cursor.path[-2], Key) and cursor.path[-1] in dict(item.pairs)
        # The server would refuse an item without such a field, so even a forced apply must leave it.
        is_needed = self._given.overwrite_held and cursor.path[-1] in ("image", *cursor.parent.required)
        is_removed = is_by_hand and not (is_key or is_needed or self._rules.by_table(live, cursor))
        return ABSENT if is_removed else self._without_hand_edits(live, cursor)

    def _steps_in_last_deploy(self, cursor: LiveCursor) -> dict[Key, Step]:
        if cursor.path == ("metadata", "finalizers"):
            return {}  # Finalizers are always kept, so the record need not be read for them.
        return steps_of(by_key(self._rules.deployed_list(cursor) or [], cursor.schema), cursor.schema)

    def _merge_atomic_list(
        self, stated: list[Any], expected: list[Any], live: list[Any], cursor: LiveCursor
    ) -> list[Any]:
        """Merges item by item, since whoever changed one item owns the whole list, with everybody else's items."""
        if expected == live:
            return stated
        if not stated and self._keep(cursor, self._rules.by_table(live, cursor)):
            return live
        expected, owners = expected[: len(stated)], cursor.owners.whole()
        # Only the last deploy can tell an addition from an item that has since left the manifest.
        deployed = self._rules.deployed_list(cursor)
        slots, is_complete = match_items(expected if deployed is None else deployed, expected, live)
        has_new_item = deployed is not None and any(now is None and old is None for _, now, old in slots)
        merged = []
        for new, now, old in slots:
            if now is None:
                merged.append(stated[new or 0])
                continue
            inner = cursor.item(now, owners, None if deployed is None else old)
            if new is not None:
                merged.append(self.merge(stated[new], expected[new], live[now], inner))
            elif self._keep(
                inner, self._rules.added_item(live[now], inner, is_rest_as_deployed=is_complete and bool(deployed))
            ):
                merged.append(live[now])
            elif has_new_item and self._rules.is_held_item(inner):
                # Left out, it could be taken for an edit of the manifest's new item, and that would be held too.
                merged.append(live[now])
                self.held_items.append(Difference("remove", inner.path, live[now], ABSENT, inner.path))
        return merged

    def _keep(self, cursor: LiveCursor, keep: Keep | None) -> bool:
        if keep:
            self.kept.append(KeptPath(cursor.path, *keep))
        return keep is not None
