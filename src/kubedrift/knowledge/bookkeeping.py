"""What the server and its clients write for their own records. None of it is ever compared."""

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

# By schema type and field, wherever the type occurs.
NESTED_FIELDS = frozenset({
    # A mirror of serviceAccountName. Left in a write, it would bring a removed name back.
    ("io.k8s.api.core.v1.PodSpec", "serviceAccount"),
    # Servers before 1.34 print it as null in every template.
    ("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta", "creationTimestamp"),
})  # fmt: skip
