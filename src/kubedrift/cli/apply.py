"""Show the differences, ask, and make the cluster match the manifests. `kubedrift undo` takes it back.

Exits with 0 once it has written all that it may, even if it lists differences that it leaves; 1 if the answer was no;
and 2 if it was refused, a write failed, or --wait found an object that is not ready.
"""

import argparse
from dataclasses import replace
from functools import partial

from kubedrift.apply.changeset import changeset, may_need_transfer
from kubedrift.apply.review import limited_to, read_review
from kubedrift.cli.connection_flags import connection_from, duration
from kubedrift.cli.diff_flags import (
    add_diff_flags,
    add_selection_flags,
    diff_options_from,
    selection_from,
    sources_from,
)
from kubedrift.cli.output import add_output_flags
from kubedrift.cli.switches import add_switch, reword
from kubedrift.cli.writing import add_consent_flags, apply_options_from, run_apply
from kubedrift.cluster.identity import cluster_id
from kubedrift.cluster.live import connect
from kubedrift.errors import KubedriftError
from kubedrift.plan.planner import plan
from kubedrift.report.progress import progress_bar
from kubedrift.sources.manifest_set import reads_stdin

EXAMPLES = {
    "apply -R -f deploy": "Show the differences, ask, and write",
    "apply -R -f deploy --only drift --object Deployment/api": "Revert the hand edits of one object",
    "apply -R -f deploy --yes --wait": "Deploy from a job, and wait until the workloads are ready",
}
_SECONDS_TO_WAIT = 300
_HELM_IS_BEHIND = (
    "Helm's record of the release is now behind the cluster, and `helm rollback` would not undo this; "
    "`helm upgrade` with the same chart and values brings it up to date"
)


def configure(parser: argparse.ArgumentParser) -> None:
    group = add_consent_flags(parser)
    group.add_argument("--only", choices=["drift"], help="revert edits made in the cluster, and roll out nothing else")
    add_switch(
        group, "--server-side", help="leave the written fields to a server-side applier, even where none is seen"
    )
    group.add_argument(
        "--plan", metavar="REPORT", help="write only if this report of `diff -o json` shows every change"
    )
    add_switch(group, "--wait", help="wait until the written objects are ready, and prune only then")
    group.add_argument("--timeout", type=duration, metavar="TIME", help="how long --wait waits (default: 5m)")
    add_selection_flags(parser.add_argument_group("selection"))
    add_output_flags(parser)
    add_diff_flags(parser)
    helps = {
        "--engine": "server dry-runs every object, and auto (the default) those not proved clean; local means auto",
        "--field-manager": "the name to write as; it counts as a deploy tool (default: %(default)s)",
        "--prune": "delete objects that left the manifests, within the scope of -l, --applyset or the deploy tool",
    }
    reword(parser, helps)


def run(args: argparse.Namespace) -> int:
    connection, sources, options = connection_from(args), sources_from(args), diff_options_from(args)
    apply_options = apply_options_from(args)._replace(only_drift=args.only == "drift", server_side=args.server_side)
    if apply_options.only_drift and options.prune:
        raise KubedriftError("--only drift rolls out no manifest change, and --prune is one; use one of them")
    if args.timeout is not None and not args.wait:
        raise KubedriftError("--timeout limits --wait, which is not given; --request-timeout limits each request")
    review = None if args.plan is None else read_review(args.plan)
    options = replace(options, overwrite_held=args.force_conflicts, selection=selection_from(args))
    if options.engine == "local":
        options = replace(options, engine="auto")  # The plan must show each write as admission will store it.
    with connect(connection) as cluster:
        if review:
            review.check_cluster(cluster_id(cluster))
        with progress_bar() as progress:
            keep_live = partial(may_need_transfer, options.field_manager)
            loading = partial(progress, noun="sources")
            planned = plan(sources, cluster, options, progress=progress, loading=loading, keep_live=keep_live)
        if planned.pruning.is_guess:
            raise KubedriftError(
                "apply --prune needs a scope, so that it deletes only what is yours; give -l or --applyset"
            )
        changes = changeset(planned, apply_options, cluster)
        return run_apply(
            limited_to(review, changes, cluster) if review else changes,
            cluster,
            args,
            stdin_is_taken=reads_stdin(sources),
            wait=(_SECONDS_TO_WAIT if args.timeout is None else args.timeout) if args.wait else None,
            note_if_written=_HELM_IS_BEHIND
            if (args.chart or any(args.helmfile)) and not apply_options.only_drift
            else None,
        )
