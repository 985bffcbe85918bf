"""Kubernetes' list-then-watch protocol, for one collection."""

import json
import logging
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from kubedrift.cluster import fetching
from kubedrift.cluster.client import Client
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.cluster.replies import interpret, unexpected
from kubedrift.cluster.route import Stream, interrupted
from kubedrift.cluster.transport import Response
from kubedrift.cluster.urls import collection_path
from kubedrift.objects import Object, dig

GONE = 410
_LONGEST_EVENT = 64 << 20

_log = logging.getLogger("kubedrift.requests")


class Collection(NamedTuple):
    resource: Resource
    namespace: str  # Empty for all of them.
    name: str = ""  # Only this object, which a role with resourceNames allows too.

    @property
    def field_selector(self) -> str:
        escaped = "".join(f"\\{char}" if char in "\\,=" else char for char in self.name)
        return escaped and f"metadata.name={escaped}"


class Notice(NamedTuple):
    """With no body it is only a sign of life: the watch has begun, or has come to a bookmark."""

    version: str
    body: Object | None = None
    deleted: bool = False


def listing(client: Client, collection: Collection) -> Iterator[fetching.Page]:
    resource, namespace, _ = collection
    return fetching.pages(client, resource, namespace, "", fetching.PAGE_SIZE, collection.field_selector)


def watch(client: Client, collection: Collection, version: str) -> Iterator[Notice]:
    """What happens after `version`, until the server ends the watch. Raises ApiError, Unreachable or NoReply.

    The server is asked to end it after half the client's time-out, so a read that times out means a dead connection
    and never a quiet cluster.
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
        yield Notice(version)
        for line in _lines(stream, path):
            yield _notice(line, collection.resource, path)


def _lines(stream: Stream, path: str) -> Iterator[bytes]:
    rest = b""
    while chunk := stream.read():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from filter(None, lines)
        if len(rest) > _LONGEST_EVENT:
            raise unexpected(path, "a stream of watch events")
    if rest:
        raise interrupted(timed_out=False)


def _notice(line: bytes, resource: Resource, path: str) -> Notice:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        event = None
    kind, body = dig(event, "type"), dig(event, "object")
    version = dig(body, "metadata", "resourceVersion")
    if kind == "ERROR" and isinstance(code := dig(body, "code"), int):
        _log.debug("WATCH %s: %d", path, code)
        if isinstance(error := interpret(Response(code, {}, json.dumps(body).encode()), f"WATCH {path}"), ApiError):
            raise error
    if kind == "BOOKMARK" and version:
        return Notice(version)
    if kind not in ("ADDED", "MODIFIED", "DELETED") or not version or not dig(body, "metadata", "name"):
        raise unexpected(path, "a stream of watch events")
    body["apiVersion"], body["kind"] = resource.api_version, resource.kind
    return Notice(version, body, kind == "DELETED")
