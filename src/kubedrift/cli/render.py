"""Print the objects that `kubedrift diff` would compare, as YAML with the values of Secrets masked.

Exits with 0, or with 2 if something could not be rendered. The rest is then still printed.
"""

import argparse
import os
import sys
from functools import partial

from kubedrift.cli.connection_flags import add_connection_flags, connection_from
from kubedrift.cli.diff_flags import add_input_flags, sources_from
from kubedrift.cli.switches import add_switch, reword
from kubedrift.options import DiffOptions
from kubedrift.plan.clusters import open_cluster
from kubedrift.plan.offline import render
from kubedrift.report.progress import progress_bar
from kubedrift.report.summary import message_lines
from kubedrift.report.terminal import Paint, defuse, escape, use_colour
from kubedrift.yamlio.writer import dump

EXAMPLES = {
    "render --flux clusters/prod --offline": "All that a Flux repository deploys, with no cluster",
    "render --argocd apps": "The objects of Argo CD's Applications",
}


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rendering")
    add_switch(group, "--offline", help="use no cluster, so no variables, values or releases come from one")
    add_switch(group, "--show-secrets", help="print the values of Secrets")
    add_input_flags(parser).add_argument(
        "--config", metavar="FILE", help="the file that lists the sources (default: the nearest .kubedrift.yaml)"
    )
    add_connection_flags(parser)
    reword(parser, {"--warnings-as-errors": argparse.SUPPRESS})  # The flag is about dry runs, and render makes none.


def run(args: argparse.Namespace) -> int:
    sources, selector = sources_from(args), (args.selector or "").strip()
    options = DiffOptions(
        namespace=args.namespace, selector=selector, show_secrets=args.show_secrets, offline=args.offline
    )
    with open_cluster(connection_from(args), (), sources, options) as cluster, progress_bar() as progress:
        rendered = render(sources, cluster, options, partial(progress, noun="sources"))
    text = "".join(
        f"---\n# Source: {escape(item.source_name)}\n{dump(item.desired)}" for item in rendered.objects if item.desired
    )
    # Escaping workflow commands alters the YAML, so it is done only on GitHub Actions.
    sys.stdout.write(defuse(text) if os.environ.get("GITHUB_ACTIONS") else text)
    sys.stdout.flush()
    sys.stderr.write(defuse("".join(f"{line}\n" for line in message_lines(rendered, Paint(use_colour(sys.stderr))))))
    return 2 if rendered.exit_status == 2 else 0
