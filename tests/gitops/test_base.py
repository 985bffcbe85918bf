"""--base and --offline with plain files and kustomizations, and `render`."""

import json
import os
import re

import jsonschema
import pytest
import yaml

from tests.diff.samples import API, config_map, pod_patch, thing
from tests.gitops.staging import URL, custom
from tests.support.command import run
from tests.support.programs import helmfile_bin

CONTAINER = "spec.template.spec.containers[name=api]"


def found(done):
    """Each difference by its object's name and its path or status, with whether it is in the change."""
    result = {}
    for item in done.report["objects"]:
        if item["status"] in ("create", "prune"):
            result[item["name"], item["status"]] = item["inChange"]
        result |= {(item["name"], change["path"]): change["inChange"] for change in item["changes"]}
    return result


@pytest.fixture
def proposal(repository, kubectl):
    """A branch, after two hand edits and a commit on main that is not deployed."""
    repository.write("deploy/api.yaml", API)
    repository.write("deploy/maps.yaml", *map(config_map, ("kept", "dropped")))
    kubectl("apply", "--server-side", "-f", "deploy")
    kubectl("set", "env", "deploy/api", "A=hotfix", "B=debug")
    repository.write("deploy/api.yaml", merged := API.replace("api:1", "api:2"))
    repository.write("deploy/merged.yaml", config_map("merged"))
    repository.commit()
    repository.git("switch", "--create", "proposal")
    repository.write("deploy/api.yaml", merged.replace("value: b", "value: c").replace("replicas: 0", "replicas: 1"))
    repository.write("deploy/maps.yaml", *map(config_map, ("kept", "proposed")))
    return "diff", "-f", "deploy", "--base", "main"


def test_each_difference_is_in_the_change_or_not(proposal, in_process, repository):
    before = repository.git("status", "--porcelain", "--ignored")
    for user in ("admin", "viewer"):
        done = in_process(*proposal, "--prune", "-o", "json", user=user)
        assert found(done) == {
            ("api", "spec.replicas"): True,
            ("api", f"{CONTAINER}.env[name=B].value"): True,
            ("api", f"{CONTAINER}.env[name=A].value"): False,
            ("api", f"{CONTAINER}.image"): False,
            ("proposed", "create"): True,
            ("dropped", "prune"): True,
            ("merged", "create"): False,
        }
    jsonschema.validate(done.report, json.loads(in_process("schema", "report").stdout))
    assert done.report["base"] == "main"
    assert repository.git("status", "--porcelain", "--ignored") == before
    assert "inChange" not in in_process("diff", "-f", "deploy", "-o", "json").stdout


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_the_report_has_three_parts(proposal, in_process, output):
    done = in_process(*proposal, "-o", output)
    _, _, rest = done.stdout.partition("# What this change does\n")
    change, _, rest = rest.partition("# Merged, and not yet deployed\n")
    merged, _, edits = rest.partition("# Hand edits\n")
    words = ("replicas", "proposed", "api:2", "/merged", "hotfix", "debug", "overwritten by this change")
    assert [[word for word in words if word in part] for part in (change, merged, edits)] == [
        ["replicas", "proposed", "debug", "overwritten by this change"],
        ["api:2", "/merged"],
        ["hotfix", "debug", "overwritten by this change"],
    ]
    assert edits.count("overwritten by this change") == 1
    assert "/dropped out of the manifests" in done.stderr


def test_annotations_name_the_part_and_repeat_nothing(proposal, in_process):
    lines = in_process(*proposal, "-o", "github").stdout.splitlines()
    (overwritten,), (merged,), (edit,) = (
        [line for line in lines if word in line] for word in ("debug", "api:2", "hotfix")
    )
    assert "file=deploy/api.yaml,line=19,title=Deployment" in overwritten
    assert "title=Merged%2C and not yet deployed" in merged
    assert "title=Hand edits" in edit


def test_fail_on_keeps_its_meaning(repository, kubectl, in_process):
    def statuses():
        flags = ("any", "drift", "none")
        return [in_process("diff", "-f", "api.yaml", "--base=main", "--fail-on", flag).returncode for flag in flags]

    repository.write("api.yaml", API)
    repository.commit()
    kubectl("apply", "--server-side", "-f", "api.yaml")
    assert statuses() == [0, 0, 0]
    repository.write("api.yaml", API.replace("api:1", "api:2") + "          workingDir: /srv\n")
    assert statuses() == [1, 0, 0]
    repository.write("api.yaml", API)
    kubectl("set", "env", "deploy/api", "A=hotfix")
    assert statuses() == [1, 1, 0]
    comment = in_process("diff", "-f", "api.yaml", "--base=main", "-o", "markdown").stdout
    assert "this change affects no object, 1 with hand edits" in comment


