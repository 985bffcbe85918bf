"""Finds the line that a person would edit to change a value that kustomize built.

The layers that edit an object are searched from the last to the first, and then its own file. All of it is done on
demand, from the repository's files.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from kubedrift.concurrency import Once
from kubedrift.knowledge.kustomize import GENERATORS
from kubedrift.manifests.model import Locator, Manifest
from kubedrift.objects import Object, ObjectId, Source, id_of
from kubedrift.sources.gitops.kustomize_definitions import Definition, content_of, manifests_of, match_definitions
from kubedrift.sources.gitops.kustomize_layers import Input, Layer, Steps, find, text_at, values_along
from kubedrift.sources.gitops.kustomize_patches import is_for, path_as_written, setting_in
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.reader import read_documents

# By the name of the map that holds a value, these are the fields of a kustomization that add to such maps.
_LABELS = (("commonLabels",), ("labels", "*", "pairs"))
_ADDED_BY = {"annotations": (("commonAnnotations",),), "labels": _LABELS, "matchLabels": _LABELS, "selector": _LABELS}


class Lines:
    """The source lines of one build. `files` keeps what builds share."""

    def __init__(self, top: Layer, owner: Manifest | None, files: Once) -> None:
        self._top, self._owner, self._files = top, owner, files
        self._built: list[ObjectId] = []

    def locator(self, body: Object) -> Locator:
        """Returns the locator of a built object. Ask for all of a build's locators before using any."""
        self._built.append(built := id_of(body))
        return lambda path: self._locate(self._definitions.get(built), body, path)

    @cached_property
    def _definitions(self) -> dict[ObjectId, Definition]:
        return match_definitions(self._top, self._built, self._files)

    def _locate(self, definition: Definition | None, body: Object, wanted: Sequence[str | int]) -> Source:
        values = values_along(body, tuple(wanted))
        path, value = tuple(wanted[: len(values) - 1]), values[-1]
        if not path:
            return self._start(definition)
        own, is_whole = self._in_own_file(definition, body, path)
        names = definition.names if definition else (body["metadata"]["name"],)
        namespaces = definition.namespaces if definition else (id_of(body).namespace,)
        for layer in reversed(definition.layers if definition else (self._top,)):
            if steps := next(_settings(layer.content, path, value, names), None):
                return self._in_kustomization(layer, steps)
            for source, patched in self._in_patches(layer, body, path, names, namespaces):
                # A patch names the maps and lists above what it sets, without being their author.
                if not is_whole or patched == value or not isinstance(value, dict | list):
                    return source
            if path[0] in ("data", "binaryData") and (entry := self._in_generators(layer, body, path, names)):
                return entry
        return own

    def _start(self, definition: Definition | None) -> Source:
        if definition is None:
            charts = next((steps for steps, _ in find(self._top.content, "helmCharts")), ())
            return self._in_kustomization(self._top, charts)
        if definition.line is None:
            return self._in_kustomization(definition.holder, definition.steps)
        return Source(definition.file.shown, definition.line)

    def _in_own_file(self, definition: Definition | None, body: Object, path: Steps) -> tuple[Source, bool]:
        """Returns the nearest line in the object's own file, and whether that file has the whole path."""
        if definition and definition.line:
            file = definition.file
            for manifest in self._files.get(("manifests", file), lambda: list(manifests_of(file))):
                if manifest.source.line == definition.line and manifest.body["kind"] == definition.kind:
                    steps = path_as_written(manifest.body, body, path)
                    return manifest.locate(steps), len(steps) == len(path)
        return self._start(definition), False

    def _in_patches(
        self, layer: Layer, body: Object, path: Steps, names: Sequence[str], namespaces: Sequence[str]
    ) -> Iterator[tuple[Source, Any]]:
        """Yields the line and value of each of a layer's patches that has the path, from the last to be applied."""
        if path[0] in ("apiVersion", "kind") or path in (
            ("metadata", "name"),
            ("metadata", "namespace"),
        ):  # These only say what a patch is for.
            return
        fields = ("patchesStrategicMerge", "patches", "patchesJson6902")
        for steps, entry in reversed([found for field in fields for found in find(layer.content, field, "*")]):
            file = layer.inputs.get(steps) or layer.inputs.get((*steps, "path"))
            text = entry if isinstance(entry, str) else text_at(entry, "patch")
            target = entry.get("target") if isinstance(entry, dict) else None
            for document in reversed(self._documents(file or Input("", data=text.encode()))):
                found = setting_in(document.value, body, path)
                if found and is_for(document.value, target, body, names, namespaces):
                    line = document.line_of(found.steps)
                    if file:
                        yield Source(file.shown, line), found.value
                    else:
                        start = self._in_kustomization(layer, steps if entry is text else (*steps, "patch"))
                        yield _in_block(start, text, line), found.value

    def _documents(self, file: Input) -> list[Document]:
        def read() -> list[Document]:
            return [item for item in read_documents(content_of(file), file.shown) if isinstance(item, Document)]

        return self._files.get(("documents", file), read)

    def _in_generators(self, layer: Layer, body: Object, path: Steps, names: Sequence[str]) -> Source | None:
        """Returns the literal, file or line of an env file from which a layer's generator takes a key."""
        field = next((field for field, kind in GENERATORS.items() if kind == body["kind"]), "")
        for steps, entry in find(layer.content, field, "*"):
            if len(path) < 2 or text_at(entry, "name") not in names:
                continue
            for rest, literal in find(entry, "literals", "*"):
                if str(literal).partition("=")[0] == path[1]:
                    return self._in_kustomization(layer, (*steps, *rest))
            for rest, name in find(entry, "files", "*"):
                if (file := layer.inputs.get((*steps, *rest))) and PurePosixPath(name.partition("=")[0]).name == path[
                    1
                ]:
                    return Source(file.shown, 1)
            for rest, _ in (*find(entry, "envs", "*"), *find(entry, "env")):
                file = layer.inputs.get((*steps, *rest))
                keys = [line.partition("=")[0].strip() for line in content_of(file).split("\n")] if file else []
                if file and path[1] in keys:
                    return Source(file.shown, keys.index(str(path[1])) + 1)
        return None

    def _in_kustomization(self, layer: Layer, steps: Steps) -> Source:
        """Returns the line of a field of a layer, which is in the owner's spec if the controller put it there."""
        edited = values_along(layer.content, steps)
        document = layer.document
        if document and (not steps or values_along(document.value, steps)[-1] == edited[-1]):
            return Source(document.source.file, document.line_of(steps))
        if self._owner:
            return self._owner.locate(_in_spec(self._owner.body, steps[-1], *edited[-2:]) if steps else ())
        return document.source if document else Source(layer.tree.shown(layer.folder))


