"""Patches a source with the `.argocd-source` files in its folder."""

import os
from pathlib import Path
from typing import Any

from kubedrift.errors import KubedriftError
from kubedrift.objects import Object
from kubedrift.shapes import ListOf, Map, Shape
from kubedrift.sources.argocd.application import SOURCE, checked
from kubedrift.sources.gitops.tree import Tree
from kubedrift.yamlio.reader import read_one

_NOT_OVERRIDDEN = ("repoURL", "path", "chart", "targetRevision")


def with_overrides(source: Object, tree: Tree, folder: Path, instance: str) -> Object:
    for name in (".argocd-source.yaml", f".argocd-source-{instance}.yaml"):
        if os.path.isfile(path := tree.path(folder, name)):  # noqa: PTH113 (never raises)
            shown = tree.shown(path)
            patch = _respelled(read_one(tree.read(path), shown).value or {}, SOURCE)
            if not isinstance(patch, dict):
                raise KubedriftError(f"{shown} does not hold a map")
            allowed = {key: value for key, value in patch.items() if key not in _NOT_OVERRIDDEN}
            source = checked(_merge_patched(source, allowed), SOURCE, shown)
    return source


def _respelled(value: Any, shape: Shape) -> Any:
    """Gives field names their proper case. Go reads them in any case, so `forcestring` works in these files."""
    if isinstance(shape, ListOf) and isinstance(value, list):
        return [_respelled(item, shape.items) for item in value]
    if not (isinstance(shape, Map) and isinstance(value, dict)):
        return value
    fields = shape.needs | shape.may_have
    proper = {name.lower(): name for name in fields}
    renamed: Object = {proper.get(name.lower()) or name: inner for name, inner in value.items()}
    return {name: _respelled(inner, fields.get(name, object)) for name, inner in renamed.items()}


def _merge_patched(value: Any, patch: Any) -> Any:
    """Applies a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    old = value if isinstance(value, dict) else {}
    new = {key: _merge_patched(old.get(key), item) for key, item in patch.items() if item is not None}
    return {key: item for key, item in old.items() if key not in patch} | new
