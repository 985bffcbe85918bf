"""A comparison as the user asked for it, on the command line or through the library."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from os import PathLike, fspath
from typing import TYPE_CHECKING, NamedTuple, get_args

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.interface import Reader
from kubedrift.cluster.live import connect
from kubedrift.compare.ignore import IgnoreRule
from kubedrift.compare.patterns import Pattern
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.selector import parse_selector
from kubedrift.manifests.sharing import Share, unshared
from kubedrift.plan.config import load_config
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.listeners import OnRead, Progress, unheard
from kubedrift.plan.prune.scope import Scope, parse_allowlist
from kubedrift.plan.settings import Engine, Settings, Validation
from kubedrift.plan.sources.files import file_inputs, without_asides

if TYPE_CHECKING:
    from kubedrift.plan.planner import Draft

_NO_INPUT = (
    "no manifests given: name a file, a folder or a URL with -f, or - for standard input; or use -k or --helm-release"
)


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

    def inputs(self, reader: Reader) -> Inputs:
        self._check_sources()
        selector = (self.selector or "").strip()
        inputs = self._read(reader, has_scope=bool(selector or self.applyset))
        if self.applyset and inputs.entries:
            if inputs.reviews:
                raise KubedriftError("--applyset and kpt's inventory are two ways to keep track of objects; use one")
            from kubedrift.plan.prune.applyset import as_applyset

            return as_applyset(inputs, self.applyset, reader)
        if self.prune and inputs.scope is None:
            from kubedrift.plan.sources.tanka import with_environment_scope

            inputs = with_environment_scope(inputs, is_piped="-" in self.files, has_selector=bool(selector))
        return inputs._replace(scope=_narrowed(inputs.scope, selector)) if selector else inputs

    def _check_sources(self) -> None:
        sources = sum(map(bool, (self.files, self.kustomize, self.helm_release)))
        faults = (
            (self.chart and not self.helm_release, "--chart needs --helm-release, the name of the release to upgrade"),
            (self.helm_flags and not self.chart, "--values, --set and Helm's other flags need --chart"),
            (self.kustomize_flags and not self.kustomize, "--enable-helm and --load-restrictor need -k"),
            (not sources, _NO_INPUT),
            (sources > 1, "-f, -k and --helm-release are three ways to give the manifests; use one"),
            (self.kustomize and self.recursive, "-R goes with -f: a kustomization names its own files"),
            (self.chart and self.live, "--chart needs a cluster; with --live, pipe `helm template` to -f -"),
            (self.applyset and self.selector, "--applyset and --selector are two ways to give a scope; use one"),
            (self.applyset and self.helm_release, "--applyset and --helm-release are two scopes; use one"),
        )
        if fault := next((message for is_so, message in faults if is_so), None):
            raise KubedriftError(fault)

    def _read(self, reader: Reader, *, has_scope: bool) -> Inputs:
        if self.helm_release:
            from kubedrift.plan.sources.helm import Release

            release = Release(self.helm_release, reader)
            if not self.chart:
                return release.stored(prune=self.prune)
            return release.upgraded(
                fspath(self.chart), self.helm_flags, self.connection, prune=self.prune, show_secrets=self.show_secrets
            )
        if self.kustomize:
            from kubedrift.manifests.kustomize import build

            folder = fspath(self.kustomize)
            entries = self.share("-k", lambda: build(folder, self.kustomize_flags, show_secrets=self.show_secrets))
            return without_asides(Inputs(entries), reader)
        names, needs_scope = [fspath(file) for file in self.files], self.prune and not has_scope
        return file_inputs(
            names, reader, self.share, recursive=self.recursive, prune=self.prune, needs_scope=needs_scope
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

    def draft(self, reader: Reader, progress: Progress = unheard, on_read: OnRead = unheard) -> "Draft":
        settings = self.settings()
        self._check_sources()
        # Logging in and connecting take as long as loading the engine and the manifests, and need no processor.
        threading.Thread(target=_say_hello, args=(reader,), daemon=True).start()
        from kubedrift.plan.planner import draft_plan

        inputs = self.inputs(reader)
        if inputs.manifests:
            reader.minor_version()  # Waits for that first request, so that a failed login is tried only once.
        draft = draft_plan(inputs, reader, settings, progress, on_read)
        for review in inputs.reviews:
            draft = review(draft)
        if any(finding.result.status == "create" for finding in draft.findings):
            from kubedrift.plan.sources.generated import with_predecessors

            return with_predecessors(draft)
        return draft


def _say_hello(reader: Reader) -> None:
    with suppress(KubedriftError):  # The reader remembers it, and raises it again where it matters.
        reader.minor_version()


def _narrowed(scope: Scope | None, selector: str) -> Scope:
    """With -l, only what is in the source's scope and also has the labels."""
    if scope is None:
        return Scope(selector=selector)
    wanted = parse_selector(selector)
    return scope._replace(
        selector=",".join(filter(None, (scope.selector, selector))),
        admits=lambda live: scope.admits(live) and wanted.matches(live["metadata"].get("labels")),
    )
