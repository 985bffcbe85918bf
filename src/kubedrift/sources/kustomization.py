"""The source for `-k`: a kustomization, built by the user's own kustomize or else by the one inside kubectl."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.manifests.load import parse, public_url
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.options import DiffOptions
from kubedrift.sources.kustomize import find_builder
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext
from kubedrift.sources.origins import as_files
from kubedrift.sources.programs import render
from kubedrift.sources.tanka import with_tanka_scope
from kubedrift.sources.undeployed import without_undeployed


class Kustomization(NamedTuple):
    folder: str
    flags: Sequence[str] = ()
    must_be_local: bool = False  # Otherwise kustomize clones a name such as github.com/org/repo, with git.

    @property
    def name(self) -> str:
        return public_url(self.folder) if "://" in self.folder else self.folder

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        # A name that is no folder is a remote kustomization, which is the same at every revision.
        folder = context.local(self.folder) if self.must_be_local or Path(self.folder).is_dir() else self.folder
        if folder != self.folder and not Path(folder).is_dir():
            return  # The change adds it.
        entries = context.read(f"-k {self.folder}", lambda: self._build(folder, context.options))
        if context.options.base and not context.revision:
            from kubedrift.sources.kustomization_lines import with_lines

            entries = with_lines(entries, folder, context)
        deployed = as_files(without_undeployed(ManifestSet(self.name, entries), context.cluster), context.cluster)
        yield with_tanka_scope(deployed, context.options, is_piped=False)

    def local_paths(self) -> list[LocalPath]:
        return [LocalPath(self.folder, recursive=True)]

    def _build(self, folder: str, options: DiffOptions) -> Iterator[Manifest | Failure]:
        if self.must_be_local and not Path(folder).is_dir():
            raise KubedriftError(f"{self.folder} is no folder")
        folder = str(Path(folder).absolute()) if self.must_be_local else folder
        name, start = find_builder("-k")
        command = [*start, *self.flags, "--", folder]
        output = render(name, command, show_secrets=options.show_secrets, public=[self.name])
        return parse(output, f"<kustomize {self.name}>")
