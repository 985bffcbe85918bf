"""Takes a snapshot: all that a later diff of these manifests would read from the cluster."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.masking import holds_secrets
from kubedrift.knowledge.kinds import AUTOSCALER
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import ObjectId, id_of
from kubedrift.plan.rows import resolve_rows
from kubedrift.plan.settings import Settings
from kubedrift.plan.surroundings import NAMESPACES
from kubedrift.plan.wanted import Wanted
from kubedrift.results import ObjectResult
from kubedrift.saved.snapshot import Snapshot
from kubedrift.saved.withholding import without_values

_AUTOSCALER_VERSIONS = ("autoscaling/v2", "autoscaling/v1")


def take_snapshot(
    entries: Iterable[Manifest | Failure], cluster: ClusterReader, settings: Settings
) -> tuple[Snapshot, list[ObjectResult]]:
    """The snapshot, and an error for each object that is missing from it for any reason but absence."""
    rows = resolve_rows(list(entries), cluster, settings).rows
    wanted = [row for row in rows if isinstance(row, Wanted)]
    snapshot = Snapshot(
        cluster=cluster.name,
        taken_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        minor=cluster.minor_version(),
        default_namespace=cluster.default_namespace,
        has_secret_values=settings.show_secrets,
    )
    groups: dict[tuple[Resource, str], set[str]] = defaultdict(set)
    for item in wanted:
        if item.served_as:
            groups[item.served_as, item.object_id.namespace].add(item.object_id.name)
        else:
            snapshot.absent.add(item.object_id)
    namespaces = {item.object_id.namespace for item in wanted} - {""}
    with ThreadPoolExecutor(settings.concurrency) as pool:
        list(pool.map(lambda group: _save(snapshot, cluster, group[0], group[1], groups[group]), groups))
        list(pool.map(lambda namespace: _save_surroundings(snapshot, cluster, namespace), namespaces))
    unread = [item for item in wanted if item.object_id in snapshot.unread]
    errors = [item.result(status="error", error=snapshot.unread[item.object_id]) for item in unread]
    return snapshot, [*(row for row in rows if isinstance(row, ObjectResult)), *errors]


def _save(snapshot: Snapshot, cluster: ClusterReader, resource: Resource, namespace: str, names: set[str]) -> None:
    snapshot.schemas[resource] = cluster.schema(resource)
    for name, live in cluster.get_many(resource, namespace, names):
        object_id = ObjectId(resource.group, resource.kind, namespace, name)
        if isinstance(live, Exception):
            snapshot.unread[object_id] = str(live)
        elif live is None:
            snapshot.absent.add(object_id)
        else:
            withhold = holds_secrets(live) and not snapshot.has_secret_values
            snapshot.objects[object_id] = without_values(live) if withhold else live


def _save_surroundings(snapshot: Snapshot, cluster: ClusterReader, namespace: str) -> None:
    """Whether the namespace exists, and its autoscalers, as far as this user may look."""
    resource = next(filter(None, (cluster.resource(version, AUTOSCALER[1]) for version in _AUTOSCALER_VERSIONS)), None)
    try:
        for autoscaler in cluster.list(resource, namespace) if resource else ():
            snapshot.objects.setdefault(id_of(autoscaler), autoscaler)
        snapshot.autoscalers_listed.add(namespace)
        if cluster.get(NAMESPACES, "", namespace) is None:
            snapshot.absent.add(ObjectId(NAMESPACES.group, NAMESPACES.kind, "", namespace))
    except ApiError as error:
        if not error.lacks_permission:
            raise
