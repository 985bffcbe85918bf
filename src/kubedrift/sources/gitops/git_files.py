"""Tells which files a controller would find in a repository. A folder on this machine may have more, or fewer."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.git import run_git
from kubedrift.sources.gitops.tree import Tree

_SKIP_WORKTREE = "S"  # This is how `git ls-files -t` marks a file that a sparse checkout leaves out.


class GitFiles(NamedTuple):
    """All names start at the repository's root."""

    names: frozenset[str]  # The files that are in Git, or would be after a commit. Ignored ones never are.
    folders: frozenset[str]  # The folders that hold such a file at any depth, and the submodules. Git knows no others.
    submodules: frozenset[str]  # Those that are not checked out, and whose files are thus unknown.
    absent: frozenset[str]  # As in Tree.

    def ignores(self, tree: Tree, folder: Path, file: Path) -> bool:
        """Tells whether a file that a search of the folder finds would never reach the controller.

        If Git has nothing in the folder, it is taken to be rendered output that is meant to be compared.
        """
        is_in_git = folder == tree.root or folder.relative_to(tree.root).as_posix() in self.folders
        return is_in_git and file.relative_to(tree.root).as_posix() not in self.names


def git_files(tree: Tree) -> GitFiles:
    lines = ["? "]  # Without Git, the root is listed as a submodule would be.
    if (tree.root / ".git").exists():
        listed = run_git(tree.root, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
        lines = listed.split("\0")[:-1]
    submodules = frozenset(missing_submodules(tree))
    names: set[str] = set()
    absent = {f"{name}/" for name in submodules}
    for mark, _, name in (line.partition(" ") for line in lines):
        if os.path.isdir(path := tree.root / name):  # noqa: PTH112 (never raises)
            inner = () if name and path.is_symlink() else tree.files(path, recursive=True)
            names.update(file.relative_to(tree.root).as_posix() for file in inner)
        elif os.path.lexists(path):
            names.add(name)
        elif mark == _SKIP_WORKTREE:
            names.add(name)
            gone = (f"{folder}/" for folder in _folders_above(name) if not os.path.lexists(tree.root / folder))
            absent.add(min(gone, key=len, default=name))
    folders = frozenset(folder for name in (*names, *absent) for folder in _folders_above(name))
    return GitFiles(frozenset(names), folders, submodules, frozenset(absent))


def _folders_above(name: str) -> Iterator[str]:
    while name := posixpath.dirname(name):
        yield name


def missing_submodules(tree: Tree) -> Iterator[str]:
    """Yields each submodule whose folder is empty."""
    with suppress(KubedriftError):  # Most repositories have no such file.
        for name in re.findall(r"(?m)^[ \t]*path *= *(.*\S)", tree.read(Path(".gitmodules")).decode(errors="replace")):
            with suppress(KubedriftError, OSError):
                if not any((folder := tree.path(name)).iterdir()):
                    yield folder.relative_to(tree.root).as_posix()
