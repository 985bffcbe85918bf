"""What every source has in common: it is loaded against a cluster, and yields sets of manifests."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.ignore import IgnoreRule, ObjectFilter
from kubedrift.concurrency import Once, Progress, no_progress
from kubedrift.differ import Origin
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import GroupKind, Object, ObjectId
from kubedrift.options import DiffOptions
from kubedrift.prune.scope import Inventory, Scope

Entries = list[Manifest | Failure]
ReadEntries = Callable[[], Iterable[Manifest | Failure]]


class ManifestSet(NamedTuple):
    """Manifests that are deployed together, with what their tool knows about them."""

    name: str
    entries: Entries
    notes: tuple[str, ...] = ()
    prune_scope: Scope | None = None  # What --prune covers, if the tool keeps track of its objects.
    inventory: Inventory | None = None
    # This says how each manifest came to be. One with no origin is taken literally, as those of a backup are.
    origin_of: Callable[[Manifest], Origin | None] = lambda _: None
    partial: tuple[ObjectFilter, ...] = ()  # Manifests that the source made up, and that name only some fields.
    record_time: str | None = None  # Set if the manifests are the tool's own record of a deploy: when it was stored.
    any_namespace: bool = False  # -n does not limit where its objects may be, as with a Helm release.
    # Manifests that the tool neither records nor upgrades, as in a chart's crds/. Any other of the same object wins.
    supplements: frozenset[Manifest] = frozenset()
    never_pruned: frozenset[ObjectId] = frozenset()  # Objects that the source needs, and has no manifest for.
    explanations: Mapping[ObjectId | GroupKind, str] = {}  # Why an object, or any of a kind, may differ or be refused.
    source_notes: tuple[str, ...] = ()  # Notes about the source that gave this set, and not about the set itself.
    may_be_empty: bool = False  # Having no objects is no sign of a fault.
    error: Exception | None = None  # Set if the set could not be loaded. It then has no entries.
    named_as: str = ""  # The name of the source that gave this set. A pattern or a helmfile gives many.
    ignore_rules: Callable[[Manifest], Sequence[IgnoreRule]] = lambda _: ()  # What the tool itself does not compare.
    # Values of Secrets that went into the manifests. They are masked wherever they turn up, in any set's objects.
    secret_values: frozenset[str] = frozenset()
    # The places in a manifest's body whose value depends on a Secret, perhaps in a form that no search would find.
    secret_places: Callable[[Manifest], Sequence[tuple[str | int, ...]]] = lambda _: ()
    # Live objects that may hold a Secret's value where no search would find it. All their values are masked.
    secret_objects: frozenset[ObjectId] = frozenset()
    has_unread_secrets: bool = False  # Its live objects were deployed with Secrets that the user may not read.
    controller: str = ""  # The program that keeps deploying this set from Git, and so may undo an apply.

    @property
    def manifests(self) -> list[Manifest]:
        return [entry for entry in self.entries if isinstance(entry, Manifest)]

    def noting(self, *notes: str) -> "ManifestSet":
        return self._replace(notes=(*self.notes, *notes))


def attempt(name: str, load: Callable[[], Iterable[ManifestSet]]) -> list[ManifestSet]:
    """Returns the sets that `load` gives, or a failed set of that name. Only a lost connection ends the whole run."""
    try:
        return list(load())
    except Unreachable:
        raise
    except Exception as error:
        return [ManifestSet(name, [], error=error)]


def read_now(name: str, read: ReadEntries) -> Entries:
    return list(read())


class Revision(NamedTuple):
    """A commit of a Git work tree, whose files have been written to another folder."""

    work_tree: Path
    commit: str
    folder: Path

    def place_of(self, path: str) -> Path | None:
        """Returns where the revision would have a path of the work tree, or None for a path outside that.

        A change may point a symbolic link elsewhere, so the revision's own links are followed where it has the path.
        """
        given = Path(path).absolute()
        for start in (*reversed(given.parents), given):
            if (real := _real(start)).is_relative_to(self.work_tree):
                own = _real(self.folder / real.relative_to(self.work_tree) / given.relative_to(start))
                if own.is_relative_to(self.folder) and os.path.lexists(own):
                    return own
                break
        real = _real(given)
        return self.folder / real.relative_to(self.work_tree) if real.is_relative_to(self.work_tree) else None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike pathlib's, this does not raise for a loop of links.


class SourceContext(NamedTuple):
    """What a source needs in order to load."""

    cluster: ClusterReader
    options: DiffOptions
    once: Once  # What the sources of one load share, such as a list of releases.
    # Input that does not depend on the cluster is read through this, under a name of its own. A run on many clusters
    # reads each name only once, which standard input requires. The caller may change the entries that it gets.
    read: Callable[[str, ReadEntries], Entries] = read_now
    revision: Revision | None = None  # Set for --base. Its files are then read in place of the work tree's.
    progress: Progress = no_progress  # A source of many sets may tell how many it has loaded.

    def local(self, path: str) -> str:
        """Returns where to read a path that the user gave: in the revision, if there is one and it covers the path."""
        place = self.revision and self.revision.place_of(path)
        return str(place) if place else path


class LocalPath(NamedTuple):
    """A file, folder or pattern that a source reads. `-` is standard input."""

    path: str
    recursive: bool = False


class SourceSpec(Protocol):
    """One source, as the user named it."""

    @property
    def name(self) -> str:
        """Names the source in a report if it fails. It holds no credential."""

    def load(self, context: SourceContext) -> Iterable[ManifestSet]:
        """Returns the sets, perhaps on another thread. Each of many goes through `attempt`, so that it fails alone."""

    def local_paths(self) -> Iterable[LocalPath]:
        """Returns what `watch` must look at to notice that the source has changed."""


def reads_stdin(sources: Iterable[SourceSpec]) -> bool:
    return any(local.path == "-" for source in sources for local in source.local_paths())


def stamp(body: Object, holder: Literal["labels", "annotations"], values: Mapping[str, str]) -> None:
    """Adds a tool's labels or annotations to a manifest, as the tool would when it deploys it."""
    present = body["metadata"].get(holder) or {}
    if isinstance(present, dict):  # Validation reports anything else.
        body["metadata"][holder] = {**present, **values}
