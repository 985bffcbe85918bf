"""Lists every kind in a scan's scope, a page at a time, and makes a Plan of the hand edits. It only reads."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.managers import managed_entries, manager_of
from kubedrift.compare.ownership import Ownership
from kubedrift.concurrency import Progress, no_progress, parallel_map
from kubedrift.differ import Differ
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.fields.schema import UNKNOWN
from kubedrift.knowledge.pruning import CLUSTER_MADE
from kubedrift.objects import Object, kind_of
from kubedrift.options import DiffOptions
from kubedrift.prune.creators import creator_of
from kubedrift.results import ObjectResult, Plan
from kubedrift.scan.kinds import ScanScope

_BLIND_SPOTS = (
    "scan sees only the fields that people and unknown managers own: not deleted fields or objects, scaling to zero, "
    "or edits made with the object's deploy tool; diff sees those"
)
_MADE_BY_HAND = "objects passed over because they were made wholly by hand"
_UNRECORDED = "objects passed over because they have no managedFields"


def scan(cluster: ClusterReader, options: DiffOptions, scope: ScanScope, progress: Progress = no_progress) -> Plan:
    differ = Differ(cluster, replace(options, engine="local"), {})
    cluster.minor_version()  # A cluster that cannot be reached fails here once, and not once for each kind.
    if scope.namespace and differ.lookups.namespace_is_missing(scope.namespace):
        raise KubedriftError(f'namespace "{scope.namespace}" does not exist')
    served = cluster.api_resources()
    resources = scope.resources(served)
    scans = []
    for kind_scan in parallel_map(lambda r: _KindScan(differ, r).run(cluster, scope), resources, options.concurrency):
        scans.append(kind_scan)
        progress(len(scans), len(resources))
    results = [result for kind_scan in scans for result in kind_scan.results]
    results.sort(key=lambda item: (item.status == "error", item.namespace or "", item.kind, item.name))
    results += [
        ObjectResult(api_version=api_version, status="error", error=f"cannot discover {api_version}: {why}")
        for api_version, why in scope.failures(served).items()
    ]
    return Plan(objects=tuple(results), cluster=cluster.name, notes=tuple(_notes(scans)))


class _KindScan:
    """Scans one kind. It keeps no live object in memory, except those that were edited."""

    def __init__(self, differ: Differ, resource: Resource) -> None:
        self._differ, self._resource, self._options = differ, resource, differ.options
        self.results: list[ObjectResult] = []
        self.passed_over: Counter[str] = Counter()
        self.unknown_managers: set[str] = set()
        self.unknown_creators: set[str] = set()

    def run(self, cluster: ClusterReader, scope: ScanScope) -> Self:
        namespace = scope.namespace if self._resource.namespaced else ""
        try:
            for live in cluster.list(self._resource, namespace, scope.selector):
                self._examine(live)
        except ApiError as error:
            reason = "no permission" if error.lacks_permission else str(error)
            self._add_row({"namespace": namespace}, f"cannot list this kind: {reason}; --skip-kind leaves a kind out")
        return self

    def _examine(self, live: Object) -> None:
        entries = [entry for entry in managed_entries(live) if entry.get("subresource") != "status"]
        managers = Ownership(live, None, UNKNOWN, self._options.manager_classes).managers
        if not any(manager.manager_class == "deploy" for manager in managers) and self._is_undeployed(live, entries):
            return
        self.unknown_managers |= {m.name for m in managers if m.manager_class == "unknown" and m.is_program} & {
            entry.get("manager") for entry in entries
        }
        if not any(manager.may_be_person for manager in managers) and "deletionTimestamp" not in live["metadata"]:
            self._add_row(live["metadata"])
            return
        try:
            self.results.append(self._differ.hand_edits(self._resource, live))
        except Unreachable:
            raise
        except Exception as error:
            self._add_row(live["metadata"], describe_error(error))

    def _is_undeployed(self, live: Object, entries: list[Object]) -> bool:
        """Decides whether to pass over an object on which no deploy tool owns a field, and counts the reason."""
        classes = self._options.manager_classes
        people = [entry for entry in entries if manager_of(entry, classes).manager_class == "person"]
        if (kind_of(live), live["metadata"]["name"]) in CLUSTER_MADE:
            return True
        if not entries:
            self.passed_over[_UNRECORDED] += 1
            return True
        if creator := creator_of(live, classes):
            if people and classes.of(creator) == "unknown":  # The creator may be a deploy tool that the table lacks.
                self.unknown_creators.add(creator)
            return True
        # An editor such as `kubectl edit` cannot create an object. If only editors own it, they have taken all the
        # fields of its deployer, whose entry then vanished.
        if any(not e.get("subresource") and "editor" not in manager_of(e, classes).traits for e in people):
            self.passed_over[_MADE_BY_HAND] += 1
            return True
        return False

    def _add_row(self, metadata: Object, error: str | None = None) -> None:
        row = ObjectResult(
            api_version=self._resource.api_version,
            kind=self._resource.kind,
            namespace=metadata.get("namespace") or None,
            name=metadata.get("name", ""),
            status="error" if error else "unchanged",
            engine=None if error else "local",
            error=error,
        )
        self.results.append(row)


def _notes(scans: list[_KindScan]) -> Iterator[str]:
    yield _BLIND_SPOTS
    for reason in (_MADE_BY_HAND, _UNRECORDED):
        if count := sum(kind_scan.passed_over[reason] for kind_scan in scans):
            yield f"{reason}: {count}"
    if creators := {name for kind_scan in scans for name in kind_scan.unknown_creators}:
        yield (
            f"people edited objects made by unknown managers: {', '.join(sorted(creators))}; "
            "to scan those, give the manager the class `deploy` under `managers:` in .kubedrift.yaml"
        )
    if managers := {name for kind_scan in scans for name in kind_scan.unknown_managers}:
        yield (
            f"fields of unknown managers that look like controllers are not listed: {', '.join(sorted(managers))}; "
            "--strict lists them, and the class `controller` under `managers:` in .kubedrift.yaml ends this note"
        )
