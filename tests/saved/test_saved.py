"""`--live` and `kubedrift snapshot`. What is saved comes from the real server; the diff runs with no kubeconfig."""

import base64
import json
import stat

import pytest

from tests.diff.samples import API, config_map, definition, pod_patch, stream, thing

SLEEP = pod_patch(containers=[{"name": "api", "command": ["sleep", "1800"]}])
COMMAND = "spec.template.spec.containers[name=api].command"
VALUE = "marker-value-one"


@pytest.fixture
def offline(kubedrift, tmp_path):
    def call(live, *flags):
        env = {"KUBECONFIG": tmp_path / "none"}
        return kubedrift("diff", "-f", "m.yaml", "--live", live, "-o", "json", *flags, env=env)

    return call


@pytest.fixture
def deploy(kubectl, write):
    return lambda *objects: kubectl("apply", "-f", write("m.yaml", stream(*objects)))


@pytest.fixture
def snapshot(kubedrift):
    def call(*flags, user="viewer"):
        done = kubedrift("snapshot", "-f", "m.yaml", "--output-file=saved.json", *flags, user=user)
        assert done.returncode == 0, done.stderr
        return "saved.json"

    return call


def secret(**values):
    return thing("Secret", "login", stringData=values)


def statuses(done):
    return {item["name"]: item["status"] for item in done.report["objects"]}


@pytest.mark.parametrize(("flags", "manager"), [(["--show-managed-fields"], "kubectl-patch"), ([], None)])
@pytest.mark.parametrize("style", ["yaml", "json"])
def test_kubectl_get_output_stands_in_for_the_cluster(deploy, kubectl, write, offline, flags, manager, style):
    service = thing("Service", "web", spec={"type": "NodePort", "selector": {"app": "api"}, "ports": [{"port": 80}]})
    deploy(API, service)
    kubectl("patch", "deployment", "api", "-p", SLEEP)
    write(f"live/all.{style}", kubectl("get", "-f", "m.yaml", "-o", style, *flags))
    done = offline("live")
    assert done.returncode == 1
    assert [(c["op"], c["path"], c["cause"], c["manager"]) for c in done.changes] == [
        ("remove", COMMAND, "drift", manager)
    ]
    assert {item["engine"] for item in done.report["objects"]} == {"local"}


def test_a_snapshot_holds_no_secret_values_and_compares_by_key(deploy, snapshot, write, offline, tmp_path):
    deploy(secret(password=VALUE, old="marker-value-two"))
    saved = snapshot()
    text = (tmp_path / saved).read_text()
    assert "marker-value" not in text
    assert base64.b64encode(VALUE.encode()).decode() not in text
    write("m.yaml", stream(secret(password="another", new="x")))
    done = offline(saved)
    assert [(c["op"], c["path"]) for c in done.changes] == [("add", "data.new"), ("remove", "data.old")]
    assert done.report["objects"][0]["verified"] is False
    assert "compared by key only" in done.stderr


def test_a_snapshot_holds_secret_values_if_asked_and_is_private(deploy, snapshot, write, offline, tmp_path):
    deploy(secret(password=VALUE))
    saved = snapshot("--show-secrets")
    assert stat.S_IMODE((tmp_path / saved).stat().st_mode) == 0o600
    assert offline(saved).returncode == 0
    write("m.yaml", stream(secret(password="another")))
    done = offline(saved)
    assert [(c["op"], c["path"], c["masked"]) for c in done.changes] == [("replace", "data.password", True)]
    assert "marker-value" not in done.output


def test_a_snapshot_knows_autoscalers_that_the_manifests_do_not_name(deploy, kubectl, snapshot, write, offline):
    deploy(API.replace("replicas: 0", "replicas: 2"))  # An HPA does nothing at zero.
    kubectl("autoscale", "deployment", "api", "--max=5")
    write("m.yaml", API.replace("  replicas: 0\n", ""))
    done = offline(snapshot(), "--show-kept")
    assert done.returncode == 0
    assert [(kept["path"], kept["reason"]) for kept in done.report["objects"][0]["kept"]] == [
        ("spec.replicas", "autoscaler")
    ]


def test_an_object_that_was_never_looked_for_is_not_known_to_be_new(deploy, snapshot, write, offline):
    deploy(config_map("there"))
    write("m.yaml", stream(config_map("there"), config_map("absent")))
    saved = snapshot()
    write("m.yaml", stream(config_map("there"), config_map("absent"), config_map("later")))
    objects = offline(saved).report["objects"]
    assert [(item["status"], item["verified"]) for item in objects] == [
        ("unchanged", True),
        ("create", True),
        ("create", False),
    ]


