"""A snapshot that leaves values from Secrets out gives the same verdict as the cluster, whatever their type."""

import json
from pathlib import Path
from string import Template

import pytest
import yaml

from tests.diff.samples import definition
from tests.gitops.flux_staging import FLUX, Layout, Sops, reading
from tests.gitops.marked import deployment, env

VARIABLES = {
    "TOKEN": "made-up-otter",
    "COUNT": "3",
    "CPU": "250",
    "FLAG": "true",
    "ARG": "--header=an-otter",
    "CODED": "b3R0ZXI=",
}
WEB = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: %s}
spec:
  replicas: ${COUNT}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      enableServiceLinks: ${FLAG}
      containers:
      - name: app
        image: web:1
        args: ["--header=plain", "${ARG}"]
        env:
        - {name: A, value: "${TOKEN}"}
        - {name: B, value: "user:${TOKEN}"}
        resources:
          limits:
            cpu: ${CPU}m
"""
WIDGET_AND_SECRET = """
apiVersion: NAMESPACE.example/v1
kind: Widget
metadata: {name: a, namespace: NAMESPACE}
spec:
  token: ${TOKEN}
  count: ${COUNT}
  flag: ${FLAG}
  sizes:
  - 1
  - ${COUNT}
---
apiVersion: v1
kind: Secret
metadata: {name: a, namespace: NAMESPACE}
data: {coded: "${CODED}"}
stringData: {plain: "${TOKEN}"}
"""
CONTAINER = "spec.template.spec.containers[name=app]"
EDITS = {
    None: (),
    f"{CONTAINER}.image": ("set", "image", "deployment/web", "app=web:2"),
    "spec.replicas": ("scale", "deployment/web", "--replicas=5"),
    f"{CONTAINER}.env[name=A].value": ("set", "env", "deployment/web", "A=an otter by hand"),
    f"{CONTAINER}.env[name=B].value": ("set", "env", "deployment/web", "B=user:otter by hand"),
    f"{CONTAINER}.resources.limits.cpu": ("set", "resources", "deployment/web", "--limits=cpu=700m"),
}
SOURCES = pytest.mark.parametrize("source", [FLUX, ("-f", "apps/web.yaml")], ids=["flux", "file"])


@pytest.fixture
def layout(repository, namespace, controllers):
    made = Layout(repository, namespace)
    controllers.write([made.secret("secret", **VARIABLES)], "vault", "create")
    apps = made.add("apps", postBuild=reading("secret"))
    controllers.kustomization("flux-system", *made.bootstrap(), apps)
    controllers.kustomization("apps", yaml.safe_load(Template(WEB % namespace).substitute(VARIABLES)))
    made.write("apps/web.yaml", WEB % namespace)
    return made


@pytest.fixture
def verdicts(in_process):
    """Returns the exit status and the changed paths of a diff with the cluster, and of one with a snapshot."""

    def call(*source, between=lambda: None):
        saved = in_process("snapshot", *source, "--output-file=saved.json")
        assert saved.returncode == 0, saved.output
        between()
        found = [in_process("diff", *source, "-ojson", *flags) for flags in ((), ("--live=saved.json",))]
        assert "otter" not in Path("saved.json").read_text() + "".join(done.output for done in found)
        assert [item["error"] for done in found for item in done.report["objects"] if item.get("error")] == []
        return [(done.returncode, [change["path"] for change in done.changes]) for done in found]

    return call


@SOURCES
@pytest.mark.parametrize("path", EDITS)
def test_a_hand_edit_shows_and_nothing_else(layout, verdicts, kubectl, source, path):
    if path:
        kubectl(*EDITS[path])
    assert verdicts(*source) == [(1, [path]) if path else (0, [])] * 2


@SOURCES
def test_an_ignore_rule_hides_only_the_value_that_it_names(layout, verdicts, kubectl, source):
    kubectl(*EDITS["spec.replicas"])
    layout.write(".kubedrift.yaml", {"ignore": [{"path": "spec.replicas"}]})
    assert verdicts(*source) == [(0, [])] * 2
    kubectl(*EDITS[path := f"{CONTAINER}.resources.limits.cpu"])
    assert verdicts(*source) == [(1, [path])] * 2


@SOURCES
def test_an_item_that_is_a_variable_is_not_taken_for_a_plain_flag_of_the_same_name(layout, in_process, source):
    layout.write("apps/web.yaml", (WEB % layout.namespace).replace('"${ARG}"', '"${ARG}", "--new=${TOKEN}"'))
    for output in ("json", "unified", "html"):
        done = in_process("diff", *source, "-o", output)
        assert (done.returncode, "args" in done.stdout, "otter" in done.output) == (1, True, False), output


def test_a_hand_edit_inside_a_list_that_is_a_variable(layout, verdicts, kubectl):
    layout.write("apps/web.yaml", (WEB % layout.namespace).replace('["--header=plain", "${ARG}"]', "${ARGS}"))
    assert verdicts("-f", "apps/web.yaml") == [(0, [])] * 2
    edit = {"op": "replace", "path": "/spec/template/spec/containers/0/args/1", "value": "an otter by hand"}
    kubectl("patch", "deployment/web", "--type=json", "-p", json.dumps([edit]))
    assert verdicts("-f", "apps/web.yaml") == [(1, [f"{CONTAINER}.args"])] * 2


@SOURCES
@pytest.mark.parametrize(
    "args",
    [
        '["--new=${TOKEN}", "${ARG}"]',
        '["--header=other", "${ARG}"]',
        '["--header=other", "${ARG}", "--new=${TOKEN}"]',
        '["${ARG}", "--new=${TOKEN}"]',
    ],
)
def test_a_change_beside_an_item_that_is_a_variable_shows(layout, verdicts, source, args):
    layout.write("apps/web.yaml", (WEB % layout.namespace).replace('["--header=plain", "${ARG}"]', args))
    assert [status for status, _ in verdicts(*source)] == [1, 1]


@SOURCES
def test_a_custom_resource_and_a_secret(layout, verdicts, controllers, control_plane, kubectl, source):
    group = f"{layout.namespace}.example"
    number = {"type": "integer"}
    fields = {"count": number, "flag": {"type": "boolean"}, "sizes": {"type": "array", "items": number}}
    body = definition(group, {"v1": fields | {"token": {"type": "string"}}})
    control_plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", body)
    control_plane.wait_for(f"/openapi/v3/apis/{group}/v1")
    text = WIDGET_AND_SECRET.replace("NAMESPACE", layout.namespace)
    controllers.kustomization("apps", *yaml.safe_load_all(Template(text).substitute(VARIABLES)))
    layout.write("apps/web.yaml", text)
    assert verdicts(*source) == [(0, [])] * 2
    kubectl("patch", f"widgets.{group}/a", "--type=merge", "-p", json.dumps({"spec": {"count": 9}}))
    assert verdicts(*source) == [(1, ["spec.count"])] * 2


def test_text_that_was_deployed_as_it_is_stays_literal(repository, namespace, monkeypatch, verdicts, kubectl):
    sops = Sops(repository.root, monkeypatch)
    references = env(A="ref+vault://shop/a#key", B="ref+vault://shop/b#key")
    web = deployment(command=["otter"], env=references) | {"metadata": {"name": "web", "namespace": namespace}}
    repository.write("a.yaml", web)
    kubectl("apply", "-f", repository.root / "a.yaml")
    kubectl("rollout", "restart", "deployment/web")
    sops.encrypt("a.yaml", only="^command$")
    sops.give_key()

    def edit():
        Path("a.yaml").write_text(Path("a.yaml").read_text().replace("shop/a", "other/a"))

    assert verdicts("-f", "a.yaml", between=edit) == [(1, [f"{CONTAINER}.env[name=A].value"])] * 2


@pytest.mark.parametrize("edited", [False, True])
def test_an_edit_of_an_encrypted_value(repository, namespace, monkeypatch, verdicts, kubectl, edited):
    sops = Sops(repository.root, monkeypatch)
    repository.write("a.yaml", Layout(repository, namespace).config_map("a", pin="made-up-otter", other="otter"))
    kubectl("apply", "-f", repository.root / "a.yaml")
    sops.encrypt("a.yaml")
    sops.give_key()
    if edited:
        kubectl("patch", "configmap/a", "-p", json.dumps({"data": {"pin": "an otter by hand"}}))
    assert verdicts("-f", "a.yaml") == [(1, ["data.pin"]) if edited else (0, [])] * 2
