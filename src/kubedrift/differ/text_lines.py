"""Finds the line of a change inside a long text, such as a configuration file in a ConfigMap."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from kubedrift.results import Change
from kubedrift.yamlio.limits import read_file
from kubedrift.yamlio.reader import encoding_of


def with_own_line(change: Change, live: str, desired: str) -> Change:
    """Points a change at the first line that differs, if its file has the desired text line by line.

    It looks at the file itself, so that this also works for what kustomize, Flux or a chart has copied from it.
    """
    if not (change.source and change.source.line):
        return change
    old, new = live.split("\n"), desired.removesuffix("\n").split("\n")
    # A block starts below its key. A file that a generator has read starts on the very line.
    starts = (change.source.line + 1, change.source.line)
    written = _lines_of(Path(change.source.file))
    start = next((start for start in starts if _is_copy(written[start - 1 : start - 1 + len(new)], new)), None)
    if start is None:
        return change
    offset = next((index for index, line in enumerate(new) if [line] != old[index : index + 1]), len(new) - 1)
    return replace(change, source=replace(change.source, line=start + offset), first_line=start)


def _is_copy(written: list[str], lines: list[str]) -> bool:
    """Most lines must agree, and not all, since variables may have been substituted in some."""
    alike = [one.strip() == other.strip() for one, other in zip(written, lines, strict=False) if other.strip()]
    return len(written) == len(lines) and 2 * sum(alike) > len(alike)


def _lines_of(file: Path) -> list[str]:
    """Returns no lines for input that is no regular file, such as a pipe."""
    try:
        return _read(file, file.stat().st_ctime_ns) if file.is_file() else []
    except (OSError, ValueError):
        return []


@lru_cache(maxsize=4)
def _read(file: Path, _changed_at: int) -> list[str]:
    data = read_file(file)
    return data.decode(encoding_of(data), "replace").split("\n")
