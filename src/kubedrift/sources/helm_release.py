"""Turns one Helm release into manifests: those that Helm stored, or those that an upgrade would store."""

import re
from collections.abc import Iterable
from typing import Protocol

from kubedrift.differ import Origin
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import HELM_LABELS, HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE, HELM_UNKNOWN_KIND
from kubedrift.manifests.helm_storage import Revision, StoredRelease, annotated_release, manifests_of
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, ObjectId, Source, id_of
from kubedrift.prune.scope import Scope
from kubedrift.sources.helm_crds import CrdFile, crd_files_of, crds_in, kind_defined_by, with_crds
from kubedrift.sources.helm_renderings import Renderings
from kubedrift.sources.manifest_set import Entries, ManifestSet, SourceContext, stamp
from kubedrift.sources.undeployed import hooks_note, named


class Renderer(Protocol):
    """Renders a release's chart. Each method raises KubedriftError if that fails."""

    def render(self, time_zone: str | None) -> Object:
        """Returns the release that an upgrade would store. None is the user's own time zone."""

    def crd_files(self, release: Object) -> Iterable[CrdFile]:
        """Returns the crds/ folders of the chart that gave `release`, and of its enabled subcharts."""

    def crd_files_without_cluster(self) -> Iterable[CrdFile]:
        """Returns the crds/ folders in a way that works while the cluster lacks a kind that the chart uses."""


def title_of(namespace: str, name: str) -> str:
    return f"Helm release {namespace}/{name}" if namespace else f"Helm release {name}"


def stamp_as_helm(body: Object, namespace: str, name: str) -> None:
    """Adds what Helm adds as it writes an object of a release. It later adopts only an object that has these."""
    stamp(body, "labels", HELM_LABELS)
    stamp(body, "annotations", {HELM_RELEASE_NAME: name, HELM_RELEASE_NAMESPACE: namespace})


