"""Follows Applications and ApplicationSets to the ones that they define, and builds each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from kubedrift.concurrency import parallel_map
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import canonical
from kubedrift.knowledge.argocd import APPLICATION, APPLICATION_SET
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ObjectId, id_of, kind_of
from kubedrift.sources.argocd.application import Application, set_name
from kubedrift.sources.argocd.application_sets import generate
from kubedrift.sources.argocd.builder import Builder, Output
from kubedrift.sources.argocd.destinations import Destination, Destinations, Where
from kubedrift.sources.argocd.ignored_values import with_ignored_values
from kubedrift.sources.argocd.settings import Settings
from kubedrift.sources.gitops.ignore_rules import argocd_rules
from kubedrift.sources.manifest_set import ManifestSet, SourceContext, attempt

_MOST_LEVELS = 20
_MOST_BUILDS = 5000
# One chart may make the Applications of a few levels. More than this means that it calls itself.
_MOST_LEVELS_FROM_ONE_SOURCE = 4
_IN_CLUSTER = Destination(Where.IN_CLUSTER, "")


class Node(NamedTuple):
    """An Application or an ApplicationSet, with what it deploys or generates."""

    definition: Manifest
    destination: Destination
    output: Output | None  # An Application for another cluster is not built.

    @property
    def id(self) -> ObjectId:
        return id_of(self.definition.body)

    @property
    def manifests(self) -> list[Manifest]:
        return self.output.manifest_set.manifests if self.output else []


def followed(manifests: Sequence[Manifest]) -> Iterator[tuple[ObjectId, Manifest]]:
    return ((id_of(item.body), item) for item in manifests if kind_of(item.body) in (APPLICATION, APPLICATION_SET))


class Traversal:
    """Remembers its builds, so that it can be run again when it has found other settings."""

    def __init__(self, builder: Builder, context: SourceContext) -> None:
        self._builder, self._context = builder, context
        self._outputs: dict[object, Output] = {}
        self.runaway = ""  # Why the last run was cut short, if it was.

    def forget_failures(self) -> None:
        self._outputs = {key: output for key, output in self._outputs.items() if not output.manifest_set.error}

    def run(self, given: Sequence[Manifest], settings: Settings, destinations: Destinations) -> list[Node]:
        """Returns the nodes, level by level. A definition that an Application deploys outranks the given one."""
        definitions: dict[ObjectId, Manifest] = {}
        for object_id, manifest in followed(given):
            definitions.setdefault(object_id, manifest)
        roots = list(definitions)
        lineage = {object_id: [_origin(item)] for object_id, item in definitions.items()}
        for _ in range(_MOST_LEVELS):
            nodes = self._build(definitions, settings, destinations)
            managed: dict[ObjectId, Manifest] = {}
            for node in nodes:
                for object_id, manifest in followed(node.manifests):
                    managed.setdefault(object_id, manifest)
                    lineage.setdefault(object_id, [*lineage[node.id], _origin(manifest)])
            latest = {object_id: definitions[object_id] for object_id in roots} | managed
            new = [
                key for key, item in latest.items() if key not in definitions or _key(item) != _key(definitions[key])
            ]
            if not new and latest.keys() == definitions.keys():
                return [node._replace(definition=latest[node.id]) for node in nodes]
            if repeats := [key for key in new if lineage[key].count(lineage[key][-1]) > _MOST_LEVELS_FROM_ONE_SOURCE]:
                new = repeats
                break
            definitions = latest
        example = f", such as {set_name(new[0])}" if new else ""
        self.runaway = f"the Applications define new ones without end{example}; this recursion is not followed further"
        return nodes

    def _build(
        self, definitions: Mapping[ObjectId, Manifest], settings: Settings, destinations: Destinations
    ) -> list[Node]:
        nodes = [
            Node(item, destinations.of(item.body.get("spec")) if key.group_kind == APPLICATION else _IN_CLUSTER, None)
            for key, item in definitions.items()
        ]
        local = {_key(node.definition): node for node in nodes if node.destination.where is not Where.ELSEWHERE}
        pending = [key for key in local if key not in self._outputs]
        if (total := len(self._outputs) + len(pending)) > _MOST_BUILDS:
            raise KubedriftError(
                f"it defines more than {_MOST_BUILDS} Applications for this cluster, which is too many"
            )
        threads = self._context.options.concurrency
        built = parallel_map(lambda key: self._output(local[key], settings), pending, threads)
        for key, output in zip(pending, built, strict=True):
            self._outputs[key] = output
            self._context.progress(len(self._outputs), total)
        outputs = {node.id: self._outputs[key] for key, node in local.items()}
        return [node._replace(output=outputs.get(node.id)) for node in nodes]

    def _output(self, node: Node, settings: Settings) -> Output:
        outputs: list[Output] = []

        def load() -> list[ManifestSet]:
            if node.id.group_kind == APPLICATION_SET:
                return [generate(node.definition, self._builder.repositories, self._context)]
            application = Application.read(node.definition)
            output = self._builder.build(application, settings)
            outputs.append(output._replace(manifest_set=self._as_synced(output.manifest_set, application, settings)))
            return []

        sets = attempt(set_name(node.id), load)
        return Output(sets[0]) if sets else outputs[0]

    def _as_synced(self, built: ManifestSet, parent: Application, settings: Settings) -> ManifestSet:
        """Gives the Applications that a parent deploys the live values that it ignores, such as an updated image."""
        children = [item for item in built.manifests if kind_of(item.body) == APPLICATION]
        if not children:
            return built
        rules_of, _ = argocd_rules(parent.spec.get("ignoreDifferences"), settings.data)
        updated = with_ignored_values(list(filter(rules_of, children)), rules_of, self._context)
        return built._replace(entries=[updated.get(e, e) if isinstance(e, Manifest) else e for e in built.entries])


def _key(definition: Manifest) -> object:
    return id_of(definition.body), canonical(definition.body.get("spec"))


def _origin(definition: Manifest) -> object:
    """Returns what tells an Application's sources from others, whatever their parameters."""
    with suppress(KubedriftError):
        sources = Application.read(definition).sources.values()
        return [[source.get(key) for key in ("repoURL", "path", "chart")] for source in sources]
    return id_of(definition.body)


def cycle_among(nodes: Sequence[Node]) -> list[ObjectId]:
    """Returns Applications of which each defines the next, and the last is the first.

    One may define itself, or the ApplicationSet that generates it.
    """
    children = {node.id: [object_id for object_id, _ in followed(node.manifests)] for node in nodes}
    definers: dict[ObjectId, list[ObjectId]] = {}
    for parent in (object_id for object_id in children if object_id.group_kind == APPLICATION):
        for child in children[parent]:
            for application in [child] if child.group_kind == APPLICATION else children.get(child, ()):
                definers.setdefault(application, []).extend({parent} - {application})
    try:
        TopologicalSorter(definers).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
