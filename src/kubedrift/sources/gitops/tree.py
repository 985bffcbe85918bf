"""A repository's files at one revision. They are not trusted, so no path or link may lead out of them."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.yamlio.limits import read_file


class Tree(NamedTuple):
    root: Path  # It is resolved, and nothing may write below it.
    label: str = ""  # Names the repository and revision for people. It is empty for the work tree.
    commit: str | None = None  # For the work tree, this is HEAD.
    shown_root: Path | None = None  # For a copy of the work tree at another revision, this is the work tree's root.
    # What Git has and this folder lacks, by its name from the root. A folder's name ends with a slash. To ask for any
    # of it is an error, since it would otherwise seem to have been removed.
    absent: frozenset[str] = frozenset()

    def path(self, *parts: str | Path) -> Path:
        """Joins and resolves the parts, from the root. Raises KubedriftError if the result lies outside.

        A part that is an absolute path replaces those before it. The result need not exist.
        """
        joined = self.root.joinpath(*parts)
        if "\0" in str(joined):
            raise KubedriftError("a path has a null character in it")
        resolved = Path(os.path.realpath(joined))
        if not resolved.is_relative_to(self.root):
            raise KubedriftError(f"{self._as_written(joined)} leads outside the repository")
        if any(part.lower() == ".git" for part in resolved.relative_to(self.root).parts):
            raise KubedriftError(f"{self._as_written(joined)} leads into .git, which is outside the repository's files")
        # `realpath` gives up at a loop of links, and leaves the rest of the path unresolved.
        if os.path.realpath(resolved) != str(resolved) or os.path.islink(resolved):  # noqa: PTH114 (never raises)
            raise KubedriftError(f"{self._as_written(joined)} is a loop of symbolic links")
        for name in self.absent:
            if f"{resolved}/".startswith(f"{self.root / name}/"):
                raise self._not_checked_out(name)
        return resolved

    def require_whole(self, folder: Path, *, recursive: bool) -> None:
        """Raises KubedriftError if the folder lacks a file that Git has in it."""
        for name in sorted(self.absent):
            path = self.root / name
            if path.is_relative_to(folder) if recursive else path.parent == folder and not name.endswith("/"):
                raise self._not_checked_out(name)

    def files(self, folder: Path, *, recursive: bool) -> Iterator[Path]:
        """Yields a folder's files in the order of Go's filepath.Walk, without .git.

        A link to a file is yielded under its own name, wherever it leads, so read each through `path` or `read`. A link
        to a folder is not followed.
        """
        self.require_whole(folder, recursive=recursive)
        try:
            with os.scandir(self.path(folder)) as found:
                entries = sorted(found, key=lambda entry: os.fsencode(entry.name))
        except OSError as error:
            raise self._unreadable(folder, error) from None
        for entry in entries:
            path = folder / entry.name
            if entry.name.lower() == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                if recursive:
                    yield from self.files(path, recursive=True)
            elif entry.is_file(follow_symlinks=False) or (entry.is_symlink() and not os.path.isdir(path)):  # noqa: PTH112
                yield path

    def read(self, path: Path) -> bytes:
        """Returns a file's content. Raises KubedriftError if it lies outside or cannot be read."""
        try:
            return read_file(self.path(path))
        except OSError as error:
            raise self._unreadable(path, error) from None

    def shown(self, path: Path) -> str:
        """Names a file for a report. One of the work tree is named from the working folder, as with -f."""
        inside = os.path.relpath(self.root / path, self.root)
        if self.label:
            return f"{self.label}//{inside}"
        return os.path.relpath((self.shown_root or self.root) / inside)

    def _as_written(self, path: Path) -> str:
        return self.shown(path) if path.is_relative_to(self.root) else str(path)

    def _not_checked_out(self, name: str) -> KubedriftError:
        return KubedriftError(
            f"{self.shown(Path(name))} is in Git and is not checked out; "
            "get it with `git submodule update --init` or `git sparse-checkout add`"
        )

    def _unreadable(self, path: Path, error: OSError) -> KubedriftError:
        return KubedriftError(f"{self.shown(path)} cannot be read: {(error.strerror or 'input error').lower()}")
