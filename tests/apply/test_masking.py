"""What apply, undo and adopt print about an object that is no Secret, but was encrypted or has a Secret in it."""

import json

import pytest

from tests.apply.samples import settings
from tests.diff.samples import definition, widget
from tests.tools.test_sops import encrypt, give_key  # noqa: F401

EMBEDDED = "{kind: Secret, stringData: {password: hunter2}}"


@pytest.fixture(params=["embedded", "encrypted"])
def confidential_widget(request, encrypt, give_key, write, namespace):  # noqa: F811
    """Writes a Widget with a password to m.yaml, and returns it."""
    body = widget(f"{namespace}.example", text=EMBEDDED if request.param == "embedded" else "hunter2")
    if request.param == "embedded":
        write("m.yaml", json.dumps(body))
    else:
        encrypt("m.yaml", json.dumps(body), "^spec$")
        give_key()
    return body


def test_the_error_of_a_failed_write_is_withheld(confidential_widget, apply, live, write, namespace, monkeypatch):
    monkeypatch.setattr("kubedrift.apply.runner._SECONDS_TO_TAKE_EFFECT", 1)
    # The Widget gets no dry run before its definition is written, so the write is the first to be refused.
    crd = definition(f"{namespace}.example", {"v1": {"text": {"type": "string", "pattern": "^a$"}}})
    write("crd.json", json.dumps(crd))
    result = apply("-f", "crd.json", "-o=json", exits=2)
    assert [item["state"] for item in result.report["apply"]["writes"]] == ["written", "failed"]
    assert "hunter2" not in result.output
    assert "hunter2" in apply("--show-secrets", exits=2).stderr
    live.delete(crd)


def test_the_reasons_of_a_wait_are_withheld(confidential_widget, apply, install, live, namespace):
    crd = definition(f"{namespace}.example", {"v1": {"text": {"type": "string"}}})
    version = crd["spec"]["versions"][0]
    version["subresources"] = {"status": {}}
    free_form = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version["schema"]["openAPIV3Schema"]["properties"]["status"] = free_form
    install(crd)
    apply()
    status = {"conditions": [{"type": "Stalled", "status": "True", "message": "cannot log in with hunter2"}]}
    live.edit(confidential_widget, lambda body: body.update(status=status), by="operator", subresource="/status")
    result = apply("--wait", "-o=json", exits=2)
    assert "/one failed" in result.report["apply"]["errors"][0]
    assert "hunter2" not in result.output
    assert "cannot log in with hunter2" in apply("--wait", "--show-secrets", exits=2).stderr


def test_undo_and_adopt_mask_what_was_decrypted(encrypt, give_key, undo, command, live, write):  # noqa: F811
    give_key()
    for password in ("hunter1", "hunter2"):
        encrypt("app/m.yaml", json.dumps(settings(password=password)))
        command("apply", "-f", "app/m.yaml")
    live.edit(settings(), lambda body: body["data"].update(token="hunter3"))
    write("app/kustomization.yaml", "resources: [m.yaml]")
    outputs = [command("adopt", "-k", "app", exits=2).output, undo("-o=unified").output]
    assert live.get(settings())["data"] == {"password": "hunter1", "token": "hunter3"}
    outputs.append(undo("-o=unified", "--force-conflicts").output)
    assert not live.exists(settings())
    assert "hunter" not in "".join(outputs)
