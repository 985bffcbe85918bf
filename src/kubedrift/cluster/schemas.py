"""Provides schemas without a cluster: the bundled ones of built-in kinds, and those of CRDs in the manifests."""

from functools import cache

from kubedrift.cluster.interface import Resource
from kubedrift.fields.schema import SCHEMA_SHAPE, Schema, compact
from kubedrift.knowledge.builtin import bundled
from kubedrift.objects import Object, dig
from kubedrift.shapes import shape_error

_OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"


def builtin_resource(api_version: str, kind: str) -> Resource | None:
    """Returns the discovery information of a built-in kind, or None for any other kind."""
    entry = bundled()["kinds"].get(f"{api_version} {kind}")
    if entry is None:
        return None
    return Resource(api_version, kind, entry["plural"], entry["namespaced"], tuple(entry["verbs"]))


@cache
def builtin_schema(api_version: str, kind: str) -> Schema | None:
    """Returns a built-in kind's schema, from the newest probed release that served it, or None for any other kind."""
    entry = bundled()["kinds"].get(f"{api_version} {kind}")
    return None if entry is None else Schema({"$ref": entry["definition"]}, bundled()["definitions"])


@cache
def object_meta_schema() -> Schema:
    return Schema({"$ref": _OBJECT_META}, bundled()["definitions"])


def crd_schema(crd: Object, version: str) -> Schema | None:
    """Returns the schema that the server would publish for a CRD's version, or None if it has no valid one."""
    versions = dig(crd, "spec", "versions")
    for entry in versions if isinstance(versions, list) else ():
        if dig(entry, "name") == version and isinstance(declared := dig(entry, "schema", "openAPIV3Schema"), dict):
            try:
                root = _published(compact(_without_nulls(declared)), is_resource=True)
            except (AttributeError, TypeError, RecursionError):
                return None  # The CRD is malformed. That is reported when the CRD itself is normalized.
            if shape_error(root, SCHEMA_SHAPE):
                return None
            gvk = {"group": dig(crd, "spec", "group"), "kind": dig(crd, "spec", "names", "kind"), "version": version}
            return Schema({**root, "x-kubernetes-group-version-kind": [gvk]}, bundled()["definitions"])
    return None


def _without_nulls(node: Object | None) -> Object:
    """Returns a schema without its null keywords, which count as omitted. Nulls inside default values are kept."""
    kept = {keyword: value for keyword, value in (node or {}).items() if value is not None}
    if "properties" in kept:
        kept["properties"] = {name: _without_nulls(field) for name, field in kept["properties"].items()}
    for keyword in ("items", "additionalProperties"):
        if isinstance(kept.get(keyword), dict):
            kept[keyword] = _without_nulls(kept[keyword])
    return kept


def _published(node: Object, *, is_resource: bool = False) -> Object:
    """Adds apiVersion, kind and metadata to the root schema and to each embedded resource, as the server does."""
    for child in (*node.get("properties", {}).values(), node.get("items"), node.get("additionalProperties")):
        if child:
            _published(child)
    if is_resource or node.get("x-kubernetes-embedded-resource"):
        common = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"$ref": _OBJECT_META}}
        node["properties"] = {**node.get("properties", {}), **common}
    return node
