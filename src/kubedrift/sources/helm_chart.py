"""Renders a chart by a dry run of `helm upgrade`, against the same cluster and as the same user."""

import base64
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import unquote

from kubedrift.atomic_files import write_private
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.endpoint import Endpoint, resolve
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import HELM_CRD_FILE, HELM_HOOK
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, annotations_of, dig
from kubedrift.sources.helm_crds import CrdFile, crd_files_of
from kubedrift.sources.programs import render

# Validation is left to the comparison, which reports it object by object and masks Secrets.
_DRY_UPGRADE = ("upgrade", "--install", "--dry-run=server", "--disable-openapi-validation", "--output=json")
_UNSAFE_VARIABLES = ("HELM_KUBE", "HELM_DEBUG", "HELMFILE_KUBE_CONTEXT", "HELMFILE_DEBUG")
_IMPERSONATION = {"Impersonate-User": "as", "Impersonate-Uid": "as-uid"}


class Chart(NamedTuple):
    """Renders a chart for one release, in the way that `Release.upgraded` expects."""

    release: str
    chart: str
    flags: Sequence[str]
    connection: Connection
    driver: str | None  # Where the release is stored, if it exists.
    show_secrets: bool

    def render(self, time_zone: str | None) -> Object:
        output = self._helm([*_DRY_UPGRADE, *self.flags], [self.release, self.chart], time_zone)
        for line in reversed(output.splitlines()):  # Pulling a chart from a registry prints lines around the JSON.
            with suppress(ValueError):
                if isinstance(release := json.loads(line), dict) and release.get("name") == self.release:
                    return {**release, "manifest": str(release.get("manifest") or "")}
        raise KubedriftError("helm succeeded, but printed no release")

    def crd_files(self, release: Object) -> list[CrdFile]:
        """A release holds no subcharts, so a chart that has some is rendered again, with the release's values."""
        if not (dig(release, "chart", "metadata", "dependencies") or any(Path(self.chart).glob("charts/*"))):
            return list(crd_files_of(release))
        flags = server_template_flags("helm", is_upgrade=self.driver is not None)
        with TemporaryDirectory(prefix="kubedrift-") as folder:
            write_private(values := Path(folder, "values.json"), json.dumps(release.get("config") or {}))
            command = ["template", "--include-crds", f"--values={values}", *flags, *self._flags_that_find_it()]
            return split_template(self._helm(command, [self.release, self.chart]).decode(errors="replace"))[1]

    def crd_files_without_cluster(self) -> list[CrdFile]:
        text = self._helm(["show", "crds", *self._flags_that_find_it()], [self.chart]).decode(errors="replace")
        return [("helm show crds", text)]

    def _flags_that_find_it(self) -> list[str]:
        return [flag for flag in self.flags if flag.partition("=")[0] in ("--version", "--devel", "--repo")]

    def _helm(self, command: list[str], operands: list[str], time_zone: str | None = None) -> bytes:
        helm = _find_helm()
        variables = {"HELM_DRIVER": self.driver, "TZ": time_zone}
        with kubeconfig_for(self.connection) as where:
            given = {"namespace": where.namespace, "kubeconfig": where.kubeconfig, "kube-context": where.context}
            flags = (f"--{flag}={os.fspath(value)}" for flag, value in given.items() if value)
            return render(
                "helm",
                [helm, *command, *flags, "--", *operands],
                show_secrets=self.show_secrets,
                public=[self.release, self.chart, str(self.connection.namespace)],
                is_fixed_text=partial(_is_message_of, self.chart),
                environment=helm_environment() | {name: value for name, value in variables.items() if value},
            )


class OfflineChart:
    """Renders a chart as a first install, with `helm template` and helm's default capabilities."""

    def __init__(self, release: str, namespace: str, chart: str, flags: Sequence[str], show_secrets: bool) -> None:
        self._public, self._chart, self._show_secrets = [release, namespace, chart], chart, show_secrets
        self._arguments = ["template", "--include-crds", f"--namespace={namespace}", *flags, "--", release, chart]
        self._crd_files: list[CrdFile] = []

    def render(self, time_zone: str | None) -> Object:
        output = render(
            "helm",
            [_find_helm(), *self._arguments],
            show_secrets=self._show_secrets,
            public=self._public,
            is_fixed_text=partial(_is_message_of, self._chart),
            environment=helm_environment() | ({"TZ": time_zone} if time_zone else {}),
        )
        # Pulling a chart from a registry prints lines before the first object.
        release, self._crd_files = split_template("".join(output.decode(errors="replace").partition("---")[1:]))
        return release

    def crd_files(self, release: Object) -> list[CrdFile]:
        return self._crd_files

    def crd_files_without_cluster(self) -> list[CrdFile]:
        return self._crd_files


