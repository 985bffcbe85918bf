"""Sets up urllib3's connection pools, for the API server and for downloads alike."""

import http.client
import io
import math
import socket
import ssl
import time
from importlib.util import find_spec
from typing import Any
from urllib.parse import SplitResult, unquote

import urllib3

from kubedrift.cluster.errors import KubeconfigError


def pool_manager(
    proxy: SplitResult | None, proxy_context: ssl.SSLContext | None = None, **options: Any
) -> urllib3.PoolManager:
    """Returns a manager whose pools connect through `proxy`, or directly if that is None."""
    if proxy is None:
        return urllib3.PoolManager(**options)
    address = proxy.netloc.rpartition("@")[2]
    if proxy.scheme.startswith("http"):
        headers = urllib3.make_headers(proxy_basic_auth=url_login(proxy))
        url = f"{proxy.scheme}://{address}"
        return urllib3.ProxyManager(url, proxy_headers=headers, proxy_ssl_context=proxy_context, **options)
    if find_spec("socks") is None:
        raise KubeconfigError("a socks5 proxy needs the package PySocks: pip install PySocks")
    from urllib3.contrib.socks import SOCKSProxyManager

    username, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    # Go always lets a SOCKS proxy resolve host names. urllib3 does so only with the scheme socks5h.
    return SOCKSProxyManager(f"socks5h://{address}", username or None, password or None, **options)


def url_login(url: SplitResult) -> str | None:
    """Returns the `user:password` of a URL, for basic authentication."""
    # urllib3 encodes a login as Latin-1, so decoding it as Latin-1 sends the bytes unchanged.
    return None if url.username is None else unquote(f"{url.username}:{url.password or ''}", "latin-1")


def extend_connections(pool: Any, *mixins: type) -> None:
    """Makes the connections of a urllib3 pool read with DeadlineResponse, and adds `mixins` to their class."""
    base = pool.ConnectionCls
    pool.ConnectionCls = type(base.__name__, (*mixins, base), {"response_class": DeadlineResponse})


class DeadlineResponse(http.client.HTTPResponse):
    """A response in which the headers, and then each read of the body, must finish within the socket's timeout.

    The socket's own timeout starts again with every byte. So it never ends a reply whose headers or chunk sizes
    arrive one byte at a time.
    """

    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        self._reader = _DeadlineReader(self.fp.detach(), sock.gettimeout() or math.inf)
        self.fp = io.BufferedReader(self._reader)

    def begin(self) -> None:
        super().begin()
        # The real reply follows a 1xx status. If the connection were reused, the next request would receive it.
        self.will_close = self.will_close or self.status < 200

    def read1(self, n: int = -1) -> bytes:
        self._reader.reset_deadline()
        return super().read1(n)


class _DeadlineReader(io.RawIOBase):
    """Reads from a socket's file, and raises TimeoutError once `seconds` have passed since the last reset."""

    def __init__(self, raw: Any, seconds: float) -> None:
        self._raw, self._seconds = raw, seconds
        self.reset_deadline()

    def reset_deadline(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        return self._raw.readinto(buffer)

    def close(self) -> None:
        super().close()
        self._raw.close()
