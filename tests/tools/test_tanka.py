"""Replays the calls that Tanka's pkg/kubernetes/client makes to kubectl, with manifests evaluated from Jsonnet."""

import json
import os
import shutil

import pytest
import rjsonnet
import yaml

from tests.diff.samples import pod_patch, stream, thing
from tests.support.command import SCRIPTS, run

STAND_IN = SCRIPTS / "kubedrift-kubectl"
SERVER_SIDE = ["--server-side", "--field-manager=tanka"]
ENVIRONMENT = """
function(namespace, app='api', keys=['a', 'b'], flags=true)
  local object(apiVersion, kind, name) = {
    apiVersion: apiVersion, kind: kind,
    metadata: {name: name, namespace: namespace, labels: {'tanka.dev/environment': std.md5(namespace)}},
  };
  [
    object('apps/v1', 'Deployment', 'api') {
      spec: {
        replicas: 0,
        selector: {matchLabels: {app: app}},
        template: {metadata: {labels: {app: app}}, spec: {containers: [{name: 'api', image: 'api:1'}]}},
      },
    },
    object('v1', 'Secret', 'login') {data: {[key]: std.base64('hunter2') for key in keys}},
  ] + if flags then [object('v1', 'ConfigMap', 'flags') {data: {on: 'yes'}}] else []
"""


@pytest.fixture
def show(namespace):
    def call(**arguments):
        codes = {name: json.dumps(value) for name, value in {"namespace": namespace, **arguments}.items()}
        return yaml.safe_dump_all(json.loads(rjsonnet.evaluate_snippet("main.jsonnet", ENVIRONMENT, tla_codes=codes)))

    return call


@pytest.fixture
def tk(show, tmp_path):
    def call(verb, *flags, stdin=None, env=None):
        manifests = show() if stdin is None else stdin
        return run(STAND_IN, verb, "--context", "admin", "-f", "-", *flags, cwd=tmp_path, stdin=manifests, env=env)

    return call


@pytest.mark.parametrize("strategy", [[], SERVER_SIDE], ids=["client", "server"])
def test_diff_shows_and_apply_removes_a_patched_in_command(strategy, tk, show, kubectl):
    diff = ["diff", *strategy, *(["--force-conflicts"] if strategy else [])]
    kubectl("apply", "-f", "-", *strategy, stdin=show())
    clean = tk(*diff)
    assert (clean.returncode, clean.stdout) == (0, "")
    kubectl("patch", "deploy/api", "-p", pod_patch(containers=[{"name": "api", "command": ["sleep", "1800"]}]))
    assert kubectl(*diff, "-f", "-", stdin=show()) == ""

    for dry_run in ("client", "server"):
        assert tk("apply", *strategy, f"--dry-run={dry_run}").returncode == 0
    shown = tk(*diff)
    assert shown.returncode == 1
    assert shown.stdout.startswith("--- LIVE/apps.v1.Deployment.")
    assert "sleep" in shown.stdout
    assert "kubectl-patch" in tk(*diff, env={"KUBEDRIFT_KUBECTL_OUTPUT": "text"}).stdout

    applied = tk("apply", *strategy, "--validate=false", "--dry-run=none")
    assert applied.returncode == 0, applied.stderr
    assert "sleep" not in kubectl("get", "deploy/api", "-o", "yaml")
    assert tk(*diff).stdout == ""
    kubectl("apply", "-f", "-", *strategy, stdin=show().replace("api:1", "api:2"))  # Plain Tanka meets no conflict.


def test_force_recreates_and_never_allows_data_loss(tk, show, kubectl):
    assert tk("apply").returncode == 0
    # By this, `tk prune` tells what was applied from what a controller made.
    assert "last-applied-configuration" in kubectl("get", "configmap/flags", "-o", "yaml")
    assert tk("apply", stdin=show(app="web")).returncode == 2
    assert tk("apply", "--force", stdin=show(app="web")).returncode == 0
    assert kubectl("get", "deploy/api", "-o", "jsonpath={.spec.selector.matchLabels.app}") == "web"

    fewer = show(app="web", keys=["a"])
    refused = tk("apply", "--force", stdin=fewer)
    assert (refused.returncode, "this destroys" in refused.stderr) == (2, True)
    assert set(json.loads(kubectl("get", "secret/login", "-o", "json"))["data"]) == {"a", "b"}
    assert tk("apply", stdin=fewer, env={"KUBEDRIFT_KUBECTL_ALLOW_DATA_LOSS": "1"}).returncode == 0
    assert set(json.loads(kubectl("get", "secret/login", "-o", "json"))["data"]) == {"a"}


def test_a_new_environment(tk, show, namespace):
    new = thing("Namespace", f"{namespace}-new")
    assert tk("diff", stdin=stream(new)).returncode == 1  # Tanka diffs the objects in it by itself.
    whole = stream(new, show(namespace=f"{namespace}-new"))
    assert tk("apply", stdin=whole).returncode == 0
    assert tk("diff", stdin=whole).stdout == ""


def test_no_objects_are_no_difference_and_an_error_is_never_silent(tk):
    nothing, broken = tk("diff", stdin=""), tk("diff", stdin=stream(thing("Nonsense", "x")))
    assert (nothing.returncode, nothing.stdout) == (0, "")
    assert (broken.returncode, broken.stdout) == (2, "? 1 object could not be checked\n")


def test_piped_tk_show_prunes_within_its_environment(show, kubectl, kubedrift):
    kubectl("apply", "-f", "-", stdin=stream(show(), thing("ConfigMap", "bystander")))
    done = kubedrift("diff", "-f", "-", "--prune", "-o", "json", stdin=show(flags=False))
    assert [item["name"] for item in done.report["objects"] if item["status"] != "unchanged"] == ["flags"]
    assert done.report["summary"]["prune"] == 1


@pytest.mark.parametrize(
    "call",
    [
        "version -o json",
        "config view -o json",
        "get --context admin -o json --ignore-not-found -f -",
        "delete --context admin configmap absent",
        "apply view-last-applied configmap/absent",
    ],
)
def test_other_verbs_are_kubectls(call, show, tmp_path):
    ours, theirs = (run(program, *call.split(), cwd=tmp_path, stdin=show()) for program in (STAND_IN, "kubectl"))
    assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)


def test_it_never_takes_itself_for_kubectl(control_plane, write, tmp_path):
    write("script/kubectl", f'#!/bin/sh\n"{STAND_IN}" "$@"\n').chmod(0o755)
    shutil.copy(STAND_IN, write("copy/kubectl", ""))
    (tmp_path / "link").mkdir()
    (tmp_path / "link/kubectl").symlink_to(STAND_IN)
    disguises = os.pathsep.join(str(tmp_path / folder) for folder in ("link", "script", "copy"))

    def version(**env):
        return run(STAND_IN, "version", "--client", cwd=tmp_path, env={"PATH": disguises} | env)

    assert "Client Version" in version(PATH=f"{disguises}{os.pathsep}{control_plane.bin}").stdout
    assert "Client Version" in version(KUBEDRIFT_KUBECTL_PATH=control_plane.bin / "kubectl").stdout
    for done in (version(), version(KUBEDRIFT_KUBECTL_PATH=STAND_IN)):
        assert (done.returncode, "the real kubectl" in done.stderr) == (2, True)
