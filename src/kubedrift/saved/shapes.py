"""What a saved object and a snapshot must look like. A server never breaks these rules, but an editor can."""

from kubedrift.compare.schema import SCHEMA_SHAPE
from kubedrift.yamlio.shapes import ListOf, Map, OrNull, Shape

_TEXT = OrNull(str)
_TEXTS = OrNull(Map(others=_TEXT))
_IDENTITY: dict[str, Shape] = {"group": str, "kind": str, "namespace": str, "name": str}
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
        "absent": ListOf(Map(_IDENTITY)),
        "unread": ListOf(Map({**_IDENTITY, "error": str})),
        "resources": ListOf(
            Map({"apiVersion": str, "kind": str, "plural": str, "namespaced": bool, "definition": _TEXT})
        ),
        "definitions": ListOf(Map({"name": str, "schema": SCHEMA_SHAPE})),
    }
)
