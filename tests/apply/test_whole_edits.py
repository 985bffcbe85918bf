"""Partial writes take an edit whole or not at all: --only drift, --path, held values and adopt."""

import copy
import random

import pytest
import yaml

from tests.apply.samples import container, deployment, service, set_data, settings
from tests.apply.test_random_edits import MAIN, POD, put
from tests.diff.samples import definition, stream, widget

API = deployment(env={"REGION": "north"})
API["spec"]["template"]["spec"]["volumes"] = [{"name": "conf", "configMap": {"name": "conf"}}]
container(API).update(
    args=["--level", "info"],
    volumeMounts=[{"name": "conf", "mountPath": "/etc/api"}],
    livenessProbe={"httpGet": {"port": 80}},
    ports=[{"name": "http", "containerPort": 80}],
)
container(API)["env"].append({"name": "DB", "valueFrom": {"secretKeyRef": {"name": "db", "key": "url"}}})
WEB = service()

# The object, the place of an edit, the value that is put there, and a path that selects only a part of the edit.
EDITS = [
    (API, (*MAIN, "env", 0), {"name": "OLD_REGION", "value": "north"}, "**.env[name=OLD_REGION]"),
    (API, (*MAIN, "env", 1), {"name": "DB", "value": "standby"}, "**.env[name=DB].value"),
    (API, (*POD, "volumes", 0), {"name": "conf", "secret": {"secretName": "hot"}}, "volumes[name=conf].secret"),
    (API, (*MAIN, "volumeMounts"), [{"name": "conf", "mountPath": "/mnt"}], "**.volumeMounts[mountPath=/mnt]"),
    (API, (*MAIN, "livenessProbe"), {"exec": {"command": ["true"]}}, "**.livenessProbe.exec"),
    (API, (*MAIN, "readinessProbe"), {"tcpSocket": {"port": 80}}, "**.readinessProbe.periodSeconds"),
    (API, (*MAIN, "ports"), [{"name": "http", "containerPort": 81}], "**.ports[containerPort=81]"),
    (API, (*MAIN, "args"), ["--level", "info", "--trace", "all"], "**.args[2]"),
    (API, (*MAIN, "image"), "api:hot", "**.image"),
    (API, ("spec", "strategy"), {"type": "Recreate"}, "spec.strategy.type"),
    (WEB, ("spec", "ports"), [{"name": "a", "port": 81, "targetPort": 9}], "spec.ports[port=81]"),
    (WEB, ("spec", "selector"), {"pod": "api", "track": "canary"}, "spec.selector.track"),
]


def at(body, place):
    for step in place:
        body = body.get(step) if isinstance(step, str) else body[step]
    return body


def states(live):
    stored = {body["kind"]: live.get(body) for body in (API, WEB)}
    return [at(stored[body["kind"]], place) for body, place, _, _ in EDITS]


@pytest.mark.parametrize("seed", range(4))
def test_no_edit_is_ever_taken_in_part(seed, apply, command, diff, kubectl, live, write):
    chance, path = random.Random(seed), write("m.yaml", stream(API, WEB))
    kubectl("apply", "-f", path, *(["--server-side"] if seed % 2 else []))
    deployed = states(live)
    for _ in range(2):
        made = chance.sample(range(len(EDITS)), chance.randint(3, 8))
        for body, place, value, _ in (EDITS[index] for index in made):
            live.edit(body, lambda stored, place=place, value=value: put(stored, place, copy.deepcopy(value)))
        edited = states(live)

        adopted = chance.choice(made)
        command("adopt", "-f", write("copy.yaml", stream(API, WEB)), "--path", EDITS[adopted][3])
        after = {body["kind"]: body for body in yaml.safe_load_all(path.with_name("copy.yaml").read_text())}
        assert [at(after[b["kind"]], place) != at(b, place) for b, place, _, _ in EDITS] == [
            index == adopted for index in range(len(EDITS))
        ]
        assert command("apply", "-f", "copy.yaml", "--path", EDITS[adopted][3]).stdout == ""

        chosen = chance.sample(made, 2)
        flags = [f"--path={EDITS[index][3]}" for index in chosen]
        shown, whole = diff("-o=json", *flags).changes, diff("-o=json").changes
        apply(*flags)
        assert states(live) == [(deployed if index in chosen else edited)[index] for index in range(len(EDITS))]
        remaining = [(change["op"], change["path"]) for change in diff("-o=json").changes]
        assert sorted(remaining + [(c["op"], c["path"]) for c in shown]) == sorted((c["op"], c["path"]) for c in whole)

        apply("--only=drift")
        assert states(live) == deployed


