"""Works out the writes that keep kpt's inventory, or an ApplySet's parent, true.

New members are added before they are written, and old ones are removed after they are pruned. So an interrupted apply
can leave the inventory listing too much, which is harmless, but never too little.
"""

from collections.abc import Iterable
from typing import NamedTuple

from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.cluster.schemas import builtin_resource
from kubedrift.compare.views import for_update, with_annotations
from kubedrift.differ import Differ, ObjectDiff
from kubedrift.knowledge.tools import APPLYSET_KINDS, DETACH_MARKS, OWNING_INVENTORY
from kubedrift.objects import GroupKind, Object, ObjectId, annotations_of, id_of
from kubedrift.options import DiffOptions
from kubedrift.prune.candidates import Pruning
from kubedrift.prune.scope import Inventory, Scope
from kubedrift.prune.search import search


class InventoryWrite(NamedTuple):
    """A write that keeps an inventory true. It is no difference, so a report has only a note about it."""

    resource: Resource
    live: Object | None  # What the object must be at the moment of the write.
    body: Object
    after_pruning: bool = False
    waits_for_input: bool = False  # Its namespace is yet to be created from the input.


class InventoryUpdate:
    """Collects the writes that one inventory needs, and a note about each."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._object_id = inventory, id_of(inventory.template)
        self._members, self._latest = inventory.members, inventory.live
        self.writes: list[InventoryWrite] = []
        self.notes: list[str] = []

    def add_new_members(self, diffs: Iterable[ObjectDiff], differ: Differ) -> None:
        inventory, recorded = self._inventory, set(self._members)
        if inventory.applyset:
            # The parent is an object of the input, so the plan itself adds new kinds to it.
            parent = next((diff for diff in diffs if diff.desired and diff.desired.object_id == self._object_id), None)
            if parent and parent.detail and parent.live:
                self._latest = for_update(parent.detail.normalized, parent.live)
            return
        # If the inventory cannot be read, only a new object is known to be missing from it.
        statuses = ("create", "changed", "unchanged") if inventory.is_readable else ("create",)
        # An object that apply does not create is no member. A Job that is listed and absent would count as finished.
        diffs = (d for d in diffs if d.result.status != "create" or (d.detail and not differ.options.selection.paths))
        compared = (diff.desired for diff in diffs if diff.desired and diff.result.status in statuses)
        new = [d.object_id for d in compared if d.inventory_id == inventory.id and d.object_id not in recorded]
        if not inventory.is_readable:
            self.notes.append(f"no permission to read kpt's inventory, {self._object_id}")
        if new:
            waits = inventory.live is None and differ.lookups.namespace_is_missing(self._object_id.namespace)
            self._write([*self._members, *new], waits_for_input=waits)
            self.notes.append(f"apply adds {_named(new)} to kpt's inventory, {self._object_id}")

    def remove_old_members(
        self, cluster: ClusterReader, options: DiffOptions, inputs: Iterable[ObjectId], pruning: Pruning
    ) -> None:
        if self._inventory.applyset:
            self._remove_old_kinds(cluster, self._inventory.applyset, options, inputs, pruning)
            return
        departed, allowed = frozenset(self._members).difference(inputs), options.prune_allowlist
        found = search(cluster, Scope(members=departed), (), options)
        if found.failures:
            return
        still_there = {id_of(live) for _, live in found.objects}
        dropped = {member for member in departed - still_there if allowed is None or member.group_kind in allowed}
        dropped |= departed.intersection(id_of(candidate.live) for candidate in pruning.candidates)
        for resource, live in found.objects:
            if not self._inventory.owns(live):
                self.notes.append(f"{id_of(live)} is not pruned: its {OWNING_INVENTORY} does not name this inventory")
            elif options.selects(live) and not annotations_of(live).items().isdisjoint(DETACH_MARKS.items()):
                self.writes.append(InventoryWrite(resource, live, _detached(live), after_pruning=True))
                self.notes.append(f"apply detaches {id_of(live)} from kpt's inventory")
                dropped.add(id_of(live))
        if dropped:
            self._write([member for member in self._members if member not in dropped], after_pruning=True)
            self.notes.append(f"apply removes {_named(sorted(dropped))} from kpt's inventory, {self._object_id}")

    def _remove_old_kinds(
        self, cluster: ClusterReader, scope: Scope, options: DiffOptions, inputs: Iterable[ObjectId], pruning: Pruning
    ) -> None:
        """Takes custom kinds with no members left off the parent, since kubectl refuses one whose kind is gone."""
        assert self._latest is not None
        listed = scope.kinds or frozenset()
        unused = listed - {object_id.group_kind for object_id in inputs if object_id != self._object_id}
        # A built-in kind stays, since it cannot go away.
        served = cluster.api_resources().resources
        unused -= {(item.group, item.kind) for item in served if builtin_resource(item.api_version, item.kind)}
        unused &= options.prune_allowlist or unused
        if not unused or (found := search(cluster, scope._replace(kinds=unused), (), options)).failures:
            return
        pruned = {id_of(candidate.live) for candidate in pruning.candidates}
        if dropped := unused - {id_of(live).group_kind for _, live in found.objects if id_of(live) not in pruned}:
            body = with_annotations(self._latest, {APPLYSET_KINDS: _kinds_annotation(listed - dropped)})
            self.writes.append(InventoryWrite(self._inventory.resource, self._latest, body, after_pruning=True))
            self.notes.append(
                f"apply removes {_kinds_annotation(dropped)} from the kinds of ApplySet parent {self._object_id}"
            )

    def _write(self, members: list[ObjectId], *, after_pruning: bool = False, waits_for_input: bool = False) -> None:
        base = self._inventory.live or self._inventory.template
        body = {**base, "spec": {**(base.get("spec") or {}), "resources": [member._asdict() for member in members]}}
        self.writes.append(InventoryWrite(self._inventory.resource, self._latest, body, after_pruning, waits_for_input))
        self._members, self._latest = members, body


def _kinds_annotation(kinds: Iterable[GroupKind]) -> str:
    """Returns the kinds as an ApplySet's parent lists them."""
    return ",".join(sorted(f"{kind}.{group}".rstrip(".") for group, kind in kinds))


def _detached(live: Object) -> Object:
    annotations = {name: value for name, value in annotations_of(live).items() if name != OWNING_INVENTORY}
    return {**live, "metadata": {**live["metadata"], "annotations": annotations}}


def _named(members: list[ObjectId]) -> str:
    return str(members[0]) if len(members) == 1 else f"{len(members)} objects"
