"""The source for `--argocd`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.argocd import API_VERSION, APPLICATION, OWN_KINDS, SETTINGS_NAME
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Source, id_of, kind_of
from kubedrift.sources.argocd.application import set_name
from kubedrift.sources.argocd.builder import Builder
from kubedrift.sources.argocd.deployment import Deployment, spelling_rules
from kubedrift.sources.argocd.destinations import Destinations, Where
from kubedrift.sources.argocd.entry import Given, joined, read_given
from kubedrift.sources.argocd.live import read_live, resource_of
from kubedrift.sources.argocd.pruning import NOTHING
from kubedrift.sources.argocd.settings import Settings, find_settings, live_settings, with_deployed
from kubedrift.sources.argocd.traversal import Node, Traversal, cycle_among, followed
from kubedrift.sources.gitops.charts import Charts
from kubedrift.sources.gitops.git import work_tree_of
from kubedrift.sources.gitops.kustomize import Kustomize
from kubedrift.sources.gitops.repositories import Checkouts, Repositories
from kubedrift.sources.manifest_set import Entries, LocalPath, ManifestSet, SourceContext, SourceSpec
from kubedrift.sources.undeployed import named, without_undeployed

_NAMED = 3
_NO_SETTINGS = (
    f"{SETTINGS_NAME} is not in the repository and could not be read, so its ignore rules and exclusions are not used"
)


class ArgoCD(NamedTuple):
    paths: tuple[str, ...]  # They are in one work tree, and one may lead to the Applications of another.
    checkouts: Checkouts = ()

    @property
    def name(self) -> str:
        return ", ".join(self.paths)

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        """Yields the paths' own objects, and then a set for each Application and ApplicationSet."""
        present = [path for path in self.paths if os.path.exists(context.local(path))]  # noqa: PTH110 (never raises)
        if not context.revision and (missing := [path for path in self.paths if path not in present]):
            raise KubedriftError(f"{missing[0]} does not exist")
        if not present:
            return
        repositories = Repositories(present[0], self.checkouts, context)
        with Charts(context) as charts, Kustomize(context, repositories) as kustomize:
            builder = Builder(repositories, charts, kustomize, context.cluster)
            parts = {path: read_given(context.local(path), builder) for path in present}
            for path, (found, _) in parts.items():
                manifests = [entry for entry in found if isinstance(entry, Manifest)]
                if len(found) == len(manifests) and not any(followed(manifests)) and not context.revision:
                    raise KubedriftError(f"{path} holds no Application and no ApplicationSet")
            given = joined(parts.values())
            own = without_undeployed(ManifestSet(self.name, given.entries), context.cluster)
            if context.revision and len(own.entries) == len(own.manifests) and not any(followed(own.manifests)):
                return
            traversal = Traversal(builder, context)
            nodes, settings, destinations = _follow(own.manifests, traversal, context)
        is_spoke = _is_spoke(nodes, settings, context)
        compared = (Where.CONNECTED,) if is_spoke else (Where.CONNECTED, Where.IN_CLUSTER)
        local = [node for node in nodes if node.destination.where in compared]
        # An Application that manages itself or its siblings has the copy that counts, since that one is tracked.
        managed = {id_of(item.body) for node in nodes for item in node.manifests}
        entries = [e for e in own.entries if isinstance(e, Failure) or not (is_spoke or id_of(e.body) in managed)]
        notes = [*_left_out(nodes, compared), *_not_deployed(given, nodes), *repositories.notes()]
        if not (settings.is_known or is_spoke or context.options.offline):
            notes.append(_NO_SETTINGS)
        yield own._replace(
            entries=[*entries, *_endless(self.name, nodes, traversal)],
            source_notes=tuple(notes),
            prune_scope=NOTHING,
            ignore_rules=spelling_rules,
            any_namespace=True,
            may_be_empty=True,
        )
        unmanaged = [entry for entry in entries if isinstance(entry, Manifest)]
        yield from Deployment(local, unmanaged, settings, destinations, context).sets()
        if is_spoke:
            yield from _failures_in_hub(nodes)

    def local_paths(self) -> list[LocalPath]:
        """An Application may name any folder of the work tree, or of a checkout."""
        work_tree = work_tree_of(self.paths[0])
        folders = [*self.paths, *([str(work_tree)] if work_tree else ()), *(folder for _, folder in self.checkouts)]
        return [LocalPath(folder, recursive=True) for folder in folders]


