"""Backups: the objects that an apply touches, as they were, and a journal of how far it got.

A backup is a file of JSON lines. The first is written whole before any write to the cluster, and holds the objects.
Each later line is appended as a write starts or ends.
"""

import json
import os
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from kubedrift.apply.backup_secrets import read_secrets, saved_secrets
from kubedrift.apply.changeset import ChangeSet
from kubedrift.apply.reversal import Saved
from kubedrift.apply.writes import Write
from kubedrift.atomic_files import write_private
from kubedrift.cluster.interface import Resource
from kubedrift.compare.run_secrets import RunSecrets
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.applying import HOLDS_KEYS
from kubedrift.objects import Object, ObjectId, dig, group_of, id_of, kind_of
from kubedrift.results import ClusterId

FORMAT_VERSION = 1
KEPT_DAYS = 30


class BackupEntry(NamedTuple):
    action: str
    object_id: ObjectId
    resource: Resource
    before: Object | None
    state: str  # "planned", "started", "written" or "not-written"
    uid_after: str | None
    after: Object | None = None  # What the write stored, or was about to. Backups of earlier releases lack it.
    is_dependent: bool = False  # The cluster deleted it along with the object of another entry.
    is_encrypted: bool = False  # Its manifest was encrypted, so undo masks it whatever its kind.


class Backup(NamedTuple):
    path: Path
    command: str
    made_at: str
    cluster: ClusterId
    field_manager: str
    entries: list[BackupEntry]
    undone: bool
    secrets: RunSecrets | None = None

    @property
    def touched(self) -> list[BackupEntry]:
        """The entries that were, or may have been, written."""
        return [entry for entry in self.entries if entry.state in ("started", "written")]

    @property
    def saved_objects(self) -> dict[ObjectId, Saved]:
        """The objects that existed before they were touched."""
        return {
            entry.object_id: Saved(entry.before, entry.after, entry.action, entry.is_dependent)
            for entry in self.touched
            if entry.before
        }

    @property
    def encrypted(self) -> set[ObjectId]:
        return {entry.object_id for entry in self.entries if entry.is_encrypted}


def backup_folder() -> Path:
    return Path(os.environ.get("KUBEDRIFT_BACKUP_DIR") or user_state_path("kubedrift", appauthor=False) / "backups")


def backup_files() -> list[Path]:
    """Returns the backups of all clusters, the newest first."""
    return sorted(backup_folder().glob("????????T??????.*Z-*.jsonl"), reverse=True)


class Journal:
    """Saves a new backup, and then records in it when each write starts and ends."""

    def __init__(self, command: str, cluster: ClusterId, changes: ChangeSet) -> None:
        now, writes = datetime.now(UTC), changes.writes
        # An inventory is written twice, and undo needs it as it was before the first time.
        self._firsts = {write.object_id: write for write in reversed(writes) if write.action != "transfer"}
        writes = [write for write in writes if self._firsts.get(write.object_id) is write]
        self._indexes = {write.object_id: index for index, write in enumerate(writes)}
        self.path = backup_folder() / f"{now:%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(2)}.jsonl"
        head = {
            "formatVersion": FORMAT_VERSION,
            "command": command,
            "madeAt": f"{now:%Y-%m-%dT%H:%M:%SZ}",
            "cluster": cluster._asdict(),
            "fieldManager": changes.plan.options.field_manager,
            "objects": [
                *(_saved(w) | ({"encrypted": True} if changes.is_encrypted(w.object_id) else {}) for w in writes),
                *_saved_dependents(writes),
            ],
        }
        if changes.plan.secrets:
            head["secrets"] = saved_secrets(changes.plan.secrets, writes)
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(self.path, json.dumps(head) + "\n")
        except OSError as error:
            raise KubedriftError(
                f"nothing was written, since no backup could be saved in {self.path.parent}: {error.strerror}; "
                "KUBEDRIFT_BACKUP_DIR names another folder"
            ) from None
        if command != "undo":  # An undo still needs the backup that it restores, however old that is.
            expire_backups()

    def starting(self, write: Write, tried: Write) -> None:
        """Records a try. After a conflict, it may update an object that the planned write was to create."""
        self._note(write, "started", after=tried.expected, **_if_newer(write, tried.live))

    def written(self, write: Write, before: Object | None, after: Object | None) -> None:
        # An inventory's second write is not recorded, so undo must restore it whole.
        stored = None if write.is_inventory else after
        self._note(write, "written", uid=dig(after, "metadata", "uid"), after=stored, **_if_newer(write, before))

    def not_written(self, write: Write) -> None:
        self._note(write, "not-written")

    def _note(self, write: Write, state: str, **more: object) -> None:
        if self._firsts.get(write.object_id) is write:
            _append(self.path, {"object": self._indexes[write.object_id], "state": state, **more})


