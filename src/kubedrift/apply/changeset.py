"""Turns a plan into a change set: everything that an apply will write, in order, and what stands in its way."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kubedrift.apply.data_loss import DataLoss
from kubedrift.apply.ownership_transfer import ManagerKey
from kubedrift.apply.writes import ApplyOptions, Skipped, Write, transfer_for, write_for
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.managers import managed_entries
from kubedrift.compare.views import comparable, for_update
from kubedrift.differ import ObjectDiff
from kubedrift.knowledge.applying import ORPHANED_ON_RECREATE, RECONCILERS, WRITE_ORDER
from kubedrift.knowledge.kinds import NAMESPACE
from kubedrift.objects import Object, ObjectId, annotations_of, dig, id_of, labels_of
from kubedrift.options import DiffOptions
from kubedrift.plan.planner import UnmaskedPlan
from kubedrift.prune.inventory import InventoryWrite

_RANKS = {kind: rank for rank, kinds in enumerate(WRITE_ORDER) for kind in kinds or ()}
_OTHER_KINDS = WRITE_ORDER.index(None)


class ChangeSet(NamedTuple):
    plan: UnmaskedPlan
    options: ApplyOptions
    writes: Sequence[Write] = ()
    skipped: Sequence[Skipped] = ()
    warnings: Sequence[str] = ()
    obstacles: Sequence[str] = ()  # While there is one, nothing is written.


def may_need_transfer(field_manager: str, live: Object) -> bool:
    """Tells whether we still own fields of the object, as after an apply that was interrupted before the transfer."""
    return any(map(ManagerKey(field_manager, "Update").matches, managed_entries(live)))


def changeset(plan: UnmaskedPlan, options: ApplyOptions, cluster: ClusterReader) -> ChangeSet:
    """Works out the writes. The cluster is read only to find the data that they would destroy."""
    if errors := sum(item.status == "error" for item in plan.masked().objects):
        return ChangeSet(plan, options, obstacles=[f"{errors} of the objects could not be checked"])
    writes, skipped = [], []
    for diff in plan.diffs:
        write, left = write_for(diff, plan.options, options)
        if write := write or _unfinished_transfer(diff, plan.options, options):
            writes.append(write)
        skipped += left
    deletes = [Write("delete", id_of(item.live), item.resource, item.live) for item in plan.pruning.candidates]
    writes = [*sorted(writes, key=_rank), *sorted(deletes, key=_rank, reverse=True)]
    warnings, obstacles = _reconciler_warnings(writes), []
    data_loss = DataLoss(cluster)
    for write in writes:
        if write.action == "recreate" and not options.recreate:
            obstacles.append(f"{write.object_id} needs recreating; --recreate deletes it and creates it again")
        if _orphans_pods(write):
            warnings.append(f"{write.object_id}: its new selector does not adopt the old pods; delete them yourself")
        if losses := data_loss.of(write):
            loss = f"{write.object_id}: this destroys {' and '.join(losses)}"
            if options.allow_data_loss:
                warnings.append(loss)
            else:
                obstacles.append(f"{loss}; --allow-data-loss permits that")
    if data_loss.unseen:
        warnings.append(f"you may not list {', '.join(data_loss.unseen)}, so a loss of data may have gone unnoticed")
    writes = _with_inventory(writes, () if options.only_drift else plan.inventory_writes)
    return ChangeSet(plan, options, writes, skipped, warnings, obstacles)


def _rank(write: Write) -> int:
    return _RANKS.get(write.object_id.kind, _OTHER_KINDS)


def _orphans_pods(write: Write) -> bool:
    if write.action != "recreate" or write.object_id.group_kind not in ORPHANED_ON_RECREATE:
        return False
    old_labels = labels_of(dig(write.live, "spec", "template"))
    return not (dig(write.body, "spec", "selector", "matchLabels") or {}).items() <= old_labels.items()


def _unfinished_transfer(diff: ObjectDiff, diff_options: DiffOptions, options: ApplyOptions) -> Write | None:
    desired, live = diff.desired, diff.live
    if not (desired and desired.is_served and live and options.restoring is None):
        return None
    if not transfer_for(desired, diff_options, options).was_interrupted(live):
        return None
    return Write("transfer", desired.object_id, desired.resource, live, desired=desired)


def _with_inventory(writes: list[Write], inventory_writes: Iterable[InventoryWrite]) -> list[Write]:
    """Puts the writes that add members to an inventory before all others, and those that remove members after."""
    before: list[Write] = []
    after: list[Write] = []
    for resource, live, body, after_pruning, waits in inventory_writes:
        sent = for_update(comparable(body), live) if live else body
        write = Write("update" if live else "create", id_of(body), resource, live, sent)
        (after if after_pruning else before).append(write._replace(waits_for_input=waits, is_inventory=True))
    # Only the namespace that holds a new inventory must come earlier still.
    namespaces = {ObjectId(*NAMESPACE, "", write.object_id.namespace) for write in before if write.waits_for_input}
    first = [write for write in writes if write.object_id in namespaces]
    return [*first, *before, *(write for write in writes if write.object_id not in namespaces), *after]


def _reconciler_warnings(writes: list[Write]) -> list[str]:
    managed = defaultdict(list)
    for write in writes:
        if write.live is None or write.action == "transfer":
            continue
        signs = {*annotations_of(write.live), *labels_of(write.live)}
        signs |= {entry.get("manager", "") for entry in managed_entries(write.live)}
        for tool, marks in RECONCILERS.items():
            if signs.intersection(marks):
                managed[tool].append(str(write.object_id))
    return [
        f"{tool} manages {_first_few(names)}, and may put back what its own source says"
        for tool, names in managed.items()
    ]


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
