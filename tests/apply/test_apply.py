"""What apply writes, what it leaves, and how it asks."""

import json
import os
import subprocess

import pytest

from tests.apply.samples import autoscaler, container, deployment, labelled, secret, service, set_data, settings
from tests.diff.samples import definition, stream, thing, widget
from tests.support.admission import ADMISSION
from tests.support.command import SCRIPTS, TIMEOUT
from tests.support.versions import need
from tests.support.waiting import until


def add_sleep(workload):
    container(workload)["command"] = ["sleep", "1800"]


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("YES\n", 0), ("n\n", 1), ("\n", 1), ("\x04", 1)])
def test_the_question_on_a_terminal(answer, status, live, write):
    ours, theirs = os.openpty()
    os.write(ours, answer.encode())
    arguments = [SCRIPTS / "kubedrift", "apply", "-f", write("m.yaml", stream(settings()))]
    done = subprocess.run(arguments, stdin=theirs, capture_output=True, text=True, timeout=TIMEOUT)
    os.close(ours), os.close(theirs)
    assert done.returncode == status
    assert "+ ConfigMap" in done.stdout
    assert "Create 1 object on admin (https://127.0.0.1:" in done.stderr
    assert live.exists(settings()) == (status == 0)


def test_piped_manifests_leave_the_terminal_for_the_question(live, write):
    ours, theirs = os.openpty()
    os.write(ours, b"y\n")
    # A session leader that opens a terminal makes it its own /dev/tty.
    script = 'exec 2<>"$1"; exec "$2" apply -f - < "$3"'
    arguments = ["sh", "-c", script, "sh", os.ttyname(theirs), SCRIPTS / "kubedrift", write("m", stream(settings()))]
    done = subprocess.run(arguments, start_new_session=True, stdout=subprocess.PIPE, timeout=TIMEOUT)
    os.close(ours), os.close(theirs)
    assert done.returncode == 0
    assert live.exists(settings())


def test_a_piped_yes_is_no_consent(kubedrift, live, write, backups):
    result = kubedrift("apply", "-f", write("m.yaml", stream(settings())), stdin="y\n")
    assert result.returncode == 2
    assert "--yes" in result.stderr
    assert not live.exists(settings())
    assert not backups.exists()


@pytest.mark.parametrize("flag", ["--dry-run", "--dry-run=server", "--dry-run=client"])
def test_a_dry_run_writes_nothing(flag, apply, live, backups):
    frozen = settings("frozen") | {"immutable": True}
    before = [live.create(body) for body in (settings("changed"), settings("gone"), frozen)]
    manifests = [settings("changed", key="2"), settings("new"), frozen | {"data": {"key": "2"}}]
    result = apply(flag, "--recreate", "--prune", "-lapp=shop", "--prune-allowlist=core/v1/ConfigMap", of=manifests)
    assert "would update 1 object, create 1 object, recreate 1 object, delete 1 object" in result.stderr
    assert [live.get(body) for body in before] == before
    assert not live.exists(settings("new"))
    assert not backups.exists()


def test_a_workload_rolls_once_and_an_unchanged_object_gets_no_write(apply, deploy, diff, live, wire):
    deploy(deployment(env={"A": "a"}), settings())
    live.edit(deployment(), add_sleep)
    until(lambda: len(live.list("ReplicaSet", "apps/v1")) == 2)
    generation = live.get(deployment())["metadata"]["generation"]
    result = apply("-o=json", *wire.flags, of=[deployment(image="api:2"), settings()])
    assert {change["op"] for change in result.changes} == {"remove", "replace"}
    assert not any("configmaps" in request for request in wire.writes)
    until(lambda: len(live.list("ReplicaSet", "apps/v1")) >= 3)
    assert diff().returncode == 0
    assert len(live.list("ReplicaSet", "apps/v1")) == 3
    # The controller's revision annotation does not count: it is written through the status.
    assert live.get(deployment())["metadata"]["generation"] == generation + 1


