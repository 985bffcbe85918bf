"""Shows a progress bar on long runs. Short runs neither show it nor import rich."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from kubedrift.report.terminal import is_terminal

if TYPE_CHECKING:
    from rich.progress import Progress


@contextmanager
def progress_bar(*, stream: TextIO | None = None, delay: float = 1.0) -> Iterator[Callable[..., None]]:
    """Yields `advance(done, total, noun="objects")`, which any thread may call.

    The bar appears after `delay` seconds, and is erased when the block ends.
    """
    stream = stream or sys.stderr
    if not is_terminal(stream):
        yield lambda done, total, noun="": None
        return
    bar = _Bar(stream)
    timer = threading.Timer(delay, bar.allow)
    timer.daemon = True
    timer.start()
    try:
        yield bar.advance
    finally:
        timer.cancel()
        bar.close()


class _Bar:
    """A progress bar that appears once `allow` has been called and a first count has arrived."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()
        self._allowed = False
        self._closed = False
        self._counts: tuple[int, int, str] | None = None
        self._display: Progress | None = None

    def allow(self) -> None:
        with self._lock:
            self._allowed = True
            self._show()

    def advance(self, done: int, total: int, noun: str = "objects") -> None:
        with self._lock:
            self._counts = done, total, noun
            self._show()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._display is not None:
                self._display.stop()

    def _show(self) -> None:
        # Until the first count, a credential plugin may be prompting on this terminal.
        if self._closed or not self._allowed or self._counts is None:
            return
        if self._display is None:
            self._display = _new_display(self._stream)
        done, total, noun = self._counts
        self._display.update(self._display.task_ids[0], completed=done, total=total, description=noun)
        self._display.start()


def _new_display(stream: TextIO) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    display = Progress(
        BarColumn(),
        MofNCompleteColumn(),
        "{task.description}",
        console=Console(file=stream),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.add_task("")
    return display
