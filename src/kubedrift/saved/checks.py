"""Finds the damage in a saved object, and names its place."""

from collections.abc import Sequence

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
