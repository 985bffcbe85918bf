"""The part of a path that the text report leaves out, and that an ignore rule may therefore leave out too."""

from kubedrift.objects import GroupKind

_IN_TEMPLATE = ("spec", "template", "spec")

# These kinds have one pod spec, and none of its fields is named like a top-level field.
POD_SPECS: dict[GroupKind, tuple[str, ...]] = {
    ("", "ReplicationController"): _IN_TEMPLATE,
    ("apps", "DaemonSet"): _IN_TEMPLATE,
    ("apps", "Deployment"): _IN_TEMPLATE,
    ("apps", "ReplicaSet"): _IN_TEMPLATE,
    ("apps", "StatefulSet"): _IN_TEMPLATE,
    ("batch", "Job"): _IN_TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_IN_TEMPLATE),
}
