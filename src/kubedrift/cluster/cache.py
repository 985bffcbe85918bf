"""Documents kept on disk for one server, each under the hash that the server gives its API version."""

import contextlib
import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

from kubedrift.cluster.kubeconfig import kube_home

# Raise this when what is stored changes shape, as it does with compare.schema.compact.
_FORMAT = 2


class DiskCache:
    """A cache that is corrupt or cannot be written only costs time."""

    def __init__(self, root: str | os.PathLike[str] | None, server: str) -> None:
        root = root or os.environ.get("KUBECACHEDIR") or kube_home() / "cache"
        self._folder = Path(root, "kubedrift", _file_name(server.partition("://")[2]))

    def load(self, name: str, version: str) -> Any:
        """None unless exactly this version is stored, and whole."""
        try:
            header, _, content = (self._folder / _file_name(name)).read_bytes().partition(b"\n")
            return json.loads(content) if header == _header(name, version, content) else None
        except (OSError, ValueError):
            return None

    def store(self, name: str, version: str, value: Any) -> None:
        """A name has one file, so a new version replaces the one that it supersedes."""
        import tempfile

        content = json.dumps(value, separators=(",", ":")).encode()
        with contextlib.suppress(OSError):
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=self._folder, prefix=".")
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(_header(name, version, content) + b"\n" + content)
                Path(draft).replace(self._folder / _file_name(name))
            finally:
                Path(draft).unlink(missing_ok=True)


def _header(name: str, version: str, content: bytes) -> bytes:
    return f"{_FORMAT} {name} {version} {zlib.crc32(content)}".encode()


def _file_name(text: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9.-]", "_", text)[:60]
    return f"{readable}-{zlib.crc32(text.encode()):08x}"
