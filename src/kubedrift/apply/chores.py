"""Places the writes that keep a tool's records true around the writes that they record."""

from collections.abc import Iterable

from kubedrift.apply.steps import Step
from kubedrift.compare.views import comparable, for_update
from kubedrift.knowledge.kinds import NAMESPACE
from kubedrift.objects import id_of
from kubedrift.plan.inputs import Chore


def with_chores(steps: list[Step], chores: Iterable[Chore]) -> list[Step]:
    opening: list[Step] = []
    closing: list[Step] = []
    for chore in chores:
        (closing if chore.after_pruning else opening).append(_step(chore))
    # A record comes before all that it names, except for the namespace that it needs itself.
    homes = {(*NAMESPACE, "", step.object_id.namespace) for step in opening if step.waits_for_input}
    first = [step for step in steps if step.object_id in homes]
    return [*first, *opening, *(step for step in steps if step.object_id not in homes), *closing]


def _step(chore: Chore) -> Step:
    body = for_update(comparable(chore.body), chore.live) if chore.live else chore.body
    step = Step("update" if chore.live else "create", id_of(body), chore.resource, chore.live, body)
    return step._replace(waits_for_input=chore.waits_for_input, is_chore=True)
