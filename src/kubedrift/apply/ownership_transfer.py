"""Transfers the fields that our write took over to the tool that usually deploys the object.

A PUT makes us the owner of what it changes, and that tool's next server-side apply would conflict. Applying the
manifest in its name would delete kept fields. So only managedFields are edited, in a write of their own.
"""

from collections.abc import Iterable
from typing import NamedTuple

from kubedrift.compare.managers import FieldManager, ManagerClasses, managed_entries, manager_of
from kubedrift.compare.ownership import Ownership
from kubedrift.compare.target import KeptPath
from kubedrift.fields.fieldsets import member_key, union, within
from kubedrift.fields.paths import Key, Path
from kubedrift.fields.schema import UNKNOWN
from kubedrift.knowledge.applying import APPLYSET_APPLIER, SERVER_SIDE_APPLIER
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.managers import CLIENT_SIDE_APPLIER, OUR_MANAGER, TRACKING_MARKS
from kubedrift.knowledge.tools import APPLYSET_ID
from kubedrift.objects import Object, annotations_of, dig, labels_of

_RECORD = f"f:{LAST_APPLIED}"


class ManagerKey(NamedTuple):
    """Identifies one entry of managedFields."""

    name: str
    operation: str

    def matches(self, entry: Object) -> bool:
        return (entry.get("manager"), entry.get("operation")) == self and not entry.get("subresource")


class OwnershipTransfer:
    """Decides which manager should own what we write to one object, and edits managedFields to say so."""

    def __init__(
        self, manifest: Object, manager_classes: ManagerClasses, field_manager: str, *, server_side: bool
    ) -> None:
        self._manifest, self._manager_classes, self._server_side = manifest, manager_classes, server_side
        self._us = ManagerKey(field_manager, "Update")

    def deployers(self, live: Object | None) -> list[ManagerKey]:
        """Returns the deploy tools other than us that own fields of the object, the current one first."""
        if live is None:
            return []
        keys = (ManagerKey(manager.name, manager.operation) for manager in self._deployers(live))
        return [key for key in keys if key != self._us and any(map(key.matches, managed_entries(live)))]

    def _deployers(self, live: Object) -> list[FieldManager]:
        managers = Ownership(live, self._manifest, UNKNOWN, self._manager_classes).managers
        deployers = [m for m in managers if m.manager_class == "deploy" and "placeholder" not in m.traits]
        # A tool that tracks the object comes first, since kubectl's entry is then a remnant of an earlier write.
        return sorted(deployers, key=lambda m: ("tracks" in m.traits, m.deploys, m.time or ""), reverse=True)

    def new_manager(self, live: Object | None) -> ManagerKey | None:
        if dig(self._manifest, "metadata", "labels", APPLYSET_ID):
            return ManagerKey(APPLYSET_APPLIER, "Apply")
        if self._server_side and self._us.name != OUR_MANAGER:
            return ManagerKey(self._us.name, "Apply")
        deployers = self.deployers(live)
        if applier := next((manager for manager in deployers if manager.operation == "Apply"), None):
            return applier
        if not deployers and (tool := stamped_applier(self._manifest)):
            return ManagerKey(tool, "Apply")
        if self._server_side:
            return ManagerKey(SERVER_SIDE_APPLIER, "Apply")
        # When kubectl moves an object to server-side apply, it takes along the entry that owns last-applied.
        keepers = [e for e in managed_entries(live) if _RECORD in _annotation_fields(e["fieldsV1"])] if live else []
        tools = {m.name for m in self._deployers(live) if "tracks" in m.traits or _is_tool(m)} if live else set()
        named = (m for m in deployers if m.name in {CLIENT_SIDE_APPLIER, *tools} or any(map(m.matches, keepers)))
        return next(named, None)

    def transferred(self, before: Object | None, after: Object, *, is_new: bool = False) -> list[Object] | None:
        """Returns the managedFields that `after` should have, or None if they are right.

        The new manager is chosen from `before`, because our write may have taken all the fields of its entry.
        """
        entries = managed_entries(after)
        ours = next(filter(self._us.matches, entries), None)
        if ours is None:
            return None
        new_manager = self.new_manager(before) or self._fallback_manager(after)
        # A create also owns the kept fields that it sent. The new manager's next apply would delete those.
        fields = _stated_part(ours["fieldsV1"], self._manifest, after) if is_new else ours["fieldsV1"]
        if new_manager is None:
            has_others_fields = is_new and before is not None
            return [*_without(entries, self._us), {**ours, "fieldsV1": fields}] if has_others_fields else None
        if new_manager.operation == "Apply":
            fields = _as_applied(fields)
        theirs = next(filter(new_manager.matches, entries), None)
        merged = {**ours, "manager": new_manager.name, "operation": new_manager.operation, "fieldsV1": fields}
        if theirs:
            merged["fieldsV1"] = union(theirs["fieldsV1"], fields) if fields else theirs["fieldsV1"]
        return [*_without(entries, self._us, new_manager), merged]

    def was_interrupted(self, live: Object) -> bool:
        """Tells whether our last write missed its transfer. None is needed if the new manager has written since."""
        if self.transferred(live, live) is None:
            return False
        new_manager, entries = self.new_manager(live), managed_entries(live)
        ours = next(filter(self._us.matches, entries))
        if new_manager and new_manager.operation == "Update" and _RECORD not in _annotation_fields(ours["fieldsV1"]):
            return _time_of(self._us, entries) > _time_of(new_manager, entries)
        return new_manager is None or _time_of(self._us, entries) >= _time_of(new_manager, entries)

    def _fallback_manager(self, after: Object) -> ManagerKey | None:
        """Chooses kubectl for an object with no deployer and no last-applied, or its next apply would conflict."""
        unclaimed = LAST_APPLIED not in annotations_of(after) and not self.deployers(after)
        return ManagerKey(SERVER_SIDE_APPLIER, "Apply") if unclaimed and self._us.name == OUR_MANAGER else None


