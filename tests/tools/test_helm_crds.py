"""A chart's crds/ folder, which Helm installs once and never upgrades."""

import json

import pytest

STORED = ("--helm-release", "web")
CHART = (*STORED, "--chart", "chart")
NEVER_APPLIED = "crds/ folder, which `helm upgrade` never applies"


def differing(done):
    return {item["kind"]: item["status"] for item in done.report["objects"] if item["status"] != "unchanged"}


@pytest.fixture
def define(write, namespace, kubectl):
    """Writes the CRD of Widget with these fields, and returns its path."""
    group = f"{namespace}.example.com"

    def call(*fields, folder="chart"):
        spec = {"type": "object", "properties": {name: {"type": "string", "nullable": False} for name in fields}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        crd = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"widgets.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": "Widget", "plural": "widgets"},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
            },
        }
        return write(f"{folder}/crds/widgets.yaml", json.dumps(crd))

    yield call
    kubectl("delete", "crd", f"widgets.{group}", "--ignore-not-found", "--wait=false")


@pytest.fixture
def use(write, namespace):
    body = {"apiVersion": f"{namespace}.example.com/v1", "kind": "Widget", "metadata": {"name": "w"}}
    return lambda field: write("chart/templates/widget.yaml", json.dumps(body | {"spec": {field: "1"}}))


def test_a_crd_that_is_behind_is_shown_and_explains_a_refusal(in_process, run_helm, define, use):
    define("size")
    use("size")
    run_helm("install", "web", "chart")
    assert in_process("diff", *STORED).returncode == 0
    define("size", "colour")
    run_helm("upgrade", "web", "chart")
    assert differing(in_process("diff", *STORED, "-o", "json")) == {"CustomResourceDefinition": "changed"}
    assert in_process("diff", *STORED, "--skip-crds").returncode == 0

    use("colour")
    done = in_process("diff", *CHART, "-o", "json")
    assert differing(done) == {"CustomResourceDefinition": "changed", "Widget": "changed"}
    assert all(NEVER_APPLIED in " ".join(item["notes"]) for item in done.report["objects"])
    assert in_process("apply", *STORED, "--yes").returncode == 0
    assert in_process("diff", *STORED).returncode == 0


def test_a_crd_that_may_be_newer_is_never_written(in_process, run_helm, kubectl, define, use):
    kubectl("create", "-f", define("size", "shape", folder="newer"))
    define("size")
    run_helm("install", "web", "chart", "--set=maps.a=1", "--skip-crds")
    ahead = in_process("diff", *STORED)
    assert (ahead.returncode, "CRD" in ahead.stderr) == (0, False)

    define("size", "colour")
    both = in_process("apply", *CHART, "--yes")
    assert (both.returncode, "lacks v1.spec.colour" in both.stderr) == (0, True)
    assert '"shape"' in kubectl("get", "-f", "newer/crds", "-o", "json")
    use("colour")
    [refused] = (item for item in in_process("diff", *CHART, "-o", "json").report["objects"] if item["error"])
    assert NEVER_APPLIED in refused["error"]


@pytest.mark.parametrize("run_helm", [3, 4], indirect=True)
def test_a_missing_crd_of_an_enabled_subchart_is_reported(in_process, run_helm, define, use, write):
    run_helm("install", "web", "chart", "--set=maps.a=1")
    write("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
    needs = "dependencies: [{name: sub, version: 1.0.0, condition: wanted}]"
    write("chart/Chart.yaml", f"{{apiVersion: v2, name: chart, version: 1.0.0, {needs}}}")
    define("size", folder="chart/charts/sub")
    assert differing(in_process("diff", *CHART, "-o", "json")) == {"CustomResourceDefinition": "create"}
    assert in_process("diff", *CHART, "--reuse-values", "--set=wanted=false").returncode == 0

    use("size")
    done = in_process("diff", *CHART, "-o", "json")
    assert differing(done) == {"CustomResourceDefinition": "create", "": "error"}
    assert "cannot be rendered until CustomResourceDefinition widgets." in done.stderr


def test_a_crd_that_moved_to_the_folder_is_not_pruned(in_process, run_helm, define, kubectl, tmp_path):
    template = define("size").rename(tmp_path / "chart/templates/crd.yaml")
    run_helm("install", "web", "chart", "--set=maps.a=1")
    template.unlink()
    assert differing(in_process("diff", *CHART, "--prune", "-o", "json")) == {"CustomResourceDefinition": "prune"}
    define("size")
    for flags in ((), ("--skip-crds",)):
        assert in_process("diff", *CHART, "--prune", *flags).returncode == 0

    run_helm("install", "other", "chart", "--set=maps.b=1")
    kubectl("create", "rolebinding", "admin", "--clusterrole=cluster-admin", "--user=limited")
    limited = in_process("diff", "--helm-release=other", "--as=limited")
    assert (limited.returncode, "may not read CRDs" in limited.stderr) == (0, True)
