"""What the ways of reaching a server, direct or through a proxy, have in common."""

import re
import ssl
from collections.abc import Iterable, Sequence
from typing import Literal, Protocol

from kubedrift.cluster.errors import Unreachable

Headers = Sequence[tuple[str, str]]

CONNECT_SECONDS = 10
KEPT_CONNECTIONS = 32
CHUNK_BYTES = 1 << 20


class NoReply(Exception):
    """An attempt ended with no whole reply. Only after `unsent` is it sure that the server did nothing."""

    def __init__(self, how: Literal["unsent", "cut", "slow"], cause: str) -> None:
        super().__init__(cause)
        self.how = how


class Stream(Protocol):
    """A reply whose headers have come."""

    status: int
    headers: Iterable[tuple[str, str]]

    def read(self) -> bytes:
        """What has come of the body, as it was sent; empty at its end. Raises NoReply."""

    def close(self) -> None:
        """Keeps the connection for another request if the body was read to its end."""


class Route(Protocol):
    def open(self, method: str, target: str, headers: Headers, body: bytes | None) -> Stream:
        """Never repeats a request, and never follows a redirect. Raises NoReply or Unreachable."""

    def drop_idle(self) -> None:
        """Closes the connections that are kept for later requests."""

    def close(self) -> None: ...


def interrupted(*, timed_out: bool) -> NoReply:
    """A library's own message can quote the reply, so it is not passed on."""
    if timed_out:
        return NoReply("slow", "timed out waiting for a reply")
    return NoReply("cut", "the connection broke before a whole reply came")


def distrust(error: BaseException, server: str) -> Unreachable | None:
    """None unless TLS itself failed, so that no other attempt can succeed."""
    if isinstance(error, ssl.SSLCertVerificationError):
        problem = f"its certificate is not trusted ({getattr(error, 'verify_message', 'wrong name')})"
    else:
        reason = (getattr(error, "reason", None) or "") if isinstance(error, ssl.SSLError) else ""
        if not re.search("CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE|VERSION|UNRECOGNIZED_NAME", reason):
            return None
        problem = reason.lower().replace("_", " ")
    return Unreachable(f"no secure connection to {server}: {problem}")
