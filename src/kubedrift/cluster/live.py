"""Reads from and writes to a running cluster."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self

from kubedrift.cluster import fetching
from kubedrift.cluster.cache import DiskCache
from kubedrift.cluster.client import Client, RetryPolicy
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.discovery import Discovery
from kubedrift.cluster.endpoint import resolve
from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import CRDS, APIResources, ReadResult, Resource, WriteOptions, Written
from kubedrift.cluster.openapi import OpenApi
from kubedrift.cluster.rest import collection_path, is_object, object_path, unexpected
from kubedrift.cluster.schemas import crd_schema
from kubedrift.concurrency import Once
from kubedrift.fields.schema import Schema
from kubedrift.objects import Object, ObjectId, dig, json_pointer

_PATCH_TYPES = {"json": "application/json-patch+json", "merge": "application/merge-patch+json"}


class _Address(NamedTuple):
    resource: Resource
    namespace: str
    name: str


class LiveCluster:
    """A ClusterReader and ClusterWriter for an API server. It is safe to call from many threads."""

    def __init__(self, connection: Connection, retry_policy: RetryPolicy = RetryPolicy.RETRY) -> None:
        endpoint = resolve(connection)
        self.connection, self.cache_dir = connection, connection.cache_dir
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

    @property
    def writer(self) -> Self:
        return self

    def close(self) -> None:
        self.client.close()

    def refresh(self) -> None:
        """Forgets the kinds, schemas, misses and failures held in memory, as is needed after a CRD changes."""
        self._once = Once()
        self._openapi = OpenApi(self.client, self._cache)
        self._discovery = Discovery(self.client, self._cache, self._openapi)

    def minor_version(self) -> int | None:
        if not (version := self._once.get("version", self._fetch_version)):
            return None
        # Managed clusters say "34+", and some builds leave `minor` empty.
        match = re.match(r"(\d+)", str(version["minor"])) or re.match(r"v1\.(\d+)", self.version())
        return int(match[1]) if match else None

    def version(self) -> str:
        """Returns the whole version, such as v1.34.3. It is empty if the user may not read it."""
        return str(self._once.get("version", self._fetch_version).get("gitVersion") or "")

    def api_versions(self) -> Sequence[str]:
        return self._discovery.api_versions()

    def resource(self, api_version: str, kind: str) -> Resource | None:
        return self._discovery.resource(api_version, kind)

    def api_resources(self) -> APIResources:
        return self._discovery.api_resources()

    def schema(self, resource: Resource) -> Schema | None:
        return self._once.get(resource, lambda: self._current_schema(resource))

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        return fetching.get(self.client, resource, namespace, name)

    def get_many(self, resource: Resource, namespace: str, names: Collection[str]) -> Iterator[tuple[str, ReadResult]]:
        return fetching.get_many(self.client, resource, namespace, names)

    def find_at_once(self, resource: Resource, ids: Collection[ObjectId]) -> dict[ObjectId, Object]:
        return fetching.find_in_all_namespaces(self.client, resource, ids)

    def list(self, resource: Resource, namespace: str, selector: str = "") -> Iterator[Object]:
        return fetching.list_objects(self.client, resource, namespace, selector)

    def lacks_values(self, object_id: ObjectId) -> bool:
        return False

    def may_exist_unseen(self, object_id: ObjectId) -> bool:
        return False

    def create(self, resource: Resource, namespace: str, body: Object, options: WriteOptions) -> Written:
        return self._write("POST", _Address(resource, namespace, body["metadata"]["name"]), body, options)

    def update(self, resource: Resource, namespace: str, body: Object, options: WriteOptions) -> Written:
        return self._write("PUT", _Address(resource, namespace, body["metadata"]["name"]), body, options)

    def replace(self, resource: Resource, body: Object, live: Object, options: WriteOptions) -> Written:
        """Replaces an object's content with an update, or with a patch if the user may only patch.

        `body` carries the resourceVersion of `live`, so either request gets a Conflict if the object has changed.
        """
        namespace, name = live["metadata"].get("namespace", ""), live["metadata"]["name"]
        try:
            return self.update(resource, namespace, body, options)
        except ApiError as error:
            if not error.lacks_permission:
                raise
        patch = [{"op": "remove", "path": json_pointer(field)} for field in live if field not in body]
        patch += [{"op": "add", "path": json_pointer(field), "value": value} for field, value in body.items()]
        return self.patch(resource, namespace, name, patch, options, patch_type="json")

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
        return self._write("PATCH", _Address(resource, namespace, name), patch, options, _PATCH_TYPES[patch_type])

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
        """Deletes the object only if it still has this UID. Returns a Status, or the terminating object."""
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
        self, method: str, address: _Address, body: Any, options: WriteOptions, content_type: str = "application/json"
    ) -> Written:
        resource, namespace, name = address
        path = collection_path(resource, namespace) if method == "POST" else object_path(*address)
        query = {"fieldManager": options.field_manager, "fieldValidation": options.field_validation}
        if options.dry_run:
            query["dryRun"] = "All"
        reply = self.client.exchange(method, path, query=query, body=body, content_type=content_type)
        if not is_object(reply.body, resource.kind, namespace if resource.namespaced else "", name):
            raise unexpected(path, "the object that was written")
        return Written(*reply)

    def _current_schema(self, resource: Resource) -> Schema | None:
        """Returns the same instance after a refresh, if the schema is unchanged.

        The local model caches its work by schema instance, so each new instance would stay in memory.
        """
        version = self._openapi.hash_of(resource.api_version)
        if version is None or resource not in self._schemas or self._schemas[resource][0] != version:
            self._schemas[resource] = version or "", self._openapi.schema(resource) or self._crd_schema(resource)
        return self._schemas[resource][1]

    def _crd_schema(self, resource: Resource) -> Schema | None:
        """Reads a kind's schema from its CRD. The OpenAPI documents lag a moment behind a new CRD."""
        if "." not in resource.group:  # The group of a CRD always has a dot.
            return None
        try:
            crd = self.get(CRDS, "", f"{resource.plural}.{resource.group}")
        except ApiError as error:
            if error.lacks_permission:
                return None
            raise
        return crd_schema(crd, resource.api_version.rpartition("/")[2]) if crd else None

    def _fetch_version(self) -> Object:
        """Asks the server for its version. It never guesses, because defaults differ between releases."""
        try:
            version = self.client.request("GET", "/version")
            if "minor" not in version:
                raise unexpected("/version", "a version")
        except ApiError as error:
            if error.lacks_permission:
                return {}
            raise Unreachable(f"cannot read the version of {self.server}: {error}") from None
        return version


def connect(connection: Connection) -> LiveCluster:
    """Reads the kubeconfig. Nothing is sent, and no plugin is run, until the first request."""
    return LiveCluster(connection)
