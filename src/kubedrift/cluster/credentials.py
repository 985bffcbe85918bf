"""What proves who we are, and where it comes from."""

import threading
import time
from pathlib import Path
from typing import NamedTuple, Protocol

from kubedrift.cluster.errors import Unreachable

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
