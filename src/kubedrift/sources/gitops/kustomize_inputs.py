"""Copies what one kustomize build reads into a private folder, and refuses whatever leads out of the repository.

The copy holds only regular files, and each kustomization in it is rewritten so that the files that it names lie in its
own folder. kustomize therefore always runs with its load restrictions on, which also cover a field that is not known
here. It needs no network either, unless helm pulls a chart.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.knowledge import kustomize as known
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, Source
from kubedrift.sources.gitops.kustomize_remotes import Remotes, is_http, is_remote
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.urls import shown_url
from kubedrift.yamlio.document import Document, ReadError
from kubedrift.yamlio.reader import read_documents, read_one
from kubedrift.yamlio.writer import dump

_MAX_DEPTH = 50
_MAX_LAYERS = 5000  # A base counts each time that it is included.
_MAX_CHART_FILES = 20_000
ADDED = ".kubedrift-"  # This starts the name of each folder that the copy has and the repository lacks.

Steps = tuple[str | int, ...]


class Build(NamedTuple):
    tree: Tree
    folder: Path
    # This gets the folder's kustomization, or None if it has none, and returns the one to build.
    edit: Callable[[Object | None], Object]
    owner: Manifest | None = None  # The Kustomization or Application that makes the edits, for source lines.
    is_excluded: Callable[[Path], bool] | None = None  # Tells which files the controller's artifact would lack.
    # This is asked for each file that a generator or patch reads, and may give other content, such as decrypted.
    replace_input: Callable[[Path], bytes | None] | None = None
    root_only: bool = False  # kustomize's default load restrictions hold, as in Argo CD.
    enable_helm: bool = False


class Input(NamedTuple):
    """A file that a build reads."""

    shown: str
    tree: Tree | None = None  # It is None for a download or inline text.
    path: Path = Path()


@dataclass(eq=False)
class Layer:
    """One kustomization of a build."""

    tree: Tree
    folder: Path
    copy: Path  # The folder's place in the copy.
    document: Document | None  # Its file, if it has one.
    content: Object  # This includes the controller's edits.
    # These have what each field names, by the field's path in `content`.
    bases: dict[Steps, "Layer"] = field(default_factory=dict)
    inputs: dict[Steps, Input] = field(default_factory=dict)
    size: int = 1


class _Placed(KubedriftError):
    """An error that already says in which kustomization it arose."""


class Inputs:
    """The copy for one build."""

    def __init__(self, build: Build, into: Path, remotes: Remotes, parsed: Once) -> None:
        self._build, self._into, self._remotes, self._parsed = build, into, remotes, parsed
        self.roots: dict[Tree, Path] = {}  # Where each repository is in the copy.
        self.files: dict[Path, Input] = {}  # What each file of the copy was made from.
        self.layers: dict[Path, Layer] = {}  # These are by their place in the copy.
        self.has_charts = False
        self._has_plugin_folders = False
        self._open: list[Layer] = []
        self._added = 0
        self.top = self._layer(build.tree, build.tree.path(build.folder), None)
        if self.has_charts and self._has_plugin_folders:
            # Patches in such a folder could give helm any arguments, after they were checked.
            raise KubedriftError("Helm charts are not built together with a folder of generators or transformers")

    def write_top(self, *, with_origins: bool) -> None:
        """Writes the built folder's kustomization, perhaps with the option that tells each object's file."""
        content = self._top_content
        present = content.get("buildMetadata") or []
        if with_origins and isinstance(present, list):
            content = {**content, "buildMetadata": [*present, "originAnnotations"]}
        _write(self.top.copy / known.KUSTOMIZATION_FILES[0], dump(content).encode())

    def _layer(self, tree: Tree, folder: Path, plugins_of: Layer | None) -> Layer:
        """Copies a kustomization with all that it names. With `plugins_of`, its objects are that layer's plugins."""
        root = self.roots.setdefault(tree, self._into / f"repository-{len(self.roots)}")
        copy = root / folder.relative_to(tree.root)
        if (layer := self.layers.get(copy)) in self._open:
            cycle = [*self._open[self._open.index(layer) :], layer]
            raise KubedriftError(f"bases form a cycle: {' -> '.join(item.tree.shown(item.folder) for item in cycle)}")
        if layer and not plugins_of:
            return layer
        if len(self._open) > _MAX_DEPTH:
            raise KubedriftError(f"bases are nested deeper than the limit of {_MAX_DEPTH} levels")
        if layer:  # The files that its plugins name are needed once more, for another kustomization.
            copy = self._new_folder(self._into)
        document = self._kustomization(tree, folder)
        content = document.value or {} if document else None
        if is_top := not self._open:
            content = self._build.edit(deepcopy(content))
        elif content is None:
            raise KubedriftError(f"{tree.shown(folder)} has no kustomization.yaml")
        layer = self.layers[copy] = Layer(tree, folder, copy, document, content)
        self._open.append(layer)
        rewritten = self._rewritten(layer, plugins_of)
        self._open.pop()
        layer.size += sum(base.size for base in layer.bases.values())
        if layer.size > _MAX_LAYERS:
            raise KubedriftError(f"{tree.shown(folder)} includes more than the limit of {_MAX_LAYERS:,} bases")
        if is_top:
            self._top_content = rewritten
        else:
            _write(copy / known.KUSTOMIZATION_FILES[0], dump(rewritten).encode())
        return layer

    def _kustomization(self, tree: Tree, folder: Path) -> Document | None:
        if not os.path.isdir(folder):  # noqa: PTH112 (never raises)
            raise KubedriftError(
                f"{tree.shown(folder)} {'is no folder' if os.path.lexists(folder) else 'does not exist'}"
            )
        paths = [folder / name for name in known.KUSTOMIZATION_FILES]
        found = [path for path in paths if os.path.lexists(path) and not self._is_excluded(tree, path)]
        if len(found) > 1:
            raise KubedriftError(f"{tree.shown(folder)} has both {found[0].name} and {found[1].name}")
        return self._parsed.get((tree, found[0]), lambda: _read_kustomization(tree, found[0])) if found else None

    def _rewritten(self, layer: Layer, plugins_of: Layer | None) -> Object:
        content = deepcopy(layer.content)
        for name in ("generators", "transformers", "validators"):  # kustomize runs the inline ones first.
            if isinstance(content.get(name), list):
                content[name].sort(key=lambda entry: not _is_inline(str(entry)))
        for pattern, role in known.KUSTOMIZATION_FIELDS:
            for holder, steps in _find(content, pattern):
                if isinstance(name := holder[steps[-1]], str) and name:
                    try:
                        holder[steps[-1]] = self._copy_named(layer, steps, name, role, plugins_of)
                    except (_Placed, ReadError):
                        raise
                    except KubedriftError as error:
                        raise _Placed(f"{_place(layer, steps, name)}: {error}") from None
        if any(holder[steps[-1]] for holder, steps in _find(content, ("helmChartInflationGenerator",))):
            raise KubedriftError("the deprecated helmChartInflationGenerator is not built; use helmCharts")
        settings = [holder.pop(steps[-1]) for holder, steps in list(_find(content, ("helmGlobals",)))]
        if charts := [holder[steps[-1]] for holder, steps in _find(content, ("helmCharts", "*"))]:
            content["helmGlobals"] = {"chartHome": self._copy_charts(layer, charts, _text(settings, "*", "chartHome"))}
        return content

    def _copy_named(self, layer: Layer, steps: Steps, name: str, role: known.Role, plugins_of: Layer | None) -> str:
        """Copies what a field names, and returns the field's new value."""
        if role == "keyed input" and name.count("=") == 1:
            key, _, name = name.partition("=")
            return f"{key}={self._copy_named(layer, steps, name, 'input', None)}"
        if role == "patch" and _is_inline(name):
            return name
        if role == "plugin":
            plugins_of = layer
        if role == "plugin" and _is_inline(name):
            data, source = name.encode(), Input(str(_place(layer, steps, name)))
        elif role in ("resource", "plugin"):
            found = self._resource(layer, name)
            if isinstance(found[0], Tree):
                self._has_plugin_folders |= plugins_of is not None
                base = layer.bases[steps] = self._layer(found[0], found[1], plugins_of)
                return os.path.relpath(base.copy, layer.copy)
            data, source = found
        else:
            data, source = self._file(layer, name)
        is_unchanged = source.tree is not None and not plugins_of
        if plugins_of and role in ("resource", "plugin"):
            data = self._plugins(plugins_of, data, source)
        elif role not in ("resource", "file") and source.tree == self._build.tree and self._build.replace_input:
            replaced = self._build.replace_input(source.path)
            data, is_unchanged = (data, is_unchanged) if replaced is None else (replaced, False)
        if steps:
            layer.inputs[steps] = source
        return self._store(layer, name if source.tree or is_http(name) else "inline.yaml", data, source, is_unchanged)

    def _store(self, layer: Layer, name: str, data: bytes, source: Input, is_unchanged: bool) -> str:
        """Writes a file below the layer's folder, at its own place if it can be, and returns its relative path."""
        place = Path(os.path.normpath(name.partition("?")[0] if is_http(name) else name))
        is_reserved = place.name.casefold().startswith("kustomization") or ADDED in name.casefold()
        if not is_unchanged or is_reserved or place.is_absolute() or ".." in place.parts:
            place = self._new_folder(Path()) / place.name  # A generator makes the file's name its key.
        if layer.copy / place not in self.files:
            self.files[layer.copy / place] = source
            _write(layer.copy / place, data)
        return str(place)

    def _new_folder(self, parent: Path) -> Path:
        self._added += 1
        return parent / f"{ADDED}{self._added}"

    def _resource(self, layer: Layer, name: str) -> tuple[bytes, Input] | tuple[Tree, Path]:
        if is_remote(name) and not os.path.isfile(layer.folder / name):  # noqa: PTH113 (never raises)
            found = self._remotes.resource(name)
            return (found, Input(shown_url(name))) if isinstance(found, bytes) else found
        path = layer.tree.path(os.path.normpath(layer.folder / name))
        return (layer.tree, path) if os.path.isdir(path) else self._file(layer, name)  # noqa: PTH112

    def _file(self, layer: Layer, name: str) -> tuple[bytes, Input]:
        if is_http(name):
            return self._remotes.file(name), Input(shown_url(name))
        tree, named = layer.tree, Path(os.path.normpath(layer.folder / name))
        path = tree.path(named)
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            raise KubedriftError(f"{tree.shown(named)} {'is no file' if os.path.lexists(path) else 'does not exist'}")
        if any(self._is_excluded(tree, item) for item in {named, path} if item.is_relative_to(tree.root)):
            raise KubedriftError(f"{tree.shown(named)} is left out of the source by its ignore rules")
        if (self._build.root_only or tree != self._build.tree) and not path.is_relative_to(layer.folder):
            raise KubedriftError(f"{tree.shown(path)} is outside the kustomization's folder, which kustomize forbids")
        return tree.read(path), Input(tree.shown(path), tree, path)

    def _is_excluded(self, tree: Tree, path: Path) -> bool:
        return bool(tree == self._build.tree and self._build.is_excluded and self._build.is_excluded(path))

    def _plugins(self, layer: Layer, data: bytes, source: Input) -> bytes:
        """Rewrites the configurations of generators and transformers, whose paths start at the layer's folder."""
        plugins = [document.value for document in _documents(data, source.shown)]
        for plugin in plugins:  # A List's items join the end of this list.
            if isinstance(plugin, dict) and isinstance(plugin.get("items"), list):
                plugins += plugin["items"]
        plugins = [item for item in plugins if not (isinstance(item, dict) and isinstance(item.get("items"), list))]
        for plugin in plugins:
            if not isinstance(plugin, dict) or plugin.get("apiVersion") != "builtin":
                kind = str(plugin.get("kind")) if isinstance(plugin, dict) else ""
                named = f" {kind}" if re.fullmatch(r"\w{1,63}", kind) else ""
                raise KubedriftError(f"{source.shown} needs the kustomize plugin{named}, and plugins are not run")
            if plugin.get("kind") == known.CHART_GENERATOR:
                home = _text(plugin, "chartHome")
                for key in [key for key in plugin if key.casefold() in ("charthome", "confighome")]:
                    del plugin[key]
                plugin["chartHome"] = self._copy_charts(layer, [plugin], home)
            self._copy_fields(layer, plugin, known.PLUGIN_FIELDS.get(str(plugin.get("kind")), ()))
        return "---\n".join(map(dump, plugins)).encode()

    def _copy_fields(self, layer: Layer, value: Any, fields: known.Fields) -> None:
        for pattern, role in fields:
            for holder, steps in _find(value, pattern):
                if isinstance(name := holder[steps[-1]], str) and name:
                    holder[steps[-1]] = self._copy_named(layer, (), name, role, None)

    def _copy_charts(self, layer: Layer, charts: list[Any], home: str) -> str:
        """Checks the charts that kustomize will give to helm, copies the local ones, and returns their new home."""
        where = layer.tree.shown(layer.folder)
        if not self._build.enable_helm:
            raise KubedriftError(f"{where} has Helm charts, which its controller builds only with --enable-helm")
        self.has_charts = True
        new_home = self._new_folder(Path())
        for chart in charts:
            for name, unsafe in known.UNSAFE_CHART_VALUES.items():
                if any(re.search(unsafe, str(holder[at[-1]] or ""), re.DOTALL) for holder, at in _find(chart, (name,))):
                    raise KubedriftError(f"{where} has a Helm chart whose {name} is not safe to give to helm")
            self._copy_fields(layer, chart, known.CHART_FIELDS)
            name, version = _text(chart, "name"), _text(chart, "version")
            inside = Path(f"{name}-{version}", name) if version and _text(chart, "repo") else Path(name)
            folder = layer.tree.path(os.path.normpath(layer.folder / (home or "charts") / inside))
            if name and os.path.isdir(folder):  # noqa: PTH112 (never raises)
                _copy_folder(layer.tree, folder, layer.copy / new_home / inside)
        return str(new_home)


