"""Reads the URLs of repositories: which repository one names, and how to show it without credentials."""

import os
import re
from urllib.parse import unquote

from kubedrift.knowledge.git_hosts import SAME_REPOSITORY
from kubedrift.manifests.load import public_url

_HOST = r"(?P<host>\[[0-9a-fA-F:.]+\]|\w[\w.-]*)"
_URL = re.compile(rf"(?P<scheme>[A-Za-z][\w+]*)://(?:[^/]*@)?{_HOST}(?::(?P<port>[0-9]*))?(?P<path>[/:].*)?")
_SCP_LIKE = re.compile(rf"(?:\w[^/@]*@)?{_HOST}:(?!:|//)(?P<path>.*)")
_DEFAULT_PORTS = {"https": "443", "http": "80", "git": "9418"}
_SSH = ("ssh", "git+ssh")


def is_on_network(url: str) -> bool:
    """Tells whether Git would reach the URL over HTTP, SSH or its own protocol."""
    if match := _URL.fullmatch(url):
        return match["scheme"].lower() in (*_DEFAULT_PORTS, *_SSH)
    return _SCP_LIKE.fullmatch(url) is not None


def shown_url(url: str) -> str:
    """Returns the URL without its login and query."""
    return public_url(url) if "://" in url else url.rpartition("@")[2].partition("?")[0]


def same_repository(first: str, second: str) -> bool:
    """Tells whether two URLs are spellings of one repository.

    A server's port for SSH says nothing about its port for HTTP, so ports count only within one protocol.
    """
    (protocol, port, address), (other_protocol, other_port, other_address) = _parts(first), _parts(second)
    return address == other_address and (port == other_port or protocol != other_protocol)


def _parts(url: str) -> tuple[str, str, str]:
    """Returns the protocol, the port unless it is the usual one, and the host and path in one spelling."""
    url = url.strip()
    if match := _URL.fullmatch(url) if not url.startswith("file:") else None:
        scheme = match["scheme"].lower()
        port = "" if match["port"] in (None, _DEFAULT_PORTS.get(scheme, "22")) else match["port"]
    elif match := _SCP_LIKE.fullmatch(url):
        scheme, port = "ssh", ""
    else:
        return "file", "", _without_suffix(os.path.normpath(unquote(url.removeprefix("file://"))))
    path = _without_suffix(re.sub("/+", "/", unquote((match["path"] or "").partition("?")[0])).lstrip(":/").lower())
    address = f"{match['host'].lower()}{':' if port else ''}{port}/{path}"
    for pattern, replacement in SAME_REPOSITORY:
        if found := re.fullmatch(pattern, address):
            address = found.expand(replacement)
    host, _, path = address.partition("/")
    bare_host = re.sub(r":[0-9]+$", "", host)
    protocol = {"git+ssh": "ssh", "https": "http"}.get(scheme, scheme)
    return protocol, host.removeprefix(bare_host), f"{'oci://' if scheme == 'oci' else ''}{bare_host}/{path}"


def _without_suffix(path: str) -> str:
    return path.rstrip("/").removesuffix(".git").rstrip("/")
