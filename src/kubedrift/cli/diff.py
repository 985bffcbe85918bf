"""Show how the cluster differs from the manifests.

Exits with 0 if nothing differs, 1 if something does, and 2 if something could not be checked.
"""

import argparse
import os
from dataclasses import replace

from kubedrift.cli.job_flags import add_job_flags, job_from
from kubedrift.cli.output import add_output_flags, print_plan
from kubedrift.cli.switches import add_switch
from kubedrift.errors import KubedriftError
from kubedrift.plan.job import Job
from kubedrift.report.progress import progress_bar
from kubedrift.results import Plan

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
    add_job_flags(parser)
    # kubectl diff's. The first two choose how to merge, and the comparison is the same whoever applies.
    for flag in ("--server-side", "--force-conflicts", "--show-managed-fields"):
        add_switch(parser, flag)


def run(args: argparse.Namespace) -> int:
    if args.contexts:
        from kubedrift.cli.fleet import fleet_from, print_fleet

        fleet = fleet_from(_job(args), args)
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
    return "" if args.output else os.environ.get("KUBECTL_EXTERNAL_DIFF", "").strip()


def _job(args: argparse.Namespace) -> Job:
    job = job_from(args)
    if args.warnings_as_errors and job.engine == "auto" and not job.live:
        job = job._replace(engine="server")  # Only a dry run draws a warning, and auto spares clean objects one.
    return job


def plan_from(args: argparse.Namespace) -> Plan:
    if args.contexts:
        raise KubedriftError("--contexts works only with `kubedrift diff` itself; here, name one with --context")
    job = _job(args)
    with job.open() as reader, progress_bar() as progress:
        plan = job.draft(reader, progress).plan
    return replace(plan, notes=(*plan.notes, _NO_MANAGED_FIELDS)) if args.show_managed_fields else plan


def exit_status(plan: Plan, args: argparse.Namespace) -> int:
    if plan.exit_status != 1 or args.fail_on == "any":
        return plan.exit_status
    # An unknown cause may be a hand edit, so it must not pass for none.
    unexplained = any(change.cause != "manifest" for item in plan.objects for change in item.changes)
    against_last_deploy = bool(args.helm_release and not args.chart)  # Then a missing object was deleted.
    return int(args.fail_on == "drift" and (unexplained or against_last_deploy))
