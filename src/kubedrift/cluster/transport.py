"""Makes one attempt at one request to the API server, with limits on the reply's time and size.

The messages of urllib3 and http.client can quote a reply or a proxy's password, so they are never passed on.
"""

import re
import threading
import time
import zlib
from contextlib import closing
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ReadTimeoutError

from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.errors import TransportError
from kubedrift.cluster.pools import extend_connections, pool_manager
from kubedrift.cluster.proxies import is_loopback, proxy_for
from kubedrift.cluster.tls import proxy_context, server_context, tls_error

CONNECT_SECONDS = 10
_POOL_SIZE = 32
_CHUNK_BYTES = 1 << 20
_MAX_REPLY_BYTES = 1 << 30
_TOO_LARGE = "the reply is larger than 1 GiB"
# Load balancers drop idle connections without telling the client, for example while apply waits at its prompt.
# A write gets only one attempt, so connections are not reused after this long without a request.
_IDLE_SECONDS = 30


class Request(NamedTuple):
    method: str
    target: str  # The escaped path and query.
    body: bytes | None = None
    content_type: str = "application/json"
    streamed: bool = False  # The caller reads a successful reply piece by piece, as for a watch.


class Response:
    """A reply whose headers have arrived. `data` holds the body once `load` has read it."""

    def __init__(self, raw: urllib3.BaseHTTPResponse) -> None:
        self._raw = raw
        self.status, self.headers, self.data = raw.status, raw.headers, b""

    def read(self) -> bytes:
        """Returns the next piece of the body, or no bytes at its end. Raises TransportError."""
        try:
            return self._raw.read1(_CHUNK_BYTES, decode_content=False)
        except (HTTPError, ValueError) as error:
            raise _interrupted(error) from None

    def load(self, start: float, timeout: float) -> None:
        """Reads and decompresses the whole body, which must be complete `timeout` seconds after `start`."""
        body = bytearray()
        with closing(self):
            while chunk := self.read():
                body += chunk
                if time.monotonic() > start + timeout:
                    raise TransportError("timeout", f"no whole reply within {timeout:g} s")
                if len(body) > _MAX_REPLY_BYTES:
                    raise TransportError("broken", _TOO_LARGE)
        self.data = _gunzip(body) if self.headers.get("content-encoding") == "gzip" else bytes(body)

    def close(self) -> None:
        """Ends the reply. Its connection is reused only if the body was read to the end."""
        self._raw.close()
        self._raw.release_conn()


