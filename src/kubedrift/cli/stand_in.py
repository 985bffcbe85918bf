"""`kubedrift-kubectl`, for TANKA_KUBECTL_PATH: kubedrift answers `diff` and `apply`, and kubectl all the rest."""

import os
import shutil
import signal
import sys
import zlib
from pathlib import Path

from kubedrift.cli.main import dispatch, guarded, parse
from kubedrift.errors import KubedriftError

_PROGRAM = "kubedrift-kubectl"
_KUBECTLS_OWN = ("edit-last-applied", "set-last-applied", "view-last-applied")


def main() -> int:
    return guarded(lambda: _run(sys.argv[1:]))


def _run(arguments: list[str]) -> int:
    verb, *flags = arguments or [""]
    if verb not in ("diff", "apply") or (flags and flags[0] in _KUBECTLS_OWN):
        return hand_over(arguments)
    return _diff(flags) if verb == "diff" else _apply(flags)


def _diff(flags: list[str]) -> int:
    from kubedrift.cli import diff
    from kubedrift.cli.output import FORMATS, print_summary

    chosen = os.environ.get("KUBEDRIFT_KUBECTL_OUTPUT")
    if chosen not in (None, "", "text", "unified"):
        # The others print something when all is clean, or nothing that Tanka could show.
        raise KubedriftError("KUBEDRIFT_KUBECTL_OUTPUT must be text or unified")
    args = parse(_PROGRAM, ["diff", *([f"--output={chosen}"] if chosen else []), *flags])
    if args.filename == ["-"] and not sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        return 0  # Tanka keeps back the objects that it diffs itself, and calls even if that leaves none.
    if args.output or diff.external_program(args):
        return diff.run(args)
    plan = diff.plan_from(args)
    # Tanka colours and summarises a patch. It takes silence for "clean", so what no patch shows goes as text.
    sys.stdout.write(FORMATS["unified"](plan, args) or FORMATS["text"](plan, args))
    print_summary(plan)
    return diff.exit_status(plan, args)


def _apply(flags: list[str]) -> int:
    # Tanka has asked the user. A later --field-manager wins.
    ours = ["--yes", "--field-manager=tanka"]
    if os.environ.get("KUBEDRIFT_KUBECTL_ALLOW_DATA_LOSS") in ("1", "true"):
        ours.append("--allow-data-loss")
    theirs = [flag.replace("--force", "--recreate") if flag.partition("=")[0] == "--force" else flag for flag in flags]
    return dispatch(_PROGRAM, ["apply", *ours, *theirs])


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
