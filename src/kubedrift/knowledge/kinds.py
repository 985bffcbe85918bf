"""Facts about particular kinds that their schemas do not give."""

from kubedrift.objects import GroupKind

NAMESPACE: GroupKind = ("", "Namespace")
SECRET: GroupKind = ("", "Secret")
CRD: GroupKind = ("apiextensions.k8s.io", "CustomResourceDefinition")
AUTOSCALER: GroupKind = ("autoscaling", "HorizontalPodAutoscaler")

# These kinds scale their `spec.scaleTargetRef`. Each maps to the defaults of that reference.
# KEDA works through an HPA, but removes it while scaling is paused.
SCALERS: dict[GroupKind, dict[str, str]] = {
    AUTOSCALER: {},
    ("keda.sh", "ScaledObject"): {"apiVersion": "apps/v1", "kind": "Deployment"},
}

REPLICAS = ("spec", "replicas")

# The controllers of these kinds replace running pods when `spec.template` changes.
WORKLOADS = frozenset({("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet")})

# Order has meaning in these keyed lists, given as (schema type, field). Lists without keys are always ordered.
ORDERED_LISTS = frozenset({
    ("io.k8s.api.core.v1.Container", "env"),
    ("io.k8s.api.core.v1.EphemeralContainer", "env"),
    ("io.k8s.api.core.v1.PodSpec", "initContainers"),
    ("io.k8s.api.admissionregistration.v1.MutatingWebhookConfiguration", "webhooks"),
    ("io.k8s.api.admissionregistration.v1.ValidatingAdmissionPolicySpec", "variables"),
})  # fmt: skip

# A custom resource's schema has no type names, but pod templates embedded in one keep these field names.
ORDERED_CUSTOM_LISTS = frozenset({"env", "initContainers"})

# These fields can be left with no field manager, which does not mean that admission added them.
ORPHANED_FIELDS = frozenset({("io.k8s.api.core.v1.PodSpec", "serviceAccountName")})

# The paths of each pair hold the same setting, in another API version or as a write-only alias. A field manager that
# owns one also owns the other.
SAME_SETTING: dict[GroupKind, tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]] = {
    SECRET: ((("stringData",), ("data",)),),
    AUTOSCALER: (
        (("spec", "metrics"), ("spec", "targetCPUUtilizationPercentage")),
        (("spec", "metrics"), ("metadata", "annotations", "autoscaling.alpha.kubernetes.io/metrics")),
        (("spec", "behavior"), ("metadata", "annotations", "autoscaling.alpha.kubernetes.io/behavior")),
    ),
}

# Up to this Kubernetes 1.x, a dry-run update of the kind may return doubled or blank list items (seen on 1.25).
GARBLED_DRY_RUNS: dict[GroupKind, int] = {AUTOSCALER: 26}

_IN_TEMPLATE = ("spec", "template", "spec")

# This is the path of each kind's pod spec. The text report omits it from paths, and ignore rules may omit it too. That
# is unambiguous, because no field of a pod spec has the name of a top-level field.
POD_SPECS: dict[GroupKind, tuple[str, ...]] = {
    ("", "ReplicationController"): _IN_TEMPLATE,
    ("apps", "DaemonSet"): _IN_TEMPLATE,
    ("apps", "Deployment"): _IN_TEMPLATE,
    ("apps", "ReplicaSet"): _IN_TEMPLATE,
    ("apps", "StatefulSet"): _IN_TEMPLATE,
    ("batch", "Job"): _IN_TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_IN_TEMPLATE),
}

# The fields that hold a kind's data. A manifest that has none of them leaves the object for a program to fill.
DATA_FIELDS: dict[GroupKind, tuple[str, ...]] = {("", "ConfigMap"): ("data", "binaryData"), SECRET: ("data",)}

# Defaults of releases newer than the local model, or behind a feature gate, by schema type and field.
LATER_DEFAULTS: dict[tuple[str, str], object] = {
    ("io.k8s.api.apps.v1.RollingUpdateStatefulSetStrategy", "maxUnavailable"): 1,
}
