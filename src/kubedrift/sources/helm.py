"""The sources for `--helm-release`: one release by its name, or all that match a pattern."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.fields.patterns import glob
from kubedrift.manifests.helm_storage import StoredRelease, find_release, find_releases
from kubedrift.objects import dig
from kubedrift.sources.helm_release import Release, title_of
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext, SourceSpec, attempt

_NAME = r"[a-z0-9]([-.a-z0-9]{0,51}[a-z0-9])?"
_NAMESPACE = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_PATTERN = r"[-.a-z0-9]*\*[-.a-z0-9*]*"


def helm_source(reference: str, chart: str | None, flags: Sequence[str], *, skip_crds: bool) -> SourceSpec:
    """Reads `[NAMESPACE/]NAME`, in which `*` matches any text."""
    if not re.fullmatch(f"(({_NAMESPACE}|{_PATTERN})/)?({_NAME}|{_PATTERN})", reference):
        raise KubedriftError(f"a Helm release is named as [NAMESPACE/]NAME, as in shop/web or */*, not {reference!r}")
    namespace, _, name = reference.rpartition("/")
    if "*" in reference:
        return HelmReleases(namespace, name, skip_crds)
    return HelmRelease(namespace, name, chart, flags, skip_crds)


class HelmRelease(NamedTuple):
    """The manifest that Helm stored for one release, or the one that an upgrade to a chart would store."""

    namespace: str  # If it is empty, the release is in the default namespace.
    release: str
    chart: str | None = None
    flags: Sequence[str] = ()
    skip_crds: bool = False

    @property
    def name(self) -> str:
        return title_of(self.namespace, self.release)

    def load(self, context: SourceContext) -> list[ManifestSet]:
        namespace = self.namespace or context.cluster.default_namespace
        return attempt(title_of(namespace, self.release), lambda: [self._load(namespace, context)])

    def _load(self, namespace: str, context: SourceContext) -> ManifestSet:
        connection, options = context.cluster.connection, context.options
        if options.offline and not self.chart:
            raise KubedriftError("a stored release needs a cluster; with --offline, name the release's --chart too")
        if self.chart and connection is None and not options.offline:
            raise KubedriftError("--chart needs a cluster; with --live, pipe `helm template` to -f -")
        stored = find_release(context.cluster, namespace, self.release)
        release = Release(namespace, self.release, stored, context, skip_crds=self.skip_crds)
        if not self.chart:
            return release.stored()
        from kubedrift.sources.helm_chart import Chart, OfflineChart
        from kubedrift.sources.helm_revision import chart_and_flags

        with chart_and_flags(self.chart, self.flags, context) as (chart, flags):
            if chart is None:
                return ManifestSet(title_of(namespace, self.release), [])
            if connection is None:
                return release.upgraded(OfflineChart(self.release, namespace, chart, flags, options.show_secrets))
            driver, connection = stored.latest.driver if stored else None, replace(connection, namespace=namespace)
            return release.upgraded(Chart(self.release, chart, flags, connection, driver, options.show_secrets))

    def local_paths(self) -> Iterator[LocalPath]:
        if self.chart:
            yield LocalPath(self.chart, recursive=True)
        for flag in self.flags:
            if flag.startswith(("--values=", "--set-file=")):
                yield from (LocalPath(part.rpartition("=")[2]) for part in flag.split(","))


class HelmReleases(NamedTuple):
    """The stored manifests of the installed releases whose namespace and name match two patterns."""

    namespaces: str  # If it is empty, the releases are in the default namespace.
    releases: str
    skip_crds: bool = False

    @property
    def name(self) -> str:
        return title_of(self.namespaces, self.releases)

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        namespaces = self.namespaces or context.cluster.default_namespace
        searched = "" if "*" in namespaces else namespaces
        found = context.once.get((find_releases, searched), lambda: find_releases(context.cluster, searched))
        # If no release came from a Secret, the refusal may be that of Secrets, where nearly all releases are.
        if found.refusal and not any(item.latest.driver == "secret" for item in found.releases):
            raise KubedriftError(f"cannot list Helm releases: {found.refusal}")
        in_namespace, has_name = glob(namespaces), glob(self.releases)
        matched = [item for item in found.releases if in_namespace(item.namespace) and has_name(item.name)]
        sets = [
            part
            for item in matched
            if item.current
            for part in attempt(title_of(item.namespace, item.name), partial(self._load, item, context))
        ]
        for record in found.damaged:
            name = dig(record, "labels", "name")
            if in_namespace(record["namespace"]) and (not name or has_name(name)):
                error = KubedriftError(f"Helm's record {record['name']} cannot be read")
                sets.append(ManifestSet(title_of(record["namespace"], name or record["name"]), [], error=error))
        if not sets:
            raise KubedriftError(f"no installed Helm release matches {namespaces}/{self.releases}")
        note = "you may not list ConfigMaps, so releases that are stored in them were not looked for"
        yield from (part._replace(source_notes=(note,)) if found.refusal else part for part in sets)

    def _load(self, stored: StoredRelease, context: SourceContext) -> list[ManifestSet]:
        return [Release(stored.namespace, stored.name, stored, context, skip_crds=self.skip_crds).stored()]

    def local_paths(self) -> list[LocalPath]:
        return []
