"""The parts of an OpenAPI v3 schema that say how values are stored, owned and matched."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from kubedrift.objects import Object
from kubedrift.shapes import ListOf, Map, Shape

_QUANTITY = "io.k8s.apimachinery.pkg.api.resource.Quantity"
# controller-gen gives every quantity in a CRD a pattern with these suffixes. A compact schema records that as a format.
_QUANTITY_SUFFIXES = "([KMGTPE]i)|[numkMGTPE]"
_KEPT_KEYWORDS = frozenset({
    "type", "format", "default", "nullable", "required",
    "x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type",
    "x-kubernetes-patch-strategy", "x-kubernetes-patch-merge-key", "x-kubernetes-int-or-string",
    "x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource",
    "x-kubernetes-group-version-kind", "x-kubernetes-validations",
})  # fmt: skip

_KEYWORDS: dict[str, Shape] = {
    "$ref": str,
    "type": frozenset({"", "array", "boolean", "integer", "number", "object", "string"}),
    "format": str,
    "required": ListOf(str),
    "x-kubernetes-list-type": frozenset({"atomic", "map", "set"}),
    "x-kubernetes-list-map-keys": ListOf(str),
    "x-kubernetes-patch-strategy": str,
    "x-kubernetes-patch-merge-key": str,
    "x-kubernetes-validations": list,
}
SCHEMA_SHAPE = Map(may_have=_KEYWORDS)
"""The shape that `Schema` expects of a compact node. Schemas that come from files are checked against it."""
_KEYWORDS.update(properties=Map(others=SCHEMA_SHAPE), items=SCHEMA_SHAPE, additionalProperties=SCHEMA_SHAPE)


def compact(node: Object) -> Object:
    """Returns an OpenAPI schema with only the keywords used here, and each `$ref` as a bare definition name."""
    kept = {keyword: value for keyword, value in node.items() if keyword in _KEPT_KEYWORDS}
    if node.get("x-kubernetes-int-or-string") and _QUANTITY_SUFFIXES in str(node.get("pattern")):
        kept["format"] = "quantity"
    for part in (node, *node.get("allOf", ())):
        if "$ref" in part:
            kept["$ref"] = part["$ref"].rpartition("/")[2]
    if "properties" in node:
        kept["properties"] = {name: compact(field) for name, field in node["properties"].items()}
    for keyword in ("items", "additionalProperties"):
        if isinstance(node.get(keyword), dict):
            kept[keyword] = compact(node[keyword])
        elif node.get(keyword) is True:
            kept[keyword] = {}
    return kept


def references(node: Object) -> Iterator[str]:
    """Yields the names of the definitions that a compact node refers to."""
    pending = [node]
    while pending:
        node = pending.pop()
        if "$ref" in node:
            yield node["$ref"]
        pending += node.get("properties", {}).values()
        pending += (node[keyword] for keyword in ("items", "additionalProperties") if keyword in node)


class Schema:
    """One node of a compact schema. Children are resolved on first use, since types can be recursive."""

    def __init__(self, node: Object, definitions: Mapping[str, Object]) -> None:
        self.name: str = node.get("$ref", "")  # Such as io.k8s.api.core.v1.Container; empty for an inline schema.
        self.node: Object = {**definitions.get(self.name, {}), **node} if self.name else node
        self._definitions = definitions

    @cached_property
    def type(self) -> str:
        """Returns an OpenAPI type, or `quantity`, `int-or-string` or `any`."""
        if self.name == _QUANTITY:
            return "quantity"
        if self.node.get("x-kubernetes-int-or-string") or self.node.get("format") == "int-or-string":
            return "int-or-string"
        return str(self.node.get("type", "any"))

    @cached_property
    def fields(self) -> dict[str, Schema]:
        return {name: Schema(node, self._definitions) for name, node in self.node.get("properties", {}).items()}

    @cached_property
    def values(self) -> Schema | None:
        """Returns the schema of a map's values, or None if this is not a map with arbitrary keys."""
        node = self.node.get("additionalProperties")
        return None if node is None else Schema(node, self._definitions)

    @cached_property
    def items(self) -> Schema:
        return Schema(self.node["items"], self._definitions) if "items" in self.node else UNKNOWN

    def child(self, name: str) -> Schema:
        """Returns the schema of a field or map value, or UNKNOWN."""
        return self.fields.get(name) or self.values or UNKNOWN

    @cached_property
    def list_type(self) -> str:
        """Returns `map`, `set` or `atomic`. Older servers publish only a patch strategy for many lists."""
        if declared := self.node.get("x-kubernetes-list-type"):
            has_keys = self.node.get("x-kubernetes-list-map-keys") or "x-kubernetes-patch-merge-key" in self.node
            return "atomic" if declared == "map" and not has_keys else str(declared)
        if "merge" in self.node.get("x-kubernetes-patch-strategy", ""):
            return "map" if "x-kubernetes-patch-merge-key" in self.node else "set"
        return "atomic"

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Returns the sorted names of a keyed list's key fields, or nothing for any other list."""
        if self.list_type != "map":
            return ()
        return tuple(sorted(self.node.get("x-kubernetes-list-map-keys") or [self.node["x-kubernetes-patch-merge-key"]]))

    @property
    def is_custom_quantity(self) -> bool:
        """Whether this is a quantity in a custom resource, which the server stores as it is written."""
        return self.node.get("format") == "quantity"

    @property
    def is_atomic_map(self) -> bool:
        return self.node.get("x-kubernetes-map-type") == "atomic"

    @property
    def default(self) -> Any:
        return self.node.get("default")

    @property
    def required(self) -> list[str]:
        return list(self.node.get("required", ()))

    def definitions_used(self) -> dict[str, Object]:
        """Returns the named definitions that this node refers to, directly or indirectly, including its own."""
        used: dict[str, Object] = {}
        pending = list(references(self.node))
        while pending:
            if (name := pending.pop()) in self._definitions and name not in used:
                used[name] = self._definitions[name]
                pending += references(used[name])
        return used


UNKNOWN = Schema({}, {})
"""The schema of a value that has none: its maps are compared field by field, and its lists are atomic."""
