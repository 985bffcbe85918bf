"""Finds the hand edits of a live object that has no manifest, and no record that can be trusted in full.

A record of an earlier deploy stands in for the manifest, in the fields that people own. With no record at all, the
object without those fields stands in for it.
"""

from collections.abc import Callable
from typing import Any

from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.managers import FieldManager, managed_entries
from kubedrift.compare.ownership import Owners
from kubedrift.differ.object_diff import build_result, field_diffs
from kubedrift.differ.pair import Context, Pair, Prediction
from kubedrift.fields.lists import by_key
from kubedrift.fields.paths import PathSet
from kubedrift.fields.schema import Schema
from kubedrift.objects import ABSENT, Object, id_of
from kubedrift.results import ObjectResult

_NO_RECORD = "no record of the last deploy: a field shown as removed may have had another value before the edit"


class HandEditFinder:
    def __init__(self, context: Context) -> None:
        self._context = context

    def find(self, resource: Resource, live: Object) -> ObjectResult:
        as_is = self._in_the_best_version(self._pair(resource, live))
        record = as_is.last_deploy()
        pair = record or as_is.with_manifest(self._strip(as_is.view, as_is.ownership.root, as_is.schema))
        full = pair.by_model()
        if record:
            found = compare(pair.view, full.normalized, pair.schema, lambda d: not self._is_hand_edit(pair, d))
        else:
            # The stand-in is compared as it is, since a default is no evidence of the value before the edit.
            edited = PathSet(difference.path for difference in full.differences)
            found = compare(pair.view, pair.manifest, pair.schema, lambda d: not edited.overlaps(d.path))
        prediction = Prediction(
            found.merged,
            found.merged,
            found.differences,
            kept=[entry for entry in full.kept if _any_by_hand(pair.ownership.at(entry.path).managers)],
            unverified_reasons=full.unverified_reasons if found.differences else (),
            notes=(_NO_RECORD,) if found.differences and not record else (),
        )
        return build_result(pair, prediction, field_diffs(pair, resource, prediction, None), None)

    def _pair(self, resource: Resource, live: Object) -> Pair:
        return Pair(self._context, id_of(live), live, self._context.cluster.schema(resource), live)

    def _in_the_best_version(self, pair: Pair) -> Pair:
        """Reads the object again in the API version of the edit or of the deploy, where its fields may differ."""
        if editors := self._editors_in_other_versions(pair):
            return self._as_written_by(pair, lambda manager: manager.name in editors)
        if pair.last_deploy() is None:
            other = self._as_written_by(pair, lambda manager: manager.manager_class == "deploy")
            if other.last_deploy() and not self._editors_in_other_versions(other):
                return other
        return pair

    def _editors_in_other_versions(self, pair: Pair) -> set[str]:
        return {manager.name for manager in pair.ownership.managers_in_other_versions if manager.may_be_person}

    def _as_written_by(self, pair: Pair, is_meant: Callable[[FieldManager], bool]) -> Pair:
        assert pair.live is not None
        cluster, object_id = self._context.cluster, pair.object_id
        for entry, manager in zip(managed_entries(pair.live), pair.ownership.managers, strict=True):
            if entry["apiVersion"] != pair.live["apiVersion"] and is_meant(manager):
                resource = cluster.resource(entry["apiVersion"], object_id.kind)
                if resource and (live := cluster.get(resource, object_id.namespace, object_id.name)):
                    return self._pair(resource, live)
        return pair

    def _is_hand_edit(self, pair: Pair, difference: Difference) -> bool:
        return _any_by_hand(pair.ownership.managers_of(difference))

    def _strip(self, value: Any, owners: Owners, schema: Schema) -> Any:
        """Returns the value without the parts that only people own."""
        rest: Any
        if value and isinstance(value, dict):
            fields = ((k, self._strip(v, owners.field(k, schema), schema.child(k))) for k, v in value.items())
            rest = {name: field for name, field in fields if field is not ABSENT}
        elif value and isinstance(value, list) and schema.list_type != "atomic":
            items = by_key(value, schema)
            stripped = (self._strip_item(item, owners.item(key, items), schema) for key, item in items.items())
            rest = [item for item in stripped if item is not ABSENT]
        else:
            return ABSENT if self._is_only_by_hand(owners) else value
        return ABSENT if not rest and self._is_only_by_hand(owners) else rest

    def _strip_item(self, item: Any, owners: Owners, schema: Schema) -> Any:
        """Removes a whole list item if only people own its key."""
        if any(self._is_only_by_hand(owners.field(name, schema.items)) for name in schema.keys[:1]):
            return ABSENT
        rest = self._strip(item, owners, schema.items)
        return rest if rest is ABSENT or not schema.keys else rest | {k: item[k] for k in schema.keys if k in item}

    def _is_only_by_hand(self, owners: Owners) -> bool:
        return bool(managers := owners.managers) and all(manager.may_be_person for manager in managers)


def _any_by_hand(managers: list[FieldManager]) -> bool:
    return any(manager.may_be_person for manager in managers)
