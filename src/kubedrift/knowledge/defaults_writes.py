"""Models what the server does to a whole object on a create or an update, after it has applied defaults."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

from kubedrift.objects import Object, dig

Write = Callable[[Object, Object | None], None]
"""Changes the object in place. The second argument is the live object, or None for a create."""

UnverifiedCheck = Callable[[Object, Object | None], Iterator[str]]
"""Yields the unverified reasons of a normalized object. The second argument is the live object, or None."""

_TARGET_FIELDS = {"Utilization": "averageUtilization", "AverageValue": "averageValue", "Value": "value"}
_NODE_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def _has_address(spec: Object) -> bool:
    return spec.get("type") != "ExternalName"


def _has_node_ports(spec: Object) -> bool:
    return spec.get("type") in ("NodePort", "LoadBalancer")


def _is_load_balancer(spec: Object) -> bool:
    return spec.get("type") == "LoadBalancer"


def _is_reachable_from_outside(spec: Object) -> bool:
    return _has_node_ports(spec) or (spec.get("type") == "ClusterIP" and "externalIPs" in spec)


def _has_health_check(spec: Object) -> bool:
    return _is_load_balancer(spec) and spec.get("externalTrafficPolicy") == "Local"


# A Service has each of these fields only while its condition holds.
_NEEDED_WHILE: dict[str, Callable[[Object], bool]] = {
    "clusterIP": _has_address,
    "clusterIPs": _has_address,
    "ipFamilies": _has_address,
    "ipFamilyPolicy": _has_address,
    "healthCheckNodePort": _has_health_check,
    "allocateLoadBalancerNodePorts": _is_load_balancer,
    "loadBalancerClass": _is_load_balancer,
    "externalTrafficPolicy": _is_reachable_from_outside,
}
# An update that omits one of these keeps the live value.
_CARRIED_OVER = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort")


def _write_service(service: Object, live: Object | None) -> None:
    """Sets a Service's addresses and ports as the server would."""
    spec = service.setdefault("spec", {})
    if live is not None:
        _update_service(spec, live.get("spec") or {})
    if not _has_address(spec):
        if spec.get("internalTrafficPolicy") in ("Cluster", "Local"):
            del spec["internalTrafficPolicy"]
        return
    if "clusterIP" in spec:
        spec.setdefault("clusterIPs", [spec["clusterIP"]])
    unmanaged = spec.get("clusterIP") == "None" and "selector" not in spec
    spec.setdefault("ipFamilyPolicy", "RequireDualStack" if unmanaged else "SingleStack")


def _unverified_in_service(service: Object, live: Object | None) -> Iterator[str]:
    spec, old = service["spec"], (live or {}).get("spec") or {}
    if _has_node_ports(spec) and not _both_allocate(spec, old):
        before = _node_ports(old)
        if any("nodePort" not in port and port.get("name") in before for port in spec.get("ports", ())):
            yield "spec.ports: only older servers keep a node port that they would not allocate"


def _both_allocate(spec: Object, old: Object) -> bool:
    """Checks whether both the new and the old Service have node ports allocated automatically."""
    return all(each.get("allocateLoadBalancerNodePorts", True) for each in (spec, old))


def _node_ports(spec: Object) -> dict[str | None, int]:
    return {port.get("name"): port["nodePort"] for port in spec.get("ports") or () if "nodePort" in port}


def _update_service(spec: Object, old: Object) -> None:
    """Keeps the allocated values that an update omits, and drops those that the new type of Service cannot have."""
    for field, needed in _NEEDED_WHILE.items():
        if field not in old or not needed(old):
            continue
        if not needed(spec):
            if spec.get(field) == old[field]:
                del spec[field]
        elif field in _CARRIED_OVER and field not in spec:
            spec[field] = list(old[field]) if isinstance(old[field], list) else old[field]
    if (
        "clusterIP" in spec
        and spec["clusterIP"] != old.get("clusterIP")
        and spec.get("clusterIPs") == old.get("clusterIPs")
    ):
        spec["clusterIPs"] = [spec["clusterIP"]]
    _update_families(spec, old)
    if _has_node_ports(old):
        _update_node_ports(spec, old)


def _update_families(spec: Object, old: Object) -> None:
    """Adjusts clusterIPs and ipFamilies when a Service is single-stack, or names only its first family."""
    for field in ("clusterIPs", "ipFamilies"):
        stated, before = spec.get(field), old.get(field)
        if not stated or not before:
            continue
        if spec.get("ipFamilyPolicy") == "SingleStack":
            if stated == before:
                spec[field] = stated[:1]
        elif field == "ipFamilies" and stated == before[:1]:
            spec[field] = list(before)


