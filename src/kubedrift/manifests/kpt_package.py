"""Reads a kpt package as `kpt live apply` does: every YAML file below it that its .krmignore does not name."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from kubedrift.manifests.files import FileFinder
from kubedrift.manifests.load import parse_file
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Source


def load_package(folder: str) -> Iterator[Manifest | Failure]:
    """The objects, with the Kptfiles among them. Subpackages are deployed with their parent."""
    try:
        is_ignored = _ignore_rules(Path(folder, ".krmignore"))
    except (OSError, ValueError):
        yield Failure(Source(str(Path(folder, ".krmignore"))), "cannot be read as a list of patterns")
        return

    def admits(path: str, is_folder: bool) -> bool:
        relative = Path(os.path.relpath(path, folder))
        if relative.name == "Kptfile" and not is_folder:
            return len(relative.parts) == 1  # Only the root's can name the inventory.
        is_yaml = relative.suffix in (".yaml", ".yml")
        return (is_folder or is_yaml) and not is_ignored(relative.as_posix() + ("/" if is_folder else ""))

    for found in FileFinder(recursive=True, admits=admits).find(folder):
        yield from parse_file(found)


def _ignore_rules(path: Path) -> Callable[[str], bool]:
    if not path.exists():
        return lambda _: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(path.read_text("utf-8-sig").splitlines()).match_file
