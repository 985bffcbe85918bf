"""Finds the charts that a repository names, and renders them with `helm template`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from kubedrift.cluster.cache import cache_root
from kubedrift.cluster.live import LiveCluster
from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.manifests.helm_storage import manifests_of
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, Source
from kubedrift.sources.gitops.chart_downloads import Downloads
from kubedrift.sources.gitops.chart_files import (
    MAX_CHART_BYTES,
    MAX_SUBCHART_DEPTH,
    ChartFiles,
    Exclusion,
    dependencies_in,
    map_in,
    read_chart,
)
from kubedrift.sources.gitops.chart_lines import StatedValues, ValueLines
from kubedrift.sources.gitops.helm_program import Helm
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.versions import is_constraint, satisfies
from kubedrift.sources.helm_chart import is_message_in, split_template
from kubedrift.sources.manifest_set import Entries, SourceContext
from kubedrift.yamlio.writer import dump

_SUBCHART = re.compile(r"charts/[^/_.][^/]*/Chart\.yaml")
_SCHEMA = re.compile(r"(?:charts/[^/]+/)*values\.schema\.json")
_MAX_DEPENDENCIES = 500


class LocalChart(NamedTuple):
    """A private copy of a chart on disk, with its dependencies."""

    path: Path  # It is a folder, even if the chart came as an archive.
    files: ChartFiles
    shown: str = ""  # Names the chart's folder for a report, if it is in a repository.
    digest: str = ""  # That of the OCI manifest, if it came from a registry.

    def file_of(self, manifest: Manifest) -> Source | None:
        """Returns the template of a rendered object, if it is in a repository."""
        return template_file(self.shown, manifest)


def template_file(shown: str, manifest: Manifest) -> Source | None:
    """Returns a manifest's template in the chart whose folder is `shown`. A subchart's has Chart.yaml in its place."""
    path = manifest.source.file.strip("<>").partition("/")[2]
    if not (shown and path):
        return None
    is_own = path.startswith(("templates/", "crds/")) or Path(shown, path).is_file()
    return Source(str(Path(shown, path if is_own else "Chart.yaml")), 1)


class Rendering(NamedTuple):
    release: str
    namespace: str
    values: Sequence[Object] = ()  # Each is passed as a file of values. Later ones win.
    flags: Sequence[str] = ()  # More flags for helm, such as --set-string=a=b. The caller vouches for them.
    stated: Sequence[StatedValues] = ()  # Where the values are written, for source lines. Later ones win.
    owner: Source | None = None  # Where an object points if its template is in no repository.
    time_zone: str | None = None
    kube_version: str = ""  # If set, it replaces the cluster's version.
    api_versions: Sequence[str] = ()  # If set, they replace the cluster's list.


class Rendered(NamedTuple):
    entries: Entries  # With hooks, as they are printed.
    crds: Entries  # Those of crds/.


class Capabilities(NamedTuple):
    """What a chart may ask about the cluster. What is not known is empty, and helm then has its own defaults."""

    version: str
    api_versions: Sequence[str]  # Each is written as `apps/v1` or as `apps/v1/Deployment`.


class Charts:
    """Safe to call from many threads. Leaving the `with` block removes its temporary files."""

    def __init__(self, context: SourceContext) -> None:
        self._context, self._once = context, Once()
        self._helm = Helm(show_secrets=context.options.show_secrets)
        self._downloads = Downloads(self._helm, cache_root(context.cluster.cache_dir) / "charts")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._helm.close()

    def files_in(self, tree: Tree, folder: Path, is_excluded: Exclusion = None) -> ChartFiles:
        """Returns the files of a chart's folder or archive, with no dependencies added."""
        return self._once.get(
            (read_chart, tree.root, folder, is_excluded), partial(read_chart, tree, folder, is_excluded)
        )

    def in_tree(self, tree: Tree, folder: Path, is_excluded: Exclusion = None) -> LocalChart:
        """Takes a chart's folder or archive, and adds the dependencies that its charts/ folder lacks."""

        def copy() -> LocalChart:
            files = self._with_dependencies(tree, (tree.path(folder),), is_excluded, count())
            return self.written(files, tree.shown(tree.path(folder)) if tree.path(folder).is_dir() else "")

        return self._once.get((tree.root, folder, is_excluded), copy)

    def download(
        self, repository_url: str, name: str, version: str, *, plain_http: bool = False, tag_filter: str = ""
    ) -> LocalChart:
        """Takes an HTTP or oci:// repository, and a version or a range.

        From a registry it also takes a tag or a digest, and `name` is empty if the URL ends with it.
        """

        def copy() -> LocalChart:
            found = self._downloads.get(repository_url, name, version, plain_http=plain_http, tag_filter=tag_filter)
            return self.written(found.files)._replace(digest=found.digest)

        return self._once.get((repository_url, name, version, plain_http, tag_filter), copy)

    def edited(self, chart: LocalChart, changes: Mapping[str, bytes]) -> LocalChart:
        """Returns a chart in which some files have other content."""
        if all(chart.files.get(name) == data for name, data in changes.items()):
            return chart
        return self.written({**chart.files, **changes}, chart.shown)._replace(digest=chart.digest)

    def written(self, files: ChartFiles, shown: str = "") -> LocalChart:
        folder = self._helm.new_folder()
        try:
            for name, data in files.items():
                # The rules of .helmignore have been applied, and do not hold for what has been added since.
                if name != ".helmignore" and not (_SCHEMA.fullmatch(name) and _refers_elsewhere(data)):
                    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(data)
        except OSError as error:
            raise KubedriftError(f"the chart cannot be copied to a temporary folder: {error.strerror}") from None
        return LocalChart(folder, files, shown)

    def template(self, chart: LocalChart, rendering: Rendering) -> Rendered:
        """Renders with the cluster's version and API list, and with no access to the cluster."""
        release, crd_files = split_template(self.text(chart, rendering))
        hooks = (entry for hook in release["hooks"] for entry in parse(hook["manifest"], f"<{hook['path']}>"))
        crds = (entry for path, text in crd_files for entry in parse(text, f"<{path}>"))
        lines = ValueLines(rendering.stated)

        def located(entries: Iterable[Manifest | Failure]) -> Entries:
            return [
                lines.located(entry, chart.file_of(entry) or rendering.owner) if isinstance(entry, Manifest) else entry
                for entry in entries
            ]

        return Rendered(located([*manifests_of(release), *hooks]), located(crds))

    def text(self, chart: LocalChart, rendering: Rendering) -> str:
        """Returns what `helm template --include-crds` prints."""
        folder = self._helm.new_folder()
        files = [folder / f"values-{index}.yaml" for index in range(len(rendering.values))]
        version = rendering.kube_version or self.capabilities().version
        flags = [
            f"--namespace={rendering.namespace}",
            *(f"--values={path}" for path in files),
            *[f"--kube-version={version}"] * bool(version),
            *(f"--api-versions={name}" for name in rendering.api_versions or self.capabilities().api_versions),
        ]
        templates = (data for name, data in chart.files.items() if "templates/" in name)
        try:
            for path, values in zip(files, rendering.values, strict=True):
                path.write_text(dump(values), "utf-8", errors="replace")
            return self._helm.run(
                ["template", "--include-crds", *flags, *rendering.flags, "--", rendering.release, str(chart.path)],
                public=[rendering.release, rendering.namespace],
                is_fixed_text=partial(is_message_in, templates),
                time_zone=rendering.time_zone,
            )
        except KubedriftError as error:
            raise KubedriftError(str(error).replace(str(chart.path), chart.shown or "the chart")) from None
        finally:
            for path in files:
                path.unlink(missing_ok=True)

    def capabilities(self) -> Capabilities:
        cluster = self._context.cluster
        if isinstance(cluster, LiveCluster):
            return self._context.once.get(Capabilities, lambda: Capabilities(cluster.version(), cluster.api_versions()))
        minor = cluster.minor_version()
        return Capabilities(f"v1.{minor}.0" if minor else "", ())

    def _with_dependencies(
        self, tree: Tree, folders: tuple[Path, ...], is_excluded: Exclusion, added: Iterator[int]
    ) -> ChartFiles:
        """Builds the last of `folders`. The others are the charts that depend on it."""
        if folders[-1] in folders[:-1] or len(folders) > MAX_SUBCHART_DEPTH:
            raise KubedriftError(f"the dependencies of {tree.shown(folders[0])} form a cycle, or are nested too deep")
        files = dict(self.files_in(tree, folders[-1], is_excluded))
        for index, (name, repository, version) in enumerate(_missing_dependencies(files)):
            if next(added) > _MAX_DEPENDENCIES or sum(map(len, files.values())) > MAX_CHART_BYTES:
                raise KubedriftError(f"the dependencies of {tree.shown(folders[0])} are too many or too large")
            if repository.startswith("file://"):
                path = tree.path(folders[-1], repository.removeprefix("file://"))
                inner = self._with_dependencies(tree, (*folders, path), is_excluded, added)
            else:
                inner = self.download(repository, name, version).files
            files |= {f"charts/dependency-{index}/{path}": data for path, data in inner.items()}
        return files


