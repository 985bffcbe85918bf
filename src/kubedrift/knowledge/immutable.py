"""The well-known fields that the server refuses to change in an update.

A pattern is a dotted path that covers everything below it; `*` stands for any one field or list item.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from kubedrift.objects import Object, dig


class Immutable(NamedTuple):
    """A rule that the fields at `paths` cannot be changed, apart from those at `but`."""

    paths: tuple[str, ...]
    but: tuple[str, ...] = ()
    # If set, the rule applies only when this is true of the live object and the new one.
    when: Callable[[Object, Object], bool] | None = None


def _once_set(path: str) -> Immutable:
    """Returns a rule that a field cannot be changed once it has a value."""
    return Immutable((path,), when=lambda live, _: bool(dig(live, *path.split("."))))


def _is_marked_immutable(live: Object, _: Object) -> bool:
    return live.get("immutable") is True


def _keeps_an_address(live: Object, new: Object) -> bool:
    return "ExternalName" not in (dig(live, "spec", "type"), dig(new, "spec", "type"))


def _changes_first(field: str) -> Immutable:
    """Returns a rule that the first item of a Service's list cannot be changed."""

    def when(live: Object, new: Object) -> bool:
        before, after = dig(live, "spec", field), dig(new, "spec", field)
        return _keeps_an_address(live, new) and bool(before and after) and before[0] != after[0]

    return Immutable((f"spec.{field}",), when=when)


def _stays_load_balancer(live: Object, new: Object) -> bool:
    return bool(dig(live, "spec", "type") == dig(new, "spec", "type") == "LoadBalancer")


def _moves_health_check(live: Object, new: Object) -> bool:
    return all(dig(service, "spec", "healthCheckNodePort") for service in (live, new))


def _may_have_started(job: Object, _: Object) -> bool:
    return not dig(job, "spec", "suspend") or bool(dig(job, "status", "startTime"))


def _is_not_elastic(_: Object, job: Object) -> bool:
    """Checks that a Job is not an elastic Indexed Job, whose completions may change along with its parallelism."""
    spec = job.get("spec") or {}
    return spec.get("completionMode") != "Indexed" or spec.get("completions") != spec.get("parallelism")


def _is_unbound(claim: Object, _: Object) -> bool:
    phase = dig(claim, "status", "phase")
    return bool(phase != "Bound" if phase else not dig(claim, "spec", "volumeName"))


def _drops_toleration(live: Object, new: Object) -> bool:
    def tolerations(pod: Object) -> list[Any]:
        return [{**item, "tolerationSeconds": None} for item in dig(pod, "spec", "tolerations") or ()]

    return any(item not in tolerations(new) for item in tolerations(live))


def _extends_deadline(live: Object, new: Object) -> bool:
    before, after = (dig(pod, "spec", "activeDeadlineSeconds") for pod in (live, new))
    return before is not None and (after is None or after > before)


def _adds_gate(live: Object, new: Object) -> bool:
    before, after = (dig(pod, "spec", "schedulingGates") or () for pod in (live, new))
    return any(gate not in before for gate in after)


def _is_ungated(pod: Object, _: Object) -> bool:
    return not dig(pod, "spec", "schedulingGates")


def _replaces_range(live: Object, new: Object) -> bool:
    """Checks whether an update does more than append to a ServiceCIDR's ranges."""
    before, after = (dig(ranges, "spec", "cidrs") or [] for ranges in (live, new))
    return bool(after[: len(before)] != before)


def _fields(prefix: str, names: str) -> tuple[str, ...]:
    return tuple(prefix + name for name in names.split())


_SELECTOR = [Immutable(("spec.selector",))]
_SPEC = [Immutable(("spec",))]
_ROLE_REF = [Immutable(("roleRef",))]
_JOB_SCHEDULING = (
    *_fields("spec.template.spec.", "nodeSelector tolerations schedulingGates affinity.nodeAffinity"),
    *_fields("spec.template.metadata.", "labels annotations"),
)
_POD_PLACEMENT = ("spec.nodeSelector", "spec.affinity.nodeAffinity")
_POD_MUTABLE = _fields(
    "spec.", "containers.*.image initContainers.*.image activeDeadlineSeconds tolerations schedulingGates"
)
_STATEFUL_SET_MUTABLE = _fields(
    "spec.",
    "replicas ordinals template updateStrategy persistentVolumeClaimRetentionPolicy minReadySeconds "
    "revisionHistoryLimit",
)
_CLAIM_RESIZABLE = ("spec.resources.requests.storage", "spec.volumeAttributesClassName")
_VOLUME_MUTABLE = _fields(
    "spec.",
    "accessModes capacity claimRef mountOptions nodeAffinity persistentVolumeReclaimPolicy storageClassName "
    "volumeAttributesClassName csi.controllerExpandSecretRef",
)

