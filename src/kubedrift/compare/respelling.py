"""Recognises the differences that an operator makes in a custom resource just by reading it and writing it back.

A typed Go client writes `1000m` as `1` and `2160h` as `2160h0m0s`, and leaves out `false`, `0` and empty values. The
server respells built-in kinds itself, and never respells a custom resource. Free-form content is compared as written.
"""

import re
from collections.abc import Callable
from typing import Any

from kubedrift.compare.changes import Difference
from kubedrift.compare.keeping import LastDeploy
from kubedrift.compare.ownership import Ownership
from kubedrift.fields.paths import Path, schema_at
from kubedrift.fields.quantity import same_quantity
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same

_NANOSECONDS = {"h": 3600e9, "m": 60e9, "s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}
_DURATION_PART = r"([0-9]{1,18}(?:\.[0-9]{1,18})?)(ms|us|ns|h|m|s)"
_GO_DURATION = r"(?:(?:[1-9][0-9]*h[1-5]?[0-9]|[1-5]?[0-9])m)?[1-5]?[0-9](?:\.[0-9]+)?s|[0-9.]+[mun]s"


def is_respelling(
    difference: Difference, schema: Schema, ownership: Ownership, last_deploy: Callable[[], LastDeploy | None]
) -> bool:
    """Tells whether the two sides of a difference in a custom resource are spellings of the same value."""
    if difference.op != "replace":
        return False
    if schema_at(schema, difference.path).is_custom_quantity:
        return same_quantity(difference.live, difference.desired)
    # An environment variable's `value` is text, even if it reads like a duration.
    if difference.path[-1] == "value" or not _is_struct_field(difference.path, schema):
        return False
    # A person who edits one item of an atomic list owns the operator's spellings in the others too.
    by_person = any(manager.manager_class == "person" for manager in ownership.managers_of(difference))
    if by_person and not ownership.at(difference.path).inside_atomic_value:
        return False
    return _is_go_spelling(difference.live, difference.desired) and _is_as_deployed(difference, last_deploy())


def is_dropped_zero(
    difference: Difference, schema: Schema, ownership: Ownership, last_deploy: Callable[[], LastDeploy | None]
) -> bool:
    """Tells whether a `false`, `0` or empty value is missing only because a program left it out."""
    path = difference.path
    if difference.op != "add" or difference.desired or difference.desired is None or not _is_struct_field(path, schema):
        return False
    # Where no value means something other than zero, the Go type is a pointer, and a client keeps its zero.
    field = schema_at(schema, path)
    if field.default is not None or field.node.get("nullable") or path[-1] == "replicas":
        return False
    # A client leaves out an empty map, but not an empty struct. `selector: {}` often means the opposite of no selector.
    if field.fields:
        return False
    return _was_dropped(difference, ownership) and _is_as_deployed(difference, last_deploy())


def _is_struct_field(path: Path, schema: Schema) -> bool:
    """Tells whether a field has a Go type of its own. The values of maps, such as labels, are plain text."""
    return path[0] != "metadata" and path[-1] in schema_at(schema, path[:-1]).fields


def _is_go_spelling(live: Any, desired: Any) -> bool:
    """Tells whether `live` is how Go prints the duration `desired`."""
    if not (isinstance(live, str) and isinstance(desired, str) and re.fullmatch(_GO_DURATION, live)):
        return False
    if not all(re.fullmatch(f"(?:{_DURATION_PART})+", text) for text in (live, desired)):
        return False
    return _nanoseconds(live) == _nanoseconds(desired)


def _nanoseconds(duration: str) -> int:
    return sum(round(float(number) * _NANOSECONDS[unit]) for number, unit in re.findall(_DURATION_PART, duration))


def _is_as_deployed(difference: Difference, record: LastDeploy | None) -> bool:
    """Tells whether the manifest's value is the one that was last deployed, as far as anything records that."""
    return record is None or same(record.manifest.get(difference.path), difference.desired)


def _was_dropped(difference: Difference, ownership: Ownership) -> bool:
    """Tells whether a program, and not a person, can have dropped a field that the deployer sent."""
    owners = ownership.at(difference.path)
    if owners.inside_atomic_value:
        if not any(manager.manager_class == "person" for manager in owners.managers):
            return all(manager.is_program for manager in owners.managers)
    # The server records owners before admission runs, so a field that admission dropped still has its owner.
    elif any(manager.deploys for manager in owners.managers):
        return True
    deployed_at = max((manager.time or "" for manager in ownership.managers if manager.deploys), default="")
    return any(manager.is_program and (manager.time or "") >= deployed_at for manager in ownership.updaters)
