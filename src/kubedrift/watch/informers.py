"""Assigns the watched objects to informers, and starts and stops those informers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kubedrift.cluster.interface import Resource
from kubedrift.cluster.watching import Collection
from kubedrift.differ import Desired
from kubedrift.objects import ObjectId
from kubedrift.watch.informer import Informer, Shared

# For up to this many namespaces, one watch for each is cheaper than one watch across the whole cluster.
_FEW_NAMESPACES = 3

_Assignment = tuple[Collection, frozenset[ObjectId]]


class InformerPool:
    """The running informers.

    Only one thread may call its methods. Any thread may read `informers` and `informer_of`, because they are replaced
    and never modified.
    """

    def __init__(self, shared: Shared, max_watches: int) -> None:
        self._shared, self._max_watches = shared, max_watches
        self._members: dict[Resource, dict[str, set[ObjectId]]] = {}
        self._by_namespace_only: set[Resource] = set()
        self.informers: list[Informer] = []
        self.informer_of: dict[ObjectId, Informer] = {}

    def cover(self, desired: Iterable[Desired]) -> None:
        """Starts and stops informers so that they follow exactly the objects in `desired` whose kind is served."""
        self._members = defaultdict(lambda: defaultdict(set))
        for item in desired:
            if item.served_as:
                self._members[item.served_as][item.object_id.namespace].add(item.object_id)
        self._sync_informers()

    def split_refused(self) -> None:
        """Replaces each refused cluster-wide watch with one for each namespace, which RBAC may still allow."""
        if refused := {informer.collection.resource for informer in self.informers if informer.mode == "too wide"}:
            self._by_namespace_only |= refused
            self._sync_informers()

    def _sync_informers(self) -> None:
        """Starts the informers that are missing, and stops those that are no longer needed."""
        running = {(informer.collection, informer.members): informer for informer in self.informers}
        assignments = list(self._assignments())
        for obsolete in running.keys() - set(assignments):
            running[obsolete].stop()
        self.informers = [running.get(assignment) or Informer(self._shared, *assignment) for assignment in assignments]
        self.informer_of = {member: informer for informer in self.informers for member in informer.members}

    def _assignments(self) -> Iterator[_Assignment]:
        """Yields each collection to watch, with the objects to follow in it. A lone object is watched by name."""
        exceeds_max_watches = sum(map(len, self._members.values())) > self._max_watches
        for resource, by_namespace in self._members.items():
            if (
                len(by_namespace) > (1 if exceeds_max_watches else _FEW_NAMESPACES)
                and resource not in self._by_namespace_only
            ):
                yield Collection(resource, ""), frozenset().union(*by_namespace.values())
                continue
            for namespace, members in by_namespace.items():
                only = next(iter(members)).name if len(members) == 1 else ""
                yield Collection(resource, namespace, only), frozenset(members)
