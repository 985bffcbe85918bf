"""The Plan: what a comparison found. It is plain data, and Secret values are masked before it is built."""

from dataclasses import dataclass, field
from typing import Any, Literal

from kubedrift.objects import Object, ObjectId, Source, group_of

Op = Literal["add", "remove", "replace", "reorder"]
KeptReason = Literal[
    "stamp", "lifecycle", "allocation", "autoscaler", "controller", "unknown-manager", "admission", "partial", "ignored"
]
Cause = Literal["drift", "manifest", "unknown"]
Status = Literal["unchanged", "changed", "create", "prune", "error"]


@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference, read from the cluster to the manifest."""

    op: Op
    path: str
    live: Any = None
    """The value in the cluster; meaningless for `add`. For `reorder`, the items or their keys in order."""
    desired: Any = None
    """The value that the manifest gives; meaningless for `remove`."""
    cause: Cause = "unknown"
    manager: str | None = None
    time: str | None = None
    """The manager's latest write to the object, which may be later than this change. RFC 3339."""
    source: Source | None = None
    """The field in the manifest, or the nearest one around it."""
    held_by: str | None = None
    """The controller or autoscaler that holds the live value, which apply therefore leaves."""
    immutable: bool = False
    masked: bool = False
    """`live` and `desired` are placeholders for a Secret's values."""


@dataclass(frozen=True, kw_only=True)
class Kept:
    """A live field that differs from the manifest and is left alone."""

    path: str
    reason: KeptReason
    manager: str | None = None


@dataclass(frozen=True, kw_only=True)
class ObjectResult:
    """The outcome for one object. Input that could not be read is an `error` with an empty kind and name."""

    api_version: str = ""
    kind: str = ""
    namespace: str | None = None
    name: str = ""
    source: Source | None = None
    status: Status
    engine: Literal["server", "local"] | None = None
    verified: bool = True
    """False where no dry run was possible and the local model met something that it does not know."""
    changes: tuple[Change, ...] = ()
    kept: tuple[Kept, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None
    needs_recreate: bool = False
    restarts_pods: bool = False
    live: Object | None = field(default=None, repr=False)
    """The object in the cluster, without bookkeeping; given for `changed` and `prune`."""
    desired: Object | None = field(default=None, repr=False)
    """The object as it would be stored, without bookkeeping; given for `changed` and `create`."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Every object of the input, in its order, then those to prune."""

    objects: tuple[ObjectResult, ...]
    cluster: str = ""
    """The kubeconfig context and server, or the file of saved objects."""
    notes: tuple[str, ...] = ()

    @property
    def exit_status(self) -> int:
        """As kubectl's: 0 for no difference, 1 for differences, 2 if something could not be checked."""
        statuses = {item.status for item in self.objects}
        if "error" in statuses:
            return 2
        return 1 if statuses - {"unchanged"} else 0


def id_of_result(result: ObjectResult) -> ObjectId:
    return ObjectId(group_of(result.api_version), result.kind, result.namespace or "", result.name)


@dataclass(frozen=True, kw_only=True)
class ClusterResult:
    """Has either a `plan` or an `error`."""

    context: str
    plan: Plan | None = None
    error: str | None = None

    @property
    def exit_status(self) -> int:
        return 2 if self.plan is None else self.plan.exit_status


@dataclass(frozen=True)
class Fleet:
    """The clusters in the order in which they were named."""

    clusters: tuple[ClusterResult, ...]

    @property
    def plans(self) -> dict[str, Plan]:
        """By context, for the clusters that gave one."""
        return {cluster.context: cluster.plan for cluster in self.clusters if cluster.plan is not None}

    @property
    def exit_status(self) -> int:
        return max(cluster.exit_status for cluster in self.clusters)
