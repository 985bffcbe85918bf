"""Lists the fields that exclude each other.

If the manifest sets one, a live alternative is removed, whoever owns it.
"""

from collections.abc import Callable

from kubedrift.objects import Object

# Takes a struct from the manifest and the name of a field that it lacks, and checks whether that field is excluded.
RuledOut = Callable[[Object, str], bool]


def _one_of(*names: str) -> RuledOut:
    """Returns a rule that allows only one of the named fields."""
    return lambda struct, name: name in names and any(other in struct for other in names)


def _one_besides(*shared: str) -> RuledOut:
    """Returns a rule that allows only one field, apart from the `shared` ones."""
    return lambda struct, name: name not in shared and any(other not in shared for other in struct)


def _by_type(**types_of_field: tuple[str, ...]) -> RuledOut:
    """Returns a rule that allows each named field only with the listed values of `type`."""
    return lambda struct, name: name in types_of_field and struct.get("type") not in (None, *types_of_field[name])


_CORE = "io.k8s.api.core.v1"

ALTERNATIVES: dict[str, RuledOut] = {
    f"{_CORE}.EnvVar": _one_of("value", "valueFrom"),
    f"{_CORE}.EnvVarSource": _one_besides(),
    f"{_CORE}.Volume": _one_besides("name"),
    f"{_CORE}.VolumeMount": _one_of("subPath", "subPathExpr"),
    f"{_CORE}.Probe": _one_of("exec", "httpGet", "tcpSocket", "grpc"),
    f"{_CORE}.LifecycleHandler": _one_besides(),
    f"{_CORE}.SeccompProfile": _by_type(localhostProfile=("Localhost",)),
    f"{_CORE}.AppArmorProfile": _by_type(localhostProfile=("Localhost",)),
    f"{_CORE}.ServiceSpec": _by_type(
        externalName=("ExternalName",),
        allocateLoadBalancerNodePorts=("LoadBalancer",),
        healthCheckNodePort=("LoadBalancer",),
        loadBalancerClass=("LoadBalancer",),
        loadBalancerSourceRanges=("LoadBalancer",),
    ),
    "io.k8s.api.apps.v1.DeploymentStrategy": _by_type(rollingUpdate=("RollingUpdate",)),
    "io.k8s.api.apps.v1.StatefulSetUpdateStrategy": _by_type(rollingUpdate=("RollingUpdate",)),
    "io.k8s.api.policy.v1.PodDisruptionBudgetSpec": _one_of("minAvailable", "maxUnavailable"),
    "io.k8s.api.networking.v1.IngressBackend": _one_besides(),
    "io.k8s.api.networking.v1.ServiceBackendPort": _one_besides(),
    "io.k8s.api.admissionregistration.v1.WebhookClientConfig": _one_of("url", "service"),
}
