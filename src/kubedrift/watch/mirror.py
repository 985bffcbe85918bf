"""Covers the wanted objects with as few feeds as permissions allow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kubedrift.cluster.interface import Resource
from kubedrift.cluster.watching import Collection
from kubedrift.objects import Identity
from kubedrift.plan.wanted import Wanted
from kubedrift.watch.feed import Feed, Shared

# Up to here, a watch a namespace costs less than hearing of every object in the cluster.
_FEW_NAMESPACES = 3

_Assignment = tuple[Collection, frozenset[Identity]]


class Mirror:
    """One thread arranges it. Any may read `feeds` and `feed_of`, which are replaced and never changed."""

    def __init__(self, shared: Shared, max_watches: int) -> None:
        self._shared, self._max_watches = shared, max_watches
        self._members: dict[Resource, dict[str, set[Identity]]] = {}
        self._by_namespace_only: set[Resource] = set()
        self.feeds: list[Feed] = []
        self.feed_of: dict[Identity, Feed] = {}

    def cover(self, wanted: Iterable[Wanted]) -> None:
        self._members = defaultdict(lambda: defaultdict(set))
        for item in wanted:
            if item.served_as:
                self._members[item.served_as][item.identity.namespace].add(item.identity)
        self._arrange()

    def split_refused(self) -> None:
        """A user who may not watch a kind everywhere may still watch it in each namespace."""
        if refused := {feed.collection.resource for feed in self.feeds if feed.mode == "too wide"}:
            self._by_namespace_only |= refused
            self._arrange()

    def _arrange(self) -> None:
        running = {(feed.collection, feed.members): feed for feed in self.feeds}
        assignments = list(self._assignments())
        for obsolete in running.keys() - set(assignments):
            running[obsolete].stop()
        self.feeds = [running.get(assignment) or Feed(self._shared, *assignment) for assignment in assignments]
        self.feed_of = {member: feed for feed in self.feeds for member in feed.members}

    def _assignments(self) -> Iterator[_Assignment]:
        is_crowded = sum(map(len, self._members.values())) > self._max_watches
        for resource, by_namespace in self._members.items():
            if len(by_namespace) > (1 if is_crowded else _FEW_NAMESPACES) and resource not in self._by_namespace_only:
                yield Collection(resource, ""), frozenset().union(*by_namespace.values())
                continue
            for namespace, members in by_namespace.items():
                only = next(iter(members)).name if len(members) == 1 else ""
                yield Collection(resource, namespace, only), frozenset(members)
