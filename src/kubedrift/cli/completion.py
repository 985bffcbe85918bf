"""Print a completion script for a shell."""

import argparse

from kubedrift.cli.main import build_parser, command_parsers

EXAMPLES = {
    "completion bash > ~/.local/share/bash-completion/completions/kubedrift": "Complete commands and flags in bash",
    "completion fish | source": "The same in the running fish shell",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), metavar="SHELL", help="bash, zsh or fish")


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = build_parser("kubedrift")
    by_metavar = {"FILE": shtab.FILE, "PATH": shtab.FILE, "DIR": shtab.DIRECTORY}
    for command in command_parsers(parser).values():
        for action in command._actions:
            if action.metavar in by_metavar and action.dest != "ignore":  # --ignore takes a field path, not a file.
                vars(action)["complete"] = by_metavar[str(action.metavar)]
    print(shtab.complete(parser, args.shell))
    return 0
