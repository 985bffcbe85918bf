"""The options that choose a cluster and a user."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike


@dataclass(frozen=True, kw_only=True)
class Connection:
    """kubectl's connection flags. Whatever is left out comes from the kubeconfig, as it does for kubectl."""

    kubeconfig: str | PathLike[str] | None = None
    context: str | None = None
    namespace: str | None = None
    cluster: str | None = None
    user: str | None = None
    server: str | None = None
    token: str | None = field(default=None, repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    client_certificate: str | PathLike[str] | None = None
    client_key: str | PathLike[str] | None = None
    certificate_authority: str | PathLike[str] | None = None
    insecure_skip_tls_verify: bool = False
    tls_server_name: str | None = None
    as_user: str | None = None
    as_groups: Sequence[str] = ()
    as_uid: str | None = None
    as_user_extra: Sequence[str] = ()  # Each item is KEY=VALUE, and a key may repeat.
    kuberc: str | PathLike[str] | None = None  # Only its policy for credential plugins is used.
    disable_compression: bool = False
    request_timeout: float | None = None  # The limit, in seconds, for one attempt at one request.
    cache_dir: str | PathLike[str] | None = None
