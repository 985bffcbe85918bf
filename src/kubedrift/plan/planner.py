"""Compares all the manifests of some sources with one cluster, in parallel. One bad object never hides the rest."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import ClusterReader, ReadResult, read_batches
from kubedrift.compare.selection import Selection
from kubedrift.concurrency import Progress, Tasks, no_progress
from kubedrift.differ import Desired, Differ, ObjectDiff, ObjectError, PendingDiff, error_result
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.objects import Object, ObjectId, id_of
from kubedrift.options import DiffOptions
from kubedrift.plan.generated import with_predecessors
from kubedrift.plan.loading import first_few, load_sources, notes_of
from kubedrift.plan.resolve import Resolved, explained, is_selected, resolve_sets
from kubedrift.prune.candidates import Pruning, find_candidates
from kubedrift.prune.inventory import InventoryUpdate, InventoryWrite
from kubedrift.results import ClusterId, ObjectResult, Plan, id_of_result
from kubedrift.sources.manifest_set import Entries, ManifestSet, ReadEntries, SourceSpec, read_now
from kubedrift.sources.selection import SourceFlags

if TYPE_CHECKING:
    from kubedrift.compare.run_secrets import RunSecrets
    from kubedrift.plan.base import Base

ADMISSION_NOT_CHECKED = (
    "no permission for a dry run, so admission was not checked: "
    "what webhooks and policies would change or deny is not known"
)
_VERSION_NOT_KNOWN = "the server does not tell this user its version, so the defaults of the newest release are assumed"
_NOTHING_TO_COMPARE_WITH = (
    "--offline leaves nothing to compare with; add --base REV, or print the objects with `render`"
)
_NOT_PRUNED = "nothing is pruned, since a part of the input could not be loaded and may name any object"


class UnmaskedPlan(NamedTuple):
    """Everything that a run found, as plain data. It holds Secret values, so reports get only `masked()`."""

    cluster_name: str
    options: DiffOptions
    inputs: Mapping[ObjectId, Desired] = {}
    diffs: Sequence[ObjectDiff] = ()
    pruning: Pruning = Pruning()
    inventory_writes: Sequence[InventoryWrite] = ()
    notes: Sequence[str] = ()
    cluster_id: ClusterId | None = None
    deployed_sources: tuple[str, ...] = ()
    controllers: Mapping[str, str] = {}  # The program that deploys each source from Git, if one does.
    secrets: "RunSecrets | None" = None
    removed: Sequence[ObjectId] = ()

    def masked(self) -> Plan:
        """Returns only the results, in which Secret values were masked as they were built."""
        results = [replace(d.result, source_name=d.desired.source_name) if d.desired else d.result for d in self.diffs]
        results += [replace(item.result, source_name=item.source_name) for item in self.pruning.candidates]
        whole = Plan(
            objects=(*results, *self.pruning.errors),
            cluster=self.cluster_name,
            notes=(*self.notes, *self.pruning.notes),
            cluster_id=self.cluster_id,
            deployed_sources=self.deployed_sources,
            base=self.options.base,
            offline=self.options.offline,
            removed=tuple(str(self.secrets.object_id(item) if self.secrets else item) for item in self.removed),
        )
        return self.secrets.plan(whole) if self.secrets else whole


def plan(
    sources: Sequence[SourceSpec],
    cluster: ClusterReader,
    options: DiffOptions,
    *,
    progress: Progress = no_progress,
    loading: Progress = no_progress,
    keep_live: Callable[[Object], bool] | None = None,
    read: Callable[[str, ReadEntries], Entries] = read_now,
    secrets: "RunSecrets | None" = None,
    flags: SourceFlags | None = None,
) -> UnmaskedPlan:
    """Loads the sources, compares each object with the cluster, and finds what to prune.

    `loading` counts the sources, and `progress` then the objects. The live form of an unchanged object is dropped to
    save memory, unless `keep_live` accepts it. `secrets` are masked besides those of the sources. `flags` are
    those that selected the sources, with which the base revision's configuration may select more.
    """
    if options.base is None:
        if options.offline:
            raise KubedriftError(_NOTHING_TO_COMPARE_WITH)
        sets = load_sources(sources, cluster, options, read, loading)
        return _compare(sets, cluster, options, progress, keep_live, secrets)
    from kubedrift.plan.base import load_base
    from kubedrift.plan.offline import compare_revisions

    with load_base(sources, flags, cluster, options, loading) as base:
        # Offline, what the change removes is always listed, and each set's prune scope says what becomes of it.
        sets = load_sources(sources, cluster, replace(options, prune=options.prune or options.offline), read, loading)
        if options.offline:
            head = resolve_sets(sets, cluster, options).knowing(base.secrets)
            diffs, notes = compare_revisions(base, sets, head, cluster, options), [*notes_of(sets), *base.notes]
            return UnmaskedPlan(base.name, options, head.inputs, diffs, notes=notes, secrets=head.secrets)
        return _compare(base.as_prune_scope(sets, options), cluster, options, progress, keep_live, base.secrets, base)


def _compare(
    sets: Sequence[ManifestSet],
    cluster: ClusterReader,
    options: DiffOptions,
    progress: Progress,
    keep_live: Callable[[Object], bool] | None,
    secrets: "RunSecrets | None",
    base: "Base | None" = None,
) -> UnmaskedPlan:
    if any(part.manifests for part in sets):
        cluster.minor_version()  # This request comes first and alone, so that a failed login is tried only once.
    resolved = resolve_sets(sets, cluster, options).knowing(secrets)
    differ = Differ(cluster, options, resolved.inputs)
    selection = options.selection
    if selection.objects:
        # An ApplySet's parent must list the kind of a new member, or no later run would find that member.
        parents = {id_of(part.inventory.template) for part in sets if part.inventory and part.inventory.applyset}
        resolved = resolved._replace(rows=[row for row in resolved.rows if is_selected(row, selection, parents)])
    found = _ParallelDiffs(differ, options.concurrency, progress, keep_live).run(cluster, resolved.selected)
    diffs = [found[row.object_id] if isinstance(row, Desired) else ObjectDiff(row) for row in resolved.rows]
    pruning = find_prunable(sets, resolved, cluster, options)
    if selection.objects or selection.paths:
        pruning = _selected_pruning(pruning, diffs, selection)
    notes = [ADMISSION_NOT_CHECKED] if any(diff.dry_run_forbidden for diff in diffs) else []
    if resolved.inputs and cluster.connection and cluster.minor_version() is None:
        notes.append(_VERSION_NOT_KNOWN)
    notes += [*notes_of(sets), *_selection_notes(diffs, resolved, options)]
    inventory_writes = []
    for inventory in filter(None, (part.inventory for part in sets)):
        update = InventoryUpdate(inventory)
        update.add_new_members(diffs, differ)
        if options.prune and inventory.live and not pruning.errors and selection == Selection():
            update.remove_old_members(cluster, options, resolved.inputs, pruning)
        inventory_writes += update.writes
        notes += update.notes
    diffs = explained(with_predecessors(diffs, resolved.inputs, cluster, differ), sets)
    removed: list[ObjectId] = []
    if base:
        from kubedrift.plan.in_change import with_in_change

        diffs, pruning = with_in_change(diffs, pruning, base, resolved.inputs, differ, cluster)
        pruned = {id_of(item.live) for item in pruning.candidates}
        removed = [item.object_id for item in base.removed(resolved, options) or () if item.object_id not in pruned]
        notes += base.notes_beside(resolved, removed, options)
    return UnmaskedPlan(
        cluster.name,
        options,
        resolved.inputs,
        diffs,
        pruning,
        inventory_writes,
        notes,
        cluster_id=_identity(cluster) if options.identify_cluster else None,
        deployed_sources=tuple(part.name for part in sets if part.record_time is not None),
        controllers={part.name: part.controller for part in sets if part.controller},
        secrets=resolved.secrets,
        removed=removed,
    )


def _selection_notes(diffs: list[ObjectDiff], resolved: Resolved, options: DiffOptions) -> Iterator[str]:
    """Yields a note where a flag leaves out more than the user may have meant it to."""
    if options.selection.paths:
        from kubedrift.plan.partial import path_notes

        yield from path_notes(diffs)
    # With --prune, people give -l as its scope, and may not know that it selects among the manifests too.
    inputs = resolved.inputs.items() if options.prune and options.selector else ()
    if unselected := [str(object_id) for object_id, item in inputs if not options.selects(item.manifest.body)]:
        yield f"-l also selects among the manifests, so it leaves out {first_few(unselected)}"


def _selected_pruning(pruning: Pruning, diffs: list[ObjectDiff], selection: Selection) -> Pruning:
    """Narrows the candidates that the whole input gives. --path selects fields, and so no object to delete."""
    candidates = [c for c in pruning.candidates if any(map(selection.takes_object, (id_of(c.live), *c.goes_with)))]
    results = [item.result for item in diffs] + [item.result for item in candidates]
    if all(result.name for result in (*results, *pruning.errors)):
        selection.check_objects([id_of_result(result) for result in results])
    if selection.paths and candidates:
        return pruning._replace(candidates=(), notes=(*pruning.notes, "nothing is pruned, since --path selects fields"))
    return pruning._replace(candidates=tuple(candidates))


def _identity(cluster: ClusterReader) -> ClusterId | None:
    if cluster.connection is None:
        return None
    from kubedrift.cluster.identity import cluster_id
    from kubedrift.cluster.live import LiveCluster

    assert isinstance(cluster, LiveCluster)
    try:
        return cluster_id(cluster)
    except ApiError:  # The comparison is sound without the UID, and the address then identifies the cluster.
        return ClusterId(cluster.name, cluster.server, None)


def find_prunable(
    sets: Sequence[ManifestSet], resolved: Resolved, cluster: ClusterReader, options: DiffOptions
) -> Pruning:
    if not options.prune:
        return Pruning()
    if not resolved.is_complete:  # An object may have moved from any source to the one that failed.
        return Pruning(errors=(ObjectResult(status="error", error=_NOT_PRUNED),))
    scopes = {part.name: part.prune_scope for part in sets}
    found = find_candidates(cluster, options, resolved.inputs, scopes, (i for part in sets for i in part.never_pruned))
    if options.show_secrets or not (resolved.secrets or any(item.interpreter for item in resolved.inputs.values())):
        return found
    from kubedrift.plan.secrets import masked_pruning

    return masked_pruning(found, resolved.inputs, resolved.secrets)


class _ParallelDiffs:
    """One task reads each kind in each namespace. Each dry run is a task of its own, so that dry runs overlap."""

    def __init__(
        self, differ: Differ, threads: int, progress: Progress, keep_live: Callable[[Object], bool] | None
    ) -> None:
        self._differ, self._tasks, self._progress, self._keep_live = differ, Tasks(threads), progress, keep_live
        self._desired: dict[ObjectId, Desired] = {}
        self._diffs: dict[ObjectId, ObjectDiff] = {}

    def run(self, cluster: ClusterReader, selected: list[Desired]) -> dict[ObjectId, ObjectDiff]:
        self._desired = {item.object_id: item for item in selected}
        batches = read_batches(cluster, ((item.served_as, item.object_id) for item in selected if item.served_as))
        with self._tasks:
            for batch in batches:
                self._tasks.add(self._diff_batch, batch)
            # An object whose kind is not served yet cannot exist.
            self._tasks.add(self._diff_batch, [(item.object_id, None) for item in selected if not item.served_as])
        return self._diffs

    def _diff_batch(self, batch: Iterable[tuple[ObjectId, ReadResult]]) -> None:
        for object_id, live in batch:
            with self._recording_errors(desired := self._desired[object_id]):
                if isinstance(live, Exception):
                    if not self._crd_was_deleted(desired, live):
                        raise ObjectError(describe_error(live))
                    desired, live = desired._replace(served_as=None), None
                pending = self._differ.begin(desired, live)
                if pending.needs_dry_run:
                    self._tasks.add(self._finish, desired, live, pending)
                else:
                    self._finish(desired, live, pending)

    def _crd_was_deleted(self, desired: Desired, error: Exception) -> bool:
        """Recognises the moment after a CRD is deleted, when discovery still lists its kind and reads give 404."""
        if not (desired.crd and isinstance(error, ApiError) and error.code == 404):
            return False
        return self._differ.lookups.live_crd(desired.crd["metadata"]["name"]) is None

    def _finish(self, desired: Desired, live: Object | None, pending: PendingDiff) -> None:
        with self._recording_errors(desired):
            diff = pending.finish()
            if diff.detail and self._differ.options.selection.paths:
                diff = self._with_selected_paths(desired, diff)
            if live and self._keep_live and not diff.live and self._keep_live(live):
                diff = diff._replace(live=live)
            self._record(desired, diff)

    def _with_selected_paths(self, desired: Desired, diff: ObjectDiff) -> ObjectDiff:
        from kubedrift.plan.partial import with_selected_paths

        def select(live: Object | None) -> ObjectDiff:
            return with_selected_paths(self._differ, diff if live is diff.live else self._differ.diff(desired, live))

        return self._differ.until_current(desired, diff.live, select)

    @contextmanager
    def _recording_errors(self, desired: Desired) -> Iterator[None]:
        """Turns a failure into this object's result. Only a lost connection ends the whole run."""
        try:
            yield
        except Unreachable:
            raise
        except Exception as error:
            result = error_result(desired.manifest, desired.object_id.namespace, error)
            self._record(desired, ObjectDiff(result, desired))

    def _record(self, desired: Desired, diff: ObjectDiff) -> None:
        self._diffs[desired.object_id] = diff
        self._progress(len(self._diffs), len(self._desired))
