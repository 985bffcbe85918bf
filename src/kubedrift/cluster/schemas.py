"""Schemas for when no cluster gives one: the bundled built-in kinds, and CRDs read from manifests."""

from functools import cache

from kubedrift.cluster.interface import Resource
from kubedrift.fields.schema import SCHEMA_SHAPE, Schema, compact
from kubedrift.knowledge.builtin import bundled
from kubedrift.objects import Object, dig
from kubedrift.shapes import shape_error

_OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"


def builtin_resource(api_version: str, kind: str) -> Resource | None:
    entry = bundled()["kinds"].get(f"{api_version} {kind}")
    if entry is None:
        return None
    return Resource(api_version, kind, entry["plural"], entry["namespaced"], tuple(entry["verbs"]))


@cache
def builtin_schema(api_version: str, kind: str) -> Schema | None:
    """The kind's schema in the newest probed release that served it."""
    entry = bundled()["kinds"].get(f"{api_version} {kind}")
    return None if entry is None else Schema({"$ref": entry["definition"]}, bundled()["definitions"])


@cache
def object_meta_schema() -> Schema:
    return Schema({"$ref": _OBJECT_META}, bundled()["definitions"])


def crd_schema(crd: Object, version: str) -> Schema | None:
    """The schema that the server would publish for this version; None if the CRD has none that can be read."""
    versions = dig(crd, "spec", "versions")
    for entry in versions if isinstance(versions, list) else ():
        if dig(entry, "name") == version and isinstance(declared := dig(entry, "schema", "openAPIV3Schema"), dict):
            try:
                root = _published(compact(_without_nulls(declared)), is_resource=True)
            except (AttributeError, TypeError, RecursionError):
                return None  # The CRD is malformed, which settling the CRD itself reports.
            if shape_error(root, SCHEMA_SHAPE):
                return None
            gvk = {"group": dig(crd, "spec", "group"), "kind": dig(crd, "spec", "names", "kind"), "version": version}
            return Schema({**root, "x-kubernetes-group-version-kind": [gvk]}, bundled()["definitions"])
    return None


def _without_nulls(node: Object | None) -> Object:
    """A keyword with no value counts as left out. Defaults are data, and keep their nulls."""
    kept = {keyword: value for keyword, value in (node or {}).items() if value is not None}
    if "properties" in kept:
        kept["properties"] = {name: _without_nulls(field) for name, field in kept["properties"].items()}
    for keyword in ("items", "additionalProperties"):
        if isinstance(kept.get(keyword), dict):
            kept[keyword] = _without_nulls(kept[keyword])
    return kept


def _published(node: Object, *, is_resource: bool = False) -> Object:
    """Gives the root and each embedded resource the fields that every object has."""
    for child in (*node.get("properties", {}).values(), node.get("items"), node.get("additionalProperties")):
        if child:
            _published(child)
    if is_resource or node.get("x-kubernetes-embedded-resource"):
        common = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"$ref": _OBJECT_META}}
        node["properties"] = {**node.get("properties", {}), **common}
    return node
