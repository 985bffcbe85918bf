"""`kubedrift scan` compares objects with Helm's releases and with last-applied."""

import json

import pytest
import yaml

from tests.diff.samples import API, config_map, definition, stream, thing, widget
from tests.scan.conftest import found

MAPS = "--kind=ConfigMap"
TWO_KEYS = {"a": "1", "b": "2"}


def without_key(kubectl, name, kind="configmap"):
    kubectl("patch", kind, name, "-p", '{"data": {"b": null}}')


@pytest.mark.parametrize("driver", ["Secret", "ConfigMap"])
def test_a_release_shows_deleted_keys_and_objects(scan, release, kubectl, driver):
    release([config_map("old")], written=[], status="superseded", driver=driver)
    release([config_map(name, TWO_KEYS) for name in ("same", "edited", "gone")], number=2, driver=driver)
    kubectl("apply", "--server-side", "-f", "-", stdin=stream(config_map("unrecorded")))
    without_key(kubectl, "edited")
    kubectl("delete", "configmap", "gone")
    done = scan(MAPS)
    assert (done.returncode, found(done)) == (1, {"edited": ["data.b"], "gone": "create"})
    assert "full record of their last deploy: 3 of 4 (3 in Helm releases, 0 in last-applied)" in done.stderr
    assert done.stderr.endswith("4 objects: 1 changed (1 drifted), 1 missing, 2 in sync\n")
    assert not any("to create" in scan(MAPS, "-o", form).output for form in ("text", "markdown", "github", "html"))


def test_a_selector_finds_an_object_that_lost_its_label(scan, release, kubectl):
    chosen = [config_map(name, labels={"app": "shop"}) for name in ("unlabelled", "gone")]
    release([*chosen, config_map("other")])
    kubectl("label", "configmap", "unlabelled", "app-")
    kubectl("delete", "configmap", "gone", "other")
    assert found(scan(MAPS, "-l", "app=shop")) == {"unlabelled": ["metadata.labels.app"], "gone": "create"}


def test_a_release_that_flux_stores_elsewhere(scan, release, kubectl, elsewhere, namespace):
    labels = {"helm.toolkit.fluxcd.io/namespace": "flux-system", "test": namespace}
    release([config_map(name, TWO_KEYS, labels=labels) for name in ("edited", "gone")], store=elsewhere)
    without_key(kubectl, "edited")
    kubectl("delete", "configmap", "gone")
    for flags in ((), ("-n", elsewhere), ("-A", "-l", f"test={namespace}")):
        assert found(scan(MAPS, *flags)).items() >= {"edited": ["data.b"], "gone": "create"}.items()


def test_a_release_is_compared_beyond_its_namespace(scan, release, namespace, user_who_may):
    release([thing("ClusterRole", namespace, "rbac.authorization.k8s.io/v1")], written=[])
    assert found(scan()) == {namespace: "create"}
    confined = scan(user_who_may(["get", "list"], ["*"]))
    assert (found(confined), "passed over for lack of permission: 1" in confined.stderr) == ({}, True)


@pytest.mark.parametrize("status", ["failed", "pending-upgrade"])
def test_what_an_unfinished_upgrade_wrote_is_no_drift(scan, release, kubectl, status):
    names = ("upgraded", "waiting", "edited", "dropped", "gone")
    before = {name: config_map(name, TWO_KEYS) for name in names}
    after = {name: config_map(name, {"b": "2"}) for name in (*names, "new") if name != "dropped"}
    release(list(before.values()), written=[before["waiting"], before["edited"]])
    release(list(after.values()), written=[after["upgraded"]], number=2, status=status)
    without_key(kubectl, "edited")
    done = scan(MAPS)
    assert found(done) == {"edited": ["data.b"], "gone": "create"}
    assert f"revision 2 is {status}" in done.stderr


def test_what_a_release_does_not_require_is_not_missing(scan, release):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "job", "image": "job:1"}]}}
    finished = thing("Job", "finished", "batch/v1", spec={"ttlSecondsAfterFinished": 0, "template": pod})
    deleted = thing("Job", "deleted", "batch/v1", spec={"template": pod})
    exempt = config_map("exempt", annotations={"helm.toolkit.fluxcd.io/driftDetection": "disabled"})
    release([finished, deleted, exempt, thing("PodSecurityPolicy", "removed", "policy/v1beta1")], written=[])
    for status in ("failed", "pending-install", "uninstalling", "uninstalled"):
        release([config_map(status)], written=[], name=status, status=status)
    assert found(scan()) == {"deleted": "create"}


