"""Validates saved objects and snapshots, with errors that name the file, line and field."""

from collections.abc import Sequence
from typing import Any

from kubedrift.compare.views import comparable
from kubedrift.errors import KubedriftError
from kubedrift.fields.fieldsets import field_set_error
from kubedrift.fields.paths import format_path
from kubedrift.fields.schema import SCHEMA_SHAPE, Schema
from kubedrift.manifests.model import Manifest
from kubedrift.normalize.model import is_builtin, normalize
from kubedrift.shapes import ListOf, Map, OrNull, Shape

_TEXT = OrNull(str)
_TEXTS = OrNull(Map(others=_TEXT))
_OBJECT_ID: dict[str, Shape] = {"group": str, "kind": str, "namespace": str, "name": str}
_MANAGER = Map(
    may_have={"manager": str, "operation": str, "apiVersion": str, "subresource": str, "time": _TEXT, "fieldsV1": dict}
)
_OWNER = Map(may_have={"apiVersion": str, "kind": str, "name": str, "uid": str})

SAVED_OBJECT = Map(
    needs={
        "apiVersion": str,
        "kind": str,
        "metadata": Map(
            needs={"name": str},
            may_have={
                "namespace": _TEXT,
                "uid": _TEXT,
                "labels": _TEXTS,
                "annotations": _TEXTS,
                "finalizers": OrNull(ListOf(str)),
                "ownerReferences": OrNull(ListOf(_OWNER)),
                "managedFields": OrNull(ListOf(_MANAGER)),
            },
        ),
    }
)

SNAPSHOT = Map(
    needs={
        "formatVersion": int,
        "cluster": str,
        "takenAt": str,
        "minorVersion": OrNull(int),
        "defaultNamespace": str,
        "hasSecretValues": bool,
        "autoscalersListed": ListOf(str),
        "objects": ListOf(SAVED_OBJECT),
        "absent": ListOf(Map(_OBJECT_ID)),
        "unread": ListOf(Map({**_OBJECT_ID, "error": str})),
        "resources": ListOf(
            Map({"apiVersion": str, "kind": str, "plural": str, "namespaced": bool, "definition": _TEXT})
        ),
        "definitions": ListOf(Map({"name": str, "schema": SCHEMA_SHAPE})),
    },
    may_have={"masked": ListOf(Map(_OBJECT_ID))},
)


def invalid_object_error(saved: Manifest, path: Sequence[str | int], reason: str) -> KubedriftError:
    """Builds the error for an invalid field of a saved object."""
    field = f"{format_path(tuple(path))}: " if path else ""
    return KubedriftError(f"--live: {saved.locate(path)}: {field}{reason}")


def check_contents(saved: Manifest, schema: Schema | None) -> None:
    """Raises KubedriftError if an object's managedFields are malformed, or its values do not fit its schema.

    These checks are slow, so they run when an object is read, and not when its file is loaded.
    """
    for index, entry in enumerate(saved.body["metadata"].get("managedFields") or ()):
        if found := field_set_error(entry.get("fieldsV1", {})):
            raise invalid_object_error(
                saved, ("metadata", "managedFields", index, "fieldsV1", *found.path), found.reason
            )
    # Custom resources are not validated, because a CRD can become stricter after its objects are stored.
    if schema is not None and is_builtin(schema):
        for problem in normalize(comparable(saved.body), schema).problems:
            if not problem.unknown_field:
                raise invalid_object_error(saved, problem.path, problem.message)
        if path := _find_null_item(saved.body, schema, ()):
            raise invalid_object_error(saved, path, "a list item is empty")


def _find_null_item(value: Any, schema: Schema, path: tuple[str | int, ...]) -> tuple[str | int, ...] | None:
    """Returns the path of the first null list item, if there is one.

    A server accepts such an item, as the local model does, but never returns one. It shows that the file was edited.
    """
    if schema.type == "any":
        return None
    if isinstance(value, list):
        for index, item in enumerate(value):
            if item is None and schema.items.type != "any":
                return (*path, index)
            if found := _find_null_item(item, schema.items, (*path, index)):
                return found
    elif isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, dict | list) and (found := _find_null_item(item, schema.child(name), (*path, name))):
                return found
    return None
