"""Leaves the fields that a write took over to the tool that usually deploys the object.

A PUT makes us the owner of what it changes, and that tool's next server-side apply would conflict. Applying the
manifest in its name would delete kept fields. So only managedFields are edited, in a write of their own.
"""

from typing import NamedTuple

from kubedrift.compare.managers import ManagerClasses
from kubedrift.compare.ownership import Ownership, managed_entries, manager_of
from kubedrift.fields.fieldsets import union, within
from kubedrift.fields.schema import UNKNOWN
from kubedrift.knowledge.applying import APPLYSET_APPLIER, LAST_APPLIED_HOLDER, SERVER_SIDE_APPLIER
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.managers import CATCH_ALL_MANAGERS, CLIENT_SIDE_APPLIER, OUR_MANAGER
from kubedrift.knowledge.tools import APPLIERS_BY_STAMP, APPLYSET_ID
from kubedrift.objects import Object, annotations_of, dig

_RECORD = f"f:{LAST_APPLIED}"


class Manager(NamedTuple):
    name: str
    operation: str

    def made(self, entry: Object) -> bool:
        return (entry.get("manager"), entry.get("operation")) == self and not entry.get("subresource")


class Succession:
    """Who deploys one object, and so should end up owning what we write."""

    def __init__(
        self, manifest: Object, manager_classes: ManagerClasses, field_manager: str, *, server_side: bool
    ) -> None:
        self._manifest, self._manager_classes, self._server_side = manifest, manager_classes, server_side
        self._us = Manager(field_manager, "Update")

    def deployers(self, live: Object | None) -> list[Manager]:
        """Other than us, the latest first."""
        if live is None:
            return []
        owners = Ownership(live, self._manifest, UNKNOWN, self._manager_classes).root.managers
        latest_first = sorted(owners, key=lambda writer: writer.time or "", reverse=True)
        managers = (
            Manager(writer.name, writer.operation) for writer in latest_first if writer.manager_class == "deploy"
        )
        return [
            manager
            for manager in managers
            if manager != self._us
            and manager.name not in {LAST_APPLIED_HOLDER, *CATCH_ALL_MANAGERS}
            and any(map(manager.made, managed_entries(live)))
        ]

    def heir(self, live: Object | None) -> Manager | None:
        if dig(self._manifest, "metadata", "labels", APPLYSET_ID):
            return Manager(APPLYSET_APPLIER, "Apply")
        if self._server_side and self._us.name != OUR_MANAGER:
            return Manager(self._us.name, "Apply")
        deployers = self.deployers(live)
        if applier := next((manager for manager in deployers if manager.operation == "Apply"), None):
            return applier
        if not deployers and (tool := stamped_applier(self._manifest)):
            return Manager(tool, "Apply")
        if self._server_side:
            return Manager(SERVER_SIDE_APPLIER, "Apply")
        # When kubectl moves an object to server-side apply, it takes along the entry that owns last-applied.
        keepers = [e for e in managed_entries(live) if _RECORD in _annotation_fields(e["fieldsV1"])] if live else []
        return next((m for m in deployers if m.name == CLIENT_SIDE_APPLIER or any(map(m.made, keepers))), None)

    def handed_over(self, before: Object | None, after: Object, *, is_new: bool = False) -> list[Object] | None:
        """The managedFields that `after` should have, or None if they are right. A write can empty the heir's entry."""
        entries = managed_entries(after)
        ours = next(filter(self._us.made, entries), None)
        if ours is None:
            return None
        heir = self.heir(before) or self._heir_of_last_resort(after)
        # A create owns all that it sent, and the heir's next apply would delete the kept fields among that.
        fields = _stated_part(ours["fieldsV1"], self._manifest, after) if is_new else ours["fieldsV1"]
        if heir is None:
            has_others_fields = is_new and before is not None
            return [*_without(entries, self._us), {**ours, "fieldsV1": fields}] if has_others_fields else None
        if heir.operation == "Apply":
            fields = _as_applied(fields)
        theirs = next(filter(heir.made, entries), None)
        merged = {**ours, "manager": heir.name, "operation": heir.operation, "fieldsV1": fields}
        if theirs:
            merged["fieldsV1"] = union(theirs["fieldsV1"], fields) if fields else theirs["fieldsV1"]
        return [*_without(entries, self._us, heir), merged]

    def was_cut_short(self, live: Object) -> bool:
        """Did our last write miss its hand-over? If the heir has written since, it has come to terms with us."""
        if self.handed_over(live, live) is None:
            return False
        heir, entries = self.heir(live), managed_entries(live)
        ours = next(filter(self._us.made, entries))
        if heir and heir.operation == "Update" and _RECORD not in _annotation_fields(ours["fieldsV1"]):
            return _time_of(self._us, entries) > _time_of(heir, entries)
        return heir is None or _time_of(self._us, entries) >= _time_of(heir, entries)

    def _heir_of_last_resort(self, after: Object) -> Manager | None:
        """With no last-applied for kubectl to go by, only an entry in its own name spares it a conflict."""
        unclaimed = LAST_APPLIED not in annotations_of(after) and not self.deployers(after)
        return Manager(SERVER_SIDE_APPLIER, "Apply") if unclaimed and self._us.name == OUR_MANAGER else None


def stamped_applier(manifest: Object) -> str | None:
    return next((tool for stamp, tool in APPLIERS_BY_STAMP.items() if stamp in annotations_of(manifest)), None)


def restored_entries(saved: Object, after: Object, manager_classes: ManagerClasses) -> list[Object] | None:
    """For undo: the owners as they were, and the controllers that have come since."""
    entries = managed_entries(saved)
    known = {(entry.get("manager"), entry.get("operation"), entry.get("subresource")) for entry in entries}
    newcomers = [
        entry
        for entry in managed_entries(after)
        if (entry.get("manager"), entry.get("operation"), entry.get("subresource")) not in known
        and manager_of(entry, manager_classes).manager_class in ("controller", "unknown")
    ]
    return [*entries, *newcomers] if entries else None


def _time_of(manager: Manager, entries: list[Object]) -> str:
    return max((str(entry.get("time", "")) for entry in entries if manager.made(entry)), default="")


def _without(entries: list[Object], *managers: Manager) -> list[Object]:
    return [entry for entry in entries if not any(manager.made(entry) for manager in managers)]


def _annotation_fields(fields: Object) -> Object:
    return dig(fields, "f:metadata", "f:annotations") or {}


def _as_applied(fields: Object, *, is_item: bool = False) -> Object:
    """An applier owns list items and leaves, but not the maps around them, nor last-applied."""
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