def _missing_dependencies(files: ChartFiles) -> list[tuple[str, str, str]]:
    """Returns the name, repository and version of each dependency that charts/ lacks. The lock's version counts."""
    present = [map_in(files, name).get("name") for name in files if _SUBCHART.fullmatch(name)]
    locked = dependencies_in(files, "Chart.lock", "requirements.lock")
    missing = []
    for entry in dependencies_in(files, "Chart.yaml", "requirements.yaml"):
        name, repository, wanted = entry["name"], entry.get("repository"), str(entry.get("version") or "*")
        if repository and name not in present:
            versions = (str(item.get("version")) for item in locked if item["name"] == name)
            version = next((text for text in versions if is_constraint(wanted) and satisfies(text, wanted)), wanted)
            missing.append((name, repository, version))
    return list(dict.fromkeys(missing))


def _refers_elsewhere(schema: bytes) -> bool:
    """Tells whether helm may read a local file or a URL in order to check values against a chart's schema."""
    text = re.sub(rb"\\u00([0-7][0-9a-fA-F])", lambda match: bytes([int(match[1], 16)]), schema)
    own_dialect = rb'"\$schema"\s*:\s*"(?!https?://json-schema\.org/)'
    return re.search(rb'"\$(?:ref|dynamicRef|recursiveRef)"\s*:\s*"(?!#)|' + own_dialect, text) is not None
