"""What must not be pruned, whatever scope it falls in."""

from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import NAMESPACE, SECRET
from kubedrift.knowledge.tools import (
    APPLYSET_ID,
    DETACH_MARKS,
    HELM_HOOK,
    HELM_RELEASE_NAME,
    INVENTORY_ID,
    OWNING_INVENTORY,
)
from kubedrift.objects import GroupKind

# Records of what happened. They are many, and no manifest holds them.
UNSEARCHED_KINDS: frozenset[GroupKind] = frozenset({("", "Event"), ("events.k8s.io", "Event"), ("", "Node")})

# The cluster makes these, and some so blank that no field says so.
CLUSTER_MADE: frozenset[tuple[GroupKind, str]] = frozenset({
    (("", "ServiceAccount"), "default"),
    (("", "ConfigMap"), "kube-root-ca.crt"),
    *((NAMESPACE, name) for name in ("default", "kube-system", "kube-public", "kube-node-lease")),
})  # fmt: skip

# Controllers make these with no ownerReferences, so one is pruned only if its managedFields show who made it.
OFTEN_MADE_BY_CONTROLLERS: frozenset[GroupKind] = frozenset({
    SECRET, ("", "Endpoints"), ("", "PersistentVolume"), ("", "PersistentVolumeClaim"),
    ("coordination.k8s.io", "Lease"),
})  # fmt: skip

# Annotations that only a deploy leaves.
DEPLOY_MARKS = (LAST_APPLIED, HELM_RELEASE_NAME, OWNING_INVENTORY)

# Managers that can change an object and never make one.
EDITORS = frozenset({
    "kubectl-annotate", "kubectl-edit", "kubectl-label", "kubectl-patch", "kubectl-rollout", "kubectl-scale",
    "kubectl-set", "k9s",
})  # fmt: skip

# An annotation or label, and text in its value, by which a tool is asked to leave the object alone.
KEEP_MARKS = (
    ("helm.sh/resource-policy", "keep"),
    *DETACH_MARKS.items(),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("argocd.argoproj.io/sync-options", "Prune=false"),
)

# Annotations and labels of the objects that tools make for their own use: hooks, inventories and release records.
TOOL_RECORD_MARKS = (
    (HELM_HOOK, ""),
    ("argocd.argoproj.io/hook", ""),
    (APPLYSET_ID, ""),
    (INVENTORY_ID, ""),
    ("owner", "helm"),
)
