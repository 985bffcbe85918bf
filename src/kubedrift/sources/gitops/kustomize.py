"""Builds a folder of an untrusted repository with kustomize, after a controller's edits to its kustomization."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.manifest_set import Entries, SourceContext

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Build(NamedTuple):
    tree: Tree
    folder: Path
    # This gets the folder's kustomization, or None if it has none, and returns the one to build.
    edit: Callable[[Object | None], Object]
    owner: Manifest | None = None  # The Kustomization or Application that makes the edits, for source lines.
    is_excluded: Callable[[Path], bool] | None = None  # Tells which files the controller's artifact would lack.
    # This is asked for each file that a generator or patch reads, and may give other content, such as decrypted.
    replace_input: Callable[[Path], bytes | None] | None = None
    root_only: bool = False  # kustomize's default load restrictions hold, as in Argo CD.
    enable_helm: bool = False


class Built(NamedTuple):
    entries: Entries  # Each manifest's `locate` points at the file that a person would edit.
    texts: Mapping[Manifest, str]  # Each manifest as kustomize printed it, without what was added to find its file.


class Kustomize:
    """Safe to call from many threads. Leaving the `with` block removes its temporary files."""

    def __init__(self, context: SourceContext) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        raise NotImplementedError

    def build(self, build: Build) -> Built:
        raise NotImplementedError

    def post_render(self, text: str, kustomization: Object, public: Collection[str] = ()) -> str:
        """Returns the objects of `text` after a kustomization's inline `patches` and `images`."""
        raise NotImplementedError
