"""Turns one object's diff into the write that carries it out."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from kubedrift.apply.last_applied import last_applied_for, needs_last_applied, with_last_applied
from kubedrift.apply.ownership_transfer import OwnershipTransfer
from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.target import KeptPath
from kubedrift.compare.views import comparable, for_update
from kubedrift.differ import Desired, DiffDetail, ObjectDiff
from kubedrift.fields.paths import Path, PathSet
from kubedrift.fields.values import canonical
from kubedrift.knowledge.applying import DELETION_FINALIZERS
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of
from kubedrift.options import DiffOptions
from kubedrift.results import Change

Action = Literal["create", "update", "recreate", "delete", "transfer"]


class ApplyOptions(NamedTuple):
    """What the user asks and allows an apply to do."""

    dry_run: bool = False
    only_drift: bool = False
    force_conflicts: bool = False
    recreate: bool = False
    allow_data_loss: bool = False
    server_side: bool = False  # Leave the written fields to a server-side applier, even where there was none.
    # For undo: the saved objects. Their last-applied annotations and managedFields are restored too.
    restoring: Mapping[ObjectId, Object] | None = None


class Write(NamedTuple):
    """One write to one object. It holds Secret values. The action `transfer` changes only managedFields."""

    action: Action
    object_id: ObjectId
    resource: Resource
    live: Object | None
    body: Object | None = None  # What is sent, for a create, an update or a recreate.
    desired: Desired | None = None
    differences: tuple[Difference, ...] = ()
    kept: tuple[KeptPath, ...] = ()
    waits_for_input: bool = False  # Its dry run cannot work until earlier writes are done.
    is_inventory: bool = False  # It keeps kpt's inventory true, and has no manifest.

    @property
    def effect(self) -> tuple[Action, frozenset[tuple[str, Path, str]]]:
        """What the user agreed to. The manifest fixes the new values, so only the live ones need comparing."""
        return self.action, frozenset(
            (d.op, d.path, "" if d.live is ABSENT else canonical(d.live)) for d in self.differences
        )


class Skipped(NamedTuple):
    """A difference that was shown and will not be written. `path` is empty for a whole object."""

    object_id: ObjectId
    path: str
    reason: str


def transfer_for(desired: Desired, diff_options: DiffOptions, options: ApplyOptions) -> OwnershipTransfer:
    classes, field_manager = diff_options.manager_classes, diff_options.field_manager
    return OwnershipTransfer(desired.stated, classes, field_manager, server_side=options.server_side)


def write_for(diff: ObjectDiff, diff_options: DiffOptions, options: ApplyOptions) -> tuple[Write | None, list[Skipped]]:
    """Returns the write for a diff, if anything is to be written, and the differences that it leaves."""
    desired, live, detail = diff.desired, diff.live, diff.detail
    if desired is None or detail is None:
        return None, []
    if live is None and options.only_drift:
        return None, [Skipped(desired.object_id, "", "cause unknown: it may be new, or deleted in the cluster")]
    pending = _pending_in_manifest(detail) if options.only_drift else PathSet(())
    skipped = {
        (difference.op, difference.path): Skipped(desired.object_id, change.path, reason)
        for difference, change in detail.fields
        if (reason := _why_skipped(change, pending.overlaps(_before_any_index(difference.path)), options))
    }
    chosen = [field for field in detail.fields if (field.difference.op, field.difference.path) not in skipped]
    if live is not None and not chosen:
        return None, list(skipped.values())
    target = detail.target
    if live is not None and skipped:
        target = compare(comparable(live), detail.normalized, detail.schema, lambda d: (d.op, d.path) in skipped).merged
    # If the server did not say which change it refuses, it may be one that is skipped. The write's dry run will tell.
    is_refused = diff.result.needs_recreate and (not skipped or any(field.change.immutable for field in chosen))
    action: Action = "create" if live is None else "recreate" if is_refused else "update"
    body = _body(action, desired, live, target)
    if options.restoring is not None:
        body = with_last_applied(body, annotations_of(options.restoring[desired.object_id]).get(LAST_APPLIED))
    elif not (options.only_drift or detail.partial):  # In these two cases the object does not become the manifest.
        body = _with_new_last_applied(body, desired, live, diff_options, options)
    waits = diff.result.engine != "server" and not diff.dry_run_forbidden and action != "recreate"
    differences = tuple(field.difference for field in chosen)
    write = Write(action, desired.object_id, desired.resource, live, body, desired, differences, (*detail.kept,), waits)
    return write, list(skipped.values())


def _why_skipped(change: Change, also_pending: bool, options: ApplyOptions) -> str | None:
    if options.only_drift and change.cause != "drift":
        return "changed in the manifest" if change.cause == "manifest" else "cause unknown"
    if also_pending:
        return "the manifest has changed here too since the last deploy"
    if change.held_by and not options.force_conflicts:
        return f"held by {change.held_by}; --force-conflicts overrides that"
    return None


def _pending_in_manifest(detail: DiffDetail) -> PathSet:
    """Returns where the manifest has changed since the last deploy."""
    if detail.last_deployed is None:
        return PathSet(())
    differences = compare(detail.last_deployed, detail.expected, detail.schema).differences
    return PathSet(_before_any_index(difference.path) for difference in differences)


def _before_any_index(path: Path) -> Path:
    """Cuts a path at its first unkeyed list, whose indexes cannot be compared from one version to the next."""
    return tuple(takewhile(lambda step: not isinstance(step, int), path))


def _body(action: Action, desired: Desired, live: Object | None, target: Object) -> Object:
    # A custom resource with no status subresource stores the status that it is sent. Other kinds ignore it.
    if live is None:
        status = desired.manifest.body.get("status")
        return {**target, "status": status} if status else target
    if action == "update":
        return for_update(target, live)
    body = without_generated(target, desired.stated)
    finalizers = [name for name in body["metadata"].get("finalizers") or () if name not in DELETION_FINALIZERS]
    body = {**body, "metadata": {**body["metadata"], "finalizers": finalizers}}
    if "status" in live:
        body["status"] = live["status"]
    return with_last_applied(body, annotations_of(live).get(LAST_APPLIED))


def _with_new_last_applied(
    body: Object, desired: Desired, live: Object | None, diff_options: DiffOptions, options: ApplyOptions
) -> Object:
    if options.server_side and LAST_APPLIED not in annotations_of(live):
        return body
    if not needs_last_applied(
        desired.manifest.body, live, transfer_for(desired, diff_options, options).deployers(live)
    ):
        return body
    return with_last_applied(body, last_applied_for(desired.manifest.body, desired.object_id.namespace))