def _if_newer(write: Write, before: Object | None) -> Object:
    """Returns the key that replaces the saved object, if the object was read again after a conflict."""
    return {} if before is write.live else {"before": before}


def mark_undone(backup: Backup) -> None:
    _append(backup.path, {"undone": True})


def _append(path: Path, line: Object) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        # The line break comes first, so that this line stays readable after one that a crash left unfinished.
        file.write("\n" + json.dumps(line))


def _saved(write: Write) -> Object:
    resource = write.resource
    named = {"apiVersion": resource.api_version, "kind": resource.kind, "plural": resource.plural}
    place = {"namespace": write.object_id.namespace, "name": write.object_id.name}
    return {"action": write.action, **named, **place, "before": write.live}


def _saved_dependents(writes: Sequence[Write]) -> Iterator[Object]:
    """Yields an entry for each Secret that a delete takes along. It has the state of the entry that it names."""
    for index, write in enumerate(writes):
        for resource, live in write.dependents:
            if kind_of(live) == HOLDS_KEYS:
                yield {**_saved(Write("delete", id_of(live), resource, live)), "deletedWith": index}


def expire_backups() -> None:
    for path in backup_files():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                path.unlink()


def read_backup(path: Path) -> Backup:
    try:
        first, *rest = path.read_text(encoding="utf-8").split("\n")
        head = json.loads(first)
        if head["formatVersion"] != FORMAT_VERSION:
            raise KubedriftError(f"{path} is in backup format {head['formatVersion']}; upgrade kubedrift to read it")
        journal = []
        for line in rest:
            with suppress(ValueError):
                journal.append(json.loads(line))
        latest = {line["object"]: line for line in journal if "object" in line}
        entries = [
            _entry(saved, latest.get(saved.get("deletedWith", index), {}))
            for index, saved in enumerate(head["objects"])
        ]
        undone = any(line.get("undone") for line in journal)
        cluster = ClusterId(*(head["cluster"][name] for name in ClusterId._fields))
        known = read_secrets(head["secrets"]) if "secrets" in head else None
        return Backup(path, head["command"], head["madeAt"], cluster, head["fieldManager"], entries, undone, known)
    except OSError as error:
        raise KubedriftError(f"cannot read the backup {path}: {error.strerror}") from None
    except (KeyError, TypeError, ValueError, AttributeError):
        raise KubedriftError(f"{path} is not a kubedrift backup, or is damaged") from None


def _entry(saved: Object, journal: Object) -> BackupEntry:
    object_id = ObjectId(group_of(saved["apiVersion"]), saved["kind"], saved["namespace"], saved["name"])
    resource = Resource(saved["apiVersion"], saved["kind"], saved["plural"], bool(saved["namespace"]))
    state, is_dependent = journal.get("state", "planned"), "deletedWith" in saved
    own = {} if is_dependent else journal
    before, after = own.get("before", saved["before"]), own.get("after")
    if any(id_of(body).name != object_id.name for body in (before, after) if body is not None):
        raise ValueError("a saved object is not the one that its entry names")
    uid, is_encrypted = own.get("uid"), "encrypted" in saved
    return BackupEntry(saved["action"], object_id, resource, before, state, uid, after, is_dependent, is_encrypted)
