"""A fleet of ordinary applications to measure with: six objects each, and about a hundred objects a namespace."""

import base64
import itertools
import random
from collections.abc import Iterator
from typing import Any

Object = dict[str, Any]
APPLICATIONS_PER_NAMESPACE = 17


def fleet(size: int) -> list[Object]:
    """The same objects every time. A smaller fleet is the start of a larger one."""
    return list(itertools.islice(_endless(), size))


def _endless() -> Iterator[Object]:
    chance = random.Random(0)
    for number in itertools.count():
        namespace = f"team-{number // APPLICATIONS_PER_NAMESPACE}"
        for api_version, kind, content in _application(f"service-{number}", chance):
            metadata = {"name": f"service-{number}", "namespace": namespace, "labels": {"app": f"service-{number}"}}
            yield {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def _application(name: str, chance: random.Random) -> Iterator[tuple[str, str, Object]]:
    pods = {"app": name}
    template = {
        "metadata": {"labels": pods},
        "spec": {
            "serviceAccountName": name,
            "containers": [_container("main", 8080, name, chance), _container("sidecar", 9100, name, chance)],
            "volumes": [{"name": "settings", "configMap": {"name": name}}],
        },
    }
    route = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"number": 80}}}}
    settings = "".join(f"key{line}: {chance.randbytes(20).hex()}\n" for line in range(40))
    yield "apps/v1", "Deployment", {"spec": {"replicas": 3, "selector": {"matchLabels": pods}, "template": template}}
    yield "v1", "Service", {"spec": {"selector": pods, "ports": [{"name": "web", "port": 80, "targetPort": 8080}]}}
    yield "v1", "ConfigMap", {"data": {"settings.yaml": settings}}
    yield "v1", "Secret", {"data": {"password": base64.b64encode(chance.randbytes(48)).decode()}}
    yield "v1", "ServiceAccount", {"automountServiceAccountToken": False}
    rules = [{"host": f"{name}.example", "http": {"paths": [route]}}]
    yield "networking.k8s.io/v1", "Ingress", {"spec": {"rules": rules}}


def _container(role: str, port: int, name: str, chance: random.Random) -> Object:
    variables: list[Object] = [{"name": f"SETTING_{n}", "value": f"v{chance.randbytes(8).hex()}"} for n in range(7)]
    variables.append({"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": name, "key": "password"}}})
    return {
        "name": role,
        "image": f"registry.example/{role}:v{chance.randrange(1000)}",
        "env": variables,
        "ports": [{"containerPort": port}],
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": port}},
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": port}, "periodSeconds": 3},
        "resources": {"requests": {"cpu": "250m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
        "volumeMounts": [{"name": "settings", "mountPath": "/settings"}],
    }
