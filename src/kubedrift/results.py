"""The result types of a comparison. They are plain data, and Secret values are masked before they are built."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from kubedrift.objects import Object, ObjectId, Source, group_of

Op = Literal["add", "remove", "replace", "reorder"]
KeptReason = Literal[
    "stamp", "lifecycle", "allocation", "autoscaler", "controller", "unknown-manager", "admission", "partial",
    "ignored", "encrypted", "placeholder", "regenerated", "create-only",
]  # fmt: skip
Cause = Literal["drift", "manifest", "unknown"]
Status = Literal["unchanged", "changed", "create", "prune", "error"]


@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference, described as the edit that would make the live object match the manifest."""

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
    """Where the manifest sets the field, or else the nearest field that encloses it."""
    first_line: int | None = None
    """The file's line on which `desired` starts, if that has several. `source` is then the first line that differs."""
    held_by: str | None = None
    """The controller or autoscaler that manages the live value. Apply does not change such a field."""
    suggested_class: Literal["person", "controller"] | None = None
    """Set if a manager that no table lists holds the value: the class that the evidence about it points to."""
    immutable: bool = False
    masked: bool = False
    """True if `live` and `desired` are placeholders for a Secret's values."""
    in_change: bool | None = None
    """Set if there is a base revision: whether the manifests differ from it at this field."""
    managers: tuple[str, ...] | None = None
    """The names of the managers that own any part of the live value, if they were looked up."""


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
    source_name: str = ""
    """The folder, release or other source that the object came from."""
    status: Status
    engine: Literal["server", "local"] | None = None
    verified: bool = True
    """False if no dry run was possible and the local model could not predict what the server would store."""
    changes: tuple[Change, ...] = ()
    kept: tuple[Kept, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None
    needs_recreate: bool = False
    restarts_pods: bool = False
    in_change: bool | None = None
    """Set for `create` and `prune` if there is a base revision: whether the object was added or removed since it."""
    live: Object | None = field(default=None, repr=False)
    """The object in the cluster, without fields such as `status` and `managedFields`. Set for `changed` and `prune`."""
    desired: Object | None = field(default=None, repr=False)
    """The object as the server would store it, without those same fields. Set for `changed` and `create`."""


class ClusterId(NamedTuple):
    """Tells one cluster from another."""

    name: str
    server: str
    uid: str | None  # Of kube-system, if the user may read it. Unlike an address, it is never reused.

    def is_same(self, other: "ClusterId") -> bool:
        return self.uid == other.uid if self.uid and other.uid else self.server == other.server


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The result of a comparison: every object of the input, in input order, and then the objects to prune."""

    objects: tuple[ObjectResult, ...]
    cluster: str = ""
    """The kubeconfig context and server, or the file of saved objects."""
    notes: tuple[str, ...] = ()
    cluster_id: ClusterId | None = None
    """Set for a JSON report of a running cluster, so that `apply --plan` can refuse it on another."""
    deployed_sources: tuple[str, ...] = ()
    """The sources that record what was deployed, as a stored Helm release does. Every difference from one is drift."""
    base: str | None = None
    """The Git revision that the manifests were compared with too."""
    offline: bool = False
    """True if they were compared with `base` alone. Every `live` value is then that revision's."""
    removed: tuple[str, ...] = ()
    """The objects that `base` has and the manifests lack, other than those in `objects` that are to be pruned."""

    @property
    def exit_status(self) -> int:
        """Returns 0 for no difference, 1 for differences and 2 if something could not be checked, as kubectl does."""
        statuses = {item.status for item in self.objects}
        if "error" in statuses:
            return 2
        return 1 if statuses - {"unchanged"} else 0


def id_of_result(result: ObjectResult) -> ObjectId:
    return ObjectId(group_of(result.api_version), result.kind, result.namespace or "", result.name)


class ClusterResult(NamedTuple):
    """The outcome for one cluster of a `--contexts` run. It has either a `plan` or an `error`."""

    context: str
    plan: Plan | None = None
    error: str | None = None

    @property
    def exit_status(self) -> int:
        return 2 if self.plan is None else self.plan.exit_status


class Fleet(NamedTuple):
    """The result of a `--contexts` run, with the clusters in the order in which they were named."""

    clusters: tuple[ClusterResult, ...]

    @property
    def plans(self) -> dict[str, Plan]:
        """Returns the plans by context name, leaving out the clusters that failed."""
        return {cluster.context: cluster.plan for cluster in self.clusters if cluster.plan is not None}

    @property
    def exit_status(self) -> int:
        return max(cluster.exit_status for cluster in self.clusters)
