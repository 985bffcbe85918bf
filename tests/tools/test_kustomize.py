"""-k through the real kustomize and kubectl."""

import pytest

from tests.support.command import SCRIPTS
from tests.support.programs import kustomize_bin

KUSTOMIZATION = """
resources: [site.yaml]
configMapGenerator: [{name: settings, files: [site.conf]}]
secretGenerator: [{name: login, literals: [user=admin, password=PASSWORD]}]
"""
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: site}
spec:
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec:
      containers: [{name: site, image: nginx, envFrom: [{secretRef: {name: login}}]}]
      volumes: [{name: settings, configMap: {name: settings}}]
"""


@pytest.fixture(params=["kustomize", "kubectl"])
def only_builder(request, control_plane):
    return {"PATH": kustomize_bin() if request.param == "kustomize" else control_plane.bin}


@pytest.fixture
def overlay(write):
    def call(workers, password):
        write("app/site.yaml", DEPLOYMENT)
        write("app/site.conf", f"listen 80\nworkers {workers}\n")
        write("app/kustomization.yaml", KUSTOMIZATION.replace("PASSWORD", password))

    return call


def test_a_generated_object_shows_its_changes_against_the_one_in_use(kubedrift, kubectl, overlay, only_builder):
    for workers in (1, 2):
        overlay(workers, "hunter2")
        kubectl("apply", "-k", "app")
    in_use = kubectl("get", "deployment", "site", "-o", "jsonpath={..configMap.name}")
    assert kubedrift("diff", "-k", "app", env=only_builder).returncode == 0

    overlay(3, "hunter3")
    found = kubedrift("diff", "-k", "app", "-o", "json", env=only_builder)
    settings, login = (next(o for o in found.report["objects"] if o["kind"] == k) for k in ("ConfigMap", "Secret"))
    assert (settings["status"], login["status"], in_use in settings["notes"][0]) == ("create", "create", True)
    [change] = settings["changes"]
    assert (change["live"], change["desired"]) == ("listen 80\nworkers 2\n", "listen 80\nworkers 3\n")
    assert [(change["path"], change["masked"]) for change in login["changes"]] == [("data.password", True)]

    applied = kubedrift("apply", "-k", "app", "--yes", env=only_builder)
    assert (applied.returncode, "workers 2" in applied.stdout) == (0, True), applied.stderr
    assert not any(value in found.output + applied.output for value in ("hunter", "aHVudGVy"))
    assert kubedrift("snapshot", "-k", "app", "--output-file=saved.json", env=only_builder).returncode == 0
    assert kubedrift("diff", "-k", "app", "--live", "saved.json", env=only_builder).returncode == 0


def test_a_failed_build_is_exit_2_and_quotes_no_value(kubedrift, write, only_builder):
    write("app/kustomization.yaml", "secretGenerator: [{name: login, literals: [hunter2]}]")
    failed = kubedrift("diff", "-k", "app", env=only_builder)
    assert (failed.returncode, "literal source" in failed.stderr, "hunter2" in failed.output) == (2, True, False)
    write("app/kustomization.yaml", "resources: [absent.yaml]")
    assert "absent.yaml" in kubedrift("diff", "-k", "app", env=only_builder).stderr


def test_a_missing_builder_is_named(kubedrift):
    failed = kubedrift("diff", "-k", "app", env={"PATH": SCRIPTS})
    assert (failed.returncode, "kustomize or kubectl" in failed.stderr) == (2, True)
