"""Decides which cluster an Application's destination is."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.cluster.live import LiveCluster
from kubedrift.compare.secrets import decoded_data, fold_string_data
from kubedrift.knowledge.argocd import CLUSTER_SECRET, IN_CLUSTER_NAME, IN_CLUSTER_SERVER, IN_CLUSTER_SERVERS
from kubedrift.manifests.load import public_url
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, dig
from kubedrift.sources.manifest_set import SourceContext


class Where(Enum):
    IN_CLUSTER = "the cluster that Argo CD runs in"
    CONNECTED = "the cluster that is compared, by its own address or name"
    ELSEWHERE = "another cluster"


class Destination(NamedTuple):
    where: Where
    cluster: str  # Its address if that is known, and otherwise its name.


class Destinations:
    """`manifests` may hold the Secrets that give clusters their names. They outrank those in `namespace`."""

    def __init__(self, context: SourceContext, namespace: str, manifests: Iterable[Manifest], chosen: str = "") -> None:
        self._context, self._namespace, self._chosen = context, namespace, chosen
        self._stated = _servers_by_name(item.body for item in manifests)
        self._own_server = _plain(context.cluster.server) if isinstance(context.cluster, LiveCluster) else None

    def of(self, spec: object) -> Destination:
        server, name = (str(dig(spec, "destination", key) or "") for key in ("server", "name"))
        if not server and name != IN_CLUSTER_NAME:
            key = ("Argo CD's clusters", self._namespace)
            live = self._context.once.get(key, lambda: _live_servers(self._context.cluster, self._namespace))
            server = self._stated.get(name) or live.get(name, "")
        if re.fullmatch(IN_CLUSTER_SERVERS, server) or (not server and name in ("", IN_CLUSTER_NAME)):
            return Destination(Where.IN_CLUSTER, IN_CLUSTER_SERVER)
        cluster = public_url(server) if "://" in server else server or name
        # `argocd cluster add` names a cluster after its context in the kubeconfig.
        is_connected = _plain(server) == self._own_server if server else name == self._context.cluster.name
        return Destination(Where.CONNECTED if is_connected or cluster == self._chosen else Where.ELSEWHERE, cluster)


def _plain(server: str) -> str:
    return re.sub(r":443(?=/|$)", "", server.lower().rstrip("/"))


def _servers_by_name(objects: Iterable[Object]) -> dict[str, str]:
    secrets = (body for body in objects if body["kind"] == "Secret" and CLUSTER_SECRET.on(body))
    entries = (decoded_data(fold_string_data(body)) for body in secrets)
    return {data["name"]: data["server"] for data in entries if "name" in data and "://" in data.get("server", "")}


def _live_servers(cluster: ClusterReader, namespace: str) -> dict[str, str]:
    try:
        secrets = cluster.resource("v1", "Secret")
        selector = f"{CLUSTER_SECRET.key}={CLUSTER_SECRET.values}"
        return _servers_by_name(cluster.list(secrets, namespace, selector) if secrets else ())
    except ApiError as error:
        if error.is_outage:
            raise
        return {}