def _copy_folder(tree: Tree, folder: Path, into: Path) -> None:
    """Copies a chart, with what its links lead to in place of the links."""
    pending = [(folder, into)]
    for count, (named, copy) in enumerate(pending):
        if count > _MAX_CHART_FILES or len(copy.parts) > len(into.parts) + _MAX_DEPTH:
            raise KubedriftError(f"{tree.shown(folder)} has too many files, or a loop of symbolic links")
        if (path := tree.path(named)).is_dir():
            pending += [(item, copy / item.name) for item in path.iterdir() if item.name != ".git"]
        elif path.is_file():
            _write(copy, tree.read(path))


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _documents(data: bytes, file: str) -> Iterator[Document]:
    for document in read_documents(data, file):
        if isinstance(document, ReadError):
            raise document
        yield document


def _read_kustomization(tree: Tree, path: Path) -> Document:
    shown = tree.shown(path)
    document = next(_documents(tree.read(path), shown), None) or read_one("", shown)
    if not isinstance(document.value, dict | None):
        raise ReadError(document.source, "a kustomization must be a map")
    return document


def _find(value: Any, pattern: tuple[str, ...], steps: Steps = ()) -> Iterator[tuple[Any, Steps]]:
    """Yields the map or list that holds each matching field, and the field's path. Like Go, it ignores case in keys."""
    keys: list[Any] = []
    if isinstance(value, list) and pattern[0] == "*":
        keys = list(range(len(value)))
    elif isinstance(value, dict):
        keys = [key for key in value if key.casefold() == pattern[0].casefold()]
    for key in keys:
        if len(pattern) == 1:
            yield value, (*steps, key)
        else:
            yield from _find(value[key], pattern[1:], (*steps, key))


def _text(value: Any, *pattern: str) -> str:
    return next((str(holder[steps[-1]]) for holder, steps in _find(value, pattern) if holder[steps[-1]]), "")


def _is_inline(entry: str) -> bool:
    return "\n" in entry or entry.lstrip().startswith("{")


def _place(layer: Layer, steps: Steps, name: str) -> Source:
    """Returns the line of a kustomization that names something, or its folder if the controller added the name."""
    written: Any = layer.document.value if layer.document else None
    with contextlib.suppress(LookupError, TypeError):
        for step in steps:
            written = written[step]
        if layer.document and name in written:
            return Source(layer.document.source.file, layer.document.line_of(steps))
    return Source(layer.tree.shown(layer.folder))
