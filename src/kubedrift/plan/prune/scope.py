"""Where to look for objects that left the manifests."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import GroupKind, Object, ObjectId, annotations_of


class Scope(NamedTuple):
    """Either a list of `members`, or a search of the manifests' namespaces and of cluster scope."""

    members: frozenset[ObjectId] | None = None
    selector: str = ""
    kinds: frozenset[GroupKind] | None = None  # None for all.
    more_namespaces: frozenset[str] = frozenset()
    admits: Callable[[Object], bool] = lambda _: True
    is_guess: bool = False  # Good enough to list, but not to delete by.


NO_SCOPE = Scope(admits=lambda live: LAST_APPLIED in annotations_of(live), is_guess=True)
NO_SCOPE_WARNING = (
    "--prune has no scope, so it lists every client-side-applied object in the manifests' namespaces that is not in "
    "the input, whoever it belongs to; give -l or --applyset"
)


def parse_allowlist(entries: Iterable[str]) -> frozenset[GroupKind] | None:
    """kubectl's `GROUP/VERSION/KIND`. The version does not matter: an object is the same in all of them."""
    kinds = set()
    for entry in (part for text in entries for part in text.split(",")):
        if len(parts := entry.split("/")) != 3 or not parts[2]:
            raise KubedriftError(f"--prune-allowlist takes GROUP/VERSION/KIND, as in core/v1/ConfigMap, not {entry!r}")
        kinds.add(("" if parts[0] == "core" else parts[0], parts[2]))
    return frozenset(kinds) or None
