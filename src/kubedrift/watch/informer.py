"""Keeps the live form of some objects of one kind in memory, on a thread of its own."""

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
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0
_SHORTEST_WATCH = 0.5
_REFUSALS = (400, 403, 404, 405)
# A server that is starting refuses for a moment what it allowed before.
_REFUSALS_DOUBTED = 4


class Shared(NamedTuple):
    cluster: LiveCluster
    watches: threading.Semaphore
    reads: threading.Semaphore
    changed: Callable[[Iterable[ObjectId]], None]
    lock: threading.RLock  # A feed becomes current and names its objects in one step.


class Informer:
    """Watches if it may and a connection is free, and otherwise polls."""

    def __init__(self, shared: Shared, collection: watching.Collection, members: frozenset[ObjectId]) -> None:
        self._shared, self._client = shared, shared.cluster.client
        self.collection, self.members = collection, members
        self.live: dict[ObjectId, ReadResult] = {}
        self.mode: Literal["starting", "watching", "polling", "too wide"] = "starting"
        self.why_polling = ""
        self.heard = time.monotonic()
        self._digests: dict[ObjectId, object] = {}
        self._failure: str | None = None
        self._refusals = 0
        self._pause = _FIRST_PAUSE
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def trouble(self) -> str | None:
        """Why `live` may be out of date. Silence counts, whatever the thread is stuck in."""
        patience = self._client.timeout + (POLL_SECONDS if self.mode == "polling" else 1)
        if self._failure is None and time.monotonic() - self.heard > patience:
            return f"no word from {self._shared.cluster.server} for {patience:g} s"
        return self._failure

    @property
    def is_current(self) -> bool:
        return self.mode in ("watching", "polling") and self.trouble is None

    def stop(self) -> None:
        """An open watch lasts until its next event, or until the server ends it."""
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._watch_or_poll()
            except TransportError as error:
                self._client.close()  # The idle connections are as likely dead, and each would cost a time-out.
                self._failure = f"cannot reach {self._shared.cluster.server}: {error}"
            except Exception as error:
                self._failure = describe_error(error)
            longest = _LONGEST_PAUSE if self._failure else POLL_SECONDS
            self._stopped.wait(min(self._pause, longest) * random.uniform(0.8, 1))
            self._pause = min(2 * self._pause, POLL_SECONDS)

    def _watch_or_poll(self) -> None:
        if not self._shared.watches.acquire(blocking=False):
            self._poll("--max-watches is reached")
            return
        try:
            self._follow()
            return
        except ApiError as error:
            self._refusals += error.code in _REFUSALS
            if error.code not in _REFUSALS or (self.mode == "watching" and self._refusals <= _REFUSALS_DOUBTED):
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

    def _follow(self) -> None:
        """Any failure but one broken connection leads to a new list: the server may be back with older data."""
        version = self._list()
        while not self._stopped.is_set():
            began, is_open = time.monotonic(), False
            try:
                for notice in watching.watch(self._client, self.collection, version):
                    if self._stopped.is_set():
                        return
                    version, is_open = notice.version, True
                    self._take(notice)
            except TransportError as error:
                if error.failure != "broken" or not is_open:
                    raise
            except ApiError as error:
                if error.code != watching.GONE:
                    raise
                version = self._list()
            self._stopped.wait(began + _SHORTEST_WATCH - time.monotonic())

    def _list(self) -> str:
        found: dict[ObjectId, ReadResult] = dict.fromkeys(self.members)
        version = ""
        with self._shared.reads:
            for page in watching.listing(self._client, self.collection):
                version = page.version
                found.update((object_id, item) for item in page.items if (object_id := id_of(item)) in found)
        self._keep(found)
        return version

    def _take(self, notice: watching.WatchEvent) -> None:
        if notice.body and (object_id := id_of(notice.body)) in self.members:
            self._keep({object_id: None if notice.deleted else notice.body})
        self._refusals, self._pause = 0, _FIRST_PAUSE
        self._hear("watching")

    def _poll(self, why: str) -> None:
        with self._shared.reads:
            self._keep(dict(read_all(self._shared.cluster, ((self.collection.resource, m) for m in self.members))))
        self.why_polling = why
        self._hear("polling")

    def _keep(self, found: dict[ObjectId, ReadResult]) -> None:
        self.live.update(found)
        digests = {object_id: _digest(live) for object_id, live in found.items()}
        changed = [object_id for object_id, digest in digests.items() if self._digests.get(object_id) != digest]
        self._digests.update(digests)
        if changed:
            self._shared.changed(changed)

    def _hear(self, mode: Literal["watching", "polling"]) -> None:
        with self._shared.lock:
            was_current = self.is_current
            self.heard, self._failure, self.mode = time.monotonic(), None, mode
            if not was_current:  # None of them was judged in the meantime.
                self._shared.changed(self.members)


def _digest(live: ReadResult) -> object:
    """Of all that a verdict rests on, so that a write to `status` costs no comparison."""
    if not isinstance(live, dict):
        return str(live)
    metadata = live["metadata"]
    owners = [
        (entry.get("manager"), entry.get("operation"), {**(entry.get("fieldsV1") or {}), "f:status": None})
        for entry in metadata.get("managedFields") or ()
        if entry.get("subresource") != "status"
    ]
    record = annotations_of(live).get(LAST_APPLIED)
    essence = comparable(live), owners, record, metadata.get("deletionTimestamp")
    return hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).digest()