class Transport:
    """Sends requests over a pool of connections to one server. Safe to call from many threads."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint, self._timeout = endpoint, timeout
        self._url = urlsplit(endpoint.server)
        self._proxy = proxy_for(endpoint.server, endpoint.proxy_url)
        # Without TLS there is no tunnel, and an HTTP proxy needs the whole URL in each request.
        is_forwarded = self._proxy and self._proxy.scheme.startswith("http") and self._url.scheme == "http"
        self._prefix = endpoint.server if is_forwarded else self._url.path
        # On loopback, compression costs more time than it saves.
        self._compress = endpoint.compress and (self._proxy is not None or not is_loopback(self._url.hostname or ""))
        self._pool: urllib3.HTTPConnectionPool | None = None
        self._certificate: bytes | None = None  # The client certificate that the pool's connections present.
        self._lock = threading.RLock()
        self._last_used = time.monotonic()
        self.has_answered = False  # The server has sent the headers of at least one reply.

    def send(self, request: Request, credential: Credential) -> Response:
        """Sends the request once, and follows no redirect. Raises TransportError or Unreachable."""
        start = time.monotonic()
        if start > self._last_used + _IDLE_SECONDS:
            self.close_idle()
        self._last_used = start
        try:
            raw = self._pool_for(credential).urlopen(
                request.method,
                self._prefix + request.target,
                request.body,
                self._headers(request, credential),
                retries=False,
                redirect=False,
                assert_same_host=False,
                preload_content=False,
                decode_content=False,
            )
        except (_ConnectError, HTTPError) as error:
            self.close_idle()  # The other connections are probably dead too, and each would use up an attempt.
            raise self._explain(error) from None
        self.has_answered = True
        response = Response(raw)
        if not (request.streamed and response.status == 200):
            response.load(start, self._timeout)
        return response

    def close_idle(self) -> None:
        """Closes the connections that are not in use. urllib3 opens them again when they are needed."""
        with self._lock:
            if self._pool and (idle := self._pool.pool):
                with idle.mutex:
                    for connection in filter(None, idle.queue):
                        connection.close()

    def _headers(self, request: Request, credential: Credential) -> urllib3.HTTPHeaderDict:
        headers = urllib3.HTTPHeaderDict({"Accept": "application/json", "User-Agent": "kubedrift"})
        if self._compress and not request.streamed:
            headers["Accept-Encoding"] = "gzip"
        if request.body is not None:
            headers["Content-Type"] = request.content_type
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        for name, value in self._endpoint.impersonation:
            headers.add(name, value.encode().decode("latin-1"))  # The server reads UTF-8, and Python writes Latin-1.
        return headers

    def _pool_for(self, credential: Credential) -> urllib3.HTTPConnectionPool:
        """Returns the pool, which is replaced when an exec plugin has issued a new client certificate."""
        with self._lock:
            if self._pool is None or credential.certificate != self._certificate:
                self.close_idle()
                self._pool, self._certificate = self._new_pool(credential), credential.certificate
            return self._pool

    def _new_pool(self, credential: Credential) -> urllib3.HTTPConnectionPool:
        endpoint, url = self._endpoint, self._url
        options: dict[str, Any] = {"maxsize": _POOL_SIZE, "timeout": self._timeout}
        if url.scheme == "https":
            context = server_context(endpoint, credential)
            options.update(ssl_context=context, cert_reqs=context.verify_mode, server_hostname=endpoint.tls_server_name)
        if self._proxy and self._proxy.scheme == "https":
            options["proxy_context"] = proxy_context(endpoint)
        try:
            # urllib3 cannot encode an international host name without a further package.
            host = url.hostname or ""
            address = url.netloc.lower().replace(host, host.encode("idna").decode())
            pool = pool_manager(self._proxy, **options).connection_from_url(f"{url.scheme}://{address}")
        except ValueError as error:
            raise _ConnectError from error
        extend_connections(pool, _ServerConnection)
        return pool

    def _explain(self, error: Exception) -> Exception:
        """Returns the error to raise for a failed attempt. It quotes only the operating system and the TLS library."""
        causes = _causes(error)
        for cause in causes:
            # With TLS 1.3, a rejected client certificate shows only after the request was sent.
            if failure := tls_error(cause, self._endpoint.server):
                return failure
        if not isinstance(error, _ConnectError):
            return _interrupted(error)
        if refusal := re.match(r"Tunnel connection failed: (\d+)", str(error.__cause__)):
            return TransportError("unsent", f"the proxy answered HTTP {refusal[1]}")
        reason = next((cause.strerror for cause in reversed(causes) if isinstance(cause, OSError)), None)
        reason = "timed out" if _is_timeout(error) else reason or "no connection"
        suffix = f" (through the proxy {self._proxy.hostname})" if self._proxy else ""
        return TransportError("unsent", reason + suffix)


class _ConnectError(Exception):
    """No connection was made, so no part of the request was sent."""


class _ServerConnection:
    """A mixin for urllib3's connections that reports every failure to connect as a _ConnectError.

    urllib3's own errors do not show whether a request was sent: it reports a slow TLS handshake as a read timeout.
    """

    timeout: float

    def connect(self) -> None:
        timeout, self.timeout = self.timeout, min(self.timeout, CONNECT_SECONDS)
        try:
            super().connect()  # type: ignore[misc]
        except (OSError, ValueError, HTTPError, HTTPException) as error:
            raise _ConnectError from error
        self.timeout = timeout
        # This stops urllib3's warning about insecure-skip-tls-verify. The user asked for it, and kubectl is silent too.
        self.is_verified = True


def _causes(error: BaseException) -> list[BaseException]:
    """Returns the error and those that it wraps, outermost first."""
    causes = [error]
    for cause in causes:
        causes += [e for e in (*cause.args, cause.__cause__) if isinstance(e, BaseException) and e not in causes]
    return causes


def _is_timeout(error: Exception) -> bool:
    # The exact type counts, because urllib3's error for a refused connection is a subclass of ConnectTimeoutError.
    return any(type(cause) in (TimeoutError, ConnectTimeoutError, ReadTimeoutError) for cause in _causes(error))


def _interrupted(error: Exception) -> TransportError:
    return TransportError("timeout", "timed out waiting for a reply") if _is_timeout(error) else TransportError()


def _gunzip(data: bytearray) -> bytes:
    """Decompresses a whole body. urllib3's decoder would accept one that is cut off, and can read without a limit."""
    decompressor = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        plain = decompressor.decompress(data, _MAX_REPLY_BYTES)
    except zlib.error:
        raise TransportError from None
    if not decompressor.eof:
        raise TransportError("broken", _TOO_LARGE) if decompressor.unconsumed_tail else TransportError()
    return plain
