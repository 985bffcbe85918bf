"""Finds the Kubernetes objects in a document, and explains why a document is not a valid object."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.marks import HOOKS, first_mark
from kubedrift.knowledge.placeholders import SOPS_SIGN
from kubedrift.knowledge.tools import LOCAL_CONFIG
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, Source, dig
from kubedrift.shapes import type_name
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.reader import TEMPLATE_REASON

_Path = tuple[str | int, ...]
_Duplicates = list[tuple[str, int]]

_LEAVE_OUT = "move it out of the folder, or name the manifests with -f"
_KUSTOMIZE = f"this is kustomize's input, not a Kubernetes object; use -k on its folder, or {_LEAVE_OUT}"
# These files are often found next to manifests. Each is recognized by the start of its name.
_NOT_MANIFESTS = {
    "kustomization.": _KUSTOMIZE,
    "values": f"this looks like Helm values, not a Kubernetes object; render the chart, or {_LEAVE_OUT}",
    "chart.": f"this looks like a Helm chart's description, not a Kubernetes object; render the chart, or {_LEAVE_OUT}",
}


def extract(document: Document, *, editable: bool) -> Iterator[Manifest | Failure]:
    """Yields the document's object, or each item of its List, however deeply Lists are nested."""
    return _extract(document, document.value, (), document.duplicate_keys, editable)


def _extract(
    document: Document, value: Any, path: _Path, duplicates: _Duplicates, editable: bool
) -> Iterator[Manifest | Failure]:
    file = document.source.file
    if not _is_list(value):
        _name_if_hook(value)
        if not (
            error := _decrypt_identity(value)
            or _missing_separator(document, path, duplicates)
            or _object_error(value, file if not path else "")
        ):
            yield Manifest(value, document, path, duplicate_keys=duplicates, editable=editable)
        # A local-config document is only input for a tool, so it need not be a valid object.
        elif dig(value, "metadata", "annotations", LOCAL_CONFIG) != "true":
            yield Failure(Source(file, document.line_of((*path, *error[0]))), error[1])
        return
    items = [] if value["items"] is None else value["items"]
    if not isinstance(items, list):
        yield Failure(Source(file, document.line_of((*path, "items"))), f"items is {type_name(items)}, not a list")
        return
    by_item = _duplicates_by_item(document, path, len(items), duplicates) if duplicates else {}
    # A duplicate key is normally a warning on its object. In a List it is an error, since a second `items` would hide
    # objects.
    for _, line in by_item.get(-1, ()):
        yield Failure(Source(file, line), "duplicate key in a List; put --- between documents")
    for index, item in enumerate(items):
        # The API server omits apiVersion and kind from the items of a typed list, such as a PodList.
        if isinstance(item, dict) and value["kind"] != "List" and not item.get("kind") and not item.get("apiVersion"):
            item.update(apiVersion=value.get("apiVersion"), kind=value["kind"].removesuffix("List"))
        yield from _extract(document, item, (*path, "items", index), by_item.get(index, []), editable)


def _missing_separator(document: Document, path: _Path, duplicates: _Duplicates) -> tuple[_Path, str] | None:
    """Detects two objects with no `---` between them, as `cat` produces from two files.

    The second would overwrite the first, which would then go unchecked and be deleted by --prune.
    """
    if duplicates and all((key, document.line_of((*path, key))) in duplicates for key in ("kind", "metadata")):
        return ("kind",), "a second object repeats the keys of the first; put --- between documents"
    return None


def _name_if_hook(value: Any) -> None:
    """Names a hook after its generateName if it has no name, so that it can be counted and skipped."""
    metadata = dig(value, "metadata")
    if dig(metadata, "generateName") and not metadata.get("name") and first_mark(value, HOOKS):
        metadata["name"] = metadata["generateName"]


