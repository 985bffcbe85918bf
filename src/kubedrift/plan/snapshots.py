"""Takes a snapshot of all that a later diff of the same manifests would read from the cluster."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import NAMESPACES, ClusterReader, ReadResult, read_batches
from kubedrift.compare.secrets import holds_secrets, is_secret, redact_secret
from kubedrift.concurrency import Tasks
from kubedrift.differ import Differ, ObjectError, error_result
from kubedrift.knowledge.kinds import AUTOSCALER, NAMESPACE
from kubedrift.objects import ObjectId, id_of
from kubedrift.options import DiffOptions
from kubedrift.plan.loading import load_sources
from kubedrift.plan.resolve import Resolved, resolve_sets
from kubedrift.results import ObjectResult
from kubedrift.saved.snapshot import Snapshot
from kubedrift.sources.manifest_set import SourceSpec

if TYPE_CHECKING:
    from kubedrift.compare.run_secrets import RunSecrets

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
    if not options.show_secrets:
        _remove_secret_values(snapshot, resolved, Differ(cluster, options, resolved.inputs))
    errors = [row for row in resolved.rows if isinstance(row, ObjectResult)]
    for item in resolved.selected:
        if message := snapshot.unread.get(item.object_id):
            result = error_result(item.manifest, item.object_id.namespace, ObjectError(message))
            errors.append(replace(result, source_name=item.source_name))
    if secrets := resolved.secrets:
        _remove_secret_names(snapshot, secrets)
        errors = list(map(secrets.result, errors))
    return snapshot, errors


def _remove_secret_values(snapshot: Snapshot, resolved: Resolved, differ: Differ) -> None:
    for object_id, live in list(snapshot.objects.items()):
        try:
            saved = differ.for_snapshot(desired, live) if (desired := resolved.inputs.get(object_id)) else live
        except ObjectError as error:
            del snapshot.objects[object_id]
            snapshot.unread[object_id] = str(error)
            continue
        if saved != live:
            snapshot.masked.add(object_id)
        snapshot.objects[object_id] = redact_secret(saved) if holds_secrets(saved) else saved


def _remove_secret_names(snapshot: Snapshot, secrets: "RunSecrets") -> None:
    """Leaves out all that would spell a name which comes from a Secret, such as an autoscaler of such an object."""
    for object_id, body in list(snapshot.objects.items()):
        is_unmasked = object_id.group_kind == AUTOSCALER or is_secret(body)
        if is_unmasked and secrets.names_in(text := json.dumps(body)) != text:
            del snapshot.objects[object_id]
            snapshot.unread[object_id] = "a snapshot cannot hold it, since a name in it comes from a Secret"
            if object_id.group_kind == AUTOSCALER:
                snapshot.autoscalers_listed.discard(object_id.namespace)
    snapshot.absent = {object_id for object_id in snapshot.absent if secrets.object_id(object_id) == object_id}
    snapshot.unread = {secrets.object_id(key): secrets.message(error) for key, error in snapshot.unread.items()}
    snapshot.autoscalers_listed = {name for name in snapshot.autoscalers_listed if secrets.name(name) == name}


def _save_objects(snapshot: Snapshot, batch: Iterable[tuple[ObjectId, ReadResult]]) -> None:
    for object_id, live in batch:
        if isinstance(live, Exception):
            snapshot.unread[object_id] = str(live)
        elif live is None:
            snapshot.absent.add(object_id)
        else:
            snapshot.objects[object_id] = live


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
