"""Print the release of kubedrift."""

import argparse

from kubedrift.version import __version__

EXAMPLES = {"version": "The release, for a bug report", "--version": "The same"}


def configure(parser: argparse.ArgumentParser) -> None:
    """The command has no flags."""


def run(args: argparse.Namespace) -> int:
    print(f"kubedrift {__version__}")
    return 0
