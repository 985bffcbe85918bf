"""The errors of talking to a cluster. An ApiError fails one request, and Unreachable ends the run."""

import re
from collections.abc import Iterable
from typing import Literal

from kubedrift.errors import KubedriftError
from kubedrift.objects import Object

# This must match from the start of a message, because an admission webhook's denial can quote the same words later.
_AUTHORIZER_DENIAL = re.compile(r'(?:\S+(?: "[^"]*")? is )?forbidden: User ".*?" cannot (\S+) (?:resource|path) ')


class KubeconfigError(KubedriftError):
    """The kubeconfig and the flags do not describe a connection that can be made."""


class Unreachable(KubedriftError):
    """No request can succeed, because connecting, verifying the server or logging in fails."""


class TransportError(Exception):
    """One attempt at a request ended without a complete reply.

    If `failure` is "unsent", no connection was made. In the other cases the server may have carried out the request.
    """

    def __init__(
        self,
        failure: Literal["unsent", "broken", "timeout"] = "broken",
        message: str = "the connection broke before a whole reply came",
    ) -> None:
        super().__init__(message)
        self.failure = failure


class ApiError(KubedriftError):
    """One request failed. `code` is the HTTP status, or 0 if no usable reply came.

    `message`, `causes` and `subject` come from the server's Status, which can echo the values that were sent.
    """

    def __init__(self, code: int, reason: str, message: str, causes: Iterable[Object] = (), subject: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason
        self.message = message
        self.causes = list(causes)
        self.subject = subject  # The name of the object that the Status is about.

    @property
    def is_outage(self) -> bool:
        """Whether the server or the network failed. Such an error says nothing about the request itself."""
        return isinstance(self, BadReply) or self.code == 429 or self.code >= 500

    @property
    def denied_verb(self) -> str | None:
        """The verb that the user is not authorized for, if that is why the request failed."""
        match = _AUTHORIZER_DENIAL.match(self.message) if self.code == 403 else None
        return match[1] if match else None

    @property
    def lacks_permission(self) -> bool:
        """Whether the user is not authorized. A denial by admission control can also be a 403, and does not count."""
        return self.denied_verb is not None

    def says_absent(self, name: str) -> bool:
        """Whether the server reports NotFound for this name. A proxy's 404, or an unknown URL's, does not count."""
        return self.code == 404 and self.reason == "NotFound" and self.subject == name


class BadReply(ApiError):
    """A failure that came without a Status, so its code may be a proxy's. The message quotes nothing of the reply."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, "", message)
