"""Builds the Applications and objects of the tests of --argocd."""

import yaml

from tests.gitops.staging import URL, custom

TRACKING_ID = "argocd.argoproj.io/tracking-id"
IN_CLUSTER = "https://kubernetes.default.svc"


def application(name, path=None, *, namespace="argocd", to="shop", source=None, **spec):
    """`to` is the destination's namespace."""
    stated = {"project": "default", "destination": {"server": IN_CLUSTER, "namespace": to}}
    if "sources" not in spec:
        stated["source"] = {"repoURL": URL, "path": path or name, **(source or {})}
    return custom("Application", name, namespace, **stated | spec)


def config_map(name, metadata=None, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **(metadata or {})}, "data": data}


def settings(data, namespace="argocd"):
    return config_map("argocd-cm", {"namespace": namespace}, **data)


def rendered(result, status=0):
    """Returns the objects that `render` printed, by name."""
    assert result.returncode == status, result.stderr
    objects = list(yaml.safe_load_all(result.stdout))
    by_name = {item["metadata"]["name"]: item for item in objects}
    assert len(by_name) == len(objects)
    return by_name
