"""Downloads a manifest. Nothing here knows the cluster's credentials, so none can go to the wrong host."""

import time
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import exceptions

from kubedrift.cluster.paced import pace
from kubedrift.errors import KubedriftError
from kubedrift.yamlio.limits import MAX_BYTES, TOO_LARGE

CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 30.0
TOTAL_SECONDS = 120.0
MAX_REDIRECTS = 10
_RETRIES = urllib3.Retry(
    total=2,
    read=False,
    other=0,
    redirect=False,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.25,
    respect_retry_after_header=False,
    raise_on_status=False,
)
# urllib3's own messages hold the query string, which may be a token. The first class that fits gives the words.
_CAUSES: tuple[tuple[type[Exception], str], ...] = (
    (exceptions.ProxyError, "the proxy cannot be reached, or refused the request"),
    (exceptions.ProxySchemeUnknown, "the proxy variable must name an http or https proxy"),
    (exceptions.NameResolutionError, "the host name is unknown"),
    (exceptions.NewConnectionError, "the host refused the connection or cannot be reached"),
    (exceptions.TimeoutError, "the server did not answer in time"),
    (exceptions.SSLError, "TLS failed; if the server has a private authority, name it in SSL_CERT_FILE"),
    (exceptions.ProtocolError, "the connection broke before the reply was complete"),
    (ValueError, "the URL is not valid"),
)


class FetchError(KubedriftError):
    """The message holds no part of the URL."""


def fetch(url: str) -> bytes:
    try:
        return _follow(url, time.monotonic() + TOTAL_SECONDS)
    except (exceptions.HTTPError, OSError, ValueError) as error:
        cause = error.reason if isinstance(error, exceptions.MaxRetryError) else error
        words = next((words for kind, words in _CAUSES if isinstance(cause, kind)), "the reply cannot be read")
    raise FetchError(words)


def _follow(url: str, deadline: float) -> bytes:
    headers = urllib3.make_headers(basic_auth=_login(url))
    for _ in range(MAX_REDIRECTS + 1):
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="")
        with _pool(parts.scheme, bare.netloc) as pool:
            pace(pool.connection_from_url(bare.geturl()))
            response = pool.request("GET", bare.geturl(), headers=headers, redirect=False, preload_content=False)
            try:
                if not (location := response.get_redirect_location()):
                    return _body(response, deadline)
            finally:
                response.close()
        url = urljoin(bare.geturl(), location)
        target = urlsplit(url)
        if target.scheme not in ("https", parts.scheme):
            raise FetchError("the server redirects to a URL that is not https")
        if (target.scheme, target.netloc) != (bare.scheme, bare.netloc):
            headers = {}
    raise FetchError(f"the server redirects more than {MAX_REDIRECTS} times")


def _pool(scheme: str, host: str) -> urllib3.PoolManager:
    timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=SILENCE_SECONDS)
    proxy = getproxies().get(scheme)
    if not proxy or proxy_bypass(host):
        return urllib3.PoolManager(timeout=timeout, retries=_RETRIES)
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    headers = urllib3.make_headers(proxy_basic_auth=_login(proxy))
    return urllib3.ProxyManager(proxy, proxy_headers=headers, timeout=timeout, retries=_RETRIES)


def _login(url: str) -> str | None:
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return unquote(f"{parts.username}:{parts.password or ''}", "latin-1")  # Latin-1 carries the bytes unchanged.


def _body(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    if response.status != 200:
        raise FetchError(f"the server answered with HTTP status {response.status}")
    body = bytearray()
    while chunk := response.read1(1 << 16, decode_content=True):
        body += chunk
        if len(body) > MAX_BYTES:
            raise FetchError(TOO_LARGE)
        if time.monotonic() > deadline:
            raise FetchError(f"it takes longer than the limit of {TOTAL_SECONDS:.0f} seconds")
    if response.length_remaining:  # Half a file can be valid YAML.
        raise exceptions.ProtocolError
    if body[:256].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise FetchError("the reply is a web page, not a manifest; use the address of the raw file")
    return bytes(body)
