"""One manifest beside its live object: target, settle, compare."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from kubedrift.compare.changes import Comparison, Difference, compare
from kubedrift.compare.ignore import is_ignored
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.masking import holds_secrets
from kubedrift.compare.ownership import Ownership, managed_entries
from kubedrift.compare.target import KeptPath, Situation, build_target
from kubedrift.compare.views import comparable, stated
from kubedrift.fields.fieldsets import implied_schema
from kubedrift.fields.paths import Navigator, Path
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import GARBLED_DRY_RUNS, SECRET
from kubedrift.normalize.immutable import immutable_changes
from kubedrift.normalize.model import Normalized, normalize, server_may_default
from kubedrift.objects import Object, annotations_of, dig, kind_of
from kubedrift.plan.context import Context
from kubedrift.plan.wanted import Wanted


class Outcome(NamedTuple):
    """How a target compares, as one engine settled it."""

    target: Object  # What a write would send.
    normalized: Object  # What the server would then store.
    differences: list[Difference]
    kept: list[KeptPath]
    immutable: frozenset[Path] = frozenset()
    needs_recreate: bool = False
    by_server: bool = False
    unverified_reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None


class Case:
    def __init__(
        self, context: Context, wanted: Wanted, schema: Schema | None, live: Object | None, body: Object | None = None
    ) -> None:
        """`body` stands in for the manifest's own, to compare another version of it."""
        self.context, self.wanted, self.live = context, wanted, live
        self.known_schema = schema
        self.schema = schema or implied_schema(entry["fieldsV1"] for entry in (managed_entries(live) if live else ()))
        self.manifest = stated(body or wanted.manifest.body, wanted.object_id.namespace)
        self.expected = self._model(self.manifest)
        self.view = comparable(live) if live else {}
        self.ownership = Ownership(live or self.manifest, self.manifest, self.schema, context.manager_classes)
        self._record: list[Case | None] = []

    @property
    def is_secret(self) -> bool:
        return holds_secrets(self.manifest) and not self.context.settings.show_secrets

    @property
    def is_partial(self) -> bool:
        return any(objects.matches(self.wanted.object_id) for objects in self.context.settings.config.partial)

    def _model(self, body: Object, live: Object | None = None) -> Normalized:
        return normalize(body, self.known_schema, live=live, minor=self.context.minor)

    def last_deploy(self) -> Case | None:
        """The same object, with the manifest that was last deployed."""
        if not self._record:
            body = self.live and self.context.surroundings.last_deployed(
                self.live, trust_last_applied=self.ownership.last_applied_is_current
            )
            self._record.append(Case(self.context, self.wanted, self.known_schema, self.live, body) if body else None)
        return self._record[0]

    def by_model(self) -> Outcome:
        if self.live is None:
            return Outcome(
                self.manifest, self.expected.body, [], [], unverified_reasons=tuple(self.expected.unverified_reasons)
            )
        if not self.expected.unverified_reasons and self.context.settings.engine != "server":
            # Most objects are clean, and these are the two cheap ways to prove it.
            if self._is_live(self.expected.body):
                return Outcome(self.view, self.view, [], [])
            outcome = self._by_model(trust_expected=True)
            if not outcome.differences and not outcome.unverified_reasons:
                return outcome
        return self._by_model(trust_expected=False)

    def _is_live(self, modelled: Object) -> bool:
        """Python's own equality is several times as quick, where it cannot take `true` for `1`."""
        return modelled == self.view if self.expected.is_typed else same(modelled, self.view)

    def _by_model(self, *, trust_expected: bool) -> Outcome:
        situation = Situation(
            manifest=self.manifest,
            expected=self.expected.body,
            live=self.view,
            schema=self.schema,
            ownership=self.ownership,
            server_may_default=server_may_default,
            is_autoscaled=lambda: self.context.surroundings.is_autoscaled(self.wanted.object_id),
            last_deployed=lambda: record.expected.body if (record := self.last_deploy()) else None,
            partial=self.is_partial,
            strict=self.context.settings.strict,
        )
        target, kept = build_target(situation, trust_expected=trust_expected)
        modelled = self._model(target, self.view)
        outcome = self._compared(
            Outcome(target, modelled.body, [], kept, unverified_reasons=tuple(modelled.unverified_reasons))
        )
        return self._with_immutable(outcome, outcome.differences)

    def by_server(self, modelled: Outcome) -> Outcome:
        """Settles the same target with a dry run. Raises the server's refusal."""
        assert self.context.server is not None
        body, warnings = self.context.server.normalize(self.wanted.resource, modelled.target, self.live)
        if self.live and (self.context.minor or 99) <= GARBLED_DRY_RUNS.get(kind_of(self.live), 0):
            body = self._model(modelled.target, self.view).body
        if warnings and self.is_secret:
            warnings = ["the server gave a warning that may hold Secret values; --show-secrets prints it"]
        outcome = self._compared(Outcome(modelled.target, body, [], modelled.kept, by_server=True, notes=(*warnings,)))
        if warnings and self.context.settings.warnings_as_errors:
            outcome = outcome._replace(notes=(), error=f"the server warned: {'; '.join(warnings)}")
        # The server accepted the rest. What it carried over unasked, it would not have let go of.
        sent_back = Navigator(body, self.schema)
        carried = [d for d in outcome.differences if d.op == "remove" and same(sent_back.get(d.path), d.live)]
        return self._with_immutable(outcome, carried)

    def _compared(self, outcome: Outcome) -> Outcome:
        normalized = without_generated(outcome.normalized, outcome.target)
        if self.live is not None and (same(normalized, self.view) if outcome.by_server else self._is_live(normalized)):
            return outcome
        if self.live is None:
            return outcome._replace(normalized=normalized)
        differences, ignored, merged = self._compare(normalized)
        known = {entry.path for entry in outcome.kept}
        kept = [
            KeptPath(d.path, "ignored", next(iter(self._managers(d)), None))
            for d in ignored
            if d.path not in known and not self._is_null_never_sent(d)
        ]
        return outcome._replace(
            target=merged if ignored else outcome.target,  # Ignored fields keep their live values.
            normalized=merged,
            differences=differences,
            kept=[*outcome.kept, *kept],
        )

    def _compare(self, normalized: Object) -> Comparison:
        rules = [rule for rule in self.context.settings.config.ignore if rule.objects.matches(self.wanted.object_id)]
        if not rules:
            return compare(self.view, normalized, self.schema, self._is_null_never_sent)
        live = Navigator(self.view, self.schema)

        def leave(difference: Difference) -> bool:
            if self._is_null_never_sent(difference):
                return True
            encoded = kind_of(self.manifest) == SECRET and difference.path[0] == "data"
            return is_ignored(difference, self._managers(difference), rules, live, encoded=encoded)

        return compare(self.view, normalized, self.schema, leave)

    def _is_null_never_sent(self, difference: Difference) -> bool:
        """Client-side apply takes null for "absent", also in free-form content where the server would store it."""
        if (
            difference.op != "add"
            or difference.desired is not None
            or LAST_APPLIED not in annotations_of(self.live or {})
        ):
            return False
        record = self.last_deploy()
        return record is not None and record._in_manifest.get(difference.path) is None

    @cached_property
    def _in_manifest(self) -> Navigator:
        return Navigator(self.manifest, self.schema)

    def _managers(self, difference: Difference) -> list[str]:
        return [writer.name for writer in self.ownership.managers_of(difference)]

    def _with_immutable(self, outcome: Outcome, suspects: list[Difference]) -> Outcome:
        if not suspects:
            return outcome
        live = {**self.view, "status": dig(self.live, "status")}  # A claim's phase or a Job's start decides some.
        paths = immutable_changes(live, outcome.normalized, self.known_schema, [d.path for d in suspects])
        return outcome._replace(immutable=frozenset(paths), needs_recreate=bool(paths))

    def as_new(self, target: Object) -> Object:
        """The target as a create, for which the server allocates and generates afresh."""
        return without_generated(target, self.manifest)
