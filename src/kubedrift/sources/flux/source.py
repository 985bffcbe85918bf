"""The source for `--flux`."""

import os
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.flux import BOOTSTRAP_NAME, FLUX_INSTANCE, KUSTOMIZATION, NOT_FOLLOWED
from kubedrift.manifests.model import Failure
from kubedrift.objects import Object, ObjectId, dig, id_of, kind_of
from kubedrift.sources.flux.artifacts import Artifacts
from kubedrift.sources.flux.deployed_secrets import (
    check_dropped,
    exposure_of,
    has_unread_secrets,
    secret_objects,
    with_descendants,
)
from kubedrift.sources.flux.helm_release import HelmReleases
from kubedrift.sources.flux.kustomization import Kustomizations
from kubedrift.sources.flux.pruning import NOTHING, SUSPENDED, Scopes, is_suspended
from kubedrift.sources.flux.references import References
from kubedrift.sources.flux.root import Roots
from kubedrift.sources.flux.shared import without_repeats
from kubedrift.sources.flux.traversal import Node, Reached, Traversal
from kubedrift.sources.gitops.charts import Charts
from kubedrift.sources.gitops.git import work_tree_of
from kubedrift.sources.gitops.kustomize import Kustomize
from kubedrift.sources.gitops.repositories import Checkouts, Repositories
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext

_NAMED_IN_A_NOTE = 3


class Flux(NamedTuple):
    path: str
    checkouts: Checkouts = ()
    skip_crds: bool = False

    @property
    def name(self) -> str:
        return self.path

    def load(self, context: SourceContext) -> list[ManifestSet]:
        if not Path(context.local(self.path)).is_dir():
            if context.revision:  # The change adds the cluster.
                return [ManifestSet(self.path, [], may_be_empty=True)]
            raise KubedriftError(f"{self.path} is not a folder; --flux takes the path given to `flux bootstrap --path`")
        repositories = Repositories(self.path, self.checkouts, context)
        with (
            TemporaryDirectory(prefix="kubedrift-") as scratch,
            Kustomize(context, repositories) as build,
            Charts(context) as charts,
        ):
            references = References(Artifacts(repositories, Path(scratch)), context)
            releases = HelmReleases(references, charts, build, context, skip_crds=self.skip_crds)
            kustomizations = Kustomizations(references, build, context)
            return _Cluster(self.path, repositories, references, kustomizations, releases, context).load()

    def local_paths(self) -> list[LocalPath]:
        """A Kustomization can build any folder of the work tree or of a checkout."""
        root = work_tree_of(self.path)
        folders = (os.path.relpath(root) if root else ".", self.path, *(folder for _, folder in self.checkouts))
        return [LocalPath(folder, recursive=True) for folder in dict.fromkeys(folders)]


