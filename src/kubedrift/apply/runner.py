"""The order of an apply: dry-run every write, ask, save a backup, and then write."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from kubedrift.apply.backups import Journal
from kubedrift.apply.changeset import ChangeSet
from kubedrift.apply.writer import NotWritten, ObjectWriter, WriteError
from kubedrift.apply.writes import Write
from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.identity import cluster_id
from kubedrift.cluster.live import LiveCluster
from kubedrift.concurrency import parallel_map
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kinds import CRD, NAMESPACE
from kubedrift.normalize.refusals import explain
from kubedrift.objects import Object, dig

_SECONDS_TO_ESTABLISH = 60
_SECONDS_TO_TAKE_EFFECT = 15

WriteState = Literal["written", "done-by-others", "failed", "interrupted", "not-tried"]


class WriteResult(NamedTuple):
    write: Write
    state: WriteState
    error: str | None = None


class ApplyResult(NamedTuple):
    status: Literal["refused", "nothing-to-write", "dry-run", "declined", "complete", "incomplete"]
    obstacles: Sequence[str] = ()  # Why it was refused.
    writes: Sequence[WriteResult] = ()  # What became of each write, once writing has begun.
    backup: Path | None = None


class ApplyListener(Protocol):
    """Is told of each step of an apply as it happens."""

    def backed_up(self, path: Path) -> None: ...

    def tried(self, result: WriteResult) -> None: ...

    def ended(self, result: ApplyResult) -> None:
        """Is told how far the writes got, even if Ctrl-C or a lost connection keeps `apply` from returning."""


def apply(
    changes: ChangeSet,
    cluster: LiveCluster,
    confirm: Callable[[], bool],
    may_prune: Callable[[], bool],
    listener: ApplyListener,
) -> ApplyResult:
    """Carries a change set out.

    `confirm` is asked once every dry run has passed, and before anything is written. `may_prune` is asked after the
    other writes, and before the first delete.
    """
    runner = _Runner(changes, cluster)
    if obstacles := changes.obstacles or runner.dry_run():
        return ApplyResult("refused", obstacles)
    if not changes.writes:
        return ApplyResult("nothing-to-write")
    if changes.options.dry_run:
        return ApplyResult("dry-run")
    if not confirm():
        return ApplyResult("declined")
    command = "apply" if changes.options.restoring is None else "undo"
    journal = Journal(command, cluster_id(cluster), changes)
    listener.backed_up(journal.path)
    try:
        runner.run(journal, cache(may_prune), listener)
    finally:
        is_complete = all(result.state in ("written", "done-by-others") for result in runner.results)
        result = ApplyResult("complete" if is_complete else "incomplete", (), runner.results, journal.path)
        listener.ended(result)
    return result


class _Runner:
    def __init__(self, changes: ChangeSet, cluster: LiveCluster) -> None:
        self._cluster, self._changes, self._writes = cluster, changes, changes.writes
        self._writer = ObjectWriter(cluster, changes)
        self._last_write = 0.0
        self.results = [WriteResult(write, "not-tried") for write in changes.writes]

    def dry_run(self) -> list[str]:
        """Returns an error for each write that would fail. Writes that wait for an earlier one are tried later."""
        writes = (write for write in self._writes if not write.waits_for_input)
        threads = self._changes.plan.options.concurrency
        results = parallel_map(partial(self._attempt, self._writer.dry_run), writes, threads)
        return [f"{result.write.object_id}: {result.error}" for result in results if result.error]

    def run(self, journal: Journal, may_prune: Callable[[], bool], listener: ApplyListener) -> None:
        """Writes in order. After a failure the other objects are still written, but nothing is pruned."""
        failed: Write | None = None
        for index, write in enumerate(self._writes):
            if failed and (write.action == "delete" or write.is_inventory or failed.is_inventory):
                return
            if write.action == "delete" and not may_prune():
                return
            self.results[index] = WriteResult(write, "interrupted")
            self.results[index] = result = self._attempt(partial(self._write, journal), write)
            failed = write if result.error else failed
            listener.tried(result)

    def _attempt(self, action: Callable[[Write], bool], write: Write) -> WriteResult:
        try:
            return WriteResult(write, "written" if action(write) else "done-by-others")
        except Unreachable:
            raise
        except KubedriftError as error:
            return WriteResult(write, "failed", self._changes.quoted(self._explain(write, error)))

    def _explain(self, write: Write, error: BaseException) -> str:
        if isinstance(error, ApiError):
            return explain(error, secret=self._changes.is_masked(write.object_id, write.body, write.live))
        cause = error.__cause__
        return f"{error}: {self._explain(write, cause)}" if isinstance(cause, ApiError) else str(error)

    def _write(self, journal: Journal, write: Write) -> bool:
        kind = write.object_id.group_kind
        if write.waits_for_input:
            self._await_readiness(write)

        def on_written(tried: Write, after: Object | None) -> None:
            journal.written(write, tried.live, after)
            if not write.waits_for_input or kind in (NAMESPACE, CRD):
                self._last_write = time.monotonic()

        try:
            wrote = self._writer.write(write, partial(journal.starting, write), on_written)
        except KubedriftError as error:
            if not _may_have_written(write, error):
                journal.not_written(write)
            elif isinstance(error, ApiError) and not 400 <= error.code < 500:
                raise WriteError("it may or may not be written") from error
            raise
        if not wrote:
            journal.not_written(write)
        elif kind == NAMESPACE and write.action == "create":
            self._writer.new_namespaces.add(write.object_id.name)
        if kind == CRD and write.body is not None:
            self._await_established(write)
        return wrote

    def _await_readiness(self, write: Write) -> None:
        """Waits until a dry run passes. Admission and custom resource handlers see an earlier write a moment late."""
        while time.monotonic() < self._last_write + _SECONDS_TO_TAKE_EFFECT:
            with suppress(ApiError):
                self._writer.dry_run(write)
                return
            time.sleep(0.2)

    def _await_established(self, write: Write) -> None:
        deadline = time.monotonic() + _SECONDS_TO_ESTABLISH
        while time.monotonic() < deadline:
            live = self._cluster.get(write.resource, "", write.object_id.name)
            conditions = {item["type"]: item for item in dig(live, "status", "conditions") or ()}
            if dig(conditions, "NamesAccepted", "status") == "False":
                raise WriteError(f"it is written, but is not served: {conditions['NamesAccepted'].get('message')}")
            if dig(conditions, "Established", "status") == "True":
                self._last_write = time.monotonic()
                return
            time.sleep(0.05)
        raise WriteError(f"it is written, but was not served within {_SECONDS_TO_ESTABLISH} s")


def _may_have_written(write: Write, error: KubedriftError) -> bool:
    """Tells whether a failed write may have changed the object. A recreate is two requests, so it always may."""
    if isinstance(error, ApiError):
        return write.action == "recreate" or not 400 <= error.code < 500
    return not isinstance(error, NotWritten)
