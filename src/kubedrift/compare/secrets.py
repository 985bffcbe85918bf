"""The rules for Secrets: which objects count as one, how values are masked, and how `stringData` maps to `data`."""

import base64
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import zip_longest
from typing import Any, TypeVar

from kubedrift.fields.paths import Path
from kubedrift.fields.values import same, strings_in
from kubedrift.knowledge.kinds import SECRET
from kubedrift.knowledge.tools import HELM_RECORD_KIND, HELM_RECORD_PREFIX
from kubedrift.objects import ABSENT, Object, annotations_of, dig, kind_of

_Step = TypeVar("_Step")

HIDDEN = "***"
HIDDEN_BEFORE = "*** (before)"
HIDDEN_AFTER = "*** (after)"
EMPTY = "(empty)"

# Only these fields are shown, so that any unexpected field is masked.
# Annotations are masked because tools copy whole manifests and checksums into them.
_PUBLIC_FIELDS = frozenset({"apiVersion", "kind", "type", "immutable"})
_PUBLIC_METADATA = frozenset({"name", "generateName", "namespace", "labels", "finalizers", "ownerReferences"})
_NAMED_MAPS = ((), ("data",), ("stringData",), ("metadata",), ("metadata", "annotations"))
_KEY = re.compile(r"[-._/A-Za-z0-9]+")
_VALUE_MAPS = ("data", "stringData")
_MISSPELT = 0.8  # A kind is taken for a misspelling of Secret if it is more similar than this.
# Text holds a Secret if it has both of these, as YAML or as JSON.
_KIND_IN_TEXT = r"""(?im)(?:^[ \t-]*|[{,"]\s*)["']?kind["']?: *["']?secrets?["']?[ \t]*(?:[,}#\r]|$)"""
_DATA_IN_TEXT = r"""\b(?:data|stringData)["']?:"""
_REDACTED_TEXT = "kind: Secret\ndata: {}\n"  # It takes the place of such text in a snapshot, and is such text itself.


def is_confidential(kind: str, name: str) -> bool:
    """Tells whether an object's values must be masked. The group is ignored, since an apiVersion may be mistyped."""
    return kind.lower() == "secret" or (kind == HELM_RECORD_KIND and name.startswith(HELM_RECORD_PREFIX))


def is_secret(body: Object) -> bool:
    """Tells whether all the values of `body` must be masked, as for a Secret whose kind may be misspelt."""
    if is_confidential(body["kind"], body["metadata"]["name"]):
        return True
    return "." not in body["apiVersion"] and ("stringData" in body or _resembles_secret(body["kind"]))


def holds_secrets(body: Object, live: Object | None = None) -> bool:
    """Tells whether the object is a Secret, or has one embedded in it or in its live form."""
    if is_secret(body):
        return True
    # Of the built-in kinds, only a ConfigMap has fields that are meant for content of any kind.
    if ("." not in body["apiVersion"] or ".k8s.io/" in body["apiVersion"]) and body["kind"] != "ConfigMap":
        return False
    return "ecret" in repr(sides := [body, live]).lower() and any(_embedded_secrets(sides))


def names_secret_kind(kind: Any) -> bool:
    """Tells whether the kind of an embedded object is Secret, in any case and also in the plural."""
    return isinstance(kind, str) and kind.lower() in ("secret", "secrets")


@lru_cache(maxsize=256)
def _resembles_secret(kind: str) -> bool:
    return SequenceMatcher(None, kind.lower(), "secret").ratio() > _MISSPELT


def _is_embedded_secret(value: Any) -> bool:
    """Tells whether the value is a Secret, or text with one in it. A reference to a Secret has no data."""
    if isinstance(value, str):
        if "ecret" not in value:
            return False
        # The text may itself be quoted inside JSON, as it is in the last-applied annotation.
        text = re.sub(r"\\+(.?)", lambda escape: "\n" if escape[1] in "nr" else escape[1], value)
        return bool(re.search(_KIND_IN_TEXT, text) and re.search(_DATA_IN_TEXT, text))
    return isinstance(value, dict) and names_secret_kind(value.get("kind")) and any(map(value.get, _VALUE_MAPS))


def _embedded_secrets(value: Any) -> Iterator[Any]:
    if _is_embedded_secret(value):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _embedded_secrets(inner)


def is_embedded_value(path: Path) -> bool:
    """Tells whether the value at `path` in an embedded Secret must be masked."""
    return path[0] in _VALUE_MAPS or path[:2] == ("metadata", "annotations")


def mask_embedded(live: Any, desired: Any) -> tuple[Any, Any]:
    """Masks the Secrets that are embedded in two forms of a value. Either may be ABSENT."""
    return _mask_side(live, desired, 0), _mask_side(desired, live, 1)


def _mask_side(value: Any, other: Any, side: int) -> Any:
    """Masks one of the two forms. `side` is 0 for the live one, and 1 for the desired one."""
    is_text = isinstance(value, str)
    if _is_embedded_secret(value) or (is_text and isinstance(other, str) and _is_embedded_secret(other)):
        sides = (other, value) if side else (value, other)
        if is_text:
            return mask_pair(*sides, ("data", ""))[side]
        live, desired = (each if isinstance(each, dict) else ABSENT for each in sides)
        return mask_pair(live, desired)[side]
    if isinstance(value, dict):
        others = other if isinstance(other, dict) else {}
        return {name: _mask_side(field, others.get(name, ABSENT), side) for name, field in value.items()}
    if isinstance(value, list):
        pairs = zip_longest(value, other[: len(value)] if isinstance(other, list) else (), fillvalue=ABSENT)
        return [_mask_side(item, other_item, side) for item, other_item in pairs]
    return value


