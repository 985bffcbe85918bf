"""`kubedrift scan` against the real API server."""

import re

import pytest

from tests.diff.samples import API, config_map, definition, pod_patch, stream, thing, widget

CONTAINER = "spec.template.spec.containers[name=api]"


def edits(done):
    return {change["path"]: (change["op"], change.get("live"), change.get("desired")) for change in done.changes}


@pytest.mark.parametrize("has_record", [True, False])
def test_hand_edits_are_listed_without_stamps_and_defaults(scan, kubectl, write, has_record):
    kubectl("apply", *([] if has_record else ["--server-side"]), "-f", write("m.yaml", API))
    kubectl("rollout", "restart", "deployment/api")
    clean = scan()
    assert (clean.returncode, [item["name"] for item in clean.report["objects"]]) == (0, ["api"])
    assert ("not deleted fields" in clean.stderr) == (not has_record)
    probe = {"tcpSocket": {"port": 80}}
    kubectl("patch", "deployment", "api", "-p", pod_patch(containers=[{"name": "api", "livenessProbe": probe}]))
    kubectl("set", "env", "deployment/api", "B=hot", "C=new")
    kubectl("scale", "deployment/api", "--replicas=2")
    done = scan()
    found = {path: edit for path, edit in edits(done).items() if "livenessProbe" not in path}
    assert found == {
        "spec.replicas": ("replace", 2, 0) if has_record else ("remove", 2, None),
        f"{CONTAINER}.env[name=B].value": ("replace", "hot", "b") if has_record else ("remove", "hot", None),
        f"{CONTAINER}.env[name=C]": ("remove", {"name": "C", "value": "new"}, None),
    }
    assert edits(done)[f"{CONTAINER}.livenessProbe.tcpSocket.port"] == ("remove", 80, None)
    assert {change["manager"] for change in done.changes} == {"kubectl", "kubectl-set", "kubectl-patch"}
    assert {change["cause"] for change in done.changes} == {"drift"}
    assert (done.returncode, "no record of the last deploy" in done.stderr) == (1, not has_record)
    assert "kubectl-set, " in scan("-o", "text").stdout
    assert re.search(r"(?m)^- +value: hot$", scan("-o", "unified").stdout)
    comment, page = scan("-o", "markdown").stdout, scan("-o", "html").stdout
    assert ("| edited by hand |" in comment, "Consequence" in comment, "In the manifest" in page) == (
        True,
        False,
        False,
    )


def test_a_default_that_a_patch_owns_is_no_edit(scan, kubectl, write):
    kubectl("apply", "--server-side", "-f", write("m.yaml", API))
    for policy in ("Default", "ClusterFirst"):
        kubectl("patch", "deployment", "api", "-p", pod_patch(dnsPolicy=policy))
        assert scan("--kind", "deployments.apps").returncode == (policy == "Default")


def test_rules_and_manager_classes_apply(scan, deploy, kubectl, write):
    deploy(config_map("one"))
    kubectl("label", "configmap", "one", "a=b")
    kubectl("label", "configmap", "one", "c=d", "--field-manager=robot-operator")
    done = scan("--kind=configmap", "--ignore", "metadata.labels.a")
    assert (done.returncode, "not listed: robot" in done.stderr) == (0, True)
    assert list(edits(scan("--kind=configmap", "--strict"))) == ["metadata.labels.a", "metadata.labels.c"]
    write(".kubedrift.yaml", "managers: {robot-operator: person, kubectl-label: controller}\n")
    assert list(edits(scan("--kind=configmap"))) == ["metadata.labels.c"]


def test_secrets_are_masked(scan, deploy, kubectl):
    deploy(thing("Secret", "key", stringData={"password": "hunter2"}))
    kubectl("patch", "secret", "key", "-p", '{"stringData": {"password": "swordfish"}}')
    for style in ("json", "text", "unified"):
        done = scan("--kind=secret", "-o", style)
        assert (done.returncode, "password" in done.stdout) == (1, True)
        assert not any(value in done.output for value in ("hunter2", "swordfish", "aHVudGVyMg", "c3dvcmRmaXNo"))


def test_what_no_deploy_tool_manages_is_counted_and_not_listed(scan, kubectl, write):
    kubectl("run", "debug", "--image=busybox")
    kubectl("apply", "--server-side", "-f", write("m.yaml", stream(config_map("taken"), config_map("wiped"))))
    kubectl("patch", "configmap", "taken", "-p", '{"data": {"key": "mine"}}')
    kubectl("patch", "configmap", "wiped", "--type=merge", "-p", '{"metadata": {"managedFields": [{}]}}')
    kubectl("create", "configmap", "foreign", "--from-literal=a=b", "--field-manager=robot")
    kubectl("label", "configmap", "foreign", "a=b")
    done = scan("--kind=pods,configmaps")
    assert "made by unknown managers: robot" in done.stderr
    assert [(item["name"], item["status"]) for item in done.report["objects"]] == [("taken", "changed")]
    assert "wholly by hand: 1" in done.stderr
    assert "no managedFields: 1" in done.stderr


def test_all_namespaces_takes_in_cluster_scoped_kinds(scan, deploy, kubectl, namespace):
    labels = {"labels": {"test": namespace}}
    deploy(config_map("one", **labels), thing("ClusterRole", namespace, "rbac.authorization.k8s.io/v1", labels))
    kubectl("annotate", "-f", "m.yaml", "note=hot")
    for flag, kinds in (("-A", ["ClusterRole", "ConfigMap"]), (f"-n{namespace}", ["ConfigMap"]), ("-ndefault", [])):
        report = scan(flag, "-l", f"test={namespace}").report
        assert [item["kind"] for item in report["objects"] if item["status"] == "changed"] == kinds


def test_the_record_is_read_in_the_version_that_was_deployed(scan, install, deploy, kubectl, namespace):
    group = f"{namespace}.example.com"
    install(definition(group, {version: {"size": {"type": "integer"}} for version in ("v1", "v2")}))
    deploy(widget(group, size=1))
    kubectl("patch", f"widgets.v1.{group}", "one", "--type=merge", "-p", '{"spec": {"size": 2}}')
    assert edits(scan("--kind", f"widget.{group}")) == {"spec.size": ("replace", 2, 1)}


def test_it_only_reads_and_what_it_may_not_list_is_an_error(scan, deploy, kubectl, user_who_may, kubedrift):
    deploy(config_map("one"))
    kubectl("label", "configmap", "one", "a=b")
    reader = user_who_may(["get", "list"], ["configmaps"])
    done = scan(reader, "--kind=configmap,secret")
    rows = [(item["kind"], item["status"]) for item in done.report["objects"]]
    assert (done.returncode, rows) == (2, [("ConfigMap", "changed"), ("Secret", "error")])
    assert scan(reader, "--kind=configmap,secret", "--skip-kind=secrets").returncode == 1
    assert set(re.findall(r"\b(?:GET|PUT|POST|PATCH|DELETE)\b", kubedrift("scan", "-v6").stderr)) == {"GET"}


@pytest.mark.parametrize("flag", ["--kind=Nonsense", "--namespace=nowhere", "--selector=a in"])
def test_a_mistyped_scope_does_not_read_as_clean(scan, flag):
    done = scan(flag)
    assert (done.returncode, done.stdout) == (2, "")