class _Cluster:
    """Loads all that one entry folder leads to."""

    def __init__(
        self,
        path: str,
        repositories: Repositories,
        references: References,
        kustomizations: Kustomizations,
        releases: HelmReleases,
        context: SourceContext,
    ) -> None:
        self._path, self._repositories, self._references, self._context = path, repositories, references, context
        self._kustomizations, self._releases = kustomizations, releases
        self._folder = repositories.work_tree.path(os.path.realpath(context.local(path)))
        self._scopes = Scopes(releases.scope_at_deletion)

    def load(self) -> list[ManifestSet]:
        roots = Roots(self._folder, self._repositories, self._references, self._context.cluster.default_namespace)
        reached = Traversal(self._path, roots, self._references, self._load, self._context).run()
        failures = list(_cycles(reached))
        sets = [
            (node, self._finished(node, part, [failure for name, failure in failures if name == node.name]))
            for node, part in reached.sets
        ]
        first, *rest = without_repeats(sets, self._context.cluster)
        first = first._replace(source_notes=(*first.source_notes, *self._notes(reached)), may_be_empty=bool(rest))
        return [first if self._context.options.show_secrets else self._with_deployed_secrets(first, reached), *rest]

    def _with_deployed_secrets(self, part: ManifestSet, reached: Reached) -> ManifestSet:
        """Adds what live objects may hold from Secrets, also if their owner has left the repository."""
        references, releases = self._references, self._releases
        errors = {node.owner.object_id: loaded.error for node, loaded in reached.sets if node.owner}
        exposures = {}
        for live in with_descendants(errors, references):
            if kind_of(live) == KUSTOMIZATION:
                exposures[id_of(live)] = exposure_of(live, references)
            elif errors.get(id_of(live), True):  # A HelmRelease that was loaded has added its own.
                exposures[id_of(live)] = releases.exposure_of(live)
        stated = {node.owner.object_id if node.owner else None: loaded.manifests for node, loaded in reached.sets}
        values = part.secret_values.union(*(exposure.values for exposure in exposures.values()))
        return part._replace(secret_values=values, secret_objects=secret_objects(exposures, stated))

    def _load(self, node: Node) -> ManifestSet:
        if node.owner is None:
            artifact = self._references.root_artifact(None)
            return self._kustomizations.load_folder(node.name, artifact, self._folder)
        if node.holder and node.owner.object_id.group_kind != KUSTOMIZATION:
            return self._releases.load(node.owner.manifest, node.holder)
        root = node.chain[0].owner
        flux_namespace = root.object_id.namespace if root else BOOTSTRAP_NAME
        if not self._context.options.show_secrets and (live := self._references.readable(node.owner.object_id)):
            check_dropped(node.owner.body, live, self._references)
        owner = self._references.completed(node.owner)
        return self._kustomizations.load(owner, flux_namespace, is_root=node.parent is None)

    def _finished(self, node: Node, part: ManifestSet, failures: list[Failure]) -> ManifestSet:
        """Adds what does not depend on the build: the prune scope, unread Secrets, and what is not followed."""
        part = part._replace(controller="Flux", may_be_empty=True)
        if part.error:
            return part
        part = part._replace(has_unread_secrets=self._has_unread_secrets(node))
        scope = part.prune_scope._replace(deleted_with=self._scopes.deleted_with) if part.prune_scope else NOTHING
        if node.owner and node.owner.object_id.group_kind == KUSTOMIZATION:
            live = None
            try:
                live = self._references.live(node.owner.body["apiVersion"], *node.owner.object_id[1:])
            except ApiError as error:
                if self._context.options.prune or not error.lacks_permission:
                    failures.append(Failure(node.owner.manifest.source, f"its inventory cannot be read: {error}"))
            scope = self._scopes.of(node.owner.body, live)
            part = part.noting(SUSPENDED) if is_suspended(node.owner.body, live) else part
        for manifest in part.manifests:
            if what := NOT_FOLLOWED.get(kind_of(manifest.body)):
                message = f"{id_of(manifest.body)} is compared itself, but {what} are not checked"
                failures.append(Failure(manifest.source, message))
            elif kind_of(manifest.body) == FLUX_INSTANCE:
                part = part.noting(f"the controllers that {id_of(manifest.body)} installs are not compared")
        return part._replace(entries=[*part.entries, *failures], prune_scope=scope)

    def _has_unread_secrets(self, node: Node) -> bool:
        """Where a live Kustomization or HelmRelease cannot be read, its manifest tells which Secrets it uses."""
        if self._context.options.show_secrets or self._context.options.offline:
            return False
        owners = (item.owner for item in node.chain if item.owner)
        bodies = (self._references.readable(owner.object_id) or owner.body for owner in owners)
        return any(has_unread_secrets(body, self._references) for body in bodies)

    def _notes(self, reached: Reached) -> Iterator[str]:
        yield from self._repositories.notes()
        if count := len(reached.remote):
            names = ", ".join(map(str, reached.remote[:_NAMED_IN_A_NOTE])) + (", …" if count > _NAMED_IN_A_NOTE else "")
            yield f"left out {count} whose kubeConfig names another cluster: {names}"
        source = self._references.root_source
        defined = source and self._references.defined.get(source)
        body = defined.body if defined else source and self._references.readable(source)
        url = dig(body, "spec", "url")
        is_elsewhere = isinstance(url, str) and not self._repositories.is_local(url)
        if source and source.kind == "GitRepository" and is_elsewhere and len(reached.sets) > 1:
            yield (
                f"{source} names no remote of the work tree, so only {self._path} is read from here; "
                "--checkout URL=. makes it mean the work tree"
            )


def _cycles(reached: Reached) -> Iterator[tuple[str, Failure]]:
    """Yields a failure, with the name of its set, for each cycle of definitions and for one of `dependsOn`."""
    for node, again in reached.cycles:
        names = [item.name for item in node.chain]
        names = [*names[names.index(name := str(again.object_id)) :], name]
        yield node.name, Failure(again.manifest.source, f"a cycle, in which each defines the next: {' → '.join(names)}")
    owners = {node.owner.object_id: node.owner for node, _ in reached.sets if node.owner}
    try:
        TopologicalSorter({object_id: _dependencies(owner.body) for object_id, owner in owners.items()}).prepare()
    except CycleError as error:
        cycle: list[ObjectId] = error.args[1][::-1]
        message = f"a cycle of dependsOn, so Flux deploys none of these: {' → '.join(map(str, cycle))}"
        yield str(cycle[0]), Failure(owners[cycle[0]].manifest.locate(("spec", "dependsOn")), message)


def _dependencies(body: Object) -> list[ObjectId]:
    own, listed = id_of(body), dig(body, "spec", "dependsOn")
    return [
        own._replace(namespace=str(dig(item, "namespace") or own.namespace), name=str(dig(item, "name")))
        for item in (listed if isinstance(listed, list) else ())
    ]
