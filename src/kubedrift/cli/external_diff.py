"""KUBECTL_EXTERNAL_DIFF: shows a Plan in the user's own diff program."""

import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kubedrift.atomic_files import write_private
from kubedrift.cli.output import print_summary
from kubedrift.errors import KubedriftError
from kubedrift.report.unified import differing_files
from kubedrift.results import Plan
from kubedrift.yamlio.writer import dump

_KUBECTL_PASSES = re.compile(r"[a-zA-Z0-9=-]+")


def show_in(command: str, plan: Plan) -> None:
    """The program only displays: many exit with 0 whatever they find, so the Plan keeps the verdict."""
    program, *words = (word for word in command.split(" ") if word)
    flags = [word for word in words if _KUBECTL_PASSES.fullmatch(word)]
    if dropped := [word for word in words if word not in flags]:
        note = f"KUBECTL_EXTERNAL_DIFF: dropped {' '.join(dropped)}, as kubectl does; use a script to pass that"
        plan = replace(plan, notes=(*plan.notes, note))
    try:
        if files := differing_files(plan):
            with _stopping_as_interrupt(), tempfile.TemporaryDirectory(prefix="kubedrift-") as folder:
                live, merged = Path(folder, "LIVE"), Path(folder, "MERGED")
                live.mkdir(0o700)
                merged.mkdir(0o700)
                for name, item in files.items():
                    for side, body in ((live, item.live), (merged, item.desired)):
                        write_private(side / name, "" if body is None else dump(body))
                _run([program, str(live), str(merged), *flags])  # The folders come first, as with kubectl.
    finally:
        print_summary(plan)


def _run(command: list[str]) -> None:
    try:
        # `which` finds Windows' .cmd files, such as the one that starts VS Code.
        status = subprocess.run([shutil.which(command[0]) or command[0], *command[1:]]).returncode
    except OSError as error:
        raise KubedriftError(f"cannot run {command[0]}, from KUBECTL_EXTERNAL_DIFF: {error.strerror}") from None
    if status not in (0, 1):
        # Not "exit status N": Tanka drops such lines from stderr.
        ending = f"status {status}" if status > 0 else f"signal {-status}"
        raise KubedriftError(f"{command[0]}, from KUBECTL_EXTERNAL_DIFF, failed with {ending}")


@contextmanager
def _stopping_as_interrupt() -> Iterator[None]:
    """By default these signals end Python at once, which would leave the folders behind."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
