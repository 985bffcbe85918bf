"""Flags, kubeconfigs and proxy variables, with no request sent."""

import argparse
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubedrift.cli.connection_flags import add_connection_flags, connection_from, duration
from kubedrift.cli.switches import add_switch
from kubedrift.cluster import endpoint
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.credentials import Credential
from kubedrift.cluster.kubeconfig import context_names
from kubedrift.cluster.proxies import proxy_for
from kubedrift.errors import KubedriftError
from tests.support.versions import KLOG_FLAGS

EXEC = {"apiVersion": "client.authentication.k8s.io/v1", "command": "x", "interactiveMode": "Never"}


def resolve(folder, user, cluster, **flags):
    config = {
        "current-context": "main",
        "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main", "namespace": "shop"}}],
        "clusters": [{"name": "main", "cluster": {"server": "https://api.invalid", **cluster}}],
        "users": [{"name": "main", "user": user}, {"name": "unused", "user": {"auth-provider": {"name": "gcp"}}}],
    }
    (folder / "config").write_text(json.dumps(config))
    return endpoint.resolve(Connection(kubeconfig=folder / "config", **flags))


@pytest.mark.parametrize(
    ("args", "expected"),
    [([], False), (["-R"], True), (["--recursive"], True), (["--recursive=T"], True), (["-R", "-R=false"], False)],
)
def test_switch_leaves_the_next_argument_alone(args, expected):
    parser = argparse.ArgumentParser()
    add_switch(parser, "-R", "--recursive", help="descend")
    parser.add_argument("word")
    assert vars(parser.parse_args([*args, "false"])) == {"recursive": expected, "word": "false"}
    assert "=" not in parser.format_help()


def test_every_global_flag_of_kubectl_is_known(kubectl):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    add_connection_flags(parser)
    flags = [line.split("=")[0].split()[-1] for line in kubectl("options").splitlines() if line.startswith("    -")]
    assert "--as-group" in flags
    assert connection_from(parser.parse_args([f"{flag}=1" for flag in set(flags) - KLOG_FLAGS])).request_timeout == 1


def test_durations():
    assert [duration(text) for text in ("0", "5", "1m30s", "250ms", ".5h")] == [0, 5, 90, 0.25, 1800]
    with pytest.raises(argparse.ArgumentTypeError):
        duration("5 parsecs")


def test_credentials_are_not_in_a_repr(tmp_path):
    resolved = resolve(tmp_path, {"token": "MARKER"}, {"proxy-url": "http://me:MARKER@proxy.invalid"})
    assert "MARKER" not in repr([Connection(token="MARKER", password="MARKER"), resolved, Credential("MARKER")])


def test_namespace_and_contexts(tmp_path):
    assert resolve(tmp_path, {}, {}).namespace == "shop"
    assert resolve(tmp_path, {}, {}, namespace="other").namespace == "other"
    assert context_names(Connection(kubeconfig=tmp_path / "config")) == ["main"]


def test_no_credential_goes_over_http(tmp_path):
    resolved = resolve(tmp_path, {"token": "t"}, {"server": "api.invalid:8001"})
    assert (resolved.server, resolved.credentials.current()) == ("http://api.invalid:8001", Credential())


@pytest.mark.parametrize(
    ("user", "cluster", "cause"),
    [
        ({"auth-provider": {"name": "oidc"}}, {}, "auth-provider is not supported"),
        ({"tokenfile": "x"}, {}, "unknown key 'tokenfile'"),
        ({"token:MARKER": "x"}, {}, "an unknown key"),
        ({"token": ["MARKER"]}, {}, "token: expected text"),
        ({"token": "MARKER\nx"}, {}, "line break"),
        ({"token": "MARKER", "password": "MARKER"}, {}, "exclude each other"),
        ({"as-groups": ["a"]}, {}, "needs a user"),
        ({"client-certificate-data": "eA=="}, {}, "needs its client-key"),
        ({"client-certificate-data": "eA==", "client-key": "MARKER"}, {}, "cannot read the file that client-key"),
        ({"exec": {**EXEC, "apiVersion": "client.authentication.k8s.io/v1alpha1"}}, {}, "apiVersion must be"),
        ({"exec": {**EXEC, "interactiveMode": None}}, {}, "interactiveMode must be"),
        ({"exec": {**EXEC, "sandbox": True}}, {}, "unknown key 'sandbox'"),
        ({}, {"certificate-authority-data": "MARKER!"}, "not base64"),
        ({}, {"certificate-authority-data": "eA==", "insecure-skip-tls-verify": True}, "exclude each other"),
        ({}, {"server": "https://me:MARKER@api.invalid"}, "with a login"),
        ({}, {"server": "https://api.invalid:MARKER"}, "must be an http or https URL"),
        ({}, {"server": ""}, "no cluster is configured"),
    ],
)
def test_refusals(tmp_path, user, cluster, cause):
    with pytest.raises(KubedriftError, match=cause) as caught:
        resolve(tmp_path, user, cluster)
    assert "MARKER" not in str(caught.value)


def test_unknown_context_and_missing_file(tmp_path):
    with pytest.raises(KubedriftError, match=r'no context "mian" \(it has: main\)'):
        resolve(tmp_path, {}, {}, context="mian")
    with pytest.raises(KubedriftError, match="cannot read the kubeconfig"):
        endpoint.resolve(Connection(kubeconfig=tmp_path / "absent"))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab:@[%\n\0é", max_size=6) | st.just(EXEC),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*EXEC, "env", "name"]), inner),
    max_leaves=4,
)


@given(
    user=st.dictionaries(st.sampled_from(list(endpoint._USER_FIELDS)), VALUES, max_size=2),
    cluster=st.dictionaries(st.sampled_from(list(endpoint._CLUSTER_FIELDS)), VALUES, max_size=1),
)
def test_any_kubeconfig_gives_a_server_or_one_line(tmp_path_factory, user, cluster):
    try:
        outcome = resolve(tmp_path_factory.getbasetemp(), user, cluster).server
    except KubedriftError as error:
        outcome = str(error)
    assert len(outcome.splitlines()) == 1


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        ("api.example.test", "", True),
        ("api.example.test", "other, Example.test", False),
        ("api.example.test", "ample.test", True),
        ("example.test", ".example.test", True),
        ("api.example.test", "*.example.test", False),
        ("api.example.test:6443", "example.test:443", True),
        ("api.example.test", "example.test:443", False),
        ("192.0.2.7", "192.0.2.0/24", False),
        ("192.0.2.7", "2.7", True),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", False),
        ("[2001:db8::1]", "2001:db8::/32", False),
        ("api.example.test", "*", False),
        ("127.0.0.1:6443", "", False),
    ],
)
def test_no_proxy(monkeypatch, host, no_proxy, proxied):
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(f"https://{host}", None) is not None) == proxied
