"""Reads the manifests and the configuration again when they change, and at every resync, on a thread of its own."""

import os
import threading
import time
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.live import LiveCluster
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Source
from kubedrift.plan.context import Context
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.job import Job
from kubedrift.plan.planner import prepare, pruning_for
from kubedrift.plan.prune.outcome import Pruning
from kubedrift.plan.wanted import Wanted
from kubedrift.results import ObjectResult
from kubedrift.watch.stamps import Stamps, reads_a_stream, stamps_of, with_volumes_pinned

_LOOK_SECONDS = 0.25
_FIRST_RETRY = 1.0
_LONGEST_RETRY_OF_A_CLUSTER = 5.0
_EMPTIED = "the file is now empty, as it is while being saved; delete it to stop watching its objects"


class Loaded(NamedTuple):
    inputs: Inputs
    rows: list[Wanted | ObjectResult]
    context: Context
    pruning: Pruning


def is_cluster_fault(error: Exception) -> bool:
    return isinstance(error, Unreachable) or (isinstance(error, ApiError) and not 400 <= error.code < 429)


class Loader:
    def __init__(
        self,
        job: Job,
        cluster: LiveCluster,
        resync: float,
        deliver: Callable[[Loaded | Exception], None],
        is_cut_off: Callable[[], bool],
    ) -> None:
        self._job, self._cluster, self._resync = with_volumes_pinned(job), cluster, resync
        self._deliver, self._is_cut_off = deliver, is_cut_off
        self._is_stream = reads_a_stream(job)
        self._last: Inputs | None = None
        self._due = 0.0
        self._retry = _FIRST_RETRY

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def hurry(self, seconds: float = _FIRST_RETRY) -> None:
        """Brings the next resync forward."""
        self._due = min(self._due, time.monotonic() + seconds)

    def _run(self) -> None:
        read: Stamps | None = None
        seen: Stamps | None = None
        while True:
            try:
                before, seen = seen, stamps_of(self._job)
                is_due = time.monotonic() >= self._due and not self._is_cut_off()
                # Files are read only once they have stood still from one look to the next.
                if before in (None, seen) and (seen != read or is_due):
                    read = seen if self._reload(seen) else None
            except Exception as error:
                self._deliver(error)
            time.sleep(_LOOK_SECONDS)

    def _reload(self, stamps: Stamps) -> bool:
        """False if the files changed as they were read, and what was read is dropped."""
        self._due = time.monotonic() + self._resync
        outcome: Loaded | Exception
        try:
            outcome = self._load()
        except Exception as error:
            outcome = error
        if not self._is_stream and stamps_of(self._job) != stamps:
            return False
        if isinstance(outcome, Loaded):
            self._last = outcome.inputs
        if isinstance(outcome, Exception) and is_cluster_fault(outcome):
            self._retry = min(self._retry, _LONGEST_RETRY_OF_A_CLUSTER)
        if isinstance(outcome, Loaded) and all(isinstance(row, Wanted) and row.is_served for row in outcome.rows):
            self._retry = _FIRST_RETRY
        else:  # A kind that is missing now may be about to be installed.
            self.hurry(self._retry)
            self._retry = min(2 * self._retry, self._resync)
        self._deliver(outcome)
        return True

    def _load(self) -> Loaded:
        self._cluster.refresh()
        settings = self._job.settings()
        if not self._is_stream:
            inputs = self._with_last_good(self._job.inputs(self._cluster))
        else:
            inputs = self._last = self._last or self._job.inputs(self._cluster)
        rows, context = prepare(inputs, self._cluster, settings)
        return Loaded(inputs, rows.rows, context, pruning_for(context, inputs, complete=rows.complete))

    def _with_last_good(self, inputs: Inputs) -> Inputs:
        """The objects of a file that cannot be read stay as they last were, beside the error."""
        before = self._last.manifests if self._last else []
        was_there = {manifest.source.file for manifest in before}
        is_there = {entry.source.file for entry in inputs.entries}
        emptied = {file for file in was_there - is_there if _is_empty(file)}
        entries = [*inputs.entries, *(Failure(Source(file), _EMPTIED) for file in sorted(emptied))]
        failed = {entry.source.file for entry in entries if isinstance(entry, Failure)}
        held = (was_there & failed) | {
            file for file in was_there - is_there if any(_lies_in(file, place) for place in failed)
        }
        fresh = [entry for entry in entries if not (isinstance(entry, Manifest) and entry.source.file in held)]
        return inputs._replace(entries=[*fresh, *(manifest for manifest in before if manifest.source.file in held)])


def _is_empty(file: str) -> bool:
    try:
        return not Path(file).stat().st_size
    except OSError:
        return False


def _lies_in(file: str, place: str) -> bool:
    """`place` is a folder or a pattern."""
    return place == "." or fnmatch(file, place) or file.startswith(place.rstrip(os.sep) + os.sep)
