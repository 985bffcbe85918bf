"""Gets a user's credential from the kubeconfig, a token file or an exec plugin."""

import base64
import json
import math
import os
import shutil
import subprocess
import threading
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.kubeconfig import ConfigEntry
from kubedrift.objects import Object, dig
from kubedrift.shapes import ListOf, Map, OrNull, Shape
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_one

if TYPE_CHECKING:
    from kubedrift.cluster.kuberc import PluginPolicy

_REREAD_SECONDS = 60


class Credential(NamedTuple):
    """What a request logs in with. Its repr shows none of the fields."""

    authorization: str | None = None  # The value of the Authorization header.
    certificate: bytes | None = None
    key: bytes | None = None

    def __repr__(self) -> str:
        return "<Credential>"


class CredentialSource:
    """Supplies a credential that never changes. Subclasses can renew theirs. Safe to call from many threads."""

    def __init__(self, credential: Credential | None = None) -> None:
        self._credential = credential or Credential()

    def current(self) -> Credential:
        """Returns the credential for the next request. Raises Unreachable if it cannot be obtained."""
        return self._credential

    def renew(self, rejected: Credential) -> Credential:
        """Returns the credential to try after a 401. That is `rejected` again if there is no newer one."""
        return self._credential


def _bearer(token: str) -> str:
    """Returns the Authorization header for a token."""
    token = token.strip()
    # http.client would refuse such a header too, but its error quotes the value.
    if not (token.isascii() and token.isprintable()):
        raise Unreachable("the bearer token holds a line break or another character that cannot be sent")
    return f"Bearer {token}"


class TokenFile(CredentialSource):
    """Reads a token that is rotated on disk, as a pod's is. While the file is unreadable, the last token is used."""

    def __init__(self, path: Path, fallback: Credential) -> None:
        super().__init__(fallback)
        self._path = path
        self._stale_at = float("-inf")
        self._lock = threading.Lock()

    def current(self) -> Credential:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                self._read()
            return self._credential

    def renew(self, rejected: Credential) -> Credential:
        with self._lock:
            self._read()
            return self._credential

    def _read(self) -> None:
        try:
            token, problem = self._path.read_text("utf-8-sig").strip(), "it is empty"
        except OSError as error:
            token, problem = "", str(error.strerror)
        except ValueError:
            token, problem = "", "it is not UTF-8 text"
        if token:
            self._credential = self._credential._replace(authorization=_bearer(token))
        elif not self._credential.authorization:
            raise Unreachable(f"cannot read the token from tokenFile: {problem}")
        self._stale_at = time.monotonic() + _REREAD_SECONDS


def credential_source(
    user: ConfigEntry, cluster: ConfigEntry, authority: bytes | None, policy: "PluginPolicy | None"
) -> CredentialSource:
    """Chooses how to log in. As in kubectl, tokenFile overrides token, and any other credential overrides exec."""
    fields = user.fields
    certificate = user.pem("client-certificate")
    key = user.pem("client-key") if certificate else None
    if certificate and not key:
        raise user.error("a client certificate needs its client-key")
    authorization = _bearer(fields["token"]) if "token" in fields else None
    if "username" in fields or "password" in fields:
        if authorization or "tokenFile" in fields:
            raise user.error("a token and a password exclude each other")
        login = f"{fields.get('username', '')}:{fields.get('password', '')}"
        authorization = "Basic " + base64.b64encode(login.encode(errors="replace")).decode()
    credential = Credential(authorization, certificate, key)
    if "tokenFile" in fields:
        return TokenFile(user.folder / fields["tokenFile"], credential)
    if "exec" in fields and not (authorization or certificate):
        return ExecPlugin(user.child("exec"), cluster, authority, policy)
    return CredentialSource(credential)


def impersonation_headers(user: ConfigEntry) -> list[tuple[str, str]]:
    """Returns the Impersonate-* headers for the user's `as` fields."""
    fields = user.fields
    headers = [("Impersonate-Group", group) for group in fields.get("as-groups", [])]
    for key, values in fields.get("as-user-extra", {}).items():
        name = f"Impersonate-Extra-{quote(key, safe='', errors='replace')}"
        headers += [(name, value) for value in values]
    if "as-uid" in fields:
        headers.append(("Impersonate-Uid", fields["as-uid"]))
    if "as" in fields:
        headers.append(("Impersonate-User", fields["as"]))
    elif headers:
        raise user.error("impersonating a group, UID or extra needs a user to impersonate (--as)")
    if not all(value.isprintable() for _, value in headers):
        raise user.error("a name to impersonate holds a control character")
    return headers


_V1, _V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
_EXEC_FIELDS: dict[str, Shape] = {
    "apiVersion": str, "command": str, "args": ListOf(str), "env": ListOf(Map({"name": str}, {"value": OrNull(str)})),
    "installHint": str, "provideClusterInfo": bool, "interactiveMode": str,
}  # fmt: skip
_SHARED_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
_TIME_LIMIT = 300  # This leaves enough seconds for a login in a browser.
# A failure is remembered this long, so that the threads that waited for it do not each prompt the user again.
_FAILURE_SECONDS = 5


