"""Carries out one step, as a dry run or for real."""

import time
from collections.abc import Callable

from kubedrift.apply.co_owners import with_additions_credited
from kubedrift.apply.handover import restored_entries
from kubedrift.apply.policy import Policy
from kubedrift.apply.steps import Step, step_for
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.live import LiveCluster, WriteOptions
from kubedrift.cluster.updates import replace_content
from kubedrift.compare.ownership import managed_entries
from kubedrift.compare.views import comparable, for_update
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.values import same
from kubedrift.knowledge.applying import ORPHANED_ON_RECREATE
from kubedrift.objects import Object
from kubedrift.plan.context import Context
from kubedrift.plan.judge import Hearing

_ATTEMPTS = 10
_SECONDS_TO_GO = 120
_NOT_HANDED_OVER = "it is written, but its fields could not be handed over; run again"


class StepError(KubedriftError):
    """One object is not, or not wholly, written."""


class NotWritten(StepError):
    """The object is sure to be as it was."""


class MovedOn(NotWritten):
    def __init__(self, what: str = "changed") -> None:
        super().__init__(f"it was {what} in the cluster after the plan was made, and is left as it is; run again")


class Writer:
    def __init__(self, cluster: LiveCluster, context: Context, policy: Policy) -> None:
        self._cluster, self._context, self._policy = cluster, context, policy
        self.new_namespaces: set[str] = set()

    def rehearse(self, step: Step) -> None:
        """Raises what the real write would, as far as a dry run can tell."""
        self._with_fresh_reads(step, self._rehearse)

    def write(self, step: Step, on_written: Callable[[Object | None], None]) -> bool:
        """False if someone else has done it. `on_written` gets the stored object, before its hand-over."""

        def attempt(step: Step) -> None:
            if step.action in ("delete", "recreate"):
                self._remove(step)
            after = step.live if step.action == "hand-over" else None
            if step.body is not None:
                after = self._store(step, dry_run=False)
            if step.action != "hand-over":
                on_written(after)
            if after is not None and not step.is_chore:
                self._hand_over(step, after)

        return self._with_fresh_reads(step, attempt)

    def _with_fresh_reads(self, step: Step, attempt: Callable[[Step], None]) -> bool:
        """Every write is conditional on the version that was read. After a conflict, the same effect may be retried."""
        for _ in range(_ATTEMPTS):
            try:
                attempt(step)
            except ApiError as error:
                if error.code != 409 and not (step.live and error.says_absent(step.object_id.name)):
                    raise
                fresh = self._replanned(step)
                if fresh is None:
                    return False
                if same(fresh.live, step.live):
                    raise  # A conflict that is not about the object's version.
                step = fresh
            else:
                return True
        raise NotWritten("it changes in the cluster faster than it can be written; run again")

    def _get(self, step: Step) -> Object | None:
        return self._cluster.get(step.resource, step.object_id.namespace, step.object_id.name)

    def _replanned(self, step: Step) -> Step | None:
        """The step for the object as it is now; None if nothing is left to do."""
        live = self._get(step)
        if live is None:
            if step.action in ("delete", "hand-over"):
                return None
            if step.live:
                raise MovedOn("deleted")
            return step
        if step.live and live["metadata"]["uid"] != step.live["metadata"]["uid"]:
            raise MovedOn("replaced")
        if step.wanted is None:
            if step.live is None or not same(comparable(live), comparable(step.live)):
                raise MovedOn
            return step._replace(live=live, body=step.body and for_update(step.body, live))
        finding = Hearing(self._context, step.wanted, live).conclude()
        if finding.result.error:
            raise NotWritten(finding.result.error)
        fresh, left = step_for(finding, self._policy)
        if fresh is None:
            # With nothing to write, a shown change is made already, or has since become one to leave.
            if step.live is None and not left:
                return None
            if step.live and {item.path for item in left}.isdisjoint(format_path(d.path) for d in step.differences):
                return None
        elif fresh.effect == step.effect or self._only_fills_in(step, fresh):
            return fresh
        raise MovedOn("changed" if step.live else "created")

    def _only_fills_in(self, step: Step, fresh: Step) -> bool:
        """A controller puts blank objects into a new namespace at once, and a manifest may name one of them."""
        is_new = step.action == "create" and step.object_id.namespace in self.new_namespaces
        return is_new and fresh.action == "update" and all(d.op == "add" for d in fresh.differences)

    def _options(self, *, dry_run: bool) -> WriteOptions:
        settings = self._context.settings
        return WriteOptions(dry_run, settings.field_manager, "Strict" if settings.validate == "strict" else "Ignore")

    def _rehearse(self, step: Step) -> None:
        if step.action == "recreate":
            self._check_recreation(step)
        if step.action in ("delete", "recreate"):
            self._delete(step, dry_run=True)
        elif step.body is not None:
            self._store(step, dry_run=True)

    def _store(self, step: Step, *, dry_run: bool) -> Object:
        assert step.body is not None
        options = self._options(dry_run=dry_run)
        if step.action == "update" and step.live:
            return replace_content(self._cluster, step.resource, step.body, step.live, options).body
        try:
            return self._cluster.create(step.resource, step.object_id.namespace, step.body, options).body
        except ApiError as error:
            if step.action == "recreate":
                raise StepError("it was deleted, and could not be created again") from error
            raise

    def _check_recreation(self, step: Step) -> None:
        assert self._context.server is not None
        assert step.body is not None
        try:
            self._context.server.check_recreation(step.resource, step.body)
        except ApiError as error:
            raise NotWritten("it is not deleted, since no dry run proves that it can be created again") from error

    def _delete(self, step: Step, *, dry_run: bool) -> None:
        assert step.live is not None
        orphan = step.action == "recreate" and step.object_id.group_kind in ORPHANED_ON_RECREATE
        self._cluster.delete(
            step.resource,
            step.object_id.namespace,
            step.object_id.name,
            uid=step.live["metadata"]["uid"],
            resource_version=step.live["metadata"]["resourceVersion"],
            propagation="Orphan" if orphan else "Background",
            dry_run=dry_run,
        )

    def _remove(self, step: Step) -> None:
        assert step.live is not None
        if step.action == "delete":
            self._delete(step, dry_run=False)
            return
        self._check_recreation(step)
        try:
            self._delete(step, dry_run=False)
        except ApiError as error:
            if error.is_outage:
                raise StepError("it may be deleted, and was not created again; run again") from error
            raise
        try:
            self._await_removal(step)
        except ApiError as error:
            raise StepError("it was deleted, and was not created again; run again") from error

    def _await_removal(self, step: Step) -> None:
        assert step.live is not None
        deadline = time.monotonic() + _SECONDS_TO_GO
        while (live := self._get(step)) and live["metadata"]["uid"] == step.live["metadata"]["uid"]:
            if time.monotonic() > deadline:
                waits = ", ".join(live["metadata"].get("finalizers") or ()) or "its grace period"
                raise StepError(f"it is being deleted, and still waits for {waits}; run again once it is gone")
            time.sleep(0.1)

    def _hand_over(self, step: Step, after: Object) -> None:
        current: Object | None = after
        for _ in range(_ATTEMPTS):
            if current is None or current["metadata"]["uid"] != after["metadata"]["uid"]:
                return None
            if (entries := self._due_entries(step, current)) is None:
                return None
            try:
                return self._set_managed_fields(step, current, entries)
            except ApiError as error:
                if error.is_outage or error.code not in (404, 409):
                    raise StepError(_NOT_HANDED_OVER) from error
            try:
                current = self._get(step)
            except ApiError as error:
                raise StepError(_NOT_HANDED_OVER) from error
        raise StepError("it is written, but changes too fast for its fields to be handed over; run again")

    def _due_entries(self, step: Step, current: Object) -> list[Object] | None:
        if self._policy.restoring is not None:
            return restored_entries(self._policy.restoring[step.object_id], current, self._context.manager_classes)
        assert step.succession is not None
        handed_over = step.succession.handed_over(step.live, current, is_new=step.action in ("create", "recreate"))
        entries = handed_over or managed_entries(current)
        credited = with_additions_credited(entries, step.live, step.kept) if step.live else entries
        return handed_over if credited == entries else credited

    def _set_managed_fields(self, step: Step, live: Object, entries: list[Object]) -> None:
        metadata = {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": entries}
        namespace, name, options = step.object_id.namespace, step.object_id.name, self._options(dry_run=False)
        try:
            self._cluster.patch(step.resource, namespace, name, {"metadata": metadata}, options, patch_type="merge")
        except ApiError as error:
            if not error.lacks_permission:
                raise
            self._cluster.update(step.resource, namespace, {**live, "metadata": live["metadata"] | metadata}, options)
