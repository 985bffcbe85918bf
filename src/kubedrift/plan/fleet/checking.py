"""Runs one Job on many clusters at once. No cluster's failure touches another's result."""

import copy
import dataclasses
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue

from kubedrift.cluster.client import RetryPolicy
from kubedrift.cluster.errors import ApiError, KubeconfigError, Unreachable
from kubedrift.cluster.live import LiveCluster
from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.manifests.model import Entries, Failure, Manifest
from kubedrift.plan.job import Job
from kubedrift.plan.listeners import Progress, unheard
from kubedrift.results import ClusterResult, Fleet, Plan

DEFAULT_TIMEOUT = 20.0  # Twice what the server allows a webhook by default.
_AT_ONCE = 16  # Each holds a copy of the manifests, and its own threads.


def check_fleet(job: Job, contexts: Sequence[str], progress: Progress = unheard) -> Fleet:
    job.settings()  # A fault in the configuration is no cluster's.
    outcomes = _Run(job, contexts, progress).outcomes()
    if fault := _fault_of_the_job(outcomes):
        raise fault
    return Fleet(tuple(map(_result, contexts, outcomes)))


class _Run:
    def __init__(self, job: Job, contexts: Sequence[str], progress: Progress) -> None:
        self._job, self._progress = job._replace(share=self._share), progress
        self._input = Once()
        self._turn = threading.Semaphore(_AT_ONCE)
        self._counts = dict.fromkeys(contexts, (0, 0))
        self._contexts = contexts
        self._outcomes: dict[str, Plan | Exception] = {}
        self._errands: SimpleQueue[Callable[[], None] | None] = SimpleQueue()  # None says that a cluster is done.

    def outcomes(self) -> list[Plan | Exception]:
        """Clusters get daemon threads, so that an interrupt waits for none. This thread reads the input for them,
        because Python aborts at exit if a daemon is reading standard input."""
        for context in self._contexts:
            threading.Thread(target=self._check, args=(context,), daemon=True).start()
        for _ in self._contexts:
            while errand := self._errands.get():
                errand()
        return [self._outcomes[context] for context in self._contexts]

    def _check(self, context: str) -> None:
        try:
            self._outcomes[context] = self._plan(context)
        except Exception as error:
            self._outcomes[context] = error
        finally:
            self._errands.put(None)

    def _plan(self, context: str) -> Plan:
        timeout = self._job.connection.request_timeout or DEFAULT_TIMEOUT
        connection = dataclasses.replace(self._job.connection, context=context, request_timeout=timeout)
        job = self._job._replace(connection=connection)
        with LiveCluster(connection, RetryPolicy.FAIL_FAST) as cluster:
            cluster.minor_version()  # Before taking a turn, so that all dead clusters time out together.
            with self._turn:
                return job.draft(cluster, lambda done, total: self._advance(context, done, total)).plan

    def _share(self, name: str, read: Callable[[], Entries]) -> list[Manifest | Failure]:
        return [_own_copy(entry) for entry in self._input.get(name, lambda: self._read(read))]

    def _read(self, read: Callable[[], Entries]) -> list[Manifest | Failure]:
        entries: Future[list[Manifest | Failure]] = Future()

        def errand() -> None:
            try:
                entries.set_result(list(read()))
            except Exception as error:
                entries.set_exception(error)

        self._errands.put(errand)
        return entries.result()

    def _advance(self, context: str, done: int, total: int) -> None:
        self._counts[context] = done, total
        self._progress(*map(sum, zip(*self._counts.values(), strict=True)))


def _own_copy(entry: Manifest | Failure) -> Manifest | Failure:
    """Sources stamp a body with what they learn from one cluster."""
    if isinstance(entry, Manifest):
        entry = copy.copy(entry)
        entry.body = copy.deepcopy(entry.body)
    return entry


def _fault_of_the_job(outcomes: list[Plan | Exception]) -> KubedriftError | None:
    """Such as empty input: every cluster gives the same error, and none is to blame for it."""
    first = outcomes[0]
    if not isinstance(first, KubedriftError) or isinstance(first, Unreachable | KubeconfigError | ApiError):
        return None
    return first if all(type(other) is type(first) and other.args == first.args for other in outcomes) else None


def _result(context: str, outcome: Plan | Exception) -> ClusterResult:
    if isinstance(outcome, Plan):
        return ClusterResult(context=context, plan=outcome)
    return ClusterResult(context=context, error=describe_error(outcome))
