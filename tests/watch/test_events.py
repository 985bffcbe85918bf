"""What a watcher tells as the cluster changes, and what it asks of the cluster."""

import base64
import json
import re
import signal

import pytest

from tests.support.waiting import until
from tests.watch.running import config_map, documents

DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: api, image: api}]}
"""


def test_an_object_drifts_differently_recovers_and_is_deleted(watch, write, kubectl, edit):
    kubectl("apply", "-f", write("m.yaml", documents(config_map("a", "1"), config_map("b", "1"))))
    running = watch("-f", "m.yaml")
    assert running.get("/healthz").status == 200
    edit("a", "2")
    [change] = running.event("drifted", "a")["object"]["changes"]
    assert (change["path"], change["live"], change["manager"]) == ("data.k", "2", "kubectl-patch")
    metrics = running.metrics()
    assert (metrics["objects:changed"], metrics["objects:unchanged"], metrics["drifted_objects"]) == (1, 1, 1)
    assert metrics["last_success_timestamp_seconds"] > 0
    edit("a", "3")
    assert running.event("updated", "a")["object"]["changes"][0]["live"] == "3"
    edit("a", "1")
    running.event("recovered", "a")
    kubectl("delete", "configmap", "b")
    assert running.event("drifted", "b")["object"]["status"] == "create"
    assert running.metrics()["checks_total"] == 2 + 4
    assert {line.split()[0] for line in running.log.splitlines()} == {"GET"}


@pytest.mark.parametrize(("output", "stop", "status"), [("text", signal.SIGINT, 130), ("json", signal.SIGTERM, 0)])
def test_secrets_are_masked_and_a_signal_ends_the_run(start, kubectl, output, stop, status):
    secret = documents(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": "first-pw"}}
    )
    kubectl("apply", "-f", "-", stdin=secret)
    running = start("watch", "-f", "-", "-o", output, "--resync=1s", stdin=secret)
    running.line("ready", "1 in sync")
    for value, word in (("second-pw", "drifted"), ("third-pw", "updated")):
        kubectl("patch", "secret", "s", "-p", json.dumps({"stringData": {"k": value}}))
        assert "data.k" in running.line(word, "Secret")
    checks = running.metrics()["checks_total"]
    until(lambda: running.metrics()["checks_total"] > checks)
    assert running.metrics()["errors_total"] == 0  # Standard input was not read again.
    running.process.send_signal(stop)
    assert running.process.wait(60) == status
    for value in ("first-pw", "second-pw", "third-pw"):
        assert not re.search(f"{value}|{base64.b64encode(value.encode()).decode()}", "".join(running.lines))
    assert running.log == ""


def test_writes_to_status_cost_no_comparison(watch, write, kubectl, control_plane, namespace):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"ports": [{"port": 80}]}}
    kubectl("apply", "-f", write("m.yaml", documents(service)))
    running = watch("-f", "m.yaml")
    path = f"/api/v1/namespaces/{namespace}/services/s/status"
    for turn in range(8):
        condition = {"type": "Busy", "status": "True", "reason": f"Turn{turn}", "message": ""}
        condition["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        control_plane.request(
            "PUT", path, {**control_plane.request("GET", path), "status": {"conditions": [condition]}}
        )
    kubectl("label", "service", "s", "by=hand")
    running.event("drifted", "s")
    assert running.metrics()["checks_total"] == 2


def test_autoscalers_that_come_and_go_are_noticed(watch, write, kubectl):
    kubectl("apply", "-f", write("m.yaml", DEPLOYMENT))
    running = watch("-f", "m.yaml", "--resync=1s")
    kubectl("scale", "deployment", "api", "--replicas=3")
    running.event("drifted", "api")
    kubectl("autoscale", "deployment", "api", "--max=5")
    running.event("recovered", "api")
    kubectl("delete", "hpa", "api")
    assert running.event("drifted", "api")["object"]["changes"][0]["path"] == "spec.replicas"


def test_a_kind_that_is_installed_later_is_watched(watch, write, kubectl, namespace):
    group = f"{namespace}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"size": {"type": "integer"}}}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"dials.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Dial", "plural": "dials"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    write("m.yaml", documents({"apiVersion": f"{group}/v1", "kind": "Dial", "metadata": {"name": "d"}, "size": 1}))
    running = watch("-f", "m.yaml", "--resync=1s")
    assert "has no kind Dial" in running.events("error")[0]["object"]["error"]
    assert running.get("/healthz").status == 503
    kubectl("create", "-f", "-", stdin=documents(definition))
    assert running.event("drifted", "d")["object"]["status"] == "create"
    kubectl("apply", "-f", "m.yaml")
    running.event("recovered", "d")
    assert running.events("removed") == []


def test_dry_runs_and_pruning_are_there_when_asked_for(watch, write, kubectl, edit):
    kubectl("apply", "-f", write("m.yaml", documents(config_map("a", "1", labels={"app": "x"}))))
    kubectl("apply", "-f", "-", stdin=documents(config_map("old", "1", labels={"app": "x"})))
    pruning = ("--prune", "-l", "app=x", "--prune-allowlist=core/v1/ConfigMap")
    running = watch("-f", "m.yaml", "--engine=auto", "--resync=1s", *pruning)
    assert running.events("drifted")[0]["object"]["status"] == "prune"
    edit("a", "2")
    assert running.event("drifted", "a")["object"]["engine"] == "server"
    kubectl("delete", "configmap", "old")
    running.event("recovered", "old")
    writes = [line for line in running.log.splitlines() if not line.startswith("GET")]
    assert writes
    assert all("dryRun=All" in line for line in writes)


def test_connections_follow_the_users_permissions(watch, write, kubectl, edit, control_plane, namespace):
    spaces = [f"{namespace}-{number}" for number in range(5)]
    for space in spaces:
        control_plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": space}})
    kubectl("create", "-f", write("m.yaml", documents(*(config_map("a", "1", space) for space in spaces))))
    for space, verbs in zip(spaces, ["get,list,watch"] * 3 + ["get"], strict=False):
        kubectl("create", "role", "r", f"--verb={verbs}", "--resource=configmaps", "--resource-name=a", "-n", space)
        kubectl("create", "rolebinding", "r", "--role=r", f"--user={namespace}", "-n", space)
    everywhere = watch("-f", "m.yaml")
    bounded = watch("-f", "m.yaml", "--max-watches=0")
    limited = watch("-f", "m.yaml", env={"KUBECONFIG": control_plane.kubeconfig_for(namespace)})
    modes = [
        (m["collections:watching"], m["collections:polling"])
        for m in (w.metrics() for w in (everywhere, bounded, limited))
    ]
    assert modes == [(1, 0), (0, 1), (3, 2)]
    [refused] = limited.events("error")
    assert (refused["object"]["namespace"], limited.get("/healthz").status) == (spaces[4], 503)
    for space in (spaces[0], spaces[3]):
        edit("a", "2", "-n", space)
    for running in (everywhere, bounded, limited):
        assert {running.event("drifted")["object"]["namespace"] for _ in range(2)} == {spaces[0], spaces[3]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [((), "no manifests given"), (("--listen=9847",), "expected HOST:PORT"), (("--resync=0",), "--resync 1s")],
)
def test_wrong_flags_end_the_run(kubedrift, flags, message):
    done = kubedrift("watch", "--listen=off", *flags)
    assert (done.returncode, message in done.stderr) == (2, True)
