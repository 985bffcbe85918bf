"""Compares all the manifests with the cluster, in parallel. One bad object never hides the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.cluster.live import LiveCluster
from kubedrift.concurrency import Tasks
from kubedrift.normalize.server import ServerEngine
from kubedrift.objects import Object, ObjectId, dig
from kubedrift.plan.context import Context
from kubedrift.plan.inputs import Chore, Inputs
from kubedrift.plan.judge import Finding, Hearing
from kubedrift.plan.listeners import OnRead, Progress, unheard
from kubedrift.plan.prune.outcome import Pruning
from kubedrift.plan.prune.scope import NO_SCOPE
from kubedrift.plan.rows import Rows, error_result, resolve_rows
from kubedrift.plan.settings import Settings
from kubedrift.plan.surroundings import Surroundings
from kubedrift.plan.wanted import Wanted
from kubedrift.results import ObjectResult, Plan

T = TypeVar("T")

ADMISSION_NOT_CHECKED = (
    "no permission for a dry run, so admission was not checked: "
    "what webhooks and policies would change or deny is not known"
)
VERSION_NOT_KNOWN = "the server does not tell this user its version, so the defaults of the newest release are assumed"
NOT_PRUNED = "nothing is pruned, since a part of the input could not be loaded and may name any object"


class Draft(NamedTuple):
    """A Plan with the work behind it, which holds Secret values and never leaves the package."""

    context: Context
    findings: list[Finding]
    pruning: Pruning = Pruning()
    notes: tuple[str, ...] = ()
    chores: tuple[Chore, ...] = ()

    @property
    def plan(self) -> Plan:
        results = [item.result for items in (self.findings, self.pruning.leftovers) for item in items]
        forbidden = [ADMISSION_NOT_CHECKED] if any(finding.dry_run_forbidden for finding in self.findings) else []
        if self.context.minor is None and self.context.surroundings.in_input:
            forbidden += [VERSION_NOT_KNOWN] if isinstance(self.context.cluster, LiveCluster) else []
        return Plan(
            objects=(*results, *self.pruning.errors),
            cluster=self.context.cluster.name,
            notes=(*forbidden, *self.notes, *self.pruning.notes),
        )


def context_for(cluster: ClusterReader, settings: Settings, in_input: list[Wanted]) -> Context:
    server = None
    if settings.engine != "local" and isinstance(cluster, LiveCluster):
        server = ServerEngine(cluster, settings.field_manager, reject_unknown_fields=settings.validate == "strict")
    minor = cluster.minor_version() if in_input else None
    return Context(cluster, settings, settings.manager_classes(), Surroundings(cluster, in_input), server, minor)


def prepare(inputs: Inputs, cluster: ClusterReader, settings: Settings) -> tuple[Rows, Context]:
    settings = settings._replace(config=settings.config._replace(partial=settings.config.partial + inputs.partial))
    rows = resolve_rows(inputs.entries, cluster, settings)
    return rows, context_for(cluster, settings, rows.everything)


def pruning_for(context: Context, inputs: Inputs, *, complete: bool) -> Pruning:
    if not context.settings.prune:
        return Pruning()
    if not complete:
        return Pruning(errors=(ObjectResult(status="error", error=NOT_PRUNED),))
    from kubedrift.plan.prune.leftovers import find_leftovers

    return find_leftovers(context, inputs.scope or NO_SCOPE)


def draft_plan(
    inputs: Inputs, cluster: ClusterReader, settings: Settings, progress: Progress = unheard, on_read: OnRead = unheard
) -> Draft:
    (rows, _, complete), context = prepare(inputs, cluster, settings)
    wanted = [row for row in rows if isinstance(row, Wanted)]
    found = _Run(context, wanted, progress, on_read).findings()
    findings = [inputs.vetted(found[row.object_id]) if isinstance(row, Wanted) else Finding(row) for row in rows]
    return Draft(context, findings, pruning_for(context, inputs, complete=complete), inputs.notes)


class _Run:
    """One task reads each kind in each namespace. Dry runs are tasks of their own, so that they overlap."""

    def __init__(self, context: Context, wanted: list[Wanted], progress: Progress, on_read: OnRead) -> None:
        self._context, self._wanted, self._progress, self._on_read = context, wanted, progress, on_read
        self._tasks = Tasks(context.settings.concurrency)
        self._found: dict[ObjectId, Finding] = {}

    def findings(self) -> dict[ObjectId, Finding]:
        groups: dict[tuple[Resource | None, str], dict[str, list[Wanted]]] = defaultdict(lambda: defaultdict(list))
        for item in self._wanted:
            groups[item.served_as, item.object_id.namespace][item.object_id.name].append(item)
        with self._tasks:
            for (resource, namespace), by_name in groups.items():
                self._tasks.add(self._read, resource, namespace, by_name)
        return self._found

    def _read(self, resource: Resource | None, namespace: str, by_name: dict[str, list[Wanted]]) -> None:
        read: Iterable[tuple[str, Object | Exception | None]] = dict.fromkeys(by_name).items()
        if resource is not None:
            read = self._context.cluster.get_many(resource, namespace, list(by_name))
        for name, live in read:
            for wanted in by_name[name]:
                if isinstance(live, Exception):
                    self._guarded(wanted, self._hear_unread, live)
                else:
                    self._guarded(wanted, self._hear, live)

    def _hear_unread(self, wanted: Wanted, error: Exception) -> None:
        """Discovery lists a kind for a moment after its definition is deleted, which took all its objects along."""
        defined = wanted.definition and isinstance(error, ApiError) and error.code == 404
        if defined and self._context.surroundings.definition_is_missing(dig(wanted.definition, "metadata", "name")):
            self._hear(wanted._replace(served_as=None), None)
        else:
            self._fail(wanted, error)

    def _hear(self, wanted: Wanted, live: Object | None) -> None:
        if not isinstance(self._context.cluster, LiveCluster):
            from kubedrift.plan.offline import judge_saved

            self._record(wanted, judge_saved(self._context, wanted, live))
            return
        if live is not None:
            self._on_read(wanted, live)
        hearing = Hearing(self._context, wanted, live)
        if hearing.wants_dry_run:
            self._tasks.add(self._guarded, wanted, self._conclude, hearing)
        else:
            self._conclude(wanted, hearing)

    def _conclude(self, wanted: Wanted, hearing: Hearing) -> None:
        self._record(wanted, hearing.conclude())

    def _guarded(self, wanted: Wanted, step: Callable[[Wanted, T], None], argument: T) -> None:
        try:
            step(wanted, argument)
        except Unreachable:
            raise
        except Exception as error:
            self._fail(wanted, error)

    def _fail(self, wanted: Wanted, error: Exception) -> None:
        self._record(wanted, Finding(error_result(wanted.manifest, wanted.object_id.namespace, error)))

    def _record(self, wanted: Wanted, finding: Finding) -> None:
        self._found[wanted.object_id] = finding
        self._progress(len(self._found), len(self._wanted))
