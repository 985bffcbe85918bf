"""Builds TLS contexts that trust what kubectl would trust, and explains TLS failures."""

import contextlib
import os
import re
import ssl
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.endpoint import Endpoint
from kubedrift.cluster.errors import Unreachable

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]*-----END CERTIFICATE-----")


def server_context(endpoint: Endpoint, credential: Credential) -> ssl.SSLContext:
    """Returns the context for the API server, with the client certificate if the credential has one."""
    context = _context(endpoint)
    if not (endpoint.authority or endpoint.insecure):
        context.load_default_certs()  # This is slow, so it is done only when they are needed.
    if credential.certificate and credential.key:
        try:
            with _temporary_file(credential.certificate + b"\n" + credential.key) as path:
                context.load_cert_chain(path, password="")  # With no password, OpenSSL would prompt for one.
        except ssl.SSLError:
            raise Unreachable("the client certificate and key are not a matching, unencrypted PEM pair") from None
        except OSError as error:
            raise Unreachable(f"cannot load the client certificate: {error.strerror}") from None
    return context


def proxy_context(endpoint: Endpoint) -> ssl.SSLContext:
    """Returns the context for an https proxy, which is never shown the client certificate."""
    context = _context(endpoint)
    context.load_default_certs()
    return context


def tls_error(error: BaseException, server: str) -> Unreachable | None:
    """Returns the error to raise if `error` is a TLS failure that no retry can fix, and otherwise None."""
    reason = (getattr(error, "reason", None) or "") if isinstance(error, ssl.SSLError) else ""
    if isinstance(error, ssl.SSLCertVerificationError):
        problem = f"its certificate is not trusted ({getattr(error, 'verify_message', 'wrong name')})"
    elif re.search("CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE|VERSION|UNRECOGNIZED_NAME", reason):
        problem = reason.lower().replace("_", " ")
    else:
        return None
    return Unreachable(f"no secure connection to {server}: {problem}")


def _context(endpoint: Endpoint) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Go, an intermediate certificate can be the trusted authority, and a common name is not a host name.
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
def _temporary_file(content: bytes) -> Iterator[str]:
    """Yields the path of a private file with this content, because `ssl` loads keys only from files.

    The file is in memory if the system allows that, and is removed when the `with` block ends.
    """
    if (descriptor := _memory_file()) is not None:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            yield f"/proc/self/fd/{descriptor}"
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "client.pem")
        path.write_bytes(content)
        yield str(path)


def _memory_file() -> int | None:
    """Returns the descriptor of a new file that exists only in memory, or None if the system has no such files."""
    with contextlib.suppress(OSError):
        if sys.platform == "linux" and hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir():
            return os.memfd_create("client")
    return None
