"""Chooses the proxy for a server, by Go's rules."""

import ipaddress
import os
from urllib.parse import SplitResult, urlsplit

from kubedrift.cluster.errors import KubeconfigError

_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_for(server: str, configured: str | None) -> SplitResult | None:
    """The kubeconfig's proxy always applies. The environment's never does on loopback or under NO_PROXY."""
    if configured:
        return _parsed(configured, "proxy-url")
    url = urlsplit(server)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    variable = f"{url.scheme.upper()}_PROXY"
    proxy = _variable(variable)
    exceptions = (rule.strip() for rule in _variable("NO_PROXY").lower().split(","))
    if not proxy or is_loopback(host) or any(_covers(rule, host, port) for rule in exceptions if rule):
        return None
    return _parsed(proxy if "://" in proxy else f"http://{proxy}", variable)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _parsed(text: str, origin: str) -> SplitResult:
    try:
        url = urlsplit(text)
        if url.scheme in _SCHEMES and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    raise KubeconfigError(f"{origin} must be an http, https or socks5 URL")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _covers(rule: str, host: str, port: int) -> bool:
    if rule == "*":
        return True
    name, colon, rule_port = rule.rpartition(":")
    if colon and (name.endswith("]") or ":" not in name):
        if rule_port != str(port):
            return False
        rule = name.strip("[]")
    if address := _address(host):
        try:
            return address in ipaddress.ip_network(rule, strict=False)
        except ValueError:
            return False
    rule = rule.removeprefix("*")
    return host.endswith(rule) if rule.startswith(".") else host == rule or host.endswith(f".{rule}")
