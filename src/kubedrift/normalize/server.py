"""The server engine: a dry run says what the API server would store, admission included."""

from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.cluster.live import LiveCluster, WriteOptions, Written
from kubedrift.cluster.updates import replace_content
from kubedrift.compare.views import comparable, for_update
from kubedrift.objects import Object


class DryRun(NamedTuple):
    body: Object  # Without bookkeeping.
    warnings: list[str]


class ServerEngine:
    """Every method raises the server's refusal as an ApiError."""

    def __init__(self, cluster: LiveCluster, field_manager: str, *, reject_unknown_fields: bool) -> None:
        self._cluster = cluster
        validation = "Strict" if reject_unknown_fields else "Ignore"
        self._options = WriteOptions(dry_run=True, field_manager=field_manager, field_validation=validation)

    def normalize(self, resource: Resource, target: Object, live: Object | None) -> DryRun:
        written: Written
        if live is None:
            written = self._cluster.create(resource, target["metadata"].get("namespace", ""), target, self._options)
        else:
            written = replace_content(self._cluster, resource, for_update(target, live), live, self._options)
        return DryRun(comparable(written.body), written.warnings)

    def check_recreation(self, resource: Resource, body: Object) -> None:
        """Passes only on AlreadyExists, which the server answers after admission and validation."""
        try:
            self.normalize(resource, body, None)
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
