"""What a plan needs to read from a cluster, whether it is live or saved."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from kubedrift.fields.schema import Schema
from kubedrift.objects import Object, group_of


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


class APIResources(NamedTuple):
    """Every kind, each in its group's most preferred version that has it."""

    resources: list[Resource]
    failures: dict[str, str]  # API version to why its discovery failed: its kinds are missing above.


class ClusterReader(Protocol):
    """Safe to call from many threads. A failed read raises; it never looks like an absent object."""

    @property
    def name(self) -> str:
        """Names the cluster for people, with no credentials."""

    @property
    def default_namespace(self) -> str: ...

    def minor_version(self) -> int | None:
        """The x of Kubernetes 1.x, if known."""

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """None only if the cluster does not serve the kind in that version."""

    def api_resources(self) -> APIResources: ...

    def schema(self, resource: Resource) -> Schema | None:
        """The same instance on every call; None if the cluster publishes none."""

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        """None only if the object does not exist. `namespace` is empty for a cluster-scoped kind."""

    def get_many(
        self, resource: Resource, namespace: str, names: Collection[str]
    ) -> Iterator[tuple[str, Object | Exception | None]]:
        """Each name once, in any order, with what `get` would return for it or the ApiError that it would raise."""

    def list(self, resource: Resource, namespace: str, selector: str = "") -> Iterator[Object]:
        """Objects with their apiVersion and kind. An empty `namespace` means all of them."""
