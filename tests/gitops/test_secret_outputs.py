"""A marker is substituted into ordinary objects, and sought in all that each command prints or saves."""

import json
from pathlib import Path

import pytest

from kubedrift.cli import diff_flags
from kubedrift.cli.output import FORMATS
from tests.gitops.marked import Substituted, config_map, deployment, env
from tests.test_secret_markers import MARKER, Search, holds, search  # noqa: F401

OLD = {"P": f"{MARKER}-old", "DOMAIN": f"{MARKER}.example"}
NEW = OLD | {"P": f"{MARKER}-new"}
PRUNE = ("--prune", "-l", "app=shop", "--prune-allowlist=core/v1/ConfigMap")
CONTAINER = "spec.template.spec.containers[name=app]"


@pytest.fixture(autouse=True)
def _also_reversed(monkeypatch):
    check = Search.check

    def both(self, data):
        check(self, data)
        assert not holds(data, MARKER[::-1]), data[-3000:]

    monkeypatch.setattr(Search, "check", both)


@pytest.fixture
def source(monkeypatch):
    """Makes these objects the input of every command."""

    def use(*objects):
        monkeypatch.setattr(diff_flags, "select_sources", lambda *_: [Substituted(labelled(objects), NEW)])

    return use


@pytest.fixture
def deploy(kubectl):
    def apply(*objects, variables=OLD, flags=()):
        items = Substituted(labelled(objects), variables).filled
        kubectl("apply", *flags, "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    return apply


def labelled(objects):
    return [item | {"metadata": item["metadata"] | {"labels": {"app": "shop"}}} for item in objects]


def web(**more):
    return deployment(env=env(LEVEL="info", DB="user:${P:rev}"), args=["--token=${P}", "--quiet"], **more)


def changes(done):
    report = json.loads(done.stdout)
    return {(item["name"], change["path"]): change for item in report["objects"] for change in item["changes"]}


@pytest.fixture
def planted(deploy, source, kubectl):
    """Objects with a rotated value and a hand edit, with the value in their names, new, and to be pruned."""
    named = [config_map("${DOMAIN}-a", a="1"), config_map("${DOMAIN:rev}", a="1"), config_map("x${DOMAIN:rev}", a="1")]
    deploy(web(), config_map(**{"${DOMAIN}.conf": "${P}"}), *named, config_map("${DOMAIN}-gone", host="${DOMAIN}"))
    kubectl("set", "env", "deployment/web", "LEVEL=debug")
    edited = (item | {"data": {"a": "2"}} for item in named)
    source(web(), config_map(**{"${DOMAIN}.conf": "${P}"}), *edited, config_map("new", a="${P:rev}", b="plain"))


def test_reports(search, planted, monkeypatch):  # noqa: F811
    search.every_format("diff", *PRUNE, status=1)
    found = changes(done := search("diff", *PRUNE, "-ojson", status=1))
    assert {key: (change["live"], change["masked"]) for key, change in found.items()} == {
        ("web", f"{CONTAINER}.args[0]"): ("*** (before)", True),
        ("web", f"{CONTAINER}.env[name=DB].value"): ("*** (before)", True),
        ("web", f"{CONTAINER}.env[name=LEVEL].value"): ("debug", False),
        ("settings", 'data["***.conf"]'): ("*** (before)", True),
        **{(name, "data.a"): ("1", False) for name in ("***-a", "***", "*** (2)")},
    }
    assert '"plain"' in done.stdout
    assert "***-gone" in done.stdout
    search("diff", *PRUNE, "--contexts=admin", status=1)
    assert "LEVEL" in search("render", status=0).stdout
    assert all(holds(search.unchecked("diff", "-o", form, "--show-secrets").stdout) for form in FORMATS)
    monkeypatch.setenv("KUBECTL_EXTERNAL_DIFF", "diff -N -U999")
    assert "--quiet" in search("diff", *PRUNE, status=1).stdout


def test_apply_a_reviewed_plan_and_undo_it(search, planted, kubectl):  # noqa: F811
    Path("plan.json").write_text(search("diff", *PRUNE, "-ojson", status=1).stdout, encoding="utf-8")
    search("apply", *PRUNE, "--dry-run", "-ojson", status=0)
    done = search("apply", *PRUNE, "--plan=plan.json", "--yes", status=0)
    assert "deleted ConfigMap" in done.stderr
    assert NEW["P"] in kubectl("get", "deployment/web", "-ojson")
    search("diff", *PRUNE, status=0)
    assert "--quiet" in search.every_format("undo", "--dry-run", status=0)
    assert holds(search.unchecked("undo", "--dry-run", "--show-secrets").stdout)
    search("undo", "--yes", status=0)
    assert OLD["P"] in kubectl("get", "deployment/web", "-ojson")


def test_errors(search, source):  # noqa: F811
    typo = config_map("typo") | {"${P}": "1"}
    refused = deployment("refused", imagePullPolicy="${P:rev}")
    source(typo, refused, deployment(replicas="${P}"), config_map("kind") | {"kind": "${P:rev}"}, config_map("${P}_"))
    said = search.every_format("diff", status=2)
    assert all(text in said for text in ("unknown field", "imagePullPolicy", "spec.replicas", "has no kind ***"))
    search("apply", "--yes", status=2)


def test_waiting(search, source):  # noqa: F811
    source(deployment("${DOMAIN}", env=env(DB="${P}")))
    assert "may hold Secret values" in search("apply", "--yes", "--wait", "--timeout=1s", status=2).stderr


def test_a_variable_that_a_person_added_beside_a_secret_one_stays_readable(search, deploy, source, kubectl):  # noqa: F811
    deploy(deployment(env=env(DB="${P}", DROPPED="${P}")), flags=("--server-side",))
    kubectl("set", "env", "deployment/web", "DEBUG=yes")
    source(deployment(env=env(DB="${P}")))
    found = changes(search("diff", "-ojson", status=1))
    assert found["web", f"{CONTAINER}.env[name=DEBUG]"]["live"] == {"name": "DEBUG", "value": "yes"}
    assert found["web", f"{CONTAINER}.env[name=DROPPED]"]["masked"]


def test_adopt(search, deploy, source, kubectl):  # noqa: F811
    deploy(web(), variables=NEW)
    kubectl("set", "env", "deployment/web", "LEVEL=debug", f"DB={MARKER}-by-hand", f"COPY={NEW['P']}")
    source(web())
    done = search("adopt", "--yes", status=1)
    assert "value: debug" in done.stdout
    assert done.stderr.count("a value from a Secret is never written") == 2


def test_snapshot(search, deploy, source, kubectl):  # noqa: F811
    deploy(web(), config_map(a="${P}", b="1"), config_map("${DOMAIN}"), variables=NEW)
    kubectl("set", "env", "deployment/web", "LEVEL=debug")
    source(web(), config_map(a="${P}", b="1"), config_map("${DOMAIN}"), config_map("${DOMAIN}-new"))
    Path("saved.json").write_text(search("snapshot", status=2).stdout, encoding="utf-8")
    done = search("diff", "--live=saved.json", "-ojson", status=2)
    assert [(path, change["cause"]) for (_, path), change in changes(done).items()] == [
        (f"{CONTAINER}.env[name=LEVEL].value", "drift")
    ]
    states = [(item["status"], item["verified"]) for item in json.loads(done.stdout)["objects"]]
    assert states[:2] == [("changed", False), ("unchanged", False)]
    assert [status for status, _ in states[2:]] == ["error", "error"]
    assert holds(search.unchecked("snapshot", "--show-secrets").stdout)


def test_a_snapshot_keeps_a_difference_in_a_masked_value_with_its_cause(search, deploy, source, kubectl):  # noqa: F811
    settings = config_map(rotated="${P}", edited="${DOMAIN}", same="www.${DOMAIN}")
    deploy(settings)
    kubectl("patch", "configmap/settings", "-p", json.dumps({"data": {"edited": f"{MARKER}-by-hand"}}))
    source(settings)
    Path("saved.json").write_text(search("snapshot", status=0).stdout, encoding="utf-8")
    for flags in ((), ("--live=saved.json",)):
        found = changes(search("diff", *flags, "-ojson", status=1))
        causes = {path: change["cause"] for (_, path), change in found.items()}
        assert causes == {"data.rotated": "manifest", "data.edited": "drift"}


def test_an_encrypted_config_map(search, repository, kubectl):  # noqa: F811
    def encrypted(name):
        ciphertext = "ENC[AES256_GCM,data:b25l,iv:aXY=,tag:dGFn,type:str]"
        return config_map(name, a=ciphertext, b="plain") | {"sops": {"mac": ciphertext}}

    for name in ("kept", "gone"):
        kubectl("apply", "-f", "-", stdin=json.dumps(config_map(name, a=MARKER, b="plain")))
    repository.write("m.yaml", encrypted("kept"), encrypted("gone"))
    repository.commit()
    Path("saved.json").write_text(search("snapshot", "-f", "m.yaml", status=0).stdout, encoding="utf-8")
    search("diff", "-f", "m.yaml", "--live=saved.json", status=0)
    repository.write("m.yaml", config_map("kept", a="now plain", b="plain"))
    assert "gone" in search.every_format("diff", "-f", "m.yaml", "--base=HEAD", "--prune", status=1)
