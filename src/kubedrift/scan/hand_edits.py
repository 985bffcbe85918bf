"""The hand edits of one live object. It is compared as diff does, with a stand-in for the manifest."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Comparison, Difference, compare
from kubedrift.compare.ownership import FieldManager, Owners, managed_entries, manager_of
from kubedrift.compare.views import comparable
from kubedrift.fields.lists import by_key
from kubedrift.fields.paths import PathSet
from kubedrift.fields.schema import Schema
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object, Source, id_of
from kubedrift.plan.case import Case, Outcome
from kubedrift.plan.context import Context
from kubedrift.plan.describe import describe
from kubedrift.plan.wanted import Wanted
from kubedrift.results import ObjectResult
from kubedrift.yamlio.document import Document, Outline

NO_RECORD = "no record of the last deploy: a field shown as removed may have had another value before the edit"


class Inspector:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._suspects = ("person", "unknown") if context.settings.strict else ("person",)

    def is_suspect(self, writer: FieldManager) -> bool:
        return writer.manager_class in self._suspects

    def inspect(self, resource: Resource, live: Object) -> ObjectResult:
        as_is = self._in_the_best_version(self._case(resource, live))
        record = as_is.last_deploy()
        case = record or self._without_edits(as_is)
        outcome = case.by_model()
        found = self._by_hand(case, outcome) if record else self._to_remove(case, outcome)
        kept = [entry for entry in outcome.kept if any(map(self.is_suspect, case.ownership.at(entry.path).managers))]
        unverified_reasons = outcome.unverified_reasons if found.differences else ()
        notes = (NO_RECORD,) if found.differences and not record else ()
        result = describe(
            case,
            Outcome(
                found.merged, found.merged, found.differences, kept, unverified_reasons=unverified_reasons, notes=notes
            ),
        )
        changes = tuple(replace(change, source=None) for change in result.changes)
        return replace(result, source=None, changes=changes, restarts_pods=False)

    def _case(self, resource: Resource, live: Object) -> Case:
        view = comparable(live)
        manifest = Manifest(view, Document(view, Source(""), [], lambda: Outline(1, {})))
        wanted = Wanted(manifest, id_of(live), resource, resource, None)
        return Case(self._context, wanted, self._context.cluster.schema(resource), live)

    def _in_the_best_version(self, case: Case) -> Case:
        """Ownership and the last deploy are recorded in the API version of the write, where fields may differ."""
        if unseen := self._suspects_in_other_versions(case):
            return self._as_written_by(case, lambda writer: writer.name in unseen)
        if case.last_deploy() is None:
            other = self._as_written_by(case, lambda writer: writer.manager_class == "deploy")
            if other.last_deploy() and not self._suspects_in_other_versions(other):
                return other
        return case

    def _suspects_in_other_versions(self, case: Case) -> set[str]:
        return {writer.name for writer in case.ownership.managers_in_other_versions if self.is_suspect(writer)}

    def _as_written_by(self, case: Case, is_meant: Callable[[FieldManager], bool]) -> Case:
        assert case.live is not None
        cluster, object_id = self._context.cluster, case.wanted.object_id
        for entry in managed_entries(case.live):
            if entry["apiVersion"] != case.live["apiVersion"] and is_meant(
                manager_of(entry, self._context.manager_classes)
            ):
                resource = cluster.resource(entry["apiVersion"], object_id.kind)
                if resource and (live := cluster.get(resource, object_id.namespace, object_id.name)):
                    return self._case(resource, live)
        return case

    def _is_by_hand(self, case: Case, difference: Difference) -> bool:
        return any(map(self.is_suspect, case.ownership.managers_of(difference)))

    def _by_hand(self, case: Case, outcome: Outcome) -> Comparison:
        return compare(case.view, outcome.normalized, case.schema, lambda d: not self._is_by_hand(case, d))

    def _to_remove(self, case: Case, outcome: Outcome) -> Comparison:
        """With no record, the default that would take an edit's place is no evidence of what was there."""
        edited = PathSet(difference.path for difference in outcome.differences)
        return compare(case.view, case.manifest, case.schema, lambda d: not edited.overlaps(d.path))

    def _without_edits(self, case: Case) -> Case:
        body = self._strip(case.view, case.ownership.root, case.schema)
        return Case(self._context, case.wanted, case.known_schema, case.live, body)

    def _strip(self, value: Any, owners: Owners, schema: Schema) -> Any:
        """The value without the parts that only suspects own."""
        rest: Any
        if value and isinstance(value, dict):
            fields = ((k, self._strip(v, owners.field(k, schema), schema.child(k))) for k, v in value.items())
            rest = {name: field for name, field in fields if field is not ABSENT}
        elif value and isinstance(value, list) and schema.list_type != "atomic":
            items = by_key(value, schema)
            stripped = (
                self._strip_item(item, owners.item(key, repeated=key._replace(nth=1) in items), schema)
                for key, item in items.items()
            )
            rest = [item for item in stripped if item is not ABSENT]
        else:
            return ABSENT if self._is_only_theirs(owners) else value
        return ABSENT if not rest and self._is_only_theirs(owners) else rest

    def _strip_item(self, item: Any, owners: Owners, schema: Schema) -> Any:
        """An item goes whole, by who owns its key."""
        if any(self._is_only_theirs(owners.field(name, schema.items)) for name in schema.keys[:1]):
            return ABSENT
        rest = self._strip(item, owners, schema.items)
        return rest if rest is ABSENT or not schema.keys else rest | {k: item[k] for k in schema.keys if k in item}

    def _is_only_theirs(self, owners: Owners) -> bool:
        return bool(managers := owners.managers) and all(map(self.is_suspect, managers))
