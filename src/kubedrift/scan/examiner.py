"""Decides what a scan makes of one live object: which record it is compared with, or why it is passed over."""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.managers import FieldManager, managed_entries, manager_of
from kubedrift.compare.ownership import Ownership
from kubedrift.differ import Differ, RecordComparer
from kubedrift.errors import describe_error
from kubedrift.fields.schema import UNKNOWN
from kubedrift.knowledge.managers import IMPERATIVE_CREATORS, TRACKING_MARKS
from kubedrift.knowledge.marks import NO_DRIFT_DETECTION, first_mark
from kubedrift.knowledge.pruning import CLUSTER_MADE, DEPLOY_MARKS, TOOL_RECORD_MARKS
from kubedrift.objects import Object, ObjectId, annotations_of, id_of, kind_of, labels_of
from kubedrift.options import DiffOptions
from kubedrift.prune.creators import creator_of
from kubedrift.results import ObjectResult, Status
from kubedrift.scan.inventories import Inventories
from kubedrift.scan.releases import Release, Releases


class Outcome(Enum):
    """How an object was checked, or why it was not."""

    HELM_RELEASE = auto()
    LAST_APPLIED = auto()
    OWNERS_ONLY = auto()
    INVENTORY = auto()
    EXEMPT = auto()
    MADE_BY_HAND = auto()
    UNRECORDED = auto()
    MADE_BY_A_PROGRAM = auto()
    FAILED = auto()


class Finding(NamedTuple):
    outcome: Outcome
    result: ObjectResult | None = None
    unknown_managers: frozenset[str] = frozenset()  # These look like controllers, so their fields are not listed.
    unknown_creator: str | None = None  # It made an object that people have edited, and may be a deploy tool.


