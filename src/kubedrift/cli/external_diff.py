"""KUBECTL_EXTERNAL_DIFF: shows a Plan in the user's own diff program."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from kubedrift.atomic_files import write_private
from kubedrift.cli.output import print_summary
from kubedrift.cli.signals import signals_as_interrupt
from kubedrift.errors import KubedriftError
from kubedrift.report.unified import differing_files
from kubedrift.results import Plan
from kubedrift.yamlio.writer import dump

_KUBECTL_PASSES = re.compile(r"[a-zA-Z0-9=-]+")


def show_in(command: str, plan: Plan) -> None:
    """Runs the program on two folders. Its exit status is not passed on, since many exit with 0 in any case."""
    program, *words = (word for word in command.split(" ") if word)
    flags = [word for word in words if _KUBECTL_PASSES.fullmatch(word)]
    if dropped := [word for word in words if word not in flags]:
        note = f"KUBECTL_EXTERNAL_DIFF: dropped {' '.join(dropped)}, as kubectl does; use a script to pass that"
        plan = replace(plan, notes=(*plan.notes, note))
    try:
        if files := differing_files(plan):
            with signals_as_interrupt("SIGTERM", "SIGHUP"), tempfile.TemporaryDirectory(prefix="kubedrift-") as folder:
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
        # The words "exit status" are avoided, because Tanka drops lines that have them from stderr.
        ending = f"status {status}" if status > 0 else f"signal {-status}"
        raise KubedriftError(f"{command[0]}, from KUBECTL_EXTERNAL_DIFF, failed with {ending}")
