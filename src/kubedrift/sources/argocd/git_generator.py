"""The Git generator of an ApplicationSet, which gives parameters for each matching directory or file."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.application_sets import HIDDEN_DIRECTORIES, NEW_GLOBBING
from kubedrift.objects import Object
from kubedrift.sources.argocd.set_templates import go_text
from kubedrift.sources.gitops.git import run_git
from kubedrift.sources.gitops.regexes import go_glob
from kubedrift.sources.gitops.repositories import GitRef, Repositories
from kubedrift.sources.gitops.tree import Tree
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents


class GitGenerator(NamedTuple):
    repositories: Repositories
    once: Once
    settings: Mapping[str, Any]  # The data of argocd-cmd-params-cm.
    is_go: bool

    def parameters(self, generator: Object) -> Iterator[Object]:
        """Yields the parameters of each directory or file, still without the generator's `values`."""
        tree = self.repositories.git(generator["repoURL"], GitRef(any=generator.get("revision") or "HEAD"))
        files = self.once.get(("files of", tree.root), lambda: _files_of(tree))
        prefix = generator.get("pathParamPrefix") or ""
        if directories := generator.get("directories"):
            folders = _folders_of(files, with_hidden=self.settings.get(HIDDEN_DIRECTORIES) == "true")
            for folder in _chosen(
                folders, directories, lambda text: go_glob(text, within_names=True, has_braces=False)
            ):
                yield self._path_parameters(prefix, folder)
        elif generator.get("files"):
            for file in _chosen(files, generator["files"], self._file_test):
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


def _files_of(tree: Tree) -> list[str]:
    """Returns the files that are in Git, or that would be once the work tree is committed. Ignored ones never are."""
    names = [""]
    if (tree.root / ".git").exists():
        names = run_git(tree.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
    files: set[Path] = set()
    for path in (tree.root / name for name in names):
        if os.path.isdir(path):  # noqa: PTH112 (never raises)
            files.update(() if path.is_symlink() else tree.files(path, recursive=True))  # Git lists a submodule whole.
        elif os.path.lexists(path):
            files.add(path)
    return sorted(path.relative_to(tree.root).as_posix() for path in files)


def _folders_of(files: list[str], *, with_hidden: bool) -> list[str]:
    """Returns the folders that hold a file at any depth. Git knows no others."""
    parents = {tuple(file.split("/")[:-1]) for file in files}
    folders = sorted({parts[: depth + 1] for parts in parents for depth in range(len(parts))})
    return ["/".join(parts) for parts in folders if with_hidden or not any(part.startswith(".") for part in parts)]


def _chosen(paths: list[str], entries: list[Object], test_for: Callable[[str], Callable[[str], bool]]) -> list[str]:
    """Returns the paths that an entry includes and none excludes, whatever the entries' order."""
    included = [test_for(entry["path"]) for entry in entries if not entry.get("exclude")]
    excluded = [test_for(entry["path"]) for entry in entries if entry.get("exclude")]
    return [path for path in paths if any(t(path) for t in included) and not any(t(path) for t in excluded)]


def _normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")
