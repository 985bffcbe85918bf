"""The Git generator of an ApplicationSet, which gives parameters for each matching directory or file."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.application_sets import HIDDEN_DIRECTORIES, NEW_GLOBBING
from kubedrift.objects import Object
from kubedrift.sources.argocd.set_templates import go_text
from kubedrift.sources.gitops.git_files import GitFiles
from kubedrift.sources.gitops.regexes import go_glob
from kubedrift.sources.gitops.repositories import GitRef, Repositories
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents


class GitGenerator(NamedTuple):
    repositories: Repositories
    settings: Mapping[str, Any]  # The data of argocd-cmd-params-cm.
    is_go: bool

    def parameters(self, generator: Object) -> Iterator[Object]:
        """Yields the parameters of each directory or file, still without the generator's `values`."""
        tree = self.repositories.git(generator["repoURL"], GitRef(any=generator.get("revision") or "HEAD"))
        files = self.repositories.files(tree)
        tree = tree._replace(absent=files.absent)
        prefix = generator.get("pathParamPrefix") or ""
        if directories := generator.get("directories"):
            for folder in _folders_of(files, directories, with_hidden=self.settings.get(HIDDEN_DIRECTORIES) == "true"):
                yield self._path_parameters(prefix, folder)
        elif generator.get("files"):
            for file in _chosen(sorted(files.names), generator["files"], self._file_test):
                for content in parameter_maps(tree.read(tree.root / file), tree.shown(tree.root / file)):
                    location = self._path_parameters(prefix, posixpath.dirname(file) or ".", posixpath.basename(file))
                    yield (content if self.is_go else flattened(content)) | location
        else:
            raise KubedriftError("a git generator needs `directories` or `files`")

    def _file_test(self, pattern: str) -> Callable[[str], bool]:
        """Returns a test for a pattern. By default it is one of `git ls-files`, where `*` matches slashes too."""
        pattern = posixpath.normpath(pattern)
        if self.settings.get(NEW_GLOBBING) == "true":
            return go_glob(pattern.lstrip("/"), within_names=True)
        if pattern.startswith((":", "/", "../")):
            raise KubedriftError(f"the git generator's path {pattern!r} is not a pattern inside the repository")
        matches = go_glob(pattern, has_braces=False)
        return lambda file: pattern in (".", file) or file.startswith(f"{pattern}/") or matches(file)

    def _path_parameters(self, prefix: str, folder: str, file: str | None = None) -> Object:
        names = {"basename": posixpath.basename(folder), **({"filename": file} if file else {})}
        names |= {f"{key}Normalized": _normalized(name) for key, name in names.items()}
        if self.is_go:
            parameters = {"path": {"path": folder, "segments": folder.split("/"), **names}}
            return {prefix: parameters} if prefix else parameters
        start = f"{prefix}.path" if prefix else "path"
        segments = {f"{start}[{index}]": segment for index, segment in enumerate(folder.split("/"))}
        return {start: folder, **segments, **{f"{start}.{key}": name for key, name in names.items()}}


def parameter_maps(data: bytes | str, name: str) -> list[Object]:
    """Reads JSON or YAML that holds one map of parameters, or a list of them. Only its first document counts."""
    document = next(iter(read_documents(data, name)), None)
    if isinstance(document, ReadError):
        raise document
    value = document.value if document else None
    maps: list[Any] = [{} if item is None else item for item in (value if isinstance(value, list) else [value])]
    if not all(isinstance(item, dict) for item in maps):
        raise KubedriftError(f"{name} holds neither a map of parameters nor a list of such maps")
    return maps


def flattened(value: Any, name: str = "") -> dict[str, str]:
    """Returns nested parameters as text under dotted names, such as `cluster.zones.0`."""
    if not isinstance(value, dict | list):
        return {name.removeprefix("."): go_text(value)}
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: text for step, inner in entries for key, text in flattened(inner, f"{name}.{step}").items()}


def _folders_of(files: GitFiles, entries: list[Object], *, with_hidden: bool) -> list[str]:
    """Returns the folders that the entries choose. Raises KubedriftError if an absent submodule may have more."""
    test_for = partial(go_glob, within_names=True, has_braces=False)
    patterns = [entry["path"].split("/") for entry in entries if not entry.get("exclude")]
    for name in sorted(files.submodules):
        depth = name.count("/") + 1
        if any(len(parts) > depth and test_for("/".join(parts[:depth]))(name) for parts in patterns):
            raise KubedriftError(f"its git generator searches the submodule {name}, which is not checked out")
    folders = (folder for folder in files.folders if with_hidden or "/." not in f"/{folder}")
    return _chosen(sorted(folders, key=lambda folder: folder.split("/")), entries, test_for)


def _chosen(paths: list[str], entries: list[Object], test_for: Callable[[str], Callable[[str], bool]]) -> list[str]:
    """Returns the paths that an entry includes and none excludes, whatever the entries' order."""
    included = [test_for(entry["path"]) for entry in entries if not entry.get("exclude")]
    excluded = [test_for(entry["path"]) for entry in entries if entry.get("exclude")]
    return [path for path in paths if any(t(path) for t in included) and not any(t(path) for t in excluded)]


def _normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")
