"""Find drift in a namespace or a cluster, with no manifests, from the records that the cluster holds.

It compares each Helm release with its stored manifest and each applied object with its last-applied annotation, and
looks for the objects that Flux and Argo CD list. On other objects it finds the fields that people own. It only reads.
Exits with 0 if it finds nothing, 1 if it does, and 2 if something could not be read.
"""

import argparse

from kubedrift.cli.connection_flags import add_connection_flags, connection_from
from kubedrift.cli.diff_flags import add_comparison_flags, comparison_options_from
from kubedrift.cli.output import add_output_flags, print_plan
from kubedrift.cli.switches import add_switch, reword
from kubedrift.cluster.live import connect
from kubedrift.report.progress import progress_bar
from kubedrift.report.wording import LAST_DEPLOY
from kubedrift.scan.kinds import ScanScope
from kubedrift.scan.scanner import scan

EXAMPLES = {
    "scan -A": "Find drift in the whole cluster",
    "scan -n shop --unmanaged": "One namespace, with the objects that people made by hand",
}


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to scan")
    add = group.add_argument
    add_switch(group, "-A", "--all-namespaces", help="every namespace, and the cluster-scoped kinds too")
    add("-l", "--selector", metavar="LABELS", help="only the objects with these labels, such as app=shop")
    add("--kind", action="append", default=[], help="only this kind, as Deployment or deployments.apps; repeatable")
    add("--skip-kind", action="append", default=[], metavar="KIND", help="leave this kind out; repeatable")
    add_switch(group, "--unmanaged", help="also list the objects that people made and no deploy tool manages")
    add_output_flags(parser)
    add_comparison_flags(parser)
    add_connection_flags(parser)
    parser.set_defaults(basis=LAST_DEPLOY)
    helps = {
        "--namespace": "the namespace to scan (default: the context's)",
        "--field-manager": "a manager that counts as a deploy tool",
        "--strict": "also list the fields of unknown managers",
        "--warnings-as-errors": argparse.SUPPRESS,  # The flag is about dry runs, and scan makes none.
    }
    reword(parser, helps)


def run(args: argparse.Namespace) -> int:
    options = comparison_options_from(args)
    with connect(connection_from(args)) as cluster, progress_bar() as progress:
        namespace = "" if args.all_namespaces else cluster.default_namespace
        kinds, skipped = _split_commas(args.kind), _split_commas(args.skip_kind)
        scope = ScanScope(namespace, options.selector, kinds, skipped, args.unmanaged)
        plan = scan(cluster, options, scope, progress)
    print_plan(plan, args)
    return plan.exit_status


def _split_commas(values: list[str]) -> list[str]:
    return [kind.strip() for value in values for kind in value.split(",")]
