"""Renders an Application's sources into its objects, as Argo CD's repository server does."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.cluster.interface import ClusterReader
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place, same
from kubedrift.knowledge.argocd import HOOK_MARKS, OWN_KINDS
from kubedrift.knowledge.marks import first_mark
from kubedrift.manifests.load import public_url
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, ObjectId, dig, id_of, kind_of
from kubedrift.sources.argocd.application import Application, set_name
from kubedrift.sources.argocd.directory import read_directory
from kubedrift.sources.argocd.helm import HelmOptions
from kubedrift.sources.argocd.kustomize import edited
from kubedrift.sources.argocd.live import resource_of
from kubedrift.sources.argocd.overrides import with_overrides
from kubedrift.sources.argocd.settings import Settings
from kubedrift.sources.gitops.charts import Charts, LocalChart, Rendered, Rendering
from kubedrift.sources.gitops.kustomize import KUSTOMIZATION_FILES, Build, Kustomize
from kubedrift.sources.gitops.repositories import GitRef, Repositories
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.helm_renderings import fixed_part, render_at_another_time
from kubedrift.sources.manifest_set import Entries, ManifestSet
from kubedrift.sources.undeployed import hooks_note, named

_LOCAL_REGISTRY = r"oci://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/.*)?"
_TYPES = ("helm", "kustomize", "directory", "plugin")


class Output(NamedTuple):
    """An Application's objects, in their namespaces and not yet marked as its own."""

    manifest_set: ManifestSet
    second_renderings: Mapping[ObjectId, Object] = {}  # The objects that a chart gives differently each time.
    random_names: Sequence[ObjectId] = ()  # The objects that it names anew each time, with the fixed start of the name.


class _Files(NamedTuple):
    tree: Tree
    folder: Path
    revision: str
    chart: LocalChart | None = None  # Set if the files are a chart that was downloaded.


def has_kustomization(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in KUSTOMIZATION_FILES)


def has_chart(folder: Path) -> bool:
    return os.path.lexists(folder / "Chart.yaml")


class Builder(NamedTuple):
    """Safe to call from many threads."""

    repositories: Repositories
    charts: Charts
    kustomize: Kustomize
    cluster: ClusterReader

    def build(self, application: Application, settings: Settings) -> Output:
        failures: Entries = []
        objects: dict[ObjectId, Manifest] = {}
        seconds: dict[ObjectId, Object] = {}
        notes: list[str] = []
        hooks, repeated, renamed = [], [], []
        for entry, second in (
            pair for place in application.sources for pair in self._render(application, place, settings, notes)
        ):
            if isinstance(entry, Failure):
                failures.append(entry)
                continue
            for body in filter(None, (entry.body, second)):
                self._place(body, application, settings)
            object_id = id_of(entry.body)
            if first_mark(entry.body, HOOK_MARKS):
                hooks.append(entry)
            elif second and id_of(second) != object_id:
                renamed.append(object_id._replace(name=fixed_part(object_id.name, id_of(second).name)))
            else:
                repeated += [entry] * (object_id in objects)
                objects[object_id], seconds[object_id] = entry, second or {}
        notes += [f"{hooks_note(len(hooks), 'Argo CD')}: {named(hooks)}"] if hooks else []
        notes += [f"it defines {named(repeated)} more than once; as in Argo CD, the last counts"] if repeated else []
        notes += (f"{item.kind} {item.name}… is not compared, since every rendering names it anew" for item in renamed)
        # An object that has become a hook, or is marked to be skipped, has not left the manifests.
        kept = frozenset(id_of(hook.body) for hook in hooks)
        built = ManifestSet(set_name(application.id), [*objects.values(), *failures], (*notes,), never_pruned=kept)
        return Output(built, {object_id: body for object_id, body in seconds.items() if body}, renamed)

    def _place(self, body: Object, application: Application, settings: Settings) -> None:
        """Gives an object the destination's namespace if it has none, and takes that of a cluster-scoped one away."""
        resource, metadata = resource_of(self.cluster, body["apiVersion"], body["kind"]), body["metadata"]
        default = application.destination_namespace or (settings.namespace if kind_of(body) in OWN_KINDS else "")
        if resource and not resource.namespaced:
            metadata.pop("namespace", None)
        elif not metadata.get("namespace"):
            metadata["namespace"] = default or self.cluster.default_namespace

    def _render(
        self, application: Application, place: Place, settings: Settings, notes: list[str]
    ) -> Iterator[tuple[Manifest | Failure, Object | None]]:
        """Yields each entry, with its second rendering if that differs. Adds to `notes`."""
        source = application.sources[place]
        if source.get("ref") and source.get("chart"):
            raise KubedriftError("a source that has `ref` cannot have `chart`")
        if not (source.get("path") or source.get("chart")) and place[1] == "sources":
            return
        _refuse_plugin(source)
        files, instance = self._files(source), settings.instance_name(application.id)
        source = with_overrides(_without_empty_blocks(source), files.tree, files.folder, instance)
        _refuse_plugin(source)
        variables, source_type = application.variables(source, files.revision, instance), _type_of(source, files)
        options = source.get(source_type, {})
        tree, folder = files.tree, files.folder
        if source_type == "helm":
            helm = HelmOptions(options, tree, folder, variables, partial(self._referenced, application))
            yield from self._template(files, helm.rendering(application, place), skip_crds=options.get("skipCrds"))
        elif source_type == "kustomize":
            edit = partial(edited, tree, folder, options, variables)
            build = Build(tree, folder, edit, application.manifest)
            yield from ((entry, None) for entry in self.kustomized(build, settings, str(options.get("version", ""))))
        else:
            in_git = self.repositories.files(tree)
            yield from ((entry, None) for entry in read_directory(tree, folder, options, in_git, notes))

    def kustomized(self, build: Build, settings: Settings, version: str = "") -> Entries:
        enabled = settings.build_options(version)
        build = build._replace(root_only="LoadRestrictionsNone" not in enabled, enable_helm="--enable-helm" in enabled)
        return self.kustomize.build(build).entries

    def _template(
        self, files: _Files, rendering: Rendering, *, skip_crds: bool
    ) -> Iterator[tuple[Manifest | Failure, Object | None]]:
        files.tree.require_whole(files.folder, recursive=True)
        chart = files.chart or self.charts.in_tree(files.tree, files.folder)

        def render(time_zone: str | None) -> Rendered:
            return self.charts.template(chart, rendering._replace(time_zone=time_zone))

        first = render(None)
        firsts = _bodies(first.entries)
        seconds = _bodies(render_at_another_time(render, repr(list(firsts.values()))).entries)
        # Both renderings have the objects with random names in the same order.
        others = (body for object_id, body in seconds.items() if object_id not in firsts)
        yield from ((entry, None) for entry in first.crds if not skip_crds)
        for entry in first.entries:
            if isinstance(entry, Failure):
                yield entry, None
            else:
                second = seconds.get(id_of(entry.body)) or next(others, None)
                yield entry, None if same(second, firsts[id_of(entry.body)]) else second

    def _files(self, source: Object) -> _Files:
        url, path, version = source["repoURL"], source.get("path", ""), source.get("targetRevision", "")
        name = source.get("chart")
        if not name and url.startswith("oci://") and not self.repositories.checked_out(url):
            if path not in ("", "."):
                raise KubedriftError(f"{public_url(url)} is an OCI artifact; give its files with --checkout URL=DIR")
            url, _, name = url.rstrip("/").rpartition("/")
        if name:
            chart = self._download(url if "://" in url else f"oci://{url}", name, version)
            return _Files(Tree(chart.path.resolve(), name), chart.path.resolve(), version, chart)
        if path.startswith("/"):
            raise KubedriftError(f"the path {path} is absolute; it must start at the repository's root, with no slash")
        tree = self._tree(source)
        if not os.path.isdir(folder := tree.path(path)):  # noqa: PTH112 (never raises)
            raise KubedriftError(f"its path {tree.shown(folder)} does not exist, or is not a folder")
        return _Files(tree, folder, tree.commit or "")

    def _download(self, url: str, name: str, version: str) -> LocalChart:
        """An Application cannot say that a registry has no TLS. One on this machine may lack it, as with Docker."""
        try:
            return self.charts.download(url, name, version)
        except KubedriftError:
            if not re.fullmatch(_LOCAL_REGISTRY, url):
                raise
            return self.charts.download(url, name, version, plain_http=True)

    def _tree(self, source: Object) -> Tree:
        url = source["repoURL"]
        artifact = self.repositories.checked_out(url) if url.startswith("oci://") else None
        tree = artifact or self.repositories.git(url, GitRef(any=source.get("targetRevision") or "HEAD"))
        return tree._replace(absent=self.repositories.files(tree).absent)

    def _referenced(self, application: Application, ref: str) -> Tree | None:
        return next((self._tree(source) for source in application.sources.values() if source.get("ref") == ref), None)


