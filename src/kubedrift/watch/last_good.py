"""Keeps the objects of a source or a file that can no longer be read as they last were, beside the error."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from kubedrift.errors import KubedriftError
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import ObjectId, Source, id_of
from kubedrift.sources.manifest_set import ManifestSet

_EMPTIED = "the file is now empty, as it is while being saved; delete it to stop watching its objects"


def with_last_good(loaded: list[ManifestSet], last: list[ManifestSet]) -> Iterator[ManifestSet]:
    """`last` are the sets that were in use before, without the failed ones."""
    followed = {part.named_as for part in (*loaded, *last) if part.controller}
    for name in dict.fromkeys(part.named_as for part in loaded):
        now, before = ([part for part in sets if part.named_as == name] for sets in (loaded, last))
        yield from _of_a_controller(now, before) if name in followed else _of_files(now, before)


def _of_a_controller(loaded: list[ManifestSet], last: list[ManifestSet]) -> Iterator[ManifestSet]:
    """Keeps whole sets, since one set may define others, and only a set knows which of its values are secret.

    A repository may always have parts that cannot be checked, so only a new failure that costs objects counts.
    """
    before = {part.name: part for part in last}
    if _ids(last) - _ids(loaded):
        loaded = [_failed_if_worse(part, before.get(part.name)) for part in loaded]
    good = {part.name for part in loaded if not part.error}
    if not good or any(part.error and part.name in before for part in loaded):
        yield from (part for part in last if part.name not in good)
    yield from loaded


def _ids(sets: Iterable[ManifestSet]) -> set[ObjectId]:
    return {id_of(manifest.body) for part in sets for manifest in part.manifests}


def _failed_if_worse(part: ManifestSet, before: ManifestSet | None) -> ManifestSet:
    known = {entry.source.file for entry in before.entries if isinstance(entry, Failure)} if before else set()
    for entry in part.entries if before else ():
        if isinstance(entry, Failure) and entry.may_hide_objects and entry.source.file not in known:
            return part._replace(entries=[], error=KubedriftError(f"{entry.source}: {entry.message}"))
    return part


def _of_files(loaded: list[ManifestSet], last: list[ManifestSet]) -> Iterator[ManifestSet]:
    failed = {part.name for part in loaded if part.error}
    good = {part.name for part in loaded} - failed
    heir = loaded[-1]
    before = {part.name: part.manifests for part in last}
    for part in (part for part in last if part.name not in good):
        if part.name in failed or (heir.error and heir.name == part.named_as):
            yield part
        else:  # A set can vanish, as when a kpt package's folder is missing. Its source's last set reports that.
            before[heir.name] = [*before.get(heir.name, ()), *part.manifests]
    yield from (part if part.error else _with_last_good_files(part, before.get(part.name, [])) for part in loaded)


def _with_last_good_files(loaded: ManifestSet, before: list[Manifest]) -> ManifestSet:
    """Keeps the objects of a file that can no longer be read as they last were, beside the error."""
    was_there = {manifest.source.file for manifest in before}
    gone = was_there - {entry.source.file for entry in loaded.entries}
    entries = [*loaded.entries, *(Failure(Source(file), _EMPTIED) for file in sorted(gone) if _is_empty(file))]
    failed = {entry.source.file for entry in entries if isinstance(entry, Failure)}
    kept = (was_there & failed) | {file for file in gone if any(_lies_in(file, place) for place in failed)}
    fresh = [entry for entry in entries if not (isinstance(entry, Manifest) and entry.source.file in kept)]
    return loaded._replace(entries=[*fresh, *(manifest for manifest in before if manifest.source.file in kept)])


def _is_empty(file: str) -> bool:
    try:
        return not Path(file).stat().st_size
    except OSError:
        return False


def _lies_in(file: str, place: str) -> bool:
    """Tells whether `place`, a folder or a pattern, covers the file."""
    return place == "." or fnmatch(file, place) or file.startswith(place.rstrip(os.sep) + os.sep)