def _decrypt_identity(value: Any) -> tuple[_Path, str] | None:
    """Decrypts the kind and metadata of an object of which SOPS has encrypted every value, or says why it cannot."""
    if not (isinstance(dig(value, "sops"), dict) and str(value.get("kind")).startswith(SOPS_SIGN)):
        return None
    from kubedrift.manifests.sops import decrypt_object, with_plain_values

    identity = {name: value[name] for name in ("apiVersion", "kind", "metadata") if name in value}
    try:
        value.update(with_plain_values(identity, decrypt_object({**identity, "sops": value["sops"]})))
    except KubedriftError as error:
        return ("kind",), f"even its kind is encrypted with SOPS, and {error}"
    return None


def _is_list(value: Any) -> bool:
    """Checks whether the value is a List of objects.

    A custom resource may also have `items` and a kind that ends in "List". It is told apart by having a name while its
    items do not.
    """
    if not isinstance(value, dict) or "items" not in value or not str(value.get("kind")).endswith("List"):
        return False
    if value["kind"] == "List" or not dig(value, "metadata", "name"):
        return True
    items = value["items"]
    return isinstance(items, list) and bool(items) and all(dig(item, "metadata", "name") for item in items)


def _duplicates_by_item(document: Document, path: _Path, count: int, duplicates: _Duplicates) -> dict[int, _Duplicates]:
    """Groups duplicate keys by the index of the item that contains them. The List's own go under -1."""
    starts = [document.line_of((*path, "items", index)) for index in range(count)]
    by_item: dict[int, _Duplicates] = {}
    for key, line in duplicates:
        is_own = line == document.line_of((*path, key)) != document.line_of(path)
        by_item.setdefault(-1 if is_own else bisect_right(starts, line) - 1, []).append((key, line))
    return by_item


def _object_error(value: Any, file: str) -> tuple[_Path, str] | None:
    """Returns the path and reason if `value` is not an object that can be looked up in a cluster."""
    if not isinstance(value, dict):
        return (), f"expected a Kubernetes object with apiVersion and kind, but found {type_name(value)}"
    if missing := [field for field in ("apiVersion", "kind") if value.get(field) in (None, "")]:
        name = os.path.split(file)[1].lower()
        hint = next((message for start, message in _NOT_MANIFESTS.items() if name.startswith(start)), None)
        if hint and "kind" in missing and "metadata" not in value:
            return (), hint
        advice = f"; if this is not a manifest, {_LEAVE_OUT}" if len(missing) == 2 and file else ""
        return (), f"the object has no {' and no '.join(missing)}{advice}"
    for field in ("apiVersion", "kind"):
        if message := _text_error(value[field], field):
            return (field,), message
    if value["apiVersion"].startswith("kustomize.config.k8s.io/"):
        return (), _KUSTOMIZE
    return _metadata_error(value)


def _metadata_error(body: Object) -> tuple[_Path, str] | None:
    """Returns the path and reason if the object's name or namespace is missing or unusable."""
    metadata = body.get("metadata")
    if metadata is not None and not isinstance(metadata, dict):
        return ("metadata",), f"metadata is {type_name(metadata)}, not a map"
    if dig(metadata, "name") in (None, ""):
        if dig(metadata, "generateName"):
            message = "generateName makes a new object every time, so there is none to compare; set metadata.name"
            return ("metadata", "generateName"), message
        return ("metadata",), "the List has no items" if body["kind"] == "List" else "the object has no metadata.name"
    for field in ("name", "namespace"):
        if (text := dig(metadata, field)) is not None and (error := _text_error(text, f"metadata.{field}")):
            return ("metadata", field), error
    return None


def _text_error(value: Any, field: str) -> str | None:
    """Returns the reason if the value cannot be used as an apiVersion, kind, name or namespace."""
    if not isinstance(value, str):
        advice = "" if isinstance(value, dict | list) else "; put it in quotes"
        return f"{field} is {type_name(value)}, not text{advice}"
    if "{{" in value:
        return TEMPLATE_REASON
    # These values become part of a request's URL, where such characters could address a different object.
    if field != "apiVersion" and (value in (".", "..") or "/" in value or "%" in value):
        return f"{field} may not be '.' or '..', or contain '/' or '%'"
    return None
