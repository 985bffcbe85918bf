"""Each way to log in ends as the user that `kubectl auth whoami` names."""

import argparse
import base64
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from kubedrift.cli.connection_flags import add_connection_flags, connection_from
from kubedrift.cluster import endpoint, tls
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.errors import KubeconfigError, Unreachable
from kubedrift.cluster.live import connect
from tests.support.relays import Connect, Relay, Socks
from tests.support.versions import need

# Prints the next of the given statuses, and logs what it was told.
PLUGIN = """
import json, os, pathlib, sys
log, info = pathlib.Path(os.environ["LOG"]), json.loads(os.environ["KUBERNETES_EXEC_INFO"])
runs = len(log.read_text().splitlines()) if log.exists() else 0
with log.open("a") as file:
    print(json.dumps(info), file=file)
status = json.loads(sys.argv[min(runs + 1, len(sys.argv) - 1)])
print(json.dumps({"kind": "ExecCredential", "apiVersion": info["apiVersion"], "status": status}))
"""


@pytest.fixture(autouse=True)
def _needs_whoami(control_plane):
    need(control_plane, "kubectl auth whoami")


def user_of(cluster):
    return cluster.client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})["status"]


def name_of(cluster):
    return user_of(cluster)["userInfo"]["username"]


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


@pytest.fixture
def whoami(kubectl):
    def call(config, *flags):
        flags = [f"--kubeconfig={config or ''}", *map(str, flags)]
        parser = argparse.ArgumentParser()
        add_connection_flags(parser)
        with connect(connection_from(parser.parse_args(flags))) as cluster:
            ours = user_of(cluster)
        assert ours == json.loads(kubectl("auth", "whoami", "-o", "json", *flags, stdin=""))["status"]
        return ours["userInfo"]["username"]

    return call


@pytest.fixture
def admin(control_plane):
    return {"token": control_plane.admin_token}


@pytest.fixture
def plugin(write, tmp_path):
    def call(*statuses, version="v1", **fields):
        settings = {
            "apiVersion": f"client.authentication.k8s.io/{version}",
            "command": sys.executable,
            "args": ["-IS", str(write("plugin.py", PLUGIN)), *map(json.dumps, statuses)],
            "env": [{"name": "LOG", "value": str(tmp_path / "runs")}],
            "interactiveMode": "Never" if version == "v1" else None,
        }
        return {"exec": settings | fields}

    call.runs = lambda: [json.loads(line) for line in (tmp_path / "runs").read_text().splitlines()]
    return call


def test_token_and_the_flag_that_replaces_it(whoami, kubeconfig, admin, control_plane):
    assert whoami(kubeconfig(admin)) == "admin"
    assert whoami(kubeconfig(admin), "--token", control_plane.viewer_token) == "viewer"


def test_token_file_is_relative_and_outranks_a_token(whoami, kubeconfig, admin, control_plane, write):
    write("sub/token", control_plane.viewer_token + "\n")
    config = kubeconfig({**admin, "tokenFile": "token"}, name="sub/config")
    assert whoami(config) == "viewer"
    assert whoami(config, "--token", control_plane.admin_token) == "viewer"


def test_token_file_is_read_again_after_a_401(kubeconfig, write, control_plane):
    write("token", "expired")
    with connect(Connection(kubeconfig=kubeconfig({"tokenFile": "token"}))) as cluster:
        with pytest.raises(Unreachable, match="wrong or has expired"):
            name_of(cluster)
        write("token", control_plane.viewer_token)
        assert name_of(cluster) == "viewer"


def test_certificate_as_files_data_and_flags(whoami, kubeconfig, control_plane, admin):
    certificate, key = control_plane.issue_client_certificate("carol", ["team"])
    files = {"client-certificate": str(certificate), "client-key": str(key)}
    data = {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}
    authority = {"certificate-authority": None, "certificate-authority-data": encoded(control_plane.ca_file)}
    assert whoami(kubeconfig(files)) == "carol"
    assert whoami(kubeconfig(data, authority)) == "carol"
    assert whoami(kubeconfig(admin), "--client-certificate", certificate, "--client-key", key) == "carol"


