"""Reads schemas from the server's OpenAPI v3 documents. There is one document for each API version."""

import re

from kubedrift.cluster.cache import DiskCache
from kubedrift.cluster.client import Client
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.cluster.rest import unexpected, version_path
from kubedrift.concurrency import Once
from kubedrift.fields.schema import Schema, compact
from kubedrift.objects import Object, dig

_ROOT = "/openapi/v3"


class OpenApi:
    """Fetches each document at most once, and caches it on disk. Safe to call from many threads."""

    def __init__(self, client: Client, cache: DiskCache) -> None:
        self._client = client
        self._cache = cache
        self._once = Once()

    def hash_of(self, api_version: str) -> str | None:
        """Returns the server's hash of an API version, which changes with its kinds. With None, cache nothing."""
        try:
            index = self._index()
        except ApiError:
            return None
        url = dig(index, "paths", version_path(api_version)[1:], "serverRelativeURL")
        match = re.search(r"[?&]hash=(\w+)", str(url))
        return match[1] if match else None

    def schema(self, resource: Resource) -> Schema | None:
        """Returns the kind's schema, or None if the server publishes none."""
        return self._once.get(("schema", resource.api_version, resource.kind), lambda: self._schema(resource))

    def _schema(self, resource: Resource) -> Schema | None:
        document = self._once.get(("document", resource.api_version), lambda: self._document(resource.api_version))
        name = document["kinds"].get(resource.kind)
        return Schema({"$ref": name}, document["definitions"]) if name else None

    def _index(self) -> Object:
        return self._once.get("index", self._fetch_index)

    def _fetch_index(self) -> Object:
        index = self._client.request("GET", _ROOT)
        if "openapi" in index or not isinstance(index.get("paths"), dict):
            raise unexpected(_ROOT, "an index of OpenAPI documents")
        return index

    def _document(self, api_version: str) -> Object:
        """Returns an API version's document, from the disk cache if that is current."""
        name, version = f"schemas/{api_version}", self.hash_of(api_version)
        if version is None:
            return self._fetch_unlisted(api_version)
        document: Object = self._cache.load(name, version)
        if not (dig(document, "kinds") and dig(document, "definitions")):
            try:
                document = self._fetch(api_version, {"hash": version})
            except ApiError as error:
                if error.code != 301:
                    raise
                return self._fetch(api_version, {})  # The document changed after the index was read.
            self._cache.store(name, version, document)
        return document

    def _fetch_unlisted(self, api_version: str) -> Object:
        """Fetches a document that the index gives no hash for. Returns an empty one if the server has none."""
        try:
            return self._fetch(api_version, {})
        except ApiError as error:
            if error.code != 404:
                raise
        # A proxy could have sent the 404. It is believed only if the index can be read, or is a 404 as well.
        try:
            self._index()
        except ApiError as error:
            if error.code != 404:
                raise
        return {"kinds": {}, "definitions": {}}

    def _fetch(self, api_version: str, query: dict[str, str]) -> Object:
        """Fetches a document, and reduces it to its `definitions` and the name of each kind's definition."""
        path = _ROOT + version_path(api_version)
        document = self._client.request("GET", path, query=query)
        if "openapi" not in document or _is_for_other_version(document, api_version):
            raise unexpected(path, "its OpenAPI document")
        definitions = {name: compact(node) for name, node in (dig(document, "components", "schemas") or {}).items()}
        kinds = {
            served["kind"]: name
            for name, node in definitions.items()
            for served in node.get("x-kubernetes-group-version-kind", ())
            if f"{served.get('group', '')}/{served['version']}".lstrip("/") == api_version
        }
        return {"kinds": kinds, "definitions": definitions}


def _is_for_other_version(document: Object, api_version: str) -> bool:
    """Whether the document's paths belong to another API version, as when a faulty gateway mixes up replies."""
    paths, root = document.get("paths") or {}, f"{version_path(api_version)}/"
    return not isinstance(paths, dict) or (bool(paths) and not any(f"{path}/".startswith(root) for path in paths))