def test_namespaces_and_definitions_go_first(apply, diff, namespace):
    group, place = f"{namespace}.example.com", {"namespace": f"{namespace}-new"}
    pod = {"serviceAccountName": "robot", "containers": [{"name": "main", "image": "api:1"}]}
    manifests = [
        thing("Widget", "one", f"{group}/v1", place, spec={"size": 1}),
        thing("Pod", "one", metadata=place, spec=pod),
        thing("ServiceAccount", "robot", metadata=place),
        thing("ServiceAccount", "default", metadata=place, automountServiceAccountToken=False),
        definition(group, {"v1": {"size": {"type": "integer"}}}),
        thing("Namespace", place["namespace"]),
    ]
    assert "6 objects written" in apply(of=manifests).stderr
    until(lambda: diff().returncode == 0)


def test_a_definition_changes_before_the_object_that_needs_it(apply, install, live, namespace):
    group, size = f"{namespace}.example.com", {"size": {"type": "integer"}}
    install(definition(group, {"v1": size}))
    live.create(widget(group, size=1))
    apply(of=[widget(group, size=1, tint="red"), definition(group, {"v1": size | {"tint": {"type": "string"}}})])
    assert live.get(widget(group))["spec"] == {"size": 1, "tint": "red"}


@pytest.mark.parametrize("bad", ["{not yaml", service(type="Nonsense"), thing("Nothing", "x")])
def test_one_bad_object_means_that_nothing_is_written(bad, apply, live):
    assert "nothing was written" in apply(of=[settings(), bad], exits=2).stderr
    assert not live.exists(settings())


def test_kept_and_ignored_fields_keep_their_values(apply, deploy, live):
    deploy(settings(a="1", tuned="1"))
    live.edit(settings(), set_data(by_hand="x", tuned="2"))
    live.edit(settings(), set_data(injected="x"), by="some-operator")
    live.edit(settings(), lambda body: body["metadata"].update(finalizers=["example.com/hold"]))
    apply("--ignore=data.tuned", of=[settings(a="2", tuned="1")])
    assert live.get(settings())["data"] == {"a": "2", "tuned": "2", "injected": "x"}
    assert live.get(settings())["metadata"]["finalizers"] == ["example.com/hold"]


def test_a_held_value_is_left_unless_forced(apply, live):
    apply(of=[settings(a="1", b="1"), deployment(), autoscaler("Deployment", "api", 5)])
    live.edit(settings(), set_data(a="held"), by="kube-controller-manager")
    live.edit(deployment(), lambda body: body["spec"].update(replicas=2))
    said = apply(of=[settings(a="1", b="2"), deployment(image="api:2")]).stderr
    assert "data.a: held by kube-controller-manager; --force-conflicts" in said
    assert "spec.replicas: held by an autoscaler" in said
    assert live.get(settings())["data"] == {"a": "held", "b": "2"}
    assert (live.get(deployment())["spec"]["replicas"], container(live.get(deployment()))["image"]) == (2, "api:2")
    apply("--force-conflicts")
    assert (live.get(settings())["data"]["a"], live.get(deployment())["spec"]["replicas"]) == ("1", 0)


def test_only_drift_rolls_out_nothing(apply, deploy, diff, live):
    deploy(deployment(env={"A": "a"}), settings("both", key="1"))
    live.edit(deployment(), add_sleep)
    live.edit(deployment(), lambda body: container(body).pop("env"))
    live.edit(settings("both"), set_data(key="by hand"))
    live.create(settings("unrecorded", key="1"), by="kubectl-replace")
    manifests = [
        deployment(image="api:2", env={"A": "a"}),
        *(settings(n, key="2") for n in ("both", "unrecorded", "new")),
    ]
    said = apply("--only=drift", of=manifests).stderr
    main = container(live.get(deployment()))
    assert (main["image"], main["env"], main.get("command")) == ("api:1", [{"name": "A", "value": "a"}], None)
    assert "unrecorded data.key: cause unknown" in said
    assert "both data.key: the manifest has changed here too" in said
    assert [live.get(settings(name))["data"]["key"] for name in ("both", "unrecorded")] == ["by hand", "1"]
    assert not live.exists(settings("new"))
    assert [change["cause"] for change in diff("-o=json", of=manifests[:1]).changes] == ["manifest"]


