"""Prints a Plan: the report to stdout, and notes and the summary to stderr."""

import argparse
import shutil
import sys
from collections.abc import Callable

from kubedrift.cli.switches import add_switch
from kubedrift.plan.results import Plan
from kubedrift.report.summary import render_summary
from kubedrift.report.terminal import use_colour


def _text(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.text import render_text

    width = shutil.get_terminal_size((120, 24)).columns
    return render_text(plan, colour=use_colour(sys.stdout), show_kept=args.show_kept, width=width)


def _json(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.json_report import render_json

    return render_json(plan, show_kept=args.show_kept)


def _unified(plan: Plan, _: argparse.Namespace) -> str:
    from kubedrift.report.unified import render_unified

    return render_unified(plan, colour=use_colour(sys.stdout))


FORMATS: dict[str, Callable[[Plan, argparse.Namespace], str]] = {"text": _text, "json": _json, "unified": _unified}


def add_output_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("-o", "--output", choices=FORMATS, help="the report's format (default: text)")
    add_switch(group, "--show-kept", help="list every live field that was left alone, and why")


def print_plan(plan: Plan, args: argparse.Namespace) -> None:
    sys.stdout.write(FORMATS[args.output or "text"](plan, args))
    sys.stdout.flush()
    sys.stderr.write(render_summary(plan, colour=use_colour(sys.stderr)))
