"""A repository's files at one revision. They are not trusted, so no path or link may lead out of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Tree(NamedTuple):
    root: Path  # It is resolved, and nothing may write below it.
    label: str = ""  # Names the repository and revision for people. It is empty for the work tree.
    commit: str | None = None  # For the work tree, this is HEAD.

    def path(self, *parts: str | Path) -> Path:
        """Joins and resolves the parts, from the root. Raises KubedriftError if the result lies outside."""
        raise NotImplementedError

    def files(self, folder: Path, *, recursive: bool) -> Iterator[Path]:
        """Yields a folder's files in the order of Go's filepath.Walk, without .git."""
        raise NotImplementedError

    def shown(self, path: Path) -> str:
        """Names a file for a report. One of the work tree is named from the working folder, as with -f."""
        raise NotImplementedError