def _settings(content: Object, path: Steps, value: Any, names: Sequence[str]) -> Iterator[Steps]:
    """Yields the fields of a kustomization, other than patches and generators, that give a built object this value."""
    if path[-1] == "image" and isinstance(value, str):
        image = re.sub(r"(?::[^/@]*)?(?:@.*)?$", "", value, count=1)
        for steps, entry in reversed(list(find(content, "images", "*"))):
            if (text_at(entry, "newName") or text_at(entry, "name")) == image:
                yield from ((*steps, field) for field in ("digest", "newTag", "newName") if entry.get(field))
    if path == ("spec", "replicas"):
        entries = find(content, "replicas", "*")
        yield from ((*steps, "count") for steps, entry in entries if text_at(entry, "name") in names)
    if path == ("metadata", "namespace") and content.get("namespace") == value:
        yield ("namespace",)
    for pattern in _ADDED_BY.get(str(path[-2]), ()) if len(path) > 1 else ():
        yield from (steps for steps, added in find(content, *pattern, str(path[-1])) if added == value)


def _in_spec(owner: Object, key: str | int, entry: Any, value: Any) -> Steps:
    """Returns the path of the owner's field that best explains the value that an entry of a kustomization has.

    Controllers copy a value as it is, or take it from the end of a text such as `name=image:tag`.
    """
    others = [str(other) for other in entry.values()] if isinstance(entry, dict) else []
    best: tuple[tuple[int, bool], Steps] = ((-1, False), ())
    pending: list[tuple[Steps, Any, Any]] = [(("spec",), owner, owner.get("spec"))]
    for steps, holder, found in pending:
        if isinstance(found, dict | list):
            items = found.items() if isinstance(found, dict) else enumerate(found)
            pending += [((*steps, step), found, item) for step, item in items]
        elif str(found) == str(value) or str(found).endswith((f":{value}", f"={value}", f"@{value}")):
            context = " ".join(map(str, holder.values())) if isinstance(holder, dict) else str(found)
            if (score := (sum(other in context for other in others), steps[-1] == key)) > best[0]:
                best = score, steps
    return best[1]


def _in_block(start: Source, text: str, line: int) -> Source:
    """Returns the place of a line of an inline patch, if the file has the patch as a block under `start`."""
    try:
        written = Path(start.file).read_bytes().decode().split("\n")[(start.line or 0) + line - 1]
        is_block = written.strip() == text.split("\n")[line - 1].strip()
    except (OSError, ValueError, IndexError):
        return start
    return Source(start.file, (start.line or 0) + line) if is_block else start
