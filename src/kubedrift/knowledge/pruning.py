"""Tables that decide which objects must never be pruned, even if they are in the prune scope."""

from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import NAMESPACE, SECRET
from kubedrift.knowledge.marks import HOOKS, PAUSED, Mark, flux_mark, kluctl_mark
from kubedrift.knowledge.tools import (
    APPLYSET_ID,
    DETACH_MARKS,
    HELM_RELEASE_NAME,
    INVENTORY_ID,
    OWNING_INVENTORY,
)
from kubedrift.objects import GroupKind

# Prune and scan do not list these kinds by default, because there are many such objects and manifests do not define
# them.
UNSEARCHED_KINDS: frozenset[GroupKind] = frozenset({("", "Event"), ("events.k8s.io", "Event"), ("", "Node")})

# The cluster creates these objects. They are listed by name, because some have no field that shows who created them.
CLUSTER_MADE: frozenset[tuple[GroupKind, str]] = frozenset({
    (("", "ServiceAccount"), "default"),
    (("", "ConfigMap"), "kube-root-ca.crt"),
    *((NAMESPACE, name) for name in ("default", "kube-system", "kube-public", "kube-node-lease")),
})  # fmt: skip

# Controllers create objects of these kinds without ownerReferences, so one is pruned only if its managedFields show who
# created it.
OFTEN_MADE_BY_CONTROLLERS: frozenset[GroupKind] = frozenset({
    SECRET, ("", "Endpoints"), ("", "PersistentVolume"), ("", "PersistentVolumeClaim"),
    ("coordination.k8s.io", "Lease"),
})  # fmt: skip

# An object with one of these annotations was written by a deploy tool.
DEPLOY_MARKS = (LAST_APPLIED, HELM_RELEASE_NAME, OWNING_INVENTORY)


# These marks tell a deploy tool not to prune the object. Argo CD's options are a list, in which `confirm` asks for a
# person's approval.
KEEP_MARKS = (
    Mark("Helm", "helm.sh/resource-policy", r"(?i)\s*keep\s*"),
    *(Mark("kpt", key, value) for key, value in DETACH_MARKS.items()),
    flux_mark("prune", "disabled"),
    *PAUSED,
    Mark("Argo CD", "argocd.argoproj.io/sync-options", r"(?s)(.*,)?\s*Prune=(false|confirm)\s*(,.*)?"),
    kluctl_mark("skip-delete"),
    Mark("kapp", "kapp.k14s.io/delete-strategy", "orphan"),
)

# These marks are on objects that tools create for their own use: hooks, inventories and release records.
TOOL_RECORD_MARKS = (
    *HOOKS,
    Mark("kubectl", APPLYSET_ID, holder="label"),
    Mark("kpt", INVENTORY_ID, holder="label"),
    Mark("Helm", "owner", "helm", "label"),
)