def combined(sources: Sequence[SourceSpec]) -> list[SourceSpec]:
    """Makes one source of all that are for Argo CD and in one work tree, so that each Application is built once."""
    groups: dict[object, SourceSpec] = {}
    for index, source in enumerate(sources):
        key = (isinstance(source, ArgoCD) and work_tree_of(source.paths[0])) or index
        if isinstance(first := groups.get(key), ArgoCD) and isinstance(source, ArgoCD):
            groups[key] = first._replace(paths=first.paths + source.paths)
        else:
            groups[key] = source
    return list(groups.values())


def _follow(
    given: Sequence[Manifest], traversal: Traversal, context: SourceContext
) -> tuple[list[Node], Settings, Destinations]:
    settings = find_settings(given, context)
    for body in (item.body for item in given):
        resource = resource_of(context.cluster, body["apiVersion"], body["kind"])
        if resource and not resource.namespaced:
            body["metadata"].pop("namespace", None)
        elif not body["metadata"].get("namespace"):
            body["metadata"]["namespace"] = settings.namespace
    nodes = traversal.run(given, settings, Destinations(context, settings.namespace, given))
    # An Application may deploy Argo CD's own settings, and the Secrets that name its clusters.
    deployed = [*given, *(item for node in nodes for item in node.manifests)]
    before, settings = settings, with_deployed(settings, deployed[len(given) :])
    if not settings.build_options() <= before.build_options():
        traversal.forget_failures()
    destinations = Destinations(context, settings.namespace, deployed)
    nodes = traversal.run(given, settings, destinations)
    if context.options.offline and (chosen := _only_cluster(nodes)):
        destinations = Destinations(context, settings.namespace, deployed, chosen)
        nodes = traversal.run(given, settings, destinations)
    return nodes, settings, destinations


def _only_cluster(nodes: Sequence[Node]) -> str:
    """Returns the other cluster that all workloads go to, if there is one. Offline, that is the one that is meant."""
    others = {node.destination.cluster for node in nodes if node.destination.where is Where.ELSEWHERE}
    has_failed = any(node.output and node.output.manifest_set.error for node in nodes)
    has_workloads = any(kind_of(item.body) not in OWN_KINDS for node in nodes for item in node.manifests)
    return others.pop() if len(others) == 1 and not (has_workloads or has_failed) else ""


def _is_spoke(nodes: Sequence[Node], settings: Settings, context: SourceContext) -> bool:
    """Tells whether Argo CD runs elsewhere, and deploys to the connected cluster by that cluster's own address."""
    if context.options.offline or not any(node.destination.where is Where.CONNECTED for node in nodes):
        return False
    applications = [(API_VERSION, node.id) for node in nodes if node.id.group_kind == APPLICATION]
    return not (live_settings(settings.namespace, context) or read_live(context, applications))


def _failures_in_hub(nodes: Sequence[Node]) -> Iterator[ManifestSet]:
    """Yields what could not be built in Argo CD's own cluster, since it may define Applications for this one."""
    for node in nodes:
        if node.output and node.destination.where is Where.IN_CLUSTER:
            built = node.output.manifest_set
            failures: Entries = [entry for entry in built.entries if isinstance(entry, Failure)]
            if built.error or failures:
                yield ManifestSet(built.name, failures, prune_scope=NOTHING, error=built.error)


def _endless(name: str, nodes: Sequence[Node], traversal: Traversal) -> Iterator[Failure]:
    if traversal.runaway:
        yield Failure(Source(name), traversal.runaway)
    if cycle := cycle_among(nodes):
        first = next(node for node in nodes if node.id == cycle[0])
        message = f"these define each other in a cycle: {' -> '.join(map(set_name, cycle))}"
        yield Failure(first.definition.source, message, may_hide_objects=False)


def _left_out(nodes: Sequence[Node], compared: Sequence[Where]) -> Iterator[str]:
    if Where.IN_CLUSTER not in compared:
        yield "Argo CD runs in another cluster, so the Applications themselves are not compared"
    others = [node for node in nodes if node.destination.where not in compared and node.id.group_kind == APPLICATION]
    counts = Counter(node.destination.cluster for node in others)
    if others:
        places = [f"{count} for {cluster}" for cluster, count in counts.most_common(_NAMED)]
        places += [f"others for {len(counts) - _NAMED} more"] if len(counts) > _NAMED else []
        subject = (
            "1 Application for another cluster"
            if len(others) == 1
            else f"{len(others)} Applications for other clusters"
        )
        yield f"left out the objects of {subject}: {', '.join(places)}"


def _not_deployed(given: Given, nodes: Sequence[Node]) -> Iterator[str]:
    deployed = {id_of(item.body)._replace(namespace="") for node in nodes for item in node.manifests}
    if others := [item for item in given.others if id_of(item.body)._replace(namespace="") not in deployed]:
        more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
        yield f"not compared, since no Application here is seen to deploy them: {named(others[:_NAMED])}{more}"
