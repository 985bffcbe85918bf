"""Sends requests to the API server: logs in, and retries where that is safe, for a limited time."""

import json
import logging
import random
import time
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any
from urllib.parse import urlencode

from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.errors import ApiError, BadReply, TransportError, Unreachable
from kubedrift.cluster.rest import Reply, parse_reply, unexpected
from kubedrift.cluster.transport import CONNECT_SECONDS, Request, Response, Transport
from kubedrift.objects import Object

DEFAULT_TIMEOUT = 70.0  # The server gives up after 60 s, and its own error says more than a timeout here would.
FIRST_PAUSE = 0.1
_MAX_PAUSE = 10.0
_ATTEMPTS = 5
_THROTTLED_ATTEMPTS = 10
_TRANSIENT_CODES = frozenset({0, 408, 500, 502, 503, 504})
# These codes mean that the request was not carried out, whether the server or a proxy sent them.
_REJECTION_CODES = frozenset(range(400, 499)) - _TRANSIENT_CODES
_OUTCOME_UNKNOWN = "the write may or may not have been carried out"
# Once this many requests in a row have failed, the outage is taken to last, and each request gets one attempt.
_MAX_CONSECUTIVE_FAILURES = 3

request_log = logging.getLogger("kubedrift.requests")


class RetryPolicy(Enum):
    """What a client does when a request times out."""

    RETRY = auto()
    # The first timeout fails that request and all later ones, so that a dead cluster does not delay the others.
    FAIL_FAST = auto()


