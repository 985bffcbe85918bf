"""Looks for the objects of Helm releases and inventories that a scan's lists have not shown.

Most are gone. Others have lost the label that -l asks for, or belong to a release that reaches beyond its namespace.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import APIResources, ClusterReader, Resource, read_all
from kubedrift.errors import describe_error
from kubedrift.knowledge.inventories import REMOVED_WHEN_FINISHED
from kubedrift.objects import ObjectId, group_of
from kubedrift.options import DiffOptions
from kubedrift.scan.examiner import Examiner, Finding, Outcome, row
from kubedrift.scan.inventories import Inventories
from kubedrift.scan.kinds import ScanScope
from kubedrift.scan.releases import Release, Releases

_FORBIDDEN = "objects of Helm releases outside the namespace that were passed over for lack of permission"
_NO_LABELS = "objects in inventories that were not looked for, since -l needs labels and an inventory has none"
_MAY_HAVE_FINISHED = "objects that are gone from an inventory, but may have been removed because they finished"
_REMOVED_API = "recorded objects of a built-in API that the cluster no longer serves"


class Recorded(NamedTuple):
    """An object that a Helm release or an inventory lists."""

    object_id: ObjectId
    api_version: str
    source_name: str
    release: Release | None


def recorded_objects(releases: Releases, inventories: Inventories) -> Iterator[Recorded]:
    """A release knows more about its objects than an inventory does, so it alone speaks for them."""
    for release in releases.all:
        for object_id, manifests in release.manifests.items():
            yield Recorded(object_id, manifests[0].body["apiVersion"], release.title, release)
    for object_id, (entry, owner) in inventories.listed.items():
        if entry.should_exist and not releases.lists(object_id):
            yield Recorded(object_id, f"{object_id.group}/{entry.version}".removeprefix("/"), owner, None)


class UnlistedObjects:
    def __init__(
        self, cluster: ClusterReader, options: DiffOptions, scope: ScanScope, served: APIResources, examiner: Examiner
    ) -> None:
        self._cluster, self._options, self._scope, self._examiner = cluster, options, scope, examiner
        self._served = {(resource.group, resource.kind): resource for resource in served.resources}
        self._undiscovered = set(map(group_of, served.failures))
        self.passed_over: Counter[str] = Counter()

    def find(self, unseen: list[Recorded], failed: Collection[Resource]) -> Iterator[Finding]:
        """Yields one finding at most for each object. The kinds in `failed` are already reported as not checked."""
        wanted = [(r, item) for item in unseen if (r := self._resource_of(item)) and r not in failed]
        resources = {item.object_id: resource for resource, item in wanted}
        absent = {object_id for object_id in resources if object_id.group_kind not in self._served}
        for object_id, live in read_all(self._cluster, ((r, i) for i, r in resources.items() if i not in absent)):
            is_outside = self._scope.namespace not in ("", object_id.namespace)
            if isinstance(live, ApiError) and live.lacks_permission and is_outside:
                self.passed_over[_FORBIDDEN] += 1
            elif isinstance(live, Exception):
                yield Finding(Outcome.FAILED, row(resources[object_id], object_id, "error", describe_error(live)))
            elif live:
                yield self._examiner.examine(resources[object_id], live)
            else:
                absent.add(object_id)
        for resource, item in wanted:
            if item.object_id in absent and (finding := self._missing(resource, item)):
                absent.remove(item.object_id)
                yield finding

    def _resource_of(self, item: Recorded) -> Resource | None:
        """Returns the object's resource if the scan covers it. A namespace's own releases are covered whole."""
        object_id, release, scope = item.object_id, item.release, self._scope
        if release and scope.namespace in (release.namespace, release.target):
            scope = scope._replace(namespace="")
        # A kind that is not served has no objects, as after its CRD was deleted.
        unserved = Resource(item.api_version, object_id.kind, "", bool(object_id.namespace))
        resource = self._served.get(object_id.group_kind, unserved)
        if not scope.includes(resource) or (resource.namespaced and scope.namespace not in ("", object_id.namespace)):
            return None
        rules = (rule for rule in self._options.config.ignore if rule.covers_whole_objects)
        if any(rule.objects.matches(object_id) for rule in rules):
            return None
        if release and not self._options.selects(release.manifests[object_id][0].body):
            return None
        if release is None and scope.selector:
            self.passed_over[_NO_LABELS] += 1
        elif resource is unserved and object_id.group in self._undiscovered:
            pass  # The failed discovery is an error of its own.
        elif resource is unserved and "." not in object_id.group:  # The group of a CRD always has a dot.
            self.passed_over[_REMOVED_API] += 1
        else:
            return resource
        return None

    def _missing(self, resource: Resource, item: Recorded) -> Finding | None:
        """Returns the finding for an object that is gone, or None if it need not exist."""
        object_id, release = item.object_id, item.release
        if release is None and object_id.group_kind in REMOVED_WHEN_FINISHED:
            self.passed_over[_MAY_HAVE_FINISHED] += 1
            return None
        if release is None:
            result = replace(row(resource, object_id, "create"), notes=(f"listed by {item.source_name}",))
            return Finding(Outcome.INVENTORY, replace(result, source_name=item.source_name))
        if not release.requires(object_id):
            return None
        try:
            result = self._examiner.comparer.missing(object_id, release.manifests[object_id][0].body)
        except ApiError as error:
            return Finding(Outcome.FAILED, row(resource, object_id, "error", describe_error(error)))
        return Finding(Outcome.HELM_RELEASE, replace(result, source_name=item.source_name))