IMMUTABLE: dict[tuple[str, str], list[Immutable]] = {
    ("", "ConfigMap"): [Immutable(("data", "binaryData", "immutable"), when=_is_marked_immutable)],
    ("", "Node"): [_once_set("spec.podCIDR"), _once_set("spec.podCIDRs"), _once_set("spec.providerID")],
    ("", "PersistentVolume"): [
        Immutable(("spec",), but=_VOLUME_MUTABLE),
        _once_set("spec.nodeAffinity"),
        _once_set("spec.csi.controllerExpandSecretRef"),
    ],
    ("", "PersistentVolumeClaim"): [
        Immutable(("spec",), but=(*_CLAIM_RESIZABLE, "spec.volumeName", "spec.storageClassName")),
        Immutable(_CLAIM_RESIZABLE, when=_is_unbound),
        Immutable(("spec.storageClassName",), when=lambda live, _: dig(live, "spec", "storageClassName") is not None),
        _once_set("spec.volumeName"),
    ],
    ("", "Pod"): [
        Immutable(("spec",), but=(*_POD_MUTABLE, *_POD_PLACEMENT)),
        Immutable(_POD_PLACEMENT, when=_is_ungated),
        Immutable(("spec.tolerations",), when=_drops_toleration),
        Immutable(("spec.activeDeadlineSeconds",), when=_extends_deadline),
        Immutable(("spec.schedulingGates",), when=_adds_gate),
    ],
    ("", "ResourceQuota"): [Immutable(("spec.scopes",))],
    ("", "Secret"): [Immutable(("type",)), Immutable(("data", "immutable"), when=_is_marked_immutable)],
    ("", "Service"): [
        Immutable(("spec.clusterIP",), when=_keeps_an_address),
        _changes_first("clusterIPs"),
        _changes_first("ipFamilies"),
        Immutable(("spec.loadBalancerClass",), when=_stays_load_balancer),
        Immutable(("spec.healthCheckNodePort",), when=_moves_health_check),
    ],
    ("apiextensions.k8s.io", "CustomResourceDefinition"): [
        Immutable(_fields("spec.", "scope group names.kind names.plural"))
    ],
    ("apps", "ControllerRevision"): [Immutable(("data",))],
    ("apps", "DaemonSet"): _SELECTOR,
    ("apps", "Deployment"): _SELECTOR,
    ("apps", "ReplicaSet"): _SELECTOR,
    ("apps", "StatefulSet"): [Immutable(("spec",), but=_STATEFUL_SET_MUTABLE)],
    ("batch", "Job"): [
        Immutable(
            _fields("spec.", "selector completionMode podFailurePolicy backoffLimitPerIndex managedBy successPolicy")
        ),
        Immutable(("spec.template",), but=_JOB_SCHEDULING),
        Immutable(_JOB_SCHEDULING, when=_may_have_started),
        Immutable(("spec.completions",), when=_is_not_elastic),
    ],
    ("discovery.k8s.io", "EndpointSlice"): [Immutable(("addressType",))],
    ("networking.k8s.io", "IPAddress"): _SPEC,
    ("networking.k8s.io", "IngressClass"): [Immutable(("spec.controller",))],
    ("networking.k8s.io", "ServiceCIDR"): [Immutable(("spec.cidrs",), when=_replaces_range)],
    ("node.k8s.io", "RuntimeClass"): [Immutable(("handler",))],
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"): _ROLE_REF,
    ("rbac.authorization.k8s.io", "RoleBinding"): _ROLE_REF,
    ("resource.k8s.io", "ResourceClaim"): _SPEC,
    ("resource.k8s.io", "ResourceClaimTemplate"): _SPEC,
    ("scheduling.k8s.io", "PriorityClass"): [Immutable(("value", "preemptionPolicy"))],
    ("storage.k8s.io", "CSIDriver"): [Immutable(("spec.attachRequired", "spec.volumeLifecycleModes"))],
    ("storage.k8s.io", "CSIStorageCapacity"): [Immutable(("nodeTopology", "storageClassName"))],
    ("storage.k8s.io", "StorageClass"): [
        Immutable(("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"))
    ],
    ("storage.k8s.io", "VolumeAttachment"): _SPEC,
    ("storage.k8s.io", "VolumeAttributesClass"): [Immutable(("driverName", "parameters"))],
}

REQUEST_AND_CAPACITY: dict[tuple[str, str], tuple[tuple[str, ...], tuple[str, ...]]] = {
    ("", "PersistentVolumeClaim"): (("spec", "resources", "requests", "storage"), ("status", "capacity", "storage")),
}
"""The path of a quantity that an update may lower, and the path of the one that it must stay above."""

# These are the fields of `status` that the rules above read.
STATUS_FIELDS = ("phase", "startTime", "capacity")
