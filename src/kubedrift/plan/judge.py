"""Decides one object: validates it, picks the engine, and reads the server's refusals."""

from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.compare.masking import misshapen_key
from kubedrift.fields.paths import format_path
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same
from kubedrift.knowledge.kinds import NAMESPACE
from kubedrift.normalize import refusals
from kubedrift.normalize.model import Problem
from kubedrift.normalize.refusals import Refusal
from kubedrift.normalize.schemas import crd_schema
from kubedrift.objects import Object, ObjectId
from kubedrift.plan.case import Case, Outcome
from kubedrift.plan.context import Context
from kubedrift.plan.describe import describe
from kubedrift.plan.wanted import ObjectError, Wanted
from kubedrift.results import ObjectResult

_READS_OF_A_BUSY_OBJECT = 8
_DEFINED = "its definition is applied"
_MISSHAPEN_KEY = "a key is not valid, and is not shown since it may hold a value; write `key: value`, with the space"


class Finding(NamedTuple):
    """A result, with what it takes to act on it. Unlike the result, the rest holds Secret values."""

    result: ObjectResult
    case: Case | None = None
    outcome: Outcome | None = None
    dry_run_forbidden: bool = False


class Hearing:
    """One object on its way to a Finding. Building it sends no dry run; `conclude` may."""

    def __init__(self, context: Context, wanted: Wanted, live: Object | None) -> None:
        self._context, self._wanted = context, wanted
        self._notes: list[str] = []
        # What the input must bring about before the server can judge this object.
        self._waits_until = None if wanted.is_served else _DEFINED
        if live is not None and not wanted.is_served:
            live = {**live, "apiVersion": wanted.resource.api_version}
            self._notes.append("compared in a version that its definition in the input is yet to add")
        self._case = self._validated(live)
        self._modelled = self._case.by_model()
        if live is None and wanted.object_id.namespace:
            self._check_namespace(wanted.object_id.namespace)

    @property
    def wants_dry_run(self) -> bool:
        if self._context.server is None or self._waits_until:
            return False
        proven = (
            self._case.live is not None and not self._modelled.differences and not self._modelled.unverified_reasons
        )
        return not proven or self._context.settings.engine == "server"

    def conclude(self) -> Finding:
        hearing = self
        for _ in range(_READS_OF_A_BUSY_OBJECT):
            if finding := hearing._try_to_conclude():
                return finding
            object_id = self._wanted.object_id
            live = self._context.cluster.get(self._wanted.resource, object_id.namespace, object_id.name)
            hearing = Hearing(self._context, self._wanted, live)
        raise ObjectError("it changed in the cluster each time between the read and the dry run; try again")

    def _validated(self, live: Object | None) -> Case:
        wanted = self._wanted
        schema = self._context.cluster.schema(wanted.resource) if wanted.is_served else None
        case = self._case_with(schema or wanted.schema_from_input() or self._unpublished_schema(), live)
        if case.is_secret and (path := misshapen_key(wanted.manifest.body)):
            raise ObjectError(_MISSHAPEN_KEY, wanted.manifest.locate(path))
        if case.expected.problems and self._definition_is_changing():
            case, self._waits_until = self._case_with(wanted.schema_from_input(), live), _DEFINED
        validate = self._context.settings.validate
        fatal = [problem for problem in case.expected.problems if validate == "strict" or not problem.unknown_field]
        if fatal:
            raise ObjectError("; ".join(self._explain(fatal)), wanted.manifest.locate(fatal[0].path))
        if validate == "warn":
            self._notes += self._explain(case.expected.problems)
        return case

    def _unpublished_schema(self) -> Schema | None:
        """OpenAPI lags a moment behind a new CRD, which holds the same schema."""
        resource = self._wanted.resource
        if "." not in resource.group:  # No CRD has such a group.
            return None
        definition = self._context.surroundings.live_definition(f"{resource.plural}.{resource.group}")
        return crd_schema(definition, self._wanted.version) if definition else None

    def _case_with(self, schema: Schema | None, live: Object | None) -> Case:
        return Case(self._context, self._wanted, schema, live)

    def _explain(self, problems: list[Problem]) -> list[str]:
        locate = self._wanted.manifest.locate
        return [f"{format_path(p.path)} (line {locate(p.path).line}): {p.message}" for p in problems]

    def _definition_is_changing(self) -> bool:
        """Does the input change the schema of this object's own version?"""
        definition = self._wanted.definition
        if definition is None:
            return False
        live = self._context.surroundings.live_definition(definition["metadata"]["name"])
        return not same(self._wanted.rules_in(live), self._wanted.rules_in(definition))

    def _check_namespace(self, name: str) -> None:
        surroundings = self._context.surroundings
        if surroundings.namespace_is_missing(name):
            if ObjectId(*NAMESPACE, "", name) not in surroundings.in_input:
                raise ObjectError(f'namespace "{name}" does not exist, and the input does not create it')
            self._waits_until = f"Namespace {name} exists"

    def _try_to_conclude(self) -> Finding | None:
        """None if the live object has moved on."""
        if self._waits_until and self._context.server:
            return self._finding(self._waiting(self._waits_until))
        if not self.wants_dry_run:
            return self._finding(self._modelled)
        try:
            return self._finding(self._case.by_server(self._modelled))
        except ApiError as error:
            refusal = refusals.classify(error)
            if refusal is Refusal.NOT_ALLOWED and self._context.settings.engine == "auto":
                return self._finding(self._modelled)._replace(dry_run_forbidden=True)
            if refusal is Refusal.STALE and (error.code == 409 or self._case.live is not None):
                return None
            try:
                return self._finding(self._after_refusal(error, refusal))
            except ApiError as later:  # Blame sends a dry run of its own, whose error can quote a Secret too.
                return self._finding(self._failed(later))

    def _after_refusal(self, error: ApiError, refusal: Refusal) -> Outcome:
        if missing := self._missing_input(error):
            return self._waiting(f"{missing} exists")
        if refusal is Refusal.INVALID and self._definition_is_changing():
            reason = refusals.explain(error, secret=self._case.is_secret)
            return self._waiting(f"{_DEFINED}; the present one refuses it: {reason}")
        if refusal is Refusal.INVALID and self._modelled.differences:
            return self._recreation(error)
        return self._failed(error)

    def _waiting(self, until: str) -> Outcome:
        return self._modelled._replace(notes=(*self._modelled.notes, f"no dry run is possible until {until}"))

    def _missing_input(self, error: ApiError) -> ObjectId | None:
        """The object of this input whose absence the refusal is about, such as a Pod's ServiceAccount."""
        words = set(error.message.replace('"', " ").split())
        says_missing = any(text in error.message for text in ("not found", "was found"))
        if self._case.live is not None or not says_missing or refusals.names_a_denier(error):
            return None
        own = self._wanted.object_id
        return next(
            (
                other
                for other in self._context.surroundings.in_input
                if other != own
                and other.name in words
                and other.namespace in ("", own.namespace)
                and other.kind.lower() in error.message.lower()
            ),
            None,
        )

    def _recreation(self, error: ApiError) -> Outcome:
        """An update is invalid. If a create of the same content is not, the change needs recreating."""
        assert self._context.server is not None
        modelled = self._modelled
        fields = tuple(field + end for field in refusals.refused_fields(error) for end in ".[")
        named = (d.path for d in modelled.differences if f"{format_path(d.path)}.".startswith(fields))
        outcome = modelled._replace(
            immutable=modelled.immutable or frozenset(named), needs_recreate=True, unverified_reasons=()
        )
        try:
            self._context.server.check_recreation(self._wanted.resource, self._case.as_new(modelled.target))
        except ApiError as obstacle:
            if obstacle.is_outage:
                return self._failed(obstacle)
            if not (modelled.needs_recreate or refusals.says_immutable(error)):
                return self._failed(error)
            reason = refusals.explain(obstacle, secret=self._case.is_secret)
            if refusals.classify(obstacle) is Refusal.NOT_ALLOWED or refusals.collides_with_itself(obstacle):
                return outcome._replace(notes=(f"whether it can be created again is not known: {reason}",))
            return outcome._replace(error=f"it needs recreating, and could not be created again: {reason}")
        return outcome._replace(by_server=True)

    def _failed(self, error: ApiError) -> Outcome:
        reason = refusals.explain(error, secret=self._case.is_secret)
        if refusals.classify(error) is Refusal.NOT_ALLOWED:
            reason = f"--engine server needs a dry run, which --engine auto can do without: {reason}"
        return self._modelled._replace(error=reason, unverified_reasons=())

    def _finding(self, outcome: Outcome) -> Finding:
        result = describe(self._case, outcome._replace(notes=(*self._notes, *outcome.notes)))
        # Holding on to every clean object's live form would take most of a large run's memory.
        return Finding(result) if result.status == "unchanged" else Finding(result, self._case, outcome)
