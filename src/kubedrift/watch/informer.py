"""An informer, which keeps an up-to-date copy of some live objects of one kind in memory."""

from __future__ import annotations

import hashlib
import json
import random
import threading
import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from kubedrift.cluster import watching
from kubedrift.cluster.errors import ApiError, TransportError
from kubedrift.cluster.interface import ReadResult, read_all
from kubedrift.cluster.live import LiveCluster
from kubedrift.compare.views import comparable
from kubedrift.errors import describe_error
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import ObjectId, annotations_of, id_of

POLL_SECONDS = 10.0
_INITIAL_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 5.0
_MIN_WATCH_SECONDS = 0.5
_REFUSAL_CODES = (400, 403, 404, 405)
# A server that is starting up can briefly refuse a watch that it allowed before. A watch that has worked is therefore
# retried this many times before the informer gives it up.
_REFUSAL_RETRIES = 4


class Shared(NamedTuple):
    """What all the informers of one run share."""

    cluster: LiveCluster
    watches: threading.Semaphore  # This limits how many watches are open at once.
    reads: threading.Semaphore  # This limits how many lists and polls run at once.
    changed: Callable[[Iterable[ObjectId]], None]  # This is called with the objects that need a new diff.
    lock: threading.RLock  # Under this lock, an informer becomes current and queues its objects in one step.


class Informer:
    """Keeps `live` up to date for the objects in `members`, on a thread of its own.

    It watches the collection if that is permitted and `--max-watches` is not reached, and otherwise polls. If a watch
    across all namespaces is refused, it stops in the mode "too wide", so that the pool can start one informer for each
    namespace.
    """

    def __init__(self, shared: Shared, collection: watching.Collection, members: frozenset[ObjectId]) -> None:
        self._shared, self._client = shared, shared.cluster.client
        self.collection, self.members = collection, members
        self.live: dict[ObjectId, ReadResult] = {}
        self.mode: Literal["starting", "watching", "polling", "too wide"] = "starting"
        self.why_polling = ""
        self.heard = time.monotonic()  # The time of the latest watch event or poll.
        self._digests: dict[ObjectId, object] = {}
        self._failure: str | None = None
        self._refusals = 0
        self._backoff = _INITIAL_BACKOFF_SECONDS
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def trouble(self) -> str | None:
        """Returns why `live` may be out of date, or None. A long silence counts, even if no request has failed."""
        timeout = self._client.timeout + (POLL_SECONDS if self.mode == "polling" else 1)
        if self._failure is None and time.monotonic() - self.heard > timeout:
            return f"no word from {self._shared.cluster.server} for {timeout:g} s"
        return self._failure

    @property
    def is_current(self) -> bool:
        """Tells whether `live` is up to date."""
        return self.mode in ("watching", "polling") and self.trouble is None

    def stop(self) -> None:
        """Asks the thread to stop. An open watch stays open until its next event, or until the server ends it."""
        self._stopped.set()

    def _run(self) -> None:
        """Watches or polls until the informer is stopped, with a growing pause between attempts."""
        while not self._stopped.is_set():
            try:
                self._watch_or_poll()
            except TransportError as error:
                # The idle connections are probably dead too, and trying each one would cost a timeout.
                self._client.close()
                self._failure = f"cannot reach {self._shared.cluster.server}: {error}"
            except Exception as error:
                self._failure = describe_error(error)
            longest = _MAX_BACKOFF_SECONDS if self._failure else POLL_SECONDS
            self._stopped.wait(min(self._backoff, longest) * random.uniform(0.8, 1))
            self._backoff = min(2 * self._backoff, POLL_SECONDS)

    def _watch_or_poll(self) -> None:
        """Watches until the watch fails. If no watch is available or permitted, polls once instead."""
        if not self._shared.watches.acquire(blocking=False):
            self._poll("--max-watches is reached")
            return
        try:
            self._list_and_watch()
            return
        except ApiError as error:
            self._refusals += error.code in _REFUSAL_CODES
            if error.code not in _REFUSAL_CODES or (self.mode == "watching" and self._refusals <= _REFUSAL_RETRIES):
                raise
            refusal = error
        finally:
            self._shared.watches.release()
        if self.collection.resource.namespaced and not self.collection.namespace:
            self.mode = "too wide"
            self.stop()
            self._shared.changed(())
        else:
            self._poll(f"a watch is refused with HTTP {refusal.code}")

    def _list_and_watch(self) -> None:
        """Lists the collection, and then watches it from the list's resourceVersion.

        A watch that was open and then broke is resumed. Any other failure leads to a new list, because the server may
        have come back with older data.
        """
        version = self._list()
        while not self._stopped.is_set():
            began, is_open = time.monotonic(), False
            try:
                for event in watching.watch(self._client, self.collection, version):
                    if self._stopped.is_set():
                        return
                    version, is_open = event.version, True
                    self._handle_event(event)
            except TransportError as error:
                if error.failure != "broken" or not is_open:
                    raise
            except ApiError as error:
                if error.code != watching.GONE:
                    raise
                version = self._list()
            self._stopped.wait(began + _MIN_WATCH_SECONDS - time.monotonic())

    def _list(self) -> str:
        """Lists the collection, stores the members, and returns the list's resourceVersion."""
        found: dict[ObjectId, ReadResult] = dict.fromkeys(self.members)
        version = ""
        with self._shared.reads:
            for page in watching.listing(self._client, self.collection):
                version = page.version
                found.update((object_id, item) for item in page.items if (object_id := id_of(item)) in found)
        self._store(found)
        return version

    def _handle_event(self, event: watching.WatchEvent) -> None:
        if event.body and (object_id := id_of(event.body)) in self.members:
            self._store({object_id: None if event.deleted else event.body})
        self._refusals, self._backoff = 0, _INITIAL_BACKOFF_SECONDS
        self._mark_current("watching")

    def _poll(self, why: str) -> None:
        """Reads every member once. `why` tells the user why the collection is not watched."""
        with self._shared.reads:
            self._store(dict(read_all(self._shared.cluster, ((self.collection.resource, m) for m in self.members))))
        self.why_polling = why
        self._mark_current("polling")

    def _store(self, found: dict[ObjectId, ReadResult]) -> None:
        """Stores the objects in `live`, and reports those that changed in a way that can affect their diff."""
        self.live.update(found)
        digests = {object_id: _digest(live) for object_id, live in found.items()}
        changed = [object_id for object_id, digest in digests.items() if self._digests.get(object_id) != digest]
        self._digests.update(digests)
        if changed:
            self._shared.changed(changed)

    def _mark_current(self, mode: Literal["watching", "polling"]) -> None:
        """Records that the server has just answered, so that `live` counts as up to date."""
        with self._shared.lock:
            was_current = self.is_current
            self.heard, self._failure, self.mode = time.monotonic(), None, mode
            if not was_current:  # No member was diffed while the informer was out of date.
                self._shared.changed(self.members)


def _digest(live: ReadResult) -> object:
    """Hashes the parts of an object that its diff depends on, so that a write to `status` triggers no new diff."""
    if not isinstance(live, dict):
        return str(live)
    metadata = live["metadata"]
    owners = [
        (entry.get("manager"), entry.get("operation"), {**(entry.get("fieldsV1") or {}), "f:status": None})
        for entry in metadata.get("managedFields") or ()
        if entry.get("subresource") != "status"
    ]
    last_applied = annotations_of(live).get(LAST_APPLIED)
    compared = comparable(live), owners, last_applied, metadata.get("deletionTimestamp")
    return hashlib.sha256(json.dumps(compared, sort_keys=True).encode()).digest()
