"""Finds the damage in a saved object, and names its place."""

from collections.abc import Sequence
from typing import Any

from kubedrift.compare.fieldsets import field_set_misfit
from kubedrift.compare.paths import format_path
from kubedrift.compare.schema import Schema
from kubedrift.compare.views import comparable
from kubedrift.errors import KubedriftError
from kubedrift.manifests.model import Manifest
from kubedrift.settle.model import is_builtin, settle


def damage(saved: Manifest, path: Sequence[str | int], reason: str) -> KubedriftError:
    field = f"{format_path(tuple(path))}: " if path else ""
    return KubedriftError(f"--live: {saved.locate(path)}: {field}{reason}")


def check_contents(saved: Manifest, schema: Schema | None) -> None:
    """The checks that cost too much to make on objects that nobody asks for. Raises KubedriftError."""
    for index, entry in enumerate(saved.body["metadata"].get("managedFields") or ()):
        if found := field_set_misfit(entry.get("fieldsV1", {})):
            raise damage(saved, ("metadata", "managedFields", index, "fieldsV1", *found.path), found.reason)
    # A custom resource may hold anything: its definition can tighten after it is stored.
    if schema is not None and is_builtin(schema):
        for problem in settle(comparable(saved.body), schema).problems:
            if not problem.unknown_field:
                raise damage(saved, problem.path, problem.message)
        if path := _null_item(saved.body, schema, ()):
            raise damage(saved, path, "a list item is empty")


def _null_item(value: Any, schema: Schema, path: tuple[str | int, ...]) -> tuple[str | int, ...] | None:
    """A server accepts one, and so does the model, but a server never gives one back."""
    if schema.type == "any":
        return None
    if isinstance(value, list):
        for index, item in enumerate(value):
            if item is None and schema.items.type != "any":
                return (*path, index)
            if found := _null_item(item, schema.items, (*path, index)):
                return found
    elif isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, dict | list) and (found := _null_item(item, schema.child(name), (*path, name))):
                return found
    return None
