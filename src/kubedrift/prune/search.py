"""Reads the live objects that a prune scope covers."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource, read_all
from kubedrift.concurrency import parallel_map
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.pruning import UNSEARCHED_KINDS
from kubedrift.objects import Object, ObjectId, group_of, id_of
from kubedrift.options import DiffOptions
from kubedrift.prune.scope import Scope

# Above this many namespaces, one list of the whole cluster is cheaper than a list for each.
_FEW_NAMESPACES = 3


class Found(NamedTuple):
    objects: list[tuple[Resource, Object]]
    failures: list[str]  # The kinds that could not be searched, each with the reason.
    narrowed: list[str]  # The kinds that the user may not list in all namespaces, though the scope covers those.


def search(cluster: ClusterReader, scope: Scope, namespaces: Collection[str], options: DiffOptions) -> Found:
    served = cluster.api_resources()
    kinds = scope.kinds if scope.members is None else frozenset(member.group_kind for member in scope.members)
    if (allowed := options.prune_allowlist) is not None:
        unknown = allowed - {(resource.group, resource.kind) for resource in served.resources}
        if names := sorted(kind for group, kind in unknown if group not in map(group_of, served.failures)):
            raise KubedriftError(f"--prune-allowlist names a kind that the cluster lacks: {', '.join(names)}")
        kinds = allowed if kinds is None else kinds & allowed
    resources = [
        resource
        for resource in served.resources
        if (not resource.verbs or {"list", "delete"} <= set(resource.verbs))
        and (resource.group, resource.kind) not in UNSEARCHED_KINDS
        and (kinds is None or (resource.group, resource.kind) in kinds)
        and (resource.namespaced or not scope.is_guess)
    ]
    groups = {group for group, _ in kinds or ()}
    found = Found(
        [], [f"{v}: {why}" for v, why in served.failures.items() if kinds is None or group_of(v) in groups], []
    )

    def read(resource: Resource) -> list[Object] | ApiError:
        try:
            if scope.members is not None:
                return list(_members(cluster, resource, scope.members))
            if scope.all_namespaces and resource.namespaced:
                try:
                    return list(cluster.list(resource, "", scope.selector))
                except ApiError as error:
                    if not error.lacks_permission:
                        raise
                    found.narrowed.append(resource.plural)
            return _matching(cluster, resource, scope.selector, {*namespaces, *scope.more_namespaces})
        except ApiError as error:
            return error

    for resource, objects in zip(resources, parallel_map(read, resources, options.concurrency), strict=True):
        if isinstance(objects, ApiError):
            found.failures.append(f"{resource.kind}: {objects}")
        else:
            found.objects.extend((resource, live) for live in objects if scope.admits(live))
    return found


def _members(cluster: ClusterReader, resource: Resource, members: frozenset[ObjectId]) -> Iterator[Object]:
    of_kind = (member for member in members if member.group_kind == (resource.group, resource.kind))
    wanted = ((resource, member if resource.namespaced else member._replace(namespace="")) for member in of_kind)
    for _, live in read_all(cluster, wanted):
        if isinstance(live, Exception):
            raise live
        if live:
            yield live


def _matching(cluster: ClusterReader, resource: Resource, selector: str, namespaces: set[str]) -> list[Object]:
    if not resource.namespaced:
        return list(cluster.list(resource, "", selector))
    if len(namespaces) > _FEW_NAMESPACES:
        try:
            return [live for live in cluster.list(resource, "", selector) if id_of(live).namespace in namespaces]
        except ApiError as error:
            if not error.lacks_permission:
                raise
    return [live for namespace in sorted(namespaces) for live in cluster.list(resource, namespace, selector)]