def _bodies(entries: Entries) -> dict[ObjectId, Object]:
    return {id_of(entry.body): entry.body for entry in entries if isinstance(entry, Manifest)}


def _refuse_plugin(source: Object) -> None:
    if "plugin" in source:
        name = f"the plugin {source['plugin']['name']}" if source["plugin"].get("name") else "a plugin"
        raise KubedriftError(f"its source needs {name}, and kubedrift runs no plugins")


def refuse_discovered_plugin(application: Application, live: Object | None) -> None:
    """Raises KubedriftError if Argo CD has chosen a plugin for a source that names no type. Only the status tells."""
    spec, status = dig(live, "spec") or {}, dig(live, "status") or {}
    sources = spec.get("sources") or [spec.get("source")]
    types = (status.get("sourceTypes") or ()) if spec.get("sources") else [status.get("sourceType")]
    discovered = [
        old for old, kind in zip(sources, types, strict=False) if kind == "Plugin" and dig(old, "plugin") is None
    ]
    for source in map(_without_empty_blocks, application.sources.values()):
        if source.keys().isdisjoint(_TYPES) and any(_location(source) == _location(old) for old in discovered):
            raise KubedriftError("its status says that Argo CD builds it with a plugin, and kubedrift runs no plugins")


def _location(source: object) -> tuple[object, str]:
    return dig(source, "chart"), os.path.normpath(dig(source, "path") or ".")


def _without_empty_blocks(source: Object) -> Object:
    """Drops a block such as `directory: {recurse: false}`, which Argo CD does not take for a choice of type."""

    def says_something(value: Any) -> bool:
        return any(map(says_something, value.values())) if isinstance(value, dict) else bool(value)

    blocks = (key for key in _TYPES if key in source)
    empty = {key for key in blocks if not (says_something(source[key]) or dig(source, key, "valuesObject"))}
    return {key: value for key, value in source.items() if key not in empty}


def _type_of(source: Object, files: _Files) -> str:
    stated = [key for key in _TYPES if key in source]
    if len(stated) > 1:
        raise KubedriftError(f"a source has both `{stated[0]}` and `{stated[1]}`, which Argo CD refuses")
    if stated:
        return stated[0]
    return "kustomize" if has_kustomization(files.folder) else "helm" if has_chart(files.folder) else "directory"
