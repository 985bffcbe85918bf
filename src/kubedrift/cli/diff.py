"""Show how the cluster differs from the manifests.

Exits with 0 if nothing differs, 1 if something does, and 2 if something could not be checked.
"""

import argparse
import os
from dataclasses import replace
from functools import partial

from kubedrift.cli.connection_flags import connection_from
from kubedrift.cli.diff_flags import (
    add_diff_flags,
    add_selection_flags,
    diff_options_from,
    selection_from,
    source_flags_from,
    sources_from,
)
from kubedrift.cli.output import add_output_flags, print_plan
from kubedrift.cli.switches import add_switch
from kubedrift.errors import KubedriftError
from kubedrift.options import DiffOptions
from kubedrift.plan.clusters import open_cluster
from kubedrift.report.progress import progress_bar
from kubedrift.results import Plan

EXAMPLES = {
    "diff -R -f deploy": "Compare a folder of manifests with the current context",
    "diff -k overlays/prod --helm-release 'shop/*'": "A kustomization and Helm releases, in one report",
    "diff --flux clusters/prod --base main -o markdown": "What this branch will change, as a pull request comment",
}
_NO_MANAGED_FIELDS = "--show-managed-fields has no effect: each change names its manager, and --show-kept the others"


def configure(parser: argparse.ArgumentParser) -> None:
    add_output_flags(parser).add_argument(
        "--fail-on",
        choices=("any", "drift", "none"),
        default="any",
        help="which differences exit with 1 (default: any); drift is a change that the manifest does not explain",
    )
    group = parser.add_argument_group("what to compare with (default: the current context)")
    group.add_argument(
        "--live",
        action="append",
        default=[],
        metavar="PATH",
        help="a snapshot or saved `kubectl get -o yaml` output, in place of a cluster; repeatable",
    )
    group.add_argument(
        "--contexts",
        action="append",
        default=[],
        metavar="NAMES",
        help="these kubeconfig contexts, in parallel, as in staging,prod-*; repeatable",
    )
    group.add_argument("--base", metavar="REV", help="this Git revision too, to show what the change since it does")
    add_switch(group, "--offline", help="no cluster, but only the revision that --base names")
    add_selection_flags(parser.add_argument_group("selection"))
    add_diff_flags(parser)
    # These flags of kubectl diff are accepted and have no effect, since our comparison involves no merge.
    for flag in ("--server-side", "--force-conflicts", "--show-managed-fields"):
        add_switch(parser, flag)


def run(args: argparse.Namespace) -> int:
    if args.contexts:
        from kubedrift.cli.fleet import fleet_from, print_fleet

        fleet = fleet_from(_options(args), args)
        print_fleet(fleet, args)
        return max(2 if each.plan is None else exit_status(each.plan, args) for each in fleet.clusters)
    plan = plan_from(args)
    if program := external_program(args):
        from kubedrift.cli.external_diff import show_in

        show_in(program, plan)
    else:
        print_plan(plan, args)
    return exit_status(plan, args)


def external_program(args: argparse.Namespace) -> str:
    return "" if args.output or args.stat else os.environ.get("KUBECTL_EXTERNAL_DIFF", "").strip()


def _options(args: argparse.Namespace) -> DiffOptions:
    options = replace(
        diff_options_from(args),
        selection=selection_from(args),
        identify_cluster=args.output == "json",
        base=args.base,
        offline=args.offline,
    )
    if args.warnings_as_errors and options.engine == "auto" and not (args.live or args.offline):
        return replace(options, engine="server")  # Only a dry run gets warnings, and auto sends none for clean objects.
    return options


def plan_from(args: argparse.Namespace) -> Plan:
    if args.contexts:
        raise KubedriftError("--contexts works only with `kubedrift diff` itself; here, name one with --context")
    sources, options = sources_from(args), _options(args)
    with open_cluster(connection_from(args), args.live, sources, options) as cluster, progress_bar() as progress:
        from kubedrift.plan import planner  # Importing it here overlaps with the login, which has begun.

        loading = partial(progress, noun="sources")
        flags = source_flags_from(args)
        result = planner.plan(sources, cluster, options, progress=progress, loading=loading, flags=flags).masked()
    return replace(result, notes=(*result.notes, _NO_MANAGED_FIELDS)) if args.show_managed_fields else result


def exit_status(plan: Plan, args: argparse.Namespace) -> int:
    if plan.exit_status != 1 or args.fail_on == "any":
        return plan.exit_status
    # A change of unknown cause may be a hand edit, so it fails `--fail-on drift` too.
    unexplained = any(change.cause != "manifest" for item in plan.objects for change in item.changes)
    # Against the record of a deploy, even a missing object is drift.
    differing = {item.source_name for item in plan.objects if item.status != "unchanged"}
    against_last_deploy = not differing.isdisjoint(plan.deployed_sources)
    return int(args.fail_on == "drift" and (unexplained or against_last_deploy))
