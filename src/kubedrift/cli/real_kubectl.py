"""Hands a command line to the real kubectl, even where the stand-in is on PATH under that name."""

import os
import shutil
import signal
import sys
import zlib
from pathlib import Path

from kubedrift.errors import KubedriftError

# A copy of the stand-in, or a script around it, cannot be told from kubectl until it has led back here.
_TRIED = "_KUBEDRIFT_KUBECTL_TRIED"


def hand_over(arguments: list[str]) -> int:
    # The record holds for this command line alone: a plugin that kubectl runs may call kubectl in turn.
    call = str(zlib.crc32(ascii(arguments).encode()))
    earlier_call, *tried = os.environ.get(_TRIED, "").split(os.pathsep)
    tried = tried if earlier_call == call else []
    kubectl = _find({os.path.realpath(path) for path in (sys.argv[0], *tried)})
    environment = {**os.environ, _TRIED: os.pathsep.join([call, *tried, kubectl])}
    try:
        if sys.platform == "win32":  # There, exec does not wait.
            import subprocess

            return subprocess.call([kubectl, *arguments], env=environment)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and kubectl would inherit that.
        os.execve(kubectl, [kubectl, *arguments], environment)
    except OSError as error:
        raise KubedriftError(f"cannot run {kubectl}: {error.strerror}") from None


def _find(ourselves: set[str]) -> str:
    named = os.environ.get("KUBEDRIFT_KUBECTL_PATH")
    for folder in filter(None, os.get_exec_path()):
        found = shutil.which(named or "kubectl", path=folder)
        if found and os.path.realpath(found) not in ourselves:
            return str(Path(found).absolute())
    if named:
        raise KubedriftError(f"KUBEDRIFT_KUBECTL_PATH must name the real kubectl, and {named} is not it")
    raise KubedriftError("the real kubectl is not on PATH; install it, or name it in KUBEDRIFT_KUBECTL_PATH")
