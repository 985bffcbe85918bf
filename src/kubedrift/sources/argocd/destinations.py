"""Decides which cluster an Application's destination is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.cluster.live import LiveCluster
from kubedrift.compare.secrets import decoded_data, fold_string_data
from kubedrift.knowledge.argocd import (
    API_VERSION,
    APPLICATION,
    CLUSTER_SECRET,
    IN_CLUSTER_NAME,
    IN_CLUSTER_SERVER,
    IN_CLUSTER_SERVERS,
)
from kubedrift.knowledge.kinds import CRD, SECRET
from kubedrift.manifests.load import public_url
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, dig, id_of, kind_of
from kubedrift.sources.argocd.live import read_live
from kubedrift.sources.argocd.tracking import Sample, is_marked_for, listed_by
from kubedrift.sources.manifest_set import SourceContext

_ASKED = 3  # For one name, so many Applications are asked, each about so many objects.


class Where(Enum):
    IN_CLUSTER = "the cluster that Argo CD runs in"
    CONNECTED = "the cluster that is compared, by its own address or name"
    ELSEWHERE = "another cluster"


class Destination(NamedTuple):
    where: Where
    cluster: str  # Its address if that is known, and otherwise its name.


class Destinations:
    """`manifests` may hold the Secrets that give clusters their names. They outrank those in `namespace`.

    If those may not be read, the Applications among `manifests` show whether a name stands for this cluster.
    """

    def __init__(self, context: SourceContext, namespace: str, manifests: Sequence[Manifest], chosen: str = "") -> None:
        self._context, self._namespace, self._chosen = context, namespace, chosen
        self._stated = _servers_by_name(item.body for item in manifests)
        self._applications = [item.body for item in manifests if kind_of(item.body) == APPLICATION]
        self._own_server = _plain(context.cluster.server) if isinstance(context.cluster, LiveCluster) else None

    def of(self, spec: object) -> Destination:
        server, name = (str(dig(spec, "destination", key) or "") for key in ("server", "name"))
        if not server and name != IN_CLUSTER_NAME:
            key = ("Argo CD's clusters", self._namespace)
            live = self._context.once.get(key, lambda: _live_servers(self._context.cluster, self._namespace))
            server = self._stated.get(name) or (live or {}).get(name, "")
            if (
                not server
                and live is None
                and name != self._context.cluster.name
                and name in self._names_of_this_cluster
            ):
                server = IN_CLUSTER_SERVER
        if re.fullmatch(IN_CLUSTER_SERVERS, server) or (not server and name in ("", IN_CLUSTER_NAME)):
            return Destination(Where.IN_CLUSTER, IN_CLUSTER_SERVER)
        cluster = public_url(server) if "://" in server else server or name
        # `argocd cluster add` names a cluster after its context in the kubeconfig.
        is_connected = _plain(server) == self._own_server if server else name == self._context.cluster.name
        return Destination(Where.CONNECTED if is_connected or cluster == self._chosen else Where.ELSEWHERE, cluster)

    @cached_property
    def _names_of_this_cluster(self) -> frozenset[str]:
        """Has each name whose live Applications, as far as they are asked, all have objects in this very cluster."""
        wanted = [(API_VERSION, id_of(body)) for body in self._applications if _name_of(body)]
        asked: dict[str, list[tuple[ObjectId, list[Sample]]]] = defaultdict(list)
        for application, body in sorted(read_live(self._context, wanted).items()):
            # A Secret may not be read, and a CRD is not marked.
            listed = [item for item in listed_by(body) if item.id.group_kind not in (SECRET, CRD)][:_ASKED]
            if listed and _name_of(body) and len(asked[_name_of(body)]) < _ASKED:
                asked[_name_of(body)].append((application, listed))
        samples = (item for found in asked.values() for _, listed in found for item in listed)
        live = read_live(self._context, [(item.api_version, item.id) for item in samples])
        return frozenset(
            name
            for name, found in asked.items()
            if all(any(is_marked_for(key, live.get(item.id)) for item in listed) for key, listed in found)
        )


def _name_of(application: Object) -> str:
    return str(dig(application, "spec", "destination", "name") or "")


def _plain(server: str) -> str:
    return re.sub(r":443(?=/|$)", "", server.lower().rstrip("/"))


def _servers_by_name(objects: Iterable[Object]) -> dict[str, str]:
    secrets = (body for body in objects if body["kind"] == "Secret" and CLUSTER_SECRET.on(body))
    entries = (decoded_data(fold_string_data(body)) for body in secrets)
    return {data["name"]: data["server"] for data in entries if "name" in data and "://" in data.get("server", "")}


def _live_servers(cluster: ClusterReader, namespace: str) -> dict[str, str] | None:
    """Returns None if the Secrets cannot be listed."""
    try:
        secrets = cluster.resource("v1", "Secret")
        selector = f"{CLUSTER_SECRET.key}={CLUSTER_SECRET.values}"
        return _servers_by_name(cluster.list(secrets, namespace, selector) if secrets else ())
    except ApiError as error:
        if error.is_outage:
            raise
        return None
