"""The source for `-f`: files, folders, URLs and standard input, any of which may be a kpt package."""

import glob
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kubedrift.manifests.files import is_kpt_package, subfolders_with_manifests
from kubedrift.manifests.load import STDIN, load, public_url
from kubedrift.sources.kpt import as_package, names_inventory, read_package, read_piped
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext, attempt
from kubedrift.sources.origins import as_files
from kubedrift.sources.tanka import with_tanka_scope
from kubedrift.sources.undeployed import without_undeployed

_INPUTS_NAMED = 3


class Files(NamedTuple):
    names: Sequence[str]
    recursive: bool = False

    @property
    def name(self) -> str:
        return _name_of(self.names)

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        """Yields a set for each kpt package, and then one for all the other files."""
        names = _in_revision(self.names, context) if context.revision else self.names
        packages = list({os.path.realpath(name): name for name in names if is_kpt_package(name)}.values())
        others = [name for name in names if not is_kpt_package(name)]
        for folder in packages:
            yield from attempt(folder, partial(_load_package, folder, context))
        if others:
            yield from attempt(_name_of(others), partial(self._load_plain, others, context))

    def _load_plain(self, names: list[str], context: SourceContext) -> Iterator[ManifestSet]:
        is_only_stdin = list(self.names) == ["-"]
        read = read_piped if is_only_stdin else partial(load, names, recursive=self.recursive)
        plain = ManifestSet(_name_of(names), context.read(repr(self), read))
        if not (self.recursive or context.revision) and plain.manifests and (unread := self._unread_folders(names)):
            plain = plain.noting(f"subfolders are read only with -R, so this leaves out {_name_of(unread)}")
        if is_only_stdin and any(names_inventory(item.body) for item in plain.manifests):
            yield as_files(as_package(plain, None, context), context.cluster)
        else:
            deployed = as_files(without_undeployed(plain, context.cluster), context.cluster)
            yield with_tanka_scope(deployed, context.options, is_piped="-" in names)

    def _unread_folders(self, names: list[str]) -> list[str]:
        """Returns the subfolders that have manifests, and that no other name leads into."""
        given = [Path(name).absolute() for name in self.names]
        found = (path for name in names if os.path.isdir(name) for path in subfolders_with_manifests(name))  # noqa: PTH112
        return [path for path in found if not any(name.is_relative_to(Path(path).absolute()) for name in given)]

    def local_paths(self) -> list[LocalPath]:
        return [LocalPath(name, self.recursive or is_kpt_package(name)) for name in self.names]


def _in_revision(names: Sequence[str], context: SourceContext) -> list[str]:
    """Returns where the base revision has the files. It lacks those that the change adds."""
    places = ((name, name if "://" in name else context.local(name)) for name in names)
    return [place for name, place in places if place == name or os.path.lexists(place) or glob.glob(place)]  # noqa: PTH207


def _load_package(folder: str, context: SourceContext) -> Iterator[ManifestSet]:
    entries = context.read(f"package {folder}", partial(read_package, folder))
    yield as_files(as_package(ManifestSet(folder, entries), folder, context), context.cluster)


def _name_of(names: Sequence[str]) -> str:
    """Names the inputs for a report, without the credentials that a URL may hold."""
    shown = [STDIN if name == "-" else public_url(name) if "://" in name else name or "-f" for name in names]
    more = len(shown) - _INPUTS_NAMED
    return ", ".join(shown[:_INPUTS_NAMED]) + (f" and {more} more" if more > 0 else "")
