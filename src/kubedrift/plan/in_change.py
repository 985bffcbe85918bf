"""Tells which differences from a cluster come from the change since the base revision."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.secrets import has_mask
from kubedrift.differ import Desired, Differ, ObjectDiff
from kubedrift.errors import KubedriftError
from kubedrift.objects import ObjectId, id_of
from kubedrift.plan.base import Base
from kubedrift.prune.candidates import PruneCandidate, Pruning
from kubedrift.results import Change

_FROM_AN_INDEX_ON = re.compile(r"\[\d+\].*")


def with_in_change(
    diffs: Sequence[ObjectDiff],
    pruning: Pruning,
    base: Base,
    inputs: Mapping[ObjectId, Desired],
    differ: Differ,
    cluster: ClusterReader,
) -> tuple[list[ObjectDiff], Pruning]:
    """Sets `in_change` on each change, and on each object to create or prune."""
    at_base = Differ(cluster, replace(differ.options, engine="local", validate="ignore"), base.inputs)
    # A diff's own manifest has live values in place of its ciphertext and placeholders, so that of the input is used.
    marked = [
        _marked_diff(diff, inputs[diff.desired.object_id], base, differ, at_base) if diff.desired else diff
        for diff in diffs
    ]
    return marked, pruning._replace(candidates=tuple(_marked_candidate(item, base) for item in pruning.candidates))


def _marked_candidate(candidate: PruneCandidate, base: Base) -> PruneCandidate:
    in_change = any(object_id in base.inputs for object_id in (id_of(candidate.live), *candidate.goes_with))
    return candidate._replace(result=replace(candidate.result, in_change=in_change))


def _marked_diff(diff: ObjectDiff, head: Desired, base: Base, differ: Differ, at_base: Differ) -> ObjectDiff:
    result = diff.result
    if not (result.changes or result.status == "create"):
        return diff
    before = base.inputs.get(head.object_id)
    if before is None:
        return as_a_whole(diff, in_change=True)
    try:
        edits = differ.between(before, head).result.changes
        if result.status == "create":
            whole = as_a_whole(diff, in_change=bool(edits))
            return whole.noting(f"{base.name} has it too, and this change edits it") if edits else whole
        without = cache(lambda: at_base.diff(before, diff.live).result.changes)
        changes = tuple(_marked(change, edits, without) for change in result.changes)
    except Unreachable:
        raise
    except KubedriftError:
        note = f"it cannot be compared with {base.name}, so all its differences count as this change"
        return as_a_whole(diff, in_change=True).noting(note)
    return diff._replace(result=replace(result, changes=changes))


def as_a_whole(diff: ObjectDiff, *, in_change: bool) -> ObjectDiff:
    """Puts all of an object's differences into the change, or none."""
    result = diff.result
    changes = tuple(replace(change, in_change=in_change) for change in result.changes)
    of_object = in_change if result.status in ("create", "prune") else None
    return diff._replace(result=replace(result, changes=changes, in_change=of_object))


def _marked(change: Change, edits: Sequence[Change], without: Callable[[], Sequence[Change]]) -> Change:
    """`edits` lead from the base to the work tree, and `without` gives the changes from the cluster to the base."""
    in_change = any(_overlaps(change, edit) for edit in edits)
    # An index can mean another item in the base than in the cluster, so the edit's path does not settle this.
    if in_change and _FROM_AN_INDEX_ON.search(change.path) and not has_mask(change.desired):
        # The live values are not compared. They are of one object, and may be masked in only one of the two changes.
        others = ((other.op, other.path, other.desired) for other in without())
        in_change = (change.op, change.path, change.desired) not in others
    # Where the cluster has the base's value, the edit of the manifest is the whole cause.
    is_explained = change.cause == "unknown" and not change.masked and _what(change) in map(_what, edits)
    return replace(change, in_change=in_change, cause="manifest" if is_explained else change.cause)


def _what(change: Change) -> tuple[object, ...]:
    return change.op, change.path, change.live, change.desired


def _overlaps(change: Change, edit: Change) -> bool:
    """Tells whether two changes concern the same field. A new order of a keyed list says nothing of its items."""
    one, other = (_FROM_AN_INDEX_ON.sub("", each.path) for each in (change, edit))
    return (
        one == other
        or (edit.op != "reorder" and one.startswith((f"{other}.", f"{other}[")))
        or (change.op != "reorder" and other.startswith((f"{one}.", f"{one}[")))
    )
