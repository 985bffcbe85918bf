"""Opens what a plan compares with: a running cluster, the saved objects that `--live` names, or nothing."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.interface import ClusterReader
from kubedrift.cluster.live import connect
from kubedrift.errors import KubedriftError
from kubedrift.options import DiffOptions
from kubedrift.sources.manifest_set import SourceSpec, reads_stdin


def open_cluster(
    connection: Connection, live: Sequence[str], sources: Iterable[SourceSpec], options: DiffOptions
) -> AbstractContextManager[ClusterReader]:
    if options.offline:
        if live or options.engine == "server":
            raise KubedriftError(
                f"--offline uses no cluster, so it does not go with {'--live' if live else '--engine server'}"
            )
        from kubedrift.saved.offline import NoCluster

        return nullcontext(NoCluster(connection.namespace or "default", cache_dir=connection.cache_dir))
    if not live:
        cluster = connect(connection)
        # A login can take a second, as with a credential plugin, so it runs while the manifests are being read.
        threading.Thread(target=_log_in, args=(cluster,), daemon=True).start()
        return cluster
    if options.engine == "server":
        raise KubedriftError("--engine server needs a cluster, and --live stands in for one")
    if "-" in live and reads_stdin(sources):
        raise KubedriftError("standard input can hold the manifests or the live objects, not both")
    from kubedrift.saved.cluster import SavedCluster

    saved = SavedCluster(live, connection.namespace, connection.cache_dir)
    if options.prune and saved.snapshots:
        raise KubedriftError("--prune needs a cluster: a snapshot holds only the objects of its manifests")
    return nullcontext(saved)


def _log_in(cluster: ClusterReader) -> None:
    with suppress(KubedriftError):  # The cluster remembers a failure, and raises it again for the next caller.
        cluster.minor_version()
