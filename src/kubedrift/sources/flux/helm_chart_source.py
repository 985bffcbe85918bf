"""Finds the chart that a HelmRelease names, and changes its version and default values as Flux does."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from posixpath import normpath
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.objects import Object, ObjectId, id_of
from kubedrift.sources.flux.helm_spec import HelmSpec
from kubedrift.sources.flux.helm_values import merge
from kubedrift.sources.flux.references import References, source_id
from kubedrift.sources.flux.specs import spec_of
from kubedrift.sources.gitops.chart_files import ChartFiles, map_in, read_map
from kubedrift.sources.gitops.charts import Charts, LocalChart
from kubedrift.sources.gitops.git import commit_of
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.manifest_set import SourceContext
from kubedrift.yamlio.writer import dump

SUFFIX_LENGTH = 12  # Flux puts this much of a commit or a digest after a chart's version.
# These fields of a source decide which files it has.
_ADDRESS_FIELDS = ("ref", "include", "ignore", "sparseCheckout", "layerSelector", "endpoint", "bucketName", "prefix")


class ChartSource(NamedTuple):
    """A chart as a HelmRelease names it, with Flux's defaults filled in."""

    source: Object
    holder: ObjectId  # The HelmChart or OCIRepository whose status tells which version Flux has chosen.
    chart: str = ""  # A name in a Helm repository, or a path in a source of files.
    version: str = ""  # A version or a range. For an OCIRepository, it may also be a tag or a digest.
    values_files: tuple[str, ...] = ()
    ignores_missing_files: bool = False
    is_versioned_by_commit: bool = False

    @property
    def kind(self) -> str:
        return str(self.source["kind"])

    @property
    def url(self) -> str:
        return str(spec_of(self.source).get("url", "")).rstrip("/")

    @property
    def is_versioned_by_digest(self) -> bool:
        return self.kind in ("OCIRepository", "ExternalArtifact")

    @property
    def gets_suffix(self) -> bool:
        """Tells whether Flux adds to the chart's version, after a `+`."""
        return self.is_versioned_by_digest or self.is_versioned_by_commit or bool(self.values_files)

    def is_same_as(self, other: "ChartSource | None") -> bool:
        return other is not None and self._content() == other._content()

    def _content(self) -> object:
        spec = spec_of(self.source)
        return self.kind, self.url, [spec.get(field) or None for field in _ADDRESS_FIELDS], self[2:]


def chart_source(spec: HelmSpec, find: Callable[[str, str, str], Object]) -> ChartSource:
    """`find` takes a source's kind, namespace and name."""

    def named(reference: Object, namespace: str) -> Object:
        return find(reference["kind"], reference.get("namespace") or namespace, reference["name"])

    if "chart" in spec.fields:
        template = spec.fields["chart"]["spec"]
        source = named(template["sourceRef"], spec.id.namespace)
        holder = source_id("HelmChart", id_of(source).namespace, f"{spec.id.namespace}-{spec.id.name}")
    else:
        source = named(spec.fields["chartRef"], spec.id.namespace)
        holder, template = id_of(source), spec_of(source)
        if source["kind"] != "HelmChart":
            ref = template.get("ref", {})
            return ChartSource(source, holder, "", ref.get("digest") or ref.get("semver") or ref.get("tag") or "latest")
        source = named(template["sourceRef"], holder.namespace)
    is_packaged = source["kind"] == "HelmRepository"
    return ChartSource(
        source,
        holder,
        template["chart"] if is_packaged else normpath(template["chart"]).lstrip("/"),
        (template.get("version") or "*") if is_packaged else "",
        tuple(filter(None, (template.get("valuesFile"), *template.get("valuesFiles", ())))),
        template.get("ignoreMissingValuesFiles", False),
        template.get("reconcileStrategy") == "Revision" and not is_packaged,
    )


class ChartFolder(NamedTuple):
    """Where a chart's folder or archive is among a source's files."""

    tree: Tree
    path: Path
    is_excluded: Callable[[Path], bool]  # Tells which files Flux's artifact lacks.

    @property
    def shown(self) -> str:
        return self.tree.shown(self.path) if self.path.is_dir() else ""

    def default_values(self, source: ChartSource, files: ChartFiles) -> Object:
        """The paths of `valuesFiles` start at the source's root."""

        def read(name: str) -> bytes | None:
            return self.tree.read(path) if (path := self.tree.path(name.lstrip("/"))).is_file() else None

        return _default_values(source, files, read)