def test_a_removal_is_named_beside_a_source_that_the_change_breaks(repository, in_process, namespace):
    repository.write("a.yaml", config_map("stays"), config_map("goes"))
    repository.write("app/kustomization.yaml", "configMapGenerator: [{name: built}]")
    repository.commit()
    repository.write("a.yaml", config_map("stays"))
    repository.write("app/kustomization.yaml", "resources: [missing.yaml]")
    notes = in_process("diff", "-f", "a.yaml", "-k", "app", "--base=main").stderr
    assert f"this change takes ConfigMap {namespace}/goes out of the manifests, unless" in notes


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_a_change_that_only_removes_does_not_read_as_clean(repository, kubectl, in_process, namespace, output):
    repository.write("a.yaml", config_map("stays"), config_map("goes"))
    repository.commit()
    kubectl("apply", "-f", "a.yaml")
    repository.write("a.yaml", config_map("stays"))
    flags = "diff", "-f", "a.yaml", "--base=main", "-o", output
    report = in_process(*flags).stdout
    assert re.search(f"What this change does\\s+- `?ConfigMap {namespace}/goes.*leaves the manifests", report)
    assert ("this change affects 1 object" in report) == (output == "markdown")
    assert "leaves the manifests" not in in_process(*flags, "--prune").stdout


def test_items_of_one_list_are_told_apart(repository, kubectl, in_process):
    repository.write("api.yaml", API + "          args: [--one, --two, --three]\n")
    repository.commit()
    kubectl("apply", "-f", "api.yaml")
    kubectl("patch", "deploy/api", "-p", pod_patch(containers=[{"name": "api", "args": ["--1", "--two", "--three"]}]))
    repository.write("api.yaml", API + "          args: [--one, --two, --3]\n")
    done = in_process("diff", "-f", "api.yaml", "--base=main", "-o", "json")
    assert found(done) == {("api", f"{CONTAINER}.args[0]"): False, ("api", f"{CONTAINER}.args[2]"): True}


def test_a_placeholder_that_the_change_leaves_is_not_in_it(repository, kubectl, in_process):
    repository.write("a.yaml", config_map("a", {"url": "<path:shop#url>"}))
    repository.commit()
    kubectl("create", "configmap", "a", "--from-literal=url=filled", "--field-manager=argocd-controller")
    kubectl("patch", "configmap", "a", "-p", '{"data": {"url": "edited"}}')
    assert found(in_process("diff", "-f", "a.yaml", "--base=main", "-o", "json")) == {("a", "data.url"): False}


def test_an_edit_of_an_object_that_is_not_deployed_yet(repository, in_process):
    repository.write("a.yaml", config_map("a"), config_map("b"))
    repository.commit()
    repository.write("a.yaml", config_map("a"), config_map("b", {"key": "other"}))
    done = in_process("diff", "-f", "a.yaml", "--base=main", "-o", "json")
    assert found(done) == {("a", "create"): False, ("b", "create"): True}


def test_a_base_that_does_not_build_is_a_note(repository, kubectl, in_process):
    repository.write("app/kustomization.yaml", {"resources": ["missing.yaml"]})
    repository.commit()
    repository.write("app/missing.yaml", config_map("mended"))
    done = in_process("diff", "-k", "app", "--base=main", "-o", "json")
    assert (done.returncode, found(done)) == (1, {("mended", "create"): True})
    assert "app: at main: kustomize build failed" in done.stderr
    assert "kubedrift-" not in done.stderr


def test_offline_shows_no_default_as_a_change(repository, offline):
    widget = thing("Widget", "w", "example.com/v1", spec={"size": 1})
    repository.write("base/api.yaml", API + "          resources: {limits: {cpu: 500m}}\n")
    repository.write("base/others.yaml", config_map("dropped"), widget)
    repository.write("base/kustomization.yaml", {"resources": ["api.yaml", "others.yaml"]})
    repository.write("prod/kustomization.yaml", {"resources": ["../base"], "namespace": "shop"})
    repository.commit()
    assert offline("diff", "-k", "prod", "--base=main").returncode == 0

    respelled = "          resources: {limits: {cpu: 0.5}}\n          imagePullPolicy: IfNotPresent\n"
    repository.write("base/api.yaml", API.replace("replicas: 0", "replicas: 3") + respelled)
    repository.write("base/others.yaml", config_map("added"), widget | {"spec": {"size": 2}})
    done = offline("diff", "-k", "prod", "--base=main", "-o", "json")
    expected = [("api", "spec.replicas"), ("w", "spec.size"), ("added", "create"), ("dropped", "prune")]
    assert (done.returncode, found(done)) == (1, dict.fromkeys(expected, True))
    assert offline("diff", "-k", "prod", "--base=main", "--fail-on=drift").returncode == 0
    assert "no cluster was checked" in offline("diff", "-k", "prod", "--base=main", "-o", "markdown").stdout


