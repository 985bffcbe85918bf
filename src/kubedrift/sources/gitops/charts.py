"""Finds the charts that a repository names, and renders them with `helm template`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from kubedrift.objects import Object
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.manifest_set import Entries, SourceContext


class LocalChart(NamedTuple):
    """A chart on disk, with its dependencies."""

    path: Path


class Rendering(NamedTuple):
    release: str
    namespace: str
    values: Sequence[Object] = ()  # Each is passed as a file of values. Later ones win.
    flags: Sequence[str] = ()  # More flags for helm, such as --set-string=a=b. The caller vouches for them.


class Rendered(NamedTuple):
    entries: Entries  # With hooks, as they are printed.
    crds: Entries  # Those of crds/.


class Charts:
    """Safe to call from many threads. Leaving the `with` block removes its temporary files."""

    def __init__(self, context: SourceContext) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        raise NotImplementedError

    def in_tree(self, tree: Tree, folder: Path) -> LocalChart:
        raise NotImplementedError

    def download(self, repository_url: str, name: str, version: str) -> LocalChart:
        """Takes an HTTP or oci:// repository, and a version or a range."""
        raise NotImplementedError

    def template(self, chart: LocalChart, rendering: Rendering) -> Rendered:
        """Renders with the cluster's version and API list, and with no access to the cluster."""
        raise NotImplementedError
