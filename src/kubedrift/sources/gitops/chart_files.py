"""Reads a chart's files into memory, from a repository's folder or from an archive, as Helm's loader would."""

import io
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from kubedrift.errors import KubedriftError
from kubedrift.objects import Object
from kubedrift.shapes import ListOf, Map, OrNull, shape_error
from kubedrift.sources.gitops.tree import Tree
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents

ChartFiles = Mapping[str, bytes]
"""Each file's content, by its path in the chart. Packed subcharts are unpacked."""

Exclusion = Callable[[Path], bool] | None  # Tells which files of a repository its controller leaves out.

MAX_CHART_BYTES = 100 * 2**20  # This is Helm's own limit.
MAX_SUBCHART_DEPTH = 10
_MAX_ENTRIES = 20_000
_PACKED_SUBCHART = re.compile(r"(?:charts/[^/]+/)*charts/[^/_.][^/]*\.tgz")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_DEPENDENCIES = Map(may_have={"dependencies": OrNull(ListOf(Map({"name": str}, {"repository": OrNull(str)})))})


class _Budget:
    """Ends the reading of a chart that links or archives have made endless."""

    def __init__(self) -> None:
        self._bytes, self._entries = MAX_CHART_BYTES, _MAX_ENTRIES

    def spend(self, size: int) -> None:
        self._bytes, self._entries = self._bytes - size, self._entries - 1
        if self._bytes < 0 or self._entries < 0:
            raise KubedriftError(f"the chart has more than {MAX_CHART_BYTES >> 20} MiB or {_MAX_ENTRIES:,} files")


def read_chart(tree: Tree, path: Path, is_excluded: Exclusion) -> ChartFiles:
    """Reads a chart's folder or archive. Raises KubedriftError if a link leads out of the tree."""
    real, budget = tree.path(path), _Budget()
    if real.is_file():
        return read_archive(tree.read(real))
    if not tree.path(real, "Chart.yaml").is_file():
        why = "has no Chart.yaml" if real.exists() else "does not exist"
        raise KubedriftError(f"the chart {tree.shown(real)} {why}")
    listed = tree.read(real / ".helmignore") if tree.path(real, ".helmignore").is_file() else b""
    lines = map(str.strip, listed.removeprefix(_BYTE_ORDER_MARK).decode(errors="replace").splitlines())
    rules = ["templates/.?*", *(line for line in lines if line and not line.startswith("#"))]
    found = _walk(tree, (real,), "", rules, budget)
    return _unpacked((file for file in found if not (is_excluded and is_excluded(real / file[0]))), budget, 0)


def read_archive(data: bytes) -> ChartFiles:
    budget = _Budget()
    files = _unpacked(_members(data, budget), budget, 0)
    if "Chart.yaml" not in files:
        raise KubedriftError("the chart's archive has no Chart.yaml")
    return files


def map_in(files: ChartFiles, name: str) -> Object:
    """Reads one of a chart's YAML files, which must hold a map. A missing file is an empty map."""
    return read_map(files.get(name, b""), name)


def read_map(data: bytes | str, name: str) -> Object:
    """Reads the first document of a file of values. As in Helm, the last of two equal keys wins."""
    document = next(read_documents(data, name), None)
    if isinstance(document, ReadError):
        raise document
    value = document.value if document else None
    if not isinstance(value, dict | None):
        raise KubedriftError(f"{name} does not hold a map")
    return value or {}


def dependencies_in(files: ChartFiles, *names: str) -> list[Object]:
    """Returns the dependencies that the first of these files to have any lists."""
    for name in names:
        if wrong := shape_error(content := map_in(files, name), _DEPENDENCIES):
            raise KubedriftError(f"{name}: {'.'.join(map(str, wrong.path))}: {wrong.reason}")
        if content.get("dependencies"):
            return list(content["dependencies"])
    return []


def _walk(
    tree: Tree, folders: tuple[Path, ...], prefix: str, rules: list[str], budget: _Budget
) -> Iterator[tuple[str, bytes]]:
    """Yields the files below the last of `folders`. The others are the folders through which it was reached."""
    try:
        paths = sorted(folders[-1].iterdir())
    except OSError as error:
        raise KubedriftError(f"{tree.shown(folders[-1])} cannot be read: {error.strerror}") from None
    for path in paths:
        name = prefix + path.name
        if path.name == ".git" or _is_ignored(name, rules, is_folder=path.is_dir()):
            continue
        real = tree.path(path) if path.is_symlink() else path
        if real in folders:
            raise KubedriftError(f"{tree.shown(path)} is a loop of symbolic links")
        if real.is_dir():
            budget.spend(0)
            yield from _walk(tree, (*folders, real), f"{name}/", rules, budget)
        elif real.is_file():
            budget.spend(real.stat().st_size)
            yield name, tree.read(real)


def _is_ignored(name: str, rules: list[str], *, is_folder: bool) -> bool:
    """Applies .helmignore. Unlike in Git, a rule that starts with `!` ignores all that it does not match."""
    for rule in rules:
        pattern = rule.removeprefix("!").removesuffix("/")
        parts = pattern.removeprefix("/").replace("[^", "[!").split("/")
        steps = name.split("/") if "/" in pattern else name.split("/")[-1:]
        fits = len(parts) == len(steps) and all(map(fnmatchcase, steps, parts))
        if (fits and (is_folder or not rule.endswith("/"))) != rule.startswith("!"):
            return True
    return False


def _members(data: bytes, budget: _Budget) -> Iterator[tuple[str, bytes]]:
    """Yields an archive's regular files, without the name of its top folder."""
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            for member in archive:
                budget.spend(member.size)
                parts = PurePosixPath(member.name.replace("\\", "/")).parts
                if ".." in parts or member.name.startswith("/"):
                    raise KubedriftError("the chart's archive has a path that leads outside it")
                if member.isfile() and len(parts) > 1 and (content := archive.extractfile(member)):
                    yield "/".join(parts[1:]), content.read()
    except (tarfile.TarError, OSError, EOFError, zlib.error):
        raise KubedriftError("the chart's archive is damaged, or is no .tgz file") from None


def _unpacked(found: Iterator[tuple[str, bytes]], budget: _Budget, depth: int) -> dict[str, bytes]:
    if depth > MAX_SUBCHART_DEPTH:
        raise KubedriftError(f"subcharts are nested more than {MAX_SUBCHART_DEPTH} deep")
    files: dict[str, bytes] = {}
    for name, data in found:
        if _PACKED_SUBCHART.fullmatch(name):
            inner = _unpacked(_members(data, budget), budget, depth + 1)
            files |= {f"{name.removesuffix('.tgz')}/{path}": content for path, content in inner.items()}
        else:
            files[name] = data.removeprefix(_BYTE_ORDER_MARK)
    return files
