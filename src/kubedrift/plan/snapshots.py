"""Takes a snapshot: all that a later diff of these manifests would read from the cluster."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Reader, Resource
from kubedrift.compare.masking import holds_secrets
from kubedrift.knowledge.kinds import AUTOSCALER
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Identity, identity_of
from kubedrift.plan.results import ObjectResult
from kubedrift.plan.rows import resolve_rows
from kubedrift.plan.settings import Settings
from kubedrift.plan.surroundings import NAMESPACES
from kubedrift.plan.wanted import Wanted
from kubedrift.saved.snapshot import Snapshot
from kubedrift.saved.withholding import without_values

_AUTOSCALER_VERSIONS = ("autoscaling/v2", "autoscaling/v1")


def take_snapshot(
    entries: Iterable[Manifest | Failure], reader: Reader, settings: Settings
) -> tuple[Snapshot, list[ObjectResult]]:
    """The snapshot, and an error for each object that is missing from it for any reason but absence."""
    rows = resolve_rows(list(entries), reader, settings).rows
    wanted = [row for row in rows if isinstance(row, Wanted)]
    snapshot = Snapshot(
        cluster=reader.name,
        taken_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        minor=reader.minor_version(),
        default_namespace=reader.default_namespace,
        has_secret_values=settings.show_secrets,
    )
    groups: dict[tuple[Resource, str], set[str]] = defaultdict(set)
    for item in wanted:
        if item.served_as:
            groups[item.served_as, item.identity.namespace].add(item.identity.name)
        else:
            snapshot.absent.add(item.identity)
    namespaces = {item.identity.namespace for item in wanted} - {""}
    with ThreadPoolExecutor(settings.concurrency) as pool:
        list(pool.map(lambda group: _save(snapshot, reader, group[0], group[1], groups[group]), groups))
        list(pool.map(lambda namespace: _save_surroundings(snapshot, reader, namespace), namespaces))
    unread = [item for item in wanted if item.identity in snapshot.unread]
    errors = [item.result(status="error", error=snapshot.unread[item.identity]) for item in unread]
    return snapshot, [*(row for row in rows if isinstance(row, ObjectResult)), *errors]


def _save(snapshot: Snapshot, reader: Reader, resource: Resource, namespace: str, names: set[str]) -> None:
    snapshot.schemas[resource] = reader.schema(resource)
    for name, live in reader.get_many(resource, namespace, names):
        identity = Identity(resource.group, resource.kind, namespace, name)
        if isinstance(live, Exception):
            snapshot.unread[identity] = str(live)
        elif live is None:
            snapshot.absent.add(identity)
        else:
            withhold = holds_secrets(live) and not snapshot.has_secret_values
            snapshot.objects[identity] = without_values(live) if withhold else live


def _save_surroundings(snapshot: Snapshot, reader: Reader, namespace: str) -> None:
    """Whether the namespace exists, and its autoscalers, as far as this user may look."""
    resource = next(filter(None, (reader.resource(version, AUTOSCALER[1]) for version in _AUTOSCALER_VERSIONS)), None)
    try:
        for autoscaler in reader.list(resource, namespace) if resource else ():
            snapshot.objects.setdefault(identity_of(autoscaler), autoscaler)
        snapshot.autoscalers_listed.add(namespace)
        if reader.get(NAMESPACES, "", namespace) is None:
            snapshot.absent.add(Identity(NAMESPACES.group, NAMESPACES.kind, "", namespace))
    except ApiError as error:
        if not error.lacks_permission:
            raise
