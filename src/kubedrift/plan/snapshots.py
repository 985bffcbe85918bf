"""Takes a snapshot of all that a later diff of the same manifests would read from the cluster."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import NAMESPACES, ClusterReader, ReadResult, read_batches
from kubedrift.compare.secrets import holds_secrets, redact_secret
from kubedrift.concurrency import Tasks
from kubedrift.differ import ObjectError, error_result
from kubedrift.knowledge.kinds import AUTOSCALER, NAMESPACE
from kubedrift.objects import ObjectId, id_of
from kubedrift.options import DiffOptions
from kubedrift.plan.loading import load_sources
from kubedrift.plan.resolve import resolve_sets
from kubedrift.results import ObjectResult
from kubedrift.saved.snapshot import Snapshot
from kubedrift.sources.manifest_set import SourceSpec

_AUTOSCALER_VERSIONS = ("autoscaling/v2", "autoscaling/v1")


def take_snapshot(
    sources: Sequence[SourceSpec], cluster: ClusterReader, options: DiffOptions
) -> tuple[Snapshot, list[ObjectResult]]:
    """Returns the snapshot, and an error for each object that could not be read."""
    resolved = resolve_sets(load_sources(sources, cluster, options), cluster, options)
    snapshot = Snapshot(
        cluster=cluster.name,
        taken_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        minor=cluster.minor_version(),
        default_namespace=cluster.default_namespace,
        has_secret_values=options.show_secrets,
        absent={item.object_id for item in resolved.selected if not item.served_as},
    )
    served = [(item.served_as, item.object_id) for item in resolved.selected if item.served_as]
    with Tasks(options.concurrency) as tasks:
        for batch in read_batches(cluster, served):
            tasks.add(_save_objects, snapshot, batch)
        for namespace in {item.object_id.namespace for item in resolved.selected} - {""}:
            tasks.add(_save_namespace, snapshot, cluster, namespace)
        snapshot.schemas = {resource: cluster.schema(resource) for resource, _ in served}
    errors = [row for row in resolved.rows if isinstance(row, ObjectResult)]
    for item in resolved.selected:
        if message := snapshot.unread.get(item.object_id):
            result = error_result(item.manifest, item.object_id.namespace, ObjectError(message))
            errors.append(replace(result, source_name=item.source_name))
    return snapshot, errors


def _save_objects(snapshot: Snapshot, batch: Iterable[tuple[ObjectId, ReadResult]]) -> None:
    for object_id, live in batch:
        if isinstance(live, Exception):
            snapshot.unread[object_id] = str(live)
        elif live is None:
            snapshot.absent.add(object_id)
        else:
            is_redacted = holds_secrets(live) and not snapshot.has_secret_values
            snapshot.objects[object_id] = redact_secret(live) if is_redacted else live


def _save_namespace(snapshot: Snapshot, cluster: ClusterReader, namespace: str) -> None:
    """Saves a namespace's autoscalers and whether it exists, as far as the user may read these."""
    resource = next(filter(None, (cluster.resource(version, AUTOSCALER[1]) for version in _AUTOSCALER_VERSIONS)), None)
    try:
        for autoscaler in cluster.list(resource, namespace) if resource else ():
            # An autoscaler that the input names is saved in the input's API version.
            snapshot.objects.setdefault(id_of(autoscaler), autoscaler)
        snapshot.autoscalers_listed.add(namespace)
        if cluster.get(NAMESPACES, "", namespace) is None:
            snapshot.absent.add(ObjectId(*NAMESPACE, "", namespace))
    except ApiError as error:
        if not error.lacks_permission:
            raise
