"""Show a command's examples and flags. The topic `connection` lists all of kubectl's flags that work here."""

import argparse

from kubedrift.cli.connection_flags import add_connection_flags
from kubedrift.cli.help_layout import FullHelpFormatter
from kubedrift.cli.main import COMMANDS, build_parser, command_parsers

EXAMPLES = {"help diff": "How diff is used", "help connection": "The flags that choose a cluster and a user"}


def configure(parser: argparse.ArgumentParser) -> None:
    topics = (*COMMANDS, "connection")
    parser.add_argument("topic", nargs="?", choices=topics, metavar="COMMAND", help="a command, or `connection`")


def run(args: argparse.Namespace) -> int:
    if args.topic == "connection":
        parser = argparse.ArgumentParser(usage=argparse.SUPPRESS, add_help=False, formatter_class=FullHelpFormatter)
        add_connection_flags(parser).description = None
    else:
        parser = build_parser(args.program, [args.topic] if args.topic else [])
        parser = command_parsers(parser).get(args.topic, parser)
    parser.print_help()
    return 0
