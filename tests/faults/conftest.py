"""The commands in this process, behind a faulty proxy, and a namespace that makes them take every kind of request."""

import base64
import json
import secrets

import pytest
import urllib3

from kubedrift.cluster import client, fetching
from tests.diff.samples import config_map, stream, thing
from tests.support.faults import FaultyProxy

LABELS = {"app": "shop"}
PLURALS = {"ConfigMap": "configmaps", "Secret": "secrets", "Deployment": "deployments"}


@pytest.fixture(autouse=True)
def _short_pauses_and_pages(monkeypatch):
    monkeypatch.setattr(client, "_MAX_PAUSE", 0.001)
    monkeypatch.setattr(fetching, "PAGE_SIZE", 4)


@pytest.fixture
def proxy(control_plane, tmp_path):
    with FaultyProxy(control_plane, tmp_path) as relay:
        yield relay


@pytest.fixture
def cli(proxy, in_process, tmp_path):
    """Runs a command as admin through the proxy. `cold` gives it an empty cache."""

    def call(*args, cold=False):
        cache = tmp_path / (f"cache-{secrets.token_hex(4)}" if cold else "cache")
        done = in_process(
            *args, f"--server={proxy.url}", f"--certificate-authority={proxy.ca_file}", f"--cache-dir={cache}"
        )
        assert "internal error" not in done.output, proxy.spoiled
        return done

    return call


@pytest.fixture
def put(control_plane, namespace):
    """Stores an object as a manager would, by a create or by a server-side apply."""
    login = {"Authorization": f"Bearer {control_plane.admin_token}", "Content-Type": "application/apply-patch+yaml"}

    def call(body, manager="kubectl-create", *, apply=False):
        root = "/api" if body["apiVersion"] == "v1" else "/apis"
        plural = PLURALS.get(body["kind"], body["kind"].lower() + "s")
        path = f"{root}/{body['apiVersion']}/namespaces/{namespace}/{plural}"
        if not apply:
            return control_plane.request("POST", f"{path}?fieldManager={manager}", body)
        url = f"{control_plane.server}{path}/{body['metadata']['name']}?fieldManager={manager}"
        reply = http.request("PATCH", url, body=json.dumps(body), headers=login)
        assert reply.status < 300, reply.data
        return reply.json()

    with urllib3.PoolManager(ca_certs=str(control_plane.ca_file)) as http:
        yield call


def deployment(**spec):
    pod = {"metadata": {"labels": LABELS}, "spec": {"containers": [{"name": "api", "image": "api:1"}]}}
    spec = {"selector": {"matchLabels": LABELS}, "template": pod, "paused": True, **spec}
    return thing("Deployment", "api", "apps/v1", {"labels": LABELS}, spec=spec)


@pytest.fixture
def shop(put, namespace, kubectl, write):
    """m.yaml, with objects in sync, drifted, missing, autoscaled and deployed by Helm; and one to prune."""
    maps = [config_map(f"map-{number}", labels=LABELS) for number in range(6)]
    for body in (*maps, config_map("z-old", labels=LABELS), deployment(replicas=3)):
        put(body)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}
    scaling = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 3}
    put(thing("HorizontalPodAutoscaler", "api", "autoscaling/v2", spec=scaling))
    kubectl("patch", "configmap/map-5", "-p", '{"data": {"debug": "on"}}')

    # Only Helm's record tells that `lost` was deleted in the cluster, and is not new in the manifest.
    owner = {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": namespace}
    charted = thing("Secret", "charted", metadata={"annotations": owner}, data={"kept": "YQ==", "lost": "Yg=="})
    put(charted | {"data": {"kept": "YQ=="}}, "helm")
    release = base64.b64encode(json.dumps({"manifest": stream(charted)}).encode()).decode()
    labels = {"owner": "helm", "name": "web", "status": "deployed", "version": "1"}
    put(thing("Secret", "sh.helm.release.v1.web.v1", metadata={"labels": labels}, stringData={"release": release}))
    charted["data"]["new"] = "Yw=="
    write("m.yaml", stream(*maps, config_map("new", labels=LABELS), deployment(), charted))
