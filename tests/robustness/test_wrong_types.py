"""A value of any type at any place of any input ends in a result, or in a message with file and line."""

import copy
import json
import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kubedrift
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.endpoint import resolve
from kubedrift.cluster.schemas import builtin_schema, crd_schema
from kubedrift.errors import KubedriftError
from kubedrift.normalize.model import normalize
from tests.model.generate import SEEDS
from tests.robustness.large import CRD, MANAGERS
from tests.robustness.offline import LAST_APPLIED, MANIFESTS, SNAPSHOT, as_live, reports, save, widget

VALUES = [None, 0, 7, 1.5, True, "", "text", [], [None], ["text"], [[1]], [{}], {}, {"a": None}, {"a": {"b": [1]}}]
WIDGET = widget({"keyed": [{"group": "a", "name": "b"}], "atomic": [{"name": "a"}], "set": ["a"], "map": {"a": "b"}})
METADATA = {"name": "a", "namespace": "b", "labels": {"app": "a"}, "annotations": {"a": "b"}, "finalizers": ["a/b"]}
OWNER = {"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "2"}
CONFIG = {
    "version": 1,
    "ignore": [{"kind": "Service", "namespace": "shop", "name": "a*", "path": "spec.ports[*]", "manager": "kubectl-*"}],
    "managers": {"robot": "controller"},
    "partial": [{"kind": "ConfigMap"}],
}
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "never-run", "interactiveMode": "Never"}
PLUGIN |= {"args": ["a"], "env": [{"name": "A", "value": "b"}], "provideClusterInfo": True, "installHint": "a"}
CLUSTER = {"server": "https://127.0.0.1:1", "certificate-authority-data": "YQ==", "tls-server-name": "a"}
CLUSTER |= {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"a": 1}}]}
USER = {"exec": PLUGIN, "as": "a", "as-groups": ["a"], "as-user-extra": {"a": ["b"]}, "token": None}
KUBECONFIG = {
    "kind": "Config",
    "current-context": "a",
    "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": "a"}}],
    "clusters": [{"name": "a", "cluster": CLUSTER}],
    "users": [{"name": "a", "user": USER}],
}


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[step], (*path, step))


def replaced(value, path, new):
    if not path:
        return new
    changed = copy.copy(value)
    changed[path[0]] = replaced(value[path[0]], path[1:], new) if path[1:] else new
    return changed


@cache
def story(name, manager):
    """A manifest, the record of its last deploy and the live object, which all differ."""
    manifest = {**SEEDS.get(name, WIDGET), "metadata": METADATA}
    schema = builtin_schema(manifest["apiVersion"], manifest["kind"]) or crd_schema(CRD, "v1")
    record = replaced(manifest, ("metadata", "labels"), {"app": "a", "old": "a"})
    live = normalize({**record, "metadata": {**record["metadata"], "ownerReferences": [OWNER]}}, schema).body
    return {"manifest": manifest, "record": record, "live": as_live(live, schema, manager)}


def assert_explained(folder, run):
    try:
        plan = run()
    except KubedriftError as error:
        messages = [str(error)]
    else:
        assert reports(plan)["json"]
        messages = [f"{item.source}: {item.error}" for item in plan.objects if item.status == "error"]
    for message in messages:
        assert "internal error" not in message
        assert re.search(r"\.(json|yaml):\d+: \S|holds no objects", message), message.replace(str(folder), "")


def check_story(folder, name, manager, part, path, value):
    parts = story(name, manager)
    parts = {**parts, part: replaced(parts[part], path, value)}
    live = parts["live"]
    if part != "live" or path[:2] not in [(), ("metadata",), ("metadata", "annotations")]:
        live = replaced(live, ("metadata", "annotations", LAST_APPLIED), json.dumps(parts["record"]))
    manifest, saved = save(folder / "manifest.json", parts["manifest"]), save(folder / "live.json", live, CRD)
    assert_explained(folder, lambda: kubedrift.diff(manifest, live=saved, validate="warn", ignore=["**[name=z].z"]))


def check_definition(folder, is_saved, path, value):
    parts, crd = story("widget", MANAGERS[0]), replaced(CRD, path, value)
    changed = widget({"keyed": [{"name": "c"}], "atomic": [{}], "set": ["b"], "map": {"c": "d"}})
    manifests = save(folder / "manifest.json", changed, *([] if is_saved else [crd]))
    saved = save(folder / "live.json", *([parts["live"], crd] if is_saved else [parts["live"]]))
    assert_explained(folder, lambda: kubedrift.diff(manifests, live=saved))


