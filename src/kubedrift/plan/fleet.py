"""Compares the same sources with many clusters at once. One cluster's failure never affects another's result."""

import copy
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

from kubedrift.cluster.client import RetryPolicy
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.errors import ApiError, KubeconfigError, Unreachable
from kubedrift.cluster.live import LiveCluster
from kubedrift.concurrency import Once, Progress, no_progress
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.fields.patterns import matches_any
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.options import DiffOptions
from kubedrift.plan.planner import plan
from kubedrift.results import ClusterResult, Fleet, Plan
from kubedrift.sources.manifest_set import Entries, ReadEntries, SourceSpec
from kubedrift.sources.selection import SourceFlags

DEFAULT_TIMEOUT = 20.0  # This is twice the time that the server allows a webhook by default.
_CLUSTERS_AT_ONCE = 16  # Each one holds a copy of the manifests, and has threads of its own.


def choose_contexts(values: Iterable[str], known: Sequence[str]) -> list[str]:
    """Expands the values of --contexts to kubeconfig contexts, each once and in the order given.

    A value that matches nothing is an error, because a cluster that is skipped would read as clean.
    """
    chosen: list[str] = []
    for value in values:
        for word in [value] if value in known else map(str.strip, value.split(",")):
            if not word:
                raise KubedriftError("--contexts holds an empty name")
            found = [word] if word in known else [name for name in known if name and matches_any([word], name)]
            if not found:
                names = ", ".join(known) or "none"
                raise KubedriftError(f'--contexts: "{word}" matches no context (the kubeconfig has: {names})')
            chosen += found
    return list(dict.fromkeys(chosen))


def plan_fleet(
    sources: Sequence[SourceSpec],
    options: DiffOptions,
    connection: Connection,
    contexts: Sequence[str],
    progress: Progress = no_progress,
    flags: SourceFlags | None = None,
) -> Fleet:
    outcomes = _FleetRun(sources, options, connection, progress, flags).run(contexts)
    if error := _error_of_the_input(outcomes):
        raise error
    return Fleet(tuple(map(_result, contexts, outcomes)))


class _FleetRun:
    """Gives each cluster a daemon thread, so that Ctrl-C waits for none of them.

    The calling thread reads the input for them all, because Python aborts at exit if a daemon thread is reading stdin.
    """

    def __init__(
        self,
        sources: Sequence[SourceSpec],
        options: DiffOptions,
        connection: Connection,
        progress: Progress,
        flags: SourceFlags | None,
    ) -> None:
        self._sources, self._options, self._progress, self._flags = sources, options, progress, flags
        self._connection = replace(connection, request_timeout=connection.request_timeout or DEFAULT_TIMEOUT)
        self._input = Once()
        self._slots = threading.Semaphore(_CLUSTERS_AT_ONCE)
        self._counts: dict[str, tuple[int, int]] = {}
        self._outcomes: dict[str, Plan | Exception] = {}
        # The reads that clusters wait for. A cluster that has finished puts None.
        self._reads: SimpleQueue[tuple[ReadEntries, Future[Entries]] | None] = SimpleQueue()

    def run(self, contexts: Sequence[str]) -> list[Plan | Exception]:
        self._counts = dict.fromkeys(contexts, (0, 0))
        for context in contexts:
            threading.Thread(target=self._check, args=(context,), daemon=True).start()
        for _ in contexts:
            for read, entries in iter(self._reads.get, None):
                try:
                    entries.set_result(list(read()))
                except Exception as error:
                    entries.set_exception(error)
        return [self._outcomes[context] for context in contexts]

    def _check(self, context: str) -> None:
        try:
            self._outcomes[context] = self._plan(context)
        except Exception as error:
            self._outcomes[context] = error
        finally:
            self._reads.put(None)

    def _plan(self, context: str) -> Plan:
        with LiveCluster(replace(self._connection, context=context), RetryPolicy.FAIL_FAST) as cluster:
            cluster.minor_version()  # This comes before taking a slot, so that all dead clusters time out together.
            with self._slots:
                progress = partial(self._advance, context)
                read, flags = self._read_once, self._flags
                return plan(self._sources, cluster, self._options, progress=progress, read=read, flags=flags).masked()

    def _read_once(self, name: str, read: ReadEntries) -> Entries:
        def on_calling_thread() -> Entries:
            entries: Future[Entries] = Future()
            self._reads.put((read, entries))
            return entries.result()

        return [_own_copy(entry) for entry in self._input.get(name, on_calling_thread)]

    def _advance(self, context: str, done: int, total: int) -> None:
        self._counts[context] = done, total
        self._progress(*map(sum, zip(*self._counts.values(), strict=True)))


def _own_copy(entry: Manifest | Failure) -> Manifest | Failure:
    """Copies a manifest, since a source adds labels and annotations to it that depend on the cluster."""
    if isinstance(entry, Manifest):
        entry = copy.copy(entry)
        entry.body = copy.deepcopy(entry.body)
    return entry


def _error_of_the_input(outcomes: list[Plan | Exception]) -> KubedriftError | None:
    """Returns the error that every cluster gave, if it is not about a cluster. Empty input gives such an error."""
    first = outcomes[0]
    if not isinstance(first, KubedriftError) or isinstance(first, Unreachable | KubeconfigError | ApiError):
        return None
    return first if all(type(other) is type(first) and other.args == first.args for other in outcomes) else None


def _result(context: str, outcome: Plan | Exception) -> ClusterResult:
    if isinstance(outcome, Plan):
        return ClusterResult(context=context, plan=outcome)
    return ClusterResult(context=context, error=describe_error(outcome))