class ChartFinder(NamedTuple):
    references: References
    charts: Charts
    context: SourceContext

    def folder(self, source: ChartSource) -> ChartFolder | None:
        """Returns None for a chart that has to be downloaded. A Git repository may be fetched."""
        is_unpacked = source.kind == "OCIRepository" and self.references.has_files_of(source.source)
        if source.kind in ("HelmRepository", "OCIRepository") and not is_unpacked:
            return None
        tree, is_excluded, _ = self.references.artifact(source.source)
        path = tree.path(source.chart)
        # An unpacked archive has the chart in a folder of its own.
        inner = [found.parent for found in path.glob("*/Chart.yaml")] if not source.chart else []
        return ChartFolder(tree, tree.path(inner[0]) if len(inner) == 1 else path, is_excluded)

    def fetch(self, source: ChartSource, preferred: Iterable[str] = ()) -> LocalChart:
        """Returns the chart with its `valuesFiles`. Each preferred version is tried before the source's own."""
        folder = self.folder(source)
        chart = self.charts.in_tree(*folder) if folder else self._download(source, preferred)
        if not source.values_files:
            return chart
        files = chart.files
        values = (
            folder.default_values(source, files)
            if folder
            else _default_values(source, files, lambda name: files.get(normpath(name)))
        )
        return self.charts.edited(chart, {"values.yaml": dump(values).encode()})

    def _download(self, source: ChartSource, preferred: Iterable[str]) -> LocalChart:
        spec = spec_of(source.source)

        def download(version: str) -> LocalChart:
            tag_filter = spec.get("ref", {}).get("semverFilter", "")
            plain_http = spec.get("insecure", False)
            return self.charts.download(source.url, source.chart, version, plain_http=plain_http, tag_filter=tag_filter)

        for version in preferred:
            with suppress(KubedriftError):  # A repository may have dropped it.
                return download(version)
        return download(source.version)

    def new_suffix(self, source: ChartSource, chart: LocalChart) -> str:
        """Returns what Flux would put after the `+` of the chart's version on a first install."""
        parts = ["1"] * bool(source.values_files)  # This is the generation of the HelmChart.
        if source.kind == "OCIRepository":
            digest = chart.digest or (source.version if ":" in source.version else "")
            parts.insert(0, digest.partition(":")[2][:SUFFIX_LENGTH])
        elif source.is_versioned_by_commit and (folder := self.folder(source)):
            revision, commit = self.context.revision, folder.tree.commit
            # The commit that will deploy a change does not exist yet, so HEAD stands for it on both sides of --base.
            if revision and folder.tree.root == revision.folder.resolve():
                commit = commit_of(revision.work_tree, "HEAD")
            parts.insert(0, (commit or "")[:SUFFIX_LENGTH])
        return ".".join(filter(None, parts))

    def with_suffix(self, chart: LocalChart, suffix: str) -> LocalChart:
        if not suffix:
            return chart
        metadata = map_in(chart.files, "Chart.yaml")
        version = f"{without_suffix(str(metadata.get('version')))}+{suffix}"
        return self.charts.edited(chart, {"Chart.yaml": dump({**metadata, "version": version}).encode()})


def without_suffix(version: str) -> str:
    """Returns a version as Flux writes it before a suffix: with no `v`, and no suffix of its own."""
    return version.partition("+")[0].removeprefix("v")


def _default_values(source: ChartSource, files: ChartFiles, read: Callable[[str], bytes | None]) -> Object:
    """Any `valuesFiles` replace the chart's values.yaml, which counts only if it is one of them."""
    found = [(name, read(name)) for name in source.values_files]
    if (missing := [name for name, data in found if data is None]) and not source.ignores_missing_files:
        raise KubedriftError(f"{missing[0]}, which is one of its valuesFiles, does not exist")
    if len(missing) == len(found):
        return map_in(files, "values.yaml")
    return reduce(merge, (read_map(data, name) for name, data in found if data is not None), {})
