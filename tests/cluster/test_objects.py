"""Reads and writes, on a good network and on a bad one."""

import json
import socket

import pytest

from kubedrift.cluster import fetching
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import Resource, WriteOptions
from kubedrift.cluster.live import connect
from tests.support.relays import answer, cut_off, reset, stall, trickle

MAPS = Resource("v1", "ConfigMap", "configmaps", True)
REAL, DRY = WriteOptions(dry_run=False), WriteOptions(dry_run=True)
PAGE = b"<html>MARKER</html>"
FAULTS = {
    "429": answer(429),
    "500": answer(500, b"MARKER"),
    "503 page": answer(503, PAGE),
    "200 page": answer(200, PAGE),
    "half of the JSON": answer(200, b'{"data": {"MARKER": '),
    "reset": reset,
    "cut off": cut_off,
}
NAMES = [f"map-{number:03}" for number in range(120)]


def config_map(name, **fields):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, **fields}


def status(code, reason, **fields):
    return answer(code, json.dumps({"kind": "Status", "status": "Failure", "reason": reason, **fields}).encode())


@pytest.fixture(scope="module")
def crowd(control_plane):
    """A namespace with many ConfigMaps, where the user `getter` may get and not list."""
    control_plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": "crowd"}})
    for name in NAMES:
        metadata = {"name": name, "labels": {"crowd": "yes"}}
        control_plane.request("POST", "/api/v1/namespaces/crowd/configmaps", {"metadata": metadata})
    rbac, named = "/apis/rbac.authorization.k8s.io/v1/namespaces/crowd", {"metadata": {"name": "getter"}}
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    control_plane.request("POST", f"{rbac}/roles", {**named, "rules": [rule]})
    binding = {"roleRef": {"kind": "Role", "name": "getter"}, "subjects": [{"kind": "User", "name": "getter"}]}
    control_plane.request("POST", f"{rbac}/rolebindings", named | binding)
    return "crowd"


@pytest.mark.parametrize(
    ("wanted", "user", "lists", "gets"),
    [(NAMES[:2], None, 0, 3), (NAMES, None, 1, 0), (NAMES[-5:], None, 1, 6), (NAMES[-20:], None, 2, 0),
     (NAMES[:20], "getter", 1, 21)],
)  # fmt: skip
def test_get_many_takes_the_cheaper_way(open_cluster, gateway, crowd, wanted, user, lists, gets):
    found = list(open_cluster(as_user=user).get_many(MAPS, crowd, [*wanted, "absent"]))
    summary = sorted((name, body and (body["kind"], body["metadata"]["name"])) for name, body in found)
    assert summary == [("absent", None), *((name, ("ConfigMap", name)) for name in wanted)]
    assert (gateway.count("configmaps?"), gateway.count("configmaps/")) == (lists, gets)


def test_get_many_gives_each_name_its_error(open_cluster, crowd):
    found = dict(open_cluster(as_user="stranger").get_many(MAPS, crowd, NAMES[:6]))
    assert [found[name].lacks_permission for name in NAMES[:6]] == [True] * 6


@pytest.mark.parametrize("fault", [answer(200, b"{}"), answer(404, PAGE), cut_off])
def test_broken_list_is_not_an_empty_one(cluster, gateway, crowd, fault):
    gateway.spoil("configmaps?", fault)
    assert [body["metadata"]["name"] for _, body in cluster.get_many(MAPS, crowd, NAMES[:6])] == NAMES[:6]
    with pytest.raises(ApiError):
        list(cluster.list(MAPS, crowd))


def test_expired_continue_token(cluster, gateway, crowd, monkeypatch):
    monkeypatch.setattr(fetching, "PAGE_SIZE", 50)
    gateway.spoil("continue=", status(410, "Expired"), times=1)
    assert [body["metadata"]["name"] for body in cluster.list(MAPS, "", "crowd=yes")] == NAMES
    gateway.spoil("continue=", status(410, "Expired"), times=1)
    assert [name for name, _ in cluster.get_many(MAPS, crowd, NAMES)] == NAMES
    gateway.spoil("continue=", status(410, "Expired"))
    with pytest.raises(ApiError, match="410"):
        list(cluster.list(MAPS, crowd))


