"""Turns a source's `helm` block into the values and flags of `helm template`."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place
from kubedrift.manifests.fetch import FetchError, fetch
from kubedrift.manifests.load import public_url
from kubedrift.manifests.model import Locator, Manifest
from kubedrift.objects import Object
from kubedrift.sources.argocd.application import Application, expand
from kubedrift.sources.gitops.chart_lines import StatedValues
from kubedrift.sources.gitops.charts import Rendering
from kubedrift.sources.gitops.regexes import go_glob
from kubedrift.sources.gitops.tree import Tree
from kubedrift.yamlio.document import Document, ReadError
from kubedrift.yamlio.reader import read_documents

_SWITCHES = {"skipTests": "--skip-tests", "skipSchemaValidation": "--skip-schema-validation"}
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*(?=:)")
_WILDCARD = re.compile(r"[*?\[]")


class _File(NamedTuple):
    tree: Tree
    path: Path


class HelmOptions(NamedTuple):
    options: Object  # The `helm` block.
    tree: Tree
    folder: Path  # The chart's.
    variables: Mapping[str, str]
    referenced: Callable[[str], Tree | None]  # Gives the repository of the source that has this `ref`.

    def rendering(self, application: Application, place: Place) -> Rendering:
        """`place` is where the source is written in the Application."""
        options, stated = self.options, []
        values: list[Object] = []

        def in_block(*start: str | int) -> Locator:
            return lambda path: application.manifest.locate((*place, "helm", *start, *path))

        for data, name, is_editable in self._value_files():
            for document in _documents(data, name):
                values.append(document.value)
                stated += [StatedValues(document.value, Manifest(document.value, document).locate)] * is_editable
        key = "valuesObject" if "valuesObject" in options else "values"
        inline = options.get(key, "")
        for item in [inline] if key == "valuesObject" else [doc.value for doc in _documents(inline, "helm.values")]:
            values.append(item)
            stated.append(StatedValues(item, in_block(key)))
        for index, parameter in enumerate(options.get("parameters", ())):
            item = reduce(lambda inner, step: {step: inner}, parameter["name"].split(".")[::-1], parameter.get("value"))
            stated.append(StatedValues(item, in_block("parameters", index)))
        rendering = Rendering(
            release=options.get("releaseName") or application.id.name,
            namespace=options.get("namespace") or application.destination_namespace or "default",
            values=values,
            flags=list(self._flags()),
            stated=stated,
            owner=application.manifest.locate(place),
            kube_version=re.sub(r"[-+].*", "", options.get("kubeVersion", "")),
            api_versions=options.get("apiVersions", ()),
        )
        texts = (rendering.release, rendering.namespace, rendering.kube_version, *rendering.api_versions)
        if any("\0" in text for text in (*texts, *rendering.flags)):
            raise KubedriftError("an option in the helm block has a null character in it")
        return rendering

    def _flags(self) -> Iterator[str]:
        """Each flag is joined to its value, so that no text from the repository is ever taken for a flag."""
        options = self.options
        yield from (flag for key, flag in _SWITCHES.items() if options.get(key))
        for parameter in options.get("parameters", ()):
            value = expand(parameter.get("value", ""), self.variables)
            # A comma would start another parameter, except in a list.
            value = value if value.startswith("{") and value.endswith("}") else re.sub(r"(?<!\\),", r"\\,", value)
            yield f"--set{'-string' if parameter.get('forceString') else ''}={parameter['name']}={value}"
        for parameter in options.get("fileParameters", ()):
            # With one of these characters, the name could make helm read a file of the repository's choosing.
            if re.search(r"[=,]|\\$", name := parameter["name"]):
                raise KubedriftError(f"helm.fileParameters: the name {name!r} may not hold '=' or ','")
            file = self._locate(parameter["path"])
            if isinstance(file, str):
                raise KubedriftError(f"helm.fileParameters: {public_url(file)} is not a file of the repository")
            file.tree.read(file.path)  # This names a missing file better than helm does.
            yield f"--set-file={name}=" + re.sub(r"[\\,]", r"\\\g<0>", str(file.tree.path(file.path)))

    def _value_files(self) -> Iterator[tuple[bytes, str, bool]]:
        """Yields each file once, with its name, and whether it is in the work tree.

        A file that is both named and matched by a pattern comes where it is named.
        """
        may_miss = self.options.get("ignoreMissingValueFiles")
        listed = list(map(self._locate, self.options.get("valueFiles", ())))
        files: list[_File | str] = []
        for file in listed:
            if isinstance(file, str) or not _WILDCARD.search(os.path.relpath(file.path, file.tree.root)):
                files.append(file)
            elif (found := _matching(file)) or may_miss:
                files += (match for match in found if match not in listed)
            else:
                raise KubedriftError(f"helm.valueFiles: no file matches {file.tree.shown(file.path)}")
        for file in dict.fromkeys(files):
            if isinstance(file, str):
                yield _download(file), public_url(file), False
            elif not may_miss or os.path.exists(file.tree.path(file.path)):  # noqa: PTH110 (never raises)
                yield file.tree.read(file.path), file.tree.shown(file.path), not file.tree.label

    def _locate(self, text: str) -> _File | str:
        """Returns a URL or a file. A path starts at the chart, with `/` at the root, or with `$REF` at that root."""
        first, _, rest = text.partition("/")
        if first.startswith("$") and (tree := self.referenced(first[1:])):
            return _File(tree, tree.path(expand(rest, self.variables).lstrip("/")))
        is_unknown_ref = re.fullmatch(r"\$[\w-]+", first) and first[1:] not in self.variables
        if is_unknown_ref and not self.options.get("ignoreMissingValueFiles"):
            raise KubedriftError(f"{text}: no source has `ref: {first[1:]}`")
        text = expand(text, self.variables)
        if scheme := _SCHEME.match(text):
            if scheme[0] not in ("http", "https"):
                raise KubedriftError(f"a file of values has the scheme {scheme[0]}, which needs a plugin for helm")
            return text
        start = self.tree.root if text.startswith("/") else self.folder
        return _File(self.tree, self.tree.path(start, text.lstrip("/")))


def _matching(pattern: _File) -> list[_File]:
    tree, parts = pattern.tree, pattern.path.relative_to(pattern.tree.root).parts
    fixed = next(index for index, part in enumerate(parts) if _WILDCARD.search(part))
    folder, rest = tree.path(*parts[:fixed]), "/".join(parts[fixed:])
    files = tree.files(folder, recursive="/" in rest or "**" in rest) if os.path.isdir(folder) else ()  # noqa: PTH112
    matches = go_glob(rest, within_names=True)
    found = [path for path in files if matches(path.relative_to(folder).as_posix())]
    # `**` gives a folder's own files before those of its subfolders.
    return [_File(tree, path) for path in sorted(found, key=lambda path: (path.parent.parts, path.name))]


def _download(url: str) -> bytes:
    try:
        return fetch(url)
    except FetchError as error:
        raise KubedriftError(f"cannot download {public_url(url)}: {error}") from None


def _documents(data: bytes | str, name: str) -> Iterator[Document]:
    for document in read_documents(data, name):
        if isinstance(document, ReadError):
            raise document
        if not isinstance(document.value, dict):
            raise ReadError(document.source, "a chart's values must be a map")
        yield document
