"""Downloads a manifest from a URL. The cluster's credentials are never passed to this module, so none can be sent."""

import time
from urllib.parse import urljoin, urlsplit

import urllib3
from urllib3 import exceptions

from kubedrift.cluster.errors import KubeconfigError
from kubedrift.cluster.pools import extend_connections, pool_manager, url_login
from kubedrift.cluster.proxies import proxy_for
from kubedrift.errors import KubedriftError
from kubedrift.yamlio.limits import MAX_BYTES, TOO_LARGE

CONNECT_SECONDS = 10.0
READ_SECONDS = 30.0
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
# urllib3's messages quote the query string, which may hold a token. The first row that matches replaces the message.
_MESSAGES: tuple[tuple[type[Exception], str], ...] = (
    (exceptions.ProxyError, "the proxy cannot be reached, or refused the request"),
    (exceptions.NameResolutionError, "the host name is unknown"),
    (exceptions.NewConnectionError, "the host refused the connection or cannot be reached"),
    (exceptions.TimeoutError, "the server did not answer in time"),
    (exceptions.SSLError, "TLS failed; if the server has a private authority, name it in SSL_CERT_FILE"),
    (exceptions.ProtocolError, "the connection broke before the reply was complete"),
    (ValueError, "the URL is not valid"),
)


class FetchError(KubedriftError):
    """A download failed. The message holds no part of the URL."""


def fetch(url: str) -> bytes:
    """Returns the content at an http or https URL. Raises FetchError."""
    try:
        return _download(url, time.monotonic() + TOTAL_SECONDS)
    except KubeconfigError as error:  # The proxy in the environment cannot be used.
        message = str(error)
    except (exceptions.HTTPError, OSError, ValueError) as error:
        cause = error.reason if isinstance(error, exceptions.MaxRetryError) else error
        message = next((text for kind, text in _MESSAGES if isinstance(cause, kind)), "the reply cannot be read")
    raise FetchError(message)


def _download(url: str, deadline: float) -> bytes:
    """Follows redirects to the content. A login in the URL is sent only to that URL's own host."""
    headers = urllib3.make_headers(basic_auth=url_login(urlsplit(url)))
    timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS)
    for _ in range(MAX_REDIRECTS + 1):
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="")
        with pool_manager(proxy_for(bare.geturl(), None), timeout=timeout, retries=_RETRIES) as pools:
            extend_connections(pools.connection_from_url(bare.geturl()))
            response = pools.request("GET", bare.geturl(), headers=headers, redirect=False, preload_content=False)
            try:
                if not (location := response.get_redirect_location()):
                    return _read_body(response, deadline)
            finally:
                response.close()
        url = urljoin(bare.geturl(), location)
        target = urlsplit(url)
        if target.scheme not in ("https", parts.scheme):
            raise FetchError("the server redirects to a URL that is not https")
        if (target.scheme, target.netloc) != (bare.scheme, bare.netloc):
            headers = {}
    raise FetchError(f"the server redirects more than {MAX_REDIRECTS} times")


def _read_body(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    """Reads a whole reply, within the limits on size and time."""
    if response.status != 200:
        raise FetchError(f"the server answered with HTTP status {response.status}")
    body = bytearray()
    while chunk := response.read1(1 << 16, decode_content=True):
        body += chunk
        if len(body) > MAX_BYTES:
            raise FetchError(TOO_LARGE)
        if time.monotonic() > deadline:
            raise FetchError(f"it takes longer than the limit of {TOTAL_SECONDS:.0f} seconds")
    if response.length_remaining:  # A file that was cut off could still be valid YAML.
        raise exceptions.ProtocolError
    if body[:256].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise FetchError("the reply is a web page, not a manifest; use the address of the raw file")
    return bytes(body)
