"""Describes how one tool's reading of YAML differs from another's."""

from collections.abc import Callable
from typing import NamedTuple

from kubedrift.yamlio.events import NextEvent, open_events


class Dialect(NamedTuple):
    """One tool's way to read YAML."""

    # Parses a document. Another tool's dialect rewrites the scalars that kubectl would give a different value.
    open_events: Callable[[str], NextEvent]
    merge_overwrites: bool  # Whether a merge key (<<) replaces the keys that are written before it.


KUBECTL = Dialect(open_events, merge_overwrites=True)
