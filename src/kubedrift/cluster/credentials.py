"""What proves who we are, and where it comes from."""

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
from typing import NamedTuple, Protocol
from urllib.parse import quote

from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.kubeconfig import Entry
from kubedrift.objects import Object, dig

_REREAD_SECONDS = 60


class Credential(NamedTuple):
    authorization: str | None = None  # The header's value.
    certificate: bytes | None = None
    key: bytes | None = None

    def __repr__(self) -> str:
        return "<Credential>"


class CredentialSource(Protocol):
    """Safe to call from many threads."""

    def current(self) -> Credential: ...

    def renew(self, rejected: Credential) -> Credential:
        """What to try after a 401: `rejected` again, if there is nothing newer."""


def bearer(token: str) -> str:
    token = token.strip()
    # http.client would refuse such a header too, but its error quotes the value.
    if not (token.isascii() and token.isprintable()):
        raise Unreachable("the bearer token holds a line break or another character that cannot be sent")
    return f"Bearer {token}"


class Fixed:
    def __init__(self, credential: Credential) -> None:
        self._credential = credential

    def current(self) -> Credential:
        return self._credential

    def renew(self, rejected: Credential) -> Credential:
        return self._credential


class TokenFile:
    """A token that is rotated on disk, as a pod's is. The last good one serves while the file cannot be read."""

    def __init__(self, path: Path, fallback: Credential) -> None:
        self._path = path
        self._credential = fallback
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
            self._credential = self._credential._replace(authorization=bearer(token))
        elif not self._credential.authorization:
            raise Unreachable(f"cannot read the token from tokenFile: {problem}")
        self._stale_at = time.monotonic() + _REREAD_SECONDS


def credentials_of(user: Entry, cluster: Entry, authority: bytes | None) -> CredentialSource:
    """As in kubectl, a token file outranks a token, and any fixed credential outranks an exec plugin."""
    fields = user.fields
    certificate = user.pem("client-certificate")
    key = user.pem("client-key") if certificate else None
    if certificate and not key:
        raise user.error("a client certificate needs its client-key")
    authorization = bearer(fields["token"]) if "token" in fields else None
    if "username" in fields or "password" in fields:
        if authorization or "tokenFile" in fields:
            raise user.error("a token and a password exclude each other")
        login = f"{fields.get('username', '')}:{fields.get('password', '')}"
        authorization = "Basic " + base64.b64encode(login.encode(errors="replace")).decode()
    credential = Credential(authorization, certificate, key)
    if "tokenFile" in fields:
        return TokenFile(user.folder / fields["tokenFile"], credential)
    if "exec" in fields and not (authorization or certificate):
        return ExecPlugin(user.inner("exec"), cluster, authority)
    return Fixed(credential)


def impersonation_of(user: Entry) -> list[tuple[str, str]]:
    fields = user.fields
    headers = [("Impersonate-Group", group) for group in user.strings("as-groups", fields.get("as-groups", []))]
    for key, values in fields.get("as-user-extra", {}).items():
        name = f"Impersonate-Extra-{quote(key, safe='', errors='replace')}"
        headers += [(name, value) for value in user.strings("each as-user-extra", values)]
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
_FIELDS = {
    "apiVersion": str, "command": str, "args": list, "env": list,
    "installHint": str, "provideClusterInfo": bool, "interactiveMode": str,
}  # fmt: skip
_SHARED_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
_TIME_LIMIT = 300  # Long enough for a login in a browser.
_FAILURE_SECONDS = 5  # Threads that waited for a failed run share its failure, and do not each prompt again.


class ExecPlugin:
    def __init__(self, entry: Entry, cluster: Entry, authority: bytes | None) -> None:
        fields = entry.checked(_FIELDS)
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
        self._args = entry.strings("args", fields.get("args") or [])
        self._env = _environment(entry, fields.get("env", []))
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
        interactive = self._mode != "Never" and os.isatty(0)
        if self._mode == "Always" and not interactive:
            raise self._error("needs a terminal (interactiveMode: Always), and standard input is not one")
        spec = {**self._spec, "interactive": interactive}
        request = json.dumps({"kind": "ExecCredential", "apiVersion": self._api_version, "spec": spec})
        try:
            # Its stderr is ours: that is where it prompts and explains.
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
        reply = _decoded(output)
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
        return Credential(bearer(token) if token else None, certificate.encode() or None, key.encode() or None), expires


def _decoded(output: bytes) -> object:
    """kubectl takes YAML from a plugin too."""
    from kubedrift.yamlio.document import ReadError
    from kubedrift.yamlio.reader import read_one

    try:
        return read_one(output, "the plugin's output").value
    except ReadError:
        return None


def _environment(entry: Entry, variables: list[object]) -> dict[str, str]:
    pairs = [(dig(variable, "name"), dig(variable, "value")) for variable in variables]
    if not all(name and isinstance(name, str) and isinstance(value, str | None) for name, value in pairs):
        raise entry.error("each env item needs a name and a value that are strings")
    return {name: value or "" for name, value in pairs}


def _cluster_info(cluster: Entry, authority: bytes | None) -> Object:
    info = {key: cluster.fields[key] for key in _SHARED_CLUSTER_FIELDS if cluster.fields.get(key)}
    if authority:
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    extensions = [item for item in cluster.fields.get("extensions", ()) if dig(item, "name") == _CLUSTER_EXTENSION]
    return {**info, "config": extensions[0].get("extension") if extensions else None}
