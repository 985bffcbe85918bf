"""Compares one manifest with one live object in three steps: build the target, normalize it, and compare."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, NamedTuple

from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.ignore import is_ignored
from kubedrift.compare.keeping import LastDeploy, TargetInput
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.managers import managed_entries
from kubedrift.compare.ownership import Ownership
from kubedrift.compare.respelling import is_dropped_zero, is_respelling
from kubedrift.compare.secrets import as_string_data, holds_secrets, is_secret_data
from kubedrift.compare.target import KeptPath, build_target
from kubedrift.compare.views import comparable, stated
from kubedrift.differ.desired import Desired
from kubedrift.differ.engine_noise import Sides, side_effects, version_defaults
from kubedrift.differ.lookups import Lookups
from kubedrift.differ.meaning import Meaning
from kubedrift.fields.fieldsets import implied_schema
from kubedrift.fields.paths import Navigator, Path
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kept import STAMPED_BY_SOURCE
from kubedrift.knowledge.kinds import GARBLED_DRY_RUNS, REPLICAS
from kubedrift.knowledge.managers import SUBSTITUTED_VALUE_TRAITS
from kubedrift.knowledge.tools import HELM_RELEASE_NAME
from kubedrift.normalize.immutable import immutable_changes
from kubedrift.normalize.model import Normalized, is_builtin, normalize, server_may_default
from kubedrift.normalize.server import DryRunner
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of, dig, kind_of
from kubedrift.options import DiffOptions

if TYPE_CHECKING:
    from kubedrift.compare.secret_fields import SecretFields


class Context:
    """What the objects of one run share."""

    def __init__(self, cluster: ClusterReader, options: DiffOptions, inputs: Mapping[ObjectId, Desired]) -> None:
        self.cluster, self.options, self.inputs = cluster, options, inputs
        self.lookups = Lookups(cluster, inputs)
        writer = None if options.engine == "local" else cluster.writer
        self.dry_runner = DryRunner(writer, options.write_options(dry_run=True)) if writer else None

    @cached_property
    def minor(self) -> int | None:
        return self.cluster.minor_version()


class Prediction(NamedTuple):
    """What writing the manifest would do to the live object, according to the local model or to a dry run."""

    target: Object  # What the write would send.
    normalized: Object  # What the server would then store.
    differences: list[Difference]
    kept: list[KeptPath]
    immutable: frozenset[Path] = frozenset()
    needs_recreate: bool = False
    by_server: bool = False
    unverified_reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None
    possible_defaults: frozenset[Path] = frozenset()  # Differences that may be defaults which the model does not know.
    held_items: tuple[Difference, ...] = ()  # Differences besides `differences`, whose live values stay in the target.


class Pair:
    """A manifest's body beside the live object, which is None if it does not exist.

    `manifest` and `view` are the two without status and server metadata. `expected` is the manifest as an empty cluster
    would store it. `known_schema` is the kind's schema, or None; `schema` is then guessed from managedFields.
    """

    def __init__(
        self,
        context: Context,
        object_id: ObjectId,
        body: Object,
        schema: Schema | None,
        live: Object | None,
        *,
        partial: bool = False,
        record_time: str | None = None,
        meaning: Meaning | None = None,
        desired: Desired | None = None,
    ) -> None:
        self._desired = desired = desired or context.inputs.get(object_id)
        self.record_time = record_time  # Set if `body` is itself Helm's record of the last deploy.
        self.context, self.object_id, self.live = context, object_id, live
        self.partial = partial or any(objects.matches(object_id) for objects in context.options.config.partial)
        self.known_schema = schema
        self.schema = schema or implied_schema(entry["fieldsV1"] for entry in (managed_entries(live) if live else ()))
        self.meaning = meaning or Meaning(body)
        if meaning is None and desired and desired.interpreter:
            self.meaning = desired.interpreter.meaning(body, schema, live)
        self.manifest = stated(self.meaning.body, object_id.namespace)
        self.expected = self.normalize(self.manifest)
        self.view = comparable(live) if live else {}
        self.ownership = Ownership(live or self.manifest, self.manifest, self.schema, context.options.manager_classes)
        self._last_deploy: Pair | None = ABSENT  # It has not been looked up yet.
        self._is_record, self._stored_at = record_time is not None, record_time

    @cached_property
    def is_masked(self) -> bool:
        is_confidential = self.is_encrypted or holds_secrets(self.manifest, self.view)
        return is_confidential and not self.context.options.show_secrets

    @property
    def is_encrypted(self) -> bool:
        """Whether the manifest is encrypted, in this revision or in another that the run has read."""
        secrets = self._desired and self._desired.secrets
        return self.meaning.is_encrypted or bool(secrets and secrets.is_encrypted(self.object_id))

    @cached_property
    def secret_fields(self) -> SecretFields | None:
        """Masks the fields that hold a value from a Secret. It is None if the run has no such values to mask."""
        secrets, written = self._desired.secrets if self._desired else None, self.meaning.with_variables
        if not (secrets or written) or self.context.options.show_secrets:
            return None
        from kubedrift.compare.run_secrets import Marked, RunSecrets
        from kubedrift.compare.secret_fields import SecretFields

        secrets = secrets or RunSecrets()
        marked = [*secrets.marks_of(self.object_id), *([Marked(*written)] if written else ())]
        # With variables, `self.manifest` has live values in it, which would then pass for values that Git has.
        manifests = [] if written else [self.manifest]
        return SecretFields(secrets, marked, manifests, self.view or None, self.schema, self._is_hand_made)

    @cached_property
    def possible_secrets(self) -> frozenset[str]:
        """The live values to mask because Flux may have taken them from a Secret that the user may not read."""
        if not (self._desired and self._desired.secrets) or self.context.options.show_secrets:
            return frozenset()
        if (manifests := self._desired.secrets.manifests_if_unread(self.object_id)) is None:
            return frozenset()
        from kubedrift.compare.possible_secrets import possible_secrets

        # `self.manifest` is left out, since it has live values in place of the variables.
        forms = [*manifests, self.normalize(self._desired.stated).body]
        return possible_secrets(self.view, forms, self.schema, self._may_be_from_flux)

    @property
    def withholds_messages(self) -> bool:
        """Whether the server's messages about the object may quote a value from a Secret, in any form."""
        return self.is_masked or bool(self.possible_secrets or (self.secret_fields and self.secret_fields.has_any))

    def _is_hand_made(self, path: Path) -> bool:
        managers = self.ownership.at(path).all_managers
        return bool(managers) and all(manager.may_be_person and not manager.deploys for manager in managers)

    def _may_be_from_flux(self, path: Path) -> bool:
        """Tells whether Flux or Helm wrote the value, or a rollback, a saved copy or a backup may have restored it."""
        managers = self.ownership.at(path).all_managers
        return any(manager.traits & SUBSTITUTED_VALUE_TRAITS for manager in managers)

    def with_manifest(self, body: Object) -> Pair:
        return Pair(
            self.context,
            self.object_id,
            body,
            self.known_schema,
            self.live,
            partial=self.partial,
            record_time=self.record_time,
            meaning=self.meaning._replace(body=body),
            desired=self._desired,
        )

    def last_deploy(self) -> Pair | None:
        """Returns the same live object beside the manifest that was last deployed, if there is a record of that."""
        if self._is_record:
            return self
        if self._last_deploy is ABSENT:
            record = self.live and self.context.lookups.last_deployed(self.live, self.ownership)
            self._last_deploy = self.with_manifest(record.body) if record else None
            if record and self._last_deploy:
                self._last_deploy._is_record, self._last_deploy._stored_at = True, record.stored_at
        return self._last_deploy

    def record(self) -> LastDeploy | None:
        """Returns the record of the last deploy in the form that the rules for keeping fields need."""
        if (deployed := self.last_deploy()) is None:
            return None
        if (stored_at := deployed._stored_at) is None:
            authors = self.ownership.authors_of_annotation(LAST_APPLIED)
        else:
            # Helm stores its record after it writes. A later write, such as a failed upgrade, is not in the record.
            by_helm = self.ownership.authors_of_annotation(HELM_RELEASE_NAME)
            authors = [manager for manager in by_helm if (manager.time or "") <= stored_at]
        return LastDeploy(deployed.in_manifest, deployed.in_expected, authors)

    @cached_property
    def in_manifest(self) -> Navigator:
        """Looks paths up in the manifest. It is kept, because a navigator indexes each long list only once."""
        return Navigator(self.manifest, self.schema)

    @cached_property
    def in_expected(self) -> Navigator:
        return Navigator(self.expected.body, self.schema)

    @cached_property
    def is_custom(self) -> bool:
        return "." in self.object_id.group and not is_builtin(self.schema)

    def is_replicas(self, path: Path) -> bool:
        """Tells whether `path` is the field that `kubectl scale` and autoscalers write."""
        if self.is_custom and self.live and path[0] == "spec":
            return path == self.context.lookups.replicas_path(self.live)
        return path == REPLICAS

    def is_autoscaled(self) -> bool | None:
        path = self.context.lookups.replicas_path(self.live) if self.is_custom and self.live else REPLICAS
        return self.context.lookups.is_autoscaled(self.object_id, is_at_zero=Navigator(self.view).get(path or ()) == 0)

    @property
    def _is_model_sure(self) -> bool:
        return not self.expected.unverified_reasons and self.context.options.engine != "server"

    def by_model(self) -> Prediction:
        """Predicts the write with the local model, which sends no dry run."""
        reasons = tuple(self.expected.unverified_reasons)
        if self.live is None:
            return Prediction(self.manifest, self.expected.body, [], [], unverified_reasons=reasons)
        if self._is_model_sure:
            # Most objects are clean, so two cheap ways to prove that come first.
            if self._equals_live(self.expected.body):
                return Prediction(self.view, self.view, [], [])
            prediction = self._by_model(trust_expected=True)
            if not (prediction.differences or prediction.held_items or prediction.unverified_reasons):
                return prediction
        return self._by_model(trust_expected=False)

    def by_server(self, resource: Resource, local: Prediction) -> Prediction:
        """Predicts the write of `local`'s target with a dry run. Raises the server's refusal."""
        assert self.context.dry_runner is not None
        if self.meaning.is_never_written:
            return local
        body, warnings = self.context.dry_runner.normalize(resource, local.target, self.live)
        if self.live and (self.context.minor or 99) <= GARBLED_DRY_RUNS.get(kind_of(self.live), 0):
            body = self.normalize(local.target, self.view).body
        if warnings and self.withholds_messages:
            warnings = ["the server gave a warning that may hold Secret values; --show-secrets prints it"]
        prediction = Prediction(local.target, body, [], local.kept, by_server=True, held_items=local.held_items)
        prediction = self._compared(prediction._replace(notes=(*warnings,)))
        prediction = self._without(prediction, side_effects(self._sides(), prediction.differences, local.normalized))
        if warnings and self.context.options.warnings_as_errors:
            prediction = prediction._replace(notes=(), error=f"the server warned: {'; '.join(warnings)}")
        # If the dry run kept a field that we removed, the server treats that field as immutable.
        sent_back = Navigator(body, self.schema)
        stuck = [d for d in prediction.differences if d.op == "remove" and same(sent_back.get(d.path), d.live)]
        return self._with_immutable(prediction, stuck)

    def normalize(self, body: Object, live: Object | None = None) -> Normalized:
        return normalize(body, self.known_schema, live=live, minor=self.context.minor)

    def _equals_live(self, body: Object) -> bool:
        """Compares with `==` where the schema fixes every type. That is much faster, but takes `true` for `1`."""
        return body == self.view if self.expected.is_typed else same(body, self.view)

    def _by_model(self, *, trust_expected: bool) -> Prediction:
        given = TargetInput(
            manifest=self.manifest,
            expected=self.expected.body,
            live=self.view,
            schema=self.schema,
            ownership=self.ownership,
            server_may_default=server_may_default,
            is_replicas=self.is_replicas,
            is_autoscaled=self.is_autoscaled,
            last_deploy=cache(self.record),
            is_model_sure=self._is_model_sure,
            partial=self.partial,
            has_tracking_labels=self._desired is not None and self._desired.controller in STAMPED_BY_SOURCE,
            overwrite_held=self.context.options.overwrite_held,
        )
        return self.for_target(*build_target(given, trust_expected=trust_expected))

    def for_target(self, target: Object, kept: list[KeptPath], held_items: tuple[Difference, ...] = ()) -> Prediction:
        """Predicts the write of `target` with the local model."""
        normalized = self.normalize(target, self.view)
        reasons = tuple(normalized.unverified_reasons)
        prediction = self._compared(Prediction(target, normalized.body, [], kept, unverified_reasons=reasons))
        if held_items:
            prediction = prediction._replace(held_items=tuple(filterfalse(self.ignore_test(), held_items)))
        if prediction.differences and not self.is_custom:
            found = version_defaults(self._sides(), prediction.differences, self.normalize, self.context.minor)
            prediction = self._without(prediction, found.hidden)._replace(
                unverified_reasons=(*reasons, *found.unverified_reasons), possible_defaults=found.shown
            )
        return self._with_immutable(prediction, prediction.differences)

    def as_written(self, normalized: Object) -> Prediction:
        """Compares with a `live` that is another manifest. No field of it is kept, and it has no record of a deploy."""
        self._last_deploy = None
        prediction = self._compared(Prediction(self.manifest, normalized, [], []))
        return self._with_immutable(prediction, prediction.differences)

    def _sides(self) -> Sides:
        return Sides(self.in_manifest, Navigator(self.view, self.schema), self.schema, self.ownership, self.record)

    def _without(self, prediction: Prediction, false: list[Difference]) -> Prediction:
        """Takes differences that are none out of a prediction. Unlike ignored ones, they do not change the target."""
        if not false:
            return prediction
        places = {(difference.op, difference.path) for difference in false}
        differences, _, merged = compare(self.view, prediction.normalized, self.schema, lambda d: d[:2] in places)
        return prediction._replace(normalized=merged, differences=differences)

    def _compared(self, prediction: Prediction) -> Prediction:
        """Fills in the differences between the live object and the normalized target."""
        normalized = without_generated(prediction.normalized, prediction.target)
        if self.live is None:
            return prediction._replace(normalized=normalized)
        if same(normalized, self.view) if prediction.by_server else self._equals_live(normalized):
            return prediction
        differences, ignored, merged = compare(self.view, normalized, self.schema, self.ignore_test())
        known = {entry.path for entry in prediction.kept}
        kept = [
            KeptPath(d.path, "ignored", next(iter(self._manager_names(d)), None))
            for d in ignored
            if d.path not in known and not self._means_the_same(d)
        ]
        prediction = prediction._replace(
            target=merged if ignored else prediction.target,  # Ignored fields keep their live values.
            normalized=merged,
            differences=differences,
            kept=[*prediction.kept, *kept],
        )
        # A write sends these zeros again. Otherwise the next diff could not tell them from zeros that are new.
        zeros = (d for d in differences if is_dropped_zero(d, self.schema, self.ownership, self.record))
        return self._without(prediction, list(zeros)) if self.is_custom else prediction

    def ignore_test(self) -> Callable[[Difference], bool]:
        """Returns a function that tells whether a difference is ignored by a rule, or is only another spelling."""
        rules = [rule for rule in self.context.options.config.ignore if rule.objects.matches(self.object_id)]
        if self._desired:
            rules += self._desired.ignore_rules
        if not rules:
            return self._means_the_same
        live = Navigator(self.view, self.schema)
        return lambda d: (
            self._means_the_same(d)
            or is_ignored(d, self._manager_names(d), rules, live, encoded=is_secret_data(self.manifest, d.path))
        )

    def _means_the_same(self, difference: Difference) -> bool:
        if self.is_custom and is_respelling(difference, self.schema, self.ownership, self.record):
            return True
        return self._is_null_never_sent(difference)

    def _is_null_never_sent(self, difference: Difference) -> bool:
        """Tells whether a null that seems missing was dropped by client-side apply, which never sends nulls."""
        if difference.op != "add" or difference.desired or LAST_APPLIED not in annotations_of(self.live):
            return False
        record = self.last_deploy() if self._states_null(difference.path) else None
        return record is not None and record._states_null(difference.path)

    def _states_null(self, path: Path) -> bool:
        paths = (path, as_string_data(path)) if is_secret_data(self.manifest, path) else (path,)
        return any(Navigator(self.meaning.body, self.schema).get(place) is None for place in paths)

    def _manager_names(self, difference: Difference) -> list[str]:
        return [manager.name for manager in self.ownership.managers_of(difference)]

    def _with_immutable(self, prediction: Prediction, candidates: list[Difference]) -> Prediction:
        if not candidates:
            return prediction
        # Some fields are immutable only in some states, such as those of a bound claim or of a started Job.
        live = {**self.view, "status": dig(self.live, "status")}
        paths = immutable_changes(live, prediction.normalized, self.known_schema, [d.path for d in candidates])
        return prediction._replace(immutable=frozenset(paths), needs_recreate=bool(paths))
