"""Lists the fields that the server and its clients write for their own records. These are never compared."""

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

SERVER_METADATA = frozenset({
    "creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation", "managedFields",
    "resourceVersion", "selfLink", "uid",
})  # fmt: skip

ANNOTATIONS = frozenset({
    LAST_APPLIED,
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deployment.kubernetes.io/revision",
    "deployment.kubernetes.io/revision-history",
    "deprecated.daemonset.template.generation",
    # autoscaling/v1 shows the status fields that it lacks as annotations.
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
})  # fmt: skip

# These are (schema type, field) pairs, which apply wherever the type occurs.
NESTED_FIELDS = frozenset({
    # This is an alias of serviceAccountName. Leaving it in a write would restore a name that was removed.
    ("io.k8s.api.core.v1.PodSpec", "serviceAccount"),
    # Servers before 1.34 print it as null in every template.
    ("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta", "creationTimestamp"),
})  # fmt: skip
