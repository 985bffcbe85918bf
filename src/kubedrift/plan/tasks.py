"""Work that runs in parallel and may add more work."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVarTuple

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Args = TypeVarTuple("Args")


class Tasks:
    """Leaving the `with` block waits for all of them. The first exception ends the wait, and drops those not begun."""

    def __init__(self, threads: int) -> None:
        self._pool: ThreadPoolExecutor | None = None
        self._futures: list[Future[None]] = []
        if threads > 1:  # Else the caller's own thread will do, and a short run is spared the import.
            from concurrent import futures

            self._pool = futures.ThreadPoolExecutor(threads)

    def add(self, task: Callable[[*Args], None], *args: *Args) -> None:
        if self._pool:
            self._futures.append(self._pool.submit(task, *args))
        else:
            task(*args)

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            for future in () if error_type else self._futures:  # A task adds to the list before it ends.
                future.result()
        finally:
            if self._pool:
                self._pool.shutdown(wait=False, cancel_futures=True)
