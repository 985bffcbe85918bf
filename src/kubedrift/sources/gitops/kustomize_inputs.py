"""Copies what one kustomize build reads into a private folder, and refuses whatever leads out of the repository.

The copy holds only regular files, and each kustomization in it is rewritten so that the files that it names lie in its
own folder. kustomize therefore always runs with its load restrictions on, which also cover a field that is not known
here. It needs no network either, unless helm pulls a chart.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.knowledge import kustomize as known
from kubedrift.objects import Object, Source
from kubedrift.sources.gitops.kustomize_layers import Build, Input, Layer, Steps, find, text_at, values_along
from kubedrift.sources.gitops.kustomize_remotes import RemoteName, Remotes, is_http, remote_name
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.urls import shown_url
from kubedrift.yamlio.document import Document, ReadError
from kubedrift.yamlio.reader import read_documents, read_one
from kubedrift.yamlio.writer import dump

_MAX_DEPTH = 50
_MAX_LAYERS = 5000
_MAX_CHART_FILES = 20_000
_ADDED = ".kubedrift-"  # This starts the name of each folder that the copy has and the repository lacks.


class _Placed(KubedriftError):
    """An error that already says in which kustomization it arose."""


class Inputs:
    """The copy for one build. `parsed` keeps the kustomizations that builds share."""

    def __init__(self, build: Build, into: Path, remotes: Remotes, parsed: Once) -> None:
        self._build, self._into, self._remotes, self._parsed = build, into, remotes, parsed
        self.files: dict[Path, Input] = {}  # What each file of the copy was made from.
        self.layers: dict[Path, Layer] = {}  # These are by their place in the copy.
        self.has_charts = False
        self._has_plugin_folders = False
        self._roots: dict[Tree, Path] = {}  # Where each repository is in the copy.
        self._remote_names: dict[Tree, RemoteName] = {}
        self._open: list[Layer] = []
        self._added = 0
        self.top = self._layer(build.tree, build.tree.path(build.folder), None)
        if self.has_charts and self._has_plugin_folders:
            # Patches in such a folder could give helm any arguments, after they were checked.
            raise KubedriftError("Helm charts are not built together with a folder of generators or transformers")

    def _layer(self, tree: Tree, folder: Path, plugins_of: Layer | None) -> Layer:
        """Copies a kustomization with all that it names. With `plugins_of`, its objects are that layer's plugins."""
        above = [item for item in self._open if (item.tree, item.folder) == (tree, folder)]
        if above:
            cycle = [*self._open[self._open.index(above[0]) :], *above]
            raise KubedriftError(f"bases form a cycle: {' -> '.join(item.tree.shown(item.folder) for item in cycle)}")
        if len(self._open) > _MAX_DEPTH or len(self.layers) > _MAX_LAYERS:
            raise KubedriftError(f"there are more than {_MAX_LAYERS:,} bases, or more than {_MAX_DEPTH} levels of them")
        copy = self._roots.setdefault(tree, self._new_folder(self._into)) / folder.relative_to(tree.root)
        if plugins_of:  # The paths in its plugins start at the folder that uses it, so it is copied for each.
            copy = self._new_folder(self._into)
        elif copy in self.layers:
            return self.layers[copy]
        file, document = self._kustomization(tree, folder)
        content = (document.value or {}) if document else None
        if not self._open:
            content = {"resources": [], **self._build.edit(deepcopy(content))}  # kustomize refuses an empty one.
        elif content is None:
            raise KubedriftError(f"{tree.shown(folder)} has no kustomization.yaml")
        layer = self.layers[copy] = Layer(tree, folder, copy, document, content)
        self._open.append(layer)
        self._write(copy / file.name, dump(self._rewritten(layer, plugins_of)).encode(), self._input(tree, file))
        self._open.pop()
        layer.size += sum(base.size for base in layer.bases.values())
        if layer.size > _MAX_LAYERS:
            raise KubedriftError(f"{tree.shown(folder)} includes bases more than {_MAX_LAYERS:,} times")
        return layer

    def _kustomization(self, tree: Tree, folder: Path) -> tuple[Path, Document | None]:
        """Returns the path and content of a folder's kustomization file, or the usual path and None."""
        if not folder.is_dir():
            raise KubedriftError(f"{tree.shown(folder)} {'is no folder' if folder.exists() else 'does not exist'}")
        paths = [folder / name for name in known.KUSTOMIZATION_FILES]
        found = [path for path in paths if os.path.lexists(path) and not self._is_excluded(tree, path)]
        if len(found) > 1:
            raise KubedriftError(f"{tree.shown(folder)} has both {found[0].name} and {found[1].name}")
        if not found:
            return paths[0], None
        return found[0], self._parsed.get((tree, found[0]), lambda: _read_kustomization(tree, found[0]))

    def _rewritten(self, layer: Layer, plugins_of: Layer | None) -> Object:
        def copy(steps: Steps, name: str, role: known.Role) -> str:
            try:
                return self._copy_named(layer, steps, name, role, plugins_of)
            except (_Placed, ReadError):
                raise
            except KubedriftError as error:
                raise _Placed(f"{_place(layer, steps, name)}: {error}") from None

        content: Object = json.loads(json.dumps(layer.content))  # Unlike deepcopy, this parts lists that are shared.
        for name in known.PLUGIN_LISTS:  # kustomize runs the inline ones first, and these will become files.
            if isinstance(content.get(name), list):
                content[name].sort(key=lambda entry: not _is_inline(str(entry)))
        _replace_names(content, known.KUSTOMIZATION_FIELDS, copy)
        if text_at(content, "helmChartInflationGenerator"):
            place = layer.tree.shown(layer.folder)
            raise KubedriftError(f"{place} has the deprecated helmChartInflationGenerator; use helmCharts")
        home = text_at(content, "helmGlobals", "chartHome")
        _remove(content, "helmGlobals")  # Its `configHome` could give helm plugins.
        if charts := [chart for _, chart in find(content, "helmCharts", "*")]:
            content["helmGlobals"] = {"chartHome": self._copy_charts(layer, charts, home)}
        return content

    def _copy_named(self, layer: Layer, steps: Steps, name: str, role: known.Role, plugins_of: Layer | None) -> str:
        """Copies what a field names, and returns the field's new value. `steps` is empty for a field of a plugin."""
        if role == "keyed file" and name.count("=") == 1:
            key, _, name = name.partition("=")
            return f"{key}={self._copy_named(layer, steps, name, 'file', None)}"
        if role == "patch" and _is_inline(name):
            return name
        if role == "plugin" and _is_inline(name):
            inline = Input(layer.tree.shown(layer.folder), data=name.encode())
            return self._store(layer, "inline.yaml", inline, self._plugins(layer, inline))
        if role not in ("resource", "plugin"):
            source = layer.inputs[steps] = self._file(layer, name)
            may_replace = steps and steps[0] in known.DECRYPTED_FIELDS and source.tree == self._build.tree
            replace = self._build.replace_input
            return self._store(layer, name, source, replace(source.path) if replace and may_replace else None)
        plugins_of = layer if role == "plugin" else plugins_of
        found = self._resource(layer, name)
        if isinstance(found, Input):
            layer.inputs[steps] = found
            return self._store(layer, name, found, self._plugins(plugins_of, found) if plugins_of else None)
        self._has_plugin_folders |= plugins_of is not None
        base = layer.bases[steps] = self._layer(*found, plugins_of)
        return f"./{os.path.relpath(base.copy, layer.copy)}"  # The dot keeps it from being read as a URL.

    def _store(self, layer: Layer, name: str, source: Input, changed: bytes | None) -> str:
        """Writes a file below the layer's folder, at its own place if it can be, and returns its relative path."""
        place = Path(os.path.normpath(name.partition("?")[0] if is_http(name) else name))
        is_reserved = place.name.casefold() in map(str.casefold, known.KUSTOMIZATION_FILES) or _ADDED in name.casefold()
        if changed is not None or not source.tree or is_reserved or place.is_absolute() or ".." in place.parts:
            place = self._new_folder(Path()) / place.name  # It keeps its name, which a generator makes its key.
        self._write(layer.copy / place, source.read() if changed is None else changed, source)
        return str(place)

    def _write(self, path: Path, data: bytes, source: Input) -> None:
        self.files[path] = source
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def _new_folder(self, parent: Path) -> Path:
        self._added += 1
        return parent / f"{_ADDED}{self._added}"

    def _resource(self, layer: Layer, name: str) -> Input | tuple[Tree, Path]:
        """Returns the file or folder that a name stands for. Like kustomize, it tries a file first."""
        remote = remote_name(name)
        if not remote or os.path.isfile(layer.folder / name):  # noqa: PTH113 (a URL may be too long a name)
            path = layer.tree.path(os.path.normpath(layer.folder / name))
            return (layer.tree, path) if path.is_dir() else self._file(layer, name)
        if remote.may_be_file:
            try:
                return self._file(layer, name)
            except KubedriftError:
                if not remote.may_be_base:
                    raise
        tree = self._remotes.repository(remote)
        if tree != self._build.tree:
            self._remote_names[tree] = remote
        return tree, tree.path(remote.path)

    def _file(self, layer: Layer, name: str) -> Input:
        if is_http(name):
            return Input(shown_url(name), data=self._remotes.file(name), remote=remote_name(name))
        tree, named = layer.tree, Path(os.path.normpath(layer.folder / name))
        path = tree.path(named)
        if not path.is_file():
            raise KubedriftError(f"{tree.shown(named)} {'is no file' if path.exists() else 'does not exist'}")
        if any(self._is_excluded(tree, item) for item in {named, path} if item.is_relative_to(tree.root)):
            raise KubedriftError(f"{tree.shown(named)} is left out of the source by its ignore rules")
        if (self._build.root_only or tree != self._build.tree) and not path.is_relative_to(layer.folder):
            raise KubedriftError(f"{tree.shown(path)} is outside the kustomization's folder, which kustomize forbids")
        return self._input(tree, path)

    def _input(self, tree: Tree, path: Path) -> Input:
        remote = self._remote_names.get(tree)
        inside = remote._replace(path=str(path.relative_to(tree.root))) if remote else None
        return Input(tree.shown(path), tree, path, remote=inside)

    def _is_excluded(self, tree: Tree, path: Path) -> bool:
        return bool(tree == self._build.tree and self._build.is_excluded and self._build.is_excluded(path))

    def _plugins(self, layer: Layer, source: Input) -> bytes:
        """Rewrites the configurations of generators and transformers, whose paths start at the layer's folder."""
        plugins = list(_without_lists([document.value for document in _documents(source.read(), source.shown)]))
        for plugin in plugins:
            kind = text_at(plugin, "kind")
            if not isinstance(plugin, dict) or plugin.get("apiVersion") != "builtin":
                named = f" {kind}" if re.fullmatch(r"\w{1,63}", kind) else ""
                raise KubedriftError(f"{source.shown} needs the kustomize plugin{named}, and plugins are not run")
            if plugin.get("kind") == known.CHART_GENERATOR:
                home = self._copy_charts(layer, [plugin], text_at(plugin, "chartHome"))
                _remove(plugin, "chartHome", "configHome")
                plugin["chartHome"] = home
            self._copy_fields(layer, plugin, known.PLUGIN_FIELDS.get(kind, ()))
        return "---\n".join(map(dump, plugins)).encode()

    def _copy_fields(self, layer: Layer, value: Any, fields: known.Fields) -> None:
        _replace_names(value, fields, lambda _, name, role: self._copy_named(layer, (), name, role, None))

    def _copy_charts(self, layer: Layer, charts: list[Any], home: str) -> str:
        """Checks the charts that kustomize will give to helm, copies the local ones, and returns their new home."""
        where = layer.tree.shown(layer.folder)
        if not self._build.enable_helm:
            raise KubedriftError(f"{where} has Helm charts, which kustomize builds only with --enable-helm")
        self.has_charts = True
        new_home = self._new_folder(Path())
        for chart in charts:
            for field, unsafe in known.UNSAFE_CHART_VALUES.items():
                if any(re.search(unsafe, str(value or ""), re.DOTALL) for _, value in find(chart, field)):
                    raise KubedriftError(f"{where} has a Helm chart whose {field} is not safe to give to helm")
            self._copy_fields(layer, chart, known.CHART_FIELDS)
            name, version = text_at(chart, "name"), text_at(chart, "version")
            inside = Path(f"{name}-{version}", name) if version and text_at(chart, "repo") else Path(name)
            folder = layer.tree.path(os.path.normpath(layer.folder / (home or "charts") / inside))
            if name and folder.is_dir():
                self._copy_chart(layer.tree, folder, layer.copy / new_home / inside)
        return str(new_home)

    def _copy_chart(self, tree: Tree, folder: Path, into: Path) -> None:
        """Copies a chart, with what its links lead to in place of the links."""
        pending = [(folder, into)]
        for count, (named, copy) in enumerate(pending):
            if count > _MAX_CHART_FILES or len(copy.parts) > len(into.parts) + _MAX_DEPTH:
                raise KubedriftError(f"{tree.shown(folder)} has too many files, or a loop of symbolic links")
            if (path := tree.path(named)).is_dir():
                pending += [(item, copy / item.name) for item in path.iterdir() if item.name != ".git"]
            elif path.is_file():
                self._write(copy, tree.read(path), self._input(tree, path))


