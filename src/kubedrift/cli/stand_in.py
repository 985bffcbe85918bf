"""`kubedrift-kubectl`, for TANKA_KUBECTL_PATH. It runs `diff` and `apply` itself, and passes the rest to kubectl."""

import os
import shutil
import signal
import subprocess
import sys
import zlib
from pathlib import Path

from kubedrift.cli.main import dispatch, guarded, parse
from kubedrift.cli.switches import with_defaults
from kubedrift.errors import KubedriftError

_PROGRAM = "kubedrift-kubectl"
# These subcommands of `kubectl apply` are passed to kubectl.
_APPLY_SUBCOMMANDS = ("edit-last-applied", "set-last-applied", "view-last-applied")


def main() -> int:
    return guarded(lambda: _run(sys.argv[1:]))


def _run(arguments: list[str]) -> int:
    verb, *flags = arguments or [""]
    if verb not in ("diff", "apply") or (flags and flags[0] in _APPLY_SUBCOMMANDS):
        return _run_kubectl(arguments)
    return _diff(flags) if verb == "diff" else _apply(flags)


def _diff(flags: list[str]) -> int:
    """Runs `kubedrift diff` with kubectl's flags, and prints the result in a form that Tanka can show."""
    from kubedrift.cli import diff
    from kubedrift.cli.output import FORMATS, print_summary

    chosen = os.environ.get("KUBEDRIFT_KUBECTL_OUTPUT")
    if chosen not in (None, "", "text", "unified"):
        # The other formats either print something for a clean diff, or print nothing that Tanka could show.
        raise KubedriftError("KUBEDRIFT_KUBECTL_OUTPUT must be text or unified")
    args = parse(_PROGRAM, ["diff", *([f"--output={chosen}"] if chosen else []), *flags])
    if args.filename == ["-"] and not sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        return 0  # Tanka leaves out the objects that it diffs itself, and calls kubectl even if none remain.
    if args.output or diff.external_program(args):
        return diff.run(args)
    plan = diff.plan_from(args)
    # Tanka expects a patch, and treats empty output as clean. If the patch is empty, the text report is printed, since
    # it can show what a patch cannot.
    sys.stdout.write(FORMATS["unified"](plan, args) or FORMATS["text"](plan, args))
    print_summary(plan)
    return diff.exit_status(plan, args)


def _apply(flags: list[str]) -> int:
    """Runs `kubedrift apply` with kubectl's flags, where `--force` means `--recreate`."""
    # Tanka has already asked the user to confirm. A --field-manager among the given flags overrides this one.
    defaults = ["--yes", "--field-manager=tanka"]
    if os.environ.get("KUBEDRIFT_KUBECTL_ALLOW_DATA_LOSS") in ("1", "true"):
        defaults.append("--allow-data-loss")
    given = [flag.replace("--force", "--recreate") if flag.partition("=")[0] == "--force" else flag for flag in flags]
    return dispatch(_PROGRAM, ["apply", *with_defaults(defaults, given)])


# This variable lists the programs already tried as kubectl. One of them may be a copy of this program, or a script that
# calls it, and skipping those prevents an endless loop.
_TRIED_VARIABLE = "_KUBEDRIFT_KUBECTL_TRIED"


def _run_kubectl(arguments: list[str]) -> int:
    """Runs the real kubectl with the same arguments. Except on Windows, it replaces this process."""
    # The list of tried programs applies only to the same arguments, because a kubectl plugin may itself call kubectl.
    call = str(zlib.crc32(ascii(arguments).encode()))
    earlier_call, *tried = os.environ.get(_TRIED_VARIABLE, "").split(os.pathsep)
    tried = tried if earlier_call == call else []
    kubectl = _find_kubectl({os.path.realpath(path) for path in (sys.argv[0], *tried)})
    environment = {**os.environ, _TRIED_VARIABLE: os.pathsep.join([call, *tried, kubectl])}
    try:
        if sys.platform == "win32":  # On Windows, exec does not wait for the new program.
            return subprocess.call([kubectl, *arguments], env=environment)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores SIGPIPE, and kubectl would inherit that.
        os.execve(kubectl, [kubectl, *arguments], environment)
    except OSError as error:
        raise KubedriftError(f"cannot run {kubectl}: {error.strerror}") from None


def _find_kubectl(excluded: set[str]) -> str:
    """Returns the path of kubectl, or of KUBEDRIFT_KUBECTL_PATH, skipping programs whose real path is in `excluded`."""
    named = os.environ.get("KUBEDRIFT_KUBECTL_PATH")
    for folder in filter(None, os.get_exec_path()):
        found = shutil.which(named or "kubectl", path=folder)
        if found and os.path.realpath(found) not in excluded:
            return str(Path(found).absolute())
    if named:
        raise KubedriftError(f"KUBEDRIFT_KUBECTL_PATH must name the real kubectl, and {named} is not it")
    raise KubedriftError("the real kubectl is not on PATH; install it, or name it in KUBEDRIFT_KUBECTL_PATH")
