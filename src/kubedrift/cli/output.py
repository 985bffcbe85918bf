"""Prints a Plan: the report to stdout, and notes and the summary to stderr."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable

from kubedrift.cli.switches import add_switch
from kubedrift.report.summary import render_summary
from kubedrift.report.terminal import defuse, use_colour
from kubedrift.report.wording import MANIFESTS, Basis
from kubedrift.results import Plan


def _basis(args: argparse.Namespace) -> Basis:
    """Returns the wording for what the cluster is compared with: the manifests, unless the command sets `basis`."""
    return getattr(args, "basis", MANIFESTS)


def _text(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.text import render_text

    width = shutil.get_terminal_size((120, 24)).columns
    return render_text(plan, colour=use_colour(sys.stdout), show_kept=args.show_kept, width=width, basis=_basis(args))


def _json(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.json_report import render_json

    return render_json(plan, show_kept=args.show_kept)


def _unified(plan: Plan, _: argparse.Namespace) -> str:
    from kubedrift.report.unified import render_unified

    patch = render_unified(plan, colour=use_colour(sys.stdout))
    # Escaping workflow commands alters the lines of a patch, so it is done only on GitHub Actions.
    return defuse(patch) if os.environ.get("GITHUB_ACTIONS") else patch


def _markdown(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.markdown import render_markdown

    return render_markdown(plan, show_kept=args.show_kept, basis=_basis(args))


def _github(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.github import render_annotations

    return render_annotations(plan, os.environ.get("GITHUB_WORKSPACE") or ".", _basis(args))


def _html(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.html.rendering import render_html

    return render_html(plan, show_kept=args.show_kept, basis=_basis(args))


FORMATS: dict[str, Callable[[Plan, argparse.Namespace], str]] = {
    "text": _text,
    "json": _json,
    "unified": _unified,
    "markdown": _markdown,
    "github": _github,
    "html": _html,
}


def add_output_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds `--output` and `--show-kept`, and returns their group so that a command can add more flags to it."""
    group = parser.add_argument_group("output")
    formats = f"one of {', '.join(FORMATS)} (default: text)"
    group.add_argument("-o", "--output", choices=FORMATS, metavar="FORMAT", help=formats)
    add_switch(group, "--show-kept", help="list every live field that was left alone, and why")
    return group


def print_plan(plan: Plan, args: argparse.Namespace) -> None:
    sys.stdout.write(FORMATS[args.output or "text"](plan, args))
    print_summary(plan)


def print_summary(plan: Plan) -> None:
    """Prints the notes and the summary to stderr, after everything that was written to stdout."""
    sys.stdout.flush()
    sys.stderr.write(render_summary(plan, colour=use_colour(sys.stderr)))
