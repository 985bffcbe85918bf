"""The way into the diff of one object, and into the other work on an object that needs its schema."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TypeVar

from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.secrets import is_secret
from kubedrift.compare.target import KeptPath, Target
from kubedrift.differ.desired import Desired
from kubedrift.differ.hand_edits import HandEditFinder
from kubedrift.differ.object_diff import ObjectDiff, build_diff
from kubedrift.differ.pair import Context, Pair
from kubedrift.differ.pending import READS_OF_A_BUSY_OBJECT, ObjectChanged, PendingDiff, schema_from_input, schema_of
from kubedrift.fields.schema import Schema
from kubedrift.normalize.model import Normalized, normalize
from kubedrift.objects import Object, ObjectId
from kubedrift.options import DiffOptions
from kubedrift.results import Change, ObjectResult

_T = TypeVar("_T")


class Differ:
    """Compares objects with one cluster. Every command uses it, and it is safe to call from many threads.

    `inputs` are all the objects of the run, since one can affect another's diff, as a CRD or an autoscaler does.
    """

    def __init__(self, cluster: ClusterReader, options: DiffOptions, inputs: Mapping[ObjectId, Desired]) -> None:
        self._context = Context(cluster, options, inputs)
        self.options, self.lookups = options, self._context.lookups

    def diff(self, desired: Desired, live: Object | None) -> ObjectDiff:
        """Compares a manifest with its live object. Raises ObjectError, or the error of a failed read."""
        return self.begin(desired, live).finish()

    def begin(self, desired: Desired, live: Object | None) -> PendingDiff:
        """Does the part of `diff` that needs no dry run, so that the caller can overlap the dry runs."""
        return PendingDiff(self._context, desired, live)

    def diff_target(self, desired: Desired, live: Object, target: Object, kept: Iterable[KeptPath] = ()) -> ObjectDiff:
        """Returns the diff of writing `target` in place of the manifest, as a partial apply or an undo does.

        Raises ObjectChanged if the dry run finds that `live` is out of date, since `target` then is too.
        """
        if diff := PendingDiff(self._context, desired, live, Target(target, list(kept))).try_to_finish():
            return diff
        raise ObjectChanged

    def until_current(self, desired: Desired, live: Object | None, work: Callable[[Object | None], _T]) -> _T:
        """Calls `work` with the live object, and reads the object again whenever `work` raises ObjectChanged."""
        for _ in range(READS_OF_A_BUSY_OBJECT):
            with suppress(ObjectChanged):
                return work(live)
            live = self._context.cluster.get(desired.resource, desired.object_id.namespace, desired.object_id.name)
        raise ObjectChanged

    def schema(self, desired: Desired, live: Object) -> Schema:
        """Returns the schema by which the object is compared."""
        known = schema_of(desired, self._context.cluster)
        return Pair(self._context, desired.object_id, desired.manifest.body, known, live).schema

    def normalize(self, desired: Desired, body: Object) -> Normalized:
        """Returns what the local model expects an empty cluster to store for another body of the same object."""
        return normalize(body, schema_of(desired, self._context.cluster), minor=self._context.minor)

    def changes_from(self, desired: Desired, other: Object) -> tuple[Change, ...]:
        """Returns the changes that would turn an object of another name into the manifest."""
        renamed = {**other, "metadata": {**other["metadata"], "name": desired.object_id.name}}
        schema = schema_of(desired, self._context.cluster)
        pair = Pair(self._context, desired.object_id, desired.manifest.body, schema, renamed)
        return build_diff(pair, pair.by_model(), desired).result.changes

    def shown(self, desired: Desired) -> Object:
        """Returns the masked manifest, decrypted where that is possible and not normalized. Raises ObjectError."""
        from kubedrift.differ.revisions import shown

        return shown(self._context, desired, self._schema_in_revision(desired))

    def between(self, base: Desired | None, head: Desired | None) -> ObjectDiff:
        """Compares two manifests of one object, of which one may be None. Raises ObjectError if `head` is invalid.

        Every difference counts, but for those that an ignore rule covers. The normalized base is the diff's `live`.
        """
        from kubedrift.differ.revisions import between

        return between(self._context, base, head, self._schema_in_revision)

    def holds_secret_values(self, desired: Desired) -> bool:
        """Tells whether a field of the manifest holds a value from a Secret, and is masked for that."""
        known = schema_of(desired, self._context.cluster)
        fields = Pair(
            self._context, desired.object_id, desired.manifest.body, known, None, desired=desired
        ).secret_fields
        return bool(fields and fields.has_any)

    def for_snapshot(self, desired: Desired, live: Object) -> Object:
        """Returns the live object without the values that came from a Secret or from ciphertext. Raises ObjectError."""
        if is_secret(live) or not (desired.secrets or desired.interpreter):
            return live
        from kubedrift.differ.meant_result import held_values
        from kubedrift.differ.snapshot_values import with_differences_kept, without_values

        known = schema_of(desired, self._context.cluster)
        pair = Pair(self._context, desired.object_id, desired.manifest.body, known, live, desired=desired)
        encrypted = pair.normalize(desired.stated).body if pair.is_encrypted else None
        saved = without_values(live, pair.schema, pair.secret_fields, encrypted, pair.possible_secrets)
        held = (entry.difference for entry in held_values(pair))
        return with_differences_kept(saved, live, pair.expected.body, pair.schema, held)

    def _schema_in_revision(self, desired: Desired) -> Schema | None:
        """Returns the schema of a CRD in the manifest's own revision, or else the cluster's."""
        return schema_from_input(desired) or schema_of(desired, self._context.cluster)

    def hand_edits(self, resource: Resource, live: Object) -> ObjectResult:
        """Returns the hand edits of an object for which there is no manifest."""
        return HandEditFinder(self._context).find(resource, live)