def _update_node_ports(spec: Object, old: Object) -> None:
    """Keeps the node ports that an update omits, or drops them if the new type of Service has none."""
    ports = spec.get("ports", ())
    before = _node_ports(old)
    stated = {port["nodePort"] for port in ports if "nodePort" in port}
    if not _has_node_ports(spec):
        if stated <= set(before.values()):
            for port in ports:
                port.pop("nodePort", None)
    elif _both_allocate(spec, old):
        for port in ports:
            number = before.get(port.get("name"))
            if number is not None and number not in stated:
                port.setdefault("nodePort", number)


def _write_pod(pod: Object, live: Object | None) -> None:
    """Applies the admission plugins that every cluster runs: default tolerations, priority and service account."""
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
    """Adds the `kubernetes` finalizer on a create. An update cannot change spec.finalizers."""
    spec = namespace.setdefault("spec", {})
    finalizers = spec.pop("finalizers", [])
    if live is not None:
        finalizers = list(dig(live, "spec", "finalizers") or ())
    elif "kubernetes" not in finalizers:
        finalizers.append("kubernetes")
    if finalizers:
        spec["finalizers"] = finalizers


def _write_service_account(account: Object, _: Object | None) -> None:
    """Keeps only the name of each reference to a Secret."""
    if "secrets" in account:
        account["secrets"] = [{"name": item["name"]} if "name" in item else {} for item in account["secrets"]]


def _write_claim(claim: Object, live: Object | None) -> None:
    """Copies a claim's dataSource to dataSourceRef or the reverse, and drops a dataSource of an unsupported kind."""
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
    """Keeps the live spec, because the server ignores changes to it."""
    if live is not None and "spec" in live:
        request["spec"] = deepcopy(live["spec"])


WRITES: dict[str, Write] = {
    "certificates.v1.CertificateSigningRequest": _write_signing_request,
    "core.v1.Namespace": _write_namespace,
    "core.v1.PersistentVolumeClaim": _write_claim,
    "core.v1.Pod": _write_pod,
    "core.v1.Service": _write_service,
    "core.v1.ServiceAccount": _write_service_account,
}


def _has_any_field(value: Any, fields: set[str]) -> bool:
    """Checks whether any of the fields occurs in the value, at any depth."""
    if isinstance(value, dict):
        return bool(fields & value.keys()) or _has_any_field(list(value.values()), fields)
    return isinstance(value, list) and any(_has_any_field(item, fields) for item in value)


def _unverified_in_pod(pod: Object, live: Object | None) -> Iterator[str]:
    spec = pod["spec"]
    if "resources" in spec:
        yield "spec.resources: the server works out a Pod's own requests"
    for field in ("affinity", "topologySpreadConstraints"):
        if _has_any_field(spec.get(field), {"matchLabelKeys", "mismatchLabelKeys"}):
            yield f"spec.{field}: the server merges label keys into selectors"
    if live is None and any("apparmor" in key for key in dig(pod, "metadata", "annotations") or ()):
        yield "metadata.annotations: the server copies AppArmor profiles into fields"


def _unverified_in_autoscaler(autoscaler: Object, _: Object | None) -> Iterator[str]:
    annotations = dig(autoscaler, "metadata", "annotations") or ()
    if any(f"autoscaling.alpha.kubernetes.io/{name}" in annotations for name in ("metrics", "behavior")):
        yield "metadata.annotations: the server rewrites those that hold fields of another API version"
    for index, metric in enumerate(dig(autoscaler, "spec", "metrics") or ()):
        targets = [source["target"] for source in metric.values() if isinstance(source, dict) and "target" in source]
        if any(target.keys() != {"type", _TARGET_FIELDS.get(target.get("type"))} for target in targets):
            yield f"spec.metrics[{index}]: older servers drop a value that the target's type does not use"


UNVERIFIED_CHECKS: dict[str, UnverifiedCheck] = {
    "autoscaling.v1.HorizontalPodAutoscaler": _unverified_in_autoscaler,
    "autoscaling.v2.HorizontalPodAutoscaler": _unverified_in_autoscaler,
    "autoscaling.v2beta2.HorizontalPodAutoscaler": _unverified_in_autoscaler,
    "core.v1.Pod": _unverified_in_pod,
    "core.v1.Service": _unverified_in_service,
}
