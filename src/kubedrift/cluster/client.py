"""Requests to the API server, repeated only where that is safe and only for a bounded time."""

import json
import random
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import urlencode

from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.errors import ApiError, BadReply, Unreachable
from kubedrift.cluster.replies import Reply, interpret, unexpected
from kubedrift.cluster.route import Headers, NoReply, Stream
from kubedrift.cluster.transport import Response, Transport
from kubedrift.objects import Object

DEFAULT_TIMEOUT = 70.0  # The server gives up after 60 s, and its own error says more than ours.
FIRST_PAUSE = 0.1
_ATTEMPTS = 5
_THROTTLED_ATTEMPTS = 10
_MAX_PAUSE = 10.0
_TRANSIENT_CODES = frozenset({0, 408, 500, 502, 503, 504})
_REFUSING_CODES = frozenset(range(400, 499)) - _TRANSIENT_CODES  # Whoever sent one did not act on the request.
_OUTCOME_UNKNOWN = "the write may or may not have been carried out"
# After this many requests in a row have spent their retries, the fault is not passing, and retries stop.
_HOPELESS_STREAK = 3


def _log(message: str, *args: object) -> None:
    # Importing logging is slow, and until somebody has, nobody is listening.
    if "logging" in sys.modules:
        import logging

        logging.getLogger("kubedrift.requests").debug(message, *args)


_R = TypeVar("_R", bound=Response | Stream)


