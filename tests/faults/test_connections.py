"""Slow replies, connections that die while kept, and where credentials go."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubedrift.cluster import transport
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.interface import NAMESPACES, WriteOptions
from kubedrift.cluster.live import connect
from kubedrift.errors import KubedriftError
from kubedrift.manifests import fetch
from tests.diff.samples import config_map, stream, thing
from tests.support.faults import SLOW_FAULTS, FaultyProxy, abort, pass_on
from tests.support.relays import Connect, Relay, answer, stall


@pytest.fixture(params=["direct", "tunnel"])
def reach(request, control_plane, proxy, write):
    """Connects to the faulty proxy, directly and through a tunnel."""
    proxy.server = proxy.url  # So the tunnel takes it for the API server.
    with Relay(Connect, proxy) as tunnel:
        cluster = {"server": proxy.url, "certificate-authority": str(proxy.ca_file)}
        if request.param == "tunnel":
            cluster["proxy-url"] = f"http://{tunnel.address}"
        config = write("config", json.dumps({"clusters": [{"name": "it", "cluster": cluster}]}))
        settings = {"kubeconfig": config, "cluster": "it", "token": control_plane.admin_token}
        yield lambda **more: connect(Connection(**settings, **more))


def test_no_part_of_a_reply_can_trickle_for_ever(reach, proxy):
    names = [name.replace(" ", "-") for name in SLOW_FAULTS]
    proxy.arm(lambda request: SLOW_FAULTS[request.line.rpartition("/")[2].replace("-", " ")])

    def read(name):
        with reach(request_timeout=0.3) as cluster, pytest.raises(KubedriftError, match=r"timed out|no whole reply"):
            cluster.get(NAMESPACES, "", name)

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(read, names))
    assert all(request.repeat < 2 for request in proxy.requests)


def test_a_download_cannot_trickle_for_ever(proxy, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.ca_file))
    monkeypatch.setattr(fetch, "READ_SECONDS", 0.2)
    proxy.arm(lambda request: SLOW_FAULTS["headers"])
    with pytest.raises(KubedriftError, match="in time"):
        fetch.fetch(f"{proxy.url}/m.yaml")


def test_a_write_that_gets_no_answer_is_sent_once(reach, proxy):
    proxy.arm(lambda request: stall)
    with reach(request_timeout=1) as cluster, pytest.raises(KubedriftError, match="may or may not"):
        cluster.delete(NAMESPACES, "", "absent", uid="1", dry_run=False)
    assert len(proxy.requests) == 1


def fill_pool(cluster, proxy, count):
    """Returns the proxy's ends of that many kept connections."""
    handlers, together = [], threading.Barrier(count, timeout=120)
    proxy.arm(lambda request: lambda handler: (handlers.append(handler), together.wait(), pass_on(handler)))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda _: cluster.get(NAMESPACES, "", "default"), range(count)))
    return handlers


def forget(proxy, handlers):
    """As a balancer does: each of these connections looks alive until it is used."""
    proxy.arm(lambda request: lambda handler: (abort if handler in handlers else pass_on)(handler))


def create_is_answered(cluster):
    with pytest.raises(KubedriftError, match="already exists"):
        cluster.create(NAMESPACES, "", thing("Namespace", "default"), WriteOptions(dry_run=False))


def test_a_read_outlasts_a_pool_of_forgotten_connections(reach, proxy):
    with reach() as cluster:
        forget(proxy, fill_pool(cluster, proxy, 8))
        assert cluster.get(NAMESPACES, "", "default")


def test_a_write_after_a_long_pause_takes_a_new_connection(reach, proxy, monkeypatch):
    with reach() as cluster:
        forget(proxy, fill_pool(cluster, proxy, 2))
        monkeypatch.setattr(transport, "_IDLE_SECONDS", 0)
        create_is_answered(cluster)


@pytest.mark.parametrize("reach", ["direct"], indirect=True)
def test_a_write_avoids_a_connection_that_the_server_closed(reach, proxy):
    with reach() as cluster:
        for handler in fill_pool(cluster, proxy, 2):
            handler.connection.shutdown(2)
        proxy.arm(lambda request: None)
        create_is_answered(cluster)
    assert len(proxy.requests) == 1


def test_the_reply_behind_an_early_hint_is_not_taken_for_the_next(reach, proxy):
    def hint(handler):
        handler.wfile.write(b"HTTP/1.1 103 Early Hints\r\n\r\n")
        handler.rfile.peek(1)  # The reply is late: it comes after the next request.
        answer(404)(handler)

    proxy.arm(lambda request: request.repeat == 0 and hint)
    with reach() as cluster:
        assert cluster.get(NAMESPACES, "", "default")


@pytest.mark.parametrize("is_renewed", [True, False])
def test_a_token_that_expires_in_the_middle_of_an_apply(is_renewed, cli, proxy, control_plane, namespace, write):
    token, config = write("token", "short-lived"), control_plane.kubeconfig_for("admin", namespace)
    settings = json.loads(config.read_text())
    settings["users"][0]["user"] = {"tokenFile": str(token)}
    config.write_text(json.dumps(settings))
    write("m.yaml", stream(config_map("a"), config_map("b")))

    def vouch(handler):
        handler.headers.replace_header("Authorization", f"Bearer {control_plane.admin_token}")
        pass_on(handler)

    def until_the_second_create(request):
        if not any(seen.is_write and seen.line.startswith("POST") and seen.repeat for seen in proxy.requests):
            return vouch
        token.write_text(control_plane.admin_token if is_renewed else "short-lived")
        return None

    proxy.arm(until_the_second_create)
    done = cli("apply", "-f", "m.yaml", "--yes", f"--kubeconfig={config}")
    assert done.returncode == (0 if is_renewed else 2)
    assert ("2 objects written" if is_renewed else "has expired") in done.stderr


@pytest.mark.parametrize("code", [301, 302, 307, 308])
def test_credentials_follow_no_redirect(code, cli, proxy, control_plane, write, tmp_path_factory):
    write("m.yaml", stream(config_map("a")))
    with FaultyProxy(control_plane, tmp_path_factory.mktemp("other")) as other:
        proxy.arm(lambda request: "configmaps" in request.line and answer(code, Location=f"{other.url}/version"))
        done = cli("diff", "-f", "m.yaml")
    assert (done.returncode, other.requests) == (2, [])
    assert "redirect" in done.stderr


def test_credentials_go_to_no_manifest_url_even_on_the_servers_own_address(cli, proxy, monkeypatch):
    sent = []

    def serve(handler):
        sent.extend(name.lower() for name in handler.headers)
        answer(200, stream(config_map("a")).encode())(handler)

    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.ca_file))
    proxy.arm(lambda request: request.line == "GET /m.yaml" and serve)
    assert cli("diff", "-f", f"{proxy.url}/m.yaml", "--as=viewer").returncode == 1
    assert "host" in sent
    assert not [name for name in sent if name.startswith(("authorization", "impersonate"))]
