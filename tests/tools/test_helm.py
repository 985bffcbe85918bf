"""Releases of a `helm create` chart, deployed by the real Helm 3 and Helm 4."""

import json
import os
from pathlib import Path

import pytest

from tests.support.command import SCRIPTS, run
from tests.support.programs import helm_bin, install

RELEASE = ("--helm-release", "web")
CHART = (*RELEASE, "--chart", "web")
COMMAND = '[{"op": "add", "path": "/spec/template/spec/containers/0/command", "value": ["sleep"]}]'
EXTRAS = """
{{- range $name, $value := .Values.extras }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  annotations: {helm.sh/resource-policy: {{ eq $name "precious" | ternary "keep" "none" }}}
data: {value: {{ $value | quote }}}
{{- end }}
"""
FACTS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: facts, namespace: {{ .Values.elsewhere }}}
data:
  upgrade: {{ .Release.IsUpgrade | quote }}
  server: {{ .Capabilities.KubeVersion.Minor | quote }}
  found: {{ lookup "v1" "Service" .Release.Namespace "web" | empty | not | quote }}
"""
both_versions = pytest.mark.parametrize("helm", [3, 4], indirect=True)


@pytest.fixture
def helm(request, namespace, tmp_path, monkeypatch, write):
    major = getattr(request, "param", 4)
    folder = install("helm-3", ["kubernetes-helm=3"]) if major == 3 else helm_bin()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def call(*args, check=True, env=None):
        done = run(folder / "helm", *args, cwd=tmp_path, env=env)
        assert bool(done.returncode) != check, done.stderr
        return done.stdout

    assert call("version", "--short").startswith(f"v{major}.")
    call("create", "web")
    write("web/templates/extras.yaml", EXTRAS)
    return call


def statuses(result):
    return {item["name"]: item["status"] for item in result.report["objects"] if item["status"] != "unchanged"}


@both_versions
def test_drift_since_the_last_upgrade_needs_no_chart_and_no_helm(helm, kubedrift, kubectl):
    helm("install", "web", "web")
    clean = kubedrift("diff", *RELEASE, env={"PATH": SCRIPTS})
    assert (clean.returncode, clean.stdout) == (0, "")
    assert "skipped 1 Helm hook or test" in clean.stderr

    kubectl("patch", "deployment", "web", "--type=json", "-p", COMMAND)
    found = kubedrift("diff", *RELEASE, "-o", "json")
    [change] = found.changes
    assert (change["op"], change["cause"]) == ("remove", "drift")
    assert change["source"]["file"] == "<web/templates/deployment.yaml>"

    assert kubedrift("apply", *RELEASE, "--yes").returncode == 0
    assert kubedrift("diff", *CHART).returncode == 0


@both_versions
def test_helm_carries_on_after_an_apply_of_the_chart(helm, kubedrift, kubectl):
    helm("install", "web", "web", "--set=extras.old=1,extras.precious=1")
    upgrade = (*CHART, "--set", "replicaCount=2", "--set-string", "extras.new=1", "--prune")
    assert statuses(kubedrift("diff", *upgrade, "-o", "json")) == {"web": "changed", "new": "create", "old": "prune"}
    applied = kubedrift("apply", *upgrade, "--yes")
    assert applied.returncode == 0, applied.stderr
    assert "Helm's record of the release is now behind" in applied.stderr
    assert "last-applied" not in kubectl("get", "configmap", "new", "-o", "json")

    helm("upgrade", "web", "web", "--set=replicaCount=3,extras.new=2")
    assert kubectl("get", "configmap", "new", "precious", "-o", "jsonpath={..data.value}") == "2 1"
    assert kubedrift("diff", *RELEASE, "--prune").returncode == 0


@both_versions
def test_a_chart_renders_as_an_upgrade_with_our_connection(helm, kubedrift, kubectl, write, namespace, control_plane):
    kubectl("create", "namespace", elsewhere := f"{namespace}-b")
    write("web/templates/facts.yaml", FACTS)
    helm("install", "web", "web", "-n", elsewhere, f"--set=elsewhere={namespace},replicaCount=2")
    # With no values given, helm reuses the release's. --user is a flag that helm lacks.
    flags = ("-n", elsewhere, "--user", "admin", "-o", "json")
    found = kubedrift("diff", *CHART, *flags, env={"HELM_KUBECONTEXT": "no-such-context"})
    assert {(change["path"], change["desired"]) for change in found.changes} == {
        ("data.upgrade", "true"),
        ("data.found", "true"),
    }
    values = write("values.yaml", f"elsewhere: {namespace}")
    assert "spec.replicas" in kubedrift("diff", *CHART, *flags, "--values", values).stdout
    assert "spec.replicas" not in kubedrift("diff", *CHART, *flags, "--values", values, "--reuse-values").stdout


def test_a_failed_upgrade_is_named_and_what_it_left_can_be_pruned(helm, kubedrift, kubectl):
    driver = {"HELM_DRIVER": "configmap"}
    helm("install", "web", "web", env=driver)
    helm("upgrade", "web", "web", "--set=extras.stray=1,extras.moved=1,replicaCount=-1", check=False, env=driver)
    kubectl("annotate", "configmap", "moved", "--overwrite", "meta.helm.sh/release-name=other")
    found = kubedrift("diff", *RELEASE, "--prune", "-o", "json")
    assert statuses(found) == {"stray": "prune"}
    assert "is failed: compared with the deployed revision 1" in found.stderr

    kubectl("label", "configmap", "sh.helm.release.v1.web.v2", "--overwrite", "status=pending-upgrade")
    found = kubedrift("diff", *RELEASE, "--prune")
    assert (found.returncode, "is pending-upgrade" in found.stderr) == (0, True)


def test_piped_templates_skip_hooks_unless_kubectl_deployed_them(helm, kubedrift, kubectl):
    helm("install", "web", "web")
    rendered = helm("template", "web", "web")
    unnamed = "---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: m-, annotations: {helm.sh/hook: test}}}"
    found = kubedrift("diff", "-f", "-", stdin=rendered + unnamed)
    assert (found.returncode, "skipped 2 Helm hooks and tests" in found.stderr) == (0, True)

    hook = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "h", "annotations": {"helm.sh/hook": "test"}}}
    kubectl("apply", "-f", "-", stdin=json.dumps({**hook, "data": {"a": "b"}}))
    assert statuses(kubedrift("diff", "-f", "-", "-o", "json", stdin=f"{rendered}---\n{json.dumps(hook)}")) == {
        "h": "changed"
    }


def test_a_snapshot_of_a_release_serves_piped_templates(helm, kubedrift):
    helm("install", "web", "web")
    assert kubedrift("snapshot", *RELEASE, "--output-file=saved.json").returncode == 0
    rendered = helm("template", "web", "web", "--set=replicaCount=2")
    found = kubedrift("diff", "-f", "-", "--live", "saved.json", "-o", "json", stdin=rendered)
    assert [change["path"] for change in found.changes] == ["spec.replicas"]


@both_versions
@pytest.mark.parametrize(
    ("template", "flag", "shown"),
    [
        ("{{ fail .Values.password }}", "--set=password=hunter2", "web/templates/bad.yaml:1"),
        ("a: *{{ .Values.password }}", "--set=password=hunter2", "web/templates/bad.yaml"),
        ("", "--set=password=a,hunter2", "--set data"),
    ],
)
def test_helms_errors_name_the_place_and_no_value(helm, kubedrift, write, template, flag, shown):
    write("web/templates/bad.yaml", template)
    failed = kubedrift("diff", *CHART, flag)
    assert (failed.returncode, "helm failed" in failed.stderr, shown in failed.stderr) == (2, True, True)
    assert "hunter2" not in failed.output


def test_what_is_missing_is_named(helm, kubedrift):
    assert "hunter2" in kubedrift("diff", *CHART, "--set=a=b,hunter2", "--show-secrets").stderr
    for arguments, path, message in [
        (RELEASE, os.environ["PATH"], "/web does not exist"),
        (CHART, SCRIPTS, "--chart needs helm"),
        ((*RELEASE, "--set=a=b"), SCRIPTS, "need --chart"),
        ((*CHART, "--helm-release=shop"), SCRIPTS, "takes one --helm-release"),
        (("--helm-release=a/b/c",), SCRIPTS, "[NAMESPACE/]NAME"),
    ]:
        failed = kubedrift("diff", *arguments, env={"PATH": path})
        assert (failed.returncode, message in failed.stderr) == (2, True), failed.stderr


def test_a_token_reaches_helm_in_a_file_that_is_removed(helm, kubedrift, kubectl, write, namespace, tmp_path):
    helm("install", "web", "web")
    kubectl("create", "rolebinding", "ci", "--clusterrole=cluster-admin", f"--serviceaccount={namespace}:default")
    token = kubectl("create", "token", "default").strip()
    server = kubectl("config", "view", "--minify", "-o", "jsonpath={..cluster.server}")
    write("bin/helm", f'#!/bin/sh\necho "$@" > arguments\nexec "{helm_bin()}/helm" "$@"\n').chmod(0o755)
    login = ("--server", server, "--token", token, "--insecure-skip-tls-verify", "-n", namespace)
    done = kubedrift("diff", *CHART, *login, env={"PATH": tmp_path / "bin", "KUBECONFIG": tmp_path / "none"})
    assert done.returncode == 0, done.stderr
    arguments = (tmp_path / "arguments").read_text()
    assert token not in arguments
    assert not Path(arguments.partition("--kubeconfig=")[2].split()[0]).exists()
