"""What the rest of the program can ask of a cluster, whether it is running or saved in files."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from os import PathLike
from typing import NamedTuple, Protocol

from kubedrift.cluster.connection import Connection
from kubedrift.concurrency import Once
from kubedrift.fields.schema import Schema
from kubedrift.knowledge.kinds import CRD
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.objects import Object, ObjectId, group_of


class Resource(NamedTuple):
    """One kind in one API version, as discovery describes it."""

    api_version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return group_of(self.api_version)


NAMESPACES = Resource("v1", "Namespace", "namespaces", namespaced=False)
CRDS = Resource(f"{CRD[0]}/v1", CRD[1], "customresourcedefinitions", namespaced=False)

ReadResult = Object | Exception | None
"""An object, the error that reading it gave, or None if it does not exist."""


class APIResources(NamedTuple):
    """Every kind, each in its group's most preferred version that has it."""

    resources: list[Resource]
    failures: dict[str, str]  # Why discovery failed, by API version. The kinds of these versions are missing above.


class WriteOptions(NamedTuple):
    dry_run: bool
    field_manager: str = OUR_MANAGER
    field_validation: str = "Strict"


class Written(NamedTuple):
    """The server's answer to a write."""

    body: Object
    warnings: list[str]


class ClusterWriter(Protocol):
    """The writes that a diff sends as dry runs."""

    def create(self, resource: Resource, namespace: str, body: Object, options: WriteOptions) -> Written: ...

    def replace(self, resource: Resource, body: Object, live: Object, options: WriteOptions) -> Written: ...


class ClusterReader(Protocol):
    """Reads a cluster, from any number of threads. A failed read raises; it never looks like an absent object."""

    @property
    def name(self) -> str:
        """Names the cluster for people, with no credentials."""

    @property
    def default_namespace(self) -> str: ...

    @property
    def writer(self) -> ClusterWriter | None:
        """Where dry runs go. Saved objects have no server, so theirs is None."""

    @property
    def connection(self) -> Connection | None:
        """How another program, such as helm, can reach the same cluster. None for saved objects."""

    @property
    def cache_dir(self) -> str | PathLike[str] | None:
        """The value of --cache-dir, below which sources keep what they download."""

    def minor_version(self) -> int | None:
        """Returns the x of Kubernetes 1.x, if it is known."""

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """Looks a kind up. Returns None only if the cluster does not serve it in that version."""

    def api_resources(self) -> APIResources: ...

    def schema(self, resource: Resource) -> Schema | None:
        """Returns the kind's schema, as the same instance on every call, or None if the cluster has none."""

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        """Returns the object, or None if it does not exist. `namespace` is empty for a cluster-scoped kind."""

    def get_many(self, resource: Resource, namespace: str, names: Collection[str]) -> Iterator[tuple[str, ReadResult]]:
        """Yields each name once, in any order, with what `get` would return or raise for it."""

    def find_at_once(self, resource: Resource, ids: Collection[ObjectId]) -> dict[ObjectId, Object]:
        """Returns some of the objects, if one request can spare a request to each of their namespaces."""

    def list(self, resource: Resource, namespace: str, selector: str = "") -> Iterator[Object]:
        """Yields objects with their apiVersion and kind. An empty `namespace` means all namespaces."""

    def lacks_values(self, object_id: ObjectId) -> bool:
        """Tells whether the object is a Secret that was saved without its values."""

    def may_exist_unseen(self, object_id: ObjectId) -> bool:
        """Tells whether an object that reads as absent was in fact never looked for, as can happen in a snapshot."""


def read_batches(
    cluster: ClusterReader, wanted: Iterable[tuple[Resource, ObjectId]]
) -> list[Iterator[tuple[ObjectId, ReadResult]]]:
    """Groups reads by resource and namespace, so that one list request can serve a whole group.

    A batch sends nothing until it is iterated, so callers can hand batches to several threads.
    """
    groups: dict[tuple[Resource, str], dict[str, ObjectId]] = defaultdict(dict)
    by_resource: dict[Resource, set[ObjectId]] = defaultdict(set)
    for resource, object_id in wanted:
        groups[resource, object_id.namespace][object_id.name] = object_id
        by_resource[resource].add(object_id)
    once = Once()

    def read(resource: Resource, namespace: str) -> Iterator[tuple[ObjectId, ReadResult]]:
        ids = groups[resource, namespace]
        found = once.get(resource, lambda: cluster.find_at_once(resource, by_resource[resource]))
        rest = [name for name, object_id in ids.items() if object_id not in found]
        yield from ((object_id, found.pop(object_id)) for object_id in ids.values() if object_id in found)
        yield from ((ids[name], live) for name, live in cluster.get_many(resource, namespace, rest))

    return [read(*group) for group in groups]


def read_all(
    cluster: ClusterReader, wanted: Iterable[tuple[Resource, ObjectId]]
) -> Iterator[tuple[ObjectId, ReadResult]]:
    """Reads the objects on the caller's thread, with as few requests as possible."""
    return chain.from_iterable(read_batches(cluster, wanted))
