"""The library's functions. Import them from `kubedrift`."""

from collections.abc import Sequence
from os import PathLike
from typing import Literal

from kubedrift.cluster.connection import Connection
from kubedrift.errors import KubedriftError
from kubedrift.plan.job import Job
from kubedrift.results import Plan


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
    kustomize: str | PathLike[str] | None = None,
    helm_release: str | None = None,
    chart: str | PathLike[str] | None = None,
    helm_flags: Sequence[str] = (),
) -> Plan:
    """Compares manifests with a cluster, as `kubedrift diff` does with the flags of the same names.

    `helm_flags` go to helm with `chart`, as in `["--values=prod.yaml", "--set=replicaCount=3"]`.

    An object that cannot be checked is a result with the status `error`. KubedriftError is raised only where nothing
    can be: the input is empty, the configuration is wrong, or the cluster cannot be reached.
    """
    job = Job(
        files=files,
        recursive=recursive,
        selector=selector,
        connection=connection or Connection(),
        config=config,
        ignore=[ignore] if isinstance(ignore, str) else ignore,
        engine=engine,
        validate=validate,
        strict=strict,
        show_secrets=show_secrets,
        live=() if live is None else [live],
        prune=prune,
        prune_allowlist=[prune_allowlist] if isinstance(prune_allowlist, str) else prune_allowlist,
        applyset=applyset,
        kustomize=kustomize,
        helm_release=helm_release,
        chart=chart,
        helm_flags=[helm_flags] if isinstance(helm_flags, str) else helm_flags,
    )
    try:
        with job.open() as reader:
            return job.draft(reader).plan
    except KubedriftError as error:
        message = str(error)
    # Raised afresh: the first one's chain and frames hold the input, and error trackers upload those.
    raise KubedriftError(message)
