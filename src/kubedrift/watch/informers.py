"""Covers the wanted objects with as few feeds as permissions allow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kubedrift.cluster.interface import Resource
from kubedrift.cluster.watching import Collection
from kubedrift.differ import Desired
from kubedrift.objects import ObjectId
from kubedrift.watch.informer import Informer, Shared

# Up to here, a watch a namespace costs less than hearing of every object in the cluster.
_FEW_NAMESPACES = 3

_Assignment = tuple[Collection, frozenset[ObjectId]]


class InformerPool:
    """One thread arranges it. Any may read `feeds` and `feed_of`, which are replaced and never changed."""

    def __init__(self, shared: Shared, max_watches: int) -> None:
        self._shared, self._max_watches = shared, max_watches
        self._members: dict[Resource, dict[str, set[ObjectId]]] = {}
        self._by_namespace_only: set[Resource] = set()
        self.informers: list[Informer] = []
        self.informer_of: dict[ObjectId, Informer] = {}

    def cover(self, desired: Iterable[Desired]) -> None:
        self._members = defaultdict(lambda: defaultdict(set))
        for item in desired:
            if item.served_as:
                self._members[item.served_as][item.object_id.namespace].add(item.object_id)
        self._arrange()

    def split_refused(self) -> None:
        """A user who may not watch a kind everywhere may still watch it in each namespace."""
        if refused := {informer.collection.resource for informer in self.informers if informer.mode == "too wide"}:
            self._by_namespace_only |= refused
            self._arrange()

    def _arrange(self) -> None:
        running = {(informer.collection, informer.members): informer for informer in self.informers}
        assignments = list(self._assignments())
        for obsolete in running.keys() - set(assignments):
            running[obsolete].stop()
        self.informers = [running.get(assignment) or Informer(self._shared, *assignment) for assignment in assignments]
        self.informer_of = {member: informer for informer in self.informers for member in informer.members}

    def _assignments(self) -> Iterator[_Assignment]:
        is_crowded = sum(map(len, self._members.values())) > self._max_watches
        for resource, by_namespace in self._members.items():
            if len(by_namespace) > (1 if is_crowded else _FEW_NAMESPACES) and resource not in self._by_namespace_only:
                yield Collection(resource, ""), frozenset().union(*by_namespace.values())
                continue
            for namespace, members in by_namespace.items():
                only = next(iter(members)).name if len(members) == 1 else ""
                yield Collection(resource, namespace, only), frozenset(members)