def test_only_drift_does_not_take_an_unrelated_addition_along(apply, kubectl, live, write):
    kubectl("apply", "--server-side", "-f", write("m.yaml", stream(deployment(env={"A": "a"}))))
    live.edit(deployment(), lambda body: container(body)["env"].append({"name": "DEBUG", "value": "true"}))
    live.edit(deployment(), lambda body: container(body).update(command=["sleep"]))
    new = deployment(env={"A": "a", "FEATURE": "true"})
    container(new)["workingDir"] = "/new"
    apply("--only=drift", of=[new])
    main = container(live.get(new))
    assert (main["env"], main.get("command"), main.get("workingDir")) == ([{"name": "A", "value": "a"}], None, None)


def test_an_edit_that_the_manifest_changed_too_is_left_whole(apply, deploy, live):
    deploy(API)
    live.edit(API, lambda body: put(body, (*POD, "volumes", 0), {"name": "conf", "secret": {"secretName": "hot"}}))
    new = copy.deepcopy(API)
    put(new, (*POD, "volumes", 0), {"name": "conf", "hostPath": {"path": "/conf"}})
    assert "nothing to write" in apply("--only=drift", of=[new]).stderr


def test_a_held_half_of_an_edit_does_not_block_the_rest(apply, deploy, live):
    deploy(API)
    swapped = {"name": "DB", "value": "standby"}
    live.edit(API, lambda body: put(body, (*MAIN, "env", 1), swapped), by="kube-controller-manager")
    live.edit(API, lambda body: container(body).update(image="api:held"), by="kube-controller-manager")
    new = copy.deepcopy(API)
    container(new)["workingDir"] = "/new"
    apply(of=[new])
    main = container(live.get(API))
    assert (main["image"], main["workingDir"]) == ("api:held", "/new")
    assert set(main["env"][1]) in ({"name", "value"}, {"name", "valueFrom"})


def test_what_the_server_changes_with_an_edit_is_shown_with_it(apply, deploy, diff, live):
    deploy(WEB)
    live.edit(WEB, lambda body: body["spec"].update(type="NodePort", publishNotReadyAddresses=True))
    paths = {change["path"] for change in diff("-o=json", "--path=spec.type").changes}
    assert paths == {"spec.type", "spec.externalTrafficPolicy", "spec.ports[port=80,protocol=TCP].nodePort"}
    apply("--path=spec.type")
    assert [change["path"] for change in diff("-o=json").changes] == ["spec.publishNotReadyAddresses"]


def test_a_swap_in_a_custom_resource(apply, install, kubectl, live, namespace, write):
    group, text = f"{namespace}.example.com", {"type": "string"}
    source = {"type": "object", "properties": {"git": text, "bucket": text}}
    install(definition(group, {"v1": {"size": {"type": "integer"}, "source": source}}))
    one = widget(group, size=1, source={"git": "main"})
    kubectl("apply", "--server-side", "-f", write("m.yaml", stream(one)))
    live.edit(one, lambda body: body["spec"].update(source={"bucket": "hot"}))
    apply("--only=drift")
    assert live.get(one)["spec"] == one["spec"]


def test_selecting_prunes_only_what_is_selected_and_has_left(apply, deploy, diff, live):
    deploy(*map(settings, ("one", "two", "left", "also-left")))
    live.edit(settings("two"), set_data(key="edited"))
    flags = ("--prune", "-lapp=shop", "--prune-allowlist=core/v1/ConfigMap")
    apply(*flags, "--path=metadata", of=[settings("one"), settings("two"), settings("new")])
    assert [live.exists(settings(name)) for name in ("left", "new")] == [True, False]
    apply(*flags, "--object=configmap/left")
    assert [live.exists(settings(name)) for name in ("one", "two", "left", "also-left")] == [True, True, False, True]
    assert live.get(settings("two"))["data"] == {"key": "edited"}
    assert diff("--object=ConfigMap/one").returncode == 0
    misspelt = diff("--object=ConfigMap/tow")
    assert (misspelt.returncode, "matches no object" in misspelt.stderr) == (2, True)


def test_a_held_item_stays_held_after_its_list_is_written(apply, deploy, live):
    def with_args(*args):
        body = deployment()
        container(body)["args"] = list(args)
        return body

    deploy(with_args("--a=1", "--b=1", "--c=1"))
    live.edit(API, lambda body: put(body, (*MAIN, "args", 2), "--c=held"), by="kube-controller-manager")
    for _ in range(2):
        apply(of=[with_args("--a=2", "--b=1", "--c=1")])
        assert container(live.get(API))["args"] == ["--a=2", "--b=1", "--c=held"]
