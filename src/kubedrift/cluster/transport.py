"""One attempt at one request, over pooled connections."""

import re
import ssl
import threading
import time
import warnings
from typing import Any, Literal, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import urllib3
from urllib3 import exceptions

from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.errors import KubeconfigError, Unreachable
from kubedrift.cluster.proxies import is_loopback, proxy_for
from kubedrift.cluster.tls import proxy_context, server_context

_CONNECT_SECONDS = 10
_KEPT_CONNECTIONS = 32
_CHUNK_BYTES = 1 << 20
_MAX_REPLY_BYTES = 1 << 30


class Response(NamedTuple):
    status: int
    headers: urllib3.HTTPHeaderDict
    data: bytes


class NoReply(Exception):
    """An attempt ended with no whole reply. Only after `unsent` is it sure that the server did nothing."""

    def __init__(self, how: Literal["unsent", "cut", "slow"], cause: str) -> None:
        super().__init__(cause)
        self.how = how


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._proxy = proxy_for(endpoint.server, endpoint.proxy_url)
        url = urlsplit(endpoint.server)
        self._secure = url.scheme == "https"
        forwarded = self._proxy and not self._secure and self._proxy.scheme.startswith("http")
        self._prefix = endpoint.server if forwarded else url.path
        # On loopback, compressing costs more time than it saves.
        self.compresses = endpoint.compress and (self._proxy is not None or not is_loopback(url.hostname or ""))
        self._pools: dict[bytes | None, urllib3.HTTPConnectionPool] = {}  # By client certificate.
        self._lock = threading.Lock()
        self.has_answered = False  # Some reply has at least begun.

    def send(
        self, method: str, target: str, headers: urllib3.HTTPHeaderDict, body: bytes | None, credential: Credential
    ) -> Response:
        deadline = time.monotonic() + self._timeout
        try:
            response = self._pool(credential).urlopen(
                method,
                self._prefix + target,
                body=body,
                headers=headers,
                retries=False,
                redirect=False,  # Credentials go to the API server alone.
                assert_same_host=False,
                preload_content=False,
                timeout=urllib3.Timeout(connect=min(_CONNECT_SECONDS, self._timeout), read=self._timeout),
            )
            self.has_answered = True
            return Response(response.status, response.headers, self._read(response, deadline))
        except exceptions.HTTPError as error:
            raise self._explained(error) from None

    def close(self) -> None:
        with self._lock:
            pools, self._pools = self._pools, {}
        for pool in pools.values():
            pool.close()

    def _read(self, response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
        """Piece by piece, since a socket's time-out does not end a reply that trickles."""
        chunks, size = [], 0
        try:
            while chunk := response.read1(_CHUNK_BYTES, decode_content=True):
                chunks.append(chunk)
                size += len(chunk)
                if time.monotonic() > deadline:
                    raise NoReply("slow", f"no whole reply within {self._timeout:g} s")
                if size > _MAX_REPLY_BYTES:
                    raise NoReply("cut", "the reply is larger than 1 GiB")
        except BaseException:
            response.close()
            raise
        finally:
            response.release_conn()
        return b"".join(chunks)

    def _explained(self, error: exceptions.HTTPError) -> Exception:
        """Library messages can quote a reply or a proxy's password, so only the system's own words are passed on."""
        causes = _causes(error)
        for cause in causes:
            if isinstance(cause, ssl.SSLError) and (problem := _tls_problem(cause)):
                return Unreachable(f"no secure connection to {self._endpoint.server}: {problem}")
        words = next((cause.strerror for cause in reversed(causes) if isinstance(cause, OSError)), None)
        if refusal := re.search(r"Tunnel connection failed: (\d+)", str(error)):
            return NoReply("unsent", f"the proxy answered HTTP {refusal[1]}")
        # urllib3 can raise ProxyError after sending too, so it proves nothing without a failed connect inside.
        if any(isinstance(cause, exceptions.ConnectTimeoutError) for cause in causes):
            words = words or ("no connection" if isinstance(error, exceptions.NewConnectionError) else "timed out")
            return NoReply("unsent", f"{words} (through the proxy {self._proxy.hostname})" if self._proxy else words)
        if isinstance(error, exceptions.ReadTimeoutError):
            return NoReply("slow", "timed out waiting for a reply")
        return NoReply("cut", "the connection broke before a whole reply came")

    def _pool(self, credential: Credential) -> urllib3.HTTPConnectionPool:
        with self._lock:
            if credential.certificate not in self._pools:
                # A plugin's new certificate needs new connections. The old pool closes when its last user is done.
                self._pools = {credential.certificate: self._new_pool(credential)}
            return self._pools[credential.certificate]

    def _new_pool(self, credential: Credential) -> urllib3.HTTPConnectionPool:
        endpoint = self._endpoint
        options: dict[str, Any] = {"maxsize": _KEPT_CONNECTIONS}
        if self._secure:
            context = server_context(endpoint, credential)
            options |= {"ssl_context": context, "cert_reqs": context.verify_mode}
            options["server_hostname"] = endpoint.tls_server_name
        if endpoint.insecure:  # The user asked for this, and kubectl does not warn either.
            host = re.escape(urlsplit(endpoint.server).hostname or "")
            proxy = re.escape(self._proxy.hostname or "") if self._proxy else host
            warnings.filterwarnings("ignore", f".*'({host}|{proxy})'", exceptions.InsecureRequestWarning)
        manager = self._proxied(self._proxy, options) if self._proxy else urllib3.PoolManager(**options)
        return manager.connection_from_url(endpoint.server)

    def _proxied(self, proxy: SplitResult, options: dict[str, Any]) -> urllib3.PoolManager:
        address = proxy.netloc.rpartition("@")[2]
        username, password = unquote(proxy.username or ""), unquote(proxy.password or "")
        if proxy.scheme.startswith("socks"):
            from importlib.util import find_spec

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


def _causes(error: BaseException) -> list[BaseException]:
    """The error and those that it wraps, outermost first."""
    causes = [error]
    for cause in causes:
        causes += [e for e in (*cause.args, cause.__cause__) if isinstance(e, BaseException) and e not in causes]
    return causes


def _tls_problem(error: ssl.SSLError) -> str | None:
    """None where the connection merely broke, so that another attempt can succeed."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({getattr(error, 'verify_message', 'wrong name')})"
    reason = getattr(error, "reason", None) or ""
    if re.search("CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE|VERSION|UNRECOGNIZED_NAME", reason):
        return reason.lower().replace("_", " ")
    return None
