"""Tells when the local files of a job have changed.

It asks the file system again and again. Notifications follow inodes, so they miss the swap of a symbolic link, which
is how a mounted ConfigMap and git-sync publish, and network file systems send none.
"""

import glob
import os
from collections.abc import Iterator
from os import fspath
from pathlib import Path

from kubedrift.manifests.files import is_kpt_package
from kubedrift.plan.config import FILE_NAME
from kubedrift.plan.job import Job

_CURRENT_VERSION = "..data"
_SOURCES = (".yaml", ".yml", ".json", ".tpl", ".env", ".properties", "kptfile", "kustomization")

Stamps = dict[str, tuple[int, ...] | None]


def with_volumes_pinned(job: Job) -> Job:
    """-R would walk into the dated folders of a mounted ConfigMap, of which there are two during an update."""
    if not job.recursive:
        return job
    links = ((name, Path(name, _CURRENT_VERSION)) for name in job.files)
    return job._replace(files=[link if os.path.islink(link) else name for name, link in links])  # noqa: PTH114


def reads_a_stream(job: Job) -> bool:
    """Standard input and pipes can be read only once."""
    return any(name == "-" or (os.path.exists(name) and Path(name).is_fifo()) for name in job.files)  # noqa: PTH110


def stamps_of(job: Job) -> Stamps:
    return {path: _stamp(path) for path in _paths(job)}


def _paths(job: Job) -> Iterator[str]:
    for name in (fspath(file) for file in job.files):
        for path in {name, *glob.glob(name.replace("[^", "[!"), include_hidden=True)}:  # noqa: PTH207
            yield from _files_in(path, deep=job.recursive or is_kpt_package(path))
    for folder in filter(None, (job.kustomize, job.chart)):
        yield from _files_in(fspath(folder), deep=True)
    for flag in job.helm_flags:
        if flag.startswith(("--values=", "--set-file=")):
            yield from (part.rpartition("=")[2] for part in flag.split(","))
    if job.config:
        yield fspath(job.config)
    else:
        here = Path.cwd()
        yield from (str(folder / FILE_NAME) for folder in (here, *here.parents))


def _files_in(path: str, *, deep: bool) -> Iterator[str]:
    if not os.path.isdir(path):  # noqa: PTH112 (pathlib raises on some errors)
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if deep and name != ".git"]
        # A log that is written beside the manifests, perhaps our own, must not count as a change.
        yield from (f"{folder}{os.sep}{name}" for name in files if name.lower().endswith(_SOURCES))


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib would cost as much as the call)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
