"""How talking to a cluster fails: for one request, or for the whole run."""

import re
from collections.abc import Iterable

from kubedrift.errors import KubedriftError
from kubedrift.objects import Object

# Anchored, because an admission denial can quote anything after its own opening words.
_AUTHORIZER_DENIAL = re.compile(r'(?:\S+(?: "[^"]*")? is )?forbidden: User ".*?" cannot (\S+) (?:resource|path) ')


class KubeconfigError(KubedriftError):
    """The kubeconfig and the flags do not describe a connection that can be made."""


class Unreachable(KubedriftError):
    """No request can succeed: there is no connection, no trust or no login."""


class ApiError(KubedriftError):
    """One request failed. `code` is 0 where no usable reply came.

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
        """The server or the way to it failed, which says nothing about what was asked."""
        return isinstance(self, BadReply) or self.code == 429 or self.code >= 500

    @property
    def denied_verb(self) -> str | None:
        """The verb that an authorizer refused."""
        match = _AUTHORIZER_DENIAL.match(self.message) if self.code == 403 else None
        return match[1] if match else None

    @property
    def lacks_permission(self) -> bool:
        """An authorizer refused the request. An admission denial can be a 403 too, and is not this."""
        return self.denied_verb is not None

    def says_absent(self, name: str) -> bool:
        """The server says that this very object does not exist. A proxy's 404 or an unknown URL does not."""
        return self.code == 404 and self.reason == "NotFound" and self.subject == name


class BadReply(ApiError):
    """No Status came, so the code may be a proxy's. The message is our own, and quotes nothing."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, "", message)
