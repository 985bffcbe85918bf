"""Keeps a server's discovery results and OpenAPI schemas on disk between runs."""

import contextlib
import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

from kubedrift.atomic_files import write_private
from kubedrift.cluster.kubeconfig import kube_home

# Increase this whenever the stored data changes shape, for example after a change to fields.schema.compact.
_FORMAT = 3


def cache_root(cache_dir: str | os.PathLike[str] | None) -> Path:
    """Returns the folder of all that kubedrift caches, given the value of --cache-dir."""
    return Path(cache_dir or os.environ.get("KUBECACHEDIR") or kube_home() / "cache", "kubedrift")


class DiskCache:
    """JSON values, each stored under a name and a version. A corrupt or unwritable file counts as a cache miss."""

    def __init__(self, root: str | os.PathLike[str] | None, server: str) -> None:
        self._folder = cache_root(root) / _file_name(server.partition("://")[2])

    def load(self, name: str, version: str) -> Any:
        """Returns the value, or None unless exactly this version is stored and its checksum is right."""
        try:
            header, _, content = (self._folder / _file_name(name)).read_bytes().partition(b"\n")
            return json.loads(content) if header == _header(name, version, content) else None
        except (OSError, ValueError):
            return None

    def store(self, name: str, version: str, value: Any) -> None:
        """Stores the value, in place of any other version with that name."""
        content = json.dumps(value, separators=(",", ":"))
        header = _header(name, version, content.encode()).decode()
        with contextlib.suppress(OSError):
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(self._folder / _file_name(name), f"{header}\n{content}")


def _header(name: str, version: str, content: bytes) -> bytes:
    return f"{_FORMAT} {name} {version} {zlib.crc32(content)}".encode()


def _file_name(text: str) -> str:
    """Returns a safe file name. Its checksum keeps apart texts that differ only in what was replaced or cut."""
    readable = re.sub(r"[^A-Za-z0-9.-]", "_", text)[:60]
    return f"{readable}-{zlib.crc32(text.encode()):08x}"
