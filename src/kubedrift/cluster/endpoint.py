"""Works out the server and the user from the flags, the kubeconfig and a pod's service account."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.credentials import CredentialSource, credential_source, impersonation_headers
from kubedrift.cluster.errors import KubeconfigError
from kubedrift.cluster.kubeconfig import ConfigEntry, load_kubeconfig
from kubedrift.objects import Object
from kubedrift.shapes import ListOf, Map, Shape

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_CONTEXT_FIELDS: dict[str, Shape] = {"cluster": str, "user": str, "namespace": str, "extensions": list}
_CLUSTER_FIELDS: dict[str, Shape] = {
    "server": str, "certificate-authority": str, "certificate-authority-data": str, "insecure-skip-tls-verify": bool,
    "tls-server-name": str, "proxy-url": str, "disable-compression": bool, "extensions": list,
}  # fmt: skip
_USER_FIELDS: dict[str, Shape] = {
    "token": str, "tokenFile": str, "username": str, "password": str, "exec": dict,
    "client-certificate": str, "client-certificate-data": str, "client-key": str, "client-key-data": str,
    "as": str, "as-uid": str, "as-groups": ListOf(str), "as-user-extra": Map(others=ListOf(str)), "extensions": list,
}  # fmt: skip
# When one of these flags is given, the kubeconfig fields listed for it are ignored.
_REPLACES = {
    "server": ("tls-server-name",),
    "certificate-authority": ("certificate-authority-data", "insecure-skip-tls-verify"),
    "insecure-skip-tls-verify": ("certificate-authority", "certificate-authority-data"),
    "client-certificate": ("client-certificate-data",),
    "client-key": ("client-key-data",),
}


class Endpoint(NamedTuple):
    """Everything that is needed to connect to one API server as one user."""

    server: str  # The URL, with any path prefix and no final slash.
    context: str
    namespace: str
    authority: bytes | None  # The trusted certificates as PEM, or None to trust the system's.
    insecure: bool
    tls_server_name: str | None
    proxy_url: str | None
    compress: bool
    credentials: CredentialSource
    impersonation: list[tuple[str, str]]  # The Impersonate-* headers.
    # The user has an exec plugin, and a kuberc limits plugins. A program that ignores kuberc must not get the
    # kubeconfig.
    limits_plugins: bool

    def __repr__(self) -> str:  # The default would show the password in proxy_url.
        return f"<Endpoint {self.server}>"


def resolve(connection: Connection) -> Endpoint:
    """Combines the flags with the kubeconfig, by kubectl's rules. Sends no request, and runs no exec plugin."""
    config = load_kubeconfig(connection)
    context_name = connection.context or config.current_context
    context = config.entry("context", context_name).validate(_CONTEXT_FIELDS)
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
    policy = None
    if "exec" in user.fields:
        from kubedrift.cluster.kuberc import plugin_policy

        policy = plugin_policy(connection)
    is_https = server.startswith("https:")
    return Endpoint(
        server=server,
        context=context_name,
        namespace=connection.namespace or context.get("namespace") or _pod_namespace() or "default",
        authority=authority,
        insecure=insecure,
        tls_server_name=cluster.fields.get("tls-server-name"),
        proxy_url=cluster.fields.get("proxy-url"),
        compress=not cluster.fields.get("disable-compression"),
        # Like kubectl, kubedrift never sends a credential over plain HTTP.
        credentials=credential_source(user, cluster, authority, policy) if is_https else CredentialSource(),
        impersonation=impersonation_headers(user),
        limits_plugins=policy is not None,
    )


def _with_cluster_flags(cluster: ConfigEntry, flags: Connection) -> ConfigEntry:
    given = {
        "server": flags.server,
        "certificate-authority": _absolute(flags.certificate_authority),
        "insecure-skip-tls-verify": flags.insecure_skip_tls_verify,
        "tls-server-name": flags.tls_server_name,
        "disable-compression": flags.disable_compression,
    }
    return cluster._replace(fields=_override(cluster.validate(_CLUSTER_FIELDS), given))


def _with_user_flags(user: ConfigEntry, flags: Connection) -> ConfigEntry:
    if user.fields.get("auth-provider"):
        raise user.error("auth-provider is not supported: use an exec plugin, such as kubelogin for OIDC")
    fields = user.validate(_USER_FIELDS)
    given = {
        "token": flags.token,
        "username": flags.username,
        "password": flags.password,
        "client-certificate": _absolute(flags.client_certificate),
        "client-key": _absolute(flags.client_key),
        "as": flags.as_user,
        "as-uid": flags.as_uid,
        "as-groups": _repeated(flags.as_groups),
        "as-user-extra": fields.get("as-user-extra", {}) | _extras(flags),
    }
    return user._replace(fields=_override(fields, given))


def _repeated(values: Sequence[str]) -> list[str]:
    """Returns the values of a repeatable flag. A library's caller may give a single one as a string."""
    return [values] if isinstance(values, str) else list(values)


def _extras(flags: Connection) -> dict[str, list[str]]:
    """Groups the values of --as-user-extra by key."""
    extras: dict[str, list[str]] = {}
    for item in _repeated(flags.as_user_extra):
        key, equals, value = item.partition("=")
        if not (key and equals):
            raise KubeconfigError("--as-user-extra takes KEY=VALUE")
        extras.setdefault(key, []).append(value)
    return extras


def _override(fields: Object, flags: Object) -> Object:
    """Returns the kubeconfig's fields, overridden by the flags that were given."""
    given = {key: value for key, value in flags.items() if value}
    replaced = {other for key in given for other in _REPLACES.get(key, ())}
    return {key: value for key, value in fields.items() if key not in replaced} | given


def _absolute(path: str | os.PathLike[str] | None) -> str | None:
    return str(Path(path).absolute()) if path else None


def _in_pod() -> bool:
    has_address = os.environ.get("KUBERNETES_SERVICE_HOST") and os.environ.get("KUBERNETES_SERVICE_PORT")
    return bool(has_address) and os.path.isfile(SERVICE_ACCOUNT / "token")  # noqa: PTH113 (Path.is_file can raise)


def _service_account(*, has_token: bool) -> tuple[ConfigEntry, ConfigEntry]:
    """Returns the cluster and the user of in-cluster configuration. `has_token` says that --token was given."""
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    cluster = {"server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"}
    if (SERVICE_ACCOUNT / "ca.crt").exists():
        cluster["certificate-authority"] = "ca.crt"
    label = "the pod's service account"
    user = {} if has_token else {"tokenFile": "token"}
    return ConfigEntry(label, cluster, SERVICE_ACCOUNT), ConfigEntry(label, user, SERVICE_ACCOUNT)


def _pod_namespace() -> str | None:
    """Returns the namespace of the pod that this runs in. kubectl falls back on it even when it has a kubeconfig."""
    if not _in_pod():
        return None
    try:
        return os.environ.get("POD_NAMESPACE") or (SERVICE_ACCOUNT / "namespace").read_text("utf-8").strip()
    except OSError:
        return None


def _server_url(cluster: ConfigEntry, user: ConfigEntry) -> str:
    """Checks and normalizes the server's URL. Without a scheme, it is https only if there are TLS settings."""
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
