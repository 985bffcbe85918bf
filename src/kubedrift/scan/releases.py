"""Reads the Helm releases that deploy to a scan's scope, and finds the stored manifests of each object."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import APIResources, ClusterReader
from kubedrift.compare.managers import ManagerClasses, managed_entries, manager_of
from kubedrift.concurrency import Once
from kubedrift.differ import is_removed_when_finished
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.inventories import HELM_RELEASE_NAMESPACE_LABEL
from kubedrift.knowledge.marks import NO_DRIFT_DETECTION, first_mark
from kubedrift.manifests.helm_storage import Revision, StoredRelease, annotated_release, find_releases, manifests_of
from kubedrift.manifests.model import Failure
from kubedrift.objects import Object, ObjectId, dig, id_of, labels_of
from kubedrift.results import ObjectResult
from kubedrift.sources.helm_release import stamp_as_helm

_LABEL_VALUE = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"


class Stored(NamedTuple):
    """One object's manifest in one revision."""

    body: Object
    stored_at: str


class Release:
    """A release's current revision, and the failed or pending ones since, which may have written some objects."""

    def __init__(self, stored: StoredRelease, current: Revision) -> None:
        self.title = f"Helm release {stored.namespace}/{stored.name}"
        self.name, self.target, self.stored_at = stored.name, stored.namespace, current.stored_at
        self.namespace = stored.namespace  # It is stored here, and deploys to `target`.
        self.is_deployed = current.status == "deployed"
        self.is_settled = stored.latest.status == "deployed"
        self.state = f"revision {stored.latest.number} is {stored.latest.status}"
        self.revision_count = sum(item.number >= current.number for item in stored.revisions)
        self.manifests: dict[ObjectId, list[Stored]] = {}  # Each list starts with the oldest revision.
        self.compared: set[ObjectId] = set()
        self.taken_over: set[ObjectId] = set()

    def requires(self, object_id: ObjectId) -> bool:
        """Tells whether an object must exist. The answer is final only when the live objects have been looked at."""
        manifests = self.manifests[object_id]
        if is_removed_when_finished(manifests[0].body) or first_mark(manifests[0].body, NO_DRIFT_DETECTION):
            return False
        is_in_all_revisions, is_stale = len(manifests) == self.revision_count, len(self.taken_over) > len(self.compared)
        return self.is_deployed and is_in_all_revisions and not is_stale


