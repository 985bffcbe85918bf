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
from kubedrift.objects import Identity
from kubedrift.plan.context import Context
from kubedrift.plan.job import Job
from kubedrift.plan.judge import Finding, Hearing
from kubedrift.plan.planner import ADMISSION_NOT_CHECKED
from kubedrift.plan.results import ObjectResult, Plan, subject_of
from kubedrift.plan.rows import error_result
from kubedrift.plan.surroundings import Surroundings
from kubedrift.plan.wanted import Wanted
from kubedrift.report.counts import Counts, count
from kubedrift.report.summary import count_line
from kubedrift.report.terminal import Paint
from kubedrift.watch.events import Event, EventType
from kubedrift.watch.feed import POLL_SECONDS, Live, Shared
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
        self._wanted: dict[Identity, Wanted] = {}
        self._deliveries: deque[Loaded | Exception] = deque(maxlen=2)
        self._urgent: dict[Identity, None] = {}
        self._routine: dict[Identity, None] = {}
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
        behind = [feed for feed in self.mirror.feeds if not feed.is_current]
        results |= {identity: _UNCHECKED for identity in self._wanted if identity not in results}
        results |= {member: _UNCHECKED for feed in behind for member in feed.members}
        if is_stuck or self._failure or (self._is_lost and not behind) or not results:
            return Standing(count(Plan(objects=(_UNCHECKED,) * (len(results) or 1))), sees_cluster=False)
        return Standing(count(Plan(objects=tuple(results.values()))), sees_cluster=not behind)

    def _changed(self, identities: Iterable[Identity]) -> None:
        with self._lock:
            self._urgent.update(dict.fromkeys(identities))
        self._wake.set()

    def _deliver(self, outcome: Loaded | Exception) -> None:
        self._deliveries.append(outcome)
        self._wake.set()

    def _is_cut_off(self) -> bool:
        feeds = self.mirror.feeds
        return bool(feeds) and all(feed.trouble for feed in feeds)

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
        wanted = {row.identity: row for row in loaded.rows if isinstance(row, Wanted)}
        self.mirror.cover(wanted.values())
        before, self._wanted, self._loaded = self._wanted, wanted, loaded
        self._changed(
            [key for key, row in wanted.items() if key not in before or before[key].manifest.body != row.manifest.body]
        )
        self._routine.update(dict.fromkeys(wanted))
        for identity in wanted.keys() - before.keys():
            self._ledger.rename(identity._replace(namespace=""), identity)  # Its kind may have been unknown.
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
        identity = subject_of(result)
        # Where a kind is not known, neither is whether it has a namespace.
        placed = identity._replace(namespace=identity.namespace or self._cluster.default_namespace)
        return placed if placed in self._ledger.verdicts else identity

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
                del queue[identity := next(iter(queue))]
                self._routine.pop(identity, None)
                wanted, feed = self._wanted.get(identity), self.mirror.feed_of.get(identity)
                is_behind = feed and not feed.is_current
            # They are all queued again when the feed is current, or the failure is over.
            if wanted is None or self._failure or is_behind:
                continue
            if queue is self._urgent and identity[:2] in _BEAR_ON_OTHERS and identity in self._ledger.verdicts:
                self._loader.hurry(_RETRY_SECONDS)
            if finding := self._judge(context, wanted, feed.live[identity] if feed else None):
                self._enter(identity, self._loaded.inputs.vetted(finding))

    def _judge(self, context: Context, wanted: Wanted, live: Live) -> Finding | None:
        self.checks += 1
        if isinstance(live, Exception):
            return Finding(error_result(wanted.manifest, wanted.identity.namespace, live))
        try:
            finding = Hearing(context, wanted, live).conclude()
        except Unreachable as error:
            self._failure = str(error)
            self._loader.hurry()
            return None
        except Exception as error:
            if is_cluster_fault(error):
                self._loader.hurry(_RETRY_SECONDS)
            return Finding(error_result(wanted.manifest, wanted.identity.namespace, error))
        if finding.dry_run_forbidden:
            self._note(ADMISSION_NOT_CHECKED)
        return finding

    def _review(self) -> None:
        """Tells of changes in what can be seen at all."""
        feeds = self.mirror.feeds
        trouble = next(filter(None, (feed.trouble for feed in feeds)), self._failure)
        if trouble and not self._is_lost:
            self._is_lost = True
            self._emit(Event("lost", message=trouble))
        with self._lock:
            if trouble or self._urgent or self._loaded is None or not all(feed.is_current for feed in feeds):
                return
        for feed in (feed for feed in feeds if feed.mode == "polling"):
            resource, namespace, _ = feed.collection
            where = f" in {namespace}" if namespace else ""
            self._note(f"{resource.plural}{where} are read every {POLL_SECONDS:g} s, since {feed.why_polling}")
        if self._is_lost or not self._is_ready:
            if self._is_lost:
                self._loader.hurry()  # The server may be back in another version.
            event: EventType = "restored" if self._is_ready else "ready"
            self._is_lost, self._is_ready = False, True
            plan = Plan(objects=tuple(verdict.result for verdict in self._ledger.verdicts.values()))
            self._emit(Event(event, message=count_line(count(plan), Paint(colour=False))))
        if self.standing().is_good:
            now = time.monotonic()
            self.last_good = time.time() - (now - min((feed.heard for feed in feeds), default=now))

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
