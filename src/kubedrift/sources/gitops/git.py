"""Runs the user's `git`. Nothing here writes into a work tree, and no hook or filter of a repository runs."""

from pathlib import Path


def work_tree_of(path: str) -> Path | None:
    """Returns the resolved root of the work tree that holds `path`, which need not exist."""
    raise NotImplementedError


def commit_of(repository: Path, revision: str) -> str | None:
    """Returns the commit that a revision names, or None if the repository has none such."""
    raise NotImplementedError


def export(repository: Path, commit: str, into: Path) -> None:
    """Writes a commit's files into an empty folder, with its symbolic links as they are."""
    raise NotImplementedError
