"""Compares all the manifests with the cluster, in parallel. One bad object never hides the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.interface import Reader, Resource
from kubedrift.cluster.live import LiveCluster
from kubedrift.errors import KubedriftError, describe_bug
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Identity, Object, dig
from kubedrift.plan.context import Context
from kubedrift.plan.judge import Finding, Hearing
from kubedrift.plan.results import ObjectResult, Plan
from kubedrift.plan.settings import Settings
from kubedrift.plan.surroundings import Surroundings
from kubedrift.plan.wanted import ObjectError, Resolver, Wanted, result_for
from kubedrift.settle.server import ServerEngine

T = TypeVar("T")
Progress = Callable[[int, int], None]

ADMISSION_NOT_CHECKED = (
    "no permission for a dry run, so admission was not checked: "
    "what webhooks and policies would change or deny is not known"
)


class Draft(NamedTuple):
    """A Plan with the work behind it, which holds Secret values and never leaves the package."""

    context: Context
    findings: list[Finding]
    notes: tuple[str, ...] = ()

    @property
    def plan(self) -> Plan:
        forbidden = any(finding.dry_run_forbidden for finding in self.findings)
        return Plan(
            objects=tuple(finding.result for finding in self.findings),
            cluster=self.context.reader.name,
            notes=(ADMISSION_NOT_CHECKED, *self.notes) if forbidden else self.notes,
        )


def draft_plan(
    inputs: Iterable[Manifest | Failure], reader: Reader, settings: Settings, progress: Progress = lambda *_: None
) -> Draft:
    entries = list(inputs)
    if not entries:
        raise KubedriftError("the input holds no objects")
    rows, everything = _resolve(entries, reader, settings)
    if not rows:
        raise KubedriftError("no object in the input matches the selector")
    server = None
    if settings.engine != "local" and isinstance(reader, LiveCluster):
        server = ServerEngine(reader, settings.field_manager, reject_unknown_fields=settings.validate == "strict")
    wanted = [row for row in rows if isinstance(row, Wanted)]
    minor = reader.minor_version() if wanted else None
    context = Context(reader, settings, settings.roles(), Surroundings(reader, everything), server, minor)
    found = _Run(context, wanted, progress).findings()
    return Draft(context, [found[row.identity] if isinstance(row, Wanted) else Finding(row) for row in rows])


def _resolve(
    entries: list[Manifest | Failure], reader: Reader, settings: Settings
) -> tuple[list[Wanted | ObjectResult], list[Wanted]]:
    """The rows of the report, and every object of the input, selected or not."""
    resolver = Resolver(reader, (entry for entry in entries if isinstance(entry, Manifest)), settings.namespace)
    rows: list[Wanted | ObjectResult] = []
    everything = []
    places: dict[Identity, tuple[int, list[str]]] = {}
    for entry in entries:
        if isinstance(entry, Failure):
            rows.append(ObjectResult(status="error", source=entry.source, error=entry.message))
            continue
        selected = _is_selected(entry, settings)
        try:
            everything.append(wanted := resolver.resolve(entry))
            resolver.check_namespace(wanted)
        except ObjectError as error:
            if selected:
                rows.append(_error_result(entry, entry.body["metadata"].get("namespace"), error))
            continue
        if not selected:
            continue
        row, sources = places.setdefault(wanted.identity, (len(rows), []))
        sources.append(str(entry.source))
        if len(sources) == 1:
            rows.append(wanted)
        else:
            rows[row] = wanted.result(status="error", error=f"defined more than once: at {' and at '.join(sources)}")
    return rows, everything


def _is_selected(manifest: Manifest, settings: Settings) -> bool:
    labels = dig(manifest.body, "metadata", "labels") or {}
    # Malformed labels select the object, so that validation reports them.
    readable = isinstance(labels, dict) and all(isinstance(value, str) for value in labels.values())
    return settings.selector is None or not readable or settings.selector.matches(labels)


def _error_result(manifest: Manifest, namespace: str | None, error: Exception) -> ObjectResult:
    source = (error.source if isinstance(error, ObjectError) else None) or manifest.source
    message = str(error) if isinstance(error, KubedriftError) else describe_bug(error)
    return result_for(manifest, namespace, status="error", source=source, error=message)


class _Run:
    """One task reads each kind in each namespace. Dry runs are tasks of their own, so that they overlap."""

    def __init__(self, context: Context, wanted: list[Wanted], progress: Progress) -> None:
        self._context, self._wanted, self._progress = context, wanted, progress
        self._pool = ThreadPoolExecutor(context.settings.concurrency)
        self._tasks: list[Future[object]] = []
        self._found: dict[Identity, Finding] = {}

    def findings(self) -> dict[Identity, Finding]:
        groups: dict[tuple[Resource | None, str], dict[str, list[Wanted]]] = defaultdict(lambda: defaultdict(list))
        for item in self._wanted:
            groups[item.served_as, item.identity.namespace][item.identity.name].append(item)
        try:
            for (resource, namespace), by_name in groups.items():
                self._tasks.append(self._pool.submit(self._read, resource, namespace, by_name))
            for task in self._tasks:  # A task adds its dry runs to the list before it ends.
                task.result()
        finally:
            self._pool.shutdown(wait=False, cancel_futures=True)
        return self._found

    def _read(self, resource: Resource | None, namespace: str, by_name: dict[str, list[Wanted]]) -> None:
        read: Iterable[tuple[str, Object | Exception | None]] = dict.fromkeys(by_name).items()
        if resource is not None:
            read = self._context.reader.get_many(resource, namespace, list(by_name))
        for name, live in read:
            for wanted in by_name[name]:
                if isinstance(live, Exception):
                    self._fail(wanted, live)
                else:
                    self._guarded(wanted, self._hear, live)

    def _hear(self, wanted: Wanted, live: Object | None) -> None:
        hearing = Hearing(self._context, wanted, live)
        if hearing.wants_dry_run:
            self._tasks.append(self._pool.submit(self._guarded, wanted, self._conclude, hearing))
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
        self._record(wanted, Finding(_error_result(wanted.manifest, wanted.identity.namespace, error)))

    def _record(self, wanted: Wanted, finding: Finding) -> None:
        self._found[wanted.identity] = finding
        self._progress(len(self._found), len(self._wanted))
