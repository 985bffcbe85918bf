"""Plans an undo: the saved objects are the manifests, and the objects that the apply created are to be deleted."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kubedrift.apply.backups import Backup, BackupEntry, ClusterId, backup_files, read_backup
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.managers import managed_entries
from kubedrift.compare.views import comparable
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.applying import ALLOCATIONS_CAN_BE_REQUESTED, HOLDS_DATA
from kubedrift.manifests.load import parse
from kubedrift.objects import Object, dig, kind_of
from kubedrift.options import DiffOptions
from kubedrift.plan.planner import UnmaskedPlan, plan
from kubedrift.prune.candidates import Pruning, prune_candidate
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext


def choose_backup(name: str | None, here: ClusterId) -> Backup:
    """Returns the named backup, or else that of the latest apply here that wrote something and is not undone."""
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


class _SavedObjects(NamedTuple):
    """A backup as a source of manifests."""

    backup: Backup

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        text = "\n".join(json.dumps(_as_manifest(body)) for body in self.backup.saved_objects.values())
        yield ManifestSet(self.backup.path.name, list(parse(text, self.backup.path.name)))

    def local_paths(self) -> list[LocalPath]:
        return []


def plan_undo(backup: Backup, cluster: ClusterReader, options: DiffOptions) -> UnmaskedPlan:
    if backup.saved_objects:
        restoring = plan([_SavedObjects(backup)], cluster, options)
    else:
        restoring = UnmaskedPlan(cluster.name, options)
    notes = [note for entry in backup.touched if (note := _beyond_restoring(entry))]
    return restoring._replace(pruning=_created_objects(backup, cluster, options), notes=(*restoring.notes, *notes))


def _as_manifest(saved: Object) -> Object:
    """Removes what the server generated for the old object. The live object keeps its own, and a new one gets new."""
    body = comparable(saved)
    # Live ownerReferences are kept anyway. A saved owner may be gone, and the garbage collector would then delete this.
    body["metadata"].pop("ownerReferences", None)
    if kind_of(body) in ALLOCATIONS_CAN_BE_REQUESTED or dig(body, "spec", "manualSelector"):
        return body
    return without_generated(body, {"apiVersion": body["apiVersion"], "kind": body["kind"]})


def _beyond_restoring(entry: BackupEntry) -> str | None:
    if entry.action not in ("delete", "recreate"):
        return None
    lost = HOLDS_DATA.get(entry.object_id.group_kind, "its UID, its status and the objects that it owned")
    return f"{entry.object_id} was deleted; undo cannot bring back {lost}"


def _created_objects(backup: Backup, cluster: ClusterReader, options: DiffOptions) -> Pruning:
    candidates, notes = [], []
    for entry in backup.touched:
        is_served = entry.before is None and cluster.resource(entry.resource.api_version, entry.resource.kind)
        live = cluster.get(entry.resource, entry.object_id.namespace, entry.object_id.name) if is_served else None
        if live is None or live["metadata"].get("deletionTimestamp"):
            continue
        if _is_ours(live, entry, backup.field_manager):
            candidates.append(prune_candidate(entry.resource, live, backup.path.name, options))
        else:
            notes.append(f"{entry.object_id} is left: nothing shows that it is the object that the apply created")
    return Pruning(tuple(candidates), notes=tuple(notes))


def _is_ours(live: Object, entry: BackupEntry, field_manager: str) -> bool:
    if entry.uid_after:
        return bool(live["metadata"]["uid"] == entry.uid_after)
    # The apply was interrupted during this create, so its fields are still under our own manager's name.
    return any(item.get("manager") == field_manager for item in managed_entries(live))
