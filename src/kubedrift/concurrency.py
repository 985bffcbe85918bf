"""Runs work on threads. Threads are used to overlap requests, not to compute faster."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar, TypeVarTuple, cast

from kubedrift.errors import KubedriftError

_T = TypeVar("_T")
_R = TypeVar("_R")
_Args = TypeVarTuple("_Args")


Progress = Callable[[int, int], None]
"""Is told how many items are done, and of how many. It may be called from several threads."""


def no_progress(done: int, total: int) -> None:
    """Ignores progress."""


class Tasks:
    """A thread pool whose tasks may add more tasks.

    Leaving the `with` block waits for all of them. The first exception ends the wait and cancels the tasks that have
    not begun, so that Ctrl-C or a lost connection stops a run at once.
    """

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(max(threads, 1))
        self._futures: deque[Future[Any]] = deque()

    def add(self, task: Callable[[*_Args], object], *args: *_Args) -> None:
        self._futures.append(self._pool.submit(task, *args))

    def next_result(self) -> Any:
        """Waits for the oldest task whose result has not been taken, and returns that result."""
        return self._futures.popleft().result()

    def __len__(self) -> int:
        return len(self._futures)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            while self._futures and not error_type:
                self.next_result()
        finally:
            self._pool.shutdown(wait=False, cancel_futures=True)


def parallel_map(
    function: Callable[[_T], _R], items: Iterable[_T], threads: int, *, ahead: int | None = None
) -> Iterator[_R]:
    """Works like `map`, on several threads. `ahead` limits how many results may wait in memory for the caller."""
    with Tasks(threads) as tasks:
        for item in items:
            tasks.add(function, item)
            if len(tasks) == ahead:
                yield tasks.next_result()
        while tasks:
            yield tasks.next_result()


class Once:
    """Fetches each key's value only once, however many threads ask for it.

    A failure is remembered too. Otherwise each of a thousand objects would wait through the same retries.
    """

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, Any] = {}

    def get(self, key: Hashable, fetch: Callable[[], _T]) -> _T:
        if key not in self._outcomes:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._outcomes:
                    try:
                        self._outcomes[key] = fetch()
                    except KubedriftError as error:
                        self._outcomes[key] = error
        outcome = self._outcomes[key]
        if isinstance(outcome, KubedriftError):
            raise outcome.with_traceback(None)
        return cast(_T, outcome)
