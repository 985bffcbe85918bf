"""Lists a collection and then watches it for changes."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from kubedrift.cluster import fetching
from kubedrift.cluster.client import Client, request_log
from kubedrift.cluster.errors import ApiError, TransportError
from kubedrift.cluster.interface import Resource
from kubedrift.cluster.rest import collection_path, parse_reply, unexpected
from kubedrift.cluster.transport import Response
from kubedrift.objects import Object, dig

GONE = 410  # The server no longer has the resourceVersion, so the collection must be listed again.
_MAX_EVENT_BYTES = 64 << 20


class Collection(NamedTuple):
    """The objects that one watch covers."""

    resource: Resource
    namespace: str  # Empty means all namespaces.
    name: str = ""  # Limits the watch to one object, which even a role with resourceNames allows.

    @property
    def field_selector(self) -> str:
        escaped = "".join(f"\\{char}" if char in "\\,=" else char for char in self.name)
        return escaped and f"metadata.name={escaped}"


class WatchEvent(NamedTuple):
    """A change to one object. An event without a body says that the watch has started or has reached a bookmark."""

    version: str
    body: Object | None = None
    deleted: bool = False


def listing(client: Client, collection: Collection) -> Iterator[fetching.Page]:
    """Yields the pages of a LIST of the collection."""
    resource, namespace, _ = collection
    return fetching.pages(client, resource, namespace, "", fetching.PAGE_SIZE, collection.field_selector)


def watch(client: Client, collection: Collection, version: str) -> Iterator[WatchEvent]:
    """Yields the events after `version` until the watch ends. Raises ApiError, Unreachable or TransportError.

    The server is asked to end the watch after half the client's timeout. So a read that times out always means a dead
    connection, and never a cluster in which nothing changes.
    """
    path = collection_path(collection.resource, collection.namespace)
    query = {
        "watch": "true",
        "allowWatchBookmarks": "true",
        "resourceVersion": version,
        "timeoutSeconds": str(max(1, int(client.timeout / 2))),
        "fieldSelector": collection.field_selector,
    }
    with closing(client.stream(path, {key: value for key, value in query.items() if value})) as stream:
        yield WatchEvent(version)
        for line in _lines(stream, path):
            yield _parse_event(line, collection.resource, path)


def _lines(stream: Response, path: str) -> Iterator[bytes]:
    rest = b""
    while chunk := stream.read():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from filter(None, lines)
        if len(rest) > _MAX_EVENT_BYTES:
            raise unexpected(path, "a stream of watch events")
    if rest:
        raise TransportError


def _parse_event(line: bytes, resource: Resource, path: str) -> WatchEvent:
    """Parses one line of a watch. An ERROR event is raised as an ApiError."""
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        event = None
    event_type, body = dig(event, "type"), dig(event, "object")
    version = dig(body, "metadata", "resourceVersion")
    if event_type == "ERROR" and isinstance(code := dig(body, "code"), int):
        request_log.debug("WATCH %s: %d", path, code)
        if isinstance(error := parse_reply(f"WATCH {path}", code, {}, json.dumps(body).encode()), ApiError):
            raise error
    if event_type == "BOOKMARK" and version:
        return WatchEvent(version)
    if event_type not in ("ADDED", "MODIFIED", "DELETED") or not version or not dig(body, "metadata", "name"):
        raise unexpected(path, "a stream of watch events")
    body["apiVersion"], body["kind"] = resource.api_version, resource.kind
    return WatchEvent(version, body, event_type == "DELETED")
