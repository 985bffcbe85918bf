"""The work that reads no live objects: rendering the sources, and comparing two revisions of them."""

from collections.abc import Sequence

from kubedrift.cluster.interface import ClusterReader
from kubedrift.concurrency import Progress
from kubedrift.differ import Desired, Differ
from kubedrift.options import DiffOptions
from kubedrift.plan.loading import load_sources, notes_of
from kubedrift.plan.resolve import resolve_sets
from kubedrift.results import ObjectResult, Plan
from kubedrift.sources.manifest_set import SourceSpec


def render(sources: Sequence[SourceSpec], cluster: ClusterReader, options: DiffOptions, progress: Progress) -> Plan:
    """Returns a result for each manifest, with the masked manifest as `desired`, and the errors."""
    sets = load_sources(sources, cluster, options, progress=progress)
    resolved = resolve_sets(sets, cluster, options)
    differ = Differ(cluster, options, resolved.inputs)
    results = (_rendered(row, differ) if isinstance(row, Desired) else row for row in resolved.rows)
    return Plan(objects=tuple(results), notes=tuple(notes_of(sets)))


def _rendered(desired: Desired, differ: Differ) -> ObjectResult:
    from kubedrift.compare.secrets import is_secret, mask_pair

    body = desired.manifest.body
    return ObjectResult(
        status="create", source_name=desired.source_name, desired=mask_pair(body, body)[1] if is_secret(body) else body
    )
