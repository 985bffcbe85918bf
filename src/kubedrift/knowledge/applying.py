"""What writing to particular kinds takes, and what it can destroy."""

from kubedrift.knowledge.kinds import CRD, NAMESPACE, SECRET
from kubedrift.objects import GroupKind

STATEFUL_SET: GroupKind = ("apps", "StatefulSet")
CLAIM: GroupKind = ("", "PersistentVolumeClaim")
VOLUME: GroupKind = ("", "PersistentVolume")

# Kinds that others need come first. Kinds that are not listed take the place of None.
WRITE_ORDER: tuple[tuple[str, ...] | None, ...] = (
    ("Namespace", "CustomResourceDefinition"),
    ("PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "ResourceQuota", "LimitRange", "NetworkPolicy"),
    ("ServiceAccount", "Role", "ClusterRole"),
    ("RoleBinding", "ClusterRoleBinding", "Secret", "ConfigMap", "PersistentVolume", "ResourceGroup"),
    ("PersistentVolumeClaim", "Service"),
    None,
    # These send the server's own requests to workloads, which may not be running yet.
    ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
    ("MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicyBinding"),
)

# Recreated with their pods and claims left running, for the new object to adopt.
ORPHANED_ON_RECREATE = frozenset({STATEFUL_SET})

# What deleting one of these destroys.
HOLDS_DATA: dict[GroupKind, str] = {
    NAMESPACE: "everything in the namespace",
    CRD: "every object of the kind that it defines",
    VOLUME: "the data on the volume",
    CLAIM: "the data on its volume",
}
HOLDS_KEYS = SECRET

# A saved object of these kinds may ask for its old addresses and ports again.
ALLOCATIONS_CAN_BE_REQUESTED: frozenset[GroupKind] = frozenset({("", "Service")})

# Set by a delete in progress. A new object must not start with them.
DELETION_FINALIZERS = frozenset({"orphan", "foregroundDeletion"})

# Tools that keep applying their own source, by the managers, labels and annotations that give them away.
RECONCILERS: dict[str, tuple[str, ...]] = {
    "Argo CD": (
        "argocd-controller",
        "argocd-application-controller",
        "argocd.argoproj.io/tracking-id",
        "argocd.argoproj.io/instance",
    ),
    "Flux": (
        "kustomize-controller",
        "helm-controller",
        "kustomize.toolkit.fluxcd.io/name",
        "helm.toolkit.fluxcd.io/name",
    ),
}

SERVER_SIDE_APPLIER = "kubectl"
APPLYSET_APPLIER = "kubectl-applyset"  # Applies the parent of an ApplySet.
LAST_APPLIED_HOLDER = "kubectl-last-applied"  # Applies nothing but that annotation.
ANNOTATIONS_LIMIT = 256 * 1024  # Bytes, over all of an object's annotations.
