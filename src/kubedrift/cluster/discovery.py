"""Finds out which kinds the server serves. It asks for one API version at a time, which every release supports."""

from typing import Any

from kubedrift.cluster.cache import DiskCache
from kubedrift.cluster.client import Client
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import APIResources, Resource
from kubedrift.cluster.openapi import OpenApi
from kubedrift.cluster.rest import API_VERSION, unexpected, version_path
from kubedrift.concurrency import Once, parallel_map
from kubedrift.objects import Object, dig
from kubedrift.shapes import ListOf, Map, shape_error

_THREADS = 8
_RESOURCES_SHAPE = ListOf(Map({"name": str, "kind": str, "namespaced": bool}))

_Kinds = dict[str, Resource]


class Discovery:
    """Looks up kinds, and asks the server about each API version at most once. Safe to call from many threads."""

    def __init__(self, client: Client, cache: DiskCache, openapi: OpenApi) -> None:
        self._client = client
        self._cache = cache
        self._openapi = openapi
        self._once = Once()

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """Returns the kind's resource, or None if it is not served. A kind that the cache lacks is looked up anew."""
        if not API_VERSION.fullmatch(api_version):
            return None
        cached = self._once.get(("cached", api_version), lambda: self._from_disk(api_version))
        return cached.get(kind) or self._from_server(api_version).get(kind)

    def api_resources(self) -> APIResources:
        """Returns every kind. This does not use the disk cache, where a missing kind would go unnoticed."""

        def discover(api_version: str) -> _Kinds | ApiError:
            try:
                return self._from_server(api_version)
            except ApiError as error:
                return error

        versions = self._served_versions()
        resources: dict[tuple[str, str], Resource] = {}
        failures = {}
        for api_version, kinds in zip(versions, parallel_map(discover, versions, _THREADS), strict=True):
            if isinstance(kinds, ApiError):
                failures[api_version] = kinds.message
            else:
                for resource in kinds.values():
                    resources.setdefault((resource.group, resource.kind), resource)
        return APIResources(list(resources.values()), failures)

    def api_versions(self) -> list[str]:
        """Returns every API version, and each of its kinds as `apps/v1/Deployment`, which is how charts see them."""

        def listed(api_version: str) -> list[str]:
            try:
                return [api_version, *(f"{api_version}/{kind}" for kind in self._from_server(api_version))]
            except ApiError:  # Helm, too, goes on if an aggregated API is down.
                return [api_version]

        return [name for names in parallel_map(listed, self._served_versions(), _THREADS) for name in names]

    def _from_disk(self, api_version: str) -> _Kinds:
        version = self._openapi.hash_of(api_version)
        entries: Any = version and self._cache.load(f"kinds/{api_version}", version)
        return _kinds(api_version, [] if shape_error(entries, _RESOURCES_SHAPE) else entries)

    def _from_server(self, api_version: str) -> _Kinds:
        return self._once.get(("fresh", api_version), lambda: self._fetch(api_version))

    def _fetch(self, api_version: str) -> _Kinds:
        version = self._openapi.hash_of(api_version)
        path = version_path(api_version)
        try:
            reply = self._client.request("GET", path)
        except ApiError as error:
            # A proxy could have sent this 404, so it is believed only if the list of API groups lacks the version too.
            if error.code == 404 and api_version not in self._served_versions():
                return {}
            message = f"cannot discover the kinds of {api_version}: {error.message}"
            raise ApiError(error.code, error.reason, message) from None
        listed = reply.get("resources") or []
        is_right_version = "resources" in reply and reply.get("groupVersion") in (api_version, None, "")
        if not is_right_version or shape_error(listed, _RESOURCES_SHAPE):
            raise unexpected(path, "its list of resources")
        entries = [entry for entry in listed if "/" not in entry["name"]]  # This leaves out subresources.
        if version:
            self._cache.store(f"kinds/{api_version}", version, entries)
        return _kinds(api_version, entries)

    def _served_versions(self) -> list[str]:
        """Returns every API version. Each group's preferred version comes before its others."""
        return self._once.get("versions", self._fetch_versions)

    def _fetch_versions(self) -> list[str]:
        reply = self._client.request("GET", "/apis")
        if reply.get("kind") != "APIGroupList" or not isinstance(reply.get("groups"), list):
            raise unexpected("/apis", "a list of API groups")
        listed = [
            dig(version, "groupVersion")
            for group in reply["groups"]
            for version in (dig(group, "preferredVersion"), *(dig(group, "versions") or ()))
        ]
        return list(dict.fromkeys(["v1", *filter(None, listed)]))


def _kinds(api_version: str, entries: list[Object]) -> _Kinds:
    """Indexes the items of an APIResourceList by kind."""
    kinds: _Kinds = {}
    # If two resources have the same kind, the one that supports `get` holds the objects.
    for entry in sorted(entries, key=lambda entry: "get" not in (entry.get("verbs") or ())):
        verbs = tuple(entry.get("verbs") or ())
        kinds.setdefault(entry["kind"], Resource(api_version, entry["kind"], entry["name"], entry["namespaced"], verbs))
    return kinds