def _find_helm() -> str:
    if helm := shutil.which("helm"):
        return helm
    raise KubedriftError("--chart needs helm, which is not on PATH")


def helm_environment() -> dict[str, str]:
    """Returns our environment without variables such as HELM_KUBECONTEXT, which could point at another cluster."""
    return {key: value for key, value in os.environ.items() if not key.startswith(_UNSAFE_VARIABLES)}


def server_template_flags(helm: str, *, is_upgrade: bool) -> list[str]:
    """Returns the flags with which `helm template` sees the cluster's capabilities and objects."""
    # Helm 3 reads the capabilities only with --validate, which Helm 4 refuses beside --dry-run.
    is_helm_3 = render("helm", [helm, "version", "--short"], show_secrets=False).startswith(b"v3.")
    return [
        "--dry-run=server",
        "--disable-openapi-validation",
        *["--validate"] * is_helm_3,
        *["--is-upgrade"] * is_upgrade,
    ]


def split_template(text: str) -> tuple[Object, list[CrdFile]]:
    """Sorts the output of `helm template --include-crds` into a release, with its hooks, and the files of crds/."""
    first, *rest = re.split(r"(?m)^---\r?\n# Source: (.*?)\r?\n", text)
    manifest, hooks, crd_files = [], [], list[CrdFile]()
    for path, content in [("helm", first), *zip(rest[::2], rest[1::2], strict=True)]:
        if re.fullmatch(HELM_CRD_FILE, path):
            crd_files.append((path, content))
            continue
        for document in filter(str.strip, re.split(r"(?m)^---[ \t]*\r?$\n?", content)):
            if HELM_HOOK in document and any(_is_hook(entry) for entry in parse(document, path)):
                hooks.append({"path": path, "manifest": document})
            else:
                manifest.append(f"---\n# Source: {path}\n{document}")
    return {
        "manifest": "".join(part if part.endswith("\n") else f"{part}\n" for part in manifest),
        "hooks": hooks,
    }, crd_files


def _is_hook(entry: Manifest | Failure) -> bool:
    return isinstance(entry, Manifest) and HELM_HOOK in annotations_of(entry.body)


def _is_message_of(chart: str, message: str) -> bool:
    templates = (path for path in Path(chart).glob("**/templates/**/*") if path.is_file())
    return is_message_in(map(Path.read_bytes, templates), message)


def is_message_in(templates: Iterable[bytes], message: str) -> bool:
    """Tells whether a template gives `required` or `fail` this very text, which then holds no value."""
    call = re.compile(rf"""\b(?:required|fail)\s+["`]{re.escape(message)}["`]""")
    return any(call.search(template.decode(errors="replace")) for template in templates)


@contextmanager
def kubeconfig_for(connection: Connection) -> Iterator[Connection]:
    """Yields a kubeconfig, context and namespace with which helm connects to the same cluster as the same user.

    Settings beyond those three go into a private, temporary kubeconfig, because helm lacks many of kubectl's flags and
    other users can read a command line. So does a user whose credential plugin a kuberc limits, because helm ignores
    kuberc. That kubeconfig holds the credential itself, and names no plugin.
    """
    rest = replace(connection, kubeconfig=None, context=None, namespace=None, cache_dir=None, request_timeout=None)
    endpoint = resolve(connection)
    if rest == Connection() and not endpoint.limits_plugins:
        yield connection
        return
    with TemporaryDirectory(prefix="kubedrift-") as folder:
        write_private(path := Path(folder, "kubeconfig"), json.dumps(_kubeconfig(endpoint)))
        yield Connection(kubeconfig=path, namespace=connection.namespace)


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
    context = endpoint.context or "kubedrift"  # A helmfile may name the context.
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": context,
        "contexts": [{"name": context, "context": {"cluster": "kubedrift", "user": "kubedrift"}}],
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
