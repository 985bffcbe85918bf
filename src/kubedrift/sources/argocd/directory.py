"""Reads a source that is a plain directory."""

import os
from collections.abc import Iterator
from pathlib import Path

from kubedrift.knowledge.argocd import SKIP_FILE
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, Source
from kubedrift.sources.gitops.git_files import GitFiles
from kubedrift.sources.gitops.regexes import go_glob
from kubedrift.sources.gitops.tree import Tree

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
_JSONNET = ".jsonnet"
_MANIFEST_SIGNS = (b"apiVersion:", b"kind:", b"metadata:")


def read_directory(
    tree: Tree, folder: Path, options: Object, in_git: GitFiles, notes: list[str]
) -> Iterator[Manifest | Failure]:
    """Leaves out the files that Git ignores, such as the clear text beside a SealedSecret, and says so in `notes`."""
    ignored = []
    is_included, is_excluded = go_glob(options.get("include") or "*"), go_glob(options.get("exclude", ""))
    for path in tree.files(folder, recursive=options.get("recurse", False)):
        relative = path.relative_to(folder).as_posix()
        if not (relative.endswith((*MANIFEST_SUFFIXES, _JSONNET)) or options.get("disableExtensionFilter")):
            continue
        if is_excluded(relative) or not is_included(relative):
            continue
        if in_git.ignores(tree, folder, path):
            ignored.append(tree.shown(path))
            continue
        # Argo CD skips a link that leads nowhere.
        if not os.path.exists(tree.path(path)) or SKIP_FILE in (data := tree.read(path)):  # noqa: PTH110 (never raises)
            continue
        if relative.endswith(_JSONNET):
            yield Failure(Source(tree.shown(path)), "Jsonnet is code, which kubedrift does not run")
            continue
        entries = list(parse(data, tree.shown(path)))
        # A YAML file that has no object, and does not look like a manifest, is taken for something else.
        is_meant = relative.endswith(".json") or all(sign in data for sign in _MANIFEST_SIGNS)
        if is_meant or any(isinstance(entry, Manifest) for entry in entries):
            yield from entries
    if ignored:
        more = f" and {len(ignored) - 1} more" if ignored[1:] else ""
        notes.append(f"left out {ignored[0]}{more}, which Git ignores")
