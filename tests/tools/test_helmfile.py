"""Releases that the real helmfile renders and deploys."""

import json
import os

import pytest

from tests.support.command import SCRIPTS, run
from tests.support.programs import helmfile_bin

HELMFILE = ("--helmfile", "helmfile.yaml.gotmpl")
ENVIRONMENTS = "environments: {default: {values: [{k: plain}]}, prod: {values: [{k: prod}]}}\n---\n"
FACTS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: facts-{{ .Release.Name }}}
data:
  found: {{ lookup "v1" "Namespace" "" .Release.Namespace | empty | not | quote }}
  api: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" | quote }}
  random: {{ randAlphaNum 12 | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook-{{ .Release.Name }}, annotations: {helm.sh/hook: test}}
"""


def release(name, **fields):
    return {"name": name, "chart": "./chart", "values": [{"maps": {name: "{{ .Values.k }}"}}], **fields}


def differing(done):
    items = (item for item in done.report["objects"] if item["status"] != "unchanged")
    return {((item["sourceName"] or "").rpartition("/")[2], item["name"], item["status"]) for item in items}


@pytest.fixture
def helmfile(run_helm, write, tmp_path, monkeypatch):
    """Writes a helmfile with these releases, and deploys them if asked to."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/helmfile").symlink_to(helmfile_bin() / "helmfile")  # Its folder may hold another helm.
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("HELMFILE_UPGRADE_NOTICE_DISABLED", "true")

    def call(*releases, sync=False, **top):
        write(HELMFILE[1], ENVIRONMENTS + json.dumps({"releases": releases, **top}, indent=1))
        if sync:
            done = run("helmfile", "sync", cwd=tmp_path)
            assert done.returncode == 0, done.stderr

    return call


@pytest.mark.parametrize("run_helm", [3, 4], indirect=True)
def test_what_helmfile_deployed_is_in_sync(helmfile, in_process, write, namespace):
    write("chart/templates/facts.yaml", FACTS)
    helmfile(release("a"), release("b", namespace=namespace, labels={"tier": "web"}), sync=True)
    clean = in_process("diff", *HELMFILE, "--prune", "-o", "json")
    assert (clean.returncode, len(clean.report["objects"])) == (0, 4), clean.stderr
    assert "alters hooks" not in clean.stderr
    chosen = in_process("diff", *HELMFILE, "--environment=prod", "--helmfile-selector=tier=web", "-o", "json")
    assert differing(chosen) == {("b", "b", "changed")}


def test_objects_are_pruned_unless_they_moved(helmfile, in_process, write):
    write("chart/templates/kind.yaml", "{{ if .Values.new }}{{ if .Release.IsUpgrade }}{{ fail `` }}{{ end }}{{ end }}")
    helmfile(release("a", values=[{"maps": {"a": 1, "moved": 1, "old": 1}}]), sync=True)
    helmfile(release("a", values=[{"maps": {"a": 1}}]), release("b", values=[{"maps": {"moved": 1}, "new": True}]))
    done = in_process("diff", *HELMFILE, "--prune", "-o", "json")
    assert {row for row in differing(done) if row[1] != "moved"} == {("a", "old", "prune")}
    assert ("a", "moved", "prune") not in differing(done)

    helmfile(release("a", values=[]), release("b"))
    assert ("a", "", "error") in differing(in_process("diff", *HELMFILE, "--prune", "-o", "json"))


def test_a_broken_release_fails_alone_and_shows_no_value(helmfile, in_process, write):
    write("chart/templates/bad.yaml", "{{ if .Values.password }}{{ fail .Values.password }}{{ end }}")
    helmfile(release("a"), release("bad", values=[{"password": "hunter2"}]))
    done = in_process("diff", *HELMFILE, "-o", "json")
    assert differing(done) == {("a", "a", "create"), ("bad", "", "error")}
    assert ("templates/bad.yaml" in done.stderr, "hunter2" in done.output) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "releases: [{name: a, chart: ./chart, installed: hunter2}]",
        "releases:\n- name: a\n   chart: [\n  password: hunter2",
        'releases: {{ fail "hunter2" }}',
        'releases: {{ exec "sh" (list "-c" "echo hunter2 >&2; exit 1") }}',
        "releases: [{name: a, chart: ./chart}]\n"
        "hooks: [{events: [prepare], command: sh, args: [-c, 'echo hunter2 >&2; exit 1']}]",
    ],
)
def test_helmfiles_own_errors_show_no_value(helmfile, in_process, write, text):
    write(HELMFILE[1], text)
    broken = in_process("diff", *HELMFILE)
    assert (broken.returncode, HELMFILE[1] in broken.stderr, "hunter2" in broken.output) == (2, True, False)


def test_releases_that_are_off_or_for_another_cluster_are_left_out(helmfile, in_process, kubectl, run_helm, namespace):
    run_helm("install", "spare", "chart", "--set=maps.spare=1")
    here = kubectl("config", "current-context").strip()
    helmfile(
        release("a", kubeContext=here),
        release("far"),
        release("spare", installed=False, kubeContext=here),
        release("unmet", condition="unmet.enabled"),
        helmDefaults={"kubeContext": "elsewhere"},
        values=[{"unmet": {"enabled": False}}],
    )
    for flags in ((), ("--as=boss", "--as-group=system:masters")):
        done = in_process("diff", *HELMFILE, *flags, "-o", "json")
        assert differing(done) == {("a", "a", "create")}
    assert f"note: skipped helmfile release {namespace}/far, whose kubeContext is elsewhere" in done.stderr
    assert "spare is installed, though" in done.stderr


@pytest.mark.parametrize("run_helm", [3, 4], indirect=True)
def test_a_missing_crd_is_named_as_the_cause(helmfile, in_process, write, namespace):
    group = f"{namespace}.example.com"
    versions = "[{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]"
    write(
        "chart/crds/widgets.yaml",
        f"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: widgets.{group}}}\n"
        f"spec: {{group: {group}, scope: Namespaced, names: {{kind: Widget, plural: widgets}}, versions: {versions}}}",
    )
    helmfile(release("a"), release("b"))
    crd = ("a", f"widgets.{group}", "create")
    assert differing(in_process("diff", *HELMFILE, "-o", "json")) == {crd, ("a", "a", "create"), ("b", "b", "create")}
    write("chart/templates/widget.yaml", f"{{apiVersion: {group}/v1, kind: Widget, metadata: {{name: w}}}}")
    helmfile(release("a"))
    done = in_process("diff", *HELMFILE, "-o", "json")
    assert (crd in differing(done), "which `helm upgrade` never" in done.stderr) == (True, True)


def test_what_is_missing_is_named(kubedrift):
    assert "--helmfile needs helmfile" in kubedrift("diff", *HELMFILE, env={"PATH": SCRIPTS}).stderr
    assert "need --helmfile" in kubedrift("diff", "-f", "a", "--environment=prod").stderr