class Release:
    """One release, with what Helm has stored for it, if anything."""

    def __init__(
        self,
        namespace: str,
        name: str,
        stored: StoredRelease | None,
        context: SourceContext,
        *,
        skip_crds: bool,
        title: str = "",
        decoded: Object | None = None,
    ) -> None:
        """`decoded` is the current revision's release, if the caller has it already."""
        self._decoded = decoded
        self._name, self._namespace, self._context, self._skip_crds = name, namespace, context, skip_crds
        self._title = title or title_of(namespace, name)
        self._history, self._current = (stored.revisions, stored.current) if stored else ([], None)
        self.is_installed = self._current is not None

    def stored(self) -> ManifestSet:
        current = self._current
        if current is None:
            why = "is uninstalled" if self._history else "does not exist; -n or NAMESPACE/NAME gives its namespace"
            raise KubedriftError(f"{self._title} {why}")
        # A revision that failed may not have come as far as its Jobs.
        origin = Origin("release", was_deployed=current.status == "deployed")
        release, latest = self._decode(current), self._history[-1]
        stored = self._manifest_set(release)
        origins = dict.fromkeys(stored.manifests, origin)
        stored = stored._replace(record_time=current.stored_at, origin_of=origins.get, may_be_empty=True)
        stored = self._with_crds(stored, crd_files_of(release))
        if latest.status == "deployed":
            return stored
        state = f"revision {latest.number} of {self._title} is {latest.status}"
        if latest is current:
            return stored.noting(f"{state}, and none is deployed: compared with what it set out to write")
        return stored.noting(
            f"{state}: compared with the deployed revision {current.number}, "
            f"so what revision {latest.number} wrote shows as differences"
        )

    def upgraded(self, chart: Renderer) -> ManifestSet:
        deployed = self._decode(self._current) if self._current else None
        try:
            renderings = Renderings(chart.render, deployed)
        except KubedriftError as error:
            if refused := self._with_missing_crds(chart, error):
                return refused
            raise
        result = self.rendered(renderings)
        # A chart may have only hooks or CRDs. One that has lost all its objects is more likely broken.
        may_be_empty = not (result.entries or (deployed and any(manifests_of(deployed))))
        result = result._replace(may_be_empty=may_be_empty)
        if not deployed:
            why = "is not looked up under --offline" if self._context.options.offline else "is not installed"
            result = result.noting(f"{self._title} {why}: rendered as an install")
        if not (result.entries or may_be_empty):
            return result
        try:
            files = chart.crd_files(renderings.first)
        except KubedriftError as error:
            files = crd_files_of(renderings.first)
            result = result.noting(f"the crds/ folders of subcharts were not checked: {error}")
        return self._with_crds(result, files)

    def rendered(self, renderings: Renderings) -> ManifestSet:
        result = self._manifest_set(renderings.first)
        origins = dict(zip(result.manifests, renderings.origins(), strict=True))
        return result._replace(origin_of=origins.get).noting(*renderings.notes())

    def _decode(self, revision: Revision) -> Object:
        return (revision is self._current and self._decoded) or revision.release()

    def _with_crds(self, result: ManifestSet, files: Iterable[CrdFile]) -> ManifestSet:
        if self._skip_crds and not self._context.options.prune:
            return result
        crds = crds_in(files, self._context)
        # A CRD that has moved from templates/ to crds/ is still in the stored manifest.
        result = result._replace(never_pruned=frozenset(id_of(crd.body)._replace(namespace="") for crd in crds))
        return result if self._skip_crds else with_crds(result, crds, self._context)

    def _with_missing_crds(self, chart: Renderer, error: KubedriftError) -> ManifestSet | None:
        """Returns the CRDs to install and the error, if helm failed because the cluster lacks a kind of crds/."""
        kinds = re.findall(HELM_UNKNOWN_KIND, str(error))
        if self._skip_crds or not kinds:
            return None
        try:
            crds = crds_in(chart.crd_files_without_cluster(), self._context)
        except KubedriftError:
            return None
        needed = [crd for crd in crds if kind_defined_by(crd)[1] in kinds]
        result = with_crds(ManifestSet(self._title, [], any_namespace=True), needed, self._context)
        if not result.entries:
            return None
        message = (
            f"{self._title} cannot be rendered until {named(result.manifests)} from the chart's crds/ folder is "
            f"applied, which `helm upgrade` never does; `helm show crds` prints it; {error}"
        )
        entries: list[Manifest | Failure] = [*result.entries, Failure(Source("<helm>"), message)]
        return result._replace(entries=entries)

    def _manifest_set(self, release: Object) -> ManifestSet:
        # Flux can store a release in one namespace and deploy it to another.
        target = str(release.get("namespace") or self._namespace)
        entries = list(manifests_of(release))
        scope = (
            self.scope(target, entries if release is self._decoded else None) if self._context.options.prune else None
        )
        result = ManifestSet(self._title, entries, prune_scope=scope, any_namespace=True)
        for manifest in result.manifests:
            manifest.body["metadata"]["namespace"] = manifest.body["metadata"].get("namespace") or target
            stamp_as_helm(manifest.body, target, self._name)
        hooks = release.get("hooks")
        return result.noting(hooks_note(len(hooks))) if isinstance(hooks, list) and hooks else result

    def scope(self, target: str, parsed: Entries | None = None) -> Scope:
        """Returns the objects of the current revision and of the failed ones since.

        A pending revision is left out, because Helm may be writing its objects at this moment. `parsed` are the
        current revision's manifests, if the caller has them already.
        """
        current = self._current
        members: set[ObjectId] = set()
        for item in self._history:
            if item is current or (current and item.number > current.number and item.status == "failed"):
                for entry in parsed if parsed and item is current else manifests_of(self._decode(item)):
                    if isinstance(entry, Failure):
                        raise KubedriftError(f"--prune: revision {item.number}: {entry.source}: {entry.message}")
                    object_id = id_of(entry.body)
                    members.add(object_id._replace(namespace=object_id.namespace or target))
        # The annotations are checked because an object may since have moved to another release or another tool.
        return Scope(members=frozenset(members), admits=lambda live: annotated_release(live) == (target, self._name))
