"""Normalizes custom resources. The server prunes and defaults them by their schema, and stores the rest as given."""

from functools import cache
from typing import Any

from kubedrift.cluster.schemas import object_meta_schema
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.knowledge.builtin import probed_minors, short_name
from kubedrift.normalize.model.notes import LinkedPath, Normalizer, Notes, copied
from kubedrift.normalize.model.scalars import scalar_normalizer
from kubedrift.normalize.model.typed import Compiler
from kubedrift.objects import ABSENT, Object

_PRESERVES = "x-kubernetes-preserve-unknown-fields"
_EMBEDDED = "x-kubernetes-embedded-resource"
_PLAIN: dict[str, type] = {"string": str, "integer": int, "boolean": bool}
_CONTAINERS = {"object": "a map", "array": "a list"}


class SchemaNode:
    """Normalizes the values at one position in a custom resource's schema. Child nodes are built on first use."""

    def __init__(self, schema: Schema, *, is_root: bool = False, preserves: bool = False) -> None:
        self._schema = schema
        self._preserves = preserves or bool(schema.node.get(_PRESERVES))
        self._is_resource = is_root or bool(schema.node.get(_EMBEDDED))
        self._metadata = _metadata_normalizer(schema) if self._is_resource else None
        self._children: dict[str, SchemaNode] = {}
        self._element: SchemaNode | None = None
        self._defaults = [
            name for name, field in schema.fields.items() if field.default is not None and not self._is_meta(name)
        ]
        self.plain = _PLAIN.get(schema.type)
        self.default = schema.default
        self.nullable = bool(schema.node.get("nullable"))

    def normalize(self, value: Any, path: LinkedPath, notes: Notes) -> Any:
        """Returns the value as the server would store it, and records any problems in `notes`."""
        expected = self._schema.type
        if isinstance(value, dict) and expected in ("object", "any"):
            return self._map(value, path, notes)
        if isinstance(value, list) and expected in ("array", "any"):
            return self._list(value, path, notes)
        if expected in _CONTAINERS:
            notes.wrong_type(path, _CONTAINERS[expected], value)
            return copied(value)
        stored = _checker(expected)(value, path, notes)
        return copied(value) if stored is ABSENT else stored

    def _is_meta(self, name: str) -> bool:
        return self._is_resource and name in ("apiVersion", "kind", "metadata")

    def _map(self, value: Object, path: LinkedPath, notes: Notes) -> Object:
        stored = {}
        for name, item in value.items():
            if self._is_resource and self._is_meta(name):
                item = self._meta(name, item, path, notes)
            elif child := self._children.get(name) or self._child(name):
                if type(item) is not child.plain:
                    item = child.normalize_nullable(item, (path, name), notes)
            elif self._preserves:
                item = copied(item)
            else:
                notes.unknown_field((path, name), self._schema.fields)
                continue
            if item is not ABSENT:
                stored[name] = item
        for name in self._defaults:
            if name not in stored and (child := self._child(name)):
                stored[name] = child.normalize(child.default, (path, name), Notes())
        return stored

    def _meta(self, name: str, value: Any, path: LinkedPath, notes: Notes) -> Any:
        """Normalizes the apiVersion, kind or metadata of a resource or an embedded resource."""
        if value is None:
            return {} if name == "metadata" else ABSENT
        normalize = self._metadata if name == "metadata" and self._metadata else _checker("string")
        return normalize(value, (path, name), notes)

    def _list(self, value: list[Any], path: LinkedPath, notes: Notes) -> list[Any]:
        if self._element is None:
            self._element = SchemaNode(self._schema.items, preserves=self._preserves)
        items = (self._element.normalize_nullable(item, (path, index), notes) for index, item in enumerate(value))
        return [None if item is ABSENT else item for item in items]

    def normalize_nullable(self, value: Any, path: LinkedPath, notes: Notes) -> Any:
        """Normalizes a value that may be null. Unless the schema allows it, a null becomes the default, or ABSENT."""
        if value is not None:
            return self.normalize(value, path, notes)
        # A bare `additionalProperties: true` has an empty schema, which allows null.
        if self.nullable or not self._schema.node:
            return None
        return ABSENT if self.default is None else self.normalize(self.default, path, Notes())

    def _child(self, name: str) -> "SchemaNode | None":
        """Returns the node for a field or map value, or None if the schema does not allow the field."""
        if name in self._schema.fields:
            return self._children.get(name) or self._children.setdefault(name, SchemaNode(self._schema.fields[name]))
        if self._schema.values is not None and self._element is None:
            self._element = SchemaNode(self._schema.values)
        return self._element if self._schema.values is not None else None


@cache
def _checker(type_name: str) -> Normalizer:
    """Returns a normalizer that only checks the type.

    The server does not reformat a custom resource's times or base64.
    """
    return scalar_normalizer(Schema({"type": type_name}, {}))


def _metadata_normalizer(resource: Schema) -> Normalizer:
    """Returns the normalizer for ObjectMeta, from the cluster's schema if it has one, or else the bundled schema."""
    published = resource.fields.get("metadata", UNKNOWN)
    is_real = short_name(published.name) == "meta.v1.ObjectMeta" and published.fields
    return Compiler("", probed_minors()[-1]).normalizer(published if is_real else object_meta_schema())
