"""Finds the objects that a Helm release or an inventory lists, and that the cluster no longer has."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import APIResources, ClusterReader, Resource, read_all
from kubedrift.differ import is_removed_when_finished
from kubedrift.errors import describe_error
from kubedrift.knowledge.inventories import REMOVED_WHEN_FINISHED
from kubedrift.knowledge.marks import NO_DRIFT_DETECTION, first_mark
from kubedrift.objects import GroupKind, Object, ObjectId, group_of
from kubedrift.options import DiffOptions
from kubedrift.scan.examiner import Examiner, Finding, Outcome, row
from kubedrift.scan.inventories import Inventories
from kubedrift.scan.kinds import ScanScope
from kubedrift.scan.releases import Releases

_OUTSIDE = "objects of these Helm releases that lie outside the namespace, and that -A compares"
_NO_LABELS = "objects in inventories that were not looked for, since -l needs labels and an inventory has none"
_MAY_HAVE_FINISHED = "objects that are gone from an inventory, but may have been removed because they finished"
_REMOVED_API = "recorded objects of a built-in API that the cluster no longer serves"


class Expected(NamedTuple):
    """An object that should exist."""

    object_id: ObjectId
    api_version: str
    source_name: str
    body: Object | None  # An inventory has no manifests.


def expected_objects(releases: Releases, inventories: Inventories) -> list[Expected]:
    """Returns each object once. A release knows more about its objects than an inventory, so it alone decides."""
    found: dict[ObjectId, Expected] = {}
    for release in releases.all:
        for object_id, manifests in release.manifests.items():
            body = manifests[0].body
            if release.requires(object_id) and not (
                is_removed_when_finished(body) or first_mark(body, NO_DRIFT_DETECTION)
            ):
                found.setdefault(object_id, Expected(object_id, body["apiVersion"], release.title, body))
    for object_id, (entry, owner) in inventories.listed.items():
        if entry.should_exist and not releases.lists(object_id):
            api_version = f"{object_id.group}/{entry.version}".removeprefix("/")
            found[object_id] = Expected(object_id, api_version, owner, None)
    return list(found.values())


class MissingObjects:
    """Looks for the expected objects that no list has shown. `listed` has the kinds that were listed in full."""

    def __init__(
        self,
        cluster: ClusterReader,
        options: DiffOptions,
        scope: ScanScope,
        served: APIResources,
        listed: dict[GroupKind, Resource],
    ) -> None:
        self._cluster, self._options, self._scope, self._listed = cluster, options, scope, listed
        self._served = {(resource.group, resource.kind) for resource in served.resources}
        self._undiscovered = set(map(group_of, served.failures))
        self.passed_over: Counter[str] = Counter()

    def find(self, unseen: list[Expected], examiner: Examiner) -> Iterator[Finding]:
        wanted = {item.object_id: (resource, item) for item in unseen if (resource := self._resource_in_scope(item))}
        served = {object_id: r for object_id, (r, _) in wanted.items() if object_id.group_kind in self._served}
        # A list with a selector leaves out an object that has lost its label, so each is asked for by name.
        read = dict(read_all(self._cluster, ((resource, object_id) for object_id, resource in served.items())))
        for object_id, (resource, item) in wanted.items():
            live = read.get(object_id)
            if isinstance(live, Exception):
                yield Finding(Outcome.FAILED, row(resource, object_id, "error", describe_error(live)))
            elif live:
                yield examiner.examine(resource, live)
            elif item.body is None and object_id.group_kind in REMOVED_WHEN_FINISHED:
                self.passed_over[_MAY_HAVE_FINISHED] += 1
            else:
                yield self._gone(resource, item, examiner)

    def _resource_in_scope(self, item: Expected) -> Resource | None:
        object_id, scope = item.object_id, self._scope
        if scope.namespace not in ("", object_id.namespace) and not (scope.kinds and not object_id.namespace):
            if item.body and not scope.kinds:
                self.passed_over[_OUTSIDE] += 1
            return None
        resource = self._listed.get(object_id.group_kind) or self._deleted_kind(item)
        rules = (rule for rule in self._options.config.ignore if rule.covers_whole_objects)
        if resource is None or any(rule.objects.matches(object_id) for rule in rules):
            return None
        if item.body is None and scope.selector:
            self.passed_over[_NO_LABELS] += 1
            return None
        return resource if item.body is None or self._options.selects(item.body) else None

    def _deleted_kind(self, item: Expected) -> Resource | None:
        """Describes a kind whose CRD is gone, which has taken all its objects with it."""
        object_id = item.object_id
        resource = Resource(item.api_version, object_id.kind, "", bool(object_id.namespace))
        is_absent = object_id.group_kind not in self._served and object_id.group not in self._undiscovered
        if not (is_absent and self._scope.includes(resource)):
            return None
        if "." not in object_id.group:  # The group of a CRD always has a dot.
            self.passed_over[_REMOVED_API] += 1
            return None
        return resource

    def _gone(self, resource: Resource, item: Expected, examiner: Examiner) -> Finding:
        if item.body is None:
            result = replace(row(resource, item.object_id, "create"), notes=(f"listed by {item.source_name}",))
            return Finding(Outcome.INVENTORY, replace(result, source_name=item.source_name))
        try:
            result = examiner.comparer.missing(item.object_id, item.body)
        except ApiError as error:
            return Finding(Outcome.FAILED, row(resource, item.object_id, "error", describe_error(error)))
        return Finding(Outcome.HELM_RELEASE, replace(result, source_name=item.source_name))
