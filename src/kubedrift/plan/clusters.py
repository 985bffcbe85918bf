"""Opens what a plan compares with: a running cluster, or the saved objects that `--live` names."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.interface import ClusterReader
from kubedrift.cluster.live import connect
from kubedrift.errors import KubedriftError
from kubedrift.options import DiffOptions
from kubedrift.saved.cluster import SavedCluster
from kubedrift.sources.manifest_set import SourceSpec, reads_stdin


def open_cluster(
    connection: Connection, live: Sequence[str], sources: Iterable[SourceSpec], options: DiffOptions
) -> AbstractContextManager[ClusterReader]:
    if not live:
        return connect(connection)
    if options.engine == "server":
        raise KubedriftError("--engine server needs a cluster, and --live stands in for one")
    if "-" in live and reads_stdin(sources):
        raise KubedriftError("standard input can hold the manifests or the live objects, not both")
    saved = SavedCluster(live, connection.namespace)
    if options.prune and saved.snapshots:
        raise KubedriftError("--prune needs a cluster: a snapshot holds only the objects of its manifests")
    return nullcontext(saved)
