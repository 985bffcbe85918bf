"""What is known about field managers: the table in data/managers.tsv, and the evidence for those that it lacks."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

ManagerClass = Literal["person", "deploy", "controller", "unknown"]
Trait = Literal[
    "editor",  # It can change an object, but never create one.
    "library",  # Programs built on the same HTTP library write under this name too.
    "manual",  # People also run it by hand, so on an object that another tool tracks, its writes are hand edits.
    "ambiguous",  # Its updates, as opposed to its applies, are as often a hand edit as a deploy.
    "tracks",  # It keeps track of what it deploys, and nothing else is meant to deploy those objects.
    "helm",  # It deploys with Helm's library, which stores each release.
    "reconciles",  # It keeps applying its own source.
    "patching",  # It has resources that only add a few fields to somebody else's object.
    "placeholder",  # The name stands in for the real writers of its fields, which are not known.
    "restores",  # It creates objects from a backup, and so owns the fields of all their earlier writers.
    "keeps-last-applied",  # The last-applied annotation is still current after its server-side applies.
    "rewrites-last-applied",  # It copies whatever it writes into last-applied, even a hand edit.
]
# Managers with one of these traits write what Flux or Helm has rendered, or can bring such a value back from a
# rollback, a saved copy or a backup.
SUBSTITUTED_VALUE_TRAITS: frozenset[Trait] = frozenset({"reconciles", "helm", "manual", "restores", "placeholder"})

OUR_MANAGER = "kubedrift"
CLIENT_SIDE_APPLIER = "kubectl-client-side-apply"
# People run these by hand as often as a pipeline does, and they leave no record of a manifest.
IMPERATIVE_CREATORS = frozenset({"kubectl-create", "kubectl-replace"})

# The labels and annotations by which a tool recognises its objects. The manager that wrote one is the deployer.
# Each names the manager that should own an object which we create with that mark, if the tool applies server-side.
TRACKING_MARKS: dict[str, str | None] = {
    "helm.toolkit.fluxcd.io/name": "helm-controller",
    "kustomize.toolkit.fluxcd.io/name": "kustomize-controller",
    "objectset.rio.cattle.io/hash": "fleetagent",
    "meta.helm.sh/release-name": "helm",
    "argocd.argoproj.io/tracking-id": None,
    "argocd.argoproj.io/instance": None,
}

# A name suggests a controller if it has one of these words, or is qualified by a domain. `deploy.sh` is no domain.
CONTROLLER_NAME = (
    r"(?i:controller|operator|manager|provider|reconciler|provisioner|injector|autoscaler|webhook)s?(?![a-z])"
    r"|^[a-z0-9.-]+\.(?:[a-z]{2,}/|(?:io|com|org|net|dev|cloud|run)$)"
)

# People set labels and annotations with these prefixes to change what the cluster does. Writing one is no sign of a
# controller, unlike writing any other key that has a domain prefix.
SETTING_PREFIXES = (
    "alb.ingress.kubernetes.io/", "azure.workload.identity/", "container.apparmor.security.beta.kubernetes.io/",
    "eks.amazonaws.com/role-arn", "iam.gke.io/", "ingress.kubernetes.io/force-", "kubernetes.io/ingress.",
    "linkerd.io/inject", "nginx.ingress.kubernetes.io/", "pod-security.kubernetes.io/",
    "rbac.authorization.k8s.io/aggregate-to-", "service.beta.kubernetes.io/", "sidecar.istio.io/inject",
    "storageclass.kubernetes.io/is-default-class", "traefik.ingress.kubernetes.io/",
)  # fmt: skip


class ManagerRow(NamedTuple):
    pattern: str
    manager_class: ManagerClass = "unknown"
    program: str = ""
    traits: frozenset[Trait] = frozenset()
    stamps: tuple[str, ...] = ()


def plain_name(manager: str) -> str:
    """Returns a manager's name as the table and the configuration have it. On Windows, it ends in `.exe`."""
    return manager.removesuffix(".exe")


@cache
def manager_table() -> dict[str, ManagerRow]:
    rows = {}
    for line in (Path(__file__).with_name("data") / "managers.tsv").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            columns: list[Any] = [*line.split("\t"), "", ""]
            pattern, manager_class, program, traits, stamps = columns[:5]
            rows[pattern] = ManagerRow(pattern, manager_class, program, frozenset(traits.split()), (*stamps.split(),))
    return rows


@lru_cache(maxsize=1024)
def row_for(manager: str) -> ManagerRow:
    """Looks a manager up. One that the table lacks gets a row of the class `unknown`, with no traits."""
    name, table = plain_name(manager), manager_table()
    by_pattern = (row for pattern, row in table.items() if "*" in pattern and fnmatchcase(name, pattern))
    return table.get(name) or next(by_pattern, ManagerRow(name))


def is_stamp(key: str, managers: Iterable[str]) -> bool:
    """Tells whether a label or annotation, which these managers own, is one that a tool adds by itself.

    A deploy tool's stamp counts whoever owns it, since many tools write through kubectl. A web console's counts only if
    that console wrote it.
    """
    return _is_among(key, _deploy_stamps()) or any(_is_among(key, row_for(name).stamps) for name in managers)


@cache
def _deploy_stamps() -> tuple[str, ...]:
    return tuple(stamp for row in manager_table().values() if row.manager_class != "person" for stamp in row.stamps)


@lru_cache(maxsize=4096)
def _is_among(key: str, stamps: tuple[str, ...]) -> bool:
    return any(key.startswith(stamp[:-1]) if stamp.endswith("*") else key == stamp for stamp in stamps)