@pytest.mark.parametrize("fault", FAULTS)
def test_read_outlasts_a_passing_fault_and_names_a_lasting_one(cluster, gateway, crowd, fault):
    gateway.spoil("map-001", FAULTS[fault], times=2)
    assert cluster.get(MAPS, crowd, "map-001")["kind"] == "ConfigMap"
    gateway.spoil("map-002", FAULTS[fault])
    with pytest.raises(ApiError, match="map-002") as caught:
        cluster.get(MAPS, crowd, "map-002")
    assert "MARKER" not in str(caught.value)
    assert gateway.count("map-002") <= 10


def test_retry_after_is_obeyed_up_to_a_limit(cluster, gateway, crowd, monkeypatch):
    pauses = []
    monkeypatch.setattr("kubedrift.cluster.client.time.sleep", pauses.append)
    for seconds in (2, 86400):
        gateway.spoil("map-001", answer(429, Retry_After=seconds), times=1)
    assert cluster.get(MAPS, crowd, "map-001")
    assert pauses == [2, 10]


def test_retries_stop_when_everything_fails(cluster, gateway, crowd):
    gateway.spoil("configmaps", answer(503))
    assert {error.code for _, error in cluster.get_many(MAPS, crowd, NAMES)} == {503}
    assert len(gateway.seen) < 2 * len(NAMES)


@pytest.mark.parametrize(("fault", "error"), [(stall, Unreachable), (trickle, (ApiError, Unreachable))])
def test_slow_reply(open_cluster, gateway, crowd, fault, error):
    gateway.spoil("map-001", fault)
    with pytest.raises(error, match=r"no whole reply within 0\.3 s|timed out"):
        open_cluster(request_timeout=0.3).get(MAPS, crowd, "map-001")


@pytest.mark.parametrize(
    "fault",
    [answer(404, PAGE), status(404, "NotFound"), status(404, "NotFound", details={"name": "x"}), answer(200, b"{}")],
)
def test_only_the_servers_word_means_absent(cluster, gateway, crowd, fault):
    assert cluster.get(MAPS, "no-such-namespace", "map-001") is None
    gateway.spoil("map-001", fault)
    with pytest.raises(ApiError):
        cluster.get(MAPS, crowd, "map-001")


def test_redirect_is_not_followed(cluster, gateway, crowd):
    gateway.spoil("map-001", answer(307, Location=f"https://{gateway.address}/elsewhere"))
    with pytest.raises(ApiError, match="redirect"):
        cluster.get(MAPS, crowd, "map-001")
    assert len(gateway.seen) == 1


def test_no_server(open_cluster):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match=r"cannot reach https://127.*refused"):
            open_cluster(server=f"https://127.0.0.1:{closed.getsockname()[1]}").resource("v1", "Pod")


def test_a_write_is_unsent_if_the_tls_handshake_times_out(open_cluster):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        cluster = open_cluster(server=f"https://127.0.0.1:{silent.getsockname()[1]}", request_timeout=0.1)
        with pytest.raises(Unreachable, match=r"cannot reach https://127.*: timed out$"):
            cluster.create(MAPS, "default", config_map("a"), REAL)


def test_compressed_reply(control_plane, open_cluster, namespace, monkeypatch):
    monkeypatch.setattr("kubedrift.cluster.transport.is_loopback", lambda _: False)
    cluster = open_cluster(server=control_plane.server, certificate_authority=control_plane.ca_file)
    for name in "abc":
        cluster.create(MAPS, namespace, config_map(name, data={"big": "x" * 900_000}), REAL)
    sizes = [len(body["data"]["big"]) for body in cluster.list(MAPS, namespace) if "big" in body["data"]]
    assert sizes == [900_000] * 3


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "%2e%2e"])
def test_name_that_would_address_something_else(cluster, gateway, name):
    with pytest.raises(ApiError, match="a name cannot"):
        cluster.delete(MAPS, "default", name, uid="1", dry_run=True)
    assert not gateway.seen


