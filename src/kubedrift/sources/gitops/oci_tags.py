"""Asks an OCI registry, with no login, which tags it has and what they stand for. helm does the downloads."""

import hashlib
import json
import re
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import urllib3

from kubedrift.cluster.pools import extend_connections, pool_manager
from kubedrift.cluster.proxies import proxy_for
from kubedrift.errors import KubedriftError
from kubedrift.objects import dig
from kubedrift.sources.gitops.regexes import Regex

_TIMEOUT = urllib3.Timeout(connect=10, read=30)
_MAX_REPLY_BYTES = 8 * 2**20
_MAX_PAGES = 100


class _NeedsLogin(KubedriftError):
    pass


class Registry:
    """One repository of a registry, given as oci://HOST/PATH."""

    def __init__(self, url: str, *, plain_http: bool) -> None:
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        host = "registry-1.docker.io" if host == "docker.io" else host
        self._scheme = "http" if plain_http else "https"
        self._base = f"{self._scheme}://{host}/v2{parts.path}/"
        self._headers = {"Accept": "application/vnd.oci.image.manifest.v1+json, application/json"}

    def tags(self, pattern: str) -> list[str] | None:
        """Returns the tags in which a regular expression is found. With none, returns None if a login is needed."""
        url, tags = f"{self._base}tags/list", list[str]()
        for _ in range(_MAX_PAGES):
            try:
                body, link = self._get(url)
            except _NeedsLogin:
                if pattern:
                    raise
                return None
            tags += map(str, listed) if isinstance(listed := dig(_json(body), "tags"), list) else ()
            if not (following := re.match(r"<([^>]*)>", link)):
                return list(filter(Regex(pattern).is_found_in, tags))
            url = urljoin(url, f"?{following[1].partition('?')[2]}")
        raise KubedriftError(f"the registry's list of tags has more than {_MAX_PAGES} pages")

    def digest_of(self, tag: str) -> str:
        return "sha256:" + hashlib.sha256(self._get(f"{self._base}manifests/{tag}")[0]).hexdigest()

    def _get(self, url: str) -> tuple[bytes, str]:
        """Returns a reply's body and its Link header. Most registries want a token even where anyone may read."""
        response, body = _request(url, self._headers)
        challenge = dict(re.findall(r'(\w+)="([^"]*)"', response.headers.get("WWW-Authenticate", "")))
        if response.status == 401 and (realm := challenge.pop("realm", "")).startswith(("https:", f"{self._scheme}:")):
            answer, granted = _request(f"{realm}?{urlencode(challenge)}", {})
            if answer.status == 200:
                token = dig(_json(granted), "token") or dig(_json(granted), "access_token")
                self._headers["Authorization"] = f"Bearer {token}"
                response, body = _request(url, self._headers)
        if response.status in (401, 403):
            raise _NeedsLogin("the registry needs a login, with which only a version, a range or a digest can be used")
        if response.status != 200:
            raise KubedriftError(f"the registry answered with HTTP status {response.status}")
        return body, response.headers.get("Link", "")


def _request(url: str, headers: dict[str, str]) -> tuple[urllib3.BaseHTTPResponse, bytes]:
    retries = urllib3.Retry(connect=0, read=0, other=0, redirect=5)
    try:
        with pool_manager(proxy_for(url, None), timeout=_TIMEOUT, retries=retries) as pools:
            extend_connections(pools.connection_from_url(url))
            with pools.request("GET", url, headers=headers, preload_content=False) as response:
                return response, response.read(_MAX_REPLY_BYTES)
    except (urllib3.exceptions.HTTPError, OSError, ValueError):
        raise KubedriftError("the registry cannot be reached") from None


def _json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise KubedriftError("the registry's reply cannot be read") from None
