"""`kubedrift adopt` against the real API server."""

import io
import json
import sys

import pytest

from tests.diff.samples import API, config_map, pod_patch, stream, thing

SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  type: NodePort  # for the old balancer
  ports:
  - name: web
    port: 80
"""


@pytest.fixture
def manifest(tmp_path):
    return tmp_path / "m.yaml"


@pytest.fixture
def edit_map(kubectl):
    return lambda name, **data: kubectl("patch", "configmap", name, "-p", json.dumps({"data": data}))


@pytest.fixture
def answer(monkeypatch):
    """Puts a terminal on standard input, and calls `meanwhile` while the question stands."""

    def call(text, meanwhile=lambda: None):
        class Keyboard(io.StringIO):
            def isatty(self):
                return True

            def readline(self):
                meanwhile()
                return text

        monkeypatch.setattr(sys, "stdin", Keyboard())

    return call


def test_a_hotfix_comes_without_its_defaults(adopt, diff, deploy, kubectl, manifest):
    deploy(API.rstrip())
    probe = {"httpGet": {"path": "/up", "port": 80}, "periodSeconds": 3}
    api = {"name": "api", "image": "api:2", "readinessProbe": probe, "ports": [{"containerPort": 80}]}
    kubectl("patch", "deployment", "api", "-p", pod_patch(containers=[api]))
    kubectl("set", "env", "deployment/api", "A-", "C=3")
    kubectl("rollout", "restart", "deployment/api")
    done = adopt("--yes")
    assert done.returncode == 0
    assert "-          image: api:1\n+          image: api:2\n" in done.stdout
    assert manifest.read_text() == API.replace("api:1", "api:2").replace("            - {name: A, value: a}\n", "") + (
        '            - {name: C, value: "3"}\n'
        "          ports:\n"
        "            - containerPort: 80\n"
        "          readinessProbe:\n"
        "            httpGet:\n"
        "              path: /up\n"
        "              port: 80\n"
        "            periodSeconds: 3\n"
    )
    assert diff().returncode == 0
    assert adopt().stderr == "nothing to adopt\n"


def test_an_allocated_node_port_stays_out_and_a_chosen_one_comes_in(adopt, diff, deploy, kubectl, manifest):
    deploy(SERVICE.rstrip())
    # Allocation leaves the lowest ports of the range for those who choose one.
    ports = [{"name": "a", "port": 81}, {"name": "b", "port": 82, "nodePort": 30006}]
    kubectl("patch", "service", "shop", "-p", json.dumps({"spec": {"ports": ports}}))
    assert adopt("--yes").returncode == 0
    added = "  - name: a\n    port: 81\n  - name: b\n    port: 82\n    nodePort: 30006\n"
    assert manifest.read_text().replace(added, "") == SERVICE
    assert diff().returncode == 0


def test_a_default_that_the_adopted_value_would_move_is_stated(adopt, diff, deploy, kubectl, manifest):
    deploy(API.rstrip())
    kubectl("set", "image", "deployment/api", "api=api:latest")
    assert adopt("--yes").returncode == 0
    assert manifest.read_text() == API.replace("api:1", "api:latest") + "          imagePullPolicy: IfNotPresent\n"
    assert diff().returncode == 0


def test_reordered_and_repeated_items(adopt, diff, deploy, kubectl, manifest):
    deploy(API.rstrip())
    env = [{"name": "B", "value": "b"}, {"name": "A", "value": "a"}, {"name": "B", "value": "again"}]
    patch = [{"op": "replace", "path": "/spec/template/spec/containers/0/env", "value": env}]
    kubectl("patch", "deployment", "api", "--type=json", "-p", json.dumps(patch))
    assert adopt("--yes").returncode == 0
    *rest, a, b = API.splitlines(keepends=True)
    assert manifest.read_text() == "".join([*rest, b, a, b.replace("value: b", "value: again")])
    assert diff().returncode == 0


def test_a_path_that_selects_none_of_the_differences_is_noted(adopt, deploy, edit_map, manifest):
    deploy(config_map("one"))
    assert "--path selects none" not in adopt("--yes", "--path", "data.key").stderr
    edit_map("one", key="new")
    assert "--path selects none" in adopt("--yes", "--path", "data.kye").stderr
    assert "--path selects none" not in adopt("--yes", "--path", "data.key").stderr


def test_a_change_in_the_manifest_stays_and_objects_and_paths_are_picked(adopt, diff, deploy, edit_map, write):
    deploy(config_map("one", {"a": "1", "b": "1", "c": "1"}), config_map("two", {"a": "1"}))
    edit_map("one", a="2", b="2")
    edit_map("two", a="2")
    manifest = write("m.yaml", stream(config_map("one", {"a": "1", "b": "1", "c": "3"}), config_map("two", {"a": "1"})))
    assert adopt("--yes", "--object", "configmap/o*", "--path", "data.a").returncode == 0
    assert [change["path"] for change in diff("-o", "json").changes] == ["data.b", "data.c", "data.a"]
    done = adopt("--yes")
    assert "data.c: it was changed in the manifest" in done.stderr
    assert manifest.read_text() == stream(
        config_map("one", {"a": "2", "b": "2", "c": "3"}), config_map("two", {"a": "2"})
    )
    missing = adopt("--object", "ConfigMap/three")
    assert (missing.returncode, "matches no object" in missing.stderr) == (2, True)


def test_a_deletion_with_no_record_needs_a_flag(adopt, kubectl, edit_map, write):
    manifest = write("m.yaml", stream(config_map("one", {"a": "1", "b": "1"})))
    kubectl("create", "-f", manifest)
    edit_map("one", b=None)
    assert "--include-unknown adopts it" in adopt("--yes").stderr
    assert adopt("--yes", "--include-unknown").returncode == 0
    assert manifest.read_text() == stream(config_map("one", {"a": "1"}))


def test_nothing_is_written_without_consent(adopt, deploy, edit_map, manifest, answer):
    deploy(config_map("one"))
    edit_map("one", key="new")
    before = manifest.read_text()
    assert adopt("--dry-run").returncode == 0
    unasked = adopt()
    assert (unasked.returncode, "no terminal" in unasked.stderr) == (2, True)
    answer("n\n")
    assert adopt().returncode == 1
    assert manifest.read_text() == before
    answer("y\n", meanwhile=lambda: manifest.write_text(before + "# mine\n"))
    overtaken = adopt()
    assert (overtaken.returncode, "changed since it was read" in overtaken.stderr) == (2, True)
    assert manifest.read_text() == before + "# mine\n"
    answer("y\n")
    assert adopt().returncode == 0
    assert manifest.read_text() == before.replace("value", "new") + "# mine\n"


def test_a_linked_list_in_utf16_keeps_its_form(adopt, kubectl, edit_map, write, manifest):
    items = "- metadata: {name: one}\n  data:\n    a: x\n- metadata: {name: two}\n  data:\n    a: z"
    text = f"apiVersion: v1\nkind: ConfigMapList\nitems:\n{items}".replace("\n", "\r\n")
    real = write("real/list.yaml", text)
    kubectl("apply", "-f", real)
    real.write_bytes(text.encode("utf-16"))
    real.chmod(0o640)
    manifest.symlink_to(real)
    edit_map("one", a="é")
    edit_map("two", b="new")
    assert adopt("--yes").returncode == 0
    assert real.read_bytes() == (text.replace("a: x", "a: é") + "\r\n    b: new").encode("utf-16")
    assert (manifest.is_symlink(), real.stat().st_mode & 0o777, len(list(real.parent.iterdir()))) == (True, 0o640, 1)


@pytest.mark.parametrize("one_line", [False, True])
def test_secrets_are_neither_written_nor_shown(adopt, deploy, kubectl, edit_map, manifest, one_line):
    objects = [thing("Secret", "key", stringData={"password": "hunter2"}), config_map("one")]
    deploy(*([{"apiVersion": "v1", "kind": "List", "items": objects}] if one_line else objects))
    before = manifest.read_text()
    kubectl("patch", "secret", "key", "-p", '{"stringData": {"password": "swordfish"}}')
    edit_map("one", key="new")
    done = adopt("--yes", "--show-secrets")
    assert (done.returncode, "a Secret is never written" in done.stderr) == (1, True)
    assert not any(value in done.output for value in ("hunter2", "swordfish", "aHVudGVyMg", "c3dvcmRmaXNo"))
    assert manifest.read_text() == before.replace("value", "new")


@pytest.mark.parametrize("source", [("-k", "."), ("-f", "m.yaml")], ids=["rendered", "anchored"])
def test_where_no_file_can_be_edited_the_patch_works(adopt, diff, deploy, kubectl, write, manifest, source):
    text = API.replace("labels: {app: api}", "labels: *same").replace("matchLabels:", "matchLabels: &same")
    deploy(text)
    kustomization = write("kustomization.yaml", "resources: [m.yaml]\n")
    kubectl("patch", "deployment", "api", "-p", '{"spec": {"template": {"metadata": {"labels": {"a/b": "c"}}}}}')
    kubectl("set", "env", "deployment/api", "A-", "B=c", "D=d")
    done = adopt("--yes", *source)
    assert (done.returncode, manifest.read_text().strip()) == (1, text.strip())
    kustomization.write_text(f"resources: [m.yaml]\npatches:\n{done.stdout}")
    write("m.yaml", kubectl("kustomize", "."))
    assert diff().returncode == 0


def test_a_secret_with_a_mistake_is_not_shown_as_context(adopt, deploy, edit_map, write):
    deploy(config_map("one"))
    edit_map("one", key="new")
    write("m.yaml", stream(config_map("one"), {"kind": "Secret", "stringData": {"password": "hunter2"}}))
    done = adopt("--dry-run")
    assert (done.returncode, '"new"' in done.stdout, "hunter2" in done.output) == (2, True, False)


def test_an_object_that_cannot_be_checked_does_not_stop_the_rest(adopt, deploy, edit_map, write, manifest):
    deploy(config_map("one"))
    edit_map("one", key="new")
    write("bad.yaml", stream(thing("Nonsense", "x")))
    done = adopt("--yes", "-f", "m.yaml,bad.yaml")
    assert (done.returncode, "bad.yaml:1" in done.stderr) == (2, True)
    assert manifest.read_text() == stream(config_map("one", {"key": "new"}))
