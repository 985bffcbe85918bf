"""Turns one object's diff into the write that carries it out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal, NamedTuple

from kubedrift.apply.dependents import Dependent
from kubedrift.apply.last_applied import last_applied_for, needs_last_applied, with_last_applied
from kubedrift.apply.ownership_transfer import OwnershipTransfer
from kubedrift.apply.reversal import Saved, reversal_diff
from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.kept_fields import without_generated
from kubedrift.compare.target import KeptPath
from kubedrift.compare.views import for_update
from kubedrift.differ import Desired, DiffDetail, Differ, FieldDiff, ObjectDiff, ObjectError
from kubedrift.fields.paths import Path, PathSet
from kubedrift.fields.values import canonical
from kubedrift.knowledge.applying import DELETION_FINALIZERS, ORPHANED_ON_RECREATE
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of
from kubedrift.options import DiffOptions
from kubedrift.plan.partial import partial_diff, unwritable_changes, with_selected_paths
from kubedrift.results import ObjectResult

Action = Literal["create", "update", "recreate", "delete", "transfer"]

_NOT_CREATED = "it is not in the cluster, and its manifest has ciphertext or placeholders in place of values"


class ApplyOptions(NamedTuple):
    """What the user asks and allows an apply to do."""

    dry_run: bool = False
    only_drift: bool = False
    force_conflicts: bool = False
    recreate: bool = False
    allow_data_loss: bool = False
    server_side: bool = False  # Leave the written fields to a server-side applier, even where there was none.
    # For undo: the saved objects. Their last-applied annotations and managedFields are restored too.
    restoring: Mapping[ObjectId, Saved] | None = None
    encrypted: Collection[ObjectId] = ()  # For undo: the objects whose manifests were encrypted.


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
    shown: ObjectResult | None = None  # The masked changes that it makes.
    expected: Object | None = None  # What the server is expected to store, without status and server metadata.
    dependents: Sequence[Dependent] = ()  # What the cluster deletes along with the object.

    @property
    def takes_dependents(self) -> bool:
        """Whether it deletes the object together with what that owns."""
        orphans = self.object_id.group_kind in ORPHANED_ON_RECREATE
        return self.action == "delete" or (self.action == "recreate" and not orphans)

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


class Planned(NamedTuple):
    """What an apply does about one object."""

    diff: ObjectDiff  # What the plan shows: the changes that are written, and those that are skipped.
    write: Write | None = None
    skipped: Sequence[Skipped] = ()


def plan_write(differ: Differ, diff: ObjectDiff, options: ApplyOptions) -> Planned:
    """Decides which of a diff's edits are written. If some are skipped, the rest are dry-run without them."""
    desired = diff.desired
    if desired and diff.detail is None and diff.result.status == "create":
        return Planned(diff, skipped=[Skipped(desired.object_id, "", _NOT_CREATED)])
    if desired is None or diff.detail is None:
        return Planned(diff)

    def work(live: Object | None) -> Planned:
        return _plan_write(differ, diff if live is diff.live else _diff_again(differ, desired, live, options), options)

    try:
        return differ.until_current(desired, diff.live, work)
    except ObjectError as error:
        return Planned(diff._replace(result=replace(diff.result, status="error", error=str(error))))


def plan_write_again(differ: Differ, desired: Desired, live: Object, options: ApplyOptions) -> Planned:
    """Works like `plan_write`, for an object that has changed since the plan was made."""
    diff = differ.until_current(desired, live, lambda now: _diff_again(differ, desired, now, options))
    return plan_write(differ, diff, options)


def _diff_again(differ: Differ, desired: Desired, live: Object | None, options: ApplyOptions) -> ObjectDiff:
    if options.restoring is not None:
        return reversal_diff(differ, desired, live, options.restoring[desired.object_id])
    return with_selected_paths(differ, differ.diff(desired, live))


def _plan_write(differ: Differ, whole: ObjectDiff, options: ApplyOptions) -> Planned:
    desired, live = whole.desired, whole.live
    if desired is None or whole.detail is None:
        return Planned(whole)
    if live is None and (reason := _why_not_created(desired, differ.options, options)):
        return Planned(whole, skipped=[Skipped(desired.object_id, "", reason)])
    pending = _pending_in_manifest(whole.detail) if options.only_drift else PathSet(())

    def veto(field: FieldDiff) -> str | None:
        if options.only_drift and field.change.cause == "manifest":
            return "changed in the manifest"
        if pending.overlaps(_before_any_index(field.difference.path)):
            return "the manifest has changed here too since the last deploy"
        if field.change.held_by and not options.force_conflicts:
            return f"held by {field.change.held_by}; --force-conflicts overrides that"
        return None

    def doubt(field: FieldDiff) -> str | None:
        return "cause unknown" if options.only_drift and field.change.cause == "unknown" else None

    diff, left = partial_diff(differ, whole, veto, doubt)
    has_changes = live is None or (diff.detail and diff.detail.fields)
    is_partial = options.only_drift or whole.detail.partial
    write = _write(diff, differ.options, options, is_partial=is_partial) if has_changes else None
    unwritable = unwritable_changes(whole)
    skipped = [Skipped(desired.object_id, field.change.path, reason) for field, reason in left]
    skipped += (Skipped(desired.object_id, c.path, f"held by {c.held_by}; no flag overrides that") for c in unwritable)
    if not left:
        return Planned(whole, write, skipped)
    written = diff.detail.fields if diff.detail else ()
    shown = replace(
        diff.result if diff.detail else whole.result,
        status="error" if diff.result.error else "changed",
        error=diff.result.error,
        changes=(*(field.change for field in written), *(item.field.change for item in left), *unwritable),
        needs_recreate=diff.result.needs_recreate,
        restarts_pods=diff.result.restarts_pods,
    )
    return Planned(whole._replace(result=shown), write, skipped)


def _why_not_created(desired: Desired, diff_options: DiffOptions, options: ApplyOptions) -> str | None:
    if options.only_drift and desired.record_time is None:  # An object of a stored release was deployed.
        return "cause unknown: it may be new, or deleted in the cluster"
    if diff_options.selection.paths:
        return "it is not in the cluster, and --path creates no object"
    saved = options.restoring and options.restoring[desired.object_id]
    if saved and saved.action == "update" and saved.is_exact and not options.force_conflicts:
        return "someone has deleted it since; --force-conflicts creates it again"
    return None


def _write(diff: ObjectDiff, diff_options: DiffOptions, options: ApplyOptions, *, is_partial: bool) -> Write:
    """Returns the write that makes all of a diff's changes. If `is_partial`, they are no deploy of the manifest."""
    desired, live, detail = diff.desired, diff.live, diff.detail
    assert desired is not None
    assert detail is not None
    action: Action = "create" if live is None else "recreate" if diff.result.needs_recreate else "update"
    body = _body(action, desired, live, detail.target)
    if options.restoring is not None:
        body = with_last_applied(body, options.restoring[desired.object_id].last_applied(live))
    elif not is_partial:
        body = _with_new_last_applied(body, desired, live, diff_options, options)
    return Write(
        action,
        desired.object_id,
        desired.resource,
        live,
        body,
        desired,
        differences=tuple(field.difference for field in detail.fields),
        kept=tuple(detail.kept),
        waits_for_input=diff.result.engine != "server" and not diff.dry_run_forbidden and action != "recreate",
        shown=replace(diff.result, changes=tuple(field.change for field in detail.fields)),
        expected=with_last_applied(detail.normalized, annotations_of(body).get(LAST_APPLIED)),
    )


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
