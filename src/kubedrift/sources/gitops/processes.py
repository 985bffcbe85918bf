"""Runs a program on untrusted input: it cannot prompt, and is ended with its children if it takes too long."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

from kubedrift.errors import KubedriftError


def run_limited(
    name: str, command: Sequence[str], seconds: float, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Returns the program's exit status and output. Raises KubedriftError if it cannot start or does not end."""
    pipe = subprocess.PIPE
    try:
        # In a session of its own, a program has no terminal on which to ask for a password.
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        )
    except OSError as error:
        raise KubedriftError(f"{name} cannot be run: {error.strerror}") from None
    with process:
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise KubedriftError(f"{name} did not finish in {seconds:g} seconds, and was ended") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