def _replace_names(value: Any, fields: known.Fields, replace: Callable[[Steps, str, known.Role], str]) -> None:
    for pattern, role in fields:
        for steps, name in find(value, *pattern):
            if isinstance(name, str) and name:
                values_along(value, steps)[-2][steps[-1]] = replace(steps, name, role)


def _remove(value: Object, *fields: str) -> None:
    for field in fields:
        for steps, _ in list(find(value, field)):
            del value[str(steps[0])]


def _without_lists(values: list[Any]) -> Iterator[Any]:
    for value in values:
        is_list = isinstance(value, dict) and isinstance(value.get("items"), list)
        yield from _without_lists(value["items"]) if is_list else [value]


def _documents(data: bytes, file: str) -> Iterator[Document]:
    for document in read_documents(data, file):
        if isinstance(document, ReadError):
            raise document
        yield document


def _read_kustomization(tree: Tree, path: Path) -> Document:
    """Returns the file's first document, since kustomize reads no other."""
    shown = tree.shown(path)
    document = next(_documents(tree.read(path), shown), None) or read_one("", shown)
    if not isinstance(document.value, dict | None):
        raise ReadError(document.source, "a kustomization must be a map")
    return document


def _is_inline(entry: str) -> bool:
    return "\n" in entry or entry.lstrip().startswith("{")


def _place(layer: Layer, steps: Steps, name: str) -> Source:
    """Returns the line of a kustomization that names something, or its folder if the controller added the name."""
    if layer.document and values_along(layer.document.value, steps)[-1] == name:
        return Source(layer.document.source.file, layer.document.line_of(steps))
    return Source(layer.tree.shown(layer.folder))
