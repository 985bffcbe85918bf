"""Plans an undo: the saved objects are the manifests, and what the apply created is to be deleted."""

import json
from pathlib import Path

from kubedrift.apply.backups import Backup, ClusterId, Entry, backup_files, read_backup
from kubedrift.cluster.live import LiveCluster
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.ownership import managed_entries
from kubedrift.compare.views import comparable
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.applying import ALLOCATIONS_CAN_BE_REQUESTED, HOLDS_DATA
from kubedrift.manifests.load import parse
from kubedrift.objects import Object, dig, kind_of
from kubedrift.plan.context import Context
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.planner import Draft, context_for, draft_plan
from kubedrift.plan.prune.leftovers import leftover
from kubedrift.plan.prune.outcome import Pruning
from kubedrift.plan.settings import Settings


def choose_backup(name: str | None, here: ClusterId) -> Backup:
    """The named backup, or else the latest apply on this cluster that wrote something and is not undone."""
    if name is None:
        for backup in map(read_backup, backup_files()):
            if backup.command == "apply" and backup.touched and not backup.undone and backup.cluster.is_same(here):
                return backup
        raise KubedriftError(f"there is no apply to undo on {here.name}; --list shows the backups of all clusters")
    backup = read_backup(next((path for path in backup_files() if name in (path.name, path.stem)), Path(name)))
    if not backup.cluster.is_same(here):
        raise KubedriftError(
            f"this backup is of another cluster: {backup.cluster.name} at {backup.cluster.server}, "
            f"and not {here.name} at {here.server}"
        )
    return backup


def draft_undo(backup: Backup, cluster: LiveCluster, settings: Settings) -> Draft:
    saved = [entry.before for entry in backup.touched if entry.before]
    entries = list(parse("\n".join(json.dumps(_as_manifest(body)) for body in saved), backup.path.name))
    draft = draft_plan(Inputs(entries), cluster, settings) if saved else Draft(context_for(cluster, settings, []), [])
    notes = [note for entry in backup.touched if (note := _beyond_restoring(entry))]
    pruning = _creations(backup, draft.context)
    return draft._replace(pruning=pruning, notes=(*draft.notes, *notes))


def _as_manifest(saved: Object) -> Object:
    """What the server generated for the old object is kept where it is still live, and generated again where not."""
    body = comparable(saved)
    # Live owners are kept anyway. A saved one may be gone, and naming it would have the object garbage-collected.
    body["metadata"].pop("ownerReferences", None)
    if kind_of(body) in ALLOCATIONS_CAN_BE_REQUESTED or dig(body, "spec", "manualSelector"):
        return body
    return without_generated(body, {"apiVersion": body["apiVersion"], "kind": body["kind"]})


def _beyond_restoring(entry: Entry) -> str | None:
    if entry.action not in ("delete", "recreate"):
        return None
    lost = HOLDS_DATA.get(entry.object_id.group_kind, "its UID, its status and the objects that it owned")
    return f"{entry.object_id} was deleted; undo cannot bring back {lost}"


def _creations(backup: Backup, context: Context) -> Pruning:
    leftovers, notes = [], []
    for entry in backup.touched:
        is_served = entry.before is None and context.cluster.resource(*entry.resource[:2])
        live = (
            context.cluster.get(entry.resource, entry.object_id.namespace, entry.object_id.name) if is_served else None
        )
        if live is None or live["metadata"].get("deletionTimestamp"):
            continue
        if _is_ours(live, entry, backup.field_manager):
            leftovers.append(leftover(entry.resource, live, show_secrets=context.settings.show_secrets))
        else:
            notes.append(f"{entry.object_id} is left: nothing shows that it is the object that the apply created")
    return Pruning(tuple(leftovers), notes=tuple(notes))


def _is_ours(live: Object, entry: Entry, field_manager: str) -> bool:
    if entry.uid_after:
        return bool(live["metadata"]["uid"] == entry.uid_after)
    # The apply was cut short during this very create, so it never got to hand the fields over.
    return any(item.get("manager") == field_manager for item in managed_entries(live))
