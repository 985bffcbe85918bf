"""Follows Kustomizations and HelmReleases from the root, until each has been loaded from the final objects.

One may read a ConfigMap, a Secret or a source that another defines, in any order, and even one that it defines itself.
So each round collects what the loaded sets define, and loads those that are new or whose inputs have changed.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from kubedrift.concurrency import parallel_map
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.flux import ARTIFACT_GENERATOR, KUSTOMIZATION, REFERENCED_KINDS, VERSIONS
from kubedrift.knowledge.inventories import HELM_RELEASE
from kubedrift.objects import ObjectId, dig, group_of, kind_of
from kubedrift.sources.flux.artifacts import generated_artifacts
from kubedrift.sources.flux.definitions import Definition
from kubedrift.sources.flux.references import Lookups, References, source_of
from kubedrift.sources.flux.root import Roots
from kubedrift.sources.manifest_set import ManifestSet, SourceContext, attempt

_MOST_LOADS = 12
_DEEPEST = 25
_MOST_SETS = 5000
_MOST_REPEATS = 2  # This many Kustomizations of one chain may build the same folder, with different patches.


class Node(NamedTuple):
    """A Kustomization or HelmRelease that was reached from the root."""

    name: str
    owner: Definition | None  # None for a root that no Kustomization describes.
    parent: "Node | None" = None
    holder: ManifestSet | None = None  # The parent's set.

    @property
    def chain(self) -> list["Node"]:
        return [*self.parent.chain, self] if self.parent else [self]


class Reached(NamedTuple):
    sets: list[tuple[Node, ManifestSet]]  # Each comes before those that it defines.
    remote: list[ObjectId]  # Those that deploy to another cluster.
    cycles: list[tuple[Node, Definition]]  # Each is a node, with an object of its set that leads back to it.


class _Loaded(NamedTuple):
    content: object
    lookups: Lookups
    result: ManifestSet
    definitions: list[Definition]


class Traversal:
    def __init__(
        self,
        path: str,
        roots: Roots,
        references: References,
        load: Callable[[Node], ManifestSet],
        context: SourceContext,
    ) -> None:
        self._path, self._roots, self._references, self._load, self._context = path, roots, references, load, context
        self._loaded: dict[str, _Loaded] = {}
        self._loads: Counter[str] = Counter()

    def run(self) -> Reached:
        root = self._roots.first()
        while True:
            nodes, reached = self._define(root)
            if self._key(nodes[0]) in self._loaded and (built := self._roots.after_build()) is not root:
                nodes, reached = self._define(root := built)
            stale = {node.name: node for node in nodes if not self._is_current(node)}
            if not stale:
                return reached
            ready = [node for node in stale.values() if not any(above.name in stale for above in node.chain[:-1])]
            first = min(map(self._stage, ready))
            batch, done = [node for node in ready if self._stage(node) == first], count(len(nodes) - len(stale) + 1)
            results = parallel_map(self._attempt, batch, self._context.options.concurrency)
            for node, loaded in zip(batch, results, strict=True):
                self._loaded[self._key(node)] = loaded
                self._context.progress(next(done), len(nodes))

    def _key(self, node: Node) -> str:
        return node.name if node.parent else ""  # The root's name can change as its own build is read.

    def _is_current(self, node: Node) -> bool:
        loaded = self._loaded.get(self._key(node))
        if loaded is None or self._loads[self._key(node)] > _MOST_LOADS:
            return loaded is not None
        return loaded.content == (node.owner and node.owner.content) and self._references.is_current(loaded.lookups)

    def _stage(self, node: Node) -> int:
        """What may need a download waits, since the repository may yet turn out to define another source or values."""
        if node.owner is None or node.parent is None:
            return 0
        if node.owner.object_id.group_kind == HELM_RELEASE:
            return 2
        source = source_of(node.owner.body)
        return 0 if source in self._references.defined or source == self._references.root_source else 1

    def _attempt(self, node: Node) -> _Loaded:
        def load() -> list[ManifestSet]:
            self._loads[self._key(node)] += 1
            if self._loads[self._key(node)] > _MOST_LOADS:
                raise KubedriftError(
                    "it is part of a cycle: each build changes the variables or the source of the next"
                )
            _check_depth(node)
            return [self._load(node)]

        with self._references.recording() as lookups:
            [result] = attempt(node.name, load)
        result = result.noting(*dict.fromkeys(lookups.notes))
        definitions = [
            Definition.of(manifest, result)
            for manifest in result.manifests
            if group_of(manifest.body["apiVersion"]) in VERSIONS or kind_of(manifest.body) in REFERENCED_KINDS
        ]
        return _Loaded(node.owner and node.owner.content, lookups, result, definitions)

    def _define(self, root: Definition | None) -> tuple[list[Node], Reached]:
        """Walks the sets that are loaded so far, and tells the references what they define."""
        top = Node(str(root.object_id) if root else self._path, root)
        nodes, reached, defined = {top.name: top}, Reached([], [], []), dict[ObjectId, Definition]()

        def visit(node: Node) -> None:
            if (loaded := self._loaded.get(self._key(node))) is None:
                return
            reached.sets.append((node, loaded.result))
            children = []
            for item in _with_generated(loaded.definitions):
                is_new = defined.setdefault(object_id := item.object_id, item) is item
                if object_id.group_kind not in (KUSTOMIZATION, HELM_RELEASE):
                    continue
                if dig(item.body, "spec", "kubeConfig"):
                    reached.remote.extend([object_id] * is_new)
                elif (name := str(object_id)) not in nodes:
                    children.append(nodes.setdefault(name, Node(name, item, node, loaded.result)))
                elif any(above.name == name for above in node.chain[1:]):
                    reached.cycles.append((node, item))
            if len(nodes) > _MOST_SETS:
                raise KubedriftError(f"{self._path} leads to more than {_MOST_SETS} Kustomizations and HelmReleases")
            for child in children:
                visit(child)

        visit(top)
        self._references.root_source = source = source_of(root.body) if root else None
        if source and (written := self._roots.written(source)):
            defined.setdefault(source, written)
        self._references.defined = defined
        return list(nodes.values()), reached


def _with_generated(definitions: list[Definition]) -> Iterator[Definition]:
    for item in definitions:
        yield item
        if item.object_id.group_kind == ARTIFACT_GENERATOR:
            yield from (Definition(item.manifest.with_body(body)) for body in generated_artifacts(item.body))


def _check_depth(node: Node) -> None:
    """Ends a chain in which each Kustomization defines another under a new name, as namePrefix can bring about."""
    chain = node.chain
    owners = [item.owner.body for item in chain if item.owner and item.owner.object_id.group_kind == KUSTOMIZATION]
    folders = Counter((source_of(body).name, str(dig(body, "spec", "path"))) for body in owners)
    if len(chain) > _DEEPEST or max(folders.values(), default=0) > _MOST_REPEATS:
        names = " → ".join(item.name for item in chain[-4:])
        raise KubedriftError(f"it is part of a cycle in which each defines another without end: {names}")
