"""Save the live objects of the manifests, with their schemas, for `kubedrift diff --live`.

Exits with 0, or with 2 if an object could not be read. The snapshot is then still written, and records that.
"""

import argparse
import sys
from pathlib import Path

from kubedrift.atomic_files import write_private
from kubedrift.cli.connection_flags import add_connection_flags, connection_from
from kubedrift.cli.diff_flags import add_input_flags, sources_from
from kubedrift.cli.switches import add_switch, reword
from kubedrift.cluster.live import connect
from kubedrift.errors import KubedriftError
from kubedrift.options import DiffOptions
from kubedrift.plan.snapshots import take_snapshot
from kubedrift.report.summary import render_summary
from kubedrift.report.terminal import use_colour
from kubedrift.report.wording import plural
from kubedrift.results import Plan
from kubedrift.saved.snapshot import dump_snapshot

EXAMPLES = {
    "snapshot -R -f deploy --output-file prod.json": "Save the live objects for `diff --live prod.json`",
    "snapshot -k overlays/prod --context prod > prod.json": "The same for a kustomization and another cluster",
}


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--output-file", metavar="FILE", default="-", help="write a file that only you can read (default: stdout)"
    )
    add_switch(group, "--show-secrets", help="save the values of Secrets too")
    add_input_flags(parser).add_argument(
        "--config", metavar="FILE", help="the file that lists the sources (default: the nearest .kubedrift.yaml)"
    )
    add_connection_flags(parser)
    reword(parser, {"--warnings-as-errors": argparse.SUPPRESS})  # The flag is about dry runs, and snapshot makes none.


def run(args: argparse.Namespace) -> int:
    selector = (args.selector or "").strip()
    options = DiffOptions(namespace=args.namespace, selector=selector, show_secrets=args.show_secrets)
    with connect(connection_from(args)) as cluster:
        snapshot, errors = take_snapshot(sources_from(args), cluster, options)
    if args.output_file == "-":
        sys.stdout.write(dump_snapshot(snapshot))
    else:
        try:
            write_private(Path(args.output_file), dump_snapshot(snapshot))
        except OSError as error:
            raise KubedriftError(f"cannot write {args.output_file}: {error.strerror}") from None
    if errors:
        sys.stderr.write(render_summary(Plan(objects=tuple(errors)), colour=use_colour(sys.stderr)))
    secrets = "with" if snapshot.has_secret_values else "without"
    print(f"saved {plural(len(snapshot.objects), 'object')}, {secrets} Secret values", file=sys.stderr)
    return 2 if errors else 0
