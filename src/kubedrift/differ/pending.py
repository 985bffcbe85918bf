"""The course of one object's diff: validates the manifest, picks the engine, and interprets refusals."""

from typing import Any

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.cluster.schemas import crd_schema
from kubedrift.compare.changes import compare
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.secrets import redact_secret
from kubedrift.compare.target import Target
from kubedrift.differ.blame import blame
from kubedrift.differ.desired import Desired, ObjectError
from kubedrift.differ.object_diff import ObjectDiff, build_diff
from kubedrift.differ.pair import Context, Pair, Prediction
from kubedrift.differ.validation import check_keys, explain, explained_problems
from kubedrift.fields.paths import format_path
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import same, without_paths
from kubedrift.knowledge.kinds import NAMESPACE
from kubedrift.knowledge.tools import OWNING_INVENTORY
from kubedrift.normalize import refusals
from kubedrift.normalize.immutable import below_capacity
from kubedrift.normalize.refusals import Refusal
from kubedrift.objects import Object, ObjectId, annotations_of, dig

READS_OF_A_BUSY_OBJECT = 8
_CRD_IS_APPLIED = "its definition is applied"
_COMPARED_BY_KEY = "compared by key only: the snapshot holds no Secret values"
_NEVER_LOOKED_FOR = "the snapshot was taken without it, so the cluster may have it"
_NAME_NOT_SAVED = "the snapshot does not hold it, since its name comes from a Secret"
_OTHER_INVENTORY = "another kpt inventory owns it; `kpt live apply --inventory-policy=force-adopt` takes it over"


class ObjectChanged(ObjectError):
    def __init__(self) -> None:
        super().__init__("it changed in the cluster each time between the read and the dry run; try again")


