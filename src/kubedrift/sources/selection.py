"""Turns the flags that name the manifests into sources, and refuses flags that contradict each other."""

from collections.abc import Sequence
from os import PathLike, fspath

from kubedrift.errors import KubedriftError
from kubedrift.sources.applyset import ApplySet
from kubedrift.sources.files import Files
from kubedrift.sources.manifest_set import SourceSpec

_NO_INPUT = (
    "no manifests given: name a file, a folder or a URL with -f, or - for standard input; or use -k or --helm-release"
)


def select_sources(
    *,
    files: Sequence[str | PathLike[str]] = (),
    recursive: bool = False,
    kustomize: str | PathLike[str] | None = None,
    kustomize_flags: Sequence[str] = (),
    helm_release: str | None = None,
    chart: str | PathLike[str] | None = None,
    helm_flags: Sequence[str] = (),
    applyset: str | None = None,
) -> list[SourceSpec]:
    given = sum(map(bool, (files, kustomize, helm_release)))
    conflicts = (
        (chart and not helm_release, "--chart needs --helm-release, the name of the release to upgrade"),
        (helm_flags and not chart, "--values, --set and Helm's other flags need --chart"),
        (kustomize_flags and not kustomize, "--enable-helm and --load-restrictor need -k"),
        (not given, _NO_INPUT),
        (given > 1, "-f, -k and --helm-release are three ways to give the manifests; use one"),
        (kustomize and recursive, "-R goes with -f: a kustomization names its own files"),
        (applyset and helm_release, "--applyset and --helm-release are two scopes; use one"),
    )
    if conflict := next((message for applies, message in conflicts if applies), None):
        raise KubedriftError(conflict)
    source: SourceSpec
    if helm_release:
        from kubedrift.sources.helm import HelmRelease

        source = HelmRelease(helm_release, fspath(chart) if chart else None, helm_flags)
    elif kustomize:
        from kubedrift.sources.kustomize import Kustomization

        source = Kustomization(fspath(kustomize), kustomize_flags)
    else:
        source = Files([fspath(file) for file in files], recursive)
    return [ApplySet(applyset, [source]) if applyset else source]
