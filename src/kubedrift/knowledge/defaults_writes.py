"""What the server does to a whole object on a create or an update, after defaulting."""

from collections.abc import Callable, Iterator
from typing import Any

from kubedrift.knowledge.defaults_service import service_doubts, write_service
from kubedrift.objects import Object, dig

Write = Callable[[Object, Object | None], None]
"""Changes the object in place. The second argument is the live object, or None for a create."""

Doubt = Callable[[Object, Object | None], Iterator[str]]
"""Names what the model cannot tell about a settled object, given the live one."""

_TARGET_FIELDS = {"Utilization": "averageUtilization", "AverageValue": "averageValue", "Value": "value"}
_NODE_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def _write_pod(pod: Object, live: Object | None) -> None:
    """The admission plugins that every cluster runs: tolerations, priority and service account."""
    spec = pod.setdefault("spec", {})
    tolerations = spec.setdefault("tolerations", [])
    tolerated = {item.get("key") for item in tolerations if item.get("effect") in (None, "NoExecute")}
    for taint in _NODE_TAINTS:
        if not tolerated & {taint, None}:
            tolerations.append({"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
    if live is not None:
        for field in ("priority", "preemptionPolicy"):
            if (value := dig(live, "spec", field)) is not None:
                spec.setdefault(field, value)
        return
    spec["serviceAccount"] = spec.setdefault("serviceAccountName", "default")
    if "priorityClassName" not in spec:
        spec.setdefault("priority", 0)
        spec.setdefault("preemptionPolicy", "PreemptLowerPriority")


def _write_namespace(namespace: Object, live: Object | None) -> None:
    spec = namespace.setdefault("spec", {})
    finalizers = spec.pop("finalizers", [])
    if live is not None:
        finalizers = list(dig(live, "spec", "finalizers") or ())
    elif "kubernetes" not in finalizers:
        finalizers.append("kubernetes")
    if finalizers:
        spec["finalizers"] = finalizers


def _write_service_account(account: Object, _: Object | None) -> None:
    if "secrets" in account:
        account["secrets"] = [{"name": item["name"]} if "name" in item else {} for item in account["secrets"]]


def _write_claim(claim: Object, live: Object | None) -> None:
    spec = claim.setdefault("spec", {})
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    if source and not reference:
        known = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
        if (source.get("apiGroup") or "", source.get("kind")) in known or dig(live, "spec", "dataSource"):
            spec["dataSourceRef"] = dict(source)
        else:
            del spec["dataSource"]
    elif reference and not source and not reference.get("namespace"):
        spec["dataSource"] = {field: value for field, value in reference.items() if field != "namespace"}


def _write_signing_request(request: Object, live: Object | None) -> None:
    if live is not None and "spec" in live:
        from copy import deepcopy

        request["spec"] = deepcopy(live["spec"])


WRITES: dict[str, Write] = {
    "certificates.v1.CertificateSigningRequest": _write_signing_request,
    "core.v1.Namespace": _write_namespace,
    "core.v1.PersistentVolumeClaim": _write_claim,
    "core.v1.Pod": _write_pod,
    "core.v1.Service": write_service,
    "core.v1.ServiceAccount": _write_service_account,
}


def _holds(value: Any, fields: set[str]) -> bool:
    if isinstance(value, dict):
        return bool(fields & value.keys()) or _holds(list(value.values()), fields)
    return isinstance(value, list) and any(_holds(item, fields) for item in value)


def _pod_doubts(pod: Object, live: Object | None) -> Iterator[str]:
    spec = pod["spec"]
    if "resources" in spec:
        yield "spec.resources: the server works out a Pod's own requests"
    for field in ("affinity", "topologySpreadConstraints"):
        if _holds(spec.get(field), {"matchLabelKeys", "mismatchLabelKeys"}):
            yield f"spec.{field}: the server merges label keys into selectors"
    if live is None and any("apparmor" in key for key in dig(pod, "metadata", "annotations") or ()):
        yield "metadata.annotations: the server copies AppArmor profiles into fields"


def _autoscaler_doubts(autoscaler: Object, _: Object | None) -> Iterator[str]:
    annotations = dig(autoscaler, "metadata", "annotations") or ()
    if any(f"autoscaling.alpha.kubernetes.io/{name}" in annotations for name in ("metrics", "behavior")):
        yield "metadata.annotations: the server rewrites those that hold fields of another API version"
    for index, metric in enumerate(dig(autoscaler, "spec", "metrics") or ()):
        targets = [source["target"] for source in metric.values() if isinstance(source, dict) and "target" in source]
        if any(target.keys() != {"type", _TARGET_FIELDS.get(target.get("type"))} for target in targets):
            yield f"spec.metrics[{index}]: older servers drop a value that the target's type does not use"


DOUBTS: dict[str, Doubt] = {
    "autoscaling.v1.HorizontalPodAutoscaler": _autoscaler_doubts,
    "autoscaling.v2.HorizontalPodAutoscaler": _autoscaler_doubts,
    "autoscaling.v2beta2.HorizontalPodAutoscaler": _autoscaler_doubts,
    "core.v1.Pod": _pod_doubts,
    "core.v1.Service": service_doubts,
}
