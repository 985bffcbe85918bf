"""Keep comparing the cluster with the manifests, and print a line whenever the answer changes.

Sends only GET requests, unless --engine asks for dry runs. Runs until it is stopped: SIGTERM ends it
with status 0, and Ctrl-C with 130.
"""

import argparse
import gc
import os
import signal
import sys
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NoReturn

from kubedrift.cli.connection_flags import connection_from, duration
from kubedrift.cli.diff_flags import add_diff_flags, diff_options_from, sources_from
from kubedrift.cli.main import INTERRUPTED
from kubedrift.cli.switches import reword
from kubedrift.cluster.live import connect
from kubedrift.errors import KubedriftError
from kubedrift.manifests.load import split_inputs
from kubedrift.report.terminal import use_colour
from kubedrift.watch.events import Event, as_json, as_text
from kubedrift.watch.file_states import with_volumes_pinned
from kubedrift.watch.loader import WatchedInput
from kubedrift.watch.watcher import Watcher

EXAMPLES = {
    "watch -R -f deploy": "Print a line whenever an object drifts or recovers",
    "watch --flux clusters/prod -o json --listen :9847": "Log events as JSON, and serve metrics to Prometheus",
}
_REQUEST_TIMEOUT = 30.0  # Also how long a dead connection can go unnoticed.
_SHORTEST_TIMEOUT = 2.0


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("watching").add_argument
    formats = "text (the default), or json: one document a line"
    add("-o", "--output", choices=("text", "json"), default="text", metavar="FORMAT", help=formats)
    add(
        "--listen",
        type=_address,
        default="127.0.0.1:9847",
        metavar="[HOST]:PORT",
        help="where to serve /metrics, /healthz and /livez, or off; no host means all (default: %(default)s)",
    )
    add(
        "--resync",
        type=duration,
        default="1m",
        metavar="TIME",
        help="how often to read again what is not watched, such as URLs, schemas and autoscalers (default: 1m)",
    )
    add(
        "--max-watches",
        type=int,
        default=64,
        metavar="N",
        help="the most open watches; the rest is polled (default: 64)",
    )
    add_diff_flags(parser)
    parser.set_defaults(engine="local")
    helps = {
        "--engine": "local sends only GETs; auto and server send dry runs, as in diff (default: local)",
    }
    reword(parser, helps)


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(10_000)  # The other commands rarely collect garbage because they end soon, but this one runs on.
    signal.signal(signal.SIGTERM, lambda *_: _leave(0))
    signal.signal(signal.SIGINT, lambda *_: _leave(INTERRUPTED))
    connection, files = connection_from(args), split_inputs(args.filename)
    timeout = connection.request_timeout or _REQUEST_TIMEOUT
    if timeout < _SHORTEST_TIMEOUT or args.resync < 1 or args.max_watches < 0:
        raise KubedriftError("watch needs at least --request-timeout 2s, --resync 1s and --max-watches 0")
    select_sources = partial(sources_from, args, with_volumes_pinned(files) if args.recursive else files)
    select_sources()  # Wrong flags are reported before the kubeconfig is read.
    cluster = connect(replace(connection, request_timeout=timeout))
    colour = use_colour(sys.stdout)

    def tell(event: Event) -> None:
        now = datetime.now(UTC)
        line = as_json(event, cluster.name, now) if args.output == "json" else as_text(event, now, colour=colour)
        sys.stdout.write(f"{line}\n")
        sys.stdout.flush()

    watched = WatchedInput(select_sources, lambda: diff_options_from(args), args.config, args.resync)
    watcher = Watcher(watched, cluster, tell, max_watches=args.max_watches, concurrency=args.concurrency)
    if args.listen:
        from kubedrift.watch.monitor import Monitor

        tell(Event("note", message=f"serving {Monitor(args.listen, watcher).url}/metrics"))
    watcher.run()


def _leave(status: int) -> NoReturn:
    """Exits at once. There is nothing to save, and a normal exit would wait for the threads with open watches."""
    os._exit(status)


def _address(text: str) -> tuple[str, int] | None:
    if text == "off":
        return None
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError("expected HOST:PORT, :PORT or off")
    return host.strip("[]"), int(port)
