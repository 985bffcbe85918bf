"""Keeps others on record as owners of the atomic values that hold their additions.

A write that changes such a value takes all of it over, and the next diff would take the additions for drift.
"""

from collections.abc import Iterable

from kubedrift.compare.ownership import managed_entries
from kubedrift.compare.target import KeptPath
from kubedrift.fields.fieldsets import member_key, union
from kubedrift.fields.paths import Key, Path
from kubedrift.objects import Object


def with_additions_credited(entries: list[Object], before: Object, kept: Iterable[KeptPath]) -> list[Object]:
    """The managedFields after a write, with the managers of `kept` sharing what they owned whole `before` it."""
    credited = {_identity(entry): entry for entry in entries}
    for path, reason, manager in kept:
        if reason not in ("controller", "unknown-manager"):
            continue
        for entry in managed_entries(before):
            if entry.get("manager") == manager and (fields := _down_to_leaf(entry["fieldsV1"], path)):
                now = credited.get(_identity(entry))
                merged = {**now, "fieldsV1": union(now["fieldsV1"], fields)} if now else {**entry, "fieldsV1": fields}
                credited[_identity(entry)] = merged
    return list(credited.values())


def _identity(entry: Object) -> tuple[object, ...]:
    return tuple(entry.get(name) for name in ("manager", "operation", "apiVersion", "subresource"))


def _down_to_leaf(fields: Object, path: Path) -> Object | None:
    """The one branch of a field set that ends at or above `path`."""
    if not fields:
        return {}
    for member, node in fields.items() if path else ():
        if member_key(member) == path[0].pairs if isinstance(path[0], Key) else member == f"f:{path[0]}":
            branch = _down_to_leaf(node, path[1:])
            return None if branch is None else {member: branch}
    return None