class Client:
    """Safe to call from many threads."""

    def __init__(self, endpoint: Endpoint, timeout: float | None = None) -> None:
        self._endpoint = endpoint
        self._timeout = timeout or DEFAULT_TIMEOUT
        self._transport = Transport(endpoint, self._timeout)
        self._headers = [("Accept", "application/json"), ("User-Agent", "kubedrift")]
        if self._transport.compresses:
            self._headers.append(("Accept-Encoding", "gzip"))
        for name, value in endpoint.impersonation:
            self._headers.append((name, value.encode().decode("latin-1")))  # http.client writes Latin-1.
        self._failure_streak = 0  # Unlocked: a lost update only changes how soon we give up.

    @property
    def timeout(self) -> float:
        return self._timeout

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = "application/json",
    ) -> Object:
        """The reply's body. `path` is already escaped. Raises ApiError or Unreachable."""
        return self.exchange(method, path, query=query, body=body, content_type=content_type).body

    def exchange(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = "application/json",
    ) -> Reply:
        """As `request`, with the server's warnings."""
        target = f"{path}?{urlencode(query)}" if query else path
        data = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        # The server reads a DELETE's options from its body if it has one, and then ignores the query.
        options = body if method == "DELETE" and body is not None else query
        harmless = method == "GET" or bool(options and options.get("dryRun"))
        deadline = time.monotonic() + 2 * self._timeout
        attempt = 0
        while True:
            attempt += 1
            pause = FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(1, 1.5)
            outcome: Reply | ApiError | NoReply
            try:
                response = self._send(method, target, data, content_type)
                outcome = interpret(response, f"{method} {path}")
                pause = _retry_after(response) or pause
            except NoReply as silence:
                outcome = silence
            if isinstance(outcome, Reply):
                self._failure_streak = 0
                return outcome
            pause = min(pause, _MAX_PAUSE)
            hopeless = self._failure_streak >= _HOPELESS_STREAK
            if hopeless or attempt >= _attempts(outcome, harmless) or time.monotonic() + pause > deadline:
                raise self._given_up(outcome, f"{method} {path}", harmless)
            time.sleep(pause)

    def stream(self, path: str, query: Mapping[str, str]) -> Stream:
        """One attempt at a GET whose reply is read as it comes. Raises ApiError, Unreachable or NoReply."""
        target = f"{path}?{urlencode(query)}"
        headers = [header for header in self._headers if header[0] != "Accept-Encoding"]

        def attempt(signed: Headers, credential: Credential) -> Stream | Response:
            stream = self._transport.open("GET", target, signed, None, credential)
            if stream.status == 200:
                return stream
            with closing(stream):
                return self._transport.whole(stream, time.monotonic() + self._timeout)

        reply = self._logged_in(f"GET {target}", headers, attempt)
        if not isinstance(reply, Response):
            return reply
        refusal = interpret(reply, f"GET {path}")
        raise refusal if isinstance(refusal, ApiError) else unexpected(path, "a stream")

    def close(self) -> None:
        """Closes the idle connections. A later request opens a new one."""
        self._transport.close()

    def _send(self, method: str, target: str, data: bytes | None, content_type: str) -> Response:
        return self._logged_in(
            f"{method} {target}",
            self._headers if data is None else [*self._headers, ("Content-Type", content_type)],
            lambda signed, credential: self._transport.send(method, target, signed, data, credential),
        )

    def _logged_in(self, request: str, headers: Headers, attempt: Callable[[Headers, Credential], _R]) -> _R:
        """A 401 comes before the server acts, so even a write may be sent again with a new credential."""
        source = self._endpoint.credentials
        credential = source.current()
        response = _attempt_as(credential, request, headers, attempt)
        if response.status == 401 and (renewed := source.renew(credential)) != credential:
            response = _attempt_as(renewed, request, headers, attempt)
        if response.status == 401:
            raise Unreachable(f"{self._endpoint.server} {self._login_problem(credential)} (401 Unauthorized)")
        return response

    def _login_problem(self, credential: Credential) -> str:
        if credential != Credential():
            return "rejected the credentials: the login is wrong or has expired"
        if self._endpoint.server.startswith("http:"):
            return "needs a login, and credentials are sent only over https"
        return "needs a login, and no credentials are configured"

    def _given_up(self, failure: ApiError | NoReply, request: str, harmless: bool) -> ApiError | Unreachable:
        if isinstance(failure, ApiError):
            if failure.denied_verb == "impersonate":
                return Unreachable(failure.message)
            transient = failure.code in _TRANSIENT_CODES or failure.code == 429
            self._failure_streak = self._failure_streak + 1 if transient else 0
            if harmless or not isinstance(failure, BadReply) or failure.code in _REFUSING_CODES:
                return failure
            return BadReply(0, f"{failure}; {_OUTCOME_UNKNOWN}")
        self._failure_streak += 1
        if not harmless and failure.how != "unsent":
            return BadReply(0, f"{request}: {failure}; {_OUTCOME_UNKNOWN}")
        gone_silent = failure.how == "slow" and self._failure_streak > _HOPELESS_STREAK
        if failure.how == "unsent" or gone_silent or not self._transport.has_answered:
            return Unreachable(f"cannot reach {self._endpoint.server}: {failure}")
        return BadReply(0, f"{request}: {failure}")


def _attempt_as(
    credential: Credential, request: str, headers: Headers, attempt: Callable[[Headers, Credential], _R]
) -> _R:
    login = [("Authorization", credential.authorization)] if credential.authorization else []
    start = time.monotonic()
    try:
        response = attempt([*headers, *login], credential)
    except NoReply as silence:
        _log("%s: %s", request, silence)
        raise
    _log("%s: %d in %.0f ms", request, response.status, (time.monotonic() - start) * 1000)
    return response


def _attempts(failure: ApiError | NoReply, harmless: bool) -> int:
    """How often to try in all. A real write is repeated only if the server surely did not act on it."""
    if isinstance(failure, NoReply):
        if failure.how == "unsent":
            return 3
        return 1 if not harmless else 2 if failure.how == "slow" else _ATTEMPTS
    if failure.code == 429:
        return _THROTTLED_ATTEMPTS
    return _ATTEMPTS if harmless and failure.code in _TRANSIENT_CODES else 1


def _retry_after(response: Response) -> float | None:
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None
