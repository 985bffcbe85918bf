"""A comparison as the user asked for it, on the command line or through the library."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from os import PathLike, fspath
from typing import NamedTuple, get_args

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.interface import Reader
from kubedrift.cluster.live import connect
from kubedrift.compare.ignore import IgnoreRule
from kubedrift.compare.patterns import Pattern
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.load import load
from kubedrift.manifests.selector import parse_selector
from kubedrift.plan.config import load_config
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.planner import Draft, OnRead, Progress, draft_plan, unheard
from kubedrift.plan.prune.scope import Scope
from kubedrift.plan.prune.search import parse_allowlist
from kubedrift.plan.settings import Engine, Settings, Validation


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

    def settings(self) -> Settings:
        for name, value, choices in (("engine", self.engine, Engine), ("validate", self.validate, Validation)):
            if value not in get_args(choices):
                raise KubedriftError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
        config = load_config(None if self.config is None else fspath(self.config))
        rules = tuple(IgnoreRule(path=Pattern(path)) for path in self.ignore)
        return Settings(
            config=config._replace(ignore=config.ignore + rules),
            engine=self.engine,
            namespace=self.connection.namespace,
            selector=parse_selector(self.selector) if self.selector else None,
            validate=self.validate,
            strict=self.strict,
            show_secrets=self.show_secrets,
            field_manager=self.field_manager,
            concurrency=self.concurrency,
            prune=self.prune,
            prune_allowlist=parse_allowlist(self.prune_allowlist),
        )

    def inputs(self, reader: Reader) -> Inputs:
        if not self.files:
            raise KubedriftError("no manifests given: name a file, a folder or a URL with -f, or - for standard input")
        inputs = Inputs(list(load([fspath(file) for file in self.files], recursive=self.recursive)))
        if self.applyset and self.selector:
            raise KubedriftError("--applyset and --selector are two ways to give a scope; use one")
        if self.applyset and inputs.entries:
            from kubedrift.plan.prune.applyset import as_applyset

            return as_applyset(inputs, self.applyset, reader)
        return (
            inputs._replace(scope=Scope(selector=self.selector)) if self.selector and self.selector.strip() else inputs
        )

    def open(self) -> AbstractContextManager[Reader]:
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

    def draft(self, reader: Reader, progress: Progress = unheard, on_read: OnRead = unheard) -> Draft:
        settings = self.settings()
        return draft_plan(self.inputs(reader), reader, settings, progress, on_read)
