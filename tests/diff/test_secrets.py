"""A Secret's values appear nowhere, unless they are asked for."""

import base64
import dataclasses
import json

import pytest

import kubedrift as library
from tests.diff.samples import DENY, thing

OLD, NEW = "OldSwordfish1", "NewSwordfish22"
HEAD = "apiVersion: v1\nkind: Secret\nmetadata: {name: one}\n"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(value, name="one", metadata=None, **fields):
    return thing("Secret", name, metadata=metadata, stringData={"password": value}, **fields)


def everything_said(diff, *args):
    """Every format with both engines, and the library's result."""
    runs = [diff("-o", form, "--show-kept", *args) for form in ("text", "json", "unified")]
    runs.append(diff("-ojson", "--engine=local", *args))
    said = "".join(done.output for done in runs) + str(dataclasses.asdict(library.diff("m.yaml")))
    assert "internal error" not in said
    for form in ("swordfish", encoded(OLD)[:12], encoded(NEW)[:12]):
        assert form.lower() not in said.lower()
    return said


def test_a_change_shows_its_keys_and_no_values(diff, deploy, kubectl):
    deploy(secret(OLD, metadata={"annotations": {"copy": OLD}}, data={"gone": encoded(OLD), "same": encoded(OLD)}))
    kubectl("annotate", "secret/one", f"theirs={OLD}", "--field-manager=stranger")
    changed = secret(NEW, metadata={"annotations": {"copy": NEW}}, data={"same": encoded(OLD), "added": encoded(NEW)})
    done = diff("-ojson", of=[changed, secret(NEW, "two")])
    assert [(change["op"], change["path"], change["masked"]) for change in done.changes] == [
        ("add", "data.added", True),
        ("remove", "data.gone", True),
        ("replace", "data.password", True),
        ("replace", "metadata.annotations.copy", True),
        ("remove", "metadata.annotations.theirs", True),
    ]
    assert "password" in everything_said(diff, "--strict")
    for form in ("text", "json", "unified"):
        assert encoded(NEW) in diff("-o", form, "--show-secrets").stdout
    assert library.diff("m.yaml", show_secrets=True).objects[1].desired["data"] == {"password": encoded(NEW)}


def test_a_report_is_the_same_whatever_the_values(diff, deploy):
    deploy(secret(OLD))
    for form in ("json", "unified"):
        assert diff("-o", form, of=[secret("x")]).output == diff("-o", form, of=[secret("long\n" * 99)]).output


@pytest.mark.parametrize("answer", ["Forbidden", "Invalid", "Warn"])
def test_admission_that_echoes_a_value_is_not_quoted(policies, diff, deploy, answer):
    deploy(secret(OLD))
    labels = {"labels": {DENY: answer}}
    done = diff(of=[secret(NEW, metadata=labels), secret(NEW, "two", labels)])
    assert done.returncode == (1 if answer == "Warn" else 2)
    assert "--show-secrets" in everything_said(diff)
    assert answer == "Warn" or f"denied by ValidatingAdmissionPolicy 'echo-{answer.lower()}'" in done.stderr
    assert encoded(NEW) in diff("--show-secrets").stderr


def test_a_denial_behind_an_immutable_secret_is_not_quoted(policies, diff, deploy):
    deploy(secret(OLD, immutable=True))
    assert diff("-ojson", of=[secret(NEW, immutable=True)]).report["objects"][0]["needsRecreate"]
    diff(of=[secret(NEW, immutable=True, metadata={"labels": {DENY: "Invalid"}})])
    assert "could not be created again" in everything_said(diff)


@pytest.mark.parametrize(
    "text",
    [
        HEAD + f"data: {{password: {NEW}!}}",
        HEAD + f"data: {NEW}",
        HEAD + f"data: [{NEW}]",
        HEAD + f"stringData: {{password: [{NEW}]}}",
        HEAD + f"stringData: {{password: {{{NEW}}}}}",
        HEAD + f"stringdata: {{password: {NEW}}}",
        HEAD + f'stringData:\n  password: "{NEW}',
        HEAD + f"stringData:\n  password: *{NEW}",
        HEAD + f"stringData:\n  password: !!int {NEW}",
        HEAD + f"stringData:\n  password: a: {NEW}",
        HEAD + f"type: kubernetes.io/dockerconfigjson\nstringData: {{.dockerconfigjson: {NEW}}}",
        json.dumps(secret(NEW) | {"apiVersion": "v2"}),
        json.dumps(secret(NEW))[:-1],
    ],
)
def test_an_invalid_secret_is_an_error_without_its_values(diff, text):
    assert diff(of=[text]).returncode == 2
    assert "error" in everything_said(diff)


def test_a_refused_secret_still_says_where_and_how(diff):
    done = diff(of=[secret(NEW, type="kubernetes.io/tls")])
    assert "data[tls.crt] (required), data[tls.key] (required)" in done.stderr


def test_the_request_log_holds_no_value_and_no_token(control_plane, deploy, kubedrift):
    deploy(secret(OLD))
    done = kubedrift("diff", "-f", "-", "-v", "9", stdin=json.dumps(secret(NEW)))
    assert "dryRun=All" in done.stderr
    assert not any(text in done.output for text in (NEW, encoded(NEW), encoded(OLD), control_plane.admin_token))


def test_a_helm_release_in_a_config_map_is_masked_as_a_secret(diff, deploy, in_process, kubectl, tmp_path):
    def record(revision, value):
        return thing("ConfigMap", f"sh.helm.release.v1.web.v{revision}", data={"release": encoded(value)})

    deploy(record(1, OLD))
    kubectl("patch", "configmap/sh.helm.release.v1.web.v1", "-p", json.dumps({"data": {"release": encoded(NEW)}}))
    assert [change["masked"] for change in diff("-ojson", of=[record(1, OLD), record(2, NEW)]).changes] == [True]
    everything_said(diff)
    assert [change["masked"] for change in in_process("scan", "-ojson", "--kind=ConfigMap").changes] == [True]
    assert in_process("snapshot", "-f", "m.yaml", "--output-file=saved.json").returncode == 0
    assert encoded(NEW) not in (tmp_path / "saved.json").read_text()
    assert "compared by key only" in diff("-ojson", "--live=saved.json").stdout
    assert encoded(NEW) in diff("-ojson", "--show-secrets").stdout
