"""Reads the values of `-f` into manifests."""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from kubedrift.manifests.extract import extract
from kubedrift.manifests.fetch import FetchError, fetch
from kubedrift.manifests.files import File, FileFinder
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Source
from kubedrift.yamlio.dialect import KUBECTL, Dialect
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.limits import read_limited
from kubedrift.yamlio.reader import read_documents

STDIN = "<stdin>"


def split_inputs(flag_values: Iterable[str]) -> list[str]:
    """Splits each `-f` value at its commas. As in kubectl, double quotes protect a name that contains a comma."""
    inputs = []
    for value in flag_values:
        if '"' in value:
            inputs += [name for row in csv.reader(value.splitlines()) for name in row]
        # A password or token may contain a comma. Splitting there would print the rest of it as a file name.
        elif _is_url(value):
            inputs += re.split(r",(?=https?://)", value) if "@" in value or "?" in value else value.split(",")
        else:
            first, *rest = re.split(r",(?=https?://)", value, maxsplit=1)
            inputs += first.split(",") + split_inputs(rest)
    return inputs


def load(inputs: Sequence[str], *, recursive: bool) -> Iterator[Manifest | Failure]:
    """Lazily yields the objects of files, folders, patterns, URLs and `-` (standard input), in input order."""
    finder = FileFinder(recursive=recursive)
    for name in dict.fromkeys(inputs):
        if name == "-":
            yield from load_stdin(parse)
        elif _is_url(name):
            yield from _load_url(name)
        elif not name:
            yield Failure(Source("-f"), "the file name is empty")
        else:
            for found in finder.find(name):
                yield from parse_file(found)


def parse_file(found: File | Failure, dialect: Dialect = KUBECTL) -> Iterator[Manifest | Failure]:
    """Returns the objects of a file, or passes on the failure to read it."""
    if isinstance(found, Failure):
        return iter([found])
    return _parse(found.data, found.path, dialect, editable=found.is_regular and not _is_stream(found.path))


def parse(data: bytes | str, name: str, dialect: Dialect = KUBECTL) -> Iterator[Manifest | Failure]:
    """Returns the objects of text that cannot be edited, such as a renderer's output."""
    return _parse(data, name, dialect, editable=False)


def _parse(data: bytes | str, name: str, dialect: Dialect, *, editable: bool) -> Iterator[Manifest | Failure]:
    for document in read_documents(data, name, dialect):
        if isinstance(document, ReadError):
            yield Failure(document.source, document.reason)
        else:
            yield from extract(document, editable=editable)


def _is_url(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://"))


def _is_stream(path: str) -> bool:
    """Checks whether the path names a file descriptor, which the shell may have redirected from a regular file."""
    return path.startswith(("/dev/stdin", "/dev/fd/"))


def load_stdin(parser: Callable[[bytes | str, str], Iterable[Manifest | Failure]]) -> Iterator[Manifest | Failure]:
    """Reads standard input, and yields the objects that `parser` finds in it."""
    if sys.stdin is None or sys.stdin.closed:
        yield Failure(Source(STDIN), "standard input is closed")
        return
    try:
        # A program that embeds the library may have replaced stdin with a stream of text.
        data = read_limited(sys.stdin.buffer) if hasattr(sys.stdin, "buffer") else sys.stdin.read()
    except OSError as error:
        yield Failure(Source(STDIN), f"cannot be read: {(error.strerror or 'input error').lower()}")
    else:
        yield from parser(data, STDIN)


def _load_url(url: str) -> Iterator[Manifest | Failure]:
    name = public_url(url)
    try:
        data = fetch(url)
    except FetchError as error:
        yield Failure(Source(name), f"cannot download: {error}")
    else:
        yield from parse(data, name)


def public_url(url: str) -> str:
    """Returns the URL without its login, query and fragment, any of which may be a credential."""
    scheme, _, rest = url.partition("://")
    address, *query = re.split(r"[?#]", rest, maxsplit=1)
    if not re.fullmatch(r"(?:[^/]*@)?(?:\[[^/@]*\]|[^/:@]*)(?::\d*)?", address.partition("/")[0]) or (
        "/" not in address and "@" in "".join(query)
    ):
        # The password contains an unescaped /, ? or #, so take the host to be whatever follows the last @.
        address = re.split(r"[?#]", rest.rpartition("@")[2])[0]
    host, slash, path = address.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"
