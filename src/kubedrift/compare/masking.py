"""Replaces a Secret's values with placeholders that tell nothing but whether they differ."""

import re
from typing import Any

from kubedrift.fields.paths import Path
from kubedrift.fields.values import same
from kubedrift.knowledge.kinds import SECRET
from kubedrift.knowledge.tools import HELM_RECORD_KIND, HELM_RECORD_PREFIX
from kubedrift.objects import ABSENT, Object, dig

HIDDEN = "***"
HIDDEN_BEFORE = "*** (before)"
HIDDEN_AFTER = "*** (after)"

# A list of what may be shown, so that a field that nobody thought of stays hidden.
# Annotations are not on it: tools copy whole manifests and checksums into them.
_PUBLIC_FIELDS = frozenset({"apiVersion", "kind", "type", "immutable"})
_PUBLIC_METADATA = frozenset({"name", "generateName", "namespace", "labels", "finalizers", "ownerReferences"})
_NAMED_MAPS = ((), ("data",), ("stringData",), ("metadata",), ("metadata", "annotations"))
_KEY = re.compile(r"[-._/A-Za-z0-9]+")


def is_confidential(kind: str, name: str) -> bool:
    """Whatever the group: a Secret with a mistyped apiVersion holds the same values."""
    return kind == SECRET[1] or (kind == HELM_RECORD_KIND and name.startswith(HELM_RECORD_PREFIX))


def holds_secrets(body: Object) -> bool:
    return is_confidential(body["kind"], body["metadata"]["name"])


def misshapen_key(secret: Object) -> tuple[str, ...] | None:
    """Where a key cannot be one. Keys are shown, and `{password:hunter2}`, for want of a space, is all key."""
    for path in _NAMED_MAPS:
        keys = dig(secret, *path)
        for key in keys if isinstance(keys, dict) else ():
            if not _KEY.fullmatch(key):
                return (*path, key)
    return None


def is_secret_path(path: Path) -> bool:
    if path[:1] == ("metadata",):
        return len(path) > 1 and path[1] not in _PUBLIC_METADATA
    return bool(path) and path[0] not in _PUBLIC_FIELDS


def mask_pair(live: Any, desired: Any, path: Path = ()) -> tuple[Any, Any]:
    """Masks the two sides of a Secret, or of the part of one at `path`. Either may be ABSENT."""
    sides = (live, desired)
    is_container = len(path) < (3 if path[:1] == ("metadata",) else 2)
    if is_container and all(isinstance(side, dict) or side is ABSENT for side in sides):
        maps: list[Object] = [{} if side is ABSENT else side for side in sides]
        pairs = {k: mask_pair(maps[0].get(k, ABSENT), maps[1].get(k, ABSENT), (*path, k)) for k in maps[0] | maps[1]}
        before, after = (
            side if side is ABSENT else {name: pairs[name][index] for name in side} for index, side in enumerate(sides)
        )
        return before, after
    if not is_secret_path(path):
        return sides
    if live is ABSENT or desired is ABSENT or same(live, desired):
        return (live if live is ABSENT else HIDDEN), (desired if desired is ABSENT else HIDDEN)
    return HIDDEN_BEFORE, HIDDEN_AFTER
