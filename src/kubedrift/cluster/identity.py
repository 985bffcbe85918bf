"""Reads what tells one cluster from another."""

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import NAMESPACES
from kubedrift.cluster.live import LiveCluster
from kubedrift.objects import dig
from kubedrift.results import ClusterId


def cluster_id(cluster: LiveCluster) -> ClusterId:
    try:
        uid = dig(cluster.get(NAMESPACES, "", "kube-system"), "metadata", "uid")
    except ApiError as error:
        if not error.lacks_permission:
            raise
        uid = None
    return ClusterId(cluster.name, cluster.server, uid)
