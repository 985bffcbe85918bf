"""Limits on the size and depth of input. docs/reference/sources.md states them too."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO

MAX_BYTES = 256 * 1024 * 1024
MAX_DEPTH = 200  # The code that compares objects is recursive, and Python's stack ends at 1,000 frames.
MAX_ALIAS_VALUES = 1_000_000  # All the documents of one input share this limit.
CHARACTERS_PER_VALUE = 64  # An aliased string counts as one value for each this many characters.

TOO_LARGE = f"the input is larger than the limit of {MAX_BYTES // 1024**2} MiB"
TOO_DEEP = f"maps and lists are nested deeper than the limit of {MAX_DEPTH} levels"
TOO_MANY_ALIASES = f"aliases expand to more than the limit of {MAX_ALIAS_VALUES:,} values"


def read_limited(stream: BinaryIO) -> bytes:
    """Reads a stream to its end, or until just past MAX_BYTES, in which case parsing refuses the result."""
    data = BytesIO()  # Joining a list of chunks would need a second copy of the data.
    while data.tell() <= MAX_BYTES and (chunk := stream.read(1 << 16)):
        data.write(chunk)
    return data.getvalue()


def read_file(path: Path) -> bytes:
    with path.open("rb") as stream:
        return read_limited(stream)
