"""Works out the manifest that makes the chosen differences go away, and checks it with a new diff."""

from collections.abc import Sequence
from typing import NamedTuple

from kubedrift.adopt.manifest_merge import NewField, merge_into_manifest
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.kept_fields import listed_reason
from kubedrift.compare.ownership import Ownership
from kubedrift.compare.views import comparable
from kubedrift.differ import Desired, DiffDetail, Differ, ObjectError
from kubedrift.fields.paths import Navigator, PathSet
from kubedrift.fields.values import same
from kubedrift.knowledge.kept import Facts
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object
from kubedrift.plan.edits import Edit

_MOST_ROUNDS = 4
_LARGEST_MAP_WITH_DEFAULTS = 100  # A larger map holds user data and no defaults, and trying each key would be slow.


class Revision(NamedTuple):
    body: Object
    adopted: Sequence[Difference]


class Reviser:
    def __init__(self, differ: Differ, desired: Desired, live: Object, detail: DiffDetail) -> None:
        self._differ, self._desired, self._live, self._detail = differ, desired, live, detail
        self._view, self._schema = comparable(live), detail.schema
        self._ownership = Ownership(live, desired.stated, detail.schema, differ.options.manager_classes)

    def revise(self, manifest: Manifest, chosen: Sequence[Edit]) -> Revision | None:
        """Adopts as many of `chosen` as a manifest can bring about. It cannot keep a value that admission rewrites."""
        while chosen:
            revision, misses = self._attempt(manifest, [field.difference for edit in chosen for field in edit])
            if not misses:
                return revision
            missed = PathSet(miss.path for miss in misses)
            rest = [edit for edit in chosen if not any(missed.overlaps(field.difference.path) for field in edit)]
            chosen = rest if len(rest) < len(chosen) else []
        return None

    def _attempt(self, manifest: Manifest, chosen: Sequence[Difference]) -> tuple[Revision, list[Difference]]:
        """Returns a revision, and where the server would store something else for it than is intended."""
        schema, normalized = self._schema, self._detail.normalized
        picked = {(difference.op, difference.path) for difference in chosen}
        # The new manifest should give the live object, with the differences that are not adopted made to it.
        intended = compare(self._view, normalized, schema, lambda d: (d.op, d.path) in picked).merged
        body, goal = manifest.body, intended
        for _ in range(_MOST_ROUNDS):
            body, new_fields = merge_into_manifest(body, normalized, goal, schema)
            self._drop_defaults(body, new_fields)
            normalized = self._as_stored(manifest.with_body(body))
            misses, _, _ = compare(intended, normalized, schema, self._is_as_live)
            # An adopted value can change a default, as an image's tag changes the pull policy. The next round then
            # writes the old default into the manifest.
            stated = Navigator(body, schema)
            if not misses or any(not isinstance(d.path[-1], str) or stated.get(d.path) is not ABSENT for d in misses):
                break
            goal = compare(intended, normalized, schema, lambda d: not self._is_as_live(d)).merged
        return Revision(body, chosen), misses

    def _is_as_live(self, difference: Difference) -> bool:
        """Accepts a field that was not chosen but ends up at its live value, as a Service type's defaults do."""
        if not isinstance(difference.path[-1], str):
            return False
        return same(Navigator(self._view, self._schema).get(difference.path), difference.desired)

    def _as_stored(self, manifest: Manifest) -> Object:
        diff = self._differ.diff(self._desired._replace(manifest=manifest), self._live)
        if diff.result.error:
            raise ObjectError(f"the revised manifest would be refused: {diff.result.error}")
        return diff.detail.normalized if diff.detail else self._view

    def _drop_defaults(self, body: Object, new_fields: list[NewField]) -> None:
        for field in new_fields:
            if self._is_allocated(body, field):
                del field.holder[field.name]
        stored = self._differ.normalize(self._desired, body)
        # Outer fields are tried first, so that a default map goes whole and leaves no empty map behind.
        for holder, name, _ in reversed(new_fields):
            if name not in holder or len(holder) > _LARGEST_MAP_WITH_DEFAULTS:
                continue
            whole = dict(holder)
            del holder[name]
            without = self._differ.normalize(self._desired, body)
            if not same(without.body, stored.body) or len(without.problems) > len(stored.problems):
                holder.clear()
                holder.update(whole)

    def _is_allocated(self, body: Object, field: NewField) -> bool:
        """Tells whether the server picked the value, such as a node port. One that a person chose has an owner."""
        managers = self._ownership.at(field.path).managers
        if any(manager.manager_class in ("person", "deploy") for manager in managers):
            return False
        names = frozenset(manager.name for manager in managers)
        return (
            listed_reason(field.path, Facts(body, self._view, field.name, field.holder[field.name], names))
            == "allocation"
        )
