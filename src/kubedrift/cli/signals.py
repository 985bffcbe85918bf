"""Lets a command clean up when it is told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def signals_as_interrupt(*names: str) -> Iterator[None]:
    """Makes these signals raise KeyboardInterrupt. By default they end Python at once, and no `finally` block runs."""
    in_main_thread = threading.current_thread() is threading.main_thread()  # No other thread may set a handler.
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name) and in_main_thread]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
