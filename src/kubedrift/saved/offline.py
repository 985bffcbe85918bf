"""Stands in for the cluster under --offline. It holds no objects."""

from collections.abc import Collection, Iterable, Iterator
from os import PathLike

from kubedrift.cluster.interface import APIResources, ReadResult, Resource
from kubedrift.cluster.schemas import builtin_resource, builtin_schema
from kubedrift.fields.schema import Schema
from kubedrift.knowledge.builtin import bundled
from kubedrift.knowledge.kinds import CRD
from kubedrift.objects import Object, ObjectId, dig, group_of, kind_of


class NoCluster:
    """A ClusterReader that serves the built-in kinds, and any custom kind for which `manifests` have no CRD.

    The scope of such a kind is not known. It counts as namespaced, so that objects in two namespaces stay apart.
    """

    name = "no cluster"
    writer = connection = None

    def __init__(
        self, default_namespace: str, manifests: Iterable[Object] = (), cache_dir: str | PathLike[str] | None = None
    ) -> None:
        self.default_namespace, self.cache_dir = default_namespace, cache_dir
        self._builtin = list(filter(None, (builtin_resource(*key.split()) for key in bundled()["kinds"])))
        self._builtin_versions = {resource.api_version for resource in self._builtin}
        self._builtin_kinds = {(resource.group, resource.kind): resource for resource in self._builtin}
        crds = (body for body in manifests if kind_of(body) == CRD)
        self._defined = {(str(dig(crd, "spec", "group")), str(dig(crd, "spec", "names", "kind"))) for crd in crds}

    def minor_version(self) -> int | None:
        return None

    def resource(self, api_version: str, kind: str) -> Resource | None:
        group_kind = group_of(api_version), kind
        if known := self._builtin_kinds.get(group_kind):  # The cluster may be newer or older than the bundled schemas.
            return builtin_resource(api_version, kind) or known._replace(api_version=api_version)
        if group_kind in self._defined or api_version in self._builtin_versions:
            return None
        return Resource(api_version, kind, "", namespaced=True)

    def api_resources(self) -> APIResources:
        return APIResources(self._builtin, {})

    def schema(self, resource: Resource) -> Schema | None:
        return builtin_schema(resource.api_version, resource.kind)

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        return None

    def get_many(self, resource: Resource, namespace: str, names: Collection[str]) -> Iterator[tuple[str, ReadResult]]:
        return ((name, None) for name in names)

    def find_at_once(self, resource: Resource, ids: Collection[ObjectId]) -> dict[ObjectId, Object]:
        return {}

    def list(self, resource: Resource, namespace: str, selector: str = "") -> Iterator[Object]:
        return iter(())

    def lacks_values(self, object_id: ObjectId) -> bool:
        return False

    def may_exist_unseen(self, object_id: ObjectId) -> bool:
        return False
