"""The source for `--flux`."""

from collections.abc import Iterator
from typing import NamedTuple

from kubedrift.sources.gitops.repositories import Checkouts
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext


class Flux(NamedTuple):
    path: str
    checkouts: Checkouts = ()
    skip_crds: bool = False

    @property
    def name(self) -> str:
        return self.path

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        raise NotImplementedError

    def local_paths(self) -> list[LocalPath]:
        raise NotImplementedError
