"""Reads the manifests and the configuration again when they change, and at every resync, on a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.live import LiveCluster
from kubedrift.differ import Desired
from kubedrift.options import DiffOptions
from kubedrift.plan.loading import load_sources
from kubedrift.plan.planner import find_prunable
from kubedrift.plan.resolve import Resolved, resolve_sets
from kubedrift.prune.candidates import Pruning
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext, SourceSpec
from kubedrift.watch.file_states import FileStates, file_states, reads_a_stream
from kubedrift.watch.last_good import with_last_good

_POLL_SECONDS = 0.25
_REST_PER_POLL = 10  # In a large work tree, the pause after a poll is this many times what the poll took.
_FIRST_RETRY = 1.0
_LONGEST_RETRY_OF_A_CLUSTER = 5.0


class WatchedInput(NamedTuple):
    select_sources: Callable[[], Sequence[SourceSpec]]  # It reads the configuration file, if that lists them.
    load_options: Callable[[], DiffOptions]  # It reads the configuration file each time.
    config: str | None  # The value of --config.
    resync: float


class Loaded(NamedTuple):
    sets: list[ManifestSet]
    resolved: Resolved
    options: DiffOptions
    pruning: Pruning


def is_cluster_fault(error: Exception) -> bool:
    return isinstance(error, Unreachable) or (isinstance(error, ApiError) and not 400 <= error.code < 429)


class Loader:
    """Hands each new reading, or its error, to `deliver`. No resync happens while `is_cut_off` says so."""

    def __init__(
        self,
        watched: WatchedInput,
        cluster: LiveCluster,
        deliver: Callable[[Loaded | Exception], None],
        is_cut_off: Callable[[], bool],
    ) -> None:
        self._watched, self._cluster, self._deliver, self._is_cut_off = watched, cluster, deliver, is_cut_off
        self._select_sources()
        self._streams: dict[str, _ReadOnce] = {}
        self._last: list[ManifestSet] = []
        self._due = 0.0
        self._pause = _POLL_SECONDS
        self._retry = _FIRST_RETRY

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def resync_within(self, seconds: float = _FIRST_RETRY) -> None:
        self._due = min(self._due, time.monotonic() + seconds)

    def _select_sources(self) -> None:
        self._sources = self._watched.select_sources()
        # The paths are kept, since a source may have to run Git to tell them.
        self._paths = [local for source in self._sources for local in source.local_paths()]

    def _file_states(self) -> FileStates:
        started = time.thread_time()
        states = file_states(self._paths, self._watched.config)
        self._pause = max(_POLL_SECONDS, _REST_PER_POLL * (time.thread_time() - started))
        return states

    def _run(self) -> None:
        read: FileStates | None = None
        seen: FileStates | None = None
        while True:
            try:
                before, seen = seen, self._file_states()
                is_due = time.monotonic() >= self._due and not self._is_cut_off()
                # Files are read only once they are the same in two polls, so that a half-saved file is not.
                if before in (None, seen) and (seen != read or is_due):
                    read = seen if self._reload(seen) else None
            except Exception as error:
                self._deliver(error)
            time.sleep(self._pause)

    def _reload(self, states: FileStates) -> bool:
        """Loads and delivers the input. Returns False, and delivers nothing, if the files changed meanwhile."""
        self._due = time.monotonic() + self._watched.resync
        outcome: Loaded | Exception
        try:
            outcome = self._load()
        except Exception as error:
            outcome = error
        if not reads_a_stream(self._paths) and self._file_states() != states:
            return False
        if isinstance(outcome, Loaded):
            self._last = [part for part in outcome.sets if not part.error]
        if isinstance(outcome, Exception) and is_cluster_fault(outcome):
            self._retry = min(self._retry, _LONGEST_RETRY_OF_A_CLUSTER)
        if isinstance(outcome, Loaded) and all(isinstance(r, Desired) and r.is_served for r in outcome.resolved.rows):
            self._retry = _FIRST_RETRY
        else:  # A kind that is missing now may be about to be installed.
            self.resync_within(self._retry)
            self._retry = min(2 * self._retry, self._watched.resync)
        self._deliver(outcome)
        return True

    def _load(self) -> Loaded:
        cluster, options = self._cluster, self._watched.load_options()
        cluster.refresh()
        self._select_sources()
        sources = [
            self._streams.setdefault(source.name, _ReadOnce(source)) if reads_a_stream(source.local_paths()) else source
            for source in self._sources
        ]
        loaded = load_sources(sources, cluster, options)
        if fault := next((part.error for part in loaded if part.error and is_cluster_fault(part.error)), None):
            raise fault
        sets = list(with_last_good(loaded, self._last))
        resolved = resolve_sets(sets, cluster, options)
        if resolved.inputs:
            cluster.minor_version()  # If this fails, the load fails once, and not each object's diff.
        return Loaded(sets, resolved, options, find_prunable(sets, resolved, cluster, options))


class _ReadOnce:
    """A source that reads standard input or a pipe, and therefore gives its first reading every time."""

    def __init__(self, source: SourceSpec) -> None:
        self.name, self._source, self._sets = source.name, source, list[ManifestSet]()

    def load(self, context: SourceContext) -> list[ManifestSet]:
        if all(part.error for part in self._sets):
            self._sets = list(self._source.load(context))
        return self._sets

    def local_paths(self) -> Iterable[LocalPath]:
        return self._source.local_paths()
