"""Tells which files source-controller leaves out of an artifact."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from kubedrift.knowledge.flux import ALWAYS_IGNORED, IGNORE_FILE, IGNORED_BY_DEFAULT
from kubedrift.sources.gitops.tree import Tree


class SourceIgnore:
    """Applies the .sourceignore files of a tree, and then a source's `spec.ignore`.

    The last pattern that matches a file or any of its folders decides. Unlike in Git, a file can thus be brought back
    from a folder that is ignored.
    """

    def __init__(self, tree: Tree, own_patterns: str) -> None:
        self._tree, self._own = tree, _patterns(own_patterns.splitlines())
        self._of_folder = cache(self._read)

    def excludes(self, path: Path) -> bool:
        inside = path.relative_to(self._tree.root)
        name = inside.as_posix() + ("/" if path.is_dir() else "")
        if (verdict := _verdict(self._own, name)) is not None:
            return verdict
        for folder in inside.parents:
            below = name.removeprefix(f"{folder.as_posix()}/") if folder.parts else name
            if (verdict := _verdict(self._of_folder(folder), below)) is not None:
                return verdict
        return bool(_verdict(_ALWAYS, name) or (_verdict(_BY_DEFAULT, name) and not self._has_patterns))

    @cached_property
    def _has_patterns(self) -> bool:
        files = (path for path in self._tree.files(self._tree.root, recursive=True) if path.name == IGNORE_FILE)
        return bool(self._own) or any(self._of_folder(path.parent.relative_to(self._tree.root)) for path in files)

    def _read(self, folder: Path) -> list[tuple[re.Pattern[str], bool]]:
        path = self._tree.root / folder / IGNORE_FILE
        return _patterns(self._tree.read(path).decode(errors="replace").splitlines()) if path.is_file() else []


def _patterns(lines: Iterable[str]) -> list[tuple[re.Pattern[str], bool]]:
    """Returns each pattern with whether it excludes. One that is not valid matches nothing, as in Flux."""
    found = []
    for line in lines:
        # Each pattern of Flux also matches what is below a match, which pathspec leaves out after `folder/*`.
        for text in (line, f"{line.rstrip()}/**") if line.rstrip().endswith("/*") else (line,):
            try:
                patterns = GitIgnoreSpec.from_lines([text]).patterns
            except (ValueError, re.error):
                continue
            found += [(item.regex, item.include) for item in patterns if item.regex and item.include is not None]
    return found


def _verdict(patterns: list[tuple[re.Pattern[str], bool]], name: str) -> bool | None:
    return next((excludes for regex, excludes in reversed(patterns) if regex.search(name)), None)


_ALWAYS, _BY_DEFAULT = _patterns(ALWAYS_IGNORED), _patterns(IGNORED_BY_DEFAULT)
