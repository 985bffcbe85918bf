"""Loads the sources of a run, in parallel. A source that fails does not keep the others from being checked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count

from kubedrift.cluster.interface import ClusterReader
from kubedrift.concurrency import Once, Progress, no_progress, parallel_map
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.knowledge.tools import DEPLOYS_MORE
from kubedrift.objects import kind_of
from kubedrift.options import DiffOptions
from kubedrift.sources.manifest_set import (
    Entries,
    ManifestSet,
    ReadEntries,
    SourceContext,
    SourceSpec,
    attempt,
    read_now,
    reads_stdin,
)

_SOURCES_NAMED = 3
_KINDS_THAT_DEPLOY = frozenset(kind for _, kind in DEPLOYS_MORE)


def load_sources(
    sources: Sequence[SourceSpec],
    cluster: ClusterReader,
    options: DiffOptions,
    read: Callable[[str, ReadEntries], Entries] = read_now,
    progress: Progress = no_progress,
) -> list[ManifestSet]:
    """Returns the sets in the order of their sources. If there is only one and it failed, its error is raised."""
    sets = load_each(sources, SourceContext(cluster, options, Once(), read, progress=progress))
    if len(sets) > 1:
        return [_failed_if_empty(part) for part in sets]
    if sets and sets[0].error:
        if sets[0].secret_values and not options.show_secrets:
            from kubedrift.compare.secret_values import SecretValues

            raise KubedriftError(SecretValues(sets[0].secret_values).masked(describe_error(sets[0].error)))
        raise sets[0].error
    return sets


def load_each(sources: Sequence[SourceSpec], context: SourceContext) -> list[ManifestSet]:
    """Returns the sets as their sources give them, also those that are empty or have failed."""
    load = partial(_load, context)
    # Standard input is read on the calling thread, since Python cannot exit while another thread waits for it.
    if len(sources) == 1 or reads_stdin(sources):
        loaded: Iterable[list[ManifestSet]] = map(load, sources)
    else:
        context.cluster.minor_version()  # This request comes first and alone, so that a failed login is tried once.
        loaded = parallel_map(load, sources, context.options.concurrency)
    return list(_distinct(chain.from_iterable(loaded)))


def _load(context: SourceContext, source: SourceSpec) -> list[ManifestSet]:
    return [part._replace(named_as=source.name) for part in attempt(source.name, lambda: source.load(context))]


def _distinct(sets: Iterable[ManifestSet]) -> Iterator[ManifestSet]:
    """Drops a stored release that an earlier name or pattern has matched, and gives every other set its own name."""
    seen: dict[str, ManifestSet] = {}
    for part in sets:
        if first := seen.get(part.name):
            if (part.record_time and first.record_time) or (part.error and str(part.error) == str(first.error)):
                continue
            part = part._replace(name=next(name for n in count(2) if (name := f"{part.name} ({n})") not in seen))
        seen[part.name] = part
        yield part


def _failed_if_empty(part: ManifestSet) -> ManifestSet:
    """A broken pipe or a broken template gives no objects, and that must not pass for a source that is in sync."""
    if part.entries or part.error or part.may_be_empty:
        return part
    return part._replace(error=KubedriftError("it holds no objects"), inventory=None)


def notes_of(sets: Sequence[ManifestSet]) -> list[str]:
    """Returns the sets' notes. Among many sources, each note names those that it is about."""
    about: dict[str, list[str]] = defaultdict(list)
    for part in sets:
        about.update({note: [] for note in part.source_notes})
        for note in (*part.notes, *_unfollowed(part)):
            about[note] += [part.name] if len(sets) > 1 and not _names(note, part.name) else []
    return [f"{first_few(names)}: {note}" if names else note for note, names in about.items()]


def _unfollowed(part: ManifestSet) -> Iterator[str]:
    """Yields a note if files or a kustomization hold objects of Flux or Argo CD, whose workloads are not compared."""
    if part.controller or part.any_namespace:
        return
    kinds = Counter(kind_of(item.body) for item in part.manifests if item.body["kind"] in _KINDS_THAT_DEPLOY)
    for flag in dict.fromkeys(DEPLOYS_MORE.values()):
        found = [
            f"{count} {kind[1]}{'s' * (count > 1)}" for kind, count in kinds.items() if DEPLOYS_MORE.get(kind) == flag
        ]
        if found:
            yield f"not followed: {' and '.join(found)}; {flag} checks the objects that they deploy too"


def _names(note: str, name: str) -> bool:
    return " " in name and name in note  # A folder's name could be any word of the note.


def first_few(names: list[str]) -> str:
    more = len(names) - _SOURCES_NAMED
    return ", ".join(names[:_SOURCES_NAMED]) + (f" and {more} more" if more > 0 else "")
