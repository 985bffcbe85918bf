"""Manifests that the tests of apply, undo and pruning share."""

import base64

from tests.diff.samples import thing

SHOP = {"app": "shop"}
PRUNE = ("--prune", "-l", "app=shop")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def labelled(kind, name, api_version="v1", metadata=None, **fields):
    return thing(kind, name, api_version, {"labels": dict(SHOP), **(metadata or {})}, **fields)


def settings(name="settings", **data):
    return labelled("ConfigMap", name, data=data or {"key": "value"})


def secret(name="login", **values):
    return labelled("Secret", name, data={key: encoded(value) for key, value in values.items()})


def template(pod="api", image="api:1", env=None, **spec):
    variables = {"env": [{"name": name, "value": value} for name, value in env.items()]} if env else {}
    containers = [{"name": "main", "image": image, **variables}]
    return {"metadata": {"labels": {**SHOP, "pod": pod}}, "spec": {"containers": containers, **spec}}


def deployment(pod="api", replicas=0, **container):
    spec = {"replicas": replicas, "selector": {"matchLabels": {"pod": pod}}, "template": template(pod, **container)}
    return labelled("Deployment", "api", "apps/v1", spec=spec)


def job(image):
    return labelled("Job", "migrate", "batch/v1", spec={"template": template(image=image, restartPolicy="Never")})


def service(**spec):
    return labelled("Service", "web", spec={"selector": {"pod": "api"}, "ports": [{"name": "a", "port": 80}], **spec})


def claim(name="data", **spec):
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return labelled("PersistentVolumeClaim", name, spec=request | spec)


def volume(name, **spec):
    fixed = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": name}
    return labelled("PersistentVolume", name, spec={**fixed, "csi": {"driver": "a.test", "volumeHandle": name}, **spec})


def stateful_set(replicas=2, service_name="db", pod="db", **retention):
    spec = {
        "replicas": replicas,
        "serviceName": service_name,
        "podManagementPolicy": "Parallel",  # No pod gets ready without a kubelet.
        "selector": {"matchLabels": {**SHOP, "pod": pod}},
        "template": template(pod),
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim()["spec"]}],
    }
    policy = {"persistentVolumeClaimRetentionPolicy": retention} if retention else {}
    return labelled("StatefulSet", "db", "apps/v1", spec=spec | policy)


def autoscaler(kind, name, most):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": name}
    spec = {"scaleTargetRef": target, "maxReplicas": most}
    return labelled("HorizontalPodAutoscaler", name, "autoscaling/v2", spec=spec)


def owned_by(body, owner):
    reference = {name: owner[name] for name in ("apiVersion", "kind")}
    reference |= {name: owner["metadata"][name] for name in ("name", "uid")}
    return {**body, "metadata": {**body["metadata"], "ownerReferences": [reference]}}


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def set_data(**data):
    return lambda body: body.setdefault("data", {}).update(data)