class Client:
    """Sends requests to one API server as one user. Safe to call from many threads."""

    def __init__(self, endpoint: Endpoint, timeout: float | None, retry_policy: RetryPolicy) -> None:
        self.timeout = timeout or DEFAULT_TIMEOUT
        self._endpoint = endpoint
        self._retry_policy = retry_policy
        self._transport = Transport(endpoint, self.timeout)
        self._consecutive_failures = 0  # This needs no lock: a lost update only changes how soon retries stop.
        self._timeout_message = ""  # Under FAIL_FAST, the first timeout sets this.

    def request(self, method: str, path: str, *, query: Mapping[str, str] | None = None, body: Any = None) -> Object:
        """Works like `exchange`, and returns only the reply's body."""
        return self.exchange(method, path, query=query, body=body).body

    def exchange(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = "application/json",
    ) -> Reply:
        """Sends a request to an escaped path, with retries, and returns the reply. Raises ApiError or Unreachable."""
        data = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        request = Request(method, f"{path}?{urlencode(query)}" if query else path, data, content_type)
        # The server reads a DELETE's options from its body if it has one, and then ignores the query.
        options = body if method == "DELETE" and body is not None else query
        read_only = method == "GET" or bool(options and options.get("dryRun"))
        deadline = time.monotonic() + 2 * self.timeout
        attempt = 0
        while True:
            attempt += 1
            pause = FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(1, 1.5)
            outcome: Reply | ApiError | TransportError
            try:
                response = self._send_or_fail_fast(request)
                outcome = parse_reply(f"{method} {path}", response.status, response.headers, response.data)
                pause = _retry_after(response) or pause
            except TransportError as error:
                outcome = error
            if isinstance(outcome, Reply):
                self._consecutive_failures = 0
                return outcome
            pause = min(pause, _MAX_PAUSE)
            is_outage = self._consecutive_failures >= _MAX_CONSECUTIVE_FAILURES
            if is_outage or attempt >= _max_attempts(outcome, read_only) or time.monotonic() + pause > deadline:
                raise self._final_error(outcome, f"{method} {path}", read_only)
            time.sleep(pause)

    def stream(self, path: str, query: Mapping[str, str]) -> Response:
        """Makes one attempt at a GET, and returns the reply unread. Raises ApiError, Unreachable or TransportError."""
        response = self._send(Request("GET", f"{path}?{urlencode(query)}", streamed=True))
        if response.status == 200:
            return response
        error = parse_reply(f"GET {path}", response.status, response.headers, response.data)
        raise error if isinstance(error, ApiError) else unexpected(path, "a stream")

    def close(self) -> None:
        """Closes the idle connections. A later request opens a new one."""
        self._transport.close_idle()

    def _send_or_fail_fast(self, request: Request) -> Response:
        """Sends the request. Under FAIL_FAST, raises Unreachable if this or any earlier request timed out."""
        if self._timeout_message:
            raise Unreachable(self._timeout_message)
        start = time.monotonic()
        try:
            return self._send(request)
        except TransportError as error:
            limit = min(CONNECT_SECONDS, self.timeout) if error.failure == "unsent" else self.timeout
            timed_out = error.failure == "timeout" or time.monotonic() - start >= limit
            if not (timed_out and self._retry_policy is RetryPolicy.FAIL_FAST):
                raise
            self._timeout_message = f"cannot reach {self._endpoint.server}: no answer in {limit:g} s"
            raise Unreachable(self._timeout_message) from None

    def _send(self, request: Request) -> Response:
        """Sends the request with the current credential, and once more if a 401 leads to a new one."""
        credential = self._endpoint.credentials.current()
        response = self._send_as(request, credential)
        # The server answers 401 before it acts, so even a write is safe to repeat.
        if response.status == 401 and (renewed := self._endpoint.credentials.renew(credential)) != credential:
            response = self._send_as(request, renewed)
        if response.status == 401:
            raise Unreachable(f"{self._endpoint.server} {self._login_problem(credential)} (401 Unauthorized)")
        return response

    def _send_as(self, request: Request, credential: Credential) -> Response:
        line, start = f"{request.method} {request.target}", time.monotonic()
        try:
            response = self._transport.send(request, credential)
        except TransportError as error:
            request_log.debug("%s: %s", line, error)
            raise
        request_log.debug("%s: %d in %.0f ms", line, response.status, (time.monotonic() - start) * 1000)
        return response

    def _login_problem(self, credential: Credential) -> str:
        if credential != Credential():
            return "rejected the credentials: the login is wrong or has expired"
        if self._endpoint.server.startswith("http:"):
            return "needs a login, and credentials are sent only over https"
        return "needs a login, and no credentials are configured"

    def _final_error(self, error: ApiError | TransportError, request: str, read_only: bool) -> ApiError | Unreachable:
        """Counts a request that has no attempts left, and returns the error to raise for it."""
        if isinstance(error, ApiError):
            if error.denied_verb == "impersonate":
                return Unreachable(error.message)
            transient = error.code in _TRANSIENT_CODES or error.code == 429
            self._consecutive_failures = self._consecutive_failures + 1 if transient else 0
            if read_only or not isinstance(error, BadReply) or error.code in _REJECTION_CODES:
                return error
            return BadReply(0, f"{error}; {_OUTCOME_UNKNOWN}")
        self._consecutive_failures += 1
        if not read_only and error.failure != "unsent":
            return BadReply(0, f"{request}: {error}; {_OUTCOME_UNKNOWN}")
        stopped_answering = error.failure == "timeout" and self._consecutive_failures > _MAX_CONSECUTIVE_FAILURES
        if error.failure == "unsent" or stopped_answering or not self._transport.has_answered:
            return Unreachable(f"cannot reach {self._endpoint.server}: {error}")
        return BadReply(0, f"{request}: {error}")


def _max_attempts(error: ApiError | TransportError, read_only: bool) -> int:
    """Returns how often to try in all. A real write is repeated only if the server surely did not act on it."""
    if isinstance(error, TransportError):
        if error.failure == "unsent":
            return 3
        return 1 if not read_only else 2 if error.failure == "timeout" else _ATTEMPTS
    if error.code == 429:
        return _THROTTLED_ATTEMPTS
    return _ATTEMPTS if read_only and error.code in _TRANSIENT_CODES else 1


def _retry_after(response: Response) -> float | None:
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None
