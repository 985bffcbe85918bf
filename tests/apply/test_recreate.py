"""Immutable changes."""

import pytest

from tests.apply.samples import claim, deployment, job, secret, service, settings, stateful_set, volume
from tests.diff.samples import definition, widget
from tests.support.waiting import until

FROZEN = {"immutable": True}
CHANGES = {
    "Deployment": (deployment(), deployment("other")),
    "Job": (job("migrate:1"), job("migrate:2")),
    "Service": (service(), service(clusterIP="None")),
    "Secret": (secret(a="1") | FROZEN, secret(a="2") | FROZEN),
    "ConfigMap": (settings(a="1") | FROZEN, settings(a="2") | FROZEN),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_recreating_needs_its_flag_and_can_be_undone(kind, apply, diff, live, undo):
    old, new = CHANGES[kind]
    uid = live.create(old)["metadata"]["uid"]
    assert "needs recreating; --recreate" in apply(of=[settings("beside"), new], exits=2).stderr
    assert (live.uid(old), live.exists(settings("beside"))) == (uid, False)
    apply("--recreate")
    assert live.uid(old) != uid
    assert diff().returncode == 0
    assert "needs recreating; --recreate" in undo(exits=2).stderr
    assert "undo cannot bring back its UID" in undo("--recreate").stderr
    assert diff(of=[old]).returncode == 0


def test_a_stateful_set_keeps_its_pods_and_claims(apply, live):
    def survivors():
        items = live.list("Pod") + live.list("PersistentVolumeClaim")
        return {item["metadata"]["uid"] for item in items if "deletionTimestamp" not in item["metadata"]}

    live.create(stateful_set(whenDeleted="Delete"))
    until(lambda: len(survivors()) == 4)
    before = survivors()
    apply("--recreate", of=[stateful_set(service_name="other", whenDeleted="Delete")])
    uid = live.uid(stateful_set())
    until(lambda: all(uid in str(pod["metadata"].get("ownerReferences")) for pod in live.list("Pod")))
    assert survivors() == before


def test_pods_that_no_set_will_adopt_are_warned_of(apply, live):
    live.create(stateful_set(0))
    assert "does not adopt the old pods" in apply("--recreate", "--dry-run", of=[stateful_set(0, pod="other")]).stderr


def test_nothing_is_deleted_that_could_not_be_created_again(apply, live, user_who_may):
    old, new = CHANGES["ConfigMap"]
    before = live.create(old)
    user = user_who_may(["get", "list", "update", "delete"], ["configmaps"])
    assert "it is not deleted, since no dry run proves" in apply(user, "--recreate", of=[new], exits=2).stderr
    assert live.get(old) == before


def test_a_status_that_is_plain_data_survives(apply, install, live, namespace):
    group = f"{namespace}.example.com"
    crd = definition(
        group, {"v1": {"size": {"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]}}}
    )
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = {"type": "string"}
    install(crd)
    live.create(widget(group, size=1) | {"status": "precious"})
    apply("--recreate", of=[widget(group, size=2)])
    assert (live.get(widget(group))["spec"], live.get(widget(group))["status"]) == ({"size": 2}, "precious")


def test_a_service_that_collides_with_itself_is_not_deleted(apply, live):
    before = live.create(service(type="NodePort"))
    address = "10.96.0.77"  # From the band that the server allocates last.
    moved = service(type="NodePort", ports=before["spec"]["ports"], clusterIP=address)
    assert "already allocated" in apply("--recreate", of=[moved], exits=2).stderr
    assert live.get(service()) == before


def test_a_rule_that_is_not_about_immutability_is_shown(apply, diff, install, live, namespace):
    group, rule = f"{namespace}.example.com", {"rule": "self >= oldSelf", "message": "drain it first"}
    install(definition(group, {"v1": {"size": {"type": "integer", "x-kubernetes-validations": [rule]}}}))
    before = live.create(widget(group, size=3))
    for result in (apply("--recreate", of=[widget(group, size=2)], exits=2), diff()):
        assert "drain it first" in result.stderr
        assert "recreat" not in result.output
    assert live.get(before) == before


def test_a_grown_claim_is_never_recreated(apply, control_plane, diff, live, namespace):
    def sized(size):
        return claim(storageClassName=namespace, resources={"requests": {"storage": size}})

    growing = {"metadata": {"name": namespace}, "provisioner": "a.test", "allowVolumeExpansion": True}
    control_plane.request("POST", "/apis/storage.k8s.io/v1/storageclasses", growing)
    live.create(volume(namespace, capacity={"storage": "2Gi"}))
    live.create(sized("1Gi"))
    until(lambda: live.get(claim())["status"]["phase"] == "Bound")
    live.edit(claim(), lambda body: body["spec"]["resources"]["requests"].update(storage="9Gi"))
    refused, predicted = apply(of=[sized("1Gi")], exits=2), diff("--engine=local")
    assert "can not be less than" in refused.stderr
    assert "must be above the capacity, 2Gi" in predicted.stderr
    assert "recreat" not in refused.output + predicted.output
    assert "capacity" not in diff("--engine=local", of=[sized("3Gi")]).stderr
    if control_plane.minor >= 32:  # Before that, the server lets no request be lowered.
        apply()
        assert live.get(claim())["spec"]["resources"]["requests"] == {"storage": "3Gi"}
