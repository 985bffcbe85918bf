"""The entry points, which pick the command, run it, and turn every failure into one line and an exit status."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module

from kubedrift.cli.help_layout import HelpFormatter, example_lines
from kubedrift.cli.switches import LastValue, dropped_value_notes, normalize_arguments
from kubedrift.errors import KubedriftError, describe_bug
from kubedrift.report.terminal import defuse, escape
from kubedrift.version import __version__

COULD_NOT_CHECK = 2
INTERRUPTED = 130

# Each command is a module of this package, with `EXAMPLES`, `configure(parser)`, and a `run(args)` that returns the
# exit status.
COMMANDS = {
    "diff": "show how the cluster differs from the manifests",
    "apply": "make the cluster match the manifests",
    "undo": "restore what an apply changed",
    "watch": "keep comparing, and serve metrics",
    "adopt": "write edits made in the cluster back into the manifests",
    "scan": "list the hand edits in a cluster; needs no manifests",
    "render": "print the objects that diff would compare",
    "snapshot": "save the live objects, to diff with no cluster",
    "demo": "show a diff of a bundled example; needs no cluster",
    "completion": "print a completion script for bash, zsh or fish",
    "schema": "print the JSON Schema of a report or of the configuration",
    "help": "show a command's examples and flags",
    "version": "print the release",
}
_OPERANDS = {"undo": "[BACKUP] [flags]", "completion": "SHELL", "schema": "NAME", "help": "[COMMAND]", "version": ""}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs `kubedrift`, and returns its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    return guarded(lambda: dispatch("kubedrift", arguments))


def plugin_main(argv: Sequence[str] | None = None) -> int:
    """Runs `kubectl drift ARGS`, which means `kubedrift diff ARGS` unless ARGS start with a command."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    # Together with other flags, --version is a Helm chart's version. Printing kubedrift's own version there would exit
    # with 0, which looks like a clean diff.
    if not arguments or (arguments[0] not in COMMANDS and arguments != ["--version"]):
        arguments.insert(0, "diff")
    return guarded(lambda: dispatch("kubectl drift", arguments))


def build_parser(program: str, commands: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """Builds the argument parser. Every command is listed, but only those in `commands` are imported and get flags."""
    parser = argparse.ArgumentParser(
        prog=program,
        description="Every real difference between Kubernetes manifests and a cluster, and nothing else.",
        usage="%(prog)s COMMAND [flags]",
        epilog=f"Start with `{program} scan -A`, or `{program} demo`. `{program} help COMMAND` has examples.",
        formatter_class=HelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"kubedrift {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog=program)
    for name, summary in COMMANDS.items():
        usage = f"%(prog)s {_OPERANDS.get(name, '[flags]')}"
        subparser = subparsers.add_parser(
            name, help=summary, usage=usage, formatter_class=HelpFormatter, allow_abbrev=False
        )
        if name in commands:
            subparser.register("action", None, LastValue)
            command = import_module(f"kubedrift.cli.{name}")
            subparser.description = f"{example_lines(program, command.EXAMPLES)}\n\n{command.__doc__}"
            subparser.set_defaults(run=command.run, program=program)
            command.configure(subparser)
    return parser


def command_parsers(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    """Returns the subparser of each command, by the command's name."""
    return next(action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction))


def parse(program: str, arguments: list[str]) -> argparse.Namespace:
    """Parses a command line. Raises KubedriftError for an unknown flag or an unexpected argument."""
    parser = build_parser(program, arguments[:1])
    if arguments and arguments[0] not in COMMANDS and arguments[0] not in parser._option_string_actions:
        raise KubedriftError(_not_a_command(program, arguments[0]))
    if arguments and arguments[0] in COMMANDS:
        arguments = [arguments[0], *normalize_arguments(command_parsers(parser)[arguments[0]], arguments[1:])]
    args, extras = parser.parse_known_args(arguments)
    if extras:
        # The error shows only the flag's name, because a misspelt --token would otherwise reveal its value.
        flag = extras[0].partition("=")[0]
        hint = "; name manifests with -f" if "kustomize" in args else ""
        fault = f"unknown flag {flag}" if flag.startswith("-") else f"unexpected {flag!r}{hint}"
        raise KubedriftError(f"{fault} (see {program} {arguments[0]} --help)")
    for note in dropped_value_notes(args):
        print(f"note: {note}", file=sys.stderr)
    args.command_line = command_parsers(parser)[arguments[0]], arguments[1:]  # The HTML report names its command.
    return args


def _not_a_command(program: str, word: str) -> str:
    if word.startswith("-"):
        return f"a command comes first, as in `{program} diff -f deploy` (see {program} help)"
    from difflib import get_close_matches

    guess = "".join(f"; did you mean {name}?" for name in get_close_matches(word, COMMANDS, 1))
    return f"unknown command {word!r}{guess} (see {program} help)"


def dispatch(program: str, arguments: list[str]) -> int:
    """Parses a command line, runs its command, and returns the exit status."""
    if not arguments:
        build_parser(program, ()).print_help()
        return COULD_NOT_CHECK  # A script whose arguments expanded to nothing must not pass for a clean diff.
    args = parse(program, arguments)
    return int(args.run(args))


def guarded(run: Callable[[], int]) -> int:
    """Sets up the standard streams, calls `run`, and turns any failure into an error line and an exit status."""
    if sys.stderr is None:  # The caller closed stderr, so notes and errors are discarded.
        sys.stderr = io.StringIO()
    if sys.stdout is None:
        return _fail("standard output is closed")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Reports are UTF-8 in every locale, as manifests are. Lines end in LF on Windows too, because CRLF would
            # make a patch invalid.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        status = run()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        # Python flushes stdout at exit, which would fail again unless stdout points at the null device.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return COULD_NOT_CHECK
    except KubedriftError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or describe_bug(error))
    except Exception as error:
        # An uncaught exception would exit with 1, which callers would read as "differences found".
        return _fail(describe_bug(error))
    return status


def _fail(message: str, status: int = COULD_NOT_CHECK) -> int:
    """Prints an error line, and returns `status`."""
    with suppress(OSError):  # If stderr cannot be written, the exit status still reports the failure.
        print(defuse(f"error: {escape(message)}"), file=sys.stderr)
    return status
