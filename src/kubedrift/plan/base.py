"""Loads the sources as they are in the revision that --base names."""

import filecmp
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.run_secrets import RunSecrets
from kubedrift.concurrency import Once, Progress
from kubedrift.config import Config, read_config
from kubedrift.differ import Desired
from kubedrift.errors import KubedriftError
from kubedrift.objects import ObjectId
from kubedrift.options import DiffOptions
from kubedrift.plan.loading import first_few, load_each
from kubedrift.plan.resolve import Resolved, resolve_sets
from kubedrift.plan.secrets import of_base
from kubedrift.prune.scope import Scope
from kubedrift.results import ObjectResult, id_of_result
from kubedrift.sources.gitops import git
from kubedrift.sources.manifest_set import ManifestSet, Revision, SourceContext, SourceSpec
from kubedrift.sources.selection import SourceFlags, former_sources


class Base(NamedTuple):
    """The sources at the base revision."""

    name: str  # The revision, as the user gave it.
    sets: Sequence[ManifestSet]
    inputs: Mapping[ObjectId, Desired]
    errors: Sequence[ObjectResult]  # What could not be loaded, and so may have held any object.
    notes: Sequence[str]
    secrets: RunSecrets | None

    def as_prune_scope(self, sets: Sequence[ManifestSet], options: DiffOptions) -> list[ManifestSet]:
        """Gives --prune a scope for each set that would have none: the objects that its source has at the base.

        A source that only the base has gets an empty set with such a scope.
        """
        if options.selector or not options.prune:
            return list(sets)
        named_as = {part.name: part.named_as for part in self.sets}

        def scoped(part: ManifestSet) -> ManifestSet:
            own = (item.object_id for item in self.inputs.values() if named_as[item.source_name] == part.named_as)
            return part._replace(prune_scope=Scope(members=frozenset(own)))

        present = {part.named_as for part in sets}
        former = (
            ManifestSet(name, [], named_as=name) for name in dict.fromkeys(named_as.values()) if name not in present
        )
        return [part if part.prune_scope else scoped(part) for part in (*sets, *former)]

    def removed(self, head: Resolved, options: DiffOptions) -> list[Desired] | None:
        """Returns the selected objects that the change takes out of the manifests.

        Returns None if the change breaks a part of the input, since that part may still hold any of them.
        """
        return None if self._is_broken_by(head) else self._missing_from(head, options)

    def _is_broken_by(self, head: Resolved) -> bool:
        """Tells whether a part of the input fails to load only in the work tree."""
        return not set(map(_subject, _unloaded(head))) <= set(map(_subject, self.errors))

    def _missing_from(self, head: Resolved, options: DiffOptions) -> list[Desired]:
        gone = (item for object_id, item in self.inputs.items() if object_id not in head.inputs)
        return [item for item in gone if options.takes(item.object_id, item.manifest.body)]

    def own_errors(self, head: Resolved) -> list[ObjectResult]:
        """Returns the errors that the work tree does not have too."""
        shared = set(map(_subject, _unloaded(head)))
        return [row for row in self.errors if _subject(row) not in shared]

    def notes_beside(self, head: Resolved, not_pruned: Sequence[ObjectId], options: DiffOptions) -> Iterator[str]:
        """Yields what a comparison with a cluster must say about the base."""
        yield from self.notes
        for row in self.own_errors(head):
            yield f"{row.source or row.source_name}: {row.error}; what it holds counts as this change"
        if self._is_broken_by(head):
            failed = {row.source_name for row in _unloaded(head)}
            missing = (item for item in self._missing_from(head, options) if item.source_name not in failed)
            if names := first_few([str(item.object_id) for item in missing]):
                yield f"this change takes {names} out of the manifests, unless a part that cannot be loaded holds that"
        if not_pruned:
            fate = "--prune would leave that, if it exists" if options.prune else "--prune lists what would be deleted"
            yield f"this change takes {first_few(list(map(str, not_pruned)))} out of the manifests; {fate}"


