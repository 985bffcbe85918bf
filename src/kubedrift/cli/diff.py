"""Show how the cluster differs from the manifests.

Exits with 0 if nothing differs, 1 if something does, and 2 if something could not be checked.
"""

import argparse

from kubedrift.cli.job_flags import add_job_flags, job_from
from kubedrift.cli.output import add_output_flags, print_plan
from kubedrift.report.progress import progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    add_output_flags(parser)
    parser.add_argument(
        "--live",
        action="append",
        default=[],
        metavar="PATH",
        help="compare with a snapshot or saved `kubectl get -o yaml` output, in place of a cluster",
    )
    add_job_flags(parser)


def run(args: argparse.Namespace) -> int:
    job = job_from(args)
    with job.open() as reader, progress_bar() as progress:
        plan = job.draft(reader, progress).plan
    print_plan(plan, args)
    return plan.exit_status
