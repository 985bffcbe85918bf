"""Pooled connections through an http, https or socks5 proxy."""

import re
import ssl
import warnings
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import urllib3
from urllib3 import exceptions

from kubedrift.cluster import route
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.errors import KubeconfigError
from kubedrift.cluster.paced import pace
from kubedrift.cluster.route import Headers, NoReply
from kubedrift.cluster.tls import proxy_context


class ProxiedRoute:
    def __init__(self, endpoint: Endpoint, context: ssl.SSLContext | None, timeout: float, proxy: SplitResult) -> None:
        self._endpoint, self._proxy = endpoint, proxy
        self._timeout = urllib3.Timeout(connect=min(route.CONNECT_SECONDS, timeout), read=timeout)
        url = urlsplit(endpoint.server)
        forwarded = context is None and proxy.scheme.startswith("http")
        self._prefix = endpoint.server if forwarded else url.path
        options: dict[str, Any] = {"maxsize": route.KEPT_CONNECTIONS}
        if context:
            options |= {"ssl_context": context, "cert_reqs": context.verify_mode}
            options["server_hostname"] = endpoint.tls_server_name
        if endpoint.insecure:  # The user asked for this, and kubectl does not warn either.
            hosts = "|".join(re.escape(each.hostname or "") for each in (url, proxy))
            warnings.filterwarnings("ignore", f".*'({hosts})'", exceptions.InsecureRequestWarning)
        self._pool = self._manager(options).connection_from_url(endpoint.server)
        pace(self._pool)

    def open(self, method: str, target: str, headers: Headers, body: bytes | None) -> "_Stream":
        try:
            response = self._pool.urlopen(
                method,
                self._prefix + target,
                body=body,
                headers=urllib3.HTTPHeaderDict(headers),
                retries=False,
                redirect=False,
                assert_same_host=False,
                preload_content=False,
                decode_content=False,
                timeout=self._timeout,
            )
        except exceptions.HTTPError as error:
            raise self._explained(error) from None
        return _Stream(response, self._explained)

    def drop_idle(self) -> None:
        if (idle := self._pool.pool) is not None:
            with idle.mutex:
                for connection in filter(None, idle.queue):
                    connection.close()  # urllib3 connects it again when its turn comes.

    def close(self) -> None:
        self._pool.close()

    def _manager(self, options: dict[str, Any]) -> urllib3.PoolManager:
        proxy = self._proxy
        address = proxy.netloc.rpartition("@")[2]
        username, password = unquote(proxy.username or ""), unquote(proxy.password or "")
        if proxy.scheme.startswith("socks"):
            if find_spec("socks") is None:
                raise KubeconfigError("a socks5 proxy needs the package PySocks: pip install PySocks")
            from urllib3.contrib.socks import SOCKSProxyManager

            # Go lets the proxy resolve names, which urllib3 calls socks5h.
            return SOCKSProxyManager(f"socks5h://{address}", username or None, password or None, **options)
        login = f"{username}:{password}" if username else None
        return urllib3.ProxyManager(
            f"{proxy.scheme}://{address}",
            proxy_headers=urllib3.make_headers(proxy_basic_auth=login),
            proxy_ssl_context=proxy_context(self._endpoint) if proxy.scheme == "https" else None,
            **options,
        )

    def _explained(self, error: exceptions.HTTPError) -> Exception:
        """Library messages can quote a reply or a proxy's password, so only the system's own words are passed on."""
        causes = _causes(error)
        for cause in causes:
            if failure := route.distrust(cause, self._endpoint.server):
                return failure
        if refusal := re.search(r"Tunnel connection failed: (\d+)", str(error)):
            return NoReply("unsent", f"the proxy answered HTTP {refusal[1]}")
        # urllib3 can raise ProxyError after sending too, so it proves nothing without a failed connect inside.
        if any(isinstance(cause, exceptions.ConnectTimeoutError) for cause in causes):
            words = next((cause.strerror for cause in reversed(causes) if isinstance(cause, OSError)), None)
            words = words or ("no connection" if isinstance(error, exceptions.NewConnectionError) else "timed out")
            return NoReply("unsent", f"{words} (through the proxy {self._proxy.hostname})")
        return route.interrupted(timed_out=isinstance(error, exceptions.ReadTimeoutError))


class _Stream:
    def __init__(
        self, response: urllib3.BaseHTTPResponse, explained: Callable[[exceptions.HTTPError], Exception]
    ) -> None:
        self._response, self._explained = response, explained
        self._ended = False
        self.status = response.status
        self.headers: Iterable[tuple[str, str]] = list(response.headers.items())

    def read(self) -> bytes:
        try:
            chunk = self._response.read1(route.CHUNK_BYTES, decode_content=False)
        except exceptions.HTTPError as error:
            raise self._explained(error) from None
        self._ended = not chunk
        return chunk

    def close(self) -> None:
        if not self._ended:
            self._response.close()
        self._response.release_conn()


def _causes(error: BaseException) -> list[BaseException]:
    """The error and those that it wraps, outermost first."""
    causes = [error]
    for cause in causes:
        causes += [e for e in (*cause.args, cause.__cause__) if isinstance(e, BaseException) and e not in causes]
    return causes