@contextmanager
def load_base(
    sources: Sequence[SourceSpec],
    flags: SourceFlags | None,
    cluster: ClusterReader,
    options: DiffOptions,
    progress: Progress,
) -> Iterator[Base]:
    """Yields the base, whose files exist until the block ends."""
    name, work_tree = options.base or "", _work_tree(sources)
    if not (commit := name and git.commit_of(work_tree, name)):
        raise KubedriftError(f"--base: Git knows no revision {name!r}{_advice(work_tree, name)}")
    notes = []
    if git.is_missing_from_head(work_tree, commit):
        notes.append(
            f"{name} has commits that HEAD lacks, so this change seems to undo them; "
            "merge or rebase first, or give the commit that `git merge-base` prints"
        )
    with TemporaryDirectory(prefix="kubedrift-") as folder:
        revision = Revision(work_tree, commit, Path(folder).resolve())
        git.export(work_tree, commit, revision.folder)
        former: list[SourceSpec] = []
        if earlier := _earlier_config(options.config, revision):
            notes.append(f"this change edits {earlier.file}, and its new rules apply to this report")
            former = former_sources(flags, earlier, options.config) if flags else []
            sources = [*sources, *former]
        at_base = replace(options, prune=False, selector="")
        context = SourceContext(cluster, at_base, Once(), revision=revision, progress=progress)
        sets = [part._replace(name=_as_given(part.name, sources, context)) for part in load_each(sources, context)]
        given = {part.named_as for part in sets if part.entries or part.error}
        if not former and (new := [source.name for source in sources if source.name not in given]):
            notes.append(f"{name} has no objects in {first_few(new)}, so all that is there counts as this change")
        resolved = Resolved([], {}, is_complete=True)
        if any(part.entries or part.error for part in sets):
            resolved = resolve_sets(sets, cluster, at_base)
        errors = [_at(name, revision, row) for row in _unloaded(resolved)]
        secrets = None if options.show_secrets else of_base(resolved.inputs, resolved.secrets)
        yield Base(name, sets, resolved.inputs, errors, notes, secrets)


def _work_tree(sources: Sequence[SourceSpec]) -> Path:
    """Returns the work tree of the first source that is in one. Other sources are the same at every revision."""
    paths = [local.path for source in sources for local in source.local_paths() if "://" not in local.path] or ["."]
    if any(path == "-" or path.startswith("/dev/") for path in paths):
        raise KubedriftError("--base reads the manifests from Git too, so they cannot come from a pipe")
    if work_tree := next(filter(None, map(git.work_tree_of, paths)), None):
        return work_tree
    raise KubedriftError(f"--base needs Git, and {paths[0]} is in no work tree")


def _advice(work_tree: Path, name: str) -> str:
    """Says how to name or get a revision that a checkout in CI lacks."""
    if name and git.commit_of(work_tree, f"refs/remotes/origin/{name}"):
        return f"; did you mean origin/{name}?"
    if (work_tree / git.run_git(work_tree, "rev-parse", "--git-path", "shallow")).exists():
        return "; this clone is shallow, so `git fetch` it first, or give actions/checkout a larger fetch-depth"
    return ""


def _earlier_config(config: Config, revision: Revision) -> Config | None:
    """Returns the revision's configuration if the work tree has another. One that cannot be read counts as empty."""
    place = revision.place_of(config.file) if config.file else None
    if place is None or not place.is_file() or filecmp.cmp(place, config.file, shallow=False):
        return None
    try:
        return read_config(place, config.file)
    except KubedriftError:
        return Config(file=config.file)


def _as_given(text: str, sources: Sequence[SourceSpec], context: SourceContext) -> str:
    """Puts back the user's own spelling of each path that a set's name holds."""
    paths = {local.path for source in sources for local in source.local_paths()}
    for path in sorted(paths, key=lambda path: len(context.local(path)), reverse=True):
        text = text.replace(context.local(path), path)
    return text


def _unloaded(resolved: Resolved) -> list[ObjectResult]:
    return [row for row in resolved.rows if isinstance(row, ObjectResult) and id_of_result(row) not in resolved.inputs]


def _subject(error: ObjectResult) -> tuple[str, ObjectId]:
    return error.source_name, id_of_result(error)


def _at(name: str, revision: Revision, row: ObjectResult) -> ObjectResult:
    """Rewords an error of the base so that it names files as Git does, such as `main:apps/web.yaml`."""

    def reworded(text: str) -> str:
        return text.replace(f"{revision.folder}/", f"{name}:")

    source = row.source and replace(row.source, file=reworded(row.source.file))
    return replace(row, source=source, error=f"at {name}: {reworded(row.error or '')}")