@pytest.mark.parametrize(
    ("manager", "tool"), [("argocd-controller", "Argo CD"), ("kustomize-controller", "Flux"), ("fleetagent", "Fleet")]
)
def test_a_reconciler_is_named(manager, tool, apply, live, namespace):
    live.create(settings(), by=manager)
    assert f"warning: {tool} manages ConfigMap {namespace}/settings" in apply(of=[settings(key="2")]).stderr


@pytest.mark.parametrize("verb", ["patch", "update"])
def test_either_verb_will_do(verb, apply, deploy, live, undo, user_who_may):
    user = user_who_may(["get", "list", verb], ["configmaps"])
    deploy(settings(a="1", b="1"))
    apply(user, of=[settings(a="2")])
    assert (live.get(settings())["data"], live.managers(settings())) == ({"a": "2"}, {"kubectl-client-side-apply"})
    apply(user, of=[settings(a="3")], meanwhile=lambda: live.edit(settings(), set_data(c="theirs")), exits=2)
    assert live.get(settings())["data"] == {"a": "2", "c": "theirs"}
    undo(user)
    assert live.get(settings())["data"] == {"a": "1", "b": "1", "c": "theirs"}


def test_a_missing_permission_shows_before_the_first_write(apply, live, user_who_may):
    user = user_who_may(["get", "list", "create"], ["configmaps"])
    live.create(settings("old"))
    assert "cannot patch" in apply(user, of=[settings("new"), settings("old", key="2")], exits=2).stderr
    assert not live.exists(settings("new"))


@pytest.mark.parametrize("output", ["text", "json", "unified"])
def test_no_secret_value_is_printed(output, apply, deploy, live, undo):
    values = {name: f"hunter2-{name}" for name in ("old", "new", "removed", "pruned", "created", "frozen", "raced")}
    frozen = {"immutable": True}
    deploy(secret(a=values["old"], b=values["removed"]), secret("gone", a=values["pruned"]))
    live.create(secret("frozen", a=values["frozen"]) | frozen)
    fresh = labelled("Secret", "fresh", stringData={"a": values["created"]})
    manifests = [secret(a=values["new"]), fresh, secret("frozen", a=values["new"]) | frozen]
    flags = (f"-o={output}", "--show-kept", "--recreate")
    prune = ("--prune", "-lapp=shop", "--prune-allowlist=core/v1/Secret")
    results = [
        apply(*flags, *prune, of=manifests, exits=2),
        apply(*flags, *prune, "--allow-data-loss"),
        undo("--list"),
    ]
    assert "annotations" not in live.get(fresh)["metadata"]
    results.append(undo(*flags, "--allow-data-loss"))
    raced = set_data(**secret(a=values["raced"])["data"])
    results.append(apply(*flags, "--allow-data-loss", meanwhile=lambda: live.edit(secret(), raced), exits=2))
    printed = "".join(result.output for result in results)
    assert "hunter2" not in printed
    assert "aHVudGVy" not in printed


def test_a_denial_at_the_write_does_not_echo_a_secret(apply, control_plane, live, namespace):
    need(control_plane, "ValidatingAdmissionPolicy")
    denied = secret(a="hunter2") | {"metadata": {"name": "login", "labels": {namespace: "deny"}}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}
    policy = {
        "matchConstraints": {"objectSelector": {"matchLabels": {namespace: "deny"}}, "resourceRules": [rule]},
        "validations": [{"expression": "false", "messageExpression": "'no: ' + string(object.data.a)"}],
    }
    binding = {"policyName": namespace, "validationActions": ["Deny"]}

    def is_denied():
        try:
            control_plane.request("POST", f"/api/v1/namespaces/{namespace}/secrets?dryRun=All", denied)
        except RuntimeError:
            return True
        return False

    def forbid():
        for plural, spec in (("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)):
            control_plane.request("POST", f"{ADMISSION}/{plural}", {"metadata": {"name": namespace}, "spec": spec})
        until(is_denied)

    result = apply("-o=json", of=[denied], meanwhile=forbid, exits=2)
    assert "denied by ValidatingAdmissionPolicy" in result.stderr
    assert "aHVudGVy" not in result.stderr + json.dumps(result.report)
    assert not live.exists(denied)
