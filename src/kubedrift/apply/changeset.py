"""Turns a plan into a change set: everything that an apply will write, in order, and what stands in its way."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kubedrift.apply.data_loss import DataLoss
from kubedrift.apply.dependents import Dependent, Dependents
from kubedrift.apply.ownership_transfer import ManagerKey
from kubedrift.apply.writes import ApplyOptions, Skipped, Write, plan_write, transfer_for
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.managers import managed_entries
from kubedrift.compare.secrets import holds_secrets
from kubedrift.compare.views import comparable, for_update
from kubedrift.concurrency import parallel_map
from kubedrift.differ import Differ, ObjectDiff
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.applying import (
    DELETION_FINALIZERS,
    HOLDS_DATA,
    HOLDS_KEYS,
    ORPHANED_ON_RECREATE,
    RECONCILER_MARKS,
    RECREATING_ALSO,
    WRITE_ORDER,
)
from kubedrift.knowledge.kinds import CRD, NAMESPACE
from kubedrift.knowledge.managers import row_for
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of, dig, id_of, kind_of, labels_of
from kubedrift.options import DiffOptions
from kubedrift.plan.planner import UnmaskedPlan
from kubedrift.prune.inventory import InventoryWrite
from kubedrift.results import ObjectResult, id_of_result

_RANKS = {kind: rank for rank, kinds in enumerate(WRITE_ORDER) for kind in kinds or ()}
_OTHER_KINDS = WRITE_ORDER.index(None)
_NAMED_FIRST = ("persistentvolumeclaims", "secrets")  # Of the kinds that cannot be listed, these matter most.


class ChangeSet(NamedTuple):
    plan: UnmaskedPlan
    options: ApplyOptions
    writes: Sequence[Write] = ()
    skipped: Sequence[Skipped] = ()
    warnings: Sequence[str] = ()
    obstacles: Sequence[str] = ()  # While there is one, nothing is written.

    def is_encrypted(self, object_id: ObjectId) -> bool:
        interpreter = desired.interpreter if (desired := self.plan.inputs.get(object_id)) else None
        was_encrypted = self.plan.secrets is not None and self.plan.secrets.is_encrypted(object_id)
        return object_id in self.options.encrypted or was_encrypted or bool(interpreter and interpreter.is_encrypted)

    def is_masked(self, object_id: ObjectId, *forms: Object | None) -> bool:
        """Tells whether what the cluster says about an object must be withheld, given its live and written forms."""
        is_confidential = self.is_encrypted(object_id) or any(map(holds_secrets, filter(None, forms)))
        if (secrets := self.plan.secrets) and not is_confidential:
            from kubedrift.plan.secrets import secret_fields

            is_confidential = any(secret_fields(secrets, object_id, None, form).has_any for form in forms)
        return is_confidential and not self.plan.options.show_secrets

    def shown(self, text: str) -> str:
        """Masks the names that come from a Secret in a line about the apply."""
        return self.plan.secrets.names_in(text) if self.plan.secrets else text

    def quoted(self, text: str) -> str:
        """Masks the values from Secrets in what the cluster says."""
        return self.plan.secrets.message(text) if self.plan.secrets else text


def may_need_transfer(field_manager: str, live: Object) -> bool:
    """Tells whether we still own fields of the object, as after an apply that was interrupted before the transfer."""
    return any(map(ManagerKey(field_manager, "Update").matches, managed_entries(live)))


def changeset(plan: UnmaskedPlan, options: ApplyOptions, cluster: ClusterReader) -> ChangeSet:
    """Works out the writes, and adds to the plan what each delete takes along. It sends only reads and dry runs."""
    differ = Differ(cluster, plan.options, plan.inputs)
    planned = list(parallel_map(lambda diff: plan_write(differ, diff, options), plan.diffs, plan.options.concurrency))
    plan = plan._replace(diffs=[item.diff for item in planned])
    if errors := sum(item.status == "error" for item in plan.masked().objects):
        return ChangeSet(plan, options, obstacles=[f"{errors} of the objects could not be checked"])
    found = (item.write or _unfinished_transfer(item.diff, plan.options, options) for item in planned)
    deletes = [Write("delete", id_of(item.live), item.resource, item.live) for item in plan.pruning.candidates]
    spared = _replaced_by_uncreated(deletes, plan.diffs)
    deletes = [write for write in deletes if write.object_id not in spared]
    writes = [*sorted(filter(None, found), key=_rank), *sorted(deletes, key=_rank, reverse=True)]
    graph = Dependents(cluster, plan.options.concurrency)
    dependents = graph.of([write.live for write in writes if write.live and write.takes_dependents])
    writes = [write._replace(dependents=dependents.get(write.object_id, ())) for write in writes]
    warnings, obstacles = _reconciler_warnings(writes, plan), []
    data_loss = DataLoss(graph)
    for write in writes:
        if write.action == "recreate" and not options.recreate:
            obstacles.append(f"{write.object_id} needs recreating; --recreate deletes it and creates it again")
        warnings += (f"{write.object_id}: {effect}" for effect in _side_effects(write))
        if losses := data_loss.of(write):
            loss = f"{write.object_id}: this destroys {' and '.join(losses)}"
            if options.allow_data_loss:
                warnings.append(loss)
            else:
                obstacles.append(f"{loss}; --allow-data-loss permits that")
    if graph.unseen:
        unseen = sorted(graph.unseen, key=lambda plural: (plural not in _NAMED_FIRST, plural))
        warnings.append(f"you may not list {_first_few(unseen)}, so a loss of data may have gone unnoticed")
    if graph.failed:
        warnings.append(f"listing {_first_few(sorted(graph.failed))} failed, so a loss of data may have gone unnoticed")
    # An object that is not pruned must stay in its inventory.
    inventory_writes = [item for item in plan.inventory_writes if not (spared and item.after_pruning)]
    writes = _with_inventory(writes, () if options.only_drift else inventory_writes)
    skipped = [*(left for item in planned for left in item.skipped), *spared.values()]
    return ChangeSet(_naming(dependents, plan), options, writes, skipped, warnings, obstacles)


def _replaced_by_uncreated(deletes: list[Write], diffs: Iterable[ObjectDiff]) -> dict[ObjectId, Skipped]:
    """Returns the objects not to prune, since a new one of the same kind and namespace cannot be created."""
    uncreated = (id_of_result(diff.result) for diff in diffs if diff.result.status == "create" and not diff.detail)
    successors = {object_id._replace(name=""): object_id.name for object_id in uncreated}
    return {
        old: Skipped(old, "", f"it is not pruned, since {name} may be meant to replace it, and is not created")
        for old in (write.object_id for write in deletes)
        if (name := successors.get(old._replace(name="")))
    }


def check_dependents(changes: ChangeSet, cluster: ClusterReader) -> None:
    """Raises KubedriftError if the deletes would now take data along that the plan did not name, or did not save."""
    deleted = [write.live for write in changes.writes if write.live and write.takes_dependents]
    known = {id_of(item.live): item.live.get("data") for write in changes.writes for item in write.dependents}
    for owner, dependents in Dependents(cluster, changes.plan.options.concurrency).of(deleted).items():
        for _, live in dependents:
            if kind_of(live) in (*HOLDS_DATA, HOLDS_KEYS) and known.get(id_of(live), ABSENT) != live.get("data"):
                named = changes.shown(f"{id_of(live)} would be deleted with {owner}")
                raise KubedriftError(
                    f"nothing was deleted: {named}, and is new or has changed since the plan was made; run again"
                )


def _naming(dependents: Mapping[ObjectId, Sequence[Dependent]], plan: UnmaskedPlan) -> UnmaskedPlan:
    """Returns the plan with a note on each object whose deletion takes others along."""

    def noted(result: ObjectResult) -> ObjectResult:
        if not (along := dependents.get(id_of_result(result))):
            return result
        names = ", ".join(map(str, sorted(id_of(item.live) for item in along)))
        return replace(result, notes=(*result.notes, f"deleting it also deletes {names}"))

    diffs = [diff._replace(result=noted(diff.result)) for diff in plan.diffs]
    candidates = tuple(item._replace(result=noted(item.result)) for item in plan.pruning.candidates)
    return plan._replace(diffs=diffs, pruning=plan.pruning._replace(candidates=candidates))


def _rank(write: Write) -> int:
    return _RANKS.get(write.object_id.group_kind, _OTHER_KINDS)


def _side_effects(write: Write) -> Iterator[str]:
    """Yields what a write does besides, where no data is known to be lost."""
    if write.object_id.group_kind == CRD and (dropped := _dropped_properties(write)):
        yield f"its schema loses {_first_few(dropped)}; the server drops such fields from the objects that have them"
    if _orphans_pods(write):
        yield "its new selector does not adopt the old pods; delete them yourself"
    if write.action == "recreate" and (effect := RECREATING_ALSO.get(write.object_id.group_kind)):
        yield f"recreating {effect}"
    if write.action in ("delete", "recreate") and write.object_id.group_kind not in HOLDS_DATA:
        finalizers = dig(write.live, "metadata", "finalizers") or ()
        if names := ", ".join(name for name in finalizers if name not in DELETION_FINALIZERS):
            yield f"deleting it runs {names}, whose controller may delete what it manages, also outside the cluster"


def _dropped_properties(write: Write) -> list[str]:
    """Returns the fields that a CRD's schema no longer declares, each known by the removal of its `type`."""
    removed = (difference.path for difference in write.differences if difference.op == "remove")
    return list(dict.fromkeys(str(path[-2]) for path in removed if path[-3::2] == ("properties", "type")))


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


def _reconciler_warnings(writes: list[Write], plan: UnmaskedPlan) -> list[str]:
    managed, from_git = defaultdict(list), set()
    sources = {object_id: item.source_name for object_id, item in plan.inputs.items()}
    sources |= {id_of(item.live): item.source_name for item in plan.pruning.candidates}
    for write in (write for write in writes if write.action != "transfer"):
        if controller := plan.controllers.get(sources.get(write.object_id, "")):
            from_git.add(controller)
            continue
        if write.live is None:
            continue
        keys = {*annotations_of(write.live), *labels_of(write.live)}
        rows = (row_for(entry.get("manager", "")) for entry in managed_entries(write.live))
        tools = {row.program for row in rows if "reconciles" in row.traits}
        for tool in sorted(tools | {tool for key, tool in RECONCILER_MARKS.items() if key in keys}):
            managed[tool].append(str(write.object_id))
    return [
        *(f"{tool} deploys these objects, and may undo what is not yet pushed to Git" for tool in sorted(from_git)),
        *(
            f"{tool} manages {_first_few(ids)}, and may put back what its own source says"
            for tool, ids in managed.items()
        ),
    ]


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
