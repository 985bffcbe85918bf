"""A comparison as the user asked for it, on the command line or through the library."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from os import PathLike, fspath
from typing import TYPE_CHECKING, NamedTuple, get_args

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.interface import ClusterReader
from kubedrift.cluster.live import connect
from kubedrift.compare.ignore import IgnoreRule
from kubedrift.errors import KubedriftError
from kubedrift.fields.patterns import Pattern
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.model import Share, unshared
from kubedrift.manifests.selector import parse_selector
from kubedrift.plan.config import load_config
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.listeners import OnRead, Progress, unheard
from kubedrift.plan.prune.scope import parse_allowlist
from kubedrift.plan.settings import Engine, Settings, Validation
from kubedrift.plan.sources.choice import check_sources, read_inputs

if TYPE_CHECKING:
    from kubedrift.plan.planner import Draft


class Job(NamedTuple):
    files: Sequence[str | PathLike[str]] = ()
    recursive: bool = False
    selector: str | None = None
    connection: Connection = Connection()
    config: str | PathLike[str] | None = None
    ignore: Sequence[str] = ()
    engine: Engine = "auto"
    validate: Validation = "strict"
    strict: bool = False
    show_secrets: bool = False
    field_manager: str = OUR_MANAGER
    concurrency: int = 8
    live: Sequence[str | PathLike[str]] = ()
    prune: bool = False
    prune_allowlist: Sequence[str] = ()
    applyset: str | None = None
    kustomize: str | PathLike[str] | None = None
    kustomize_flags: Sequence[str] = ()
    helm_release: str | None = None
    chart: str | PathLike[str] | None = None
    helm_flags: Sequence[str] = ()
    share: Share = unshared  # For input that the jobs on several clusters read once between them.
    warnings_as_errors: bool = False

    def settings(self) -> Settings:
        for name, value, choices in (("engine", self.engine, Engine), ("validate", self.validate, Validation)):
            if value not in get_args(choices):
                raise KubedriftError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
        config = load_config(None if self.config is None else fspath(self.config))
        rules = tuple(IgnoreRule(path=Pattern(path)) for path in self.ignore)
        return Settings(
            config=config._replace(ignore=config.ignore + rules),
            engine=self.engine,
            # With Helm, -n names the release's namespace, and a chart may put objects in others.
            namespace=None if self.helm_release else self.connection.namespace,
            selector=parse_selector(self.selector) if self.selector else None,
            validate=self.validate,
            strict=self.strict,
            show_secrets=self.show_secrets,
            field_manager=self.field_manager,
            concurrency=self.concurrency,
            warnings_as_errors=self.warnings_as_errors,
            prune=self.prune,
            prune_allowlist=parse_allowlist(self.prune_allowlist),
        )

    def inputs(self, cluster: ClusterReader) -> Inputs:
        return read_inputs(self, cluster)

    def open(self) -> AbstractContextManager[ClusterReader]:
        if not self.live:
            return connect(self.connection)
        if self.engine == "server":
            raise KubedriftError("--engine server needs a cluster, and --live stands in for one")
        if "-" in self.live and "-" in self.files:
            raise KubedriftError("standard input can hold the manifests or the live objects, not both")
        from kubedrift.saved.cluster import SavedCluster

        saved = SavedCluster([fspath(path) for path in self.live], self.connection.namespace)
        if self.prune and saved.snapshots:
            raise KubedriftError("--prune needs a cluster: a snapshot holds only the objects of its manifests")
        return saved

    def draft(self, cluster: ClusterReader, progress: Progress = unheard, on_read: OnRead = unheard) -> "Draft":
        settings = self.settings()
        check_sources(self)
        # Logging in and connecting take as long as loading the engine and the manifests, and need no processor.
        threading.Thread(target=_say_hello, args=(cluster,), daemon=True).start()
        from kubedrift.plan.planner import draft_plan

        inputs = self.inputs(cluster)
        if inputs.manifests:
            cluster.minor_version()  # Waits for that first request, so that a failed login is tried only once.
        draft = draft_plan(inputs, cluster, settings, progress, on_read)
        for review in inputs.reviews:
            draft = review(draft)
        if any(finding.result.status == "create" for finding in draft.findings):
            from kubedrift.plan.sources.generated import with_predecessors

            return with_predecessors(draft)
        return draft


def _say_hello(cluster: ClusterReader) -> None:
    with suppress(KubedriftError):  # The reader remembers it, and raises it again where it matters.
        cluster.minor_version()
