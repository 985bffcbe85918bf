"""A client for one cluster among many, whose silence must not hold up the report on the others."""

import time

from kubedrift.cluster.client import Client
from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.route import CONNECT_SECONDS, NoReply
from kubedrift.cluster.transport import Response


class ImpatientClient(Client):
    """The first time-out is the last: it is not retried, and every later request fails at once."""

    _verdict = ""

    def _send(self, method: str, target: str, data: bytes | None, content_type: str) -> Response:
        if self._verdict:
            raise Unreachable(self._verdict)
        start = time.monotonic()
        try:
            return super()._send(method, target, data, content_type)
        except NoReply as silence:
            limit = min(CONNECT_SECONDS, self._timeout) if silence.how == "unsent" else self._timeout
            if silence.how != "slow" and time.monotonic() - start < limit:
                raise
            self._verdict = f"cannot reach {self._endpoint.server}: no answer in {limit:g} s"
            raise Unreachable(self._verdict) from None
