"""Two manifests of one object are compared, and one is shown, with no cluster."""

import json

import pytest

from kubedrift.differ import Differ, ObjectError, Origin, Resolver
from kubedrift.manifests.load import parse
from kubedrift.options import DiffOptions
from kubedrift.saved.offline import NoCluster
from tests.gitops.marked import config_map, deployment, env

CONTAINER = "spec.template.spec.containers[name=app]"
CLUSTER = NoCluster("shop")
DIFFER = Differ(CLUSTER, DiffOptions(), {})


def desired(body, origin=Origin("files")):  # noqa: B008
    return body and Resolver(CLUSTER, []).resolve(next(iter(parse(json.dumps(body), "a.json"))), origin)


def between(base, head):
    return DIFFER.between(desired(base), desired(head)).result


def encrypted(data):
    return f"ENC[AES256_GCM,data:{data},iv:aXY=,tag:dGFn,type:str]"


def secret(value):
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": value}}
    return body | {"sops": {"mac": encrypted("bWFj")}}


@pytest.fixture(autouse=True)
def _no_sops(monkeypatch):
    monkeypatch.setenv("PATH", "")


def test_a_stated_default_and_a_respelled_quantity_are_no_change():
    base = deployment(resources={"limits": {"cpu": "1000m"}})
    head = deployment(resources={"limits": {"cpu": 1}}, imagePullPolicy="IfNotPresent")
    assert between(base, head).status == "unchanged"


def test_every_difference_counts_and_comes_from_the_manifest():
    base, head = deployment(replicas=3, env=env(A="1")), deployment()
    base["metadata"]["labels"] = {"app.kubernetes.io/managed-by": "Helm"}
    del head["spec"]["replicas"]
    result = between(base, head)
    assert [(change.op, change.path, change.cause) for change in result.changes] == [
        ("remove", 'metadata.labels["app.kubernetes.io/managed-by"]', "manifest"),
        ("replace", "spec.replicas", "manifest"),
        ("remove", f"{CONTAINER}.env[name=A]", "manifest"),
    ]
    assert result.restarts_pods


def test_an_immutable_change_needs_recreating():
    head = deployment()
    head["spec"]["selector"] = {"matchLabels": {"app": "other"}}
    assert between(deployment(), head).needs_recreate


def test_one_side_alone_is_created_or_pruned():
    created, pruned = between(None, config_map(a="1")), between(config_map(a="1"), None)
    assert (created.status, created.desired["data"]) == ("create", {"a": "1"})
    assert (pruned.status, pruned.live["data"]) == ("prune", {"a": "1"})


def test_only_the_head_must_be_valid():
    assert between(deployment(replicas="many"), deployment()).changes[0].live == "many"
    with pytest.raises(ObjectError, match=r"spec.replicas \(line 1\): expected"):
        between(deployment(), deployment(replicas="many"))


def test_placeholders_are_compared_as_text():
    (change,) = between(deployment(replicas="${A}"), deployment(replicas="${B}")).changes
    assert (change.path, change.live, change.desired) == ("spec.replicas", "${A}", "${B}")


def test_ciphertext_is_compared_as_text_and_masked():
    assert between(secret(encrypted("b25l")), secret(encrypted("b25l"))).status == "unchanged"
    result = between(secret(encrypted("b25l")), secret(encrypted("dHdv")))
    assert [(change.path, change.desired) for change in result.changes] == [("data.password", "*** (after)")]
    assert "may be the same" in result.notes[0]


def test_a_value_that_each_rendering_makes_anew_is_no_change():
    head = desired(config_map(token="two", level="2"), Origin("chart", False, config_map(token="three", level="2")))
    result = DIFFER.between(desired(config_map(token="one", level="1")), head).result
    assert [change.path for change in result.changes] == ["data.level"]


def test_a_shown_manifest_keeps_its_spelling_and_loses_its_ciphertext():
    assert DIFFER.shown(desired(deployment()))["spec"] == deployment()["spec"]
    assert DIFFER.shown(desired(secret(encrypted("b25l")))) == {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "login", "namespace": "shop"},
        "stringData": {"password": "***"},
    }
