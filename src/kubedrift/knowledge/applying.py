"""Tables for apply: the order in which kinds are written, and which writes can destroy data."""

from kubedrift.knowledge.kinds import CRD, NAMESPACE, SECRET
from kubedrift.objects import GroupKind

STATEFUL_SET: GroupKind = ("apps", "StatefulSet")
CLAIM: GroupKind = ("", "PersistentVolumeClaim")
VOLUME: GroupKind = ("", "PersistentVolume")

_RBAC, _ADMISSION, _NETWORKING = "rbac.authorization.k8s.io", "admissionregistration.k8s.io", "networking.k8s.io"

# Kinds are written in this order, so that dependencies come first. None stands for every kind that is not listed.
WRITE_ORDER: tuple[tuple[GroupKind, ...] | None, ...] = (
    (NAMESPACE, CRD),
    (
        ("scheduling.k8s.io", "PriorityClass"),
        ("node.k8s.io", "RuntimeClass"),
        ("storage.k8s.io", "StorageClass"),
        (_NETWORKING, "IngressClass"),
        (_NETWORKING, "NetworkPolicy"),
        ("", "ResourceQuota"),
        ("", "LimitRange"),
    ),
    (("", "ServiceAccount"), (_RBAC, "Role"), (_RBAC, "ClusterRole")),
    (
        (_RBAC, "RoleBinding"),
        (_RBAC, "ClusterRoleBinding"),
        SECRET,
        ("", "ConfigMap"),
        VOLUME,
        ("kpt.dev", "ResourceGroup"),
    ),
    (CLAIM, ("", "Service")),
    None,
    # These come last because they make the API server call workloads, which may not be running yet.
    (
        ("apiregistration.k8s.io", "APIService"),
        (_ADMISSION, "MutatingWebhookConfiguration"),
        (_ADMISSION, "ValidatingWebhookConfiguration"),
    ),
    ((_ADMISSION, "MutatingAdmissionPolicyBinding"), (_ADMISSION, "ValidatingAdmissionPolicyBinding")),
)

# The items of these lists name a pod's volumes, so a volume and its mounts are added or removed together.
VOLUMES = "volumes"
MOUNTS = ("volumeMounts", "volumeDevices")
NAMES_VOLUMES = (VOLUMES, *MOUNTS)
# Unrelated list items often hold these values, so sharing only them does not show that one item became the other.
COMMON_VALUES: tuple[object, ...] = ("", "0", "1", "true", "false", "yes", "no", "on", "off", True, False, {}, [])

# To recreate one of these, apply orphans its pods and claims, so that they keep running and the new object adopts them.
ORPHANED_ON_RECREATE = frozenset({STATEFUL_SET})

# Maps each kind to what is lost when an object of that kind is deleted.
HOLDS_DATA: dict[GroupKind, str] = {
    NAMESPACE: "everything in the namespace",
    CRD: "every object of the kind that it defines",
    VOLUME: "the data on the volume",
    CLAIM: "the data on its volume",
}
HOLDS_KEYS = SECRET  # Removing a key from an object of this kind also counts as data loss.

# The cluster deletes a Secret of this type along with the ServiceAccount that its annotation names.
SERVICE_ACCOUNT: GroupKind = ("", "ServiceAccount")
TOKEN_TYPE = "kubernetes.io/service-account-token"
TOKEN_ACCOUNT_NAME, TOKEN_ACCOUNT_UID = "kubernetes.io/service-account.name", "kubernetes.io/service-account.uid"

# A delete takes objects of these kinds along too, but they are only records of it.
NEVER_NAMED: frozenset[GroupKind] = frozenset({("", "Event"), ("events.k8s.io", "Event")})

# Maps a kind to what else happens when an object of that kind is deleted and created again.
RECREATING_ALSO: dict[GroupKind, str] = {
    ("", "Service"): "gives it a new address and new node ports, and releases its load balancer if it has one",
    ("", "ServiceAccount"): "ends the tokens of the pods that run as it",
    ("batch", "Job"): "runs it again",
}

# Undo does not delete an object that the apply created, if someone has written to one of these fields since.
FILLED_FIELDS: dict[GroupKind, tuple[str, ...]] = {("", "ConfigMap"): ("data", "binaryData"), SECRET: ("data",)}

# When an object of these kinds is restored from a backup, it can request its old IP addresses and ports again.
ALLOCATIONS_CAN_BE_REQUESTED: frozenset[GroupKind] = frozenset({("", "Service")})

# The reasons of the events that say that a Job has ended. They outlive the Job by about an hour.
JOB_COMPLETED = "Completed"
JOB_HAS_ENDED = (JOB_COMPLETED, "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy")

# The server adds these finalizers during a deletion. A new object must not be created with them.
DELETION_FINALIZERS = frozenset({"orphan", "foregroundDeletion"})

# Each of these labels and annotations shows that a tool keeps reapplying its own source, even if it owns no field.
RECONCILER_MARKS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
}

SERVER_SIDE_APPLIER = "kubectl"
APPLYSET_APPLIER = "kubectl-applyset"  # This field manager applies the parent object of an ApplySet.
ANNOTATIONS_LIMIT = 256 * 1024  # The server allows this many bytes for all of an object's annotations together.