def test_key_is_not_left_on_disk_without_memory_files(control_plane, monkeypatch, tmp_path):
    monkeypatch.setattr(tls, "_memory_file", lambda: None)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with connect(Connection(kubeconfig=control_plane.kubeconfig_for("carol"))) as cluster:
        assert name_of(cluster) == "carol"
        assert not list(tmp_path.iterdir())


def test_impersonation(whoami, kubeconfig, admin):
    extra = {"example.com/scope": ["x", "y"]}
    config = kubeconfig({**admin, "as": "zoë", "as-groups": ["a", "b"], "as-uid": "7", "as-user-extra": extra})
    assert whoami(config) == "zoë"
    assert whoami(config, "--as=dave", "--as-group=c,d", "--as-group=e", "--as-uid=8") == "dave"


def test_extras_from_flags_replace_the_same_keys_of_the_kubeconfig(kubeconfig, admin):
    config = kubeconfig({**admin, "as": "dave", "as-user-extra": {"team": ["old"], "site": ["kept"]}})
    parser = argparse.ArgumentParser()
    add_connection_flags(parser)
    extras = [f"--as-user-extra={item}" for item in ("team=a,b", "team=c=d", "example.com/scope=x")]
    with connect(connection_from(parser.parse_args([f"--kubeconfig={config}", *extras]))) as cluster:
        extra = user_of(cluster)["userInfo"]["extra"]
    assert extra == {"team": ["a,b", "c=d"], "site": ["kept"], "example.com/scope": ["x"]}


@pytest.mark.parametrize(
    ("as_user", "extra", "message"),
    [("dave", "team", "KEY=VALUE"), ("dave", "=a", "KEY=VALUE"), (None, "team=a", "needs a user")],
)
def test_faulty_extra_is_refused(open_cluster, as_user, extra, message):
    with pytest.raises(KubeconfigError, match=message):
        open_cluster(as_user=as_user, as_user_extra=[extra])


def test_forbidden_impersonation_ends_the_run(open_cluster, control_plane):
    with pytest.raises(Unreachable, match="cannot impersonate"):
        open_cluster(token=control_plane.viewer_token, as_user="admin").resource("v1", "Pod")


def test_first_file_of_a_list_wins(whoami, kubeconfig, admin, control_plane, write, monkeypatch, tmp_path):
    user = {"name": "main", "user": {"token": control_plane.viewer_token}}
    first = write("first", json.dumps({"users": [user]}))
    files = [tmp_path / "missing", write("empty", ""), first, kubeconfig({**admin, "as": "nobody"})]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [*files, control_plane.kubeconfig])))
    assert whoami(None) == "viewer"
    assert whoami(None, "--context=admin") == "admin"
    assert whoami(None, "--user=admin", "--cluster=local") == "admin"


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_plugin_is_told_what_kubectl_tells_it(whoami, kubeconfig, plugin, admin, version):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}
    cluster = {"extensions": [extension], "tls-server-name": "kubernetes"}
    assert whoami(kubeconfig(plugin(admin, version=version, provideClusterInfo=True), cluster)) == "admin"
    ours, kubectls = plugin.runs()
    assert ours == kubectls


def test_fixed_token_outranks_a_plugin(whoami, kubeconfig, plugin, admin, control_plane):
    assert whoami(kubeconfig(plugin(admin)), "--token", control_plane.viewer_token) == "viewer"


def test_plugin_certificate_is_replaced_when_it_expires(whoami, kubeconfig, plugin, control_plane):
    def status(user, expiry):
        certificate, key = (path.read_text() for path in control_plane.issue_client_certificate(user))
        return {"clientCertificateData": certificate, "clientKeyData": key, "expirationTimestamp": expiry}

    config = kubeconfig(plugin(status("old", "2001-01-01T00:00:00Z"), status("new", "2999-01-01T00:00:00.123456789Z")))
    with connect(Connection(kubeconfig=config)) as cluster:
        assert [name_of(cluster) for _ in range(3)] == ["old", "new", "new"]
    assert len(plugin.runs()) == 2
    assert whoami(config) == "new"


