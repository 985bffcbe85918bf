"""kpt packages. kubectl plays kpt's part, with a ResourceGroup definition that has the fields kpt uses."""

import json
from contextlib import closing

import pytest

from tests.watch.running import Watch

OWNER = "config.k8s.io/owning-inventory"
TEXT = {"type": "string"}
MEMBER = {"type": "object", "properties": dict.fromkeys(("group", "kind", "namespace", "name"), TEXT)}
SPEC = {"type": "object", "properties": {"resources": {"type": "array", "items": MEMBER}}}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "resourcegroups.kpt.dev"},
    "spec": {
        "group": "kpt.dev",
        "scope": "Namespaced",
        "names": {"kind": "ResourceGroup", "plural": "resourcegroups"},
        "versions": [
            {
                "name": "v1alpha1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": SPEC}}},
            }
        ],
    },
}
KPTFILE = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: site}\n"
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: site}
spec:
  replicas: 2
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec: {containers: [{name: site, image: nginx}]}
"""


def config_map(name, annotations=None, **metadata):
    metadata = {"name": name, "annotations": annotations or {}, **metadata}
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "b"}})


def resource_group(namespace, **more):
    metadata = {"name": "inventory", "namespace": namespace, "labels": {"cli-utils.sigs.k8s.io/inventory-id": "id-1"}}
    return json.dumps({"apiVersion": "kpt.dev/v1alpha1", "kind": "ResourceGroup", "metadata": metadata, **more})


def statuses(result):
    return {item["name"]: item["status"] for item in result.report["objects"]}


@pytest.fixture
def members(kubectl, write, namespace, tmp_path):
    """Deploys the package `pkg`, and returns a function that gives the names in its live inventory."""
    kubectl("apply", "-f", "-", stdin=json.dumps(DEFINITION))
    kubectl("wait", "--for=condition=Established", "crd/resourcegroups.kpt.dev")
    write("pkg/Kptfile", KPTFILE)
    write("pkg/resourcegroup.yaml", resource_group(namespace))
    write("pkg/setters.yaml", config_map("setters", {"config.kubernetes.io/local-config": "true"}))
    write("pkg/.krmignore", "ci/\n")
    write("pkg/ci/pipeline.yaml", "steps: []")
    write("pkg/package.json", "{}")
    write("pkg/sub/Kptfile", KPTFILE)
    write("pkg/sub/resourcegroup.yaml", resource_group("unused"))
    write("pkg/sub/site.yaml", DEPLOYMENT)
    write("pkg/old.yaml", config_map("old"))
    write("pkg/kept.yaml", config_map("kept", {"cli-utils.sigs.k8s.io/on-remove": "keep"}))
    write("pkg/loose.yaml", config_map("loose", {"client.lifecycle.config.k8s.io/deletion": "detach"}))
    files = ",".join(f"pkg/{name}.yaml" for name in ("sub/site", "old", "kept", "loose"))
    kubectl("apply", "-f", "-", stdin=kubectl("annotate", "--local", "-f", files, f"{OWNER}=id-1", "-o", "json"))
    listed = [("apps", "Deployment", "site"), *(("", "ConfigMap", name) for name in ("old", "kept", "loose"))]
    resources = [{"group": group, "kind": kind, "namespace": namespace, "name": name} for group, kind, name in listed]
    kubectl("create", "--field-manager=kpt", "-f", "-", stdin=resource_group(namespace, spec={"resources": resources}))
    return lambda: set(kubectl("get", "resourcegroup", "inventory", "-o", "jsonpath={.spec.resources[*].name}").split())


@pytest.fixture
def owner(kubectl):
    return lambda name: json.loads(kubectl("get", "cm", name, "-o", "json"))["metadata"]["annotations"].get(OWNER)


@pytest.mark.parametrize("in_kptfile", [False, True])
def test_a_replica_bump_is_exactly_one_change(members, kubedrift, write, namespace, tmp_path, in_kptfile):
    if in_kptfile:
        (tmp_path / "pkg/resourcegroup.yaml").unlink()
        write("pkg/Kptfile", f"{KPTFILE}inventory: {{name: inventory, namespace: {namespace}, inventoryID: id-1}}")
    write("pkg/sub/site.yaml", DEPLOYMENT.replace("replicas: 2", "replicas: 3"))
    found = kubedrift("diff", "-f", "pkg", "--prune", "-o", "json")
    assert statuses(found) == {"site": "changed", "old": "unchanged", "kept": "unchanged", "loose": "unchanged"}
    assert [(change["path"], change["cause"]) for change in found.changes] == [("spec.replicas", "manifest")]
    assert found.report["notes"] == []


def test_apply_keeps_the_inventory_true_and_undo_restores_it(members, owner, kubedrift, kubectl, write, tmp_path):
    for name in ("old", "kept", "loose"):
        (tmp_path / f"pkg/{name}.yaml").unlink()
    write("pkg/new.yaml", config_map("new"))
    applied = kubedrift("apply", "-f", "pkg", "--prune", "--yes", "-o", "json")
    assert applied.returncode == 0, applied.stderr
    assert statuses(applied) == {"site": "unchanged", "new": "create", "old": "prune"}
    assert members() == {"site", "new"}
    assert [owner(name) for name in ("new", "kept", "loose")] == ["id-1", None, None]
    again = kubedrift("diff", "-f", "pkg", "--prune", "-o", "json")
    assert (again.returncode, again.report["notes"]) == (0, [])

    undone = kubedrift("undo", "--yes")
    assert undone.returncode == 0, undone.stderr
    assert (members(), owner("old"), owner("kept")) == ({"site", "old", "kept", "loose"}, "id-1", "id-1")


def test_an_apply_that_is_cut_short_loses_track_of_nothing(members, kubedrift, write, namespace, tmp_path):
    (tmp_path / "pkg/old.yaml").unlink()
    # No dry run can find the bad key before its namespace exists.
    write("pkg/ns.yaml", json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{namespace}-b"}}))
    write("pkg/new.yaml", config_map("new", {"not a key": ""}, namespace=f"{namespace}-b"))
    assert kubedrift("apply", "-f", "pkg", "--prune", "--yes").returncode == 2
    assert members() == {"site", "old", "kept", "loose", "new", f"{namespace}-b"}

    (tmp_path / "pkg/new.yaml").unlink()
    assert kubedrift("apply", "-f", "pkg", "--prune", "--yes").returncode == 0
    assert members() == {"site", "kept", "loose", f"{namespace}-b"}


def test_what_another_inventory_owns_is_neither_written_nor_pruned(members, owner, kubedrift, kubectl, tmp_path):
    kubectl("annotate", "configmap", "old", "--overwrite", f"{OWNER}=id-2")
    refused = kubedrift("apply", "-f", "pkg", "--yes")
    assert (refused.returncode, "another kpt inventory owns it" in refused.stderr) == (2, True)
    (tmp_path / "pkg/old.yaml").unlink()
    applied = kubedrift("apply", "-f", "pkg", "--prune", "--yes")
    assert (applied.returncode, "old is not pruned" in applied.stderr, owner("old")) == (0, True, "id-2")


def test_watch_reports_an_object_that_another_inventory_takes(members, kubectl, tmp_path):
    with closing(Watch(("watch", "-f", "pkg", "-o", "json"), tmp_path, tmp_path / "stderr")) as running:
        running.event("ready")
        kubectl("annotate", "configmap", "old", "--overwrite", f"{OWNER}=id-2")
        assert "another kpt inventory owns it" in running.event("error", "old")["object"]["error"]


def test_a_first_apply_makes_the_inventory_in_a_new_namespace(members, kubedrift, kubectl, write, namespace):
    home = f"{namespace}-b"
    write("fresh/resourcegroup.yaml", resource_group(home))
    write("fresh/ns.yaml", json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home}}))
    write("fresh/deep/new.yaml", config_map("new", namespace=home))
    applied = kubedrift("apply", "-f", "fresh", "--yes")
    assert applied.returncode == 0, applied.stderr
    assert kubectl("get", "resourcegroup", "-n", home, "-o", "jsonpath={..resources[*].name}") == f"new {home}"


def test_a_part_of_a_package_prunes_nothing_else(members, kubedrift, write):
    write("pkg/new.yaml", config_map("new", labels={"part": "new"}))
    write("pkg/other.yaml", config_map("other"))
    assert kubedrift("apply", "-f", "pkg", "-l", "part=new", "--prune", "--yes").returncode == 0
    assert kubedrift("apply", "-f", "pkg/resourcegroup.yaml,pkg/old.yaml", "--prune", "--yes").returncode == 2
    assert kubedrift("apply", "-f", "pkg/resourcegroup.yaml,pkg/old.yaml", "--yes").returncode == 0
    assert members() == {"site", "old", "kept", "loose", "new"}


def test_a_piped_package_has_its_inventory_too(members, kubedrift, namespace):
    piped = "\n---\n".join([KPTFILE, resource_group(namespace), DEPLOYMENT])
    assert statuses(kubedrift("diff", "-f", "-", "--prune", "-o", "json", stdin=piped)) == {
        "site": "unchanged",
        "old": "prune",
    }


def test_pruning_needs_an_inventory(kubedrift, write):
    write("pkg/Kptfile", KPTFILE)
    write("pkg/new.yaml", config_map("new"))
    assert kubedrift("diff", "-f", "pkg").returncode == 1
    failed = kubedrift("diff", "-f", "pkg", "--prune")
    assert (failed.returncode, "kpt live init" in failed.stderr) == (2, True)


SWITCHES = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: switches}\ndata:\n  on: yes\n  y: off # why\n"


def test_only_a_piped_package_is_read_as_kpt_reads_it(members, kubedrift, kubectl, namespace):
    kubectl("create", "configmap", "switches", "--from-literal=on=yes", "--from-literal=y=off")
    kubectl("annotate", "configmap", "switches", f"{OWNER}=id-1")
    package = kubedrift("diff", "-f", "-", stdin=f"{resource_group(namespace)}\n---\n{SWITCHES}")
    assert package.returncode == 0, package.output
    plain = kubedrift("diff", "-f", "-", stdin=SWITCHES)
    assert (plain.returncode, "data.true" in plain.output) == (2, True), plain.output


def test_a_key_that_kubectl_takes_for_a_boolean_is_located_and_adopted(in_process, kubectl, write):
    write("pkg/Kptfile", KPTFILE)
    file = write("pkg/switches.yaml", SWITCHES)
    assert in_process("apply", "-f", "pkg", "--yes").returncode == 0
    kubectl("patch", "configmap", "switches", "-p", '{"data": {"y": "no"}}')
    [change] = in_process("diff", "-f", "pkg", "-o", "json").changes
    assert (change["path"], change["source"]["line"]) == ("data.y", 6)
    assert in_process("adopt", "-f", "pkg", "--yes").returncode == 0
    assert file.read_text() == SWITCHES.replace("off", '"no"')
    assert in_process("diff", "-f", "pkg").returncode == 0
