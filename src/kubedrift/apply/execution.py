"""Works through an agenda: every dry run first, then the backup, then the writes in order."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from kubedrift.apply.backups import Journal
from kubedrift.apply.policy import Policy
from kubedrift.apply.steps import Step
from kubedrift.apply.writer import NotWritten, StepError, Writer
from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.live import LiveCluster
from kubedrift.compare.masking import is_confidential
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kinds import CRD, NAMESPACE
from kubedrift.normalize.refusals import explain
from kubedrift.objects import Object, dig
from kubedrift.plan.context import Context

_SECONDS_TO_ESTABLISH = 60
_SECONDS_TO_TAKE_EFFECT = 15


class Event(NamedTuple):
    step: Step
    error: str | None = None
    was_needless: bool = False  # Someone else did the same after the plan was made.


class Execution:
    def __init__(self, context: Context, policy: Policy, steps: list[Step]) -> None:
        assert isinstance(context.cluster, LiveCluster)
        self._context, self._cluster, self._steps = context, context.cluster, steps
        self._writer = Writer(self._cluster, context, policy)
        self._last_write = 0.0
        self.done: list[Step] = []
        self.failed: list[Step] = []
        self.needless: list[Step] = []
        self.in_flight: Step | None = None  # After an interruption, this one may or may not be written.

    def rehearse(self) -> list[Event]:
        """The steps that would fail. Those that wait for an earlier step are tried in their turn."""
        steps = [step for step in self._steps if not step.waits_for_input]
        with ThreadPoolExecutor(self._context.settings.concurrency) as pool:
            events = pool.map(lambda step: self._attempt(step, self._writer.rehearse), steps)
            return [event for event in events if event.error]

    def run(self, journal: Journal, tell: Callable[[Event], None]) -> None:
        """A failed write does not stop the other writes, but it stops all pruning. A failed chore stops all."""
        for step in self._steps:
            if self.failed and (step.action == "delete" or step.is_chore or self.failed[-1].is_chore):
                return
            self.in_flight = step
            event = self._attempt(step, lambda step: self._write(step, journal))
            (self.failed if event.error else self.needless if event.was_needless else self.done).append(step)
            self.in_flight = None
            tell(event)

    def _attempt(self, step: Step, action: Callable[[Step], bool | None]) -> Event:
        try:
            return Event(step, was_needless=action(step) is False)
        except Unreachable:
            raise
        except KubedriftError as error:
            return Event(step, self._explain(step, error))

    def _explain(self, step: Step, error: BaseException) -> str:
        if isinstance(error, ApiError):
            is_secret = is_confidential(step.object_id.kind, step.object_id.name)
            return explain(error, secret=is_secret and not self._context.settings.show_secrets)
        cause = error.__cause__
        return f"{error}: {self._explain(step, cause)}" if isinstance(cause, ApiError) else str(error)

    def _write(self, step: Step, journal: Journal) -> bool:
        if step.waits_for_input:
            self._await_readiness(step)

        def on_written(after: Object | None) -> None:
            journal.written(step, after)
            if not step.waits_for_input or step.object_id.group_kind in (NAMESPACE, CRD):
                self._last_write = time.monotonic()

        journal.starting(step)
        try:
            wrote = self._writer.write(step, on_written)
        except KubedriftError as error:
            if not _may_have_written(step, error):
                journal.not_written(step)
            elif isinstance(error, ApiError) and not 400 <= error.code < 500:
                raise StepError("it may or may not be written") from error
            raise
        if not wrote:
            journal.not_written(step)
        elif step.object_id.group_kind == NAMESPACE and step.action == "create":
            self._writer.new_namespaces.add(step.object_id.name)
        if step.object_id.group_kind == CRD and step.body is not None:
            self._await_established(step)
        return wrote

    def _await_readiness(self, step: Step) -> None:
        """Admission and the handlers of custom resources learn of a write a moment after it."""
        while time.monotonic() < self._last_write + _SECONDS_TO_TAKE_EFFECT:
            with suppress(ApiError):
                return self._writer.rehearse(step)
            time.sleep(0.2)
        return None

    def _await_established(self, step: Step) -> None:
        deadline = time.monotonic() + _SECONDS_TO_ESTABLISH
        while time.monotonic() < deadline:
            live = self._cluster.get(step.resource, "", step.object_id.name)
            conditions = {item["type"]: item for item in dig(live, "status", "conditions") or ()}
            if dig(conditions, "NamesAccepted", "status") == "False":
                raise StepError(f"it is written, but is not served: {conditions['NamesAccepted'].get('message')}")
            if dig(conditions, "Established", "status") == "True":
                self._last_write = time.monotonic()
                return
            time.sleep(0.05)
        raise StepError(f"it is written, but was not served within {_SECONDS_TO_ESTABLISH} s")


def _may_have_written(step: Step, error: KubedriftError) -> bool:
    """Only a refusal of the step's single write is sure to have changed nothing."""
    if isinstance(error, ApiError):
        return step.action == "recreate" or not 400 <= error.code < 500
    return not isinstance(error, NotWritten)
