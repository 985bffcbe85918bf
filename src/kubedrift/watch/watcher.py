"""The loop that judges what the feeds and the loader hand it. It alone changes the verdicts."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, NoReturn

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.live import LiveCluster
from kubedrift.errors import describe_error
from kubedrift.knowledge.kinds import CRD, NAMESPACE, SCALERS
from kubedrift.objects import ObjectId
from kubedrift.plan.context import Context
from kubedrift.plan.job import Job
from kubedrift.plan.judge import Finding, Hearing
from kubedrift.plan.planner import ADMISSION_NOT_CHECKED
from kubedrift.plan.rows import error_result
from kubedrift.plan.surroundings import Surroundings
from kubedrift.plan.wanted import Wanted
from kubedrift.report.summary import Counts, count, count_line
from kubedrift.report.terminal import Paint
from kubedrift.results import ObjectResult, Plan, id_of_result
from kubedrift.watch.events import Event, EventType
from kubedrift.watch.informer import POLL_SECONDS, Live, Shared
from kubedrift.watch.ledger import Key, Ledger
from kubedrift.watch.loader import Loaded, Loader, is_cluster_fault
from kubedrift.watch.mirror import Mirror

_IDLE_SECONDS = 0.5
_BURST_SECONDS = 0.1  # Edits this close together are judged once.
_TURN_SECONDS = 0.1  # A resync gives way to new edits this often.
_RETRY_SECONDS = 5.0
_BEAR_ON_OTHERS = {CRD, NAMESPACE, *SCALERS}
_UNCHECKED = ObjectResult(status="error")


class Standing(NamedTuple):
    counts: Counts  # An object that cannot be seen at this moment is an error, whatever it last was.
    sees_cluster: bool

    @property
    def is_good(self) -> bool:
        return self.sees_cluster and not self.counts.error


class Watcher:
    """Other threads may call `standing`, and read the public attributes."""

    def __init__(
        self, job: Job, cluster: LiveCluster, tell: Callable[[Event], None], *, resync: float, max_watches: int
    ) -> None:
        self._cluster, self._tell = cluster, tell
        self._lock, self._wake = threading.RLock(), threading.Event()
        watches, reads = threading.Semaphore(max_watches), threading.Semaphore(job.concurrency)
        self.mirror = Mirror(Shared(cluster, watches, reads, self._changed, self._lock), max_watches)
        self._loader = Loader(job, cluster, resync, self._deliver, self._is_cut_off)
        self._ledger = Ledger()
        self._loaded: Loaded | None = None
        self._wanted: dict[ObjectId, Wanted] = {}
        self._deliveries: deque[Loaded | Exception] = deque(maxlen=2)
        self._urgent: dict[ObjectId, None] = {}
        self._routine: dict[ObjectId, None] = {}
        self._failure: str | None = None  # Of a request that no feed made.
        self._is_lost = self._is_ready = False
        self._notes: set[str] = set()
        self.turned = time.monotonic()
        self.last_good = 0.0
        self.checks = 0
        self.events: Counter[EventType] = Counter()

    def run(self) -> NoReturn:
        self._loader.start()
        while True:
            if not (self._urgent or self._routine) and self._wake.wait(_IDLE_SECONDS):
                time.sleep(_BURST_SECONDS)
            self._wake.clear()
            while self._deliveries:
                self._take(self._deliveries.popleft())
            self.mirror.split_refused()
            self._judge_some()
            self._review()
            self.turned = time.monotonic()

    def standing(self) -> Standing:
        is_stuck = time.monotonic() - self.turned > self._cluster.client.timeout
        results = {key: verdict.result for key, verdict in self._ledger.verdicts.copy().items()}
        behind = [informer for informer in self.mirror.informers if not informer.is_current]
        results |= {object_id: _UNCHECKED for object_id in self._wanted if object_id not in results}
        results |= {member: _UNCHECKED for informer in behind for member in informer.members}
        if is_stuck or self._failure or (self._is_lost and not behind) or not results:
            return Standing(count(Plan(objects=(_UNCHECKED,) * (len(results) or 1))), sees_cluster=False)
        return Standing(count(Plan(objects=tuple(results.values()))), sees_cluster=not behind)

    def _changed(self, object_ids: Iterable[ObjectId]) -> None:
        with self._lock:
            self._urgent.update(dict.fromkeys(object_ids))
        self._wake.set()

    def _deliver(self, outcome: Loaded | Exception) -> None:
        self._deliveries.append(outcome)
        self._wake.set()

    def _is_cut_off(self) -> bool:
        informers = self.mirror.informers
        return bool(informers) and all(informer.trouble for informer in informers)

    def _take(self, outcome: Loaded | Exception) -> None:
        if self._failure:
            self._changed(self._wanted)  # None of them was judged in the meantime.
        self._failure = str(outcome) if isinstance(outcome, Exception) and is_cluster_fault(outcome) else None
        if isinstance(outcome, Loaded):
            self._adopt(outcome)
        elif not self._failure:
            if self._loaded is None and not isinstance(outcome, ApiError):
                raise outcome  # With nothing to fall back on, it is most likely a wrong flag.
            self._enter("", Finding(replace(_UNCHECKED, error=describe_error(outcome))))

    def _adopt(self, loaded: Loaded) -> None:
        wanted = {row.object_id: row for row in loaded.rows if isinstance(row, Wanted)}
        self.mirror.cover(wanted.values())
        before, self._wanted, self._loaded = self._wanted, wanted, loaded
        self._changed(
            [key for key, row in wanted.items() if key not in before or before[key].manifest.body != row.manifest.body]
        )
        self._routine.update(dict.fromkeys(wanted))
        for object_id in wanted.keys() - before.keys():
            self._ledger.rename(object_id._replace(namespace=""), object_id)  # Its kind may have been unknown.
        others: dict[Key, ObjectResult] = {}
        for result in (*loaded.rows, *(item.result for item in loaded.pruning.leftovers), *loaded.pruning.errors):
            if isinstance(result, ObjectResult):
                others.setdefault(self._key(result), result)
        for key, result in others.items():
            self._enter(key, Finding(result))
        for key, verdict in list(self._ledger.verdicts.items()):
            is_unknown = verdict.result.status == "prune" and loaded.pruning.errors
            if key not in wanted and key not in others and not is_unknown:
                self._emit(self._ledger.drop(key))
        for note in (*loaded.inputs.notes, *loaded.pruning.notes):
            self._note(note)

    def _key(self, result: ObjectResult) -> Key:
        if not result.name:
            return result.source.file if result.source else ""
        object_id = id_of_result(result)
        # Where a kind is not known, neither is whether it has a namespace.
        placed = object_id._replace(namespace=object_id.namespace or self._cluster.default_namespace)
        return placed if placed in self._ledger.verdicts else object_id

    def _judge_some(self) -> None:
        if self._loaded is None or not (self._urgent or self._routine):
            return
        context = self._loaded.context
        if self._urgent:  # An edit is judged by today's autoscalers, namespaces and Helm records.
            surroundings = Surroundings(self._cluster, context.surroundings.in_input.values())
            context = context._replace(surroundings=surroundings)
            self._loaded = self._loaded._replace(context=context)
        end = time.monotonic() + _TURN_SECONDS
        while time.monotonic() < end and (queue := self._urgent or self._routine):
            with self._lock:
                del queue[object_id := next(iter(queue))]
                self._routine.pop(object_id, None)
                wanted, informer = self._wanted.get(object_id), self.mirror.informer_of.get(object_id)
                is_behind = informer and not informer.is_current
            # They are all queued again when the feed is current, or the failure is over.
            if wanted is None or self._failure or is_behind:
                continue
            if queue is self._urgent and object_id.group_kind in _BEAR_ON_OTHERS and object_id in self._ledger.verdicts:
                self._loader.hurry(_RETRY_SECONDS)
            if finding := self._judge(context, wanted, informer.live[object_id] if informer else None):
                self._enter(object_id, self._loaded.inputs.vetted(finding))

    def _judge(self, context: Context, wanted: Wanted, live: Live) -> Finding | None:
        self.checks += 1
        if isinstance(live, Exception):
            return Finding(error_result(wanted.manifest, wanted.object_id.namespace, live))
        try:
            finding = Hearing(context, wanted, live).conclude()
        except Unreachable as error:
            self._failure = str(error)
            self._loader.hurry()
            return None
        except Exception as error:
            if is_cluster_fault(error):
                self._loader.hurry(_RETRY_SECONDS)
            return Finding(error_result(wanted.manifest, wanted.object_id.namespace, error))
        if finding.dry_run_forbidden:
            self._note(ADMISSION_NOT_CHECKED)
        return finding

    def _review(self) -> None:
        """Tells of changes in what can be seen at all."""
        informers = self.mirror.informers
        trouble = next(filter(None, (informer.trouble for informer in informers)), self._failure)
        if trouble and not self._is_lost:
            self._is_lost = True
            self._emit(Event("lost", message=trouble))
        with self._lock:
            if (
                trouble
                or self._urgent
                or self._loaded is None
                or not all(informer.is_current for informer in informers)
            ):
                return
        for informer in (informer for informer in informers if informer.mode == "polling"):
            resource, namespace, _ = informer.collection
            where = f" in {namespace}" if namespace else ""
            self._note(f"{resource.plural}{where} are read every {POLL_SECONDS:g} s, since {informer.why_polling}")
        if self._is_lost or not self._is_ready:
            if self._is_lost:
                self._loader.hurry()  # The server may be back in another version.
            event: EventType = "restored" if self._is_ready else "ready"
            self._is_lost, self._is_ready = False, True
            plan = Plan(objects=tuple(verdict.result for verdict in self._ledger.verdicts.values()))
            self._emit(Event(event, message=count_line(count(plan), Paint(colour=False))))
        if self.standing().is_good:
            now = time.monotonic()
            self.last_good = time.time() - (now - min((informer.heard for informer in informers), default=now))

    def _enter(self, key: Key, finding: Finding) -> None:
        if event := self._ledger.enter(key, finding):
            self._emit(event)

    def _note(self, message: str) -> None:
        if message not in self._notes:
            self._notes.add(message)
            self._emit(Event("note", message=message))

    def _emit(self, event: Event) -> None:
        self.events[event.type] += 1
        self._tell(event)
