"""Finds the root Kustomization: the one whose path is the cluster's entry folder."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.flux import BOOTSTRAP_NAME, KUSTOMIZATION, VERSIONS
from kubedrift.knowledge.inventories import INVENTORY_KINDS
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, Source, dig, id_of, kind_of
from kubedrift.sources.flux.definitions import Definition
from kubedrift.sources.flux.references import References, source_of
from kubedrift.sources.gitops.repositories import Repositories
from kubedrift.yamlio.document import Document, Outline

_HAS_FLUX_OBJECT = re.compile(rb"""apiVersion["']?: *["']?(?:kustomize|source)\.toolkit\.fluxcd\.io/""")


class Roots:
    """The root decides how its own folder is built, so a first answer comes from the files as they are written."""

    def __init__(self, folder: Path, repositories: Repositories, references: References, namespace: str) -> None:
        """`namespace` is that of the user's context."""
        self._namespaces = BOOTSTRAP_NAME, namespace
        self._folder, self._repositories, self._references = folder, repositories, references
        self._tree = repositories.work_tree

    def first(self) -> Definition | None:
        return self._best(self._written.values()) or self._live()

    def after_build(self) -> Definition | None:
        """Returns the root that the repository builds, or else the cluster's, or else one that is only written down."""
        return self._best(self._references.defined.values()) or self._live() or self.first()

    def written(self, object_id: ObjectId) -> Definition | None:
        return self._written.get(object_id)

    @cached_property
    def _written(self) -> dict[ObjectId, Definition]:
        found = {}
        for manifest in self._manifests():
            metadata = manifest.body["metadata"]
            metadata["namespace"] = metadata.get("namespace") or BOOTSTRAP_NAME
            if "spec" in manifest.body and id_of(manifest.body) not in found:
                found[id_of(manifest.body)] = Definition(manifest)
        return found

    def _manifests(self) -> Iterator[Manifest]:
        for path in self._tree.files(self._folder, recursive=True):
            try:
                data = self._tree.read(path) if path.suffix in (".yaml", ".yml") else b""
            except KubedriftError:
                continue  # The build reports this, if it needs the file.
            if _HAS_FLUX_OBJECT.search(data):
                yield from (entry for entry in parse(data, self._tree.shown(path)) if isinstance(entry, Manifest))

    def _live(self) -> Definition | None:
        """Finds the root in the cluster. Teams can share a path, so its namespace or inventory must fit too."""
        known = {*self._written, *self._references.defined}
        namespaces = {*self._namespaces, *(item.namespace for item in known if item.group in VERSIONS)}
        return self._best(
            item
            for item, members in self._in_cluster
            if item.object_id.namespace in namespaces or not known.isdisjoint(members)
        )

    @cached_property
    def _in_cluster(self) -> list[tuple[Definition, set[ObjectId]]]:
        """Has each live Kustomization that may build the folder, with the objects of its inventory."""
        return [
            (_from_cluster(live), {entry.object_id for entry in INVENTORY_KINDS[KUSTOMIZATION].entries(live)})
            for live in self._references.all_live(KUSTOMIZATION)
            if self._rank(live)
        ]

    def _best(self, definitions: Iterable[Definition]) -> Definition | None:
        ranked = ((rank, item) for item in definitions if (rank := self._rank(item.body)))
        return max(ranked, key=lambda pair: pair[0], default=((), None))[1]

    def _rank(self, body: Object) -> tuple[bool, ...] | None:
        """Returns None unless the object is a Kustomization that may build the entry folder."""
        if kind_of(body) != KUSTOMIZATION or not dig(body, "spec", "sourceRef") or dig(body, "spec", "kubeConfig"):
            return None
        path = posixpath.normpath(str(dig(body, "spec", "path") or "").lstrip("/"))
        if path != "." and not self._folder.as_posix().endswith(f"/{path}"):
            return None
        source_id = source_of(body)
        defined = self._references.defined.get(source_id) or self._written.get(source_id)
        url = str(dig(defined.body if defined else self._references.readable(source_id), "spec", "url") or "")
        checkout = self._repositories.checked_out(url) if url else None
        # An artifact may be made from a subfolder of the work tree, which --checkout then names.
        if (checkout if checkout and source_id.kind != "GitRepository" else self._tree).root / path != self._folder:
            return None
        is_local = bool(url) and self._repositories.is_local(url)
        if is_local and checkout and not self._folder.is_relative_to(checkout.root):
            return None
        rank = is_local, source_id.name == BOOTSTRAP_NAME, id_of(body).name == BOOTSTRAP_NAME
        return rank if any(rank) or path != "." else None  # Those of other repositories often have the path ./ too.


def _from_cluster(live: Object) -> Definition:
    body: Object = {key: live[key] for key in ("apiVersion", "kind", "metadata", "spec") if key in live}
    return Definition(Manifest(body, Document(body, Source(f"<{id_of(live)}>"), [], lambda: Outline(1, {}))))