def test_a_failed_read_stays_an_error(deploy, kubedrift, offline):
    deploy(config_map("hidden"))
    taken = kubedrift("snapshot", "-f", "m.yaml", "--output-file=saved.json", user="nobody")
    assert taken.returncode == 2
    done = offline("saved.json")
    assert (done.returncode, statuses(done)) == (2, {"hidden": "error"})
    assert "could not be read when the snapshot was taken" in done.stderr


@pytest.fixture
def gateway(control_plane, namespace, kubectl, deploy):
    """A custom resource with a schema default, and an item added by hand to its keyed list."""
    group = f"{namespace}.example.com"
    listeners = {
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["port"],
        "items": {"type": "object", "required": ["port"], "properties": {"port": {"type": "integer"}}},
    }
    crd = definition(group, {"v1": {"listeners": listeners, "timeout": {"type": "integer", "default": 30}}})
    kubectl("create", "-f", "-", stdin=json.dumps(crd))
    for root in ("/apis", "/openapi/v3/apis"):
        control_plane.wait_for(f"{root}/{group}/v1")
    deploy(thing("Widget", "edge", f"{group}/v1", spec={"listeners": [{"port": 80}]}))
    patch = '[{"op": "add", "path": "/spec/listeners/-", "value": {"port": 22}}]'
    kubectl("patch", "-f", "m.yaml", "--type=json", "-p", patch)
    return crd["metadata"]["name"]


def test_a_custom_resource_is_compared_by_its_saved_schema(gateway, kubectl, snapshot, write, offline):
    write("live/object.yaml", kubectl("get", "-f", "m.yaml", "-o", "yaml", "--show-managed-fields"))
    write("live/crd.yaml", kubectl("get", "crd", gateway, "-o", "yaml"))
    for live in (snapshot(), "live"):
        done = offline(live)
        assert [(c["path"], c["manager"]) for c in done.changes] == [("spec.listeners[port=22]", "kubectl-patch")]
        assert done.report["objects"][0]["verified"] is True


def test_a_custom_resource_with_no_schema_is_unverified(gateway, kubectl, write, offline):
    write("live.yaml", kubectl("get", "-f", "m.yaml", "-o", "yaml", "--show-managed-fields"))
    done = offline("live.yaml")
    assert ("spec.listeners[port=22]", "kubectl-patch") in [(c["path"], c["manager"]) for c in done.changes]
    assert done.report["objects"][0]["verified"] is False


def test_an_object_saved_in_another_version_is_an_error(deploy, kubectl, write, offline):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}
    deploy(thing("HorizontalPodAutoscaler", "api", "autoscaling/v1", spec={"scaleTargetRef": target, "maxReplicas": 2}))
    write("live.yaml", kubectl("get", "hpa.v2.autoscaling", "-o", "yaml"))
    done = offline("live.yaml")
    assert done.returncode == 2
    assert "saved as autoscaling/v2; save it as autoscaling/v1" in done.stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace('"formatVersion": 1', '"formatVersion": 2'), "format 2"),
        (lambda text: text.replace('"objects"', '"things"'), "damaged: it lacks 'objects'"),
        (lambda text: text[: len(text) // 2], "saved.json:"),
        (lambda text: "", "holds no objects"),
    ],
    ids=["newer", "incomplete", "cut off", "empty"],
)
def test_a_snapshot_that_cannot_be_trusted_is_refused(deploy, snapshot, offline, tmp_path, damage, cause):
    deploy(config_map("settings"))
    path = tmp_path / snapshot()
    path.write_text(damage(path.read_text()))
    done = offline(path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize(("flag", "cause"), [("--prune", "needs a cluster"), ("--engine=server", "needs a cluster")])
def test_what_a_snapshot_cannot_do_is_refused(deploy, snapshot, offline, flag, cause):
    deploy(config_map("settings"))
    done = offline(snapshot(), flag)
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_demo_computes_its_three_findings_with_no_cluster(kubedrift, tmp_path):
    done = kubedrift("demo", "-o", "json", env={"KUBECONFIG": tmp_path / "none"})
    assert done.returncode == 0
    assert [(c["path"], c["cause"], c["manager"]) for c in done.changes] == [
        (COMMAND, "drift", "kubectl-patch"),
        ("spec.template.spec.containers[name=api].env[name=DEBUG]", "manifest", "kubectl-create"),
        ("spec.ports[port=5005,protocol=TCP]", "drift", "kubectl-edit"),
    ]
