"""Replies that cannot trickle for ever. A socket's time-out starts again with every byte that comes."""

import http.client
import io
import math
import socket
import time
from typing import Any


class PacedResponse(http.client.HTTPResponse):
    """Gives the head, and then each piece of the body with its framing, the socket's time-out in all."""

    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        self._source = _Source(self.fp.detach(), sock.gettimeout() or math.inf)
        self.fp = io.BufferedReader(self._source)

    def begin(self) -> None:
        super().begin()
        # The real reply follows a 1xx, and the connection's next user would take it for its own.
        self.will_close = self.will_close or self.status < 200

    def read1(self, n: int = -1) -> bytes:
        self._source.restart()
        return super().read1(n)


def pace(pool: Any) -> None:
    """Has a connection pool of urllib3 read its replies in this way."""
    pool.ConnectionCls = type(pool.ConnectionCls.__name__, (pool.ConnectionCls,), {"response_class": PacedResponse})


class _Source(io.RawIOBase):
    def __init__(self, raw: Any, seconds: float) -> None:
        self._raw, self._seconds = raw, seconds
        self.restart()

    def restart(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        return self._raw.readinto(buffer)

    def close(self) -> None:
        super().close()
        self._raw.close()