class PendingDiff:
    """One object's diff, done with the local model and waiting for its dry run, if it needs one."""

    def __init__(self, context: Context, desired: Desired, live: Object | None, target: Target | None = None) -> None:
        self._context, self._desired = context, desired
        self._notes: list[str] = []
        self._caveat: str | None = None  # What saved objects cannot tell about this one.
        # What another object of the input must bring about before a dry run of this one can work.
        self._waits_until = None if desired.is_served else _CRD_IS_APPLIED
        if live is None:
            self._caveat = _NEVER_LOOKED_FOR if context.cluster.may_exist_unseen(desired.object_id) else None
            if self._caveat and desired.secrets and desired.secrets.object_id(desired.object_id) != desired.object_id:
                raise ObjectError(_NAME_NOT_SAVED)
        elif context.cluster.lacks_values(desired.object_id):
            live, self._caveat = self._with_values_of_manifest(live), _COMPARED_BY_KEY
        if live is not None and not desired.is_served:
            live = {**live, "apiVersion": desired.resource.api_version}
            self._notes.append("compared in a version that its definition in the input is yet to add")
        self._pair = self._validated(live)
        self._local = self._pair.for_target(*target) if target else self._pair.by_model()
        self._refusal: str | None = None
        if live is None and desired.object_id.namespace:
            self._check_namespace(desired.object_id.namespace)

    @property
    def needs_dry_run(self) -> bool:
        if self._context.dry_runner is None or self._waits_until:
            return False
        proven = self._pair.live is not None and not self._local.differences and not self._local.unverified_reasons
        return not proven or self._context.options.engine == "server"

    def finish(self) -> ObjectDiff:
        """Sends the dry run, if one is needed. If the object has changed since it was read, it is read again."""
        pending, object_id = self, self._desired.object_id
        for _ in range(READS_OF_A_BUSY_OBJECT):
            if diff := pending.try_to_finish():
                return diff
            live = self._context.cluster.get(self._desired.resource, object_id.namespace, object_id.name)
            pending = PendingDiff(self._context, self._desired, live)
        raise ObjectChanged

    def _with_values_of_manifest(self, saved: Object) -> Object:
        """Fills in the values that a snapshot left out, so that they give no difference."""
        from kubedrift.differ.snapshot_values import valid_values, with_values

        stated, schema = self._desired.stated, schema_of(self._desired, self._context.cluster)
        expected = valid_values(stated, schema, self._context.minor)
        return with_values(redact_secret(saved, values_from=stated), expected, schema or UNKNOWN)

    def _validated(self, live: Object | None) -> Pair:
        desired, manifest = self._desired, self._desired.manifest
        pair = self._pair_with(schema_of(desired, self._context.cluster), live)
        check_keys(pair, manifest)
        if pair.expected.problems and self._crd_is_changing():
            pair, self._waits_until = self._pair_with(schema_from_input(desired), live), _CRD_IS_APPLIED
        if desired.record_time is not None and (unknown := [p for p in pair.expected.problems if p.unknown_field]):
            # The release is deployed, so the server has already dropped these fields, with only a warning.
            self._notes += (f"{text}; the server dropped it at the deploy" for text in explain(pair, manifest, unknown))
            pair = pair.with_manifest(without_paths(pair.manifest, [problem.path for problem in unknown]))
        if pair.expected.problems:
            self._notes += explained_problems(pair, manifest, pair.expected.problems)
        return pair

    def _pair_with(self, schema: Schema | None, live: Object | None) -> Pair:
        desired = self._desired
        body, record_time = desired.manifest.body, desired.record_time
        return Pair(
            self._context, desired.object_id, body, schema, live, partial=desired.partial, record_time=record_time
        )

    def _crd_is_changing(self) -> bool:
        """Tells whether the input changes the schema of this object's own version."""
        crd, version = self._desired.crd, self._desired.version
        if crd is None:
            return False
        live = self._context.lookups.live_crd(crd["metadata"]["name"])
        return not same(_declared_schema(live, version), _declared_schema(crd, version))

    def _check_namespace(self, name: str) -> None:
        if self._context.lookups.namespace_is_missing(name):
            if ObjectId(*NAMESPACE, "", name) not in self._context.inputs:
                raise ObjectError(f'namespace "{name}" does not exist, and the input does not create it')
            self._waits_until = f"Namespace {name} exists"

    def try_to_finish(self) -> ObjectDiff | None:
        """Returns None if the live object has changed since it was read."""
        if self._waits_until and self._context.dry_runner:
            return self._diff(self._waiting(self._waits_until))
        if not self.needs_dry_run:
            return self._diff(self._local)
        try:
            return self._diff(self._pair.by_server(self._desired.resource, self._local))
        except ApiError as error:
            refusal = refusals.classify(error)
            if refusal is Refusal.NOT_ALLOWED and self._context.options.engine == "auto":
                return self._diff(self._local)._replace(dry_run_forbidden=True)
            if refusal is Refusal.STALE and (error.code == 409 or self._pair.live is not None):
                return None
            try:
                return self._diff(self._after_refusal(error, refusal))
            except ApiError as later:  # Blame sends a dry run of its own, whose error can quote a Secret too.
                return self._diff(self._failed(later))

    def _after_refusal(self, error: ApiError, refusal: Refusal) -> Prediction:
        if missing := self._missing_input(error):
            return self._waiting(f"{missing} exists")
        if refusal is Refusal.INVALID and self._crd_is_changing():
            reason = self._explain(error)
            return self._waiting(f"{_CRD_IS_APPLIED}; the present one refuses it: {reason}")
        if refusal in (Refusal.INVALID, Refusal.DENIED) and (accepted := self._without_held(error)):
            return accepted
        if refusal is Refusal.INVALID and self._local.differences:
            return self._as_recreation(error)
        return self._failed(error)

    def _without_held(self, error: ApiError) -> Prediction | None:
        """Returns the model's prediction if the server refuses only changes that are held, which apply will leave."""
        pair, local, resource = self._pair, self._local, self._desired.resource
        held = {difference[:2] for difference, blamed in blame(pair, resource, local) if blamed.held_by}
        if not held or self._context.options.overwrite_held:
            return None
        rest = compare(pair.view, local.normalized, pair.schema, lambda difference: difference[:2] in held)
        try:
            if rest.differences:
                pair.by_server(resource, local._replace(target=rest.merged, normalized=rest.merged))
        except ApiError as still:
            if still.is_outage:
                raise
            return None
        note = f"the server would refuse to overwrite what is held: {self._explain(error)}"
        return local._replace(needs_recreate=False, by_server=True, unverified_reasons=(), notes=(note,))

    def _explain(self, error: ApiError) -> str:
        return refusals.explain(error, secret=self._pair.withholds_messages)

    def _waiting(self, until: str) -> Prediction:
        return self._local._replace(notes=(*self._local.notes, f"no dry run is possible until {until}"))

    def _missing_input(self, error: ApiError) -> ObjectId | None:
        """Returns the object of the input whose absence caused the refusal, such as a Pod's ServiceAccount."""
        words = set(error.message.replace('"', " ").split())
        says_missing = any(text in error.message for text in ("not found", "was found"))
        if self._pair.live is not None or not says_missing or refusals.names_a_denier(error):
            return None
        own = self._desired.object_id
        nearby = (other for other in self._context.inputs if other != own and other.namespace in ("", own.namespace))
        return next((o for o in nearby if o.name in words and o.kind.lower() in error.message.lower()), None)

    def _as_recreation(self, error: ApiError) -> Prediction:
        """Handles an invalid update. The object needs recreating if a field is immutable, and a create is valid."""
        assert self._context.dry_runner is not None
        local = self._local
        fields = tuple(field + end for field in refusals.refused_fields(error) for end in ".[")
        named = frozenset(d.path for d in local.differences if f"{format_path(d.path)}.".startswith(fields))
        prediction = local._replace(immutable=local.immutable or named, needs_recreate=True, unverified_reasons=())
        is_immutable = refusals.says_immutable(error) or bool(local.immutable & named if named else local.immutable)
        try:
            as_new = without_generated(local.target, self._pair.manifest)
            self._context.dry_runner.check_recreation(self._desired.resource, as_new)
        except ApiError as obstacle:
            if obstacle.is_outage:
                return self._failed(obstacle)
            if not is_immutable:
                return self._failed(error)
            reason = self._explain(obstacle)
            if refusals.classify(obstacle) is Refusal.NOT_ALLOWED or refusals.collides_with_itself(obstacle):
                return prediction._replace(notes=(f"whether it can be created again is not known: {reason}",))
            return prediction._replace(error=f"it needs recreating, and could not be created again: {reason}")
        if is_immutable:
            return prediction._replace(by_server=True)
        # The manifest is valid and its differences are real, but the object's state rules the update out.
        self._refusal = self._explain(error)
        note = f"the server refuses this update: {self._refusal}"
        return local._replace(
            immutable=frozenset(), needs_recreate=False, by_server=True, unverified_reasons=(), notes=(note,)
        )

    def _failed(self, error: ApiError) -> Prediction:
        reason = self._explain(error)
        if refusals.classify(error) is Refusal.NOT_ALLOWED:
            reason = f"--engine server needs a dry run, which --engine auto can do without: {reason}"
        return self._local._replace(error=reason, unverified_reasons=())

    def _diff(self, prediction: Prediction) -> ObjectDiff:
        if self._desired.inventory_id and (prediction.differences or prediction.error):
            owner = annotations_of(self._pair.live).get(OWNING_INVENTORY)
            if owner and owner != self._desired.inventory_id:
                prediction = prediction._replace(error=_OTHER_INVENTORY)
        notes = [*self._notes, *prediction.notes]
        is_prediction = prediction.differences and not (prediction.by_server or prediction.error)
        if is_prediction and (capacity := below_capacity(self._pair.live, prediction.normalized)):
            notes.append(
                f"the server will refuse this update: a lowered request must be above the capacity, {capacity}"
            )
        diff = build_diff(self._pair, prediction._replace(notes=tuple(notes)), self._desired)
        if self._refusal:
            diff = diff._replace(refusal=self._refusal)
        return diff.noting(self._caveat, verified=False) if self._caveat else diff


def schema_of(desired: Desired, cluster: ClusterReader) -> Schema | None:
    return (cluster.schema(desired.resource) if desired.is_served else None) or schema_from_input(desired)


def schema_from_input(desired: Desired) -> Schema | None:
    return crd_schema(desired.crd, desired.version) if desired.crd else None


def _declared_schema(crd: Object | None, version: str) -> Any:
    """Returns the whole schema that a CRD gives one version, including the rules that only the server checks."""
    listed = dig(crd, "spec", "versions")
    versions = listed if isinstance(listed, list) else ()
    return next((dig(item, "schema") for item in versions if dig(item, "name") == version), None)
