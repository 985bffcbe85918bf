"""Lists every kind in reach, a page at a time, and makes a Plan of the hand edits. It only reads."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.ownership import FieldManager, managed_entries, manager_of
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.knowledge.pruning import CLUSTER_MADE, EDITORS
from kubedrift.objects import Object, kind_of
from kubedrift.plan.context import Context
from kubedrift.plan.listeners import Progress, unheard
from kubedrift.plan.planner import context_for
from kubedrift.plan.prune.makers import other_maker
from kubedrift.plan.settings import Settings
from kubedrift.results import ObjectResult, Plan
from kubedrift.scan.hand_edits import Inspector
from kubedrift.scan.kinds import Reach

BLIND_SPOTS = (
    "scan sees only the fields that people own: not deleted fields or objects, scaling to zero, "
    "or edits made with a deploy tool or an unknown manager; diff sees those"
)
_PASSED_OVER = {
    "by hand": "objects passed over because they were made wholly by hand",
    "unrecorded": "objects passed over because they have no managedFields",
}


@dataclass
class _Haul:
    """What one kind gave. No live object is kept, unless it is edited."""

    results: list[ObjectResult] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    unknown_managers: set[str] = field(default_factory=set)
    unknown_makers: set[str] = field(default_factory=set)


def scan(cluster: ClusterReader, settings: Settings, reach: Reach, progress: Progress = unheard) -> Plan:
    context = context_for(cluster, settings._replace(engine="local"), [])._replace(minor=cluster.minor_version())
    if reach.namespace and context.surroundings.namespace_is_missing(reach.namespace):
        raise KubedriftError(f'namespace "{reach.namespace}" does not exist')
    api_resources = cluster.api_resources()
    resources = reach.resources(api_resources)
    total = _Haul()
    pool = ThreadPoolExecutor(settings.concurrency)
    try:
        for done, haul in enumerate(pool.map(lambda resource: _scan_kind(context, reach, resource), resources), 1):
            total.results += haul.results
            total.passed_over += haul.passed_over
            total.unknown_managers |= haul.unknown_managers
            total.unknown_makers |= haul.unknown_makers
            progress(done, len(resources))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    total.results.sort(key=lambda item: (item.status == "error", item.namespace or "", item.kind, item.name))
    total.results += [
        ObjectResult(api_version=api_version, status="error", error=f"cannot discover {api_version}: {why}")
        for api_version, why in reach.failures(api_resources).items()
    ]
    return Plan(objects=tuple(total.results), cluster=cluster.name, notes=tuple(_notes(total)))


def _scan_kind(context: Context, reach: Reach, resource: Resource) -> _Haul:
    haul, inspector = _Haul(), Inspector(context)
    namespace = reach.namespace if resource.namespaced else ""
    try:
        for live in context.cluster.list(resource, namespace, reach.selector):
            _examine(context, inspector, resource, live, haul)
    except ApiError as error:
        reason = "no permission" if error.lacks_permission else str(error)
        message = f"cannot list this kind: {reason}; --skip-kind leaves a kind out"
        haul.results.append(_row(resource, {"namespace": namespace}, error=message))
    return haul


def _examine(context: Context, inspector: Inspector, resource: Resource, live: Object, haul: _Haul) -> None:
    entries = [entry for entry in managed_entries(live) if entry.get("subresource") != "status"]
    managers = [manager_of(entry, context.manager_classes) for entry in entries]
    if (kind_of(live), live["metadata"]["name"]) in CLUSTER_MADE and not _has_deployer(managers):
        return
    if not managers:
        haul.passed_over["unrecorded"] += 1
        return
    if not _has_deployer(managers):
        if maker := other_maker(live, context.manager_classes):
            # It may be a deploy tool that the table lacks.
            if context.manager_classes.of(maker) == "unknown" and any(
                writer.manager_class == "person" for writer in managers
            ):
                haul.unknown_makers.add(maker)
            return
        # An applier whose every field was taken over leaves no entry, but an editor cannot have made the object.
        makers = [w for w, entry in zip(managers, entries, strict=True) if not entry.get("subresource")]
        if any(w.manager_class == "person" and w.name.removesuffix(".exe") not in EDITORS for w in makers):
            haul.passed_over["by hand"] += 1
            return
    haul.unknown_managers |= {w.name for w in managers if w.manager_class == "unknown" and not inspector.is_suspect(w)}
    if not any(map(inspector.is_suspect, managers)):
        haul.results.append(_row(resource, live["metadata"]))
        return
    try:
        haul.results.append(inspector.inspect(resource, live))
    except Unreachable:
        raise
    except Exception as error:
        haul.results.append(_row(resource, live["metadata"], error=describe_error(error)))


def _has_deployer(managers: list[FieldManager]) -> bool:
    return any(writer.manager_class == "deploy" for writer in managers)


def _row(resource: Resource, metadata: Object, error: str | None = None) -> ObjectResult:
    return ObjectResult(
        api_version=resource.api_version,
        kind=resource.kind,
        namespace=metadata.get("namespace") or None,
        name=metadata.get("name", ""),
        status="error" if error else "unchanged",
        engine=None if error else "local",
        error=error,
    )


def _notes(total: _Haul) -> Iterator[str]:
    yield BLIND_SPOTS
    yield from (f"{text}: {total.passed_over[why]}" for why, text in _PASSED_OVER.items() if total.passed_over[why])
    if total.unknown_makers:
        yield (
            f"people edited objects made by unknown managers: {', '.join(sorted(total.unknown_makers))}; "
            "to scan those, give the manager the class `deploy` under `managers:` in .kubedrift.yaml"
        )
    if total.unknown_managers:
        yield (
            f"fields of unknown managers are not listed: {', '.join(sorted(total.unknown_managers))}; "
            "--strict lists them, and `managers:` in .kubedrift.yaml classifies them"
        )
