"""TLS contexts that trust what kubectl would trust."""

import contextlib
import os
import re
import ssl
import sys
from collections.abc import Iterator
from pathlib import Path

from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.errors import Unreachable

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]*-----END CERTIFICATE-----")


def server_context(endpoint: Endpoint, credential: Credential) -> ssl.SSLContext:
    context = _context(endpoint)
    if not (endpoint.authority or endpoint.insecure):
        context.load_default_certs()  # Slow, so only where nothing else is given.
    if credential.certificate and credential.key:
        try:
            with _briefly_a_file(credential.certificate + b"\n" + credential.key) as path:
                context.load_cert_chain(path, password="")  # With no password, OpenSSL would prompt for one.
        except ssl.SSLError:
            raise Unreachable("the client certificate and key are not a matching, unencrypted PEM pair") from None
        except OSError as error:
            raise Unreachable(f"cannot load the client certificate: {error.strerror}") from None
    return context


def proxy_context(endpoint: Endpoint) -> ssl.SSLContext:
    """For an https proxy, which is never shown the client certificate."""
    context = _context(endpoint)
    context.load_default_certs()
    return context


def _context(endpoint: Endpoint) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Go: any given certificate is an anchor, root or not, and a common name is not a host name.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    if endpoint.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif endpoint.authority:
        try:
            context.load_verify_locations(cadata=b"\n".join(_CERTIFICATE.findall(endpoint.authority)).decode())
        except (ssl.SSLError, ValueError):
            raise Unreachable("the certificate authority holds no valid PEM certificate") from None
    return context


@contextlib.contextmanager
def _briefly_a_file(content: bytes) -> Iterator[str]:
    """`ssl` loads keys only from files. This one is in memory where the system allows, and else private and brief."""
    if (descriptor := _memory_file()) is not None:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            yield f"/proc/self/fd/{descriptor}"
        return
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "client.pem")
        path.write_bytes(content)
        yield str(path)


def _memory_file() -> int | None:
    with contextlib.suppress(OSError):
        if sys.platform == "linux" and hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir():
            return os.memfd_create("client")
    return None
