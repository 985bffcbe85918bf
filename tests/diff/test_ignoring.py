"""--ignore, .kubedrift.yaml, --strict and --show-kept."""

import json
import re

import pytest

from kubedrift import KubedriftError
from kubedrift.config import load_config
from tests.diff.samples import API, config_map, pod_patch, thing


def paths(done):
    return [change["path"] for change in done.changes]


def test_a_path_copied_from_either_report_is_ignored(diff, deploy, kubectl, write):
    deploy(API)
    kubectl("patch", "deploy/api", "-p", pod_patch(containers=[{"name": "api", "command": ["sleep"]}]))
    short = re.search(r"^    - (\S+)", diff().stdout, re.MULTILINE)[1]
    assert short == "containers[name=api].command"
    for path in (short, *paths(diff("-ojson")), "containers", "containers[*].command", "**.command", ".spec.template"):
        assert diff("--ignore", path).returncode == 0, path
    for path in ("command", "containers[name=other]", "*.*.command", "containers[name=api].comman"):
        assert diff("--ignore", path).returncode == 1, path
    write(".kubedrift.yaml", f"ignore:\n- path: {short}\n")
    assert re.search(r"= containers\[name=api\].command +ignored by a rule +kubectl-patch", diff("--show-kept").stdout)


def test_a_cron_jobs_short_path_is_ignored(diff, deploy):
    def cron_job(image):
        pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": image}]}
        spec = {"schedule": "@yearly", "suspend": True, "jobTemplate": {"spec": {"template": {"spec": pod}}}}
        return thing("CronJob", "one", "batch/v1", spec=spec)

    deploy(cron_job("app:1"))
    assert "~ containers[name=app].image" in diff(of=[cron_job("app:2")]).stdout
    assert diff("--ignore", "containers[name=app].image").returncode == 0


def test_every_part_of_a_rule_must_fit(diff, deploy, kubectl, write, namespace):
    deploy(API)
    kubectl("label", "deploy/api", "example.com/team=a")
    fitting = [
        {"kind": "deployment"},
        {"kind": "Deployment.apps", "name": "a*", "namespace": namespace},
        {"manager": "kubectl-*"},
        {"path": 'metadata.labels["example.com/*"]', "manager": "kubectl-label"},
    ]
    unfitting = [
        {"kind": "Deployment.other"},
        {"kind": "Deployment", "name": "ap"},
        {"namespace": ""},
        {"path": "metadata", "manager": "helm"},
        {"path": "spec", "manager": "kubectl-label"},
    ]
    for rule in fitting + unfitting:
        write("rules.yaml", json.dumps({"ignore": [rule]}))
        assert diff("--config", "rules.yaml").returncode == (0 if rule in fitting else 1), rule


def test_a_rule_names_an_item_of_an_unkeyed_list(diff, deploy, kubectl):
    deploy(API)
    kubectl("patch", "deploy/api", "-p", pod_patch(tolerations=[{"key": "spot", "operator": "Exists"}]))
    assert diff("--ignore", "tolerations[key=spot]").returncode == 0
    assert diff("--ignore", "tolerations[key=other]").returncode == 1
    assert diff("--ignore", "tolerations[*].operator").returncode == 1
    another = API + "      tolerations: [{key: gpu, operator: Exists}]"
    assert diff("--ignore", "tolerations[key=spot]", of=[another]).returncode == 1


def test_an_ignored_item_may_move(diff, deploy):
    deploy(API + "            - {name: C, value: c}")
    moved = API.replace("env:", "env:\n            - {name: C, value: c}")
    assert [change["op"] for change in diff("-ojson", of=[moved]).changes] == ["reorder"]
    assert diff("--ignore", "**.env[name=C]").returncode == 0
    assert diff("--ignore", "**.env[name=A]").returncode == 1


@pytest.mark.parametrize("text", ['{"meta": {"date": "%s"}, "port": %d}', "meta:\n  date: %s\nport: %d\n"])
def test_a_path_reaches_inside_a_string(diff, deploy, text):
    def both(date, port):
        data = {"app.conf": text % (date, port)}
        return [config_map("one", data), thing("Secret", "one", stringData=data)]

    deploy(*both("monday", 80))
    rule = '--ignore=data["app.conf"].meta.date'
    assert diff(rule, of=both("friday", 80)).returncode == 0
    assert len(diff("-ojson", '--ignore=stringData["app.conf"].meta.date').changes) == 1
    assert len(diff("-ojson", rule, of=both("friday", 81)).changes) == 2


def test_an_ignored_immutable_field_needs_no_recreating(diff, deploy):
    deploy(thing("Secret", "one", type="example.com/a"))
    changed = thing("Secret", "one", type="example.com/b", metadata={"labels": {"a": "b"}})
    (item,) = diff("-ojson", "--ignore=type", of=[changed]).report["objects"]
    assert (item["status"], item["needsRecreate"], item["engine"]) == ("changed", False, "server")


def test_no_rule_hides_a_missing_object(diff, write):
    write(".kubedrift.yaml", "ignore: [{kind: ConfigMap}]")
    assert diff(of=[config_map("one")]).returncode == 1


