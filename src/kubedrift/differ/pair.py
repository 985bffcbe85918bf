"""Compares one manifest with one live object in three steps: build the target, normalize it, and compare."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.ignore import is_ignored
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.ownership import Ownership, managed_entries
from kubedrift.compare.secrets import holds_secrets, is_secret_data
from kubedrift.compare.target import KeptPath, TargetInput, build_target
from kubedrift.compare.views import comparable, stated
from kubedrift.differ.desired import Desired
from kubedrift.differ.lookups import Lookups
from kubedrift.differ.meaning import Meaning
from kubedrift.fields.fieldsets import implied_schema
from kubedrift.fields.paths import Navigator, Path
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import GARBLED_DRY_RUNS
from kubedrift.normalize.immutable import immutable_changes
from kubedrift.normalize.model import Normalized, normalize, server_may_default
from kubedrift.normalize.server import DryRunner
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of, dig, kind_of
from kubedrift.options import DiffOptions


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
        is_literal: bool = False,
    ) -> None:
        self.context, self.object_id, self.live = context, object_id, live
        self.partial = partial or any(objects.matches(object_id) for objects in context.options.config.partial)
        self.known_schema = schema
        self.schema = schema or implied_schema(entry["fieldsV1"] for entry in (managed_entries(live) if live else ()))
        self.meaning = Meaning(body)
        if not is_literal and (desired := context.inputs.get(object_id)) and desired.interpreter:
            self.meaning = desired.interpreter.meaning(body, schema, live, context.lookups.last_deployed)
        self.manifest = stated(self.meaning.body, object_id.namespace)
        self.expected = self._model(self.manifest)
        self.view = comparable(live) if live else {}
        self.ownership = Ownership(live or self.manifest, self.manifest, self.schema, context.options.manager_classes)
        self._last_deploy: Pair | None = ABSENT  # It has not been looked up yet.

    @cached_property
    def is_masked(self) -> bool:
        is_confidential = self.meaning.is_encrypted or holds_secrets(self.manifest, self.view)
        return is_confidential and not self.context.options.show_secrets

    def with_manifest(self, body: Object) -> Pair:
        return Pair(
            self.context, self.object_id, body, self.known_schema, self.live, partial=self.partial, is_literal=True
        )

    def last_deploy(self) -> Pair | None:
        """Returns the same live object beside the manifest that was last deployed, if there is a record of that."""
        if self._last_deploy is ABSENT:
            is_current = self.ownership.last_applied_is_current
            body = self.live and self.context.lookups.last_deployed(self.live, trust_last_applied=is_current)
            self._last_deploy = self.with_manifest(body) if body else None
        return self._last_deploy

    def by_model(self) -> Prediction:
        """Predicts the write with the local model, which sends no dry run."""
        reasons = tuple(self.expected.unverified_reasons)
        if self.live is None:
            return Prediction(self.manifest, self.expected.body, [], [], unverified_reasons=reasons)
        if not reasons and self.context.options.engine != "server":
            # Most objects are clean, so two cheap ways to prove that come first.
            if self._equals_live(self.expected.body):
                return Prediction(self.view, self.view, [], [])
            prediction = self._by_model(trust_expected=True)
            if not prediction.differences and not prediction.unverified_reasons:
                return prediction
        return self._by_model(trust_expected=False)

    def by_server(self, resource: Resource, local: Prediction) -> Prediction:
        """Predicts the write of `local`'s target with a dry run. Raises the server's refusal."""
        assert self.context.dry_runner is not None
        if self.meaning.is_never_written:
            return local
        body, warnings = self.context.dry_runner.normalize(resource, local.target, self.live)
        if self.live and (self.context.minor or 99) <= GARBLED_DRY_RUNS.get(kind_of(self.live), 0):
            body = self._model(local.target, self.view).body
        if warnings and self.is_masked:
            warnings = ["the server gave a warning that may hold Secret values; --show-secrets prints it"]
        prediction = self._compared(Prediction(local.target, body, [], local.kept, by_server=True, notes=(*warnings,)))
        if warnings and self.context.options.warnings_as_errors:
            prediction = prediction._replace(notes=(), error=f"the server warned: {'; '.join(warnings)}")
        # If the dry run kept a field that we removed, the server treats that field as immutable.
        sent_back = Navigator(body, self.schema)
        stuck = [d for d in prediction.differences if d.op == "remove" and same(sent_back.get(d.path), d.live)]
        return self._with_immutable(prediction, stuck)

    def _model(self, body: Object, live: Object | None = None) -> Normalized:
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
            is_autoscaled=lambda: self.context.lookups.is_autoscaled(self.object_id),
            last_deployed=lambda: record.expected.body if (record := self.last_deploy()) else None,
            partial=self.partial,
            strict=self.context.options.strict,
        )
        target, kept = build_target(given, trust_expected=trust_expected)
        normalized = self._model(target, self.view)
        reasons = tuple(normalized.unverified_reasons)
        prediction = self._compared(Prediction(target, normalized.body, [], kept, unverified_reasons=reasons))
        return self._with_immutable(prediction, prediction.differences)

    def _compared(self, prediction: Prediction) -> Prediction:
        """Fills in the differences between the live object and the normalized target."""
        normalized = without_generated(prediction.normalized, prediction.target)
        if self.live is None:
            return prediction._replace(normalized=normalized)
        if same(normalized, self.view) if prediction.by_server else self._equals_live(normalized):
            return prediction
        differences, ignored, merged = compare(self.view, normalized, self.schema, self._ignore_test())
        known = {entry.path for entry in prediction.kept}
        kept = [
            KeptPath(d.path, "ignored", next(iter(self._manager_names(d)), None))
            for d in ignored
            if d.path not in known and not self._is_null_never_sent(d)
        ]
        return prediction._replace(
            target=merged if ignored else prediction.target,  # Ignored fields keep their live values.
            normalized=merged,
            differences=differences,
            kept=[*prediction.kept, *kept],
        )

    def _ignore_test(self) -> Callable[[Difference], bool]:
        rules = [rule for rule in self.context.options.config.ignore if rule.objects.matches(self.object_id)]
        if not rules:
            return self._is_null_never_sent
        live = Navigator(self.view, self.schema)
        return lambda d: (
            self._is_null_never_sent(d)
            or is_ignored(d, self._manager_names(d), rules, live, encoded=is_secret_data(self.manifest, d.path))
        )

    def _is_null_never_sent(self, difference: Difference) -> bool:
        """Tells whether a null that seems missing was dropped by client-side apply, which never sends nulls."""
        if difference.op != "add" or difference.desired is not None or LAST_APPLIED not in annotations_of(self.live):
            return False
        record = self.last_deploy()
        return record is not None and record._in_manifest.get(difference.path) is None

    @cached_property
    def _in_manifest(self) -> Navigator:
        return Navigator(self.manifest, self.schema)

    def _manager_names(self, difference: Difference) -> list[str]:
        return [manager.name for manager in self.ownership.managers_of(difference)]

    def _with_immutable(self, prediction: Prediction, candidates: list[Difference]) -> Prediction:
        if not candidates:
            return prediction
        # Some fields are immutable only in some states, such as those of a bound claim or of a started Job.
        live = {**self.view, "status": dig(self.live, "status")}
        paths = immutable_changes(live, prediction.normalized, self.known_schema, [d.path for d in candidates])
        return prediction._replace(immutable=frozenset(paths), needs_recreate=bool(paths))
