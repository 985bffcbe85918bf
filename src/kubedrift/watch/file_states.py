"""Notices when the local files of some sources, or the configuration file, have changed.

It polls the file system. Notifications follow inodes, so they miss the swap of a symbolic link, which is how a mounted
ConfigMap and git-sync publish, and network file systems send none.
"""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from kubedrift.config import FILE_NAME
from kubedrift.sources.manifest_set import LocalPath

_CURRENT_VERSION = "..data"
_SOURCES = (
    ".yaml", ".yml", ".json", ".tpl", ".gotmpl", ".env", ".properties", ".sourceignore", "kptfile", "kustomization",
)  # fmt: skip

FileStates = dict[str, tuple[int, ...] | None]


def with_volumes_pinned(names: Iterable[str]) -> list[str]:
    """Replaces a mounted ConfigMap's folder with the link to its current version.

    Otherwise -R would walk into its dated folders, of which there are two during an update.
    """
    links = ((name, Path(name, _CURRENT_VERSION)) for name in names)
    return [str(link) if os.path.islink(link) else name for name, link in links]  # noqa: PTH114


def reads_a_stream(paths: Iterable[LocalPath]) -> bool:
    """Tells whether a path is standard input or a pipe, which can be read only once."""
    names = (local.path for local in paths)
    return any(name == "-" or (os.path.exists(name) and Path(name).is_fifo()) for name in names)  # noqa: PTH110


def file_states(watched: Iterable[LocalPath], config: str | None) -> FileStates:
    """Returns each file's inode, size and times, so that two results differ if a file has changed."""
    here = Path.cwd()
    paths = [config] if config else [str(folder / FILE_NAME) for folder in (here, *here.parents)]
    for name, recursive in watched:
        for path in {name, *glob.glob(name.replace("[^", "[!"), include_hidden=True)}:  # noqa: PTH207
            paths += _files_in(path, recursive=recursive)
    return {path: _state(path) for path in paths}


def _files_in(path: str, *, recursive: bool) -> Iterator[str]:
    if not os.path.isdir(path):  # noqa: PTH112 (pathlib raises on some errors)
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if recursive and name != ".git"]
        # A log that is written beside the manifests, perhaps our own, must not count as a change.
        yield from (f"{folder}{os.sep}{name}" for name in files if name.lower().endswith(_SOURCES))


def _state(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib would cost as much as the call)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
