"""A pure model of what the API server makes of an object: no cluster, no I/O beyond its own data."""

from functools import lru_cache
from typing import NamedTuple

from kubedrift.fields.paths import Navigator, format_path
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same
from kubedrift.knowledge import builtin
from kubedrift.knowledge.builtin import short_name
from kubedrift.knowledge.defaults import CONDITIONAL, NOT_DEFAULTS
from kubedrift.knowledge.defaults_derived import DERIVED
from kubedrift.knowledge.defaults_writes import UNVERIFIED_CHECKS, WRITES
from kubedrift.normalize.model.custom import SchemaNode
from kubedrift.normalize.model.notes import Normalizer, Notes, Problem
from kubedrift.normalize.model.typed import Compiler
from kubedrift.objects import ABSENT, Object

__all__ = ["Normalized", "Problem", "is_builtin", "normalize", "server_may_default"]

_ANYTHING = Schema({"type": "object", "x-kubernetes-preserve-unknown-fields": True}, {})


class Normalized(NamedTuple):
    body: Object
    unverified_reasons: list[str]  # Why the server might store something else. Empty where the model is sure.
    problems: list[Problem]
    is_typed: bool = False  # The server fixes every value's type, so none can be `true` here and `1` there.


class _KindModel(NamedTuple):
    normalize: Normalizer
    type_name: str = ""  # Set for a built-in kind.
    unverified_reason: str = ""
    server_is_newer: bool = False


def normalize(
    body: Object, schema: Schema | None, *, live: Object | None = None, minor: int | None = None
) -> Normalized:
    """What the server would store for a create, or for a PUT over `live`, less what it would allocate.

    Neither `body` nor the result has a status or the server's metadata. Nothing given is changed.
    """
    model = _model_for(schema, str(body.get("apiVersion")), str(body.get("kind")), minor)
    notes = Notes()
    try:
        stored = model.normalize(_without_status(body), (), notes)
    except RecursionError:
        return Normalized(dict(body), [], [Problem((), "nested too deeply")])
    stored.pop("status", None)  # A custom resource's schema can default it.
    if model.unverified_reason:
        notes.unverified_reasons.append(model.unverified_reason)
    if model.type_name:
        _finish_builtin(model, stored, live, notes)
    elif live is not None and notes.problems:
        # A CRD can tighten after its objects are stored, and the server lets an unchanged value stand.
        new, old = Navigator(body), Navigator(live)
        notes.problems = [p for p in notes.problems if p.unknown_field or not same(new.get(p.path), old.get(p.path))]
    is_typed = bool(model.type_name) and not notes.free_form
    return Normalized(stored, notes.unverified_reasons, notes.problems, is_typed)


def _finish_builtin(model: _KindModel, stored: Object, live: Object | None, notes: Notes) -> None:
    if write := WRITES.get(model.type_name):
        write(stored, live)
    if check := UNVERIFIED_CHECKS.get(model.type_name):
        notes.unverified_reasons.extend(check(stored, live))
    # The server keeps a gated field that the live object already has.
    for path in notes.gated:
        if Navigator(stored).get(path) is not ABSENT and Navigator(live).get(path) is ABSENT:
            notes.unverified_reasons.append(f"{format_path(path)}: a feature gate may switch it off")
    for path in notes.guessed:
        notes.unverified_reasons.append(f"{format_path(path)}: its default in this release is not known")
        # A read applies defaults too, so what the live object lacks has none.
        if live is not None and Navigator(live).get(path) is ABSENT:
            Navigator(stored).get(path[:-1]).pop(path[-1], None)
    if model.server_is_newer and live is not None and _differs(stored, live):
        # The difference may be a default that is newer than the model.
        seen = Notes()
        model.normalize(_without_status(live), (), seen)
        notes.unverified_reasons.extend(r for r in seen.unverified_reasons if r not in notes.unverified_reasons)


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
def _model_for(schema: Schema | None, api_version: str, kind: str, minor: int | None) -> _KindModel:
    if schema is None:
        return _KindModel(SchemaNode(_ANYTHING, is_root=True).normalize, "", f"no schema is known for {kind}")
    name = short_name(schema.name)
    if builtin.knows_type(name):
        oldest, *_, newest = builtin.probed_minors()
        minor = minor or newest
        reason = f"Kubernetes 1.{minor} is older than the local model" if minor < oldest else ""
        return _KindModel(Compiler(kind, minor).normalizer(schema), name, reason, server_is_newer=minor > newest)
    if _is_custom(schema, api_version, kind):
        return _KindModel(SchemaNode(schema, is_root=True).normalize)
    return _KindModel(
        SchemaNode(_ANYTHING, is_root=True).normalize, "", f"the local model does not know the kind {kind}"
    )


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
