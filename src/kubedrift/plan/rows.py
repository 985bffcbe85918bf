"""Sorts the input into the objects to compare and the errors to report."""

from typing import NamedTuple

from kubedrift.cluster.interface import ClusterReader
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import ObjectId, dig
from kubedrift.plan.settings import Settings
from kubedrift.plan.wanted import ObjectError, Resolver, Wanted, result_for
from kubedrift.results import ObjectResult


class Rows(NamedTuple):
    rows: list[Wanted | ObjectResult]  # In the input's order, as the report lists them.
    everything: list[Wanted]  # Also what the selector filters out.
    complete: bool  # False if some part of the input, selected or not, stands for an unknown object.


def resolve_rows(entries: list[Manifest | Failure], cluster: ClusterReader, settings: Settings) -> Rows:
    if not entries:
        raise KubedriftError("the input holds no objects")
    resolver = Resolver(cluster, (entry for entry in entries if isinstance(entry, Manifest)), settings.namespace)
    rows: list[Wanted | ObjectResult] = []
    everything = []
    places: dict[ObjectId, tuple[int, list[Manifest]]] = {}
    for entry in entries:
        if isinstance(entry, Failure):
            rows.append(ObjectResult(status="error", source=entry.source, error=entry.message))
            continue
        selected = _is_selected(entry, settings)
        try:
            everything.append(wanted := resolver.resolve(entry))
            resolver.check_namespace(wanted)
        except ObjectError as error:
            if selected:
                rows.append(error_result(entry, entry.body["metadata"].get("namespace"), error))
            continue
        if not selected:
            continue
        row, twins = places.setdefault(wanted.object_id, (len(rows), []))
        twins.append(entry)
        if len(twins) == 1:
            rows.append(wanted)
        else:
            where = " and at ".join(str(twin.source) for twin in (twins[0], entry))
            rows[row] = wanted.result(status="error", error=f"defined {len(twins)} times: at {where}")
    if not rows:
        raise KubedriftError("no object in the input matches the selector")
    return Rows(rows, everything, complete=len(everything) == len(entries))


def _is_selected(manifest: Manifest, settings: Settings) -> bool:
    return settings.selector is None or settings.selector.matches(dig(manifest.body, "metadata", "labels"))


def error_result(manifest: Manifest, namespace: str | None, error: Exception) -> ObjectResult:
    source = (error.source if isinstance(error, ObjectError) else None) or manifest.source
    return result_for(manifest, namespace, status="error", source=source, error=describe_error(error))
