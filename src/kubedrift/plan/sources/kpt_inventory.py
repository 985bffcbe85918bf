"""kpt's live ResourceGroup: the prune scope that it gives, and the writes that keep it true.

It grows before any member is written and shrinks after the last is pruned. So an apply that is cut short leaves it
naming too much, which is harmless, and never too little.
"""

from collections.abc import Iterable
from dataclasses import replace

from kubedrift.cluster.interface import Resource
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kinds import NAMESPACE
from kubedrift.knowledge.tools import DETACH_MARKS, INVENTORY_ID, OWNING_INVENTORY
from kubedrift.objects import Object, ObjectId, annotations_of, dig, id_of
from kubedrift.plan.context import Context
from kubedrift.plan.inputs import Chore
from kubedrift.plan.judge import Finding
from kubedrift.plan.planner import Draft
from kubedrift.plan.prune.scope import Scope
from kubedrift.plan.prune.search import search
from kubedrift.results import id_of_result


class Inventory:
    def __init__(self, resource: Resource, template: Object, live: Object | None, *, is_readable: bool = True) -> None:
        self._resource, self._template, self._live, self._is_readable = resource, template, live, is_readable
        self._identity = id_of(template)
        self.id: str = template["metadata"]["labels"][INVENTORY_ID]
        if live and dig(live, "metadata", "labels", INVENTORY_ID) != self.id:
            raise KubedriftError(f"{self._identity} has another inventory id in the cluster than in the package")
        self._members = [_member(item) for item in dig(live, "spec", "resources") or ()]
        self._prunes = False

    def scope(self) -> Scope:
        self._prunes = True
        home = ObjectId(*NAMESPACE, "", self._identity.namespace)  # Deleting it would delete the inventory.
        return Scope(members=frozenset(self._members) - {home}, admits=self._owns)

    def _owns(self, body: Object) -> bool:
        return annotations_of(body).get(OWNING_INVENTORY) == self.id

    def review(self, draft: Draft) -> Draft:
        draft = self._grown(draft)
        return self._shrunk(draft) if self._prunes and self._live and not draft.pruning.errors else draft

    def unless_foreign(self, finding: Finding) -> Finding:
        case = finding.case
        if case is None or case.live is None or not self._owns(case.manifest):
            return finding
        if annotations_of(case.live).get(OWNING_INVENTORY) in (None, "", self.id):
            return finding
        error = "another kpt inventory owns it; `kpt live apply --inventory-policy=force-adopt` takes it over"
        return finding._replace(result=replace(finding.result, status="error", error=error))

    def _grown(self, draft: Draft) -> Draft:
        surroundings, recorded = draft.context.surroundings, set(self._members)
        # Where the inventory cannot be read, only a new object is known to be missing from it.
        statuses = ("create", "changed", "unchanged") if self._is_readable else ("create",)
        compared = (id_of_result(item.result) for item in draft.findings if item.result.status in statuses)
        new = [m for m in compared if m not in recorded and self._owns(surroundings.in_input[m].manifest.body)]
        if not self._is_readable:
            draft = draft._replace(notes=(*draft.notes, f"no permission to read kpt's inventory, {self._identity}"))
        if not new:
            return draft
        self._members += new
        waits = self._live is None and surroundings.namespace_is_missing(self._identity.namespace)
        chore = Chore(self._resource, self._live, self._listing(self._members), waits_for_input=waits)
        return _with(draft, [chore], [f"apply adds {_named(new)} to kpt's inventory, {self._identity}"])

    def _shrunk(self, draft: Draft) -> Draft:
        context = draft.context
        departed = frozenset(self._members) - set(context.surroundings.in_input)
        allowed = context.settings.prune_allowlist
        found = search(context.cluster, Scope(members=departed), (), allowed, context.settings.concurrency)
        if found.failures:
            return draft
        still_there = {id_of(live) for _, live in found.objects}
        dropped = {m for m in departed - still_there if allowed is None or m[:2] in allowed}
        dropped |= {id_of(leftover.live) for leftover in draft.pruning.leftovers}
        chores, notes = [], []
        for resource, live in found.objects:
            if not self._owns(live):
                notes.append(f"{id_of(live)} is not pruned: its {OWNING_INVENTORY} does not name this inventory")
            elif _is_to_detach(live, context):
                chores.append(Chore(resource, live, _detached(live), after_pruning=True))
                notes.append(f"apply detaches {id_of(live)} from kpt's inventory")
                dropped.add(id_of(live))
        if dropped:
            remaining = self._listing(m for m in self._members if m not in dropped)
            grown = next((c.body for c in draft.chores if id_of(c.body) == self._identity), self._live)
            chores.append(Chore(self._resource, grown, remaining, after_pruning=True))
            notes.append(f"apply removes {_named(sorted(dropped))} from kpt's inventory, {self._identity}")
        return _with(draft, chores, notes)

    def _listing(self, members: Iterable[ObjectId]) -> Object:
        base = self._live or self._template
        return {**base, "spec": {**(base.get("spec") or {}), "resources": [member._asdict() for member in members]}}


def _member(item: Object) -> ObjectId:
    return ObjectId(*(str(dig(item, field) or "").strip() for field in ObjectId._fields))


def _is_to_detach(live: Object, context: Context) -> bool:
    selector = context.settings.selector
    is_selected = selector is None or selector.matches(live["metadata"].get("labels"))
    return is_selected and any(annotations_of(live).get(name) == value for name, value in DETACH_MARKS.items())


def _detached(live: Object) -> Object:
    annotations = {name: value for name, value in annotations_of(live).items() if name != OWNING_INVENTORY}
    return {**live, "metadata": {**live["metadata"], "annotations": annotations}}


def _named(members: list[ObjectId]) -> str:
    return str(members[0]) if len(members) == 1 else f"{len(members)} objects"


def _with(draft: Draft, chores: list[Chore], notes: list[str]) -> Draft:
    return draft._replace(chores=(*draft.chores, *chores), notes=(*draft.notes, *notes))
