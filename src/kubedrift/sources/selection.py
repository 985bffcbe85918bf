"""Turns the flags that name the manifests, or else the configuration's `sources`, into sources."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kubedrift.config import Config, ConfiguredSource
from kubedrift.errors import KubedriftError
from kubedrift.manifests.load import load
from kubedrift.manifests.model import Manifest
from kubedrift.sources.applyset import ApplySet
from kubedrift.sources.files import Files
from kubedrift.sources.manifest_set import SourceSpec

_NO_INPUT = (
    "no manifests given: name a file, a folder or a URL with -f, or - for standard input; "
    "use -k, --helm-release, --helmfile, --flux or --argocd; or list `sources` in .kubedrift.yaml"
)


class SourceFlags(NamedTuple):
    """The values of the flags that name manifests, and of those that say how to read them."""

    files: Sequence[str] = ()
    recursive: bool = False
    kustomizations: Sequence[str] = ()
    kustomize_flags: Sequence[str] = ()
    helm_releases: Sequence[str] = ()
    chart: str | None = None
    helm_flags: Sequence[str] = ()
    skip_crds: bool = False
    helmfiles: Sequence[str] = ()
    helmfile_flags: Sequence[str] = ()
    flux: Sequence[str] = ()
    argocd: Sequence[str] = ()
    checkouts: Sequence[str] = ()
    applyset: str | None = None

    @property
    def names_a_source(self) -> bool:
        """An empty value counts, so that an unset shell variable cannot select all that the configuration lists."""
        return any((self.files, self.kustomizations, self.helm_releases, self.helmfiles, self.flux, self.argocd))


def select_sources(flags: SourceFlags, load_config: Callable[[], Config]) -> list[SourceSpec]:
    """Returns the sources that the flags name, or else those of the configuration. Refuses flags that conflict."""
    listed = () if flags.names_a_source else load_config().sources
    _check(flags, {entry.key for entry in listed})
    named = [*_from_flags(flags), *(_from_config(entry, flags) for entry in listed)]
    if not named:
        raise KubedriftError(_NO_INPUT)
    sources = list({repr(source): source for source in named}.values())
    if len(flags.argocd) + sum(entry.key == "argocd" for entry in listed) > 1:
        from kubedrift.sources.argocd.source import combined

        sources = combined(sources)
    return [ApplySet(flags.applyset, sources)] if flags.applyset else sources


def former_sources(flags: SourceFlags, earlier: Config, now: Config) -> list[SourceSpec]:
    """Returns the sources that only an earlier configuration lists, and whose files have been moved or deleted."""
    dropped = (entry for entry in earlier.sources if entry not in now.sources and entry.key != "helmRelease")
    gone = (entry for entry in dropped if not (os.path.lexists(entry.value) or glob.glob(entry.value)))  # noqa: PTH207
    return [] if flags.names_a_source else [_from_config(entry, flags) for entry in gone]


def _check(flags: SourceFlags, listed: set[str]) -> None:
    releases = set(filter(None, flags.helm_releases))
    has_kustomize = any(flags.kustomizations) or "kustomize" in listed
    has_helm = releases or any(flags.helmfiles) or "helmRelease" in listed
    has_gitops = any(flags.flux) or any(flags.argocd) or not listed.isdisjoint(("flux", "argocd"))
    if flags.chart and (values := next(filter(_holds_no_manifest, flags.files), None)):
        raise KubedriftError(
            f"-f names manifests, and {values} holds none; for the chart's values, use --values {values}"
        )
    conflicts = (
        (flags.chart and not releases, "--chart needs --helm-release, the name of the release to upgrade"),
        (
            flags.chart and (len(releases) > 1 or any("*" in name for name in releases)),
            "--chart is the upgrade of one release, so it takes one --helm-release and no *; for many, use --helmfile",
        ),
        (flags.helm_flags and not flags.chart, "--values, --set and Helm's other flags need --chart"),
        (flags.kustomize_flags and not has_kustomize, "--enable-helm and --load-restrictor need -k"),
        (flags.helmfile_flags and not any(flags.helmfiles), "--environment and helmfile's other flags need --helmfile"),
        (
            flags.recursive and any(flags.kustomizations) and not flags.files,
            "-R goes with -f: a kustomization names its own files",
        ),
        (flags.applyset and has_helm, "--applyset and a Helm release are two scopes; use one"),
        (flags.applyset and has_gitops, "--applyset does not go with Flux or Argo CD, which track their own objects"),
        (flags.checkouts and not has_gitops, "--checkout needs --flux or --argocd"),
    )
    if conflict := next((message for applies, message in conflicts if applies), None):
        raise KubedriftError(conflict)


def _holds_no_manifest(name: str) -> bool:
    """Recognises a chart's file of values, which helm itself takes with -f."""
    return os.path.isfile(name) and not any(isinstance(entry, Manifest) for entry in load([name], recursive=False))  # noqa: PTH113


def _from_flags(flags: SourceFlags) -> Iterator[SourceSpec]:
    """Each tool's module is imported only if it is used, since start-up is most of a short run."""
    if flags.files:
        yield Files(flags.files, flags.recursive)
    for folder in filter(None, flags.kustomizations):
        from kubedrift.sources.kustomization import Kustomization

        yield Kustomization(folder, flags.kustomize_flags)
    for reference in filter(None, flags.helm_releases):
        from kubedrift.sources.helm import helm_source

        yield helm_source(reference, flags.chart, flags.helm_flags, skip_crds=flags.skip_crds)
    for path in filter(None, flags.helmfiles):
        from kubedrift.sources.helmfile import Helmfile

        yield Helmfile(path, flags.helmfile_flags, flags.skip_crds)
    for tool, paths in (("flux", flags.flux), ("argocd", flags.argocd)):
        yield from (_gitops_source(tool, path, flags) for path in filter(None, paths))


def _gitops_source(tool: str, path: str, flags: SourceFlags) -> SourceSpec:
    from kubedrift.sources.gitops.repositories import parse_checkouts

    if tool == "flux":
        from kubedrift.sources.flux.source import Flux

        return Flux(path, parse_checkouts(flags.checkouts), flags.skip_crds)
    from kubedrift.sources.argocd.source import ArgoCD

    return ArgoCD((path,), parse_checkouts(flags.checkouts))


def _from_config(entry: ConfiguredSource, flags: SourceFlags) -> SourceSpec:
    if entry.key in ("flux", "argocd"):
        return _gitops_source(entry.key, entry.value, flags)
    if entry.key == "kustomize":
        from kubedrift.sources.kustomization import Kustomization

        return Kustomization(entry.value, flags.kustomize_flags, must_be_local=True)
    if entry.key == "helmRelease":
        from kubedrift.sources.helm import helm_source

        return helm_source(entry.value, None, (), skip_crds=flags.skip_crds or entry.skip_crds)
    return Files([entry.value], flags.recursive or entry.recursive)