def test_an_object_is_missing_with_its_definition(scan, release, namespace):
    release([widget(f"{namespace}.example.com")], written=[])
    assert found(scan()) == {"one": "create"}
    assert found(scan("--skip-kind=Widget")) == {}


def test_a_release_that_argo_cd_has_taken_over_is_stale(scan, release, kubectl):
    release([config_map("one", TWO_KEYS), config_map("pruned")], written=[config_map("one", TWO_KEYS)])
    kubectl(
        "apply", "--field-manager=argocd-controller", "-f", "-", stdin=stream(config_map("one", {"a": "3", "b": "2"}))
    )
    done = scan(MAPS)
    assert (found(done), "another tool has applied them since: 1" in done.stderr) == ({}, True)
    without_key(kubectl, "one")
    assert found(scan(MAPS)) == {"one": ["data.b"]}


def test_a_hotfix_with_kubectl_apply_differs_from_the_release(scan, release, kubectl):
    release([config_map("one")])
    kubectl("apply", "-f", "-", stdin=stream(config_map("one", {"key": "hot"})))
    assert [(change["live"], change["desired"]) for change in scan(MAPS).changes] == [("hot", "value")]


def test_a_damaged_release_is_an_error_and_hides_no_other(scan, release, kubectl):
    release([config_map("gone")], written=[])
    release([config_map("unknown")], written=[], name="damaged")
    kubectl("patch", "secret", "sh.helm.release.v1.damaged.v1", "-p", '{"stringData": {"release": "AAAA"}}')
    done = scan(MAPS)
    kubectl("delete", "secret", "sh.helm.release.v1.damaged.v1")
    assert (done.returncode, found(done)) == (2, {"gone": "create", "": "error"})
    assert "sh.helm.release.v1.damaged.v1 cannot be read" in done.stderr


def test_a_user_who_may_not_read_secrets_gets_the_rest(scan, release, deploy, kubectl, user_who_may):
    release([config_map("released"), thing("Secret", "key")])
    deploy(config_map("applied", TWO_KEYS))
    without_key(kubectl, "applied")
    kubectl("label", "configmap", "released", "a=b")
    done = scan(user_who_may(["get", "list"], ["configmaps"]), "--kind=ConfigMap,Secr*")
    assert (done.returncode, found(done)) == (1, {"applied": ["data.b"], "released": ["metadata.labels.a"]})
    assert "some releases may not have been compared" in done.stderr
    assert "no permission to list Secrets" in done.stderr


def test_secrets_of_a_release_stay_masked(scan, release, kubectl):
    secret = thing("Secret", "edited", stringData={"a": "hunter2", "b": "hunter2"})
    kubectl("apply", "-f", "-", stdin=stream(secret | {"metadata": {"name": "applied"}}))
    release([secret, secret | {"metadata": {"name": "gone"}}], written=[secret])
    without_key(kubectl, "edited", "secret")
    without_key(kubectl, "applied", "secret")
    assert found(scan("--kind=Secret")) == {"applied": ["data.b"], "edited": ["data.b"], "gone": "create"}
    for form in ("json", "text", "unified", "markdown", "html"):
        said = scan("--kind=Secret", "--full", "-o", form).output
        assert not any(value in said for value in ("hunter2", "aHVudGVyMg"))


@pytest.mark.parametrize(
    ("manager", "is_shown"), [("flagger", False), ("backup-operator", False), ("OpenAPI-Generator", True)]
)
def test_a_value_that_a_controller_holds_is_no_drift(scan, release, deploy, kubectl, manager, is_shown):
    release([config_map("released")])
    deploy(config_map("applied"))
    kubectl("patch", "configmap", "released", "applied", f"--field-manager={manager}", "-p", '{"data": {"key": "new"}}')
    assert found(scan(MAPS)) == ({"applied": ["data.key"], "released": ["data.key"]} if is_shown else {})


