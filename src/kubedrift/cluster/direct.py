"""Pooled connections straight to the server.

This uses http.client because importing urllib3 takes a quarter of a short run. Proxies are left to urllib3.
"""

import http.client
import selectors
import socket
import ssl
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from kubedrift.cluster import route
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.paced import PacedResponse
from kubedrift.cluster.route import Headers, NoReply


class DirectRoute:
    def __init__(self, endpoint: Endpoint, context: ssl.SSLContext | None, timeout: float) -> None:
        self._endpoint, self._context, self._timeout = endpoint, context, timeout
        self._url = urlsplit(endpoint.server)
        self._address = self._url.hostname or "", self._url.port or (443 if context else 80)
        self._idle: deque[http.client.HTTPConnection] = deque()
        self._closed = False

    def open(self, method: str, target: str, headers: Headers, body: bytes | None) -> "_Stream":
        connection = self._reused() or self._connected()
        try:
            connection.putrequest(method, self._url.path + target, skip_host=True, skip_accept_encoding=True)
            length = [] if body is None else [("Content-Length", str(len(body)))]
            for name, value in (("Host", self._url.netloc), *headers, *length):
                connection.putheader(name, value)
            # A server may answer, as with 413, and hang up before the whole body is sent.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.endheaders(body)
            return _Stream(connection, connection.getresponse(), self._keep)
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            # With TLS 1.3, a refused client certificate shows only now.
            failure = route.distrust(error, self._endpoint.server)
            raise failure or route.interrupted(timed_out=isinstance(error, TimeoutError)) from None

    def close(self) -> None:
        self._closed = True
        self.drop_idle()

    def drop_idle(self) -> None:
        while connection := self._next_idle():
            connection.close()

    def _keep(self, connection: http.client.HTTPConnection) -> None:
        if connection.sock is None or self._closed or len(self._idle) >= route.KEPT_CONNECTIONS:
            connection.close()
        else:
            self._idle.append(connection)

    def _next_idle(self) -> http.client.HTTPConnection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _reused(self) -> http.client.HTTPConnection | None:
        while connection := self._next_idle():
            # An idle connection has something to read only if the server has closed it.
            with selectors.DefaultSelector() as selector:
                selector.register(connection.sock, selectors.EVENT_READ)
                if not selector.select(0):
                    return connection
            connection.close()
        return None

    def _connected(self) -> http.client.HTTPConnection:
        try:
            host, port = self._address
            link = socket.create_connection((_wire_name(host), port), min(route.CONNECT_SECONDS, self._timeout))
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._context:
                name = _wire_name(self._endpoint.tls_server_name or host)
                link = self._context.wrap_socket(link, server_hostname=name)
        except (OSError, UnicodeError) as error:
            words = "timed out" if isinstance(error, TimeoutError) else getattr(error, "strerror", None)
            raise route.distrust(error, self._endpoint.server) or NoReply("unsent", words or "no connection") from None
        link.settimeout(self._timeout)
        connection = http.client.HTTPConnection(*self._address)
        connection.sock = link
        connection.response_class = PacedResponse
        connection.auto_open = 0  # Left to itself, it would reconnect without TLS.
        return connection


def _wire_name(host: str) -> Any:
    """Given text, the socket modules load the IDNA codec, which a plain name does not need."""
    return host.encode("ascii" if host.isascii() else "idna")


class _Stream:
    def __init__(
        self,
        connection: http.client.HTTPConnection,
        response: http.client.HTTPResponse,
        keep: Callable[[http.client.HTTPConnection], None],
    ) -> None:
        self._connection, self._response, self._keep = connection, response, keep
        self._ended = False
        self.status = response.status
        self.headers: Iterable[tuple[str, str]] = response.getheaders()

    def read(self) -> bytes:
        try:
            chunk = self._response.read1(route.CHUNK_BYTES)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise route.interrupted(timed_out=isinstance(error, TimeoutError)) from None
        if not chunk and self._response.length:  # Less came than Content-Length promised.
            raise route.interrupted(timed_out=False)
        self._ended = not chunk
        return chunk

    def close(self) -> None:
        self._response.close()
        if self._ended:
            self._keep(self._connection)
        else:
            self._connection.close()