def test_an_unknown_manager_is_listed_until_it_is_classified(diff, deploy, kubectl, write):
    deploy(config_map("one"))
    kubectl("label", "cm/one", "example.com/cost=high", "--field-manager=cost-agent")
    done = diff()
    assert (done.returncode, done.stdout) == (0, "")
    assert paths(diff("-ojson", "--strict")) == ['metadata.labels["example.com/cost"]']
    advice = re.search(r"add to .kubedrift.yaml: +(.*)", done.stderr)[1]
    assert advice == "managers: {cost-agent: controller}"
    write(".kubedrift.yaml", "managers: {cost-agent: person}")
    assert [(change["cause"], change["manager"]) for change in diff("-ojson").changes] == [("drift", "cost-agent")]
    write(".kubedrift.yaml", "managers: {cost-*: deploy}")
    assert diff().returncode == 1
    write(".kubedrift.yaml", "managers: {cost-agent: controller}")
    assert diff("--strict").stderr == "1 object: 1 in sync\n"


def test_the_advice_for_a_script_makes_its_change_one_that_apply_writes(diff, deploy, kubectl, write):
    deploy(config_map("one"))
    kubectl("label", "cm/one", "cost=high", "--field-manager=script.exe")
    done = diff("-ojson")
    assert [change["heldBy"] for change in done.changes] == ["script.exe"]
    assert "metadata.labels.cost" in done.stderr
    assert [change["heldBy"] for change in diff("-ojson", "--strict").changes] == [None]
    write(".kubedrift.yaml", re.search(r"add to .kubedrift.yaml: +(.*)", done.stderr)[1])
    assert [(change["cause"], change["heldBy"]) for change in diff("-ojson").changes] == [("drift", None)]


def test_a_partial_manifest_owns_only_what_it_names(diff, deploy, write):
    deploy(API, config_map("one", {"mine": "1", "theirs": "2"}))
    write(".kubedrift.yaml", "partial: [{kind: ConfigMap, name: one}, {kind: Deployment}]")
    replicas_only = thing("Deployment", "api", "apps/v1", spec={"replicas": 0})
    done = diff("-ojson", "--show-kept", of=[config_map("one", {"mine": "1"}), replicas_only])
    assert done.returncode == 0
    assert ("data.theirs", "partial") in [(kept["path"], kept["reason"]) for kept in done.report["objects"][0]["kept"]]
    replicas_only["spec"]["replicas"] = 2
    assert paths(diff("-ojson", of=[config_map("one", {"mine": "3"}), replicas_only])) == ["data.mine", "spec.replicas"]


def test_show_kept_lists_what_was_left_alone(diff, deploy, kubectl):
    deploy(API, thing("Service", "api", spec={"ports": [{"port": 80}]}))
    kubectl("rollout", "restart", "deploy/api")
    kubectl("patch", "svc/api", "-p", '{"metadata": {"finalizers": ["example.com/hold"]}}')
    assert diff().stdout == ""
    done = diff("--show-kept")
    assert done.returncode == 0
    for row in (r"restartedAt.* added by a tool", r"finalizers.* a finalizer", r"spec.clusterIP +bound or allocated"):
        assert re.search(row, done.stdout), done.stdout


def test_a_bad_path_stops_the_run(diff):
    done = diff("--ignore", "metadata.labels.example.com/team", of=[API])
    assert (done.returncode, done.stdout) == (2, "")
    assert 'metadata.labels["example.com/team"]' in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ignor: []", ":1: unknown key 'ignor'"),
        ("- a", ":1: expected a map"),
        ("version: 2", ":1: this kubedrift reads version 1"),
        ("ignore: {path: a}", ":1: ignore: expected a list"),
        ("ignore:\n- {}", ":2: an empty rule"),
        ("ignore:\n- spec.replicas", ":2: ignore[0]: expected a map"),
        ("ignore:\n- kind: A\n  paths: a", ":3: unknown key 'paths'"),
        ("ignore:\n- path: [a, b]", ":2: ignore[0].path: expected text, found a list"),
        ("ignore:\n- kind: A\n  path:", ":3: ignore[0].path: expected text, found null"),
        ("ignore:\n- name: 1", ":2: ignore[0].name: expected text, found a number; put it in quotes"),
        ("ignore:\n- path: a/b", ":2: cannot read the path"),
        ("ignore:\n- path: a\n  path: b", ":3: duplicate key"),
        ("managers: []", ":1: managers: expected a map"),
        ("managers:\n  a: robot", ":2: managers.a: expected one of"),
        ("partial:\n- path: a", ":2: unknown key 'path'"),
        ("ignore: [", ".kubedrift.yaml:"),
        ("ignore: []\n---\npartial: []", ".kubedrift.yaml:"),
    ],
)
def test_a_bad_configuration_names_its_line(write, text, message):
    with pytest.raises(KubedriftError, match=re.escape(message)):
        load_config(write(".kubedrift.yaml", text))


@pytest.mark.parametrize("text", ["", "# Nothing yet.\n", "ignore:\nmanagers:\npartial:\n"])
def test_an_empty_configuration_has_no_rules(write, text):
    assert not any(load_config(write(".kubedrift.yaml", text))._replace(file=""))


def test_the_configuration_is_sought_up_to_the_root_of_a_repository(write, tmp_path, monkeypatch):
    write(".kubedrift.yaml", "managers: {a: person}")
    monkeypatch.chdir(write("apps/shop/m.yaml", "").parent)
    assert not load_config(None).managers
    (tmp_path / ".git").mkdir()
    assert load_config(None).managers == {"a": "person"}
    (tmp_path / "apps/.git").mkdir()
    assert not load_config(None).managers
