"""A comparison as the user asked for it, on the command line or through the library."""

from collections.abc import Iterator, Sequence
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
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.manifests.selector import parse_selector
from kubedrift.plan.config import load_config
from kubedrift.plan.planner import Draft, Progress, draft_plan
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
        )

    def inputs(self) -> Iterator[Manifest | Failure]:
        if not self.files:
            raise KubedriftError("no manifests given: name a file, a folder or a URL with -f, or - for standard input")
        return load([fspath(file) for file in self.files], recursive=self.recursive)

    def open(self) -> AbstractContextManager[Reader]:
        return connect(self.connection)

    def draft(self, reader: Reader, progress: Progress = lambda *_: None) -> Draft:
        settings = self.settings()
        return draft_plan(self.inputs(), reader, settings, progress)
