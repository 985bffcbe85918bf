"""The manifests of a run, with what their source knows about them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from kubedrift.cluster.interface import Resource
from kubedrift.compare.ignore import ObjectFilter
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object
from kubedrift.plan.prune.scope import Scope

if TYPE_CHECKING:
    from kubedrift.plan.judge import Finding
    from kubedrift.plan.planner import Draft


class Chore(NamedTuple):
    """A write that keeps a tool's records true. It is no difference, so a Plan has only a note of it."""

    resource: Resource
    live: Object | None  # What the object must be when the chore's turn comes.
    body: Object
    after_pruning: bool = False
    waits_for_input: bool = False


class Inputs(NamedTuple):
    entries: list[Manifest | Failure]
    scope: Scope | None = None  # What --prune covers, where the source keeps track of its objects.
    partial: tuple[ObjectFilter, ...] = ()  # Entries that a source made up, and that name only some fields.
    notes: tuple[str, ...] = ()
    vetoes: tuple[Callable[["Finding"], "Finding"], ...] = ()  # Each may turn one object's finding into an error.
    reviews: tuple[Callable[["Draft"], "Draft"], ...] = ()  # What the source adds once the comparison is made.

    @property
    def manifests(self) -> list[Manifest]:
        return [entry for entry in self.entries if isinstance(entry, Manifest)]

    def noting(self, *notes: str) -> "Inputs":
        return self._replace(notes=(*self.notes, *notes))

    def vetted(self, finding: "Finding") -> "Finding":
        for veto in self.vetoes:
            finding = veto(finding)
        return finding
