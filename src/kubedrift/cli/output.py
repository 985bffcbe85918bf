"""Prints a Plan: the report to stdout, and notes and the summary to stderr."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable

from kubedrift.cli.switches import add_switch
from kubedrift.report.ordering import differs
from kubedrift.report.summary import render_summary
from kubedrift.report.terminal import defuse, use_colour
from kubedrift.report.wording import MANIFESTS, REVISION, Basis, Detail
from kubedrift.results import Fleet, Plan


def basis_from(args: argparse.Namespace) -> Basis:
    """Returns the wording for what the cluster is compared with: the manifests, unless the command sets `basis`."""
    return REVISION if getattr(args, "offline", False) else getattr(args, "basis", MANIFESTS)


def detail_from(args: argparse.Namespace) -> Detail:
    """Returns how much a report shows."""
    return "stat" if getattr(args, "stat", False) else "full" if getattr(args, "full", False) else "folded"


def _text(plan: Plan, args: argparse.Namespace) -> str:
    if not plan.exit_status and not args.show_kept and not plan.removed and not any(map(differs, plan.objects)):
        return ""  # A clean run need not load the renderer.
    from kubedrift.report.text import render_text

    colour, width = use_colour(sys.stdout), shutil.get_terminal_size((120, 24)).columns
    return render_text(
        plan, colour=colour, show_kept=args.show_kept, width=width, basis=basis_from(args), detail=detail_from(args)
    )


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

    return render_markdown(plan, show_kept=args.show_kept, basis=basis_from(args), detail=detail_from(args))


def _github(plan: Plan, args: argparse.Namespace) -> str:
    from kubedrift.report.github import render_annotations

    return render_annotations(plan, os.environ.get("GITHUB_WORKSPACE") or ".", basis_from(args), detail_from(args))


def html_report(found: Plan | Fleet, args: argparse.Namespace) -> str:
    """Returns the page for one cluster or many."""
    from kubedrift.cli.command_line import shareable_command
    from kubedrift.report.html.rendering import render_html

    return render_html(
        found,
        show_kept=args.show_kept,
        basis=basis_from(args),
        detail=detail_from(args),
        command=shareable_command(*args.command_line) if "command_line" in args else "",
        shows_secrets=getattr(args, "show_secrets", False),
    )


FORMATS: dict[str, Callable[[Plan, argparse.Namespace], str]] = {
    "text": _text,
    "json": _json,
    "unified": _unified,
    "markdown": _markdown,
    "github": _github,
    "html": html_report,
}


def add_output_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the flags that shape the report, and returns their group so that a command can add more flags to it."""
    group = parser.add_argument_group("output")
    formats = f"one of {', '.join(FORMATS)} (default: text)"
    group.add_argument("-o", "--output", choices=FORMATS, metavar="FORMAT", help=formats)
    add_switch(group, "--stat", help="one line for each object that differs, without its changes (text and markdown)")
    add_switch(group, "--full", help="fold nothing: every change under its own object, and the content of new objects")
    add_switch(group, "--show-kept", help="list every live field that was left alone, and why")
    return group


def print_plan(plan: Plan, args: argparse.Namespace) -> None:
    sys.stdout.write(FORMATS[args.output or "text"](plan, args))
    note_unused_stat(args)
    print_summary(plan, basis_from(args))


def note_unused_stat(args: argparse.Namespace) -> None:
    """Says so on stderr if `--stat` was given with a format that has no such form."""
    if detail_from(args) == "stat" and args.output not in (None, "text", "markdown"):
        sys.stdout.flush()
        print(f"note: --stat has no effect on -o {args.output}", file=sys.stderr)


def print_summary(plan: Plan, basis: Basis = MANIFESTS) -> None:
    """Prints the notes and the summary to stderr, after everything that was written to stdout."""
    sys.stdout.flush()
    sys.stderr.write(render_summary(plan, colour=use_colour(sys.stderr), basis=basis))