class ExecPlugin(CredentialSource):
    """Runs a client-go credential plugin, and keeps its credential until that expires or is rejected."""

    def __init__(
        self, entry: ConfigEntry, cluster: ConfigEntry, authority: bytes | None, policy: "PluginPolicy | None"
    ) -> None:
        fields = entry.validate(_EXEC_FIELDS)
        self._api_version = fields.get("apiVersion")
        if self._api_version not in (_V1, _V1BETA1):
            raise entry.error(f"apiVersion must be {_V1} or {_V1BETA1}")
        self._mode = fields.get("interactiveMode", "IfAvailable" if self._api_version == _V1BETA1 else None)
        if self._mode not in ("Never", "IfAvailable", "Always"):
            raise entry.error("interactiveMode must be Never, IfAvailable or Always")
        if "command" not in fields:
            raise entry.error("command is missing")
        self._name: str = fields["command"]
        self._command = str(entry.folder / self._name) if "/" in self._name or os.sep in self._name else self._name
        if policy:
            self._command = policy.program_for(self._command)
        self._args = fields.get("args", [])
        self._env = {variable["name"]: variable.get("value") or "" for variable in fields.get("env", [])}
        if "" in self._env:
            raise entry.error("each env item needs a name", "env")
        self._hint = " ".join(fields.get("installHint", "").split())
        self._spec = {"cluster": _cluster_info(cluster, authority)} if fields.get("provideClusterInfo") else {}
        self._lock = threading.Lock()
        self._outcome: Credential | Unreachable = Credential()
        self._expiry = -math.inf

    def current(self) -> Credential:
        return self._obtain(None)

    def renew(self, rejected: Credential) -> Credential:
        return self._obtain(rejected)

    def _obtain(self, rejected: Credential | None) -> Credential:
        with self._lock:
            if self._outcome is rejected or time.time() >= self._expiry:
                try:
                    self._outcome, self._expiry = self._parse(self._run())
                except Unreachable as error:
                    self._outcome, self._expiry = error, time.time() + _FAILURE_SECONDS
            if isinstance(self._outcome, Unreachable):
                raise self._outcome
            return self._outcome

    def _error(self, problem: str) -> Unreachable:
        return Unreachable(f"the credential plugin {self._name} {problem}")

    def _run(self) -> bytes:
        """Runs the plugin, and returns what it printed."""
        interactive = self._mode != "Never" and os.isatty(0)
        if self._mode == "Always" and not interactive:
            raise self._error("needs a terminal (interactiveMode: Always), and standard input is not one")
        spec = {**self._spec, "interactive": interactive}
        request = json.dumps({"kind": "ExecCredential", "apiVersion": self._api_version, "spec": spec})
        try:
            # The plugin inherits stderr, where it shows its prompts and errors.
            result = subprocess.run(
                [shutil.which(self._command) or self._command, *self._args],  # `which` finds Windows' .cmd files.
                env={**os.environ, **self._env, "KUBERNETES_EXEC_INFO": request},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                timeout=_TIME_LIMIT,
            )
        except FileNotFoundError:
            raise self._error(f"is not installed. {self._hint}" if self._hint else "is not installed") from None
        except OSError as error:
            raise self._error(f"cannot be run: {error.strerror}") from None
        except ValueError:
            raise self._error("has an argument or variable that cannot be passed") from None
        except subprocess.TimeoutExpired:
            raise self._error(f"did not finish in {_TIME_LIMIT} s") from None
        if result.returncode:
            raise self._error(f"failed with exit status {result.returncode}")
        return result.stdout

    def _parse(self, output: bytes) -> tuple[Credential, float]:
        """Returns the credential in the plugin's output, and the time at which it expires."""
        try:
            reply = read_one(output, "the plugin's output").value  # kubectl accepts YAML here as well as JSON.
        except ReadError:
            reply = None
        if dig(reply, "kind") != "ExecCredential" or dig(reply, "apiVersion") != self._api_version:
            raise self._error(f"did not print an ExecCredential of {self._api_version}")
        names = ("token", "clientCertificateData", "clientKeyData", "expirationTimestamp")
        token, certificate, key, expiry = values = [dig(reply, "status", name) or "" for name in names]
        if not all(isinstance(value, str) for value in values) or not (token or certificate or key):
            raise self._error("gave neither a token nor a certificate")
        if bool(certificate) != bool(key):
            raise self._error("gave only one of a certificate and its key")
        try:
            expires = datetime.fromisoformat(expiry).timestamp() if expiry else math.inf
        except ValueError:
            raise self._error("gave an expirationTimestamp that is not a time") from None
        return Credential(
            _bearer(token) if token else None, certificate.encode() or None, key.encode() or None
        ), expires


def _cluster_info(cluster: ConfigEntry, authority: bytes | None) -> Object:
    """Returns what provideClusterInfo passes to a plugin as spec.cluster."""
    info = {key: cluster.fields[key] for key in _SHARED_CLUSTER_FIELDS if cluster.fields.get(key)}
    if authority:
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    extensions = [item for item in cluster.fields.get("extensions", ()) if dig(item, "name") == _CLUSTER_EXTENSION]
    return {**info, "config": extensions[0].get("extension") if extensions else None}
