"""Everything that an apply will write, in order, and what stands in its way."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kubedrift.apply.chores import with_chores
from kubedrift.apply.data_loss import DataLoss
from kubedrift.apply.policy import Policy
from kubedrift.apply.steps import Left, Step, step_for, succession_for
from kubedrift.compare.ownership import managed_entries
from kubedrift.compare.views import stated
from kubedrift.knowledge.applying import ORPHANED_ON_RECREATE, RECONCILERS, WRITE_ORDER
from kubedrift.objects import Object, ObjectId, annotations_of, dig, id_of
from kubedrift.plan.planner import Draft
from kubedrift.plan.wanted import Wanted

_RANKS = {kind: rank for rank, kinds in enumerate(WRITE_ORDER) for kind in kinds or ()}
_OTHER_KINDS = WRITE_ORDER.index(None)


class Agenda(NamedTuple):
    steps: list[Step]  # Deletes come last.
    left: list[Left]
    warnings: list[str]
    obstacles: list[str]  # While there is one, nothing is written.


class EarlierWrites:
    """Collects, as a plan is made, the objects on which an apply may have stopped before its hand-over."""

    def __init__(self, field_manager: str) -> None:
        self._us = field_manager, "Update"
        self.found: dict[ObjectId, tuple[Wanted, Object]] = {}

    def __call__(self, wanted: Wanted, live: Object) -> None:
        if any((entry.get("manager"), entry.get("operation")) == self._us for entry in managed_entries(live)):
            self.found[wanted.object_id] = wanted, live


def agenda_for(draft: Draft, policy: Policy, earlier: Iterable[tuple[Wanted, Object]] = ()) -> Agenda:
    if errors := sum(item.status == "error" for item in draft.plan.objects):
        return Agenda([], [], [], [f"{errors} of the objects could not be checked"])
    decided = [step_for(finding, policy) for finding in draft.findings]
    writes = [step for step, _ in decided if step]
    writes += _unfinished_handovers(draft, policy, earlier, {step.object_id for step in writes})
    deletes = [Step("delete", id_of(item.live), item.resource, item.live) for item in draft.pruning.leftovers]
    steps = [*sorted(writes, key=_rank), *sorted(deletes, key=_rank, reverse=True)]
    warnings, obstacles = _reconciler_warnings(steps), []
    data_loss = DataLoss(draft.context.cluster)
    for step in steps:
        if step.action == "recreate" and not policy.recreate:
            obstacles.append(f"{step.object_id} needs recreating; --recreate deletes it and creates it again")
        if _strands_pods(step):
            warnings.append(f"{step.object_id}: its new selector does not adopt the old pods; delete them yourself")
        if losses := data_loss.of(step):
            loss = f"{step.object_id}: this destroys {' and '.join(losses)}"
            if policy.allow_data_loss:
                warnings.append(loss)
            else:
                obstacles.append(f"{loss}; --allow-data-loss permits that")
    if data_loss.unseen:
        warnings.append(f"you may not list {', '.join(data_loss.unseen)}, so a loss of data may have gone unnoticed")
    steps = with_chores(steps, () if policy.only_drift else draft.chores)
    return Agenda(steps, [item for _, left in decided for item in left], warnings, obstacles)


def _rank(step: Step) -> int:
    return _RANKS.get(step.object_id.kind, _OTHER_KINDS)


def _strands_pods(step: Step) -> bool:
    if step.action != "recreate" or step.object_id.group_kind not in ORPHANED_ON_RECREATE:
        return False
    old_labels = dig(step.live, "spec", "template", "metadata", "labels") or {}
    return not (dig(step.body, "spec", "selector", "matchLabels") or {}).items() <= old_labels.items()


def _unfinished_handovers(
    draft: Draft, policy: Policy, earlier: Iterable[tuple[Wanted, Object]], written: set[ObjectId]
) -> list[Step]:
    steps = []
    for wanted, live in earlier:
        succession = succession_for(draft.context, stated(wanted.manifest.body, wanted.object_id.namespace), policy)
        if wanted.object_id not in written and wanted.is_served and succession.was_cut_short(live):
            steps.append(Step("hand-over", wanted.object_id, wanted.resource, live, None, wanted, succession))
    return steps


def _reconciler_warnings(steps: list[Step]) -> list[str]:
    managed = defaultdict(list)
    for step in steps:
        if step.live is None or step.action == "hand-over":
            continue
        signs = {*annotations_of(step.live), *(step.live["metadata"].get("labels") or ())}
        signs |= {entry.get("manager", "") for entry in managed_entries(step.live)}
        for tool, marks in RECONCILERS.items():
            if signs.intersection(marks):
                managed[tool].append(str(step.object_id))
    return [
        f"{tool} manages {_first_few(names)}, and may put back what its own source says"
        for tool, names in managed.items()
    ]


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
