"""The server engine: a dry run says what the API server would store, admission included."""

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterWriter, Resource, WriteOptions, Written
from kubedrift.compare.views import comparable, for_update
from kubedrift.objects import Object


class DryRunner:
    """Sends dry runs. Every method raises the server's refusal as an ApiError."""

    def __init__(self, writer: ClusterWriter, options: WriteOptions) -> None:
        self._writer, self._options = writer, options._replace(dry_run=True)

    def normalize(self, resource: Resource, target: Object, live: Object | None) -> Written:
        """Returns what the server would store for `target`, without status and server metadata."""
        if live is None:
            written = self._writer.create(resource, target["metadata"].get("namespace", ""), target, self._options)
        else:
            written = self._writer.replace(resource, for_update(target, live), live, self._options)
        return Written(comparable(written.body), written.warnings)

    def check_recreation(self, resource: Resource, body: Object) -> None:
        """Checks that an existing object could be created again once it is deleted.

        The server answers AlreadyExists only after admission and validation have passed, so that answer is a success.
        """
        try:
            self.normalize(resource, body, None)
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
