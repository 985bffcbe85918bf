"""Plans an undo: the saved objects are the manifests, and the objects that the apply created are to be deleted."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kubedrift.apply.backups import Backup, BackupEntry, backup_files, read_backup
from kubedrift.apply.reversal import reversal_diff
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.managers import managed_entries
from kubedrift.compare.secrets import mask_pair
from kubedrift.compare.views import comparable
from kubedrift.concurrency import parallel_map
from kubedrift.differ import Differ, ObjectDiff, Origin
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.applying import (
    ALLOCATIONS_CAN_BE_REQUESTED,
    FILLED_FIELDS,
    HOLDS_DATA,
    TOKEN_ACCOUNT_UID,
    TOKEN_TYPE,
)
from kubedrift.manifests.load import parse
from kubedrift.objects import ABSENT, Object, annotations_of, dig, id_of, kind_of
from kubedrift.options import DiffOptions
from kubedrift.plan.planner import UnmaskedPlan, plan
from kubedrift.plan.secrets import masked_candidate
from kubedrift.prune.candidates import Pruning, prune_candidate
from kubedrift.results import ClusterId
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext


def readable_backups(warn: Callable[[str], None]) -> Iterator[Backup]:
    """Yields the backups of all clusters, the newest first. One that cannot be read is passed over with a warning."""
    for path in backup_files():
        try:
            yield read_backup(path)
        except KubedriftError as error:
            warn(str(error))


def choose_backup(name: str | None, here: ClusterId, warn: Callable[[str], None]) -> Backup:
    """Returns the named backup, or else that of the latest apply here that wrote something and is not undone."""
    if name is None:
        for backup in readable_backups(warn):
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

    @property
    def name(self) -> str:
        return self.backup.path.name

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        deleted = _deleted_uids(self.backup)
        text = "\n".join(json.dumps(_as_manifest(item.before, deleted)) for item in self.backup.saved_objects.values())
        name, origins = self.name, dict.fromkeys(self.backup.encrypted, Origin("decrypted"))
        yield ManifestSet(name, list(parse(text, name)), origin_of=lambda manifest: origins.get(id_of(manifest.body)))

    def local_paths(self) -> list[LocalPath]:
        return []


def plan_undo(backup: Backup, cluster: ClusterReader, options: DiffOptions) -> UnmaskedPlan:
    if options.show_secrets:
        backup = backup._replace(secrets=None)
    if backup.saved_objects:
        restoring = _plan_reversals(backup, cluster, options)
    else:
        restoring = UnmaskedPlan(cluster.name, options, secrets=backup.secrets)
    deleted = _deleted_uids(backup)
    notes = [note for entry in backup.touched if (note := _beyond_restoring(entry, deleted))]
    notes += [
        f"{object_id} is restored whole, with no regard to later edits, since the backup lacks what was written to it"
        for object_id, saved in backup.saved_objects.items()
        if not saved.is_exact
    ]
    return restoring._replace(pruning=_created_objects(backup, cluster, options), notes=(*restoring.notes, *notes))


def _plan_reversals(backup: Backup, cluster: ClusterReader, options: DiffOptions) -> UnmaskedPlan:
    """Compares the saved objects with the cluster, and then narrows each diff to what the apply wrote."""
    whole = plan([_SavedObjects(backup)], cluster, options, keep_live=lambda _: True, secrets=backup.secrets)
    differ, saved = Differ(cluster, options, whole.inputs), backup.saved_objects

    def narrowed(diff: ObjectDiff) -> ObjectDiff:
        desired = diff.desired
        if desired is None or diff.live is None or not saved[desired.object_id].is_exact:
            return diff
        return differ.until_current(
            desired, diff.live, lambda live: reversal_diff(differ, desired, live, saved[desired.object_id])
        )

    return whole._replace(diffs=list(parallel_map(narrowed, whole.diffs, options.concurrency)))


def _as_manifest(saved: Object, deleted: set[str]) -> Object:
    """Removes what the server generated for the old object. The live object keeps its own, and a new one gets new."""
    body = comparable(saved)
    if _is_void_token(body, deleted):
        # A token is bound to its ServiceAccount's UID. The cluster issues a new one for a Secret that has none.
        annotations = {key: value for key, value in annotations_of(body).items() if key != TOKEN_ACCOUNT_UID}
        data = {key: value for key, value in body.get("data", {}).items() if key != "token"}
        body = {**body, "metadata": {**body["metadata"], "annotations": annotations}, "data": data}
    # Live ownerReferences are kept anyway. A saved owner may be gone, and the garbage collector would then delete this.
    body["metadata"].pop("ownerReferences", None)
    if kind_of(body) in ALLOCATIONS_CAN_BE_REQUESTED or dig(body, "spec", "manualSelector"):
        return body
    return without_generated(body, {"apiVersion": body["apiVersion"], "kind": body["kind"]})


def _deleted_uids(backup: Backup) -> set[str]:
    return {dig(entry.before, "metadata", "uid") for entry in backup.touched if entry.action in ("delete", "recreate")}


def _is_void_token(body: Object | None, deleted: set[str]) -> bool:
    """Tells whether the object is the token of a ServiceAccount that was deleted."""
    return dig(body, "type") == TOKEN_TYPE and annotations_of(body).get(TOKEN_ACCOUNT_UID, "") in deleted


def _beyond_restoring(entry: BackupEntry, deleted: set[str]) -> str | None:
    if entry.action not in ("delete", "recreate"):
        return None
    if _is_void_token(entry.before, deleted):
        return f"{entry.object_id} was deleted along with its ServiceAccount, and comes back with a new token"
    if entry.is_dependent:
        return f"{entry.object_id} was deleted along with another object, and comes back without an owner"
    lost = HOLDS_DATA.get(entry.object_id.group_kind, "its UID, its status, or what it owned other than Secrets")
    return f"{entry.object_id} was deleted; undo cannot bring back {lost}"


def _created_objects(backup: Backup, cluster: ClusterReader, options: DiffOptions) -> Pruning:
    candidates, notes = [], []
    for entry in backup.touched:
        is_served = entry.before is None and cluster.resource(entry.resource.api_version, entry.resource.kind)
        live = cluster.get(entry.resource, entry.object_id.namespace, entry.object_id.name) if is_served else None
        if live is None or live["metadata"].get("deletionTimestamp"):
            continue
        if not _is_ours(live, entry, backup.field_manager):
            notes.append(f"{entry.object_id} is left: nothing shows that it is the object that the apply created")
        elif _was_filled(live, entry) and not options.overwrite_held:
            notes.append(f"{entry.object_id} is left: someone has written to it since; --force-conflicts deletes it")
        else:
            candidate = prune_candidate(entry.resource, live, backup.path.name, options)
            if entry.is_encrypted and not options.show_secrets:
                masked, _ = mask_pair(candidate.result.live, ABSENT)
                candidate = candidate._replace(result=replace(candidate.result, live=masked))
            candidates.append(masked_candidate(candidate, backup.secrets) if backup.secrets else candidate)
    return Pruning(tuple(candidates), notes=tuple(notes))


def _was_filled(live: Object, entry: BackupEntry) -> bool:
    # The cluster fills every token's Secret, and undo must not leave a credential that the apply asked for.
    fields = () if live.get("type") == TOKEN_TYPE else FILLED_FIELDS.get(entry.object_id.group_kind, ())
    return entry.after is not None and any(live.get(name) != entry.after.get(name) for name in fields)


def _is_ours(live: Object, entry: BackupEntry, field_manager: str) -> bool:
    if entry.uid_after:
        return bool(live["metadata"]["uid"] == entry.uid_after)
    # The apply was interrupted during this create, so its fields are still under our own manager's name.
    return any(item.get("manager") == field_manager for item in managed_entries(live))
