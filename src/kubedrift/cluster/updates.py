"""Replaces an object's content in one write, with whichever verb the user has."""

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.cluster.live import LiveCluster, WriteOptions, Written
from kubedrift.objects import Object


def replace_content(
    cluster: LiveCluster, resource: Resource, body: Object, live: Object, options: WriteOptions
) -> Written:
    """`body` carries the resourceVersion of `live`, so either verb ends in a Conflict if the object has moved on."""
    namespace, name = live["metadata"].get("namespace", ""), live["metadata"]["name"]
    try:
        return cluster.update(resource, namespace, body, options)
    except ApiError as error:
        if not error.lacks_permission:
            raise
    # A role made for `kubectl apply` may have patch and not update.
    patch = [{"op": "remove", "path": _pointer(field)} for field in live if field not in body]
    patch += [{"op": "add", "path": _pointer(field), "value": value} for field, value in body.items()]
    return cluster.patch(resource, namespace, name, patch, options, patch_type="json")


def _pointer(field: str) -> str:
    return "/" + field.replace("~", "~0").replace("/", "~1")
