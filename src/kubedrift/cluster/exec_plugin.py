"""Credentials from a program that the kubeconfig names, as EKS, GKE and AKS use."""

import base64
import json
import math
import os
import shutil
import subprocess
import threading
import time
from datetime import datetime

from kubedrift.cluster.credentials import Credential, bearer
from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.kubeconfig import Entry
from kubedrift.objects import Object, dig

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
    from kubedrift.yamlio.reader import ReadError, read_one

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
