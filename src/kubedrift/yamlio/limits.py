"""How much input is read before it is refused. docs/input.md states the same figures."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO

MAX_BYTES = 256 * 1024 * 1024
MAX_DEPTH = 200  # Later walkers recurse, and Python's stack ends at 1,000 frames.
MAX_ALIAS_VALUES = 1_000_000  # For one input, however many documents it holds.
CHARACTERS_PER_VALUE = 64  # A long string behind an alias counts as many values.

TOO_LARGE = f"the input is larger than the limit of {MAX_BYTES // 1024**2} MiB"
TOO_DEEP = f"maps and lists are nested deeper than the limit of {MAX_DEPTH} levels"
TOO_MANY_ALIASES = f"aliases expand to more than the limit of {MAX_ALIAS_VALUES:,} values"


def read_limited(stream: BinaryIO) -> bytes:
    """All of a stream, or a little more than the limit, which the reader then refuses."""
    data = BytesIO()  # Unlike a join, it hands its bytes over without a second copy.
    while data.tell() <= MAX_BYTES and (chunk := stream.read(1 << 16)):
        data.write(chunk)
    return data.getvalue()


def read_file(path: Path) -> bytes:
    with path.open("rb") as stream:
        return read_limited(stream)
