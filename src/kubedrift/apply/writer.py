"""Sends the requests of one write, as a dry run or for real, and retries after a conflict where that is safe."""

import time
from collections.abc import Callable

from kubedrift.apply.changeset import ChangeSet
from kubedrift.apply.ownership_transfer import restore_co_owners, restored_entries
from kubedrift.apply.reversal import returned_entries
from kubedrift.apply.writes import Write, plan_write_again, transfer_for
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.live import LiveCluster
from kubedrift.compare.managers import managed_entries
from kubedrift.compare.views import comparable, for_update
from kubedrift.differ import Desired, Differ
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.values import same
from kubedrift.knowledge.pruning import CLUSTER_MADE
from kubedrift.normalize.server import DryRunner
from kubedrift.objects import Object

_ATTEMPTS = 10
_SECONDS_TO_DELETE = 120
_NOT_TRANSFERRED = "it is written, but its fields could not be handed over; run again"


class WriteError(KubedriftError):
    """One object is not written, or only in part."""


class NotWritten(WriteError):
    """The write failed, and the object is certainly unchanged."""


class ChangedSincePlan(NotWritten):
    def __init__(self, what: str = "changed") -> None:
        super().__init__(f"it was {what} in the cluster after the plan was made, and is left as it is; run again")


class ObjectWriter:
    def __init__(self, cluster: LiveCluster, changes: ChangeSet) -> None:
        self._cluster, self._diff_options, self._options = cluster, changes.plan.options, changes.options
        self._differ = Differ(cluster, self._diff_options, changes.plan.inputs)
        self._dry_runner = DryRunner(cluster, self._diff_options.write_options(dry_run=True))
        self.new_namespaces: set[str] = set()

    def dry_run(self, write: Write) -> bool:
        """Raises what the real write would, as far as a dry run can tell. Returns False if it is done already."""

        def attempt(write: Write) -> None:
            if write.action == "recreate":
                self._check_recreation(write)
            if write.action in ("delete", "recreate"):
                self._delete(write, dry_run=True)
            elif write.body is not None:
                self._store(write, dry_run=True)

        return self._with_retries(write, attempt)

    def write(
        self, write: Write, on_start: Callable[[Write], None], on_written: Callable[[Write, Object | None], None]
    ) -> bool:
        """Returns False if someone else has done it.

        `on_start` gets the write before each try, since a conflict has it planned again. `on_written` gets the write as
        it was last tried, and the stored object, before ownership moves.
        """

        def attempt(write: Write) -> None:
            on_start(write)
            if write.action == "delete":
                self._delete(write, dry_run=False)
            elif write.action == "recreate":
                self._delete_for_recreation(write)
            after = write.live if write.action == "transfer" else None
            if write.body is not None:
                after = self._store(write, dry_run=False)
            if write.action != "transfer":
                on_written(write, after)
            if after is not None and write.desired:
                self._transfer_ownership(write, write.desired, after)

        return self._with_retries(write, attempt)

    def _with_retries(self, write: Write, attempt: Callable[[Write], None]) -> bool:
        """Every request names the resourceVersion that was read. After a conflict, only the same effect is retried."""
        for _ in range(_ATTEMPTS):
            try:
                attempt(write)
            except ApiError as error:
                if error.code != 409 and not (write.live and error.says_absent(write.object_id.name)):
                    raise
                fresh = self._replanned(write)
                if fresh is None:
                    return False
                if same(fresh.live, write.live):
                    raise  # The object is unchanged, so the conflict is about something else.
                write = fresh
            else:
                return True
        raise NotWritten("it changes in the cluster faster than it can be written; run again")

    def _get(self, write: Write) -> Object | None:
        return self._cluster.get(write.resource, write.object_id.namespace, write.object_id.name)

    def _replanned(self, write: Write) -> Write | None:
        """Returns the write for the object as it is now, or None if nothing is left to do."""
        live = self._get(write)
        if live is None:
            if write.action in ("delete", "transfer"):
                return None
            if write.live:
                raise ChangedSincePlan("deleted")
            return write
        if write.live and live["metadata"]["uid"] != write.live["metadata"]["uid"]:
            raise ChangedSincePlan("replaced")
        if write.desired is None:
            if write.live is None or not same(comparable(live), comparable(write.live)):
                raise ChangedSincePlan
            return write._replace(live=live, body=write.body and for_update(write.body, live))
        diff, fresh, skipped = plan_write_again(self._differ, write.desired, live, self._options)
        if diff.result.error:
            raise NotWritten(diff.result.error)
        if fresh is None:
            # Either the changes that were shown are made already, or they have since become ones to skip.
            if write.live is None and not skipped:
                return None
            if write.live and {s.path for s in skipped}.isdisjoint(format_path(d.path) for d in write.differences):
                return None
        elif fresh.effect == write.effect or (not skipped and self._only_fills_in(write, fresh)):
            return fresh
        raise ChangedSincePlan("changed" if write.live else "created")

    def _only_fills_in(self, write: Write, fresh: Write) -> bool:
        """Recognises a blank object that a controller put into a new namespace, such as the default ServiceAccount."""
        object_id = write.object_id
        # The namespace may also be someone else's, created just before this apply.
        expected = object_id.namespace in self.new_namespaces or (object_id.group_kind, object_id.name) in CLUSTER_MADE
        only_adds = fresh.action == "update" and all(d.op == "add" for d in fresh.differences)
        return write.action == "create" and expected and only_adds

    def _store(self, write: Write, *, dry_run: bool) -> Object:
        assert write.body is not None
        options = self._diff_options.write_options(dry_run=dry_run)
        if write.action == "update" and write.live:
            return self._cluster.replace(write.resource, write.body, write.live, options).body
        try:
            return self._cluster.create(write.resource, write.object_id.namespace, write.body, options).body
        except ApiError as error:
            if write.action == "recreate":
                raise WriteError("it was deleted, and could not be created again") from error
            raise

    def _check_recreation(self, write: Write) -> None:
        assert write.body is not None
        try:
            self._dry_runner.check_recreation(write.resource, write.body)
        except ApiError as error:
            raise NotWritten("it is not deleted, since no dry run proves that it can be created again") from error

    def _delete(self, write: Write, *, dry_run: bool) -> None:
        assert write.live is not None
        self._cluster.delete(
            write.resource,
            write.object_id.namespace,
            write.object_id.name,
            uid=write.live["metadata"]["uid"],
            resource_version=write.live["metadata"]["resourceVersion"],
            propagation="Background" if write.takes_dependents else "Orphan",
            dry_run=dry_run,
        )

    def _delete_for_recreation(self, write: Write) -> None:
        self._check_recreation(write)
        try:
            self._delete(write, dry_run=False)
        except ApiError as error:
            if error.is_outage:
                raise WriteError("it may be deleted, and was not created again; run again") from error
            raise
        try:
            self._await_removal(write)
        except ApiError as error:
            raise WriteError("it was deleted, and was not created again; run again") from error

    def _await_removal(self, write: Write) -> None:
        assert write.live is not None
        deadline = time.monotonic() + _SECONDS_TO_DELETE
        while (live := self._get(write)) and live["metadata"]["uid"] == write.live["metadata"]["uid"]:
            if time.monotonic() > deadline:
                waits = ", ".join(live["metadata"].get("finalizers") or ()) or "its grace period"
                raise WriteError(f"it is being deleted, and still waits for {waits}; run again once it is gone")
            time.sleep(0.1)

    def _transfer_ownership(self, write: Write, desired: Desired, after: Object) -> None:
        current: Object | None = after
        for _ in range(_ATTEMPTS):
            if current is None or current["metadata"]["uid"] != after["metadata"]["uid"]:
                return None
            if (entries := self._new_managed_fields(write, desired, current)) is None:
                return None
            try:
                return self._set_managed_fields(write, current, entries)
            except ApiError as error:
                if error.is_outage or error.code not in (404, 409):
                    raise WriteError(_NOT_TRANSFERRED) from error
            try:
                current = self._get(write)
            except ApiError as error:
                raise WriteError(_NOT_TRANSFERRED) from error
        raise WriteError("it is written, but changes too fast for its fields to be handed over; run again")

    def _new_managed_fields(self, write: Write, desired: Desired, current: Object) -> list[Object] | None:
        """Returns the managedFields that the written object should have, or None if it has them."""
        if (restoring := self._options.restoring) is not None:
            saved = restoring[write.object_id]
            if write.live and saved.after:
                return returned_entries(saved.before, write.live, current, self._diff_options.field_manager) or None
            return restored_entries(saved.before, current, self._diff_options.manager_classes)
        transfer = transfer_for(desired, self._diff_options, self._options)
        transferred = transfer.transferred(write.live, current, is_new=write.action in ("create", "recreate"))
        entries = transferred or managed_entries(current)
        restored = restore_co_owners(entries, write.live, write.kept) if write.live else entries
        return transferred if restored == entries else restored

    def _set_managed_fields(self, write: Write, live: Object, entries: list[Object]) -> None:
        metadata = {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": entries}
        _, _, namespace, name = write.object_id
        options = self._diff_options.write_options(dry_run=False)
        try:
            self._cluster.patch(write.resource, namespace, name, {"metadata": metadata}, options, patch_type="merge")
        except ApiError as error:
            if not error.lacks_permission:
                raise
            self._cluster.update(write.resource, namespace, {**live, "metadata": live["metadata"] | metadata}, options)
