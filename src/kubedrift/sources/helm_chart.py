"""Renders a chart by a dry run of `helm upgrade`, against the same cluster and as the same user."""

import base64
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from kubedrift.atomic_files import write_private
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.endpoint import Endpoint, resolve
from kubedrift.errors import KubedriftError
from kubedrift.objects import Object
from kubedrift.sources.programs import render

# Validation is left to the comparison, which reports it object by object and masks Secrets.
_DRY_UPGRADE = ("upgrade", "--install", "--dry-run=server", "--disable-openapi-validation", "--output=json")
_IMPERSONATION = {"Impersonate-User": "as", "Impersonate-Uid": "as-uid"}


def render_upgrade(
    name: str,
    chart: str,
    flags: Sequence[str],
    connection: Connection,
    driver: str | None,
    time_zone: str | None,
    *,
    show_secrets: bool,
) -> Object:
    """Runs the dry run, and returns the release that the upgrade would store."""
    helm = shutil.which("helm")
    if helm is None:
        raise KubedriftError("--chart needs helm, which is not on PATH")
    # Variables such as HELM_KUBECONTEXT could point helm at a different cluster from the one being compared.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("HELM_KUBE", "HELM_DEBUG"))}
    if driver:
        environment["HELM_DRIVER"] = driver
    if time_zone:
        environment["TZ"] = time_zone
    with _connection_flags(connection) as where:
        command = [helm, *_DRY_UPGRADE, *where, *flags, "--", name, chart]
        public = [name, chart, str(connection.namespace)]
        output = render(
            "helm",
            command,
            show_secrets=show_secrets,
            public=public,
            is_fixed_text=partial(_is_message_of, chart),
            environment=environment,
        )
    for line in reversed(output.splitlines()):  # Pulling a chart from a registry prints other lines around the JSON.
        with suppress(ValueError):
            if isinstance(release := json.loads(line), dict) and release.get("name") == name:
                return {**release, "manifest": str(release.get("manifest") or "")}
    raise KubedriftError("helm succeeded, but printed no release")


def _is_message_of(chart: str, message: str) -> bool:
    """Tells whether a local chart gives `required` or `fail` this very text, which then holds no value."""
    call = re.compile(rf"""\b(?:required|fail)\s+["`]{re.escape(message)}["`]""")
    templates = (path for path in Path(chart).glob("**/templates/**/*") if path.is_file())
    return any(call.search(path.read_text("utf-8", errors="replace")) for path in templates)


@contextmanager
def _connection_flags(connection: Connection) -> Iterator[list[str]]:
    """Yields the flags that make helm connect to the same cluster as the same user.

    Settings beyond the kubeconfig, context and namespace go into a private, temporary kubeconfig, because helm lacks
    many of kubectl's flags and other users can read a command line. So does a user whose credential plugin a kuberc
    limits, because helm ignores kuberc. That kubeconfig holds the credential itself, and names no plugin.
    """
    flags = [f"--namespace={connection.namespace}"]
    rest = replace(connection, kubeconfig=None, context=None, namespace=None, cache_dir=None, request_timeout=None)
    endpoint = resolve(connection)
    if rest == Connection() and not endpoint.limits_plugins:
        given = {"kubeconfig": connection.kubeconfig, "kube-context": connection.context}
        yield [*flags, *(f"--{flag}={os.fspath(value)}" for flag, value in given.items() if value)]
        return
    with TemporaryDirectory(prefix="kubedrift-") as folder:
        write_private(path := Path(folder, "kubeconfig"), json.dumps(_kubeconfig(endpoint)))
        yield [*flags, f"--kubeconfig={path}"]


def _kubeconfig(endpoint: Endpoint) -> Object:
    """Builds a kubeconfig with a single context, for `endpoint`."""
    cluster = {
        "server": endpoint.server,
        "certificate-authority-data": _base64(endpoint.authority),
        "insecure-skip-tls-verify": endpoint.insecure,
        "tls-server-name": endpoint.tls_server_name,
        "proxy-url": endpoint.proxy_url,
        "disable-compression": not endpoint.compress,
    }
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "kubedrift",
        "contexts": [{"name": "kubedrift", "context": {"cluster": "kubedrift", "user": "kubedrift"}}],
        "clusters": [{"name": "kubedrift", "cluster": cluster}],
        "users": [{"name": "kubedrift", "user": _user(endpoint)}],
    }


def _user(endpoint: Endpoint) -> Object:
    """Builds a kubeconfig `user` entry from the endpoint's current credentials and its impersonation headers."""
    credential = endpoint.credentials.current()
    user: Object = {
        "client-certificate-data": _base64(credential.certificate),
        "client-key-data": _base64(credential.key),
    }
    scheme, _, auth_value = (credential.authorization or "").partition(" ")
    if scheme == "Basic":
        user["username"], _, user["password"] = base64.b64decode(auth_value).decode().partition(":")
    elif auth_value:
        user["token"] = auth_value
    for header, value in endpoint.impersonation:
        if header in _IMPERSONATION:
            user[_IMPERSONATION[header]] = value
        elif header == "Impersonate-Group":
            user.setdefault("as-groups", []).append(value)
        else:
            key = unquote(header.removeprefix("Impersonate-Extra-"))
            user.setdefault("as-user-extra", {}).setdefault(key, []).append(value)
    return user


def _base64(data: bytes | None) -> str | None:
    return base64.b64encode(data).decode() if data else None