@cache
def snapshot():
    return json.loads(SNAPSHOT.read_bytes())


@cache
def snapshot_places():
    """Most definitions are of types that the example does not use, and damage there would reach nothing."""
    used = {"Deployment", "DeploymentSpec", "Container", "Service", "ServiceSpec", "ServicePort", "ObjectMeta"}
    rows = snapshot()["definitions"]
    return [
        path
        for path in places(snapshot())
        if path[:1] != ("definitions",) or len(path) == 1 or rows[path[1]]["name"].rpartition(".")[2] in used
    ]


def check_snapshot(folder, path, value):
    saved = folder / "snapshot.json"
    saved.write_text(json.dumps(replaced(snapshot(), path, value)))
    assert_explained(folder, lambda: kubedrift.diff(MANIFESTS, live=saved))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("wrong-types")


@pytest.mark.parametrize("part", ["manifest", "live", "record"])
@settings(max_examples=150)
@given(st.sampled_from([*SEEDS, "widget"]), st.sampled_from(MANAGERS), st.sampled_from(VALUES), st.data())
def test_in_an_object(folder, part, name, manager, value, data):
    path = data.draw(st.sampled_from(list(places(story(name, manager)[part]))))
    check_story(folder, name, manager, part, path, value)


@settings(max_examples=150)
@given(st.booleans(), st.sampled_from(list(places(CRD))), st.sampled_from(VALUES))
def test_in_a_definition(folder, is_saved, path, value):
    check_definition(folder, is_saved, path, value)


@settings(max_examples=100)
@given(st.sampled_from(snapshot_places()), st.sampled_from(VALUES))
def test_in_a_snapshot(folder, path, value):
    check_snapshot(folder, path, value)


@given(st.sampled_from(list(places(CONFIG))), st.sampled_from(VALUES))
def test_in_the_configuration(folder, path, value):
    config = save(folder / "config.json", replaced(CONFIG, path, value))
    assert_explained(folder, lambda: kubedrift.diff(MANIFESTS, live=SNAPSHOT, config=config))


def kubeconfig_error(folder, path, value):
    """Resolving makes no connection, and runs no plugin."""
    try:
        resolve(Connection(kubeconfig=save(folder / "kubeconfig.json", replaced(KUBECONFIG, path, value))))
    except KubedriftError as error:
        return str(error)
    return None


@settings(max_examples=400)
@given(st.sampled_from(list(places(KUBECONFIG))), st.sampled_from(VALUES))
def test_in_a_kubeconfig(folder, path, value):
    # What is missing has no line, and may be missing from any of several files.
    explained = r"kubeconfig\.json:\d+: \S|the kubeconfig has no|no cluster is configured"
    assert re.search(explained, kubeconfig_error(folder, path, value) or "the kubeconfig has no fault")


def test_a_kubeconfigs_error_is_on_the_fields_own_line(folder):
    message = kubeconfig_error(folder, ("users", 0, "user", "exec", "command"), 7)
    line = (folder / "kubeconfig.json").read_text().splitlines().index('"command": 7,') + 1
    assert message.endswith(
        f'kubeconfig.json:{line}: user "a": exec: command: expected text, found a number; put it in quotes'
    )


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (("spec", "template", "spec", "containers"), "spec.template.spec.containers: expected a list, found a number"),
        (("metadata", "labels", "app"), "metadata.labels.app: expected text, found a number; put it in quotes"),
        (("metadata", "managedFields", 0, "fieldsV1", "f:spec"), '["f:spec"]: expected a map, found a number'),
    ],
)
def test_damage_to_a_saved_object_is_blamed_on_its_file_and_line(folder, path, cause):
    parts = story("deployment", MANAGERS[0])
    saved = save(folder / "live.json", replaced(parts["live"], path, 4711))
    line = next(n for n, text in enumerate(saved.read_text().splitlines(), 1) if "4711" in text)
    try:
        message = kubedrift.diff(save(folder / "manifest.json", parts["manifest"]), live=saved).objects[0].error
    except KubedriftError as error:
        message = str(error)
    assert message.startswith(f"--live: {saved}:{line}: ")
    assert message.endswith(cause)
