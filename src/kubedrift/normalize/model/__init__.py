"""A pure model of what the API server makes of an object: no cluster, no I/O beyond its own data."""

from functools import lru_cache
from typing import Any, NamedTuple

from kubedrift.fields.paths import format_path
from kubedrift.fields.schema import Schema
from kubedrift.knowledge import builtin
from kubedrift.knowledge.builtin import short_name
from kubedrift.knowledge.defaults import CONDITIONAL, NOT_DEFAULTS
from kubedrift.knowledge.defaults_derived import DERIVED
from kubedrift.knowledge.defaults_writes import DOUBTS, WRITES
from kubedrift.normalize.model.custom import Node
from kubedrift.normalize.model.notes import Normalizer, Notes, Problem
from kubedrift.normalize.model.typed import Compiler
from kubedrift.objects import ABSENT, Object

__all__ = ["Modelled", "Problem", "is_builtin", "server_may_default", "settle"]

_ANYTHING = Schema({"type": "object", "x-kubernetes-preserve-unknown-fields": True}, {})


class Normalized(NamedTuple):
    body: Object
    unverified_reasons: list[str]  # Why the server might store something else. Empty where the model is sure.
    problems: list[Problem]
    is_typed: bool = False  # The server fixes every value's type, so none can be `true` here and `1` there.


class _Plan(NamedTuple):
    normalize: Normalizer
    type_name: str = ""  # Set for a built-in kind.
    doubt: str = ""
    server_is_newer: bool = False


def normalize(
    body: Object, schema: Schema | None, *, live: Object | None = None, minor: int | None = None
) -> Normalized:
    """What the server would store for a create, or for a PUT over `live`, less what it would allocate.

    Neither `body` nor the result has a status or the server's metadata. Nothing given is changed.
    """
    plan = _plan(schema, str(body.get("apiVersion")), str(body.get("kind")), minor)
    notes = Notes()
    try:
        stored = plan.normalize(_without_status(body), (), notes)
    except RecursionError:
        return Normalized(dict(body), [], [Problem((), "nested too deeply")])
    stored.pop("status", None)  # A custom resource's schema can default it.
    if plan.doubt:
        notes.unverified_reasons.append(plan.doubt)
    if plan.type_name:
        _finish_builtin(plan, stored, live, notes)
    elif live is not None and notes.problems:
        # A CRD can tighten after its objects are stored, and the server lets an unchanged value stand.
        notes.problems = [
            problem
            for problem in notes.problems
            if problem.unknown_field or not _same(_at(body, problem.path), _at(live, problem.path))
        ]
    return Normalized(
        stored, notes.unverified_reasons, notes.problems, is_typed=bool(plan.type_name) and not notes.free_form
    )


def _finish_builtin(plan: _Plan, stored: Object, live: Object | None, notes: Notes) -> None:
    if write := WRITES.get(plan.type_name):
        write(stored, live)
    if unverified_reasons := DOUBTS.get(plan.type_name):
        notes.unverified_reasons.extend(unverified_reasons(stored, live))
    # The server keeps a gated field that the live object already has.
    for path in notes.gated:
        if _at(stored, path) is not ABSENT and _at(live, path) is ABSENT:
            notes.unverified_reasons.append(f"{format_path(path)}: a feature gate may switch it off")
    for path in notes.guessed:
        notes.unverified_reasons.append(f"{format_path(path)}: its default in this release is not known")
        # A read applies defaults too, so what the live object lacks has none.
        if live is not None and _at(live, path) is ABSENT:
            _at(stored, path[:-1]).pop(path[-1], None)
    if plan.server_is_newer and live is not None and _differs(stored, live):
        # The difference may be a default that is newer than the model.
        seen = Notes()
        plan.normalize(_without_status(live), (), seen)
        notes.unverified_reasons.extend(
            doubt for doubt in seen.unverified_reasons if doubt not in notes.unverified_reasons
        )


def is_builtin(schema: Schema) -> bool:
    return builtin.knows_type(short_name(schema.name))


def server_may_default(parent: Schema, field: str) -> bool:
    """Can the server's defaulting, as opposed to admission, ever fill this field?"""
    name = short_name(parent.name)
    if not builtin.knows_type(name):
        return field in parent.fields and parent.fields[field].default is not None
    if (name, field) in _filled_by_rules():
        return (name, field) not in NOT_DEFAULTS
    default = builtin.probed_defaults().get((name, field))
    # A required field is printed even when blank, but validation then refuses it.
    return default is not None and not (default in ("", 0) and field in parent.required)


@lru_cache(maxsize=1)
def _filled_by_rules() -> set[tuple[str, str]]:
    conditional = {(name, field) for name, rules in CONDITIONAL.items() for field in rules}
    return conditional | {pair for rules in DERIVED.values() for derivation in rules for pair in derivation.fills}


@lru_cache(maxsize=2048)
def _plan(schema: Schema | None, api_version: str, kind: str, minor: int | None) -> _Plan:
    if schema is None:
        return _Plan(Node(_ANYTHING, is_root=True).normalize, doubt=f"no schema is known for {kind}")
    name = short_name(schema.name)
    if builtin.knows_type(name):
        oldest, *_, newest = builtin.probed_minors()
        minor = minor or newest
        doubt = f"Kubernetes 1.{minor} is older than the local model" if minor < oldest else ""
        return _Plan(Compiler(kind, minor).normalizer(schema), name, doubt, server_is_newer=minor > newest)
    if _is_custom(schema, api_version, kind):
        return _Plan(Node(schema, is_root=True).normalize)
    return _Plan(Node(_ANYTHING, is_root=True).normalize, doubt=f"the local model does not know the kind {kind}")


def _is_custom(schema: Schema, api_version: str, kind: str) -> bool:
    """A CRD's schema is named after its group, and refers to no type but ObjectMeta. Compiled types do neither."""
    group, _, version = api_version.rpartition("/")
    name = ".".join([*reversed(group.split(".")), version, kind])
    return schema.name in ("", name) and not any(
        field.name for key, field in schema.fields.items() if key != "metadata"
    )


def _without_status(body: Object) -> Object:
    return {field: value for field, value in body.items() if field != "status"} if "status" in body else body


def _differs(stored: Object, live: Object) -> bool:
    return any(stored.get(field) != live[field] for field in live.keys() - {"metadata", "status"})


def _same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and bool(one == other)


def _at(value: Any, path: tuple[str | int, ...]) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return ABSENT
    return value
