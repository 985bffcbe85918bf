"""The paths of API versions, collections and objects."""

import re
from urllib.parse import quote

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource

_API_VERSION = re.compile(r"(?:[a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*")


def is_api_version(text: str) -> bool:
    return _API_VERSION.fullmatch(text) is not None


def version_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def collection_path(resource: Resource, namespace: str) -> str:
    scope = f"/namespaces/{_segment(namespace, 'namespace')}" if resource.namespaced and namespace else ""
    return f"{version_path(resource.api_version)}{scope}/{_segment(resource.plural, 'resource')}"


def object_path(resource: Resource, namespace: str, name: str) -> str:
    if resource.namespaced and not namespace:
        raise ApiError(400, "BadRequest", f"a {resource.kind} needs a namespace")
    return f"{collection_path(resource, namespace)}/{_segment(name, 'name')}"


def _segment(text: str, what: str) -> str:
    """Refuses what would address something else: an empty name, for one, is the whole collection."""
    if text in ("", ".", "..") or "/" in text or "%" in text:
        raise ApiError(400, "BadRequest", f'a {what} cannot be empty, "." or "..", or hold "/" or "%"')
    return quote(text, safe="", errors="replace")
