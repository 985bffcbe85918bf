"""Predicts what the API server would store for an object, without contacting a cluster."""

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

__all__ = ["Normalized", "Problem", "is_builtin", "may_have_unknown_default", "normalize", "server_may_default"]

_ANYTHING = Schema({"type": "object", "x-kubernetes-preserve-unknown-fields": True}, {})


class Normalized(NamedTuple):
    """An object as the server would store it, with the reasons that it might store something else or reject it."""

    body: Object
    unverified_reasons: list[str]  # This is empty if the model is certain of the result.
    problems: list[Problem]
    is_typed: bool = False  # If true, the schema fixes every value's type, so `==` cannot confuse `true` with `1`.


class _KindModel(NamedTuple):
    """How to normalize one kind on one Kubernetes release."""

    normalize: Normalizer
    type_name: str = ""  # Only a built-in kind has a type name.
    unverified_reason: str = ""
    server_is_newer: bool = False


def normalize(
    body: Object, schema: Schema | None, *, live: Object | None = None, minor: int | None = None
) -> Normalized:
    """Returns what the server would store for a create, or for a PUT over `live`.

    Values that the server allocates, such as a new clusterIP, are not predicted. Neither `body` nor the result has a
    status or server-set metadata. The arguments are not modified.
    """
    model = _model_for(schema, str(body.get("apiVersion")), str(body.get("kind")), minor)
    notes = Notes()
    try:
        stored = model.normalize(_without_status(body), (), notes)
    except RecursionError:
        return Normalized(dict(body), [], [Problem((), "nested too deeply")])
    stored.pop("status", None)  # A custom resource's schema can give the status a default.
    if model.unverified_reason:
        notes.unverified_reasons.append(model.unverified_reason)
    if model.type_name:
        _finish_builtin(model, stored, live, notes)
    elif live is not None and notes.problems:
        # A CRD can become stricter after objects are stored. The server still accepts an invalid value that is
        # unchanged.
        new, old = Navigator(body), Navigator(live)
        notes.problems = [p for p in notes.problems if p.unknown_field or not same(new.get(p.path), old.get(p.path))]
    is_typed = bool(model.type_name) and not notes.free_form
    return Normalized(stored, notes.unverified_reasons, notes.problems, is_typed)


def _finish_builtin(model: _KindModel, stored: Object, live: Object | None, notes: Notes) -> None:
    """Applies the server's create or update rules for a built-in kind, and records what the model cannot be sure of."""
    if write := WRITES.get(model.type_name):
        write(stored, live)
    if check := UNVERIFIED_CHECKS.get(model.type_name):
        notes.unverified_reasons.extend(check(stored, live))
    # The server drops a field whose feature gate is off, unless the live object already has that field.
    for path in notes.gated:
        if Navigator(stored).get(path) is not ABSENT and Navigator(live).get(path) is ABSENT:
            notes.unverified_reasons.append(f"{format_path(path)}: a feature gate may switch it off")
    for path in notes.guessed:
        notes.unverified_reasons.append(f"{format_path(path)}: its default in this release is not known")
        # The server also applies defaults on a read, so a field that the live object lacks has no default.
        if live is not None and Navigator(live).get(path) is ABSENT:
            Navigator(stored).get(path[:-1]).pop(path[-1], None)
    if model.server_is_newer and live is not None and _differs(stored, live):
        # The difference may be the default of a field that is newer than the model, so look for such fields in `live`.
        seen = Notes()
        model.normalize(_without_status(live), (), seen)
        notes.unverified_reasons.extend(r for r in seen.unverified_reasons if r not in notes.unverified_reasons)


def may_have_unknown_default(parent: Schema, field: str, kind: str, minor: int | None) -> bool:
    """Tells whether this server could default a built-in field in a way that the model does not know."""
    if not builtin.knows_type(name := short_name(parent.name)):
        return False
    newest = builtin.probed_minors()[-1]
    known = builtin.field(name, field, kind, minor or newest)
    return known is None or known.gated or ((minor or 0) > newest and not server_may_default(parent, field))


def is_builtin(schema: Schema) -> bool:
    """Checks whether the schema is that of a built-in type that the model knows."""
    return builtin.knows_type(short_name(schema.name))


def server_may_default(parent: Schema, field: str) -> bool:
    """Checks whether the server's defaulting, as opposed to admission, can ever fill in this field."""
    name = short_name(parent.name)
    if not builtin.knows_type(name):
        return field in parent.fields and parent.fields[field].default is not None
    if (name, field) in _filled_by_rules():
        return (name, field) not in NOT_DEFAULTS
    default = builtin.probed_default(name, field)
    # The server prints a required field even when it is empty. That is no default, because validation rejects it.
    return default is not None and not (default in ("", 0) and field in parent.required)


@lru_cache(maxsize=1)
def _filled_by_rules() -> set[tuple[str, str]]:
    """Returns the (type, field) pairs that a conditional or derived default can fill in."""
    conditional = {(name, field) for name, rules in CONDITIONAL.items() for field in rules}
    return conditional | {pair for rules in DERIVED.values() for derivation in rules for pair in derivation.fills}


@lru_cache(maxsize=2048)
def _model_for(schema: Schema | None, api_version: str, kind: str, minor: int | None) -> _KindModel:
    """Chooses how to normalize a kind: as a built-in type, as a custom resource, or as is and unverified."""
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
    """Checks whether a schema comes from a CRD, and not from a type that is compiled into an API server.

    A CRD's schema is named after its group, and refers to no other type than ObjectMeta.
    """
    group, _, version = api_version.rpartition("/")
    name = ".".join([*reversed(group.split(".")), version, kind])
    return schema.name in ("", name) and not any(
        field.name for key, field in schema.fields.items() if key != "metadata"
    )


def _without_status(body: Object) -> Object:
    return {field: value for field, value in body.items() if field != "status"} if "status" in body else body


def _differs(stored: Object, live: Object) -> bool:
    """Checks whether any top-level field of `live`, other than metadata and status, differs in `stored`."""
    return any(stored.get(field) != live[field] for field in live.keys() - {"metadata", "status"})
