"""A running cluster: everything that a plan reads, and the writes that carry one out."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple, Self

from kubedrift.cluster import fetching
from kubedrift.cluster.cache import DiskCache
from kubedrift.cluster.client import Client, RetryPolicy
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.discovery import Discovery
from kubedrift.cluster.endpoint import resolve
from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import APIResources, Resource
from kubedrift.cluster.openapi import OpenApi
from kubedrift.cluster.rest import collection_path, is_object, object_path, unexpected
from kubedrift.concurrency import Once
from kubedrift.fields.schema import Schema
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.objects import Object, dig

_PATCH_TYPES = {"json": "application/json-patch+json", "merge": "application/merge-patch+json"}


class WriteOptions(NamedTuple):
    dry_run: bool
    field_manager: str = OUR_MANAGER
    field_validation: str = "Strict"


class Written(NamedTuple):
    body: Object
    warnings: list[str]


class _Asked(NamedTuple):
    resource: Resource
    namespace: str
    name: str


class LiveCluster:
    """An interface.Reader. Safe to call from many threads."""

    def __init__(self, connection: Connection, retry_policy: RetryPolicy = RetryPolicy.RETRY) -> None:
        endpoint = resolve(connection)
        self.server = endpoint.server
        self.context = endpoint.context  # Empty where no kubeconfig context is used.
        self.name = endpoint.server if connection.server or connection.cluster else self.context or self.server
        self.default_namespace = endpoint.namespace
        self.client = Client(endpoint, connection.request_timeout, retry_policy)
        self._cache = DiskCache(connection.cache_dir, endpoint.server)
        self._schemas: dict[Resource, tuple[str, Schema | None]] = {}
        self.refresh()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.client.close()

    def refresh(self) -> None:
        """Forgets the kinds, schemas, misses and failures held in memory, as is needed after a CRD changes."""
        self._once = Once()
        self._openapi = OpenApi(self.client, self._cache)
        self._discovery = Discovery(self.client, self._cache, self._openapi)

    def minor_version(self) -> int | None:
        return self._once.get("version", self._fetch_minor_version)

    def resource(self, api_version: str, kind: str) -> Resource | None:
        return self._discovery.resource(api_version, kind)

    def api_resources(self) -> APIResources:
        return self._discovery.api_resources()

    def schema(self, resource: Resource) -> Schema | None:
        return self._once.get(resource, lambda: self._current_schema(resource))

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        return fetching.get(self.client, resource, namespace, name)

    def get_many(self, resource: Resource, namespace: str, names: Collection[str]) -> Iterator[fetching.Fetched]:
        return fetching.get_many(self.client, resource, namespace, names)

    def list(self, resource: Resource, namespace: str, selector: str = "") -> Iterator[Object]:
        return fetching.list_objects(self.client, resource, namespace, selector)

    def create(self, resource: Resource, namespace: str, body: Object, options: WriteOptions) -> Written:
        asked = _Asked(resource, namespace, body["metadata"]["name"])
        return self._write("POST", asked, body, options)

    def update(self, resource: Resource, namespace: str, body: Object, options: WriteOptions) -> Written:
        return self._write("PUT", _Asked(resource, namespace, body["metadata"]["name"]), body, options)

    def patch(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        patch: Any,
        options: WriteOptions,
        *,
        patch_type: Literal["json", "merge"] = "json",
    ) -> Written:
        return self._write("PATCH", _Asked(resource, namespace, name), patch, options, _PATCH_TYPES[patch_type])

    def delete(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        *,
        uid: str,
        resource_version: str | None = None,
        propagation: str = "Background",
        dry_run: bool,
    ) -> Written:
        """Deletes the object only if it still has this UID. The body is a Status, or the object while it lingers."""
        options = {
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": {"uid": uid, "resourceVersion": resource_version},
            "propagationPolicy": propagation,
            "dryRun": ["All"] if dry_run else [],
        }
        path = object_path(resource, namespace, name)
        reply = self.client.exchange("DELETE", path, body=options)
        succeeded = (reply.body.get("kind"), reply.body.get("status")) == ("Status", "Success")
        if not succeeded and dig(reply.body, "metadata", "uid") != uid:
            raise unexpected(path, "word of the deletion")
        return Written(*reply)

    def _write(
        self, method: str, asked: _Asked, body: Any, options: WriteOptions, content_type: str = "application/json"
    ) -> Written:
        resource, namespace, name = asked
        path = collection_path(resource, namespace) if method == "POST" else object_path(*asked)
        query = {"fieldManager": options.field_manager, "fieldValidation": options.field_validation}
        if options.dry_run:
            query["dryRun"] = "All"
        reply = self.client.exchange(method, path, query=query, body=body, content_type=content_type)
        if not is_object(reply.body, resource.kind, namespace if resource.namespaced else "", name):
            raise unexpected(path, "the object that was written")
        return Written(*reply)

    def _current_schema(self, resource: Resource) -> Schema | None:
        """An unchanged schema outlives a refresh. The model caches by instance, so each new one stays in memory."""
        version = self._openapi.hash_of(resource.api_version)
        if version is None:
            return self._openapi.schema(resource)
        if resource not in self._schemas or self._schemas[resource][0] != version:
            self._schemas[resource] = version, self._openapi.schema(resource)
        return self._schemas[resource][1]

    def _fetch_minor_version(self) -> int | None:
        """Defaults differ between releases, so a guess could hide a change. None if the server will not tell."""
        try:
            version = self.client.request("GET", "/version")
            if "minor" not in version:
                raise unexpected("/version", "a version")
        except ApiError as error:
            if error.lacks_permission:
                return None
            raise Unreachable(f"cannot read the version of {self.server}: {error}") from None
        # Managed clusters say "34+", and some builds leave `minor` empty.
        match = re.match(r"(\d+)", str(version["minor"])) or re.match(r"v1\.(\d+)", str(version.get("gitVersion")))
        return int(match[1]) if match else None


def connect(connection: Connection) -> LiveCluster:
    """Reads the kubeconfig. Nothing is sent, and no plugin is run, until the first request."""
    return LiveCluster(connection)
