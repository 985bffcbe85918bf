"""Joins the kubeconfig, the flags and a pod's service account into one server and one identity."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.credentials import Credential, CredentialSource, Fixed, credentials_of, impersonation_of
from kubedrift.cluster.errors import KubeconfigError
from kubedrift.cluster.kubeconfig import Entry, load_kubeconfig
from kubedrift.objects import Object

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_CONTEXT_FIELDS = {"cluster": str, "user": str, "namespace": str, "extensions": list}
_CLUSTER_FIELDS = {
    "server": str, "certificate-authority": str, "certificate-authority-data": str, "insecure-skip-tls-verify": bool,
    "tls-server-name": str, "proxy-url": str, "disable-compression": bool, "extensions": list,
}  # fmt: skip
_USER_FIELDS = {
    "token": str, "tokenFile": str, "username": str, "password": str, "exec": dict,
    "client-certificate": str, "client-certificate-data": str, "client-key": str, "client-key-data": str,
    "as": str, "as-uid": str, "as-groups": list, "as-user-extra": dict, "extensions": list,
}  # fmt: skip
# A flag replaces the other ways to say the same thing.
_REPLACES = {
    "server": ("tls-server-name",),
    "certificate-authority": ("certificate-authority-data", "insecure-skip-tls-verify"),
    "insecure-skip-tls-verify": ("certificate-authority", "certificate-authority-data"),
    "client-certificate": ("client-certificate-data",),
    "client-key": ("client-key-data",),
}


class Endpoint(NamedTuple):
    server: str  # With its scheme and any path prefix, and no final slash.
    context: str
    namespace: str
    authority: bytes | None  # PEM. None means the system's authorities.
    insecure: bool
    tls_server_name: str | None
    proxy_url: str | None
    compress: bool
    credentials: CredentialSource
    impersonation: list[tuple[str, str]]  # Headers.

    def __repr__(self) -> str:  # Without the credentials.
        return f"<Endpoint {self.server}>"


def resolve(connection: Connection) -> Endpoint:
    config = load_kubeconfig(connection)
    context_name = connection.context or config.current_context
    context = config.entry("context", context_name).checked(_CONTEXT_FIELDS)
    cluster = config.entry("cluster", connection.cluster or context.get("cluster"))
    user = config.entry("user", connection.user or context.get("user"))
    if not (cluster.fields or user.fields or connection.server) and _in_pod():
        cluster, user = _service_account(has_token=bool(connection.token))
    cluster = _with_cluster_flags(cluster, connection)
    user = _with_user_flags(user, connection)
    server = _server_url(cluster, user)
    authority = cluster.pem("certificate-authority")
    insecure = cluster.fields.get("insecure-skip-tls-verify", False)
    if authority and insecure:
        raise cluster.error("a certificate authority and insecure-skip-tls-verify exclude each other")
    return Endpoint(
        server=server,
        context=context_name,
        namespace=connection.namespace or context.get("namespace") or _pod_namespace() or "default",
        authority=authority,
        insecure=insecure,
        tls_server_name=cluster.fields.get("tls-server-name"),
        proxy_url=cluster.fields.get("proxy-url"),
        compress=not cluster.fields.get("disable-compression"),
        # Like kubectl, never send a credential in clear text.
        credentials=credentials_of(user, cluster, authority) if server.startswith("https:") else Fixed(Credential()),
        impersonation=impersonation_of(user),
    )


def _with_cluster_flags(cluster: Entry, flags: Connection) -> Entry:
    given = {
        "server": flags.server,
        "certificate-authority": _absolute(flags.certificate_authority),
        "insecure-skip-tls-verify": flags.insecure_skip_tls_verify,
        "tls-server-name": flags.tls_server_name,
        "disable-compression": flags.disable_compression,
    }
    return cluster._replace(fields=_overlaid(cluster.checked(_CLUSTER_FIELDS), given))


def _with_user_flags(user: Entry, flags: Connection) -> Entry:
    if user.fields.get("auth-provider"):
        raise user.error("auth-provider is not supported: use an exec plugin, such as kubelogin for OIDC")
    given = {
        "token": flags.token,
        "username": flags.username,
        "password": flags.password,
        "client-certificate": _absolute(flags.client_certificate),
        "client-key": _absolute(flags.client_key),
        "as": flags.as_user,
        "as-uid": flags.as_uid,
        "as-groups": [flags.as_groups] if isinstance(flags.as_groups, str) else list(flags.as_groups),
    }
    return user._replace(fields=_overlaid(user.checked(_USER_FIELDS), given))


def _overlaid(fields: Object, flags: Object) -> Object:
    given = {key: value for key, value in flags.items() if value}
    replaced = {other for key in given for other in _REPLACES.get(key, ())}
    return {key: value for key, value in fields.items() if key not in replaced} | given


def _absolute(path: str | os.PathLike[str] | None) -> str | None:
    return str(Path(path).absolute()) if path else None


def _in_pod() -> bool:
    has_address = os.environ.get("KUBERNETES_SERVICE_HOST") and os.environ.get("KUBERNETES_SERVICE_PORT")
    return bool(has_address) and os.path.isfile(SERVICE_ACCOUNT / "token")  # noqa: PTH113 (never raises)


def _service_account(*, has_token: bool) -> tuple[Entry, Entry]:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    cluster = {"server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"}
    if (SERVICE_ACCOUNT / "ca.crt").exists():
        cluster["certificate-authority"] = "ca.crt"
    label = "the pod's service account"
    return Entry(label, cluster, SERVICE_ACCOUNT), Entry(
        label, {} if has_token else {"tokenFile": "token"}, SERVICE_ACCOUNT
    )


def _pod_namespace() -> str | None:
    """In a pod, kubectl falls back on the pod's namespace even when it uses a kubeconfig."""
    if not _in_pod():
        return None
    try:
        return os.environ.get("POD_NAMESPACE") or (SERVICE_ACCOUNT / "namespace").read_text("utf-8").strip()
    except OSError:
        return None


def _server_url(cluster: Entry, user: Entry) -> str:
    server: str = cluster.fields.get("server", "")
    if not server:
        raise KubeconfigError("no cluster is configured: set KUBECONFIG, or give --kubeconfig, --context or --server")
    if "://" not in server:
        settings = [key for key, value in (cluster.fields | user.fields).items() if value]
        uses_tls = any(key.startswith(("certificate-authority", "client-cert", "insecure")) for key in settings)
        server = f"{'https' if uses_tls else 'http'}://{server}"
    try:
        url = urlsplit(server)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise cluster.error("server must be an http or https URL")
    if "@" in url.netloc or url.query:
        raise cluster.error("a server URL with a login or a query is not supported")
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"
