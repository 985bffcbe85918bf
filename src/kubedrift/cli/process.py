"""The installed programs. A whole run can be shorter than Python's housekeeping around it, so that is cut short."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

# A run builds trees, which hold no cycles. Python's default of 700 has it search them again and again.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def kubedrift() -> NoReturn:
    _run("main", "main")


def kubectl_drift() -> NoReturn:
    _run("main", "plugin_main")


def kubedrift_kubectl() -> NoReturn:
    _run("stand_in", "main")


def _run(module: str, function: str) -> NoReturn:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    status = getattr(import_module(f"kubedrift.cli.{module}"), function)()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):  # Closed, which the command has already dealt with.
            stream.flush()
    # Neither frees each object, nor waits for requests whose answers no longer matter.
    os._exit(status)
