"""Chooses the kinds that a scan lists."""

from collections.abc import Sequence
from typing import NamedTuple

from kubedrift.cluster.interface import APIResources, Resource
from kubedrift.errors import KubedriftError
from kubedrift.fields.patterns import glob
from kubedrift.knowledge.pruning import UNSEARCHED_KINDS
from kubedrift.objects import group_of


class ScanScope(NamedTuple):
    """What to scan. A kind is `Kind` or its plural, with an optional `.group`, in any case, and may contain `*`."""

    namespace: str  # An empty namespace means the whole cluster.
    selector: str = ""
    kinds: Sequence[str] = ()
    skipped_kinds: Sequence[str] = ()
    unmanaged: bool = False  # The objects that people made are reported too.

    def resources(self, api_resources: APIResources) -> list[Resource]:
        """Returns the resources to list. Raises KubedriftError if a `--kind` matches none that can be scanned."""
        # A kind that cannot be updated cannot have been edited.
        editable = [r for r in api_resources.resources if not r.verbs or ("list" in r.verbs and "update" in r.verbs)]
        for kind in self.kinds:
            if not any(_matches(resource, [kind]) for resource in editable) and not self.failures(
                api_resources, [kind]
            ):
                raise KubedriftError(f"--kind {kind} names no kind that the cluster can list and update")
        return [r for r in editable if self.includes(r)]

    def includes(self, resource: Resource) -> bool:
        """Tells whether `--kind` selects the resource or, without `--kind`, whether it is scanned by default."""
        if _matches(resource, self.skipped_kinds):
            return False
        if self.kinds:
            return _matches(resource, self.kinds)
        return (resource.namespaced or not self.namespace) and (resource.group, resource.kind) not in UNSEARCHED_KINDS

    def names(self, resource: Resource) -> bool:
        """Tells whether `--kind` asks for this very resource, and not through a pattern."""
        return _matches(resource, [kind for kind in self.kinds if "*" not in kind])

    def failures(self, api_resources: APIResources, kinds: Sequence[str] | None = None) -> dict[str, str]:
        """Returns the API versions that could not be discovered and may hold a wanted kind, each with the reason."""
        kinds = self.kinds if kinds is None else kinds
        unfound = [k for k in kinds if "*" in k or not any(_matches(r, [k]) for r in api_resources.resources)]
        return {
            api_version: why
            for api_version, why in api_resources.failures.items()
            if (unfound or not kinds) and not _matches(Resource(api_version, "*", "*", True), self.skipped_kinds)
        }


def _matches(resource: Resource, kinds: Sequence[str]) -> bool:
    """Tells whether one of the patterns in `kinds` names the resource."""
    names = [resource.kind.lower(), resource.plural]
    names += [f"{name}.{group_of(resource.api_version)}" for name in names]
    return any(glob(kind.lower())(name) for kind in kinds for name in names)
