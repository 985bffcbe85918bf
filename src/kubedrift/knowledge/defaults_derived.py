"""Rules that derive fields from other fields, such as aliases and copies. They run after a struct's own defaults."""

from binascii import b2a_base64
from collections.abc import Callable
from typing import NamedTuple

from kubedrift.objects import Object, dig


class Derivation(NamedTuple):
    """A function that changes a struct in place, and the kinds and releases in which it applies."""

    rewrite: Callable[[Object], None]
    fills: tuple[tuple[str, str], ...] = ()  # These are the (type, field) pairs that it can fill in.
    kinds: tuple[str, ...] = ()  # It applies only inside these kinds, or in all if this is empty.
    minors: range = range(1000)


def _containers_of(pod_spec: Object) -> list[Object]:
    return [*(pod_spec.get("initContainers") or ()), *(pod_spec.get("containers") or ())]


def _service_account_alias(spec: Object) -> None:
    if "serviceAccountName" in spec:
        spec["serviceAccount"] = spec["serviceAccountName"]


def _host_ports(spec: Object) -> None:
    """Defaults each hostPort to its containerPort in a pod that uses the host's network."""
    if spec.get("hostNetwork"):
        for container in _containers_of(spec):
            for port in container.get("ports", ()):
                if port.get("containerPort"):
                    port.setdefault("hostPort", port["containerPort"])


def _fill_from(parent: Object, field: str, source: str) -> None:
    """Adds the entries of the map `source` that the map `field` lacks."""
    if source in parent:
        parent[field] = {**parent[source], **parent.get(field, {})}


def _requests_from_limits(spec: Object) -> None:
    for container in _containers_of(spec):
        _fill_from(container.get("resources", {}), "requests", "limits")


def _container_limits(item: Object) -> None:
    if item.get("type") == "Container":
        _fill_from(item, "default", "max")
        _fill_from(item, "defaultRequest", "default")
        _fill_from(item, "defaultRequest", "min")


def _session_affinity(spec: Object) -> None:
    if spec.get("sessionAffinity") == "None":
        spec.pop("sessionAffinityConfig", None)
    elif spec.get("sessionAffinity") == "ClientIP":
        spec.setdefault("sessionAffinityConfig", {}).setdefault("clientIP", {}).setdefault("timeoutSeconds", 10800)


def _external_ips_policy(spec: Object) -> None:
    if spec.get("type") == "ClusterIP" and "externalIPs" in spec:
        spec.setdefault("externalTrafficPolicy", "Cluster")


def _claim_template_types(spec: Object) -> None:
    for claim in spec.get("volumeClaimTemplates", ()):
        claim.update(apiVersion="v1", kind="PersistentVolumeClaim")


def _cpu_metric_last(spec: Object) -> None:
    """Moves an autoscaler's CPU utilization metric to the end.

    A server that stores autoscalers as autoscaling/v1 keeps that metric in a separate field, and returns it last.
    """

    def is_cpu_utilization(metric: Object) -> bool:
        return dig(metric, "resource", "name") == "cpu" and bool(
            dig(metric, "resource", "target", "averageUtilization")
        )

    if spec.get("metrics"):
        spec["metrics"].sort(key=is_cpu_utilization)


def _string_data(secret: Object) -> None:
    """Moves a Secret's stringData into its data, encoded as base64."""
    if "stringData" in secret:
        data = secret.setdefault("data", {})
        for key, text in secret.pop("stringData").items():
            data[key] = b2a_base64(text.encode(errors="replace"), newline=False).decode()


def _labels_from_template(body: Object) -> None:
    if labels := dig(body, "spec", "template", "metadata", "labels"):
        body.setdefault("metadata", {}).setdefault("labels", dict(labels))


def _name_label(namespace: Object) -> None:
    if name := dig(namespace, "metadata", "name"):
        namespace["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = name


def _scaling_rules(behavior: Object) -> None:
    def policy(unit: str, value: int) -> Object:
        return {"type": unit, "value": value, "periodSeconds": 15}

    up = {"stabilizationWindowSeconds": 0, "policies": [policy("Pods", 4), policy("Percent", 100)]}
    down = {"policies": [policy("Percent", 100)]}
    for direction, defaults in (("scaleUp", up), ("scaleDown", down)):
        behavior[direction] = {"selectPolicy": "Max", **defaults, **behavior.get(direction, {})}


def _pod_cidrs(spec: Object) -> None:
    """Makes a Node's podCIDR equal to the first of its podCIDRs."""
    if "podCIDR" in spec and spec.get("podCIDRs", [None])[0] != spec["podCIDR"]:
        spec["podCIDRs"] = [spec["podCIDR"]]
    elif "podCIDRs" in spec:
        spec["podCIDR"] = spec["podCIDRs"][0]


_HOST_PORT = (("core.v1.ContainerPort", "hostPort"),)
_SCALING = [Derivation(_scaling_rules)]

DERIVED: dict[str, list[Derivation]] = {
    "apps.v1.StatefulSetSpec": [Derivation(_claim_template_types)],
    "autoscaling.v2.HorizontalPodAutoscalerBehavior": _SCALING,
    "autoscaling.v2beta2.HorizontalPodAutoscalerBehavior": _SCALING,
    "autoscaling.v2.HorizontalPodAutoscalerSpec": [Derivation(_cpu_metric_last, minors=range(27))],
    "autoscaling.v2beta2.HorizontalPodAutoscalerSpec": [Derivation(_cpu_metric_last)],
    "batch.v1.Job": [Derivation(_labels_from_template)],
    "core.v1.LimitRangeItem": [
        Derivation(
            _container_limits, (("core.v1.LimitRangeItem", "default"), ("core.v1.LimitRangeItem", "defaultRequest"))
        )
    ],
    "core.v1.Namespace": [Derivation(_name_label)],
    "core.v1.NodeSpec": [Derivation(_pod_cidrs, (("core.v1.NodeSpec", "podCIDR"), ("core.v1.NodeSpec", "podCIDRs")))],
    "core.v1.PodSpec": [
        Derivation(_service_account_alias, (("core.v1.PodSpec", "serviceAccount"),)),
        Derivation(_host_ports, _HOST_PORT, minors=range(28)),
        Derivation(_host_ports, _HOST_PORT, kinds=("Pod",)),
        # `requests` is not listed in `fills`, because a request with no field manager may come from a LimitRange.
        Derivation(_requests_from_limits, kinds=("Pod",)),
    ],
    "core.v1.ReplicationController": [Derivation(_labels_from_template)],
    "core.v1.Secret": [Derivation(_string_data)],
    "core.v1.ServiceSpec": [
        Derivation(_external_ips_policy, minors=range(29, 1000)),
        Derivation(
            _session_affinity,
            (
                ("core.v1.ServiceSpec", "sessionAffinityConfig"),
                ("core.v1.SessionAffinityConfig", "clientIP"),
                ("core.v1.ClientIPConfig", "timeoutSeconds"),
            ),
        ),
    ],
}
