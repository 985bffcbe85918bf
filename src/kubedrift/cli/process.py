"""The installed programs. They skip most garbage collection and Python's shutdown, which can outlast a short run."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

# Parsed objects have no reference cycles. At the default threshold of 700, Python would scan them repeatedly for
# nothing.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def kubedrift() -> NoReturn:
    _run("main", "main")


def kubectl_drift() -> NoReturn:
    _run("main", "plugin_main")


def kubedrift_kubectl() -> NoReturn:
    _run("stand_in", "main")


def _run(module: str, function: str) -> NoReturn:
    """Calls `function` in a module of this package, and ends the process with the status that it returns."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    status = getattr(import_module(f"kubedrift.cli.{module}"), function)()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):  # The command has already handled a closed stream.
            stream.flush()
    # Unlike a normal exit, this does not free every object or wait for requests that are still in flight.
    os._exit(status)
