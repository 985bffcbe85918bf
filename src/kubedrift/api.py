"""The library's functions. Import them from `kubedrift`."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Literal

from kubedrift.cluster.connection import Connection
from kubedrift.config import load_config
from kubedrift.errors import KubedriftError
from kubedrift.options import DiffOptions, parse_allowlist
from kubedrift.plan.clusters import open_cluster
from kubedrift.plan.planner import plan
from kubedrift.results import Plan
from kubedrift.sources.selection import SourceFlags, select_sources


def diff(
    *files: str | PathLike[str],
    recursive: bool = False,
    selector: str | None = None,
    connection: Connection | None = None,
    config: str | PathLike[str] | None = None,
    ignore: Sequence[str] = (),
    engine: Literal["auto", "server", "local"] = "auto",
    validate: Literal["strict", "warn", "ignore"] = "strict",
    strict: bool = False,
    show_secrets: bool = False,
    live: str | PathLike[str] | None = None,
    prune: bool = False,
    prune_allowlist: Sequence[str] = (),
    applyset: str | None = None,
    kustomize: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    helm_release: str | Sequence[str] | None = None,
    chart: str | PathLike[str] | None = None,
    helm_flags: Sequence[str] = (),
    skip_crds: bool = False,
    helmfile: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    helmfile_flags: Sequence[str] = (),
    flux: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    argocd: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    checkout: Sequence[str] = (),
    base: str | None = None,
    offline: bool = False,
) -> Plan:
    """Compares manifests with a cluster, as `kubedrift diff` does with the flags of the same names.

    `helm_flags` go to helm with `chart`, as in `["--values=prod.yaml", "--set=replicaCount=3"]`, and `helmfile_flags`
    go to helmfile, as in `["--environment=prod", "--selector=tier=web"]`. With no source, those of the configuration
    are compared.

    An object, or one of many sources, that cannot be checked is a result with the status `error`. KubedriftError is
    raised only if nothing can be checked: the input is empty, the configuration is wrong, or the cluster cannot be
    reached.
    """
    connection = connection or Connection()
    try:
        flags = SourceFlags(
            files=_as_list(files),
            recursive=recursive,
            kustomizations=_as_list(kustomize),
            helm_releases=_as_list(helm_release),
            chart=fspath(chart) if chart else None,
            helm_flags=_as_list(helm_flags),
            skip_crds=skip_crds,
            helmfiles=_as_list(helmfile),
            helmfile_flags=_as_list(helmfile_flags),
            flux=_as_list(flux),
            argocd=_as_list(argocd),
            checkouts=_as_list(checkout),
            applyset=applyset,
        )
        sources = select_sources(flags, lambda: load_config(config))
        options = DiffOptions(
            config=load_config(config).ignoring(_as_list(ignore)),
            engine=engine,
            namespace=connection.namespace,
            selector=(selector or "").strip(),
            validate=validate,
            strict=strict,
            show_secrets=show_secrets,
            base=base,
            offline=offline,
            prune=prune,
            prune_allowlist=parse_allowlist(_as_list(prune_allowlist)),
        )
        with open_cluster(connection, _as_list(live), sources, options) as cluster:
            return plan(sources, cluster, options, flags=flags).masked()
    except KubedriftError as error:
        message = str(error)
    # A new error is raised because the traceback of the first holds the input, and error trackers upload tracebacks.
    raise KubedriftError(message)


def _as_list(values: str | PathLike[str] | Sequence[str | PathLike[str]] | None) -> list[str]:
    """Wraps a single value in a list, so that a string is not read as a sequence of characters."""
    if values is None:
        return []
    return [fspath(value) for value in ([values] if isinstance(values, str | PathLike) else values)]
