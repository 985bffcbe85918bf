"""Immutable changes."""

import pytest

from tests.apply.samples import deployment, job, secret, service, settings, stateful_set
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
