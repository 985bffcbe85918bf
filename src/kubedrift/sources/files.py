"""The source for `-f`: files, folders, URLs and standard input, any of which may be a kpt package."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.manifests.files import is_kpt_package
from kubedrift.manifests.load import load
from kubedrift.sources.kpt import as_package, names_inventory, read_package, read_piped
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext
from kubedrift.sources.origins import as_files
from kubedrift.sources.tanka import with_tanka_scope
from kubedrift.sources.undeployed import without_undeployed


class Files(NamedTuple):
    names: Sequence[str]
    recursive: bool = False

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        """Yields a set for each kpt package, and then one for all the other files."""
        packages = list({os.path.realpath(name): name for name in self.names if is_kpt_package(name)}.values())
        others = [name for name in self.names if not is_kpt_package(name)]
        is_only_stdin = not packages and others == ["-"]
        read = read_piped if is_only_stdin else partial(load, others, recursive=self.recursive)
        plain = ManifestSet(", ".join(others), context.read("-f", read))
        if is_only_stdin and any(names_inventory(item.body) for item in plain.manifests):
            yield as_files(as_package(plain, None, context), context.cluster)
            return
        if packages and context.options.prune and (others or len(packages) > 1):
            raise KubedriftError(
                "--prune takes its scope from kpt's inventory, so -f must name one package and no more"
            )
        for folder in packages:
            entries = context.read(f"package {folder}", partial(read_package, folder))
            yield as_files(as_package(ManifestSet(folder, entries), folder, context), context.cluster)
        if others:
            deployed = as_files(without_undeployed(plain, context.cluster), context.cluster)
            yield with_tanka_scope(deployed, context.options, is_piped="-" in others)

    def local_paths(self) -> list[LocalPath]:
        return [LocalPath(name, self.recursive or is_kpt_package(name)) for name in self.names]