class Examiner:
    """It is safe to call from many threads."""

    def __init__(
        self,
        cluster: ClusterReader,
        options: DiffOptions,
        releases: Releases,
        inventories: Inventories,
        *,
        lists_unmanaged: bool,
    ) -> None:
        self._differ = Differ(cluster, replace(options, engine="local"), {})
        self.comparer = RecordComparer(cluster, options)
        self._classes, self._lists_unmanaged = options.manager_classes, lists_unmanaged
        self._releases, self._inventories = releases, inventories

    def examine(self, resource: Resource, live: Object) -> Finding:
        """A failure becomes the object's result. Only a lost connection is raised."""
        try:
            return self._examine(resource, live)
        except Unreachable:
            raise
        except Exception as error:
            return Finding(Outcome.FAILED, row(resource, id_of(live), "error", describe_error(error)))

    def _examine(self, resource: Resource, live: Object) -> Finding:
        managers = Ownership(live, None, UNKNOWN, self._classes).managers
        entries = [entry for entry in managed_entries(live) if entry.get("subresource") != "status"]
        release, listed = self._releases.release_of(live), self._inventories.listed.get(id_of(live))
        finding = self._by_release(live, release) if release else None
        if finding is None and (result := self.comparer.with_last_applied(live)):
            finding = Finding(Outcome.LAST_APPLIED, result)
        if finding is None and release is None and listed is None:
            finding = self._undeployed(resource, live, managers, entries)
        finding = finding or self._by_owners(resource, live, managers)
        if finding.result is None or finding.outcome is Outcome.MADE_BY_HAND:
            return finding
        writers = {entry.get("manager") for entry in entries}
        unknown = {m.name for m in managers if m.manager_class == "unknown" and m.is_program and m.name in writers}
        source_name = release.title if release else listed.owner if listed else ""
        return Finding(finding.outcome, replace(finding.result, source_name=source_name), frozenset(unknown))

    def _by_release(self, live: Object, release: Release) -> Finding | None:
        """A failed or pending revision may or may not have written the object, so the closest revision counts."""
        manifests = release.manifests[id_of(live)]
        if first_mark(manifests[-1].body, NO_DRIFT_DETECTION):
            return Finding(Outcome.EXEMPT)
        results = [self.comparer.with_release(live, *stored, is_settled=release.is_settled) for stored in manifests]
        closest = min(filter(None, results), key=lambda result: len(result.changes), default=None)
        return Finding(Outcome.HELM_RELEASE, closest) if closest else None

    def _by_owners(self, resource: Resource, live: Object, managers: list[FieldManager]) -> Finding:
        if not managers and "deletionTimestamp" not in live["metadata"]:
            return Finding(Outcome.UNRECORDED)
        if any(manager.may_be_person for manager in managers) or "deletionTimestamp" in live["metadata"]:
            return Finding(Outcome.OWNERS_ONLY, self._differ.hand_edits(resource, live))
        return Finding(Outcome.OWNERS_ONLY, row(resource, id_of(live), "unchanged"))

    def _undeployed(
        self, resource: Resource, live: Object, managers: list[FieldManager], entries: list[Object]
    ) -> Finding | None:
        """Returns the finding for an object that no deploy tool manages, or None if one does."""
        deployers = {manager.name for manager in managers if manager.manager_class == "deploy"}
        finding = self._by_maker(live, entries) if not deployers else None
        if not self._lists_unmanaged or _is_claimed(live) or (finding and finding.outcome is not Outcome.MADE_BY_HAND):
            return finding
        is_imperative = all(name in IMPERATIVE_CREATORS and not self._classes.configured(name) for name in deployers)
        if finding or (deployers and is_imperative and not creator_of(live, self._classes)):
            writers = ", ".join(sorted({m.name for m in managers if m.manager_class in ("person", "deploy")}))
            result = replace(row(resource, id_of(live), "prune"), notes=(f"written by {writers}",))
            return Finding(Outcome.MADE_BY_HAND, result)
        return None

    def _by_maker(self, live: Object, entries: list[Object]) -> Finding | None:
        """Says who made an object on which no deploy tool owns a field. Returns None if a deploy tool still did."""
        if (kind_of(live), live["metadata"]["name"]) in CLUSTER_MADE:
            return Finding(Outcome.MADE_BY_A_PROGRAM)
        if not entries:
            return Finding(Outcome.UNRECORDED)
        people = [entry for entry in entries if manager_of(entry, self._classes).manager_class == "person"]
        if creator := creator_of(live, self._classes):
            is_unknown = bool(people) and self._classes.of(creator) == "unknown"
            return Finding(Outcome.MADE_BY_A_PROGRAM, unknown_creator=creator if is_unknown else None)
        # An editor such as `kubectl edit` cannot create an object. If only editors own it, they have taken all the
        # fields of its deployer, whose entry then vanished.
        if any(not e.get("subresource") and "editor" not in manager_of(e, self._classes).traits for e in people):
            return Finding(Outcome.MADE_BY_HAND)
        return None


def _is_claimed(live: Object) -> bool:
    """Tells whether a deploy tool's mark is on the object, or a controller has adopted it."""
    keys = annotations_of(live).keys() | labels_of(live).keys()
    owners = live["metadata"].get("ownerReferences") or ()
    is_marked = not keys.isdisjoint((*DEPLOY_MARKS, *TRACKING_MARKS)) or first_mark(live, TOOL_RECORD_MARKS)
    return bool(is_marked) or any(owner.get("controller") for owner in owners)


def row(resource: Resource, object_id: ObjectId, status: Status, error: str | None = None) -> ObjectResult:
    """Returns a result without changes. An object that only one side has is shown by its name alone."""
    namespace = {"namespace": object_id.namespace} if object_id.namespace else {}
    named = {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": object_id.name, **namespace},
    }
    return ObjectResult(
        api_version=resource.api_version,
        kind=resource.kind,
        namespace=object_id.namespace or None,
        name=object_id.name,
        status=status,
        engine=None if error else "local",
        error=error,
        live=named if status == "prune" else None,
        desired=named if status == "create" else None,
    )