def invalid_key(secret: Object) -> tuple[str, ...] | None:
    """Returns the path of a key that is not valid, if there is one.

    Reports show keys, and in `{password:hunter2}` the missing space makes the value a part of the key.
    """
    for body in [secret] if is_secret(secret) else _embedded_secrets(secret):
        for path in _NAMED_MAPS if body is secret else [(name,) for name in _VALUE_MAPS]:
            keys = dig(body, *path)
            for key in keys if isinstance(keys, dict) else ():
                # The key of an embedded Secret may be a template's parameter, so only the slip itself is refused.
                if not _KEY.fullmatch(key) and (body is secret or not keys[key]):
                    return (*path, key)
    return None


def is_secret_path(path: Path) -> bool:
    """Tells whether the value at `path` in a Secret must be masked."""
    if path[:1] == ("metadata",):
        return len(path) > 1 and path[1] not in _PUBLIC_METADATA
    return bool(path) and path[0] not in _PUBLIC_FIELDS


def has_mask(value: Any) -> bool:
    """Tells whether a report's value has a mask anywhere in it."""
    return any(HIDDEN in text for text in strings_in(value))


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
    if desired == "" and live != "" and path[0] in _VALUE_MAPS:
        return (live if live is ABSENT else HIDDEN_BEFORE), EMPTY
    if live is ABSENT or desired is ABSENT or same(live, desired):
        return (live if live is ABSENT else HIDDEN), (desired if desired is ABSENT else HIDDEN)
    return HIDDEN_BEFORE, HIDDEN_AFTER


def is_secret_data(body: Object, path: Path) -> bool:
    """Tells whether `path` leads into a Secret's `data`, which is base64 and can also be written as `stringData`."""
    return path[0] == "data" and kind_of(body) == SECRET


def as_string_data(path: Sequence[_Step]) -> tuple[str | _Step, ...]:
    """Returns the `stringData` spelling of a path into `data`."""
    return "stringData", *path[1:]


def encoded(text: str) -> str:
    """Returns the base64 of a text that `decoded` gave, or of any other."""
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def decoded(value: Any) -> str | None:
    """Returns the text in a value of a Secret's `data`, or None if it is not base64."""
    try:
        return base64.b64decode(value.replace("\n", ""), validate=True).decode(errors="surrogateescape")
    except (AttributeError, ValueError):
        return None


def decoded_data(body: Object) -> dict[str, str]:
    """Returns the text of each key of a Secret's `data`. Any other object has none."""
    data = body.get("data")
    if not isinstance(data, dict) or kind_of(body) != SECRET:
        return {}
    return {key: text for key, value in data.items() if (text := decoded(value)) is not None}


def fold_string_data(body: Object) -> Object:
    """Moves a Secret's `stringData` into `data`, as the server does. Values of a wrong type are left for validation."""
    texts, data = body.get("stringData"), body.get("data") or {}
    if not (isinstance(texts, dict) and isinstance(data, dict) and kind_of(body) == SECRET):
        return body
    if not all(text is None or isinstance(text, str) for text in texts.values()):
        return body
    folded = {key: base64.b64encode((text or "").encode(errors="replace")).decode() for key, text in texts.items()}
    return {**{name: value for name, value in body.items() if name != "stringData"}, "data": data | folded}


def redact_secret(secret: Object, values_from: Object | None = None) -> Object:
    """Keeps the keys of a Secret's data and annotations, and blanks their values.

    With `values_from`, each key gets that object's value in place of a blank, so that the two compare by key alone.
    Of an object that is no Secret, only the embedded Secrets are blanked.
    """
    redacted: Object = _blank(secret, values_from) if is_secret(secret) else _blank_embedded(secret, values_from)
    if kind_of(secret) == SECRET and redacted.get("data"):  # A manifest may have ciphertext in place of base64.
        redacted["data"] = {key: "" if decoded(value) is None else value for key, value in redacted["data"].items()}
    return redacted


def _blank(secret: Object, values_from: Any) -> Object:
    def blanked(values: Any, *path: str) -> Any:
        return {key: dig(values_from, *path, key) or "" for key in values} if isinstance(values, dict) else ""

    redacted = secret | {name: blanked(secret[name], name) for name in _VALUE_MAPS if secret.get(name)}
    if annotations := annotations_of(secret):
        redacted["metadata"] = {**secret["metadata"], "annotations": blanked(annotations, "metadata", "annotations")}
    return redacted


def _blank_embedded(value: Any, values_from: Any) -> Any:
    if _is_embedded_secret(value):
        if isinstance(value, dict):
            return _blank(value, values_from)
        return values_from if isinstance(values_from, str) else _REDACTED_TEXT
    if isinstance(value, dict):
        return {name: _blank_embedded(field, dig(values_from, name)) for name, field in value.items()}
    if isinstance(value, list):
        pairs = zip_longest(value, values_from[: len(value)] if isinstance(values_from, list) else ())
        return [_blank_embedded(item, given) for item, given in pairs]
    return value
