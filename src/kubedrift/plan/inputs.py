"""The manifests of a run, with what their source knows about them."""

from typing import NamedTuple

from kubedrift.compare.ignore import ObjectFilter
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.plan.prune.scope import Scope


class Inputs(NamedTuple):
    entries: list[Manifest | Failure]
    scope: Scope | None = None  # What --prune covers, where the source keeps track of its objects.
    partial: tuple[ObjectFilter, ...] = ()  # Entries that a source made up, and that name only some fields.
    notes: tuple[str, ...] = ()
