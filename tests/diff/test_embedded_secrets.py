"""Secrets that are not where a Secret is expected: inside another object, or under a misspelt kind."""

import pytest

from kubedrift.compare.secrets import holds_secrets
from tests.diff.samples import config_map, definition, thing, widget

FREE_LIST = {"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}


def secret(name, password):
    return thing("Secret", name, stringData={"password": password})


def test_only_the_embedded_secrets_are_masked_in_every_output(diff, deploy, install, in_process, namespace, tmp_path):
    def objects(version, *more):
        manifests = [config_map("a", {"mode": f"plain{version}"}), secret("b", f"hunter{version}"), *more]
        text = f"apiVersion: v1\nkind: Secret\nstringData:\n  password: hunter{version}\n"
        return widget(f"{namespace}.example", manifests=manifests), config_map("addon", {"secret.yaml": text})

    install(definition(f"{namespace}.example", {"v1": {"manifests": FREE_LIST}}))
    deploy(*objects(1, secret("gone", "hunter0")))
    assert in_process("snapshot", "-f", "m.yaml", "--output-file=saved.json").returncode == 0
    assert diff("--live=saved.json").returncode == 0
    outputs = [diff("-o", style, of=objects(2)).output for style in ("text", "json", "unified", "markdown", "html")]
    assert all("plain2" in output for output in outputs)
    outputs.append(in_process("adopt", "-f", "m.yaml", "--dry-run").output)
    pruned = diff("--prune", "-o", "unified", of=[config_map("other")])
    assert "plain1" in pruned.stdout
    assert "hunter" not in "".join([*outputs, pruned.output, (tmp_path / "saved.json").read_text()])
    assert "hunter2" in diff("--show-secrets", of=objects(2)).stdout


def test_the_plan_says_that_a_new_value_is_empty(diff, deploy):
    deploy(secret("login", "hunter2"))
    [change] = diff("-o", "json", of=[secret("login", "")]).changes
    assert (change["live"], change["desired"]) == ("*** (before)", "(empty)")


@pytest.mark.parametrize("kind", ["secret", "SECRET", "Secrets", "Secert", "Scret"])
def test_a_misspelt_kind_counts_as_a_secret(kind):
    assert holds_secrets(thing(kind, "login", data={"password": "aHVudGVyMg=="}))


def test_a_reference_or_a_similar_kind_does_not():
    assert not holds_secrets(widget("a.example", ref={"apiVersion": "v1", "kind": "Secret", "name": "login"}))
    assert not holds_secrets(thing("XSecret", "store", "a.example/v1"))
    assert not holds_secrets(thing("Service", "web"))
