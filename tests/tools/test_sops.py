"""Files that the real sops has encrypted for an age key, compared and applied with and without that key."""

import base64
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kubedrift.manifests.sops import NotDecrypted, decrypt_object
from tests.diff.samples import config_map, thing
from tests.support.command import run
from tests.support.programs import sops_bin

ALL_FLAGS = ("--yes", "--force-conflicts", "--recreate", "--allow-data-loss", "--validate=warn")
SITE = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: site, labels: {app: site}}
spec:
  replicas: 0
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec: {containers: [{name: site, image: nginx, envFrom: [{secretRef: {name: login}}]}]}
"""


@pytest.fixture
def encrypt(write, tmp_path, monkeypatch):
    """Writes a file and encrypts it. The key is in `key.txt`, where sops does not look until `give_key` is called."""
    for name in [name for name in os.environ if name.startswith("SOPS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(sops_bin()), prepend=os.pathsep)
    run("age-keygen", "-o", "key.txt", cwd=tmp_path)
    recipient = run("age-keygen", "-y", "key.txt", cwd=tmp_path).stdout.strip()

    def call(name, text, only="^(data|stringData)$"):
        write(name, text)
        rule = [f"--encrypted-regex={only}"] if only else []
        done = run("sops", "--encrypt", "--in-place", f"--age={recipient}", *rule, name, cwd=tmp_path)
        assert done.returncode == 0, done.stderr

    return call


@pytest.fixture
def give_key(tmp_path, monkeypatch):
    return lambda: monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(tmp_path / "key.txt"))


def login(**values):
    return json.dumps(thing("Secret", "login", metadata={"labels": {"tier": values.pop("tier")}}, stringData=values))


def stored(kubectl, name="login"):
    data = json.loads(kubectl("get", "secret", name, "-o", "json"))["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


def test_a_secret_is_compared_by_key_names_until_sops_has_the_key(encrypt, give_key, in_process, kubectl):
    kubectl("apply", "-f", "-", stdin=login(tier="a", password="hunter1"))
    encrypt("m.yaml", login(tier="b", password="hunter2", token="hunter3"))
    found = in_process("diff", "-f", "m.yaml", "-o", "json", "--show-kept")
    [item] = found.report["objects"]
    assert (item["verified"], [kept["reason"] for kept in item["kept"]]) == (False, ["encrypted"])
    assert {c["path"]: c["heldBy"] for c in found.changes} == {"metadata.labels.tier": None, "data.token": "sops"}
    assert in_process("apply", "-f", "m.yaml", *ALL_FLAGS).returncode == 0
    assert stored(kubectl) == {"password": "hunter1"}
    live = kubectl("get", "secret", "login", "-o", "json")
    assert ('"tier": "b"' in live, "ENC[" in live, "RU5DW" in live, "sops" in live) == (True, False, False, False)

    give_key()
    found = in_process("diff", "-f", "m.yaml", "-o", "json")
    assert [change["path"] for change in found.changes] == ["data.password", "data.token"]
    applied = in_process("apply", "-f", "m.yaml", "--yes")
    assert stored(kubectl) == {"password": "hunter2", "token": "hunter3"}
    assert not any(text in found.output + applied.output for text in ("hunter", "aHVudGVy"))
    assert in_process("diff", "-f", "m.yaml", "-o", "json").report["objects"][0]["verified"]
    assert in_process("snapshot", "-f", "m.yaml", "--output-file=saved.json").returncode == 0
    assert in_process("diff", "-f", "m.yaml", "--live=saved.json").returncode == 0


@pytest.mark.parametrize("only", ["^data$", None])
def test_another_kind_is_masked_and_never_adopted(encrypt, give_key, in_process, kubectl, tmp_path, only):
    encrypt("m.yaml", json.dumps(config_map("settings", {"url": "hunter2"})), only)
    refused = in_process("apply", "-f", "m.yaml", *ALL_FLAGS)
    assert "SOPS" in refused.output
    assert not kubectl("get", "configmap", "settings", "--ignore-not-found")

    give_key()
    applied = in_process("apply", "-f", "m.yaml", "--yes")
    assert kubectl("get", "configmap", "settings", "-o", "jsonpath={.data.url}") == "hunter2"
    kubectl("patch", "configmap", "settings", "-p", '{"data": {"url": "hunter3"}}')
    before = (tmp_path / "m.yaml").read_text()
    found, adopted = in_process("diff", "-f", "m.yaml", "-o", "unified"), in_process("adopt", "-f", "m.yaml", "--yes")
    assert (found.returncode, "sops edit" in adopted.output, (tmp_path / "m.yaml").read_text()) == (1, True, before)
    assert "hunter" not in applied.output + found.output + adopted.output


def test_a_generated_secret_keeps_its_live_name(encrypt, give_key, in_process, kubectl, write):
    write("app/site.yaml", SITE)
    generator = "{name: login, envs: [login.env], files: [conf.yaml], options: {labels: {app: site}}}"
    write("app/kustomization.yaml", f"resources: [site.yaml]\nsecretGenerator: [{generator}]")
    write("app/login.env", "password=hunter1\n")
    write("app/conf.yaml", "token: hunter1\n")
    kubectl("apply", "-k", "app")
    name = kubectl("get", "deployment", "site", "-o", "jsonpath={..secretRef.name}")
    encrypt("app/login.env", "password=hunter2\n", None)
    encrypt("app/conf.yaml", "token: hunter3\n", None)
    scope = ("-k", "app", "--prune", "-l", "app=site", "--prune-allowlist=core/v1/Secret")
    found = in_process("diff", *scope)
    assert (found.returncode, f"compared as {name}" in found.stderr) == (0, True), found.output

    give_key()
    assert in_process("apply", *scope, "--yes").returncode == 0
    assert stored(kubectl, name) == {"password": "hunter2", "conf.yaml": "token: hunter3\n"}


def test_a_file_that_the_application_decrypts_is_applied_as_it_is(encrypt, in_process, kubectl, write, tmp_path):
    for value in ("one", "two"):
        encrypt("conf.yaml", f"token: {value}\n", None)
        text = (tmp_path / "conf.yaml").read_text()
        write("m.json", json.dumps(config_map("settings", {"conf": text})))
        assert in_process("apply", "-f", "m.json", "--yes").returncode == 0
        assert kubectl("get", "configmap", "settings", "-o", "jsonpath={.data.conf}") == text


@pytest.mark.parametrize("is_named", [False, True])
def test_only_the_users_own_vault_server_gets_the_token(monkeypatch, is_named):
    tokens = []

    class Vault(BaseHTTPRequestHandler):
        def do_PUT(self):
            tokens.append(self.headers["X-Vault-Token"])
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Vault) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PATH", str(sops_bin()), prepend=os.pathsep)
        monkeypatch.setenv("VAULT_TOKEN", "made-up")
        monkeypatch.setenv("VAULT_ADDR", address if is_named else address[:-1])
        when, value = "2026-01-05T10:00:00Z", "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]"
        key = {"vault_address": address, "engine_path": "sops", "key_name": "a", "created_at": when, "enc": "a"}
        with pytest.raises(NotDecrypted):
            decrypt_object(
                {"a": value, "sops": {"hc_vault": [key], "lastmodified": when, "mac": value, "version": "3.9.0"}}
            )
        server.shutdown()
    assert tokens == ["made-up"] * is_named
