"""`apply --wait`. The tests write the status that a kubelet or an operator would."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from kubedrift.apply.readiness import readiness
from tests.apply.samples import PRUNE, deployment, job, labelled, settings, template
from tests.support.waiting import until

RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def waiting(reason):
    state = {"name": "main", "image": "api:1", "state": {"waiting": {"reason": reason}}}
    return {"phase": "Pending", "containerStatuses": [state]}


@pytest.fixture
def kubelet(live):
    """Gives the first pod that appears a status."""

    def report(status):
        until(lambda: live.list("Pod"))
        pod = live.list("Pod")[0] | {"apiVersion": "v1", "kind": "Pod"}
        live.edit(pod, lambda body: body["status"].update(status), by="kubelet", subresource="/status")

    with ThreadPoolExecutor() as pool:
        yield lambda status: pool.submit(report, status)


def test_a_rollout_that_succeeds(apply, kubelet, live):
    kubelet(RUNNING)
    result = apply("--wait", "-o=json", of=[deployment(replicas=1), settings()])
    assert [item["readiness"] for item in result.report["apply"]["writes"]] == ["ready", "ready"]
    assert live.get(deployment())["status"]["availableReplicas"] == 1


def test_a_job_that_is_removed_as_soon_as_it_completes(apply, live, monkeypatch):
    migration = job("api:1")
    migration["spec"]["ttlSecondsAfterFinished"] = 0

    def finish(done, total):
        """Ends the Job between two reads, so that apply never sees its last status."""
        if live.get(migration):
            until(lambda: live.list("Pod"))
            pod = live.list("Pod")[0] | {"apiVersion": "v1", "kind": "Pod"}
            live.edit(pod, lambda body: body["status"].update(phase="Succeeded"), by="kubelet", subresource="/status")
            until(lambda: not live.get(migration))

    monkeypatch.setattr("kubedrift.cli.writing.progress_bar", lambda: nullcontext(finish))
    assert "1 object ready" in apply("--wait", "--timeout=60s", of=[migration]).stderr


def test_a_failure_ends_the_wait_and_names_its_cause_and_the_undo(apply, kubelet, live, undo):
    kubelet(waiting("ImagePullBackOff"))
    stuck = deployment(replicas=1)
    stuck["spec"]["progressDeadlineSeconds"] = 2
    said = apply("--wait", of=[stuck], exits=2).stderr
    assert "/api failed: ProgressDeadlineExceeded" in said
    assert "container main: ImagePullBackOff" in said
    undo(said.partition("the writes stay in place; `kubedrift undo ")[2].partition("`")[0])
    assert not live.exists(stuck)


def test_a_time_out_names_warning_events_and_finalizers(apply, control_plane, live, namespace):
    pod = labelled("Pod", "one", spec=template()["spec"])
    reference = {"kind": "Pod", "name": "one", "namespace": namespace, "uid": live.create(pod)["metadata"]["uid"]}
    event = {"metadata": {"name": "a"}, "involvedObject": reference, "type": "Warning", "reason": "FailedMount"}
    control_plane.request("POST", f"/api/v1/namespaces/{namespace}/events", event | {"message": "no such Secret"})
    live.create(labelled("ConfigMap", "old", metadata={"finalizers": ["example.com/hold"]}))
    new = labelled("Pod", "one", spec=template(image="api:2")["spec"])
    said = apply("--wait", "--timeout=0", *PRUNE, "--prune-allowlist=core/v1/ConfigMap", of=[new], exits=2).stderr
    assert "/one is not ready after 0 s: it is Pending, and not ready; FailedMount: no such Secret" in said
    assert "not pruned: ConfigMap" in said
    said = apply(
        "--wait", "--timeout=0", *PRUNE, "--prune-allowlist=core/v1/ConfigMap", of=[settings()], exits=2
    ).stderr
    assert "still being deleted, and waits for example.com/hold" in said


def conditions(**statuses):
    return {"conditions": [{"type": name, "status": str(status)} for name, status in statuses.items()]}


TWO = {"replicas": 2, "readyReplicas": 2}
ALL_NODES = dict.fromkeys(("desiredNumberScheduled", "currentNumberScheduled", "numberAvailable", "numberReady"), 2)


@pytest.mark.parametrize(
    ("kind", "spec", "status", "state"),
    [
        ("a.test/v1/Widget", {}, {}, "ready"),
        ("a.test/v1/Widget", {}, conditions(Ready=True) | {"observedGeneration": 1}, "in-progress"),
        ("a.test/v1/Widget", {}, conditions(Ready=False), "in-progress"),
        ("a.test/v1/Widget", {}, conditions(Ready=True, Reconciling=True), "in-progress"),
        ("a.test/v1/Widget", {}, conditions(Ready=False, Stalled=True), "failed"),
        ("a.test/v1/Widget", {}, "free text", "ready"),
        ("apps/v1/Deployment", {"replicas": 1}, TWO | {"updatedReplicas": 1, "availableReplicas": 2}, "in-progress"),
        ("apps/v1/StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, {}, "ready"),
        ("apps/v1/StatefulSet", {"replicas": 2}, TWO | {"currentReplicas": 2, "updateRevision": "b"}, "in-progress"),
        ("apps/v1/StatefulSet", {"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 2}}}, TWO, "ready"),
        ("apps/v1/DaemonSet", {}, {}, "in-progress"),
        ("apps/v1/DaemonSet", {}, ALL_NODES | {"observedGeneration": 2, "updatedNumberScheduled": 1}, "in-progress"),
        ("apps/v1/DaemonSet", {}, ALL_NODES | {"observedGeneration": 2, "updatedNumberScheduled": 2}, "ready"),
        ("apps/v1/ReplicaSet", {"replicas": 0}, conditions(ReplicaFailure=True), "in-progress"),
        ("batch/v1/Job", {}, {"startTime": "2026-01-01T00:00:00Z"}, "in-progress"),
        ("batch/v1/Job", {}, conditions(Complete=True), "ready"),
        ("batch/v1/Job", {}, conditions(Failed=True), "failed"),
        ("v1/Pod", {}, {"phase": "Failed"}, "failed"),
        ("v1/Pod", {}, waiting("CrashLoopBackOff"), "failed"),
        ("v1/PersistentVolumeClaim", {}, {"phase": "Pending"}, "in-progress"),
        ("v1/Service", {"type": "LoadBalancer", "clusterIP": "10.0.0.1"}, {}, "ready"),
        ("apiextensions.k8s.io/v1/CustomResourceDefinition", {}, conditions(NamesAccepted=False), "failed"),
    ],
)
def test_the_rules(kind, spec, status, state):
    api_version, _, kind = kind.rpartition("/")
    live = {"apiVersion": api_version, "kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": status}
    assert readiness(live).state == state
