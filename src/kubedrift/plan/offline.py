"""The work that reads no live objects: rendering the sources, and comparing two revisions of them."""

from collections.abc import Sequence
from dataclasses import replace

from kubedrift.cluster.interface import ClusterReader
from kubedrift.concurrency import Progress
from kubedrift.differ import Desired, Differ, ObjectDiff, error_result
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.marks import first_mark
from kubedrift.options import DiffOptions
from kubedrift.plan.base import Base
from kubedrift.plan.in_change import as_a_whole
from kubedrift.plan.loading import load_sources, notes_of
from kubedrift.plan.resolve import Resolved, is_selected, resolve_sets
from kubedrift.prune.scope import Scope
from kubedrift.results import ObjectResult, Plan
from kubedrift.sources.manifest_set import ManifestSet, SourceSpec

_REMOVALS_NOT_KNOWN = "what the change removes is not known, since a part of the input could not be loaded"


def render(sources: Sequence[SourceSpec], cluster: ClusterReader, options: DiffOptions, progress: Progress) -> Plan:
    """Returns a result for each manifest, with the masked manifest as `desired`, and the errors."""
    sets = load_sources(sources, cluster, options, progress=progress)
    resolved = resolve_sets(sets, cluster, options)
    differ = Differ(cluster, options, resolved.inputs)
    results = (_rendered(row, differ) if isinstance(row, Desired) else row for row in resolved.rows)
    rendered = Plan(objects=tuple(results), notes=tuple(notes_of(sets)))
    return resolved.secrets.plan(rendered) if resolved.secrets else rendered


def _rendered(desired: Desired, differ: Differ) -> ObjectResult:
    try:
        result = ObjectResult(status="create", desired=differ.shown(desired))
    except KubedriftError as error:
        result = error_result(desired.manifest, desired.object_id.namespace, error)
    return replace(result, source_name=desired.source_name)


def compare_revisions(
    base: Base, sets: Sequence[ManifestSet], head: Resolved, cluster: ClusterReader, options: DiffOptions
) -> list[ObjectDiff]:
    """Returns the diffs from the base to the work tree."""
    if options.selection.paths:
        raise KubedriftError("--path selects the edits of a live object, so it does not go with --offline")
    differ = Differ(cluster, options, head.inputs)
    diffs = [
        _between(base.inputs.get(row.object_id), row, differ) if isinstance(row, Desired) else ObjectDiff(row)
        for row in head.rows
        if is_selected(row, options.selection)
    ]
    removed = base.removed(head, options)
    if removed is None and base.inputs.keys() - head.inputs.keys():
        diffs.append(ObjectDiff(ObjectResult(status="error", error=_REMOVALS_NOT_KNOWN)))
    scopes = {part.name: _scope_without_owner(part) for part in base.sets if part.controller}
    scopes |= {part.name: part.prune_scope for part in sets}
    for item in removed or ():
        diffs.append(_removal(item._replace(secrets=head.secrets), scopes.get(item.source_name) or Scope(), differ))
    diffs += map(ObjectDiff, base.own_errors(head))
    if head.is_complete:
        options.selection.check_objects([*head.inputs, *base.inputs])
    return diffs


def _scope_without_owner(part: ManifestSet) -> Scope | None:
    """Returns the scope of a set that only the base has. The live owner's settings decide what goes with it."""
    return Scope(note=f"{part.name} leaves too; --prune on the cluster says whether {part.controller} then deletes it")


def _between(before: Desired | None, after: Desired | None, differ: Differ) -> ObjectDiff:
    desired = after or before
    assert desired is not None
    try:
        diff = differ.between(before, after)._replace(desired=desired)
    except KubedriftError as error:
        diff = ObjectDiff(error_result(desired.manifest, desired.object_id.namespace, error), desired)
    return as_a_whole(diff, in_change=True)


def _removal(before: Desired, scope: Scope, differ: Differ) -> ObjectDiff:
    """Returns the diff of an object that has left the manifests, with whether its deploy tool would delete it."""
    diff, body = _between(before, None, differ), before.manifest.body
    mark = first_mark(body, scope.keep_marks)
    note = f"{mark.tool} does not delete it, since it is marked {mark.on(body)}" if mark else scope.note
    return diff._replace(result=replace(diff.result, source=None, notes=(note,) if note else ()))