def test_a_kustomization_annotates_the_file_that_was_edited(repository, offline):
    repository.write("base/api.yaml", API)
    repository.write("base/kustomization.yaml", {"resources": ["api.yaml"]})
    overlay = "resources: [../base]\nnamePrefix: prod-\nreplicas:\n- name: api\n  count: %d\n"
    repository.write("prod/kustomization.yaml", overlay % 2)
    repository.commit()
    repository.write("base/api.yaml", API.replace("api:1", "api:2"))
    repository.write("prod/kustomization.yaml", overlay % 3)
    annotations = offline("diff", "-k", "prod", "--base=main", "-o", "github").stdout
    assert re.findall(r"file=(.*?),line=(\d+)", annotations) == [
        ("prod/kustomization.yaml", "5"),
        ("base/api.yaml", "16"),
    ]


def test_offline_with_new_and_broken_sources(repository, offline):
    repository.write("old/maps.yaml", config_map("a"), config_map("b"))
    repository.write("old/more.yaml", config_map("c"))
    repository.commit()
    repository.write("new/d.yaml", config_map("d"))
    repository.write("new/kustomization.yaml", {"resources": ["d.yaml"]})
    done = offline("diff", "-f", "old", "-k", "new", "--base=HEAD", "-o", "json")
    assert (done.returncode, found(done)) == (1, {("d", "create"): True})

    repository.write("old/maps.yaml", "a: [")
    done = offline("diff", "-f", "old", "--base=HEAD", "-o", "json")
    assert (done.returncode, found(done)) == (2, {})
    assert "what the change removes is not known" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-f", "a.yaml"], "add --base REV"),
        (["-f", "a.yaml", "--base=nope"], "Git knows no revision 'nope'"),
        (["-f", "a.yaml", "--base="], "Git knows no revision ''"),
        (["-f", "a.yaml", "--base=--output=x"], "Git knows no revision"),
        (["-f", "-", "--base=main"], "cannot come from a pipe"),
        (["-f", "..", "--base=main"], ".. is in no work tree"),
        (["-f", "a.yaml", "--base=main", "--live=a.yaml"], "does not go with --live"),
        (["-f", "a.yaml", "--base=main", "--contexts=a"], "--offline cannot go with --contexts"),
        (["-f", "a.yaml", "--base=main", "--object=Secret/a"], "matches no object"),
        (["--helm-release=web", "--base=main"], "needs a cluster"),
    ],
)
def test_what_cannot_be_compared_is_refused(repository, offline, flags, message):
    repository.write("a.yaml", config_map("a"))
    repository.commit()
    done = offline("diff", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_render_prints_the_objects_and_masks_secrets(repository, offline):
    secret = thing("Secret", "login", stringData={"password": "made-up-otter"})
    repository.write("a.yaml", config_map("a"), secret, thing("Deploymnt", "typo", "apps/v1"))
    done = offline("render", "-f", "a.yaml", "-n", "shop")
    first, second = yaml.safe_load_all(done.stdout)
    assert first == config_map("a", namespace="shop")
    assert second["metadata"]["name"] == "login"
    assert "otter" not in done.output
    assert done.returncode == 2
    assert "did you mean Deployment?" in done.stderr
    assert "otter" in offline("render", "-f", "a.yaml", "--show-secrets").stdout


def test_plain_files_say_what_was_not_followed(repository, offline):
    kinds = ("Kustomization", "Kustomization", "HelmRelease", "Application")
    repository.write("a.yaml", *(custom(kind, f"n{number}", "x") for number, kind in enumerate(kinds)))
    notes = offline("render", "-f", "a.yaml").stderr
    assert "not followed: 2 Kustomizations and 1 HelmRelease; --flux" in notes
    assert "not followed: 1 Application; --argocd" in notes


CHART = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {a: "{{ .Values.a }}", b: "{{ .Values.b }}", c: one}
"""


@pytest.fixture
def chart_change(repository):
    """The base is a commit ahead of `deployed.yaml`, and the work tree edits a template and a file of values."""
    repository.write("chart/Chart.yaml", {"apiVersion": "v2", "name": "web", "version": "1.0.0"})
    repository.write("chart/templates/web.yaml", CHART)
    repository.write("deployed.yaml", {"a": "old", "b": "old"})
    repository.write("prod.yaml", {"a": "merged", "b": "old"})
    repository.write("helmfile.yaml", {"releases": [{"name": "web", "chart": "./chart", "values": ["prod.yaml"]}]})
    repository.commit()

    def edit():
        repository.write("chart/templates/web.yaml", CHART.replace("one", "two"))
        repository.write("prod.yaml", {"a": "merged", "b": "proposed"})

    return edit


def test_a_chart_and_a_helmfile_at_the_base(chart_change, in_process, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(helmfile_bin()), prepend=os.pathsep)
    assert run("helm", "install", "web", "chart", "--values=deployed.yaml", cwd=tmp_path).returncode == 0
    chart_change()
    for source in (["--helm-release=web", "--chart=chart", "--values=prod.yaml"], ["--helmfile=helmfile.yaml"]):
        done = in_process("diff", *source, "--base=main", "-o", "json")
        assert found(done) == {("web", "data.a"): False, ("web", "data.b"): True, ("web", "data.c"): True}


def test_a_chart_and_a_helmfile_offline(chart_change, offline, monkeypatch):
    monkeypatch.setenv("PATH", str(helmfile_bin()), prepend=os.pathsep)
    chart_change()
    for source in (["--helm-release=web", "--chart=chart", "--values=prod.yaml"], ["--helmfile=helmfile.yaml"]):
        done = offline("diff", *source, "--base=main", "-o", "json")
        assert found(done) == {("web", "data.b"): True, ("web", "data.c"): True}


@pytest.mark.parametrize("more", [{}, {"inventory": {"name": "shop", "namespace": "shop", "inventoryID": "1"}}])
def test_a_kpt_package_offline(repository, offline, more):
    repository.write("package/Kptfile", thing("Kptfile", "shop", "kpt.dev/v1", **more))
    repository.write("package/a.yaml", config_map("a"), config_map("b"))
    repository.commit()
    repository.write("package/a.yaml", config_map("a", {"key": "other"}))
    done = offline("diff", "-f", "package", "--base=main", "-o", "json")
    assert (done.returncode, found(done)) == (1, {("a", "data.key"): True, ("b", "prune"): True})


def test_offline_takes_a_version_that_the_bundled_schemas_lack(repository, offline):
    repository.write("a.yaml", thing("ClusterRole", "reader", "rbac.authorization.k8s.io/v2", rules=[]))
    done = offline("render", "-f", "a.yaml", "-n", "shop")
    assert (done.returncode, yaml.safe_load(done.stdout)["metadata"]) == (0, {"name": "reader"})


@pytest.mark.parametrize(("prune", "fate"), [(True, "Flux deletes it"), (False, "Flux does not delete it")])
def test_offline_says_whether_flux_would_delete(repository, offline, prune, fate):
    source = {"kind": "GitRepository", "name": "fleet"}
    apps = custom("Kustomization", "apps", "flux-system", path="./apps", prune=prune, sourceRef=source)
    repository.write("prod/all.yaml", custom("GitRepository", "fleet", "flux-system", url=URL), apps)
    repository.write("apps/maps.yaml", config_map("stays", namespace="shop"), config_map("goes", namespace="shop"))
    repository.commit()
    repository.write("apps/maps.yaml", config_map("stays", namespace="shop"))
    done = offline("diff", "--flux=prod", "--base=main", "-o", "json")
    assert found(done) == {("goes", "prune"): True}
    assert fate in done.stderr


@pytest.mark.parametrize("flag", ["--flux", "--argocd"])
def test_a_cluster_that_the_change_adds(repository, offline, flag):
    repository.commit()
    source, destination = {"repoURL": URL, "path": "apps"}, {"name": "in-cluster", "namespace": "shop"}
    repository.write("new/app.yaml", custom("Application", "shop", "argocd", source=source, destination=destination))
    repository.write("apps/maps.yaml", config_map("settings"))
    done = offline("diff", flag, "new", "--base=main", "-o", "json")
    assert (done.returncode, found(done)["shop", "create"]) == (1, True)
    assert "main has no objects in new" in done.stderr
