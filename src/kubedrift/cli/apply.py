"""Show the differences, ask, and make the cluster match the manifests. `kubedrift undo` takes it back.

Exits with 0 once that is done, 1 if the answer was no, and 2 if it was refused or a write failed.
"""

import argparse

from kubedrift.apply.agenda import EarlierWrites, agenda_for
from kubedrift.cli.carry_out import add_consent_flags, carry_out, policy_from
from kubedrift.cli.job_flags import add_job_flags, job_from
from kubedrift.cli.output import add_output_flags
from kubedrift.cli.switches import add_switch, reword
from kubedrift.errors import KubedriftError
from kubedrift.report.progress import progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    group = add_consent_flags(parser)
    group.add_argument("--only", choices=["drift"], help="revert edits made in the cluster, and roll out nothing else")
    add_switch(group, "--force-conflicts", help="also overwrite values that a controller or autoscaler holds")
    add_switch(
        group, "--server-side", help="leave the written fields to a server-side applier, even where none is seen"
    )
    add_output_flags(parser)
    add_job_flags(parser)
    helps = {
        "--engine": "server dry-runs every object, and auto (the default) those not proved clean; local means auto",
        "--field-manager": "the name to write as; it counts as a deploy tool (default: %(default)s)",
        "--prune": "delete objects that left the manifests, within the scope of -l, --applyset, Helm, kpt or Tanka",
    }
    reword(parser, helps)


def run(args: argparse.Namespace) -> int:
    job, policy = job_from(args), policy_from(args)._replace(only_drift=args.only == "drift")
    if policy.only_drift and job.prune:
        raise KubedriftError("--only drift rolls out no manifest change, and --prune is one; use one of them")
    if job.engine == "local":
        job = job._replace(engine="auto")  # What is written must be shown as admission will store it.
    earlier = EarlierWrites(job.field_manager)
    with job.open() as reader:
        with progress_bar() as progress:
            draft = job.draft(reader, progress, earlier)
        if draft.pruning.is_guess:
            raise KubedriftError(
                "apply --prune needs a scope, so that it deletes only what is yours; give -l or --applyset"
            )
        return carry_out("apply", draft, agenda_for(draft, policy, earlier.found.values()), policy, args)
