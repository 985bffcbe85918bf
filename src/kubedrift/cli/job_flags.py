"""The flags that say what to compare and how, shared by the commands that make a Plan."""

import argparse

from kubedrift.cli.connection_flags import add_connection_flags, connection_from, start_request_log
from kubedrift.cli.switches import add_switch
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.load import split_inputs
from kubedrift.plan.job import Job

_VALIDATION = {"strict": "strict", "true": "strict", "warn": "warn", "ignore": "ignore", "false": "ignore"}


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("manifests")
    add = group.add_argument
    add(
        "-f",
        "--filename",
        action="append",
        default=[],
        metavar="PATH",
        help="a file, folder or URL, or - for standard input; repeat it or use commas",
    )
    add_switch(group, "-R", "--recursive", help="read folders within folders too")
    add("-l", "--selector", metavar="LABELS", help="only the objects with these labels, such as app=shop")


def add_job_flags(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser)
    group = parser.add_argument_group("comparison")
    add = group.add_argument
    add("--ignore", action="append", default=[], metavar="PATH", help="a field to leave out; repeatable")
    add("--config", metavar="FILE", help="ignore rules and manager classes (default: the nearest .kubedrift.yaml)")
    add_switch(group, "--strict", help="count fields of unknown managers as changes")
    add(
        "--engine",
        choices=("auto", "server", "local"),
        default="auto",
        help="server dry-runs every object, local none, and auto those not proved clean (default: auto)",
    )
    add(
        "--validate",
        choices=_VALIDATION,
        nargs="?",
        const="strict",
        default="strict",
        metavar="MODE",
        help="an unknown field is an error (strict, the default), a note (warn) or dropped (ignore)",
    )
    add("--field-manager", default=OUR_MANAGER, metavar="NAME", help="the name to write as; it counts as a deploy tool")
    add("--concurrency", type=_positive, default=8, metavar="N", help="requests at a time (default: 8)")
    add_switch(group, "--show-secrets", help="print the values of Secrets")
    group = parser.add_argument_group("pruning")
    add_switch(group, "--prune", help="include objects that left the manifests, within the scope of -l or --applyset")
    group.add_argument("--applyset", metavar="[RESOURCE/]NAME", help="the ApplySet that the objects belong to")
    group.add_argument(
        "--prune-allowlist",
        action="append",
        default=[],
        metavar="GROUP/VERSION/KIND",
        help="only this kind; repeatable",
    )
    add_connection_flags(parser)


def job_from(args: argparse.Namespace) -> Job:
    """A flag that the command lacks has its default."""
    start_request_log(args)
    given = {name: getattr(args, name) for name in Job._fields if hasattr(args, name)}
    given |= {"files": split_inputs(args.filename), "connection": connection_from(args)}
    if "validate" in given:
        given["validate"] = _VALIDATION[given["validate"]]
    return Job(**given)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number of 1 or more")
    return int(text)