def test_an_autoscaler_decides_replicas_but_not_a_scale_to_zero(scan, deploy, kubectl):
    body = yaml.safe_load(API)
    body["spec"] |= {"replicas": 1, "paused": True}
    deploy(body)
    kubectl("autoscale", "deployment/api", "--max=5")
    scale = ("patch", "deployment/api", "--subresource=scale", "--field-manager=kube-controller-manager")
    kubectl(*scale, "--type=merge", "-p", '{"spec": {"replicas": 3}}')
    assert found(scan("--kind=Deployment")) == {}
    kubectl("scale", "deployment/api", "--replicas=0")
    assert found(scan("--kind=Deployment")) == {"api": ["spec.replicas"]}


def test_keda_may_pause_a_workload_at_zero(scan, install, deploy, kubectl):
    crd = definition("keda.sh", {"v1alpha1": {"scaleTargetRef": {"type": "object", "additionalProperties": True}}})
    crd["metadata"]["name"], crd["spec"]["names"] = (
        "scaledobjects.keda.sh",
        {"kind": "ScaledObject", "plural": "scaledobjects"},
    )
    install(crd)
    try:
        deploy(API.replace("replicas: 0", "paused: true"))
        kubectl("scale", "deployment/api", "--replicas=0")
        assert found(scan("--kind=Deployment")) == {"api": ["spec.replicas"]}
        deploy(thing("ScaledObject", "api", "keda.sh/v1alpha1", spec={"scaleTargetRef": {"name": "api"}}))
        assert found(scan("--kind=Deployment")) == {}
    finally:
        kubectl("delete", "crd", "scaledobjects.keda.sh")


def test_a_stale_or_copied_last_applied_is_no_record(scan, deploy, kubectl, put, namespace):
    def copy(name, of, **metadata):
        text = json.dumps(config_map(of, TWO_KEYS, **metadata))
        return config_map(name, {"a": "9"}, annotations={"kubectl.kubernetes.io/last-applied-configuration": text})

    put(copy("renamed", "original"), "kubectl-create")
    put(copy("moved", "moved", namespace="another"), "kubectl-create")
    deploy(config_map("migrated", TWO_KEYS))
    later = stream(config_map("migrated", {"a": "9", "c": "3"}))
    kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=pulumi-kubernetes", "-f", "-", stdin=later)
    done = scan(MAPS)
    assert (found(done), len(done.report["objects"])) == ({}, 3)


def test_the_last_key_of_a_free_form_map_is_missed(scan, install, deploy, kubectl, namespace):
    group = f"{namespace}.example.com"
    install(definition(group, {"v1": {"values": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}))
    deploy(widget(group, values={"tls": {"verify": True}}, dropped="by the server"))
    assert found(scan(f"--kind=widget.{group}")) == {}
    kubectl("patch", f"widget.{group}", "one", "--type=merge", "-p", '{"spec": {"values": {"tls": {"verify": null}}}}')
    assert found(scan(f"--kind=widget.{group}")) == {"one": ["spec.values.tls.verify"]}


def test_unmanaged_lists_what_people_made(scan, deploy, release, kubectl, put):
    kubectl("run", "debug", "--image=busybox")
    kubectl("create", "secret", "generic", "token", "--from-literal=a=hunter2")
    deploy(config_map("applied"))
    release([config_map("released")])
    put(config_map("operated"), "backup-operator")
    assert found(scan("--kind=pods,secrets,configmaps,serviceaccounts")) == {}
    done = scan("--kind=pods,secrets,configmaps,serviceaccounts", "--unmanaged")
    assert (done.returncode, found(done)) == (1, {"debug": "prune", "token": "prune"})
    for form in ("text", "markdown", "github", "html"):
        said = scan("--kind=secrets", "--unmanaged", "--full", "-o", form).stdout
        assert ("unmanaged" in said, "to prune" in said, "aHVudGVyMg" in said) == (True, False, False)


def test_an_edit_of_a_secret_that_was_applied_server_side_with_string_data(scan, in_process, kubectl, tmp_path):
    (tmp_path / "secret.yaml").write_text(stream(thing("Secret", "key", stringData=TWO_KEYS)))
    kubectl("apply", "--server-side", "-f", str(tmp_path / "secret.yaml"))
    assert found(scan("--kind=Secret")) == {}
    kubectl("patch", "secret", "key", "-p", '{"stringData": {"b": "edited"}}')
    for done in (scan("--kind=Secret"), in_process("diff", "-o", "json", "-f", "secret.yaml")):
        assert [(c["path"], c["cause"], c["manager"]) for c in done.changes] == [("data.b", "drift", "kubectl-patch")]
