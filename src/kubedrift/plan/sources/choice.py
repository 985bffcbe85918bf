"""Picks the source that a job names, and the scope that --prune then has. Only that source's code is loaded."""

from os import fspath
from typing import TYPE_CHECKING

from kubedrift.cluster.interface import ClusterReader
from kubedrift.errors import KubedriftError
from kubedrift.manifests.selector import parse_selector
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.prune.scope import Scope
from kubedrift.plan.sources.files import file_inputs, without_asides

if TYPE_CHECKING:
    from kubedrift.plan.job import Job

_NO_INPUT = (
    "no manifests given: name a file, a folder or a URL with -f, or - for standard input; or use -k or --helm-release"
)


def read_inputs(job: "Job", cluster: ClusterReader) -> Inputs:
    check_sources(job)
    selector = (job.selector or "").strip()
    inputs = _read(job, cluster, has_scope=bool(selector or job.applyset))
    if job.applyset and inputs.entries:
        if inputs.reviews:
            raise KubedriftError("--applyset and kpt's inventory are two ways to keep track of objects; use one")
        from kubedrift.plan.prune.applyset import as_applyset

        return as_applyset(inputs, job.applyset, cluster)
    if job.prune and inputs.scope is None:
        from kubedrift.plan.sources.tanka import with_environment_scope

        inputs = with_environment_scope(inputs, is_piped="-" in job.files, has_selector=bool(selector))
    return inputs._replace(scope=_narrowed(inputs.scope, selector)) if selector else inputs


def check_sources(job: "Job") -> None:
    sources = sum(map(bool, (job.files, job.kustomize, job.helm_release)))
    faults = (
        (job.chart and not job.helm_release, "--chart needs --helm-release, the name of the release to upgrade"),
        (job.helm_flags and not job.chart, "--values, --set and Helm's other flags need --chart"),
        (job.kustomize_flags and not job.kustomize, "--enable-helm and --load-restrictor need -k"),
        (not sources, _NO_INPUT),
        (sources > 1, "-f, -k and --helm-release are three ways to give the manifests; use one"),
        (job.kustomize and job.recursive, "-R goes with -f: a kustomization names its own files"),
        (job.chart and job.live, "--chart needs a cluster; with --live, pipe `helm template` to -f -"),
        (job.applyset and job.selector, "--applyset and --selector are two ways to give a scope; use one"),
        (job.applyset and job.helm_release, "--applyset and --helm-release are two scopes; use one"),
    )
    if fault := next((message for is_so, message in faults if is_so), None):
        raise KubedriftError(fault)


def _read(job: "Job", cluster: ClusterReader, *, has_scope: bool) -> Inputs:
    if job.helm_release:
        from kubedrift.plan.sources.helm import Release

        release = Release(job.helm_release, cluster)
        if not job.chart:
            return release.stored(prune=job.prune)
        return release.upgraded(
            fspath(job.chart), job.helm_flags, job.connection, prune=job.prune, show_secrets=job.show_secrets
        )
    if job.kustomize:
        from kubedrift.manifests.kustomize import build

        folder = fspath(job.kustomize)
        entries = job.share("-k", lambda: build(folder, job.kustomize_flags, show_secrets=job.show_secrets))
        return without_asides(Inputs(entries), cluster)
    names, needs_scope = [fspath(file) for file in job.files], job.prune and not has_scope
    return file_inputs(names, cluster, job.share, recursive=job.recursive, prune=job.prune, needs_scope=needs_scope)


def _narrowed(scope: Scope | None, selector: str) -> Scope:
    """With -l, only what is in the source's scope and also has the labels."""
    if scope is None:
        return Scope(selector=selector)
    wanted = parse_selector(selector)
    return scope._replace(
        selector=",".join(filter(None, (scope.selector, selector))),
        admits=lambda live: scope.admits(live) and wanted.matches(live["metadata"].get("labels")),
    )
