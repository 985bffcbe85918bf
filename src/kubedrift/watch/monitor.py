"""Serves Prometheus metrics and the health endpoints. Both are computed for each request."""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from kubedrift.errors import KubedriftError
from kubedrift.results import Status
from kubedrift.watch.events import EventType
from kubedrift.watch.watcher import Watcher

# /livez fails if the main loop has not finished a round for this long.
_HUNG_SECONDS = 300


class _WatcherMetrics(Collector):
    """Collects the watcher's metrics. No label holds an object's name, so the number of series is fixed."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def collect(self) -> Iterator[Metric]:
        watcher = self._watcher
        counts, sees_cluster = watcher.health()
        objects = GaugeMetricFamily("kubedrift_objects", "Objects by status.", labels=["status"])
        for status in get_args(Status):
            objects.add_metric([status], getattr(counts, status))
        informers = GaugeMetricFamily("kubedrift_collections", "Collections by how they are followed.", labels=["mode"])
        for mode in ("watching", "polling"):
            informers.add_metric(
                [mode], sum(informer.mode == mode and informer.is_current for informer in watcher.pool.informers)
            )
        events = CounterMetricFamily("kubedrift_events", "Events printed, by type.", labels=["type"])
        for event in get_args(EventType):
            events.add_metric([event], watcher.events[event])
        yield from (objects, informers, events)
        gauges = {
            "drifted_objects": ("Changed objects that were edited in the cluster.", counts.drifted),
            "unverified_objects": ("Objects with something that only a dry run could verify.", counts.unverified),
            "cluster_visible": ("1 while every object's live form is current.", sees_cluster),
            "last_success_timestamp_seconds": ("When every object was last known to be checked.", watcher.last_good),
        }
        yield from (GaugeMetricFamily(f"kubedrift_{name}", *gauge) for name, gauge in gauges.items())
        errors = watcher.events["error"] + watcher.events["lost"]
        yield CounterMetricFamily("kubedrift_errors", "Times that something could not be checked.", errors)
        yield CounterMetricFamily("kubedrift_checks", "Comparisons of one object.", watcher.checks)


class Monitor(ThreadingHTTPServer):
    """The HTTP server for /metrics, /healthz and /livez. It starts serving on its own thread when it is created."""

    allow_reuse_address = sys.platform != "win32"  # On Windows, this option would allow binding a port that is in use.

    def __init__(self, address: tuple[str, int], watcher: Watcher) -> None:
        host, port = address
        everywhere = not host and socket.has_dualstack_ipv6()
        self.address_family = socket.AF_INET6 if everywhere or ":" in host else socket.AF_INET
        self.watcher, self.registry = watcher, CollectorRegistry()
        self.registry.register(_WatcherMetrics(watcher))
        ProcessCollector(registry=self.registry)
        try:
            super().__init__(address, _RequestHandler)
        except OSError as error:
            raise KubedriftError(f"cannot listen on {host}:{port}: {error.strerror}; see --listen") from None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def server_bind(self) -> None:
        """Binds the socket. An IPv6 socket accepts IPv4 connections too."""
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        TCPServer.server_bind(self)  # HTTPServer.server_bind would wait for a reverse DNS lookup of the address.

    def handle_error(self, *_: object) -> None:
        """Ignores a failed request, such as one from a scraper that disconnects early."""


class _RequestHandler(BaseHTTPRequestHandler):
    server: Monitor
    timeout = 10

    def do_GET(self) -> None:
        watcher, route = self.server.watcher, self.path.partition("?")[0]
        if route == "/metrics":
            encode, content_type = choose_encoder(self.headers.get("Accept", ""))
            self._reply(200, encode(self.server.registry), content_type)
        elif route == "/healthz":
            health = watcher.health()
            fault = b"not everything can be checked\n" if health.sees_cluster else b"the cluster cannot be seen\n"
            self._reply(*((200, b"ok\n") if health.is_good else (503, fault)))
        elif route == "/livez":
            is_hung = time.monotonic() - watcher.last_round > _HUNG_SECONDS
            self._reply(*((503, b"hung\n") if is_hung else (200, b"running\n")))
        else:
            self._reply(404, b"the routes are /metrics, /healthz and /livez\n")

    def _reply(self, status: int, body: bytes, content_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Logs nothing, because a line for each probe would make the events hard to find."""
