"""The rules for Secrets: which objects count as one, how values are masked, and how `stringData` maps to `data`."""

import base64
import re
from collections.abc import Sequence
from typing import Any, TypeVar

from kubedrift.fields.paths import Path
from kubedrift.fields.values import same
from kubedrift.knowledge.kinds import SECRET
from kubedrift.knowledge.tools import HELM_RECORD_KIND, HELM_RECORD_PREFIX
from kubedrift.objects import ABSENT, Object, annotations_of, dig, kind_of

_Step = TypeVar("_Step")

HIDDEN = "***"
HIDDEN_BEFORE = "*** (before)"
HIDDEN_AFTER = "*** (after)"

# Only these fields are shown, so that any unexpected field is masked.
# Annotations are masked because tools copy whole manifests and checksums into them.
_PUBLIC_FIELDS = frozenset({"apiVersion", "kind", "type", "immutable"})
_PUBLIC_METADATA = frozenset({"name", "generateName", "namespace", "labels", "finalizers", "ownerReferences"})
_NAMED_MAPS = ((), ("data",), ("stringData",), ("metadata",), ("metadata", "annotations"))
_KEY = re.compile(r"[-._/A-Za-z0-9]+")


def is_confidential(kind: str, name: str) -> bool:
    """Tells whether an object's values must be masked. The group is ignored, since an apiVersion may be mistyped."""
    return kind == SECRET[1] or (kind == HELM_RECORD_KIND and name.startswith(HELM_RECORD_PREFIX))


def holds_secrets(body: Object) -> bool:
    """Tells whether the values of `body` must be masked."""
    return is_confidential(body["kind"], body["metadata"]["name"])


def invalid_key(secret: Object) -> tuple[str, ...] | None:
    """Returns the path of a key that is not valid, if there is one.

    Reports show keys, and in `{password:hunter2}` the missing space makes the value a part of the key.
    """
    for path in _NAMED_MAPS:
        keys = dig(secret, *path)
        for key in keys if isinstance(keys, dict) else ():
            if not _KEY.fullmatch(key):
                return (*path, key)
    return None


def is_secret_path(path: Path) -> bool:
    """Tells whether the value at `path` in a Secret must be masked."""
    if path[:1] == ("metadata",):
        return len(path) > 1 and path[1] not in _PUBLIC_METADATA
    return bool(path) and path[0] not in _PUBLIC_FIELDS


def mask_pair(live: Any, desired: Any, path: Path = ()) -> tuple[Any, Any]:
    """Masks the live and desired forms of a Secret, or of the part of one at `path`. Either may be ABSENT."""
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


def is_secret_data(body: Object, path: Path) -> bool:
    """Tells whether `path` leads into a Secret's `data`, which is base64 and can also be written as `stringData`."""
    return path[0] == "data" and kind_of(body) == SECRET


def as_string_data(path: Sequence[_Step]) -> tuple[str | _Step, ...]:
    """Returns the `stringData` spelling of a path into `data`."""
    return "stringData", *path[1:]


def fold_string_data(body: Object) -> Object:
    """Moves a Secret's `stringData` into `data`, as the server does. Values of a wrong type are left for validation."""
    texts, data = body.get("stringData"), body.get("data") or {}
    if not (isinstance(texts, dict) and isinstance(data, dict) and kind_of(body) == SECRET):
        return body
    if not all(text is None or isinstance(text, str) for text in texts.values()):
        return body
    encoded = {key: base64.b64encode((text or "").encode(errors="replace")).decode() for key, text in texts.items()}
    return {**{name: value for name, value in body.items() if name != "stringData"}, "data": data | encoded}


def redact_secret(secret: Object, values_from: Object | None = None) -> Object:
    """Keeps the keys of a Secret's data and annotations, and blanks their values.

    With `values_from`, each key gets that object's value in place of a blank, so that the two compare by key alone.
    """
    data, annotations = dig(values_from, "data"), annotations_of(values_from)
    redacted = {**secret, "metadata": {**secret["metadata"]}}
    if secret.get("data"):
        redacted["data"] = {key: dig(data, key) or "" for key in secret["data"]}
    if annotations_of(secret):
        redacted["metadata"]["annotations"] = {key: annotations.get(key) or "" for key in annotations_of(secret)}
    return redacted
