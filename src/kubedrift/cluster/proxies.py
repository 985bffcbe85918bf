"""Chooses the proxy for the API server or a download, by the rules of Go and so of kubectl."""

import ipaddress
import os
from urllib.parse import SplitResult, urlsplit

from kubedrift.cluster.errors import KubeconfigError

_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_for(server: str, configured: str | None) -> SplitResult | None:
    """Returns the proxy for a URL, or None to connect directly.

    `configured` is the kubeconfig's proxy-url, which always applies. Without it, HTTPS_PROXY or HTTP_PROXY applies,
    except to loopback and to the hosts in NO_PROXY.
    """
    if configured:
        return _parse_proxy(configured, "proxy-url")
    url = urlsplit(server)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    variable = f"{url.scheme.upper()}_PROXY"
    proxy = _environment_variable(variable)
    rules = (rule.strip() for rule in _environment_variable("NO_PROXY").lower().split(","))
    if not proxy or is_loopback(host) or any(_matches(rule, host, port) for rule in rules if rule):
        return None
    return _parse_proxy(proxy if "://" in proxy else f"http://{proxy}", variable)


def is_loopback(host: str) -> bool:
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost"


def _environment_variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _parse_proxy(text: str, origin: str) -> SplitResult:
    try:
        url = urlsplit(text)
        if url.scheme in _SCHEMES and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    raise KubeconfigError(f"{origin} must be an http, https or socks5 URL")


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _matches(rule: str, host: str, port: int) -> bool:
    """Whether one item of NO_PROXY matches. It is `*`, a domain, an address or a CIDR range, and may have a port."""
    if rule == "*":
        return True
    name, colon, rule_port = rule.rpartition(":")
    if colon and (name.endswith("]") or ":" not in name):
        if rule_port != str(port):
            return False
        rule = name.strip("[]")
    if address := _ip_address(host):
        try:
            return address in ipaddress.ip_network(rule, strict=False)
        except ValueError:
            return False
    rule = rule.removeprefix("*")
    return host.endswith(rule) if rule.startswith(".") else host == rule or host.endswith(f".{rule}")
