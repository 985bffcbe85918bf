"""The main loop of `watch`: compares each object again when an informer or the loader says that it has changed."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, NoReturn

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import ReadResult
from kubedrift.cluster.live import LiveCluster
from kubedrift.differ import Desired, Differ, ObjectDiff, error_result
from kubedrift.errors import describe_error
from kubedrift.knowledge.kinds import CRD, NAMESPACE, SCALERS
from kubedrift.objects import ObjectId
from kubedrift.plan.loading import notes_of
from kubedrift.plan.planner import ADMISSION_NOT_CHECKED
from kubedrift.plan.resolve import explained
from kubedrift.report.summary import Counts, count, count_line
from kubedrift.report.terminal import Paint
from kubedrift.results import ObjectResult, Plan, id_of_result
from kubedrift.watch.events import Event, EventType
from kubedrift.watch.informer import POLL_SECONDS, Shared
from kubedrift.watch.informers import InformerPool
from kubedrift.watch.latest_results import LatestResults, ResultKey
from kubedrift.watch.loader import Loaded, Loader, WatchedInput, is_cluster_fault

_IDLE_SECONDS = 0.5
_BURST_SECONDS = 0.1  # Edits that come this close together are compared only once.
_ROUND_SECONDS = 0.1  # A resync pauses this often, so that new edits come first.
_RETRY_SECONDS = 5.0
_AFFECT_OTHERS = {CRD, NAMESPACE, *SCALERS}
_UNCHECKED = ObjectResult(status="error")


class Health(NamedTuple):
    counts: Counts  # An object that cannot be seen at this moment counts as an error, whatever it last was.
    sees_cluster: bool

    @property
    def is_good(self) -> bool:
        return self.sees_cluster and not self.counts.error


class Watcher:
    """Only the thread in `run` changes results. Other threads may call `health`, and read the public attributes."""

    def __init__(
        self,
        watched: WatchedInput,
        cluster: LiveCluster,
        tell: Callable[[Event], None],
        *,
        max_watches: int,
        concurrency: int,
    ) -> None:
        self._cluster, self._tell = cluster, tell
        self._lock, self._wake = threading.RLock(), threading.Event()
        watches, reads = threading.Semaphore(max_watches), threading.Semaphore(concurrency)
        self.pool = InformerPool(Shared(cluster, watches, reads, self._changed, self._lock), max_watches)
        self._loader = Loader(watched, cluster, self._deliver, self._is_cut_off)
        self._latest = LatestResults()
        self._loaded: Loaded | None = None
        self._differ: Differ | None = None
        self._desired: dict[ObjectId, Desired] = {}
        self._deliveries: deque[Loaded | Exception] = deque(maxlen=2)
        self._urgent: dict[ObjectId, None] = {}  # The objects that have changed, in order.
        self._routine: dict[ObjectId, None] = {}  # The objects that a resync has yet to compare.
        self._failure: str | None = None  # Why the cluster failed a request other than an informer's.
        self._is_lost = self._is_ready = False
        self._notes: set[str] = set()
        self.last_round = time.monotonic()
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
            self.pool.split_refused()
            self._compare_some()
            self._report_visibility()
            self.last_round = time.monotonic()

    def health(self) -> Health:
        is_stuck = time.monotonic() - self.last_round > self._cluster.client.timeout
        results = self._latest.results.copy()
        behind = [informer for informer in self.pool.informers if not informer.is_current]
        results |= {object_id: _UNCHECKED for object_id in self._desired if object_id not in results}
        results |= {member: _UNCHECKED for informer in behind for member in informer.members}
        if is_stuck or self._failure or (self._is_lost and not behind) or not results:
            return Health(count(Plan(objects=(_UNCHECKED,) * (len(results) or 1))), sees_cluster=False)
        return Health(count(Plan(objects=tuple(results.values()))), sees_cluster=not behind)

    def _changed(self, object_ids: Iterable[ObjectId]) -> None:
        with self._lock:
            self._urgent.update(dict.fromkeys(object_ids))
        self._wake.set()

    def _deliver(self, outcome: Loaded | Exception) -> None:
        self._deliveries.append(outcome)
        self._wake.set()

    def _is_cut_off(self) -> bool:
        informers = self.pool.informers
        return bool(informers) and all(informer.trouble for informer in informers)

    def _take(self, outcome: Loaded | Exception) -> None:
        if self._failure:
            self._changed(self._desired)  # Nothing was compared while the failure lasted.
        self._failure = str(outcome) if isinstance(outcome, Exception) and is_cluster_fault(outcome) else None
        if isinstance(outcome, Loaded):
            self._switch_to(outcome)
        elif not self._failure:
            if self._loaded is None and not isinstance(outcome, ApiError):
                raise outcome  # If the very first load fails, the cause is most likely a wrong flag.
            self._record("", ObjectDiff(replace(_UNCHECKED, error=describe_error(outcome))))

    def _switch_to(self, loaded: Loaded) -> None:
        now = {item.object_id: item for item in loaded.resolved.selected}
        self.pool.cover(now.values())
        before, self._desired, self._loaded, self._differ = self._desired, now, loaded, None
        self._changed(
            [k for k, item in now.items() if k not in before or before[k].manifest.body != item.manifest.body]
        )
        self._routine.update(dict.fromkeys(now))
        for object_id in now.keys() - before.keys():
            # While its kind was unknown, an object's error may have been recorded without a namespace.
            self._latest.rename(object_id._replace(namespace=""), object_id)
        others: dict[ResultKey, ObjectResult] = {}
        prunable = (replace(item.result, source_name=item.source_name) for item in loaded.pruning.candidates)
        for result in (*loaded.resolved.rows, *prunable, *loaded.pruning.errors):
            if isinstance(result, ObjectResult):
                others.setdefault(self._key(result), result)
        for key, result in others.items():
            self._record(key, ObjectDiff(result))
        for key, result in list(self._latest.results.items()):
            is_unknown = result.status == "prune" and loaded.pruning.errors
            if key not in now and key not in others and not is_unknown:
                self._emit(self._latest.drop(key))
        for note in (*notes_of(loaded.sets), *loaded.pruning.notes):
            self._note(note)

    def _key(self, result: ObjectResult) -> ResultKey:
        if not result.name:
            return result.source.file if result.source else result.source_name
        object_id = id_of_result(result)
        # For a kind that is not known, it is also not known whether the default namespace applies.
        placed = object_id._replace(namespace=object_id.namespace or self._cluster.default_namespace)
        return placed if placed in self._latest.results else object_id

    def _compare_some(self) -> None:
        if self._loaded is None or not (self._urgent or self._routine):
            return
        if self._urgent or self._differ is None:
            # A new Differ reads autoscalers, namespaces and Helm releases afresh, and an edit needs their latest state.
            self._differ = Differ(self._cluster, self._loaded.options, self._loaded.resolved.inputs)
        end = time.monotonic() + _ROUND_SECONDS
        while time.monotonic() < end and (queue := self._urgent or self._routine):
            with self._lock:
                del queue[object_id := next(iter(queue))]
                self._routine.pop(object_id, None)
                desired, informer = self._desired.get(object_id), self.pool.informer_of.get(object_id)
                is_behind = informer and not informer.is_current
            # A skipped object is queued again when its informer is current, or when the failure is over.
            if desired is None or self._failure or is_behind:
                continue
            if queue is self._urgent and object_id.group_kind in _AFFECT_OTHERS and object_id in self._latest.results:
                self._loader.resync_within(_RETRY_SECONDS)
            if diff := self._diff(self._differ, desired, informer.live[object_id] if informer else None):
                diff = diff._replace(result=replace(diff.result, source_name=desired.source_name))
                self._record(object_id, *explained([diff], self._loaded.sets))

    def _diff(self, differ: Differ, desired: Desired, live: ReadResult) -> ObjectDiff | None:
        self.checks += 1
        if isinstance(live, Exception):
            return ObjectDiff(error_result(desired.manifest, desired.object_id.namespace, live))
        try:
            diff = differ.diff(desired, live)
        except Unreachable as error:
            self._failure = str(error)
            self._loader.resync_within()
            return None
        except Exception as error:
            if is_cluster_fault(error):
                self._loader.resync_within(_RETRY_SECONDS)
            return ObjectDiff(error_result(desired.manifest, desired.object_id.namespace, error))
        if diff.dry_run_forbidden:
            self._note(ADMISSION_NOT_CHECKED)
        return diff

    def _report_visibility(self) -> None:
        """Emits `lost`, `restored` and `ready`, and notes which collections are polled."""
        informers = self.pool.informers
        trouble = next(filter(None, (informer.trouble for informer in informers)), self._failure)
        if trouble and not self._is_lost:
            self._is_lost = True
            self._emit(Event("lost", message=trouble))
        with self._lock:
            if trouble or self._urgent or self._loaded is None or not all(item.is_current for item in informers):
                return
        for informer in (informer for informer in informers if informer.mode == "polling"):
            resource, namespace, _ = informer.collection
            where = f" in {namespace}" if namespace else ""
            self._note(f"{resource.plural}{where} are read every {POLL_SECONDS:g} s, since {informer.why_polling}")
        if self._is_lost or not self._is_ready:
            if self._is_lost:
                self._loader.resync_within()  # The server may have come back in another version.
            event: EventType = "restored" if self._is_ready else "ready"
            self._is_lost, self._is_ready = False, True
            counts = count(Plan(objects=tuple(self._latest.results.values())))
            self._emit(Event(event, message=count_line(counts, Paint(colour=False))))
        if self.health().is_good:
            now = time.monotonic()
            self.last_good = time.time() - (now - min((informer.heard for informer in informers), default=now))

    def _record(self, key: ResultKey, diff: ObjectDiff) -> None:
        if self._loaded and (secrets := self._loaded.resolved.secrets):
            diff = diff._replace(result=secrets.result(diff.result))
        if event := self._latest.update(key, diff):
            self._emit(event)

    def _note(self, message: str) -> None:
        if message not in self._notes:
            self._notes.add(message)
            self._emit(Event("note", message=message))

    def _emit(self, event: Event) -> None:
        self.events[event.type] += 1
        if self._loaded and (secrets := self._loaded.resolved.secrets):
            event = event._replace(message=secrets.message(event.message))
        self._tell(event)
