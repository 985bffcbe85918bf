"""Reads live objects as evidence of how Argo CD is set up. The comparison itself reports what may not be read."""

from collections.abc import Iterable

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import NAMESPACES, ClusterReader, Resource, read_batches
from kubedrift.concurrency import parallel_map
from kubedrift.knowledge.kinds import NAMESPACE
from kubedrift.objects import Object, ObjectId
from kubedrift.sources.manifest_set import SourceContext


def resource_of(cluster: ClusterReader, api_version: str, kind: str) -> Resource | None:
    try:
        return cluster.resource(api_version, kind)
    except ApiError:
        return None


def read_live(context: SourceContext, wanted: Iterable[tuple[str, ObjectId]]) -> dict[ObjectId, Object]:
    """Returns those of the objects, each given with its API version, that exist and that the user may read."""
    cluster, found = context.cluster, {}
    served = [(resource, item) for version, item in wanted if (resource := resource_of(cluster, version, item.kind))]
    for batch in parallel_map(list, read_batches(cluster, served), context.options.concurrency):
        for object_id, live in batch:
            if isinstance(live, ApiError) and live.is_outage:
                raise live
            if isinstance(live, dict):
                found[object_id] = live
    return found


def namespace_is_missing(cluster: ClusterReader, name: str) -> bool:
    """A namespace that the user may not read is taken to exist."""
    try:
        return cluster.get(NAMESPACES, "", name) is None and not cluster.may_exist_unseen(
            ObjectId(*NAMESPACE, "", name)
        )
    except ApiError as error:
        if not error.lacks_permission:
            raise
        return False
