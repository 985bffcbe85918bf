"""Expands a path or a glob pattern into files, and reads them."""

import errno
import glob
import os
import stat
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kubedrift.manifests.model import Failure
from kubedrift.objects import Source
from kubedrift.yamlio.limits import MAX_BYTES, TOO_LARGE, read_limited

_EXTENSIONS = (".yaml", ".yml", ".json")
_OWN_CONFIGURATION = ".kubedrift.yaml"


# Decides whether to read a folder's entry, given its path and whether it is a folder.
Admits = Callable[[str, bool], bool]


def is_kpt_package(path: str) -> bool:
    """Checks whether a folder is a kpt package: it has a Kptfile, or a ResourceGroup that names its inventory."""
    if not path or path == "-":
        return False
    if os.path.isfile(os.path.join(path, "Kptfile")):  # noqa: PTH113, PTH118 (pathlib raises on some errors)
        return True
    marker = os.path.join(path, "resourcegroup.yaml")  # noqa: PTH118
    found = FileFinder(recursive=False).find(marker) if os.path.isfile(marker) else ()  # noqa: PTH113
    return any(isinstance(file, File) and b"kpt.dev/" in file.data for file in found)


def _is_manifest_or_folder(path: str, is_folder: bool) -> bool:
    return is_folder or path.lower().endswith(_EXTENSIONS)


def subfolders_with_manifests(folder: str) -> list[str]:
    """Returns the subfolders that only -R would read. Hidden ones, such as .github, seldom hold manifests."""
    subfolders = glob.glob(os.path.join(glob.escape(folder), "*", ""))  # noqa: PTH118, PTH207 (pathlib lists hidden ones)
    return [
        path
        for path in sorted(map(os.path.normpath, subfolders))
        if not os.path.islink(path)  # noqa: PTH114
        and any(isinstance(found, str) for found in _walk(path, True, _is_manifest_or_folder))
    ]


class File(NamedTuple):
    path: str
    data: bytes
    is_regular: bool  # This is false for a pipe, such as the shell's <(...).


class FileFinder:
    """Finds and reads files. Each is read once, however many inputs or links lead to it."""

    def __init__(self, *, recursive: bool, admits: Admits = _is_manifest_or_folder) -> None:
        self._recursive, self._admits = recursive, admits
        self._seen: set[object] = set()

    def find(self, pattern: str) -> Iterator[File | Failure]:
        """Yields the files that a file name, folder name or glob pattern stands for."""
        paths = [pattern]
        if not os.path.lexists(pattern) and any(character in pattern for character in "*?["):
            # Go's patterns, which kubectl uses, negate a class with ^ and let * match a leading dot.
            paths = sorted(glob.glob(pattern.replace("[^", "[!"), include_hidden=True))  # noqa: PTH207
            if not paths:
                yield Failure(Source(pattern), "no file matches this pattern")
        for path in paths:
            if not os.path.isdir(path):  # noqa: PTH112 (pathlib takes "" for ".", and raises on some errors)
                yield from self._read(path)
                continue
            is_empty = True
            for found in _walk(path, self._recursive, self._admits):
                is_empty = False
                yield from [found] if isinstance(found, Failure) else self._read(found)
            if is_empty and (failure := self._empty_folder(path, is_named=path == pattern)):
                yield failure

    def _empty_folder(self, path: str, *, is_named: bool) -> Failure | None:
        """Returns the failure for a folder with no manifests. A folder that only matched a pattern may be empty."""
        message = "the folder holds no .yaml, .yml or .json file"
        if not self._recursive and any(isinstance(found, str) for found in _walk(path, True, self._admits)):
            return Failure(Source(path), f"{message}, but its subfolders do; add -R to read them")
        return Failure(Source(path), message) if is_named else None

    def _read(self, path: str) -> Iterator[File | Failure]:
        try:
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (pathlib would cost as much as the read)
                status = os.fstat(stream.fileno())
                # Some file systems have no inode numbers.
                identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
                if identity in self._seen:
                    return
                self._seen.add(identity)
                data = read_limited(stream) if status.st_size <= MAX_BYTES else None
        except OSError as error:
            yield _failure(path, error)
        else:
            yield Failure(Source(path), TOO_LARGE) if data is None else File(path, data, stat.S_ISREG(status.st_mode))


def _walk(folder: str, recursive: bool, admits: Admits) -> Iterator[str | Failure]:
    """Yields the manifest files of a folder in kubectl's order: by name, depth first.

    Links to folders are not followed.
    """
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except OSError as error:
        yield _failure(folder, error)
        return
    for entry in entries:
        path = entry.name if folder == "." else entry.path
        if entry.is_dir(follow_symlinks=False):
            if recursive and admits(path, True):
                yield from _walk(path, recursive, admits)
        elif admits(path, False) and entry.name != _OWN_CONFIGURATION:
            if entry.is_symlink() or entry.is_file():
                yield path
            else:  # Opening a named pipe would wait for ever.
                yield Failure(Source(path), "this is not a regular file")


def _failure(path: str, error: OSError) -> Failure:
    if error.errno == errno.ENOENT:
        is_link = os.path.islink(path)  # noqa: PTH114
        return Failure(Source(path), "the symbolic link leads nowhere" if is_link else "no such file or folder")
    if error.errno == errno.ELOOP:
        return Failure(Source(path), "the symbolic links form a loop")
    return Failure(Source(path), f"cannot be read: {(error.strerror or 'input error').lower()}")
