"""What proves who we are, and where it comes from."""

import base64
import threading
import time
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import quote

from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.kubeconfig import Entry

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
        from kubedrift.cluster.exec_plugin import ExecPlugin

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
