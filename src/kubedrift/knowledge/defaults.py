"""Rules for the defaults that depend on other fields. Fixed defaults are in the probed data that `builtin` reads."""

import re
from collections.abc import Callable
from typing import Any

from kubedrift.objects import Object, dig

Rule = Callable[[Object, Any], Any]
"""Returns the default of an omitted field, or None if it gets none.

The arguments are the struct that lacks the field, and the field's default in an otherwise empty object (or None).
"""

_RBAC = "rbac.authorization.k8s.io"


def _never(_: Object, __: Any) -> None:
    return None


def _pull_policy(image_field: str) -> Rule:
    """Returns the rule for a pull policy: Always for a `latest` or untagged image, and otherwise IfNotPresent."""

    def rule(source: Object, usual: Any) -> str | None:
        if usual is None:
            return None
        image = source.get(image_field, "")
        name, _, digest = image.partition("@")
        tag = name.rpartition("/")[2].partition(":")[2]
        latest = tag == "latest" or not (tag or digest)
        return "Always" if latest and _is_image_reference(image) else "IfNotPresent"

    return rule


def _is_image_reference(image: str) -> bool:
    """Checks whether the server can parse an untagged or `latest` image.

    If it cannot, as with a placeholder in capitals, it does not treat the image as `latest`.
    """
    host = r"(?:[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?)"
    part = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
    digest = r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}"
    name = rf"(?:(?:{host}(?:\.{host})*|\[[0-9a-fA-F:]+\])(?::[0-9]+)?/)?{part}(?:/{part})*"
    return re.fullmatch(rf"(?![0-9a-f]{{64}}$){name}(?::latest)?(?:@(?:{digest}))?", image) is not None


def _empty_dir_without_source(volume: Object, _: Any) -> Object | None:
    return None if volume.keys() - {"name"} else {}


def _when(field: str, *values: Any) -> Rule:
    """Returns a rule that gives the usual default only if `field` has one of these values. None means omitted."""
    return lambda parent, usual: usual if parent.get(field) in values else None


def _copy_of(field: str) -> Rule:
    """Returns a rule that defaults to the value of another field."""
    return lambda parent, usual: parent.get(field, usual)


def _template_labels(spec: Object, _: Any) -> Any:
    return dig(spec, "template", "metadata", "labels")


def _backoff_limit(spec: Object, usual: Any) -> Any:
    return 2**31 - 1 if usual is not None and "backoffLimitPerIndex" in spec else usual


def _pod_replacement_policy(spec: Object, usual: Any) -> Any:
    return "Failed" if usual is not None and "podFailurePolicy" in spec else usual


def _external_traffic_policy(spec: Object, _: Any) -> str | None:
    return "Cluster" if spec.get("type") in ("NodePort", "LoadBalancer") else None


def _policy_types(spec: Object, _: Any) -> list[str]:
    return ["Ingress", "Egress"] if "egress" in spec else ["Ingress"]


def _subject_group(subject: Object, _: Any) -> str | None:
    return _RBAC if subject.get("kind") in ("User", "Group") else None


def _singular(names: Object, _: Any) -> str | None:
    return str(names["kind"]).lower() if "kind" in names else None


def _list_kind(names: Object, _: Any) -> str | None:
    return f"{names['kind']}List" if "kind" in names else None


_DEVICE_COUNT = _when("allocationMode", None, "ExactCount")

CONDITIONAL: dict[str, dict[str, Rule]] = {
    "apiextensions.v1.CustomResourceDefinitionNames": {"singular": _singular, "listKind": _list_kind},
    "apps.v1.DaemonSetUpdateStrategy": {"rollingUpdate": _when("type", None, "RollingUpdate")},
    "apps.v1.DeploymentStrategy": {"rollingUpdate": _when("type", None, "RollingUpdate")},
    "apps.v1.StatefulSetUpdateStrategy": {"rollingUpdate": _when("type", None)},
    # These defaults differ between scaleUp and scaleDown, so `defaults_derived` sets them.
    "autoscaling.v2.HPAScalingRules": dict.fromkeys(("policies", "stabilizationWindowSeconds"), _never),
    "autoscaling.v2beta2.HPAScalingRules": dict.fromkeys(("policies", "stabilizationWindowSeconds"), _never),
    "batch.v1.JobSpec": {
        "completions": _when("parallelism", None),
        "backoffLimit": _backoff_limit,
        "podReplacementPolicy": _pod_replacement_policy,
    },
    "core.v1.Container": {"imagePullPolicy": _pull_policy("image")},
    "core.v1.EphemeralContainer": {"imagePullPolicy": _pull_policy("image")},
    "core.v1.ImageVolumeSource": {"pullPolicy": _pull_policy("reference")},
    "core.v1.PodSpec": {"serviceAccountName": _copy_of("serviceAccount")},
    "core.v1.ReplicationControllerSpec": {"selector": _template_labels},
    "core.v1.ServicePort": {"targetPort": _copy_of("port")},
    "core.v1.ServiceSpec": {
        "externalTrafficPolicy": _external_traffic_policy,
        "internalTrafficPolicy": _when("type", None, "ClusterIP", "NodePort", "LoadBalancer"),
        "allocateLoadBalancerNodePorts": lambda spec, _: spec.get("type") == "LoadBalancer" or None,
        # The server allocates these on a write, which `defaults_writes` models.
        "ipFamilies": _never,
        "ipFamilyPolicy": _never,
    },
    "core.v1.Volume": {"emptyDir": _empty_dir_without_source},
    "networking.v1.NetworkPolicySpec": {"policyTypes": _policy_types},
    "rbac.v1.Subject": {"apiGroup": _subject_group},
    "resource.v1.DeviceSubRequest": {"count": _DEVICE_COUNT},
    "resource.v1.ExactDeviceRequest": {"count": _DEVICE_COUNT},
}

KEEPS_EMPTY = frozenset({("autoscaling.v2.HPAScalingRules", "policies")})
"""These lists get no default if they are explicitly empty."""

NOT_DEFAULTS = frozenset({
    # A PUT that omits these keeps the live value, instead of resetting it to a default.
    ("core.v1.ServiceSpec", "ipFamilies"),
    ("core.v1.ServiceSpec", "ipFamilyPolicy"),
})  # fmt: skip
