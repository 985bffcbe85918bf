"""Lists every kind in a scan's scope, a page at a time, and makes a Plan of what has drifted. It only reads."""

from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import NAMESPACES, ClusterReader, Resource
from kubedrift.concurrency import Progress, no_progress, parallel_map
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kinds import SECRET
from kubedrift.manifests.helm_storage import selectors_without_records
from kubedrift.objects import ObjectId, id_of
from kubedrift.options import DiffOptions
from kubedrift.results import ObjectResult, Plan
from kubedrift.scan.examiner import Examiner, Finding, row
from kubedrift.scan.inventories import Inventories
from kubedrift.scan.kinds import ScanScope
from kubedrift.scan.notes import closing_notes, release_notes
from kubedrift.scan.releases import Releases
from kubedrift.scan.unlisted import UnlistedObjects, recorded_objects

_NO_SECRETS = "no permission to list Secrets, so they were not scanned"


class _KindScan(NamedTuple):
    """What the list of one kind gave. It holds no live object, except those that differ."""

    resource: Resource
    findings: dict[ObjectId, Finding]
    failure: ApiError | None


def scan(cluster: ClusterReader, options: DiffOptions, scope: ScanScope, progress: Progress = no_progress) -> Plan:
    cluster.minor_version()  # A cluster that cannot be reached fails here once, and not once for each kind.
    _check_namespace(cluster, scope.namespace)
    served = cluster.api_resources()
    resources = scope.resources(served)
    inventories = Inventories(cluster, served, scope.namespace)
    releases = Releases(cluster, served, scope.namespace, options.manager_classes)
    releases.load_named(sorted(inventories.helm_releases))
    examiner = Examiner(cluster, options, releases, inventories, lists_unmanaged=scope.unmanaged)
    scans = []
    for kind_scan in parallel_map(lambda r: _scan_kind(cluster, r, scope, examiner), resources, options.concurrency):
        scans.append(kind_scan)
        progress(len(scans), len(resources))

    seen = {object_id: finding for kind_scan in scans for object_id, finding in kind_scan.findings.items()}
    failed = {kind_scan.resource for kind_scan in scans if kind_scan.failure}
    unlisted = UnlistedObjects(cluster, options, scope, served, examiner)
    unseen = [item for item in recorded_objects(releases, inventories) if item.object_id not in seen]
    findings = [*seen.values(), *unlisted.find(unseen, failed)]

    results = [finding.result for finding in findings if finding.result]
    notes = [*release_notes(releases), *inventories.notes]
    for resource, _, failure in scans:
        # Many roles may read everything but Secrets. That is an error only if Secrets were asked for.
        is_optional = (resource.group, resource.kind) == SECRET and not scope.names(resource) and len(scans) > 1
        if failure and failure.lacks_permission and is_optional:
            notes.append(_NO_SECRETS)
        elif failure:
            results.append(_list_error(resource, scope, failure))
    results.sort(key=lambda item: (item.status == "error", item.namespace or "", item.kind, item.name))
    results += [*releases.errors, *inventories.errors]
    results += [
        ObjectResult(api_version=api_version, status="error", error=f"cannot discover {api_version}: {why}")
        for api_version, why in scope.failures(served).items()
    ]
    notes += [f"{reason}: {count}" for reason, count in unlisted.passed_over.items()]
    return Plan(objects=tuple(results), cluster=cluster.name, notes=(*notes, *closing_notes(findings, scope)))


def _check_namespace(cluster: ClusterReader, name: str) -> None:
    try:
        if name and cluster.get(NAMESPACES, "", name) is None:
            raise KubedriftError(f'namespace "{name}" does not exist')
    except ApiError as error:
        if not error.lacks_permission:
            raise


def _scan_kind(cluster: ClusterReader, resource: Resource, scope: ScanScope, examiner: Examiner) -> _KindScan:
    findings: dict[ObjectId, Finding] = {}
    try:
        for selector in selectors_without_records(resource, scope.selector):
            for live in cluster.list(resource, scope.namespace if resource.namespaced else "", selector):
                findings[id_of(live)] = examiner.examine(resource, live)
    except ApiError as error:
        return _KindScan(resource, findings, error)
    return _KindScan(resource, findings, None)


def _list_error(resource: Resource, scope: ScanScope, error: ApiError) -> ObjectResult:
    place = ObjectId(resource.group, resource.kind, scope.namespace if resource.namespaced else "", "")
    reason = "no permission" if error.lacks_permission else str(error)
    return row(resource, place, "error", f"cannot list this kind: {reason}; --skip-kind leaves a kind out")