def _is_tool(manager: FieldManager) -> bool:
    """Tells whether a deployer is a program other than kubectl and its like."""
    return manager.deploys and "manual" not in manager.traits


def stamped_applier(manifest: Object) -> str | None:
    """Returns the manager that applies objects with the manifest's tracking mark, if it has one."""
    marks = labels_of(manifest) | annotations_of(manifest)
    return next((manager for mark, manager in TRACKING_MARKS.items() if manager and mark in marks), None)


def restored_entries(saved: Object, after: Object, manager_classes: ManagerClasses) -> list[Object] | None:
    """Returns the managedFields for an undo: the saved entries, plus those of controllers that have written since."""
    entries = managed_entries(saved)
    known = {(entry.get("manager"), entry.get("operation"), entry.get("subresource")) for entry in entries}
    newcomers = [
        entry
        for entry in managed_entries(after)
        if (entry.get("manager"), entry.get("operation"), entry.get("subresource")) not in known
        and manager_of(entry, manager_classes).manager_class in ("controller", "unknown")
    ]
    return [*entries, *newcomers] if entries else None


def _time_of(manager: ManagerKey, entries: list[Object]) -> str:
    return max((str(entry.get("time", "")) for entry in entries if manager.matches(entry)), default="")


def _without(entries: list[Object], *managers: ManagerKey) -> list[Object]:
    return [entry for entry in entries if not any(manager.matches(entry) for manager in managers)]


def _annotation_fields(fields: Object) -> Object:
    return dig(fields, "f:metadata", "f:annotations") or {}


def _as_applied(fields: Object, *, is_item: bool = False) -> Object:
    """Converts an Update's field set to an Apply's, which owns list items and leaves but no map and no last-applied."""
    kept = {}
    for member, node in fields.items():
        if member == _RECORD or (member == "." and not is_item):
            continue
        inner = _as_applied(node, is_item=member.startswith("k:"))
        if inner or not node:
            kept[member] = inner
    return kept


def _stated_part(fields: Object, manifest: Object, after: Object) -> Object:
    record = {LAST_APPLIED: ""} if LAST_APPLIED in annotations_of(after) else {}
    metadata = {**manifest["metadata"], "annotations": annotations_of(manifest) | record}
    return within(fields, {**manifest, "metadata": metadata})


def restore_co_owners(entries: list[Object], before: Object, kept: Iterable[KeptPath]) -> list[Object]:
    """Makes the managers of `kept` co-owners of the atomic values that they owned `before` our write.

    A write that changes an atomic value takes all of it over, and the next diff would take their additions for drift.
    """
    restored = {_entry_key(entry): entry for entry in entries}
    for path, reason, manager in kept:
        if reason not in ("controller", "unknown-manager", "ignored"):
            continue
        for entry in managed_entries(before):
            if entry.get("manager") == manager and (fields := _down_to_leaf(entry["fieldsV1"], path)):
                now = restored.get(_entry_key(entry))
                merged = {**now, "fieldsV1": union(now["fieldsV1"], fields)} if now else {**entry, "fieldsV1": fields}
                restored[_entry_key(entry)] = merged
    return list(restored.values())


def _entry_key(entry: Object) -> tuple[object, ...]:
    return tuple(entry.get(name) for name in ("manager", "operation", "apiVersion", "subresource"))


def _down_to_leaf(fields: Object, path: Path) -> Object | None:
    """Returns the branch of a field set that ends at or above `path`, if it has one."""
    if not fields:
        return {}
    for member, node in fields.items() if path else ():
        if member_key(member) == path[0].pairs if isinstance(path[0], Key) else member == f"f:{path[0]}":
            branch = _down_to_leaf(node, path[1:])
            return None if branch is None else {member: branch}
    return None
