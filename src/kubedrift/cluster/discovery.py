"""Which kinds the server serves, asked one API version at a time, which every server version supports."""

from typing import TypeGuard

from kubedrift.cluster.cache import DiskCache
from kubedrift.cluster.client import Client
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import APIResources, Resource
from kubedrift.cluster.openapi import OpenApi
from kubedrift.cluster.replies import unexpected
from kubedrift.cluster.urls import is_api_version, version_path
from kubedrift.concurrency import Once
from kubedrift.objects import Object, dig

_THREADS = 8

_Kinds = dict[str, Resource]


class Discovery:
    def __init__(self, client: Client, cache: DiskCache, openapi: OpenApi) -> None:
        self._client = client
        self._cache = cache
        self._openapi = openapi
        self._once = Once()

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """The cache can say that a kind is served. Only the server can say that it is not."""
        if not is_api_version(api_version):
            return None
        cached = self._once.get(("cached", api_version), lambda: self._load(api_version))
        return cached.get(kind) or self._fresh(api_version).get(kind)

    def api_resources(self) -> APIResources:
        """Never from the disk: nothing would notice a kind that is missing there."""
        from concurrent.futures import ThreadPoolExecutor

        versions = self._served_versions()
        with ThreadPoolExecutor(_THREADS) as pool:
            futures = [pool.submit(self._fresh, api_version) for api_version in versions]
        resources: dict[tuple[str, str], Resource] = {}
        failures = {}
        for api_version, future in zip(versions, futures, strict=True):
            try:
                for resource in future.result().values():
                    resources.setdefault((resource.group, resource.kind), resource)
            except ApiError as error:
                failures[api_version] = error.message
        return APIResources(list(resources.values()), failures)

    def _load(self, api_version: str) -> _Kinds:
        version = self._openapi.hash_of(api_version)
        entries = version and self._cache.load(f"kinds/{api_version}", version)
        return _kinds(api_version, entries if _are_resources(entries) else [])

    def _fresh(self, api_version: str) -> _Kinds:
        return self._once.get(("fresh", api_version), lambda: self._fetch(api_version))

    def _fetch(self, api_version: str) -> _Kinds:
        version = self._openapi.hash_of(api_version)
        path = version_path(api_version)
        try:
            reply = self._client.request("GET", path)
        except ApiError as error:
            # This 404 is plain text, which any proxy could have sent, so the list of groups must agree.
            if error.code == 404 and api_version not in self._served_versions():
                return {}
            message = f"cannot discover the kinds of {api_version}: {error.message}"
            raise ApiError(error.code, error.reason, message) from None
        listed = reply.get("resources") or []
        is_ours = "resources" in reply and reply.get("groupVersion") in (api_version, None, "")
        if not is_ours or not _are_resources(listed):
            raise unexpected(path, "its list of resources")
        entries = [entry for entry in listed if "/" not in entry["name"]]
        if version:
            self._cache.store(f"kinds/{api_version}", version, entries)
        return _kinds(api_version, entries)

    def _served_versions(self) -> list[str]:
        """Each group's preferred version comes before its others."""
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


def _are_resources(entries: object) -> TypeGuard[list[Object]]:
    fields = {"name": str, "kind": str, "namespaced": bool}
    return isinstance(entries, list) and all(
        isinstance(dig(entry, field), form) for entry in entries for field, form in fields.items()
    )


def _kinds(api_version: str, entries: list[Object]) -> _Kinds:
    kinds: _Kinds = {}
    # Where two resources share a kind, the one that can be read holds the objects.
    for entry in sorted(entries, key=lambda entry: "get" not in (entry.get("verbs") or ())):
        verbs = tuple(entry.get("verbs") or ())
        kinds.setdefault(entry["kind"], Resource(api_version, entry["kind"], entry["name"], entry["namespaced"], verbs))
    return kinds
