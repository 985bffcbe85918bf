"""Runs `kubedrift diff --contexts`, which makes the same comparison on many clusters and prints one report."""

import argparse
import os
import shutil
import sys

from kubedrift.cli.connection_flags import connection_from
from kubedrift.cli.diff_flags import source_flags_from, sources_from
from kubedrift.cli.output import detail_from, html_report, note_unused_stat
from kubedrift.cluster.kubeconfig import context_names
from kubedrift.errors import KubedriftError
from kubedrift.options import DiffOptions
from kubedrift.plan.fleet import choose_contexts, plan_fleet
from kubedrift.report.fleet.text import FleetText
from kubedrift.report.json_report import render_fleet_json
from kubedrift.report.progress import progress_bar
from kubedrift.report.terminal import use_colour
from kubedrift.results import Fleet

_FORMATS = (None, "text", "json", "html")
# The flags that cannot be combined with --contexts, grouped by the reason that the error gives.
_ONE_CLUSTER_ONLY = {
    "it names one cluster": ("context", "cluster", "server"),
    "it stands in for one cluster": ("live",),
    "it uses no cluster": ("offline",),
    "one cluster's credential must not go to the others": (
        "token", "user", "username", "password", "client-certificate", "client-key",
    ),
    "each cluster has its own certificate": ("certificate-authority", "tls-server-name"),
}  # fmt: skip


def fleet_from(options: DiffOptions, args: argparse.Namespace) -> Fleet:
    """Checks that the flags suit `--contexts`, and compares the manifests with each selected cluster."""
    for reason, flags in _ONE_CLUSTER_ONLY.items():
        for flag in flags:
            if getattr(args, flag.replace("-", "_")):
                raise KubedriftError(f"--{flag} cannot go with --contexts: {reason}")
    if args.output not in _FORMATS:
        raise KubedriftError(f"-o {args.output} describes one cluster; with --contexts use text, json or html")
    connection = connection_from(args)
    contexts = choose_contexts(args.contexts, context_names(connection))
    with progress_bar() as progress:
        return plan_fleet(sources_from(args), options, connection, contexts, progress, source_flags_from(args))


def print_fleet(fleet: Fleet, args: argparse.Namespace) -> None:
    """Prints the report to stdout, and the summary to stderr."""
    text = FleetText(fleet, detail_from(args))
    if args.output == "json":
        report = render_fleet_json(fleet, show_kept=args.show_kept)
    elif args.output == "html":
        report = html_report(fleet, args)
    else:
        width = shutil.get_terminal_size((120, 24)).columns
        report = text.report(colour=use_colour(sys.stdout), show_kept=args.show_kept, width=width)
    sys.stdout.write(report)
    sys.stdout.flush()
    note_unused_stat(args)
    if not args.output and os.environ.get("KUBECTL_EXTERNAL_DIFF", "").strip():
        print("note: KUBECTL_EXTERNAL_DIFF compares with one cluster, so --contexts does not use it", file=sys.stderr)
    sys.stderr.write(text.summary(colour=use_colour(sys.stderr)))
