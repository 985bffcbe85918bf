"""One attempt at one request, with a bound on its time and size."""

import threading
import time
import zlib
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.direct import DirectRoute
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.proxies import is_loopback, proxy_for
from kubedrift.cluster.route import Headers, NoReply, Route, Stream, interrupted
from kubedrift.cluster.tls import server_context

_MAX_REPLY_BYTES = 1 << 30
_TOO_LARGE = "the reply is larger than 1 GiB"
# Balancers forget a quiet connection unannounced, as while apply waits for its answer, and a write gets one attempt.
_IDLE_SECONDS = 30


class Response(NamedTuple):
    status: int
    headers: dict[str, str]  # By lower-case name. A repeated header's values are joined with commas.
    data: bytes


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._proxy = proxy_for(endpoint.server, endpoint.proxy_url)
        url = urlsplit(endpoint.server)
        self._secure = url.scheme == "https"
        # On loopback, compressing costs more time than it saves.
        self.compresses = endpoint.compress and (self._proxy is not None or not is_loopback(url.hostname or ""))
        self._routes: dict[bytes | None, Route] = {}  # By client certificate.
        self._lock = threading.Lock()
        self._last_used = time.monotonic()
        self.has_answered = False  # Some reply has at least begun.

    def open(self, method: str, target: str, headers: Headers, body: bytes | None, credential: Credential) -> Stream:
        route = self._route(credential)
        if time.monotonic() > self._last_used + _IDLE_SECONDS:
            route.drop_idle()
        self._last_used = time.monotonic()
        try:
            stream = route.open(method, target, headers, body)
        except NoReply:
            route.drop_idle()  # What forgot this connection forgot the others, and each would use up an attempt.
            raise
        self.has_answered = True
        return stream

    def send(self, method: str, target: str, headers: Headers, body: bytes | None, credential: Credential) -> Response:
        deadline = time.monotonic() + self._timeout
        with closing(self.open(method, target, headers, body, credential)) as stream:
            return self.whole(stream, deadline)

    def whole(self, stream: Stream, deadline: float) -> Response:
        """Read piece by piece, since a socket's time-out does not end a reply that trickles."""
        chunks, size = [], 0
        while chunk := stream.read():
            chunks.append(chunk)
            size += len(chunk)
            if time.monotonic() > deadline:
                raise NoReply("slow", f"no whole reply within {self._timeout:g} s")
            if size > _MAX_REPLY_BYTES:
                raise NoReply("cut", _TOO_LARGE)
        headers: dict[str, str] = {}
        for name, value in stream.headers:
            headers[name.lower()] = f"{headers[name.lower()]}, {value}" if name.lower() in headers else value
        data = b"".join(chunks)
        return Response(stream.status, headers, _unzipped(data) if headers.get("content-encoding") == "gzip" else data)

    def close(self) -> None:
        with self._lock:
            routes, self._routes = self._routes, {}
        for route in routes.values():
            route.close()

    def _route(self, credential: Credential) -> Route:
        with self._lock:
            if credential.certificate not in self._routes:
                # A plugin's new certificate needs new connections. The old ones close when their last user is done.
                self._routes = {credential.certificate: self._new_route(credential)}
            return self._routes[credential.certificate]

    def _new_route(self, credential: Credential) -> Route:
        context = server_context(self._endpoint, credential) if self._secure else None
        if self._proxy is None:
            return DirectRoute(self._endpoint, context, self._timeout)
        from kubedrift.cluster.proxied import ProxiedRoute

        return ProxiedRoute(self._endpoint, context, self._timeout, self._proxy)


def _unzipped(data: bytes) -> bytes:
    decompressor = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        plain = decompressor.decompress(data, _MAX_REPLY_BYTES)
    except zlib.error:
        raise interrupted(timed_out=False) from None
    if not decompressor.eof:
        raise NoReply("cut", _TOO_LARGE) if decompressor.unconsumed_tail else interrupted(timed_out=False)
    return plain
