"""Sorts the entries of manifest sets into the objects to compare and the errors to report."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kubedrift.cluster.interface import ClusterReader
from kubedrift.differ import Desired, ObjectError, Resolver, error_result
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import OWNING_INVENTORY
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import ObjectId, annotations_of
from kubedrift.options import DiffOptions
from kubedrift.results import ObjectResult
from kubedrift.sources.manifest_set import ManifestSet, SourceContext, SourceSpec


class Resolved(NamedTuple):
    rows: list[Desired | ObjectResult]  # What the report lists, in the input's order.
    inputs: dict[ObjectId, Desired]  # Every object of the input, including those that -l leaves out.
    is_complete: bool  # False if a part of the input, selected or not, could not be resolved to an object.

    @property
    def selected(self) -> list[Desired]:
        return [row for row in self.rows if isinstance(row, Desired)]


def load_sources(sources: Iterable[SourceSpec], context: SourceContext) -> list[ManifestSet]:
    return [manifest_set for source in sources for manifest_set in source.load(context)]


def resolve_sets(sets: Sequence[ManifestSet], cluster: ClusterReader, options: DiffOptions) -> Resolved:
    entries = [(manifest_set, entry) for manifest_set in sets for entry in manifest_set.entries]
    if not entries:
        raise KubedriftError("; ".join(["the input holds no objects", *(note for part in sets for note in part.notes)]))
    resolver = Resolver(cluster, (entry for _, entry in entries if isinstance(entry, Manifest)))
    inventory_ids = [manifest_set.inventory.id for manifest_set in sets if manifest_set.inventory]
    rows: list[Desired | ObjectResult] = []
    resolved = []
    definitions: dict[ObjectId, tuple[int, list[Manifest]]] = {}  # Each object's row, and the manifests that define it.
    for manifest_set, entry in entries:
        if isinstance(entry, Failure):
            rows.append(ObjectResult(status="error", source=entry.source, error=entry.message))
            continue
        try:
            resolved.append(
                desired := _with_source(
                    resolver.resolve(entry, manifest_set.origin_of(entry)), manifest_set, inventory_ids
                )
            )
            _check_namespace(desired, None if manifest_set.any_namespace else options.namespace)
        except ObjectError as error:
            if options.selects(entry.body):
                rows.append(error_result(entry, entry.body["metadata"].get("namespace"), error))
            continue
        if not options.selects(entry.body):
            continue
        row, manifests = definitions.setdefault(desired.object_id, (len(rows), []))
        manifests.append(entry)
        if len(manifests) == 1:
            rows.append(desired)
        else:
            repeated = ObjectError(f"defined {len(manifests)} times: at {manifests[0].source} and at {entry.source}")
            rows[row] = error_result(entry, desired.object_id.namespace, repeated)
    if not rows:
        raise KubedriftError("no object in the input matches the selector")
    return Resolved(rows, {item.object_id: item for item in resolved}, len(resolved) == len(entries))


def _with_source(desired: Desired, manifest_set: ManifestSet, inventory_ids: list[str]) -> Desired:
    owner = annotations_of(desired.manifest.body).get(OWNING_INVENTORY)
    return desired._replace(
        source_name=manifest_set.name,
        record_time=manifest_set.record_time,
        partial=any(objects.matches(desired.object_id) for objects in manifest_set.partial),
        inventory_id=owner if owner in inventory_ids else None,
    )


def _check_namespace(desired: Desired, required: str | None) -> None:
    if required and desired.object_id.namespace not in ("", required):
        raise ObjectError(
            f'the manifest says namespace "{desired.object_id.namespace}", but --namespace says "{required}"',
            desired.manifest.locate(("metadata", "namespace")),
        )
