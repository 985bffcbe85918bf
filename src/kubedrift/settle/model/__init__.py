"""A pure model of what the API server makes of an object: no cluster, no I/O beyond its own data."""

from functools import lru_cache
from typing import Any, NamedTuple

from kubedrift.compare.paths import format_path
from kubedrift.compare.schema import Schema
from kubedrift.knowledge import builtin
from kubedrift.knowledge.builtin import ABSENT, short_name
from kubedrift.knowledge.defaults import CONDITIONAL, NOT_DEFAULTS
from kubedrift.knowledge.defaults_derived import DERIVED
from kubedrift.knowledge.defaults_writes import DOUBTS, WRITES
from kubedrift.objects import Object
from kubedrift.settle.model.custom import Node
from kubedrift.settle.model.notes import Notes, Problem, Settler
from kubedrift.settle.model.typed import Compiler

__all__ = ["Modelled", "Problem", "server_may_default", "settle"]

_ANYTHING = Schema({"type": "object", "x-kubernetes-preserve-unknown-fields": True}, {})


class Modelled(NamedTuple):
    body: Object
    doubts: list[str]  # Why the server might store something else. Empty where the model is sure.
    problems: list[Problem]


class _Plan(NamedTuple):
    settle: Settler
    type_name: str = ""  # Set for a built-in kind.
    doubt: str = ""


def settle(body: Object, schema: Schema | None, *, live: Object | None = None, minor: int | None = None) -> Modelled:
    """What the server would store for a create, or for a PUT over `live`, less what it would allocate.

    Neither `body` nor the result has a status or the server's metadata. Nothing given is changed.
    """
    plan = _plan(schema, str(body.get("apiVersion")), str(body.get("kind")), minor)
    notes = Notes()
    if "status" in body:
        body = {field: value for field, value in body.items() if field != "status"}
    try:
        stored = plan.settle(body, (), notes)
    except RecursionError:
        return Modelled(dict(body), [], [Problem((), "nested too deeply")])
    stored.pop("status", None)  # A custom resource's schema can default it.
    if plan.doubt:
        notes.doubts.append(plan.doubt)
    if write := WRITES.get(plan.type_name):
        write(stored, live)
    if doubts := DOUBTS.get(plan.type_name):
        notes.doubts.extend(doubts(stored, live, minor or builtin.newest_minor()))
    for path in notes.gated:
        if _at(stored, path) is not ABSENT and _at(live, path) is ABSENT:
            notes.doubts.append(f"{format_path(path)}: a feature gate may switch it off")
    return Modelled(stored, notes.doubts, notes.problems)


def server_may_default(parent: Schema, field: str) -> bool:
    """Can the server's defaulting, as opposed to admission, ever fill this field?"""
    name = short_name(parent.name)
    if not builtin.knows_type(name):
        return field in parent.fields and parent.fields[field].default is not None
    return (name, field) in _defaulted_fields()


@lru_cache(maxsize=1)
def _defaulted_fields() -> frozenset[tuple[str, str]]:
    conditional = {(name, field) for name, rules in CONDITIONAL.items() for field in rules}
    derived = {pair for derivations in DERIVED.values() for derivation in derivations for pair in derivation.fills}
    return (builtin.defaulted_fields() | conditional | derived) - NOT_DEFAULTS


@lru_cache(maxsize=2048)
def _plan(schema: Schema | None, api_version: str, kind: str, minor: int | None) -> _Plan:
    if schema is None:
        return _Plan(Node(_ANYTHING, is_root=True).settle, doubt=f"no schema is known for {kind}")
    name = short_name(schema.name)
    if builtin.knows_type(name):
        return _Plan(Compiler(kind, minor).settler(schema), name)
    if _is_custom(schema, api_version, kind):
        return _Plan(Node(schema, is_root=True).settle)
    return _Plan(Node(_ANYTHING, is_root=True).settle, doubt=f"the local model does not know the kind {kind}")


def _is_custom(schema: Schema, api_version: str, kind: str) -> bool:
    """A CRD's schema is named after its group, and refers to no type but ObjectMeta. Compiled types do neither."""
    group, _, version = api_version.rpartition("/")
    name = ".".join([*reversed(group.split(".")), version, kind])
    return schema.name in ("", name) and not any(
        field.name for key, field in schema.fields.items() if key != "metadata"
    )


def _at(value: Any, path: tuple[str | int, ...]) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return ABSENT
    return value