class Releases:
    """The releases that the scanned namespace or cluster stores, and those elsewhere that its objects name."""

    def __init__(self, cluster: ClusterReader, served: APIResources, namespace: str, classes: ManagerClasses) -> None:
        self._cluster, self._namespace, self._classes = cluster, namespace, classes
        self._cluster_scoped = {(r.group, r.kind) for r in served.resources if not r.namespaced}
        self._once = Once()
        self._by_owner: dict[tuple[str, str], Release] = {}  # The keys are the values of Helm's two annotations.
        self._by_object: dict[ObjectId, Release] = {}
        self._failure: KubedriftError | None = None
        self.errors: list[ObjectResult] = []
        self.is_refused = False  # The user may not read some place where a release may be stored.
        try:
            self._load(namespace)
        except ApiError as error:
            self._failure = KubedriftError(f"cannot list Helm's releases: {error}")
            self.errors.append(ObjectResult(status="error", error=str(self._failure)))

    @property
    def all(self) -> list[Release]:
        return sorted(self._by_owner.values(), key=lambda release: release.title)

    def lists(self, object_id: ObjectId) -> bool:
        return object_id in self._by_object

    def load_named(self, places: Iterable[tuple[str, str]]) -> None:
        """Reads releases that deploy to the scanned namespace, by their storage namespace and name."""
        for namespace, name in places:
            try:
                self._load_once(namespace, name, self._namespace)
            except ApiError as error:
                self._add_error(f"Helm release {namespace}/{name}", str(error))

    def release_of(self, live: Object) -> Release | None:
        """Returns the release that deploys the object. Raises KubedriftError if it could not be looked for."""
        object_id = id_of(live)
        target, name = annotated_release(live)
        if target and name:
            release = self._by_owner.get((target, name)) or self._search(target, name, live)
        else:  # An object that was replaced by hand has lost the annotations.
            release = self._by_object.get(object_id)
        if release is None or object_id not in release.manifests:
            return None
        is_taken_over = self._is_taken_over(live, release.manifests[object_id][-1].stored_at)
        (release.taken_over if is_taken_over else release.compared).add(object_id)
        return None if is_taken_over else release

    def _search(self, target: str, name: str, live: Object) -> Release | None:
        """Flux stores a release in its HelmRelease's namespace, or in any other, so the search widens step by step."""
        if self._failure:
            raise self._failure.with_traceback(None)
        flux_namespace = str(labels_of(live).get(HELM_RELEASE_NAMESPACE_LABEL) or "")
        for place in (target, flux_namespace, "") if flux_namespace else (target,):
            self._load_once(place, name, target)
            if release := self._by_owner.get((target, name)):
                return release
        return None

    def _load_once(self, namespace: str, name: str, target: str) -> None:
        is_valid = all(re.fullmatch(_LABEL_VALUE, text, re.ASCII) for text in (namespace or "all", name))
        if is_valid and self._namespace not in ("", namespace):
            self._once.get((namespace, name, target), lambda: self._load(namespace, name, target))

    def _load(self, namespace: str, name: str = "", target: str = "") -> None:
        """Adds the releases that a namespace stores. `name` and `target` pick one release among its namesakes."""
        found = find_releases(self._cluster, namespace, name)
        self.is_refused |= found.refusal is not None
        for metadata in found.damaged:
            self._add_error(f"Helm's record {metadata['namespace']}/{metadata['name']}", "its labels cannot be read")
        for stored in found.releases:
            release = self._decode(stored)
            if release and target in ("", release.target):
                self._add(release)

    def _decode(self, stored: StoredRelease) -> Release | None:
        if stored.current is None or stored.latest.status == "uninstalling":
            return None
        release = Release(stored, stored.current)
        try:
            for revision in stored.revisions:
                if revision.number >= stored.current.number:
                    self._add_revision(release, revision)
        except KubedriftError as error:
            self._add_error(release.title, str(error))
            return None
        return release

    def _add(self, release: Release) -> None:
        """Of two releases that objects cannot tell apart, as after a move to another store, the later one counts."""
        other = self._by_owner.get((release.target, release.name))
        if other is None or other.stored_at < release.stored_at:
            self._by_owner[release.target, release.name] = release
            self._by_object.update(dict.fromkeys(release.manifests, release))

    def _add_revision(self, release: Release, revision: Revision) -> None:
        decoded, stored_at = revision.release(), revision.stored_at
        release.target = str(decoded.get("namespace") or release.target)
        bodies = {}
        for entry in manifests_of(decoded):
            if isinstance(entry, Failure):
                self._add_error(release.title, f"revision {revision.number}: {entry.source}: {entry.message}")
                continue
            stamp_as_helm(entry.body, release.target, release.name)
            object_id = id_of(entry.body)
            namespace = "" if object_id.group_kind in self._cluster_scoped else object_id.namespace or release.target
            bodies[object_id._replace(namespace=namespace)] = entry.body
        for object_id, body in bodies.items():
            release.manifests.setdefault(object_id, []).append(Stored(body, stored_at))

    def _is_taken_over(self, live: Object, stored_at: str) -> bool:
        """Tells whether a tool such as Argo CD has applied the object since. Helm's release then stays behind."""
        for entry in managed_entries(live):
            manager = manager_of(entry, self._classes)
            if manager.deploys and "tracks" in manager.traits and "helm" not in manager.traits:
                annotations = dig(entry, "fieldsV1", "f:metadata", "f:annotations") or ()
                has_applied = manager.operation == "Apply" or f"f:{LAST_APPLIED}" in annotations
                if has_applied and not entry.get("subresource") and (manager.time or "") >= stored_at:
                    return True
        return False

    def _add_error(self, title: str, message: str) -> None:
        if (error := ObjectResult(status="error", source_name=title, error=message)) not in self.errors:
            self.errors.append(error)