def test_name_is_escaped(cluster, crowd):
    assert cluster.get(MAPS, crowd, "map-001?x#é") is None


def test_writes(cluster, namespace):
    cluster.create(MAPS, namespace, config_map("a"), DRY)
    assert cluster.get(MAPS, namespace, "a") is None
    uid = cluster.create(MAPS, namespace, config_map("a"), REAL).body["metadata"]["uid"]
    cluster.update(MAPS, namespace, config_map("a", data={"put": "1"}), REAL)
    cluster.patch(MAPS, namespace, "a", [{"op": "add", "path": "/data/json", "value": "2"}], REAL)
    cluster.patch(MAPS, namespace, "a", {"data": {"merge": "3"}}, REAL, patch_type="merge")
    cluster.update(MAPS, namespace, config_map("a"), DRY)
    cluster.delete(MAPS, namespace, "a", uid=uid, dry_run=True)
    for stale in ({"uid": "other"}, {"uid": uid, "resource_version": "1"}):
        with pytest.raises(ApiError, match=r"(?i)precondition"):
            cluster.delete(MAPS, namespace, "a", **stale, dry_run=False)
    assert cluster.get(MAPS, namespace, "a")["data"] == {"put": "1", "json": "2", "merge": "3"}
    cluster.delete(MAPS, namespace, "a", uid=uid, dry_run=False)
    assert cluster.get(MAPS, namespace, "a") is None


def test_warnings_and_causes(control_plane, open_cluster, namespace):
    cluster = open_cluster(server=control_plane.server, certificate_authority=control_plane.ca_file)
    written = cluster.create(MAPS, namespace, config_map("a", dáta=1, x=2), DRY._replace(field_validation="Warn"))
    assert sorted(written.warnings) == ['unknown field "dáta"', 'unknown field "x"']
    with pytest.raises(ApiError) as caught:
        cluster.create(MAPS, namespace, config_map("A_"), DRY)
    assert (caught.value.code, caught.value.reason, caught.value.causes[0]["field"]) == (
        422,
        "Invalid",
        "metadata.name",
    )


def test_admission_denial_is_not_a_missing_permission(open_cluster, namespace):
    pod = {"metadata": {"name": "a"}, "spec": {"serviceAccountName": "x", "containers": [{"name": "a", "image": "a"}]}}
    for user, lacks_permission in ((None, False), ("viewer", True)):
        with pytest.raises(ApiError) as caught:
            open_cluster(as_user=user).create(Resource("v1", "Pod", "pods", True), namespace, pod, DRY)
        assert (caught.value.code, caught.value.lacks_permission) == (403, lacks_permission)


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != "429"])
def test_only_a_dry_run_is_repeated(cluster, gateway, crowd, fault):
    gateway.spoil("POST", FAULTS[fault], times=1)
    assert cluster.create(MAPS, crowd, config_map("new"), DRY).body["kind"] == "ConfigMap"
    gateway.spoil("DELETE", FAULTS[fault], times=1)
    with pytest.raises(ApiError, match="may or may not"):
        cluster.delete(MAPS, crowd, "absent", uid="1", dry_run=False)
    assert (gateway.count("POST"), gateway.count("DELETE")) == (2, 1)


def test_throttled_write_is_repeated(cluster, gateway, namespace):
    gateway.spoil("POST", FAULTS["429"], times=2)
    assert cluster.create(MAPS, namespace, config_map("a"), REAL).body["metadata"]["uid"]


def test_every_kind_can_be_listed(control_plane):
    """Real servers differ in what an empty list looks like: on 1.30, some have no `items`."""
    with connect(Connection(kubeconfig=control_plane.kubeconfig)) as cluster:
        built_in = [r for r in cluster.api_resources().resources if "list" in r.verbs and "example" not in r.group]
        assert len(built_in) > 40
        assert [item for resource in built_in for item in cluster.list(resource, "", "no-such-label=true")] == []
