"""Reads the live objects that a scope covers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.pruning import UNSEARCHED_KINDS
from kubedrift.objects import GroupKind, Object, ObjectId, group_of
from kubedrift.plan.prune.scope import Scope

_FEW_NAMESPACES = 3


class Found(NamedTuple):
    objects: list[tuple[Resource, Object]]
    failures: list[str]  # Where the search is blind.


def search(
    cluster: ClusterReader,
    scope: Scope,
    namespaces: Collection[str],
    allowed: frozenset[GroupKind] | None,
    concurrency: int,
) -> Found:
    api_resources = cluster.api_resources()
    kinds = scope.kinds if scope.members is None else frozenset((m.group, m.kind) for m in scope.members)
    if allowed is not None:
        unknown = allowed - {(resource.group, resource.kind) for resource in api_resources.resources}
        if names := sorted(kind for group, kind in unknown if group not in map(group_of, api_resources.failures)):
            raise KubedriftError(f"--prune-allowlist names a kind that the cluster lacks: {', '.join(names)}")
        kinds = allowed if kinds is None else kinds & allowed
    resources = [
        resource
        for resource in api_resources.resources
        if (not resource.verbs or {"list", "delete"} <= set(resource.verbs))
        and (resource.group, resource.kind) not in UNSEARCHED_KINDS
        and (kinds is None or (resource.group, resource.kind) in kinds)
        and (resource.namespaced or not scope.is_guess)
    ]
    found = Found([], [])
    found.failures.extend(
        f"{api_version}: {why}"
        for api_version, why in api_resources.failures.items()
        if kinds is None or group_of(api_version) in {group for group, _ in kinds}
    )

    def read(resource: Resource) -> list[Object] | ApiError:
        try:
            if scope.members is not None:
                return _members(cluster, resource, scope.members)
            return _matching(cluster, resource, scope.selector, {*namespaces, *scope.more_namespaces})
        except ApiError as error:
            return error

    with ThreadPoolExecutor(concurrency) as pool:
        for resource, objects in zip(resources, pool.map(read, resources), strict=True):
            if isinstance(objects, ApiError):
                found.failures.append(f"{resource.kind}: {objects}")
            else:
                found.objects.extend((resource, live) for live in objects if scope.admits(live))
    return found


def read_readable(cluster: ClusterReader, wanted: Iterable[tuple[Resource, ObjectId]]) -> Iterator[Object]:
    """The live objects of these names, as far as the user may read them."""
    names = defaultdict(set)
    for resource, object_id in wanted:
        names[resource, object_id.namespace].add(object_id.name)
    for (resource, namespace), group in names.items():
        for _, live in cluster.get_many(resource, namespace, group):
            if isinstance(live, Exception):
                if not (isinstance(live, ApiError) and live.lacks_permission):
                    raise live
            elif live:
                yield live


def _members(cluster: ClusterReader, resource: Resource, members: frozenset[ObjectId]) -> list[Object]:
    names = defaultdict(set)
    for member in members:
        if member[:2] == (resource.group, resource.kind):
            names[member.namespace if resource.namespaced else ""].add(member.name)
    objects = []
    for namespace, wanted in names.items():
        for _, live in cluster.get_many(resource, namespace, wanted):
            if isinstance(live, Exception):
                raise live
            objects += [live] if live else []
    return objects


def _matching(cluster: ClusterReader, resource: Resource, selector: str, namespaces: set[str]) -> list[Object]:
    if not resource.namespaced:
        return list(cluster.list(resource, "", selector))
    if len(namespaces) > _FEW_NAMESPACES:
        try:
            return [
                live for live in cluster.list(resource, "", selector) if live["metadata"]["namespace"] in namespaces
            ]
        except ApiError as error:
            if not error.lacks_permission:
                raise
    return [live for namespace in sorted(namespaces) for live in cluster.list(resource, namespace, selector)]
