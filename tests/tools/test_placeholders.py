"""Text that a deploy tool fills in, text that only looks so, and marks that limit what is written."""

import json

import pytest

from tests.diff.samples import API, config_map, stream, thing

FORCED = ("apply", "-f", "m.yaml", "--yes", "--force-conflicts", "--recreate", "--allow-data-loss")
FLUX = "kustomize.toolkit.fluxcd.io"
MUTATION = {"config.kubernetes.io/apply-time-mutation": "[{targetPath: $.data.url}]"}


@pytest.fixture
def deploy_as(kubectl):
    return lambda manager, *objects: kubectl(
        "apply", "--server-side", f"--field-manager={manager}", "-f", "-", stdin=stream(*objects)
    )


def data(kubectl, name):
    return json.loads(kubectl("get", "configmap", name, "--ignore-not-found", "-o", "jsonpath={.data}") or "null")


@pytest.mark.parametrize(
    ("manager", "text", "annotations"),
    [
        ("kustomize-controller", "db://${HOST:=${OTHER}}/$${shop}", {}),
        ("argocd-controller", "db://<path:secret/shop#host>/${shop}", {}),
        ("argocd-controller", "db://<host>/${shop}", {"avp.kubernetes.io/path": "secret/shop"}),
        ("helm", "ref+vault://secret/shop#/url", {}),
        ("kubectl", "to be filled", MUTATION),
    ],
)
def test_a_placeholder_is_never_written(deploy_as, in_process, kubectl, write, manager, text, annotations):
    def settings(name, url, mode):
        return config_map(name, {"url": url, "mode": mode}, annotations=annotations)

    deploy_as(manager, settings("old", "db://host/${shop}", "a"))
    write("m.yaml", stream(settings("old", text, "b"), settings("new", text, "b")))
    found = in_process("diff", "-f", "m.yaml", "-o", "json", "--show-kept")
    old, new = found.report["objects"]
    assert ([c["path"] for c in old["changes"]], new["status"]) == (["data.mode"], "create")
    assert [(kept["path"], kept["reason"]) for kept in old["kept"]] == [("data.url", "placeholder")]
    assert "does not create it" in in_process(*FORCED).output
    assert (data(kubectl, "old"), data(kubectl, "new")) == ({"url": "db://host/${shop}", "mode": "b"}, None)

    kubectl("patch", "configmap", "old", "-p", '{"data": {"url": "db://edited/${shop}"}}')
    [change] = in_process("diff", "-f", "m.yaml", "-o", "json").changes
    assert (change["path"], change["cause"], bool(change["heldBy"])) == ("data.url", "drift", True)
    in_process(*FORCED)
    assert data(kubectl, "old")["url"] == "db://edited/${shop}"


def test_variables_in_a_workload_take_any_type_and_no_half_item_is_written(deploy_as, in_process, kubectl, write):
    deploy_as("kustomize-controller", API + "          args: [--host, db]\n")
    template = API.replace("replicas: 0", "replicas: ${COUNT}").replace("value: b", "value: '${B}'")
    write("m.yaml", template + "          args: [--host, '${HOST}']\n")
    assert in_process("diff", "-f", "m.yaml").returncode == 0

    additions = "            - {name: C, value: '${C}'}\n          args: [--host, '${HOST}', --port, '${PORT}']\n"
    write("m.yaml", template.replace("api:1", "api:2") + additions)
    found = in_process("diff", "-f", "m.yaml", "-o", "json")
    held = {change["path"].rpartition(".")[2]: change["heldBy"] for change in found.changes}
    assert held == {"image": None, "env[name=C]": "Flux", "args": "Flux"}
    assert "${PORT}" in in_process("diff", "-f", "m.yaml", "-o", "unified").stdout
    assert in_process(*FORCED).returncode == 0
    [live] = json.loads(kubectl("get", "deployment", "api", "-o", "jsonpath={..containers}"))
    assert (live["image"], live["args"], len(live["env"])) == ("api:2", ["--host", "db"], 2)


@pytest.mark.parametrize(
    ("manager", "before", "annotations"),
    [
        ("kubectl", "cd /root", {}),
        ("kustomize-controller", "cd ${HOME}/old", {}),
        ("kustomize-controller", "cd /root", {f"{FLUX}/substitute": "disabled"}),
    ],
)
def test_text_that_nothing_fills_in_is_applied(deploy_as, in_process, kubectl, write, manager, before, annotations):
    deploy_as(manager, config_map("script", {"run": before}, annotations=annotations))
    values = {"run": "cd ${HOME}", "page": "<b>see ref+vault://a/b for more</b>"}
    write("m.yaml", stream(config_map("script", values, annotations=annotations)))
    assert in_process("apply", "-f", "m.yaml", "--yes").returncode == 0
    assert data(kubectl, "script") == values


def test_marks_are_read_as_their_tools_read_them(in_process, kubectl, write):
    marked = {
        "once": {"labels": {f"{FLUX}/ssa": "ifnotpresent"}},
        "never": {"annotations": {f"{FLUX}/reconcile": "Disabled"}},
        "hook": {"annotations": {"kluctl.io/hook": "pre-deploy"}},
        "merged": {"annotations": {f"{FLUX}/ssa": "Merge"}},
        "similar": {"annotations": {f"{FLUX}/reconcile": "not-disabled"}},
    }
    for value in ("first", "second"):
        write("m.yaml", stream(*(config_map(name, {"v": value}, **marks) for name, marks in marked.items())))
        assert in_process(*FORCED).returncode == 0
    values = {name: (data(kubectl, name) or {}).get("v") for name in marked}
    assert values == {"once": "first", "never": None, "hook": None, "merged": "second", "similar": "second"}


def test_a_job_with_a_time_to_live_is_created_until_it_has_run(in_process, kubectl, write, namespace):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "job", "image": "job"}]}}
    write("m.yaml", stream(thing("Job", "once", "batch/v1", spec={"ttlSecondsAfterFinished": 0, "template": pod})))
    assert in_process("diff", "-f", "m.yaml").returncode == 1
    job = {"kind": "Job", "name": "once", "namespace": namespace}
    kubectl("create", "-f", "-", stdin=stream(thing("Event", "once.1", reason="Completed", involvedObject=job)))
    assert in_process("diff", "-f", "m.yaml").returncode == 0
