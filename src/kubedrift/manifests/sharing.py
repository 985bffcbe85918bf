"""Input that several comparisons need, and that can be read only once, as a pipe can, or should be."""

from collections.abc import Callable, Iterable

from kubedrift.manifests.model import Failure, Manifest

Entries = Iterable[Manifest | Failure]
# Takes a name for a piece of input and the way to read it. What it returns is the caller's to change.
Share = Callable[[str, Callable[[], Entries]], list[Manifest | Failure]]


def unshared(_: str, read: Callable[[], Entries]) -> list[Manifest | Failure]:
    return list(read())
