"""A credential plugin runs only if kubectl's kuberc allows it."""

import json
import os
from pathlib import Path

import pytest

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.endpoint import resolve
from kubedrift.cluster.errors import KubeconfigError
from tests.support.programs import helm_bin

HEAD = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n"
DENY = f"{HEAD}credentialPluginPolicy: DenyAll\n"
VERSION = "client.authentication.k8s.io/v1"


def allow(*entries):
    return f"{HEAD}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: {json.dumps(entries)}\n"


def user(command, **more):
    return {"exec": {"apiVersion": VERSION, "command": command, "interactiveMode": "Never", **more}}


@pytest.fixture
def runs(write, tmp_path, monkeypatch, control_plane):
    """Installs the plugins bin/login, which is on PATH, and other/login. Returns a function that lists their runs."""
    reply = json.dumps(
        {"kind": "ExecCredential", "apiVersion": VERSION, "status": {"token": control_plane.admin_token}}
    )
    log = write("runs", "")
    for folder in ("bin", "other"):
        write(f"{folder}/login", f"#!/bin/sh\necho {folder} >>'{log}'\necho '{reply}'\n").chmod(0o755)
    (tmp_path / "link").symlink_to(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return lambda: log.read_text().split()


@pytest.fixture
def log_in(kubeconfig, write, runs, tmp_path):
    def call(settings, kuberc=None, **flags):
        if kuberc is not None:
            flags["kuberc"] = write("kuberc", kuberc.replace("$T", str(tmp_path)))
        config = kubeconfig(json.loads(json.dumps(settings).replace("$T", str(tmp_path))))
        return resolve(Connection(kubeconfig=config, **flags)).credentials.current()

    return call


@pytest.mark.parametrize(
    ("command", "kuberc"),
    [
        ("login", ""),
        ("login", f"{HEAD}aliases: [{{name: g, command: get}}]\n"),
        ("login", f"{HEAD}credentialPluginPolicy: AllowAll\n"),
        ("login", allow({"name": "login"})),
        ("login", allow({"command": "absent"}, {"command": "$T/bin/login"})),
        ("$T/bin/login", allow({"command": "login"})),
        ("./bin/login", allow({"command": "$T/bin/login"})),
        ("$T/absent/../bin/login", allow({"command": "$T/bin/login"})),
    ],
)
def test_allowed_plugin_runs(log_in, runs, command, kuberc):
    assert log_in(user(command), kuberc).authorization
    assert runs() == ["bin"]


@pytest.mark.parametrize(
    ("settings", "kuberc", "message"),
    [
        (user("login"), DENY, "DenyAll"),
        (user("login"), f"kind: Other\n---\n{DENY}---\n{HEAD}", "DenyAll"),
        (user("$T/other/login"), allow({"command": "login"}), "not in the credentialPluginAllowlist"),
        (user("$T/link/login"), allow({"command": "$T/bin/login"}), "not in the"),
        (user("login"), allow({"command": "$T/bin/*"}), "not in the"),
        (user("login"), allow(), "missing or empty"),
        (user("login"), allow({}), "needs one command"),
        (user("login"), allow({"name": "login", "command": "other"}), "needs one command"),
        (user("login"), allow({"command": "$T/bin/../bin/login"}), "write .* as"),
        (user("login"), f"{HEAD}credentialPluginPolicy: denyall\n", "kuberc:3: .*expected one of"),
        (user("login"), f"{HEAD}credentialPluginAllowlist: [{{name: login}}]\n", "needs credentialPluginPolicy"),
        (user("login"), f"{DENY}aliases: [\n", "invalid YAML"),
        (user("login"), "credentialPluginPolicy: DenyAll\n", "not a kuberc"),
    ],
)
def test_denied_plugin_or_faulty_policy_runs_nothing(log_in, runs, settings, kuberc, message):
    with pytest.raises(KubeconfigError, match=message):
        log_in(settings, kuberc)
    assert runs() == []


def test_path_in_the_plugins_env_does_not_choose_the_program(log_in, runs, tmp_path):
    settings, kuberc = user("login", env=[{"name": "PATH", "value": "$T/other"}]), allow({"command": "login"})
    log_in(settings, kuberc)
    (tmp_path / "bin/login").unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"))
        with pytest.raises(KubeconfigError, match="not installed"):
            log_in(settings, kuberc)
    assert runs() == ["bin"]


def test_flag_outranks_the_variable_which_outranks_the_default_file(log_in, write, monkeypatch):
    write(Path.home() / ".kube/kuberc", DENY)
    with pytest.raises(KubeconfigError, match="DenyAll"):
        log_in(user("login"))
    monkeypatch.setenv("KUBERC", str(write("open", HEAD)))
    assert log_in(user("login")).authorization
    with pytest.raises(KubeconfigError, match="DenyAll"):
        log_in(user("login"), DENY)
    monkeypatch.setenv("KUBERC", "missing")
    with pytest.raises(KubeconfigError, match="cannot read the kuberc missing"):
        log_in(user("login"))


@pytest.mark.parametrize("switch", [("KUBERC", "off"), ("KUBECTL_KUBERC", "False")])
def test_switching_kuberc_off(log_in, write, monkeypatch, switch):
    write(Path.home() / ".kube/kuberc", DENY)
    monkeypatch.setenv(*switch)
    assert log_in(user("login")).authorization
    with pytest.raises(KubeconfigError, match="switches kuberc off"):
        log_in(user("login"), DENY)


def test_fixed_credential_needs_no_permission(log_in, runs):
    assert log_in(user("login"), DENY, token="fixed").authorization == "Bearer fixed"
    assert runs() == []


def test_helm_is_given_no_plugin_to_run(in_process, kubeconfig, runs, write, namespace, tmp_path, monkeypatch):
    write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
    write("web/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n")
    # This wrapper marks the runs of a plugin that helm starts.
    write("bin/helm", f"#!/bin/sh\nPATH='{tmp_path}/other' exec '{helm_bin()}/helm' \"$@\"\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig(user("login"))))
    command = ("diff", "--helm-release=web", "--chart=web", "-n", namespace)

    write(Path.home() / ".kube/kuberc", DENY)
    denied = in_process(*command)
    assert (denied.returncode, "DenyAll" in denied.stderr, runs()) == (2, True, [])

    write(Path.home() / ".kube/kuberc", allow({"command": "login"}))
    allowed = in_process(*command)
    assert (allowed.returncode, set(runs())) == (1, {"bin"}), allowed.stderr
