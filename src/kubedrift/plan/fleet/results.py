"""The Fleet: each cluster's Plan, or why it has none."""

from dataclasses import dataclass

from kubedrift.plan.results import Plan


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