def test_plugin_runs_once_more_after_a_401_however_many_threads_got_it(kubeconfig, plugin, admin):
    config = kubeconfig(plugin({"token": "expired"}, admin))
    with connect(Connection(kubeconfig=config)) as cluster, ThreadPoolExecutor(8) as pool:
        assert set(pool.map(name_of, [cluster] * 8)) == {"admin"}
    assert len(plugin.runs()) == 2


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "./absent", "installHint": "Get it\nthere."}, "is not installed. Get it there."),
        ({"args": ["-c", "print('MARKER'); exit(3)"]}, "exit status 3"),
        ({"args": ["-c", "print('{MARKER')"]}, "did not print an ExecCredential"),
        ({}, "only one of a certificate and its key"),
    ],
)
def test_failing_plugin(kubeconfig, plugin, fields, cause):
    config = kubeconfig(plugin({"clientKeyData": "MARKER"}, **fields))
    with connect(Connection(kubeconfig=config)) as cluster, pytest.raises(Unreachable, match=cause) as caught:
        name_of(cluster)
    assert "MARKER" not in str(caught.value)


@pytest.mark.filterwarnings("error::urllib3.exceptions.InsecureRequestWarning")
def test_trust(whoami, kubeconfig, admin, gateway):
    assert whoami(kubeconfig(admin, {"tls-server-name": "kubernetes"})) == "admin"
    for cluster in ({"tls-server-name": "other"}, {"certificate-authority": str(gateway.ca_file)}):
        config = kubeconfig(admin, cluster)
        with connect(Connection(kubeconfig=config)) as untrusted, pytest.raises(Unreachable, match="not trusted"):
            name_of(untrusted)
        assert whoami(config, "--insecure-skip-tls-verify") == "admin"


def test_path_prefix(whoami, kubeconfig, admin, gateway):
    cluster = {"server": f"https://{gateway.address}/prefix", "certificate-authority": str(gateway.ca_file)}
    assert whoami(kubeconfig(admin, cluster)) == "admin"
    assert gateway.count(" /prefix/") == len(gateway.seen)


@pytest.mark.parametrize("origin", ["proxy-url", "HTTPS_PROXY"])
def test_connect_proxy(whoami, kubeconfig, admin, control_plane, monkeypatch, origin):
    with Relay(Connect, control_plane) as proxy:
        url = f"http://me:p%40ss@{proxy.address}"
        cluster = {"server": "https://api.invalid", "tls-server-name": "kubernetes"}
        if origin == "proxy-url":
            cluster[origin] = url
        else:
            monkeypatch.setenv(origin, url)
        assert whoami(kubeconfig(admin, cluster)) == "admin"
    assert set(proxy.seen) == {("api.invalid:443", "Basic bWU6cEBzcw==", None)}


def test_https_proxy(whoami, kubeconfig, admin, control_plane, tmp_path, write):
    with Relay(Connect, control_plane, tmp_path) as proxy:
        both = write("both.crt", proxy.ca_file.read_text() + control_plane.ca_file.read_text())
        cluster = {"proxy-url": f"https://{proxy.address}", "certificate-authority": str(both)}
        assert whoami(kubeconfig(admin, cluster)) == "admin"
    assert len(proxy.seen) >= 2


def test_proxy_that_refuses(kubeconfig, admin, control_plane):
    with Relay(Connect, control_plane) as proxy:
        config = kubeconfig(admin, {"server": "https://refused.invalid", "proxy-url": f"http://{proxy.address}"})
        with connect(Connection(kubeconfig=config)) as cluster, pytest.raises(Unreachable, match="answered HTTP 407"):
            name_of(cluster)


def test_socks_proxy(whoami, kubeconfig, admin, control_plane):
    with Relay(Socks, control_plane) as proxy:
        cluster = {"server": "https://api.invalid", "tls-server-name": "kubernetes"}
        assert whoami(kubeconfig(admin, {**cluster, "proxy-url": f"socks5://{proxy.address}"})) == "admin"
    assert set(proxy.seen) == {"api.invalid"}


def test_service_account_in_a_pod(control_plane, kubectl, namespace, write, monkeypatch, tmp_path):
    write("account/token", kubectl("create", "token", "default"))
    write("account/ca.crt", control_plane.ca_file.read_text())
    write("account/namespace", namespace)
    monkeypatch.setattr(endpoint, "SERVICE_ACCOUNT", tmp_path / "account")
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(control_plane.server).port))
    with connect(Connection()) as cluster:
        assert name_of(cluster) == f"system:serviceaccount:{namespace}:default"
        assert cluster.default_namespace == namespace
