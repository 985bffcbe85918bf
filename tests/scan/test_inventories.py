"""`kubedrift scan` finds the objects that are gone from a Flux inventory or an Argo CD Application."""

import pytest

from tests.diff.conftest import DEFINITIONS
from tests.diff.samples import config_map, thing
from tests.scan.conftest import found

VERSIONS = {
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
    "Application": "argoproj.io/v1alpha1",
}
KINDS = "--kind=ConfigMap,Role,Job"
IN_CLUSTER = {"destination": {"server": "https://kubernetes.default.svc"}}


@pytest.fixture
def owner(control_plane, install, put, kubectl, elsewhere):
    """Creates a GitOps object with its status in another namespace, and a stand-in for its CRD if there is none."""

    def call(kind, name, spec, status):
        group, _, version = VERSIONS[kind].partition("/")
        plural = f"{kind.lower()}s"
        crds = control_plane.request("GET", f"{DEFINITIONS}?fieldSelector=metadata.name={plural}.{group}")["items"]
        if not crds:
            schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
            versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
            crd = {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": versions,
            }
            install(thing("CustomResourceDefinition", f"{plural}.{group}", "apiextensions.k8s.io/v1", spec=crd))
        put(thing(kind, name, VERSIONS[kind], {"namespace": elsewhere}, spec=spec, status=status), "flux")

    return call


def inventory(namespace, *ids):
    return {"inventory": {"entries": [{"id": f"{namespace}_{rest}", "v": "v1"} for rest in ids]}}


def test_objects_gone_from_a_flux_inventory(scan, owner, put, namespace, elsewhere, user_who_may):
    rbac = "rbac.authorization.k8s.io"
    put(config_map("settings"), "kustomize-controller")
    put(thing("Role", "shop:read_all", f"{rbac}/v1"), "kustomize-controller")
    ids = ("settings__ConfigMap", "limits__ConfigMap", f"shop__read_all_{rbac}_Role", f"shop__writer_{rbac}_Role")
    owner("Kustomization", "apps", {}, inventory(namespace, *ids, "migrate_batch_Job"))
    owner(
        "Kustomization", "remote", {"kubeConfig": {"secretRef": {"name": "a"}}}, inventory(namespace, "far__ConfigMap")
    )
    done = scan(KINDS)
    assert (done.returncode, found(done)) == (1, {"limits": "create", "shop:writer": "create"})
    assert f"listed by Kustomization {elsewhere}/apps" in done.stderr
    assert "removed because they finished: 1" in done.stderr
    assert "an inventory has none: " in scan(KINDS, "-l", "app=shop").stderr
    confined = scan("--kind=ConfigMap", user_who_may(["get", "list"], ["*"]))
    assert (found(confined), "no permission to list kustomizations" in confined.stderr) == ({}, True)


def test_objects_gone_from_an_application(scan, owner, namespace):
    def resources(**entries):
        common = {"version": "v1", "kind": "ConfigMap", "namespace": namespace}
        return {"resources": [{"name": name, **common, **entry} for name, entry in entries.items()]}

    synced, behind = {"status": "Synced"}, {"status": "OutOfSync"}
    listed = resources(
        gone=synced, noticed=behind, hook={"hook": True}, skipped={}, left=behind | {"requiresPruning": True}
    )
    owner("Application", "web", IN_CLUSTER, listed | {"history": [{"id": 0}]})
    owner("Application", "never-synced", IN_CLUSTER, resources(new=behind))
    owner("Application", "remote", {"destination": {"name": "edge"}}, resources(far=synced))
    assert found(scan(KINDS)) == {"gone": "create", "noticed": "create"}


def test_a_helm_release_leads_to_its_store_when_no_object_is_left(scan, owner, release, namespace, elsewhere):
    exempt = config_map("exempt", labels={"helm.toolkit.fluxcd.io/driftDetection": "disabled"})
    release([config_map("gone"), exempt], written=[], store=elsewhere)
    status = {"history": [{"name": "web", "namespace": namespace}], **inventory(namespace, "exempt__ConfigMap")}
    owner("HelmRelease", "web", {}, status)
    assert found(scan(KINDS)) == {"gone": "create"}
