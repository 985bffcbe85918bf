"""Writes files so that a crash leaves either the old content or the new, and never a part."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, data: bytes) -> Iterator[Path]:
    """Writes `data` to a private temporary file, which replaces `path` if the `with` block ends without an error."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    """Writes a file that only the user can read, such as one that holds Secret values."""
    with replacing(path, text.encode()):
        pass


def copy_permissions(original: Path, new: Path) -> None:
    """Gives `new` the mode of `original`, and its owner if this user may do that."""
    if hasattr(os, "chown"):
        status = original.stat()
        with suppress(OSError):
            os.chown(new, status.st_uid, status.st_gid)
    shutil.copymode(original, new)
