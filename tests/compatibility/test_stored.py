"""What users stored opens whole. The samples are never edited or made again: a new format gets a new folder."""

import json
import shutil
from functools import partial

import pytest

import kubedrift as library
from kubedrift import config
from kubedrift.apply import backups
from kubedrift.saved import snapshot
from kubedrift.saved.cluster import SavedCluster
from tests.compatibility.make_samples import INPUTS, NAMESPACE, ROLL_OUT, SAMPLES, define
from tests.support.command import SCRIPTS, run

CHANGES = {
    ("flags", "remove", "metadata.labels.colour", "red", None, "drift"),  # An unlisted manager added it, so it is held.
    ("flags", "replace", "data.checkout", "off", "on", "manifest"),
    ("frozen", "replace", "data.size", "small", "large", "manifest"),
    ("web", "remove", "metadata.labels.tier", "front", None, "drift"),
    ("front", "remove", "spec.listeners[port=22]", "{'port': 22}", None, "drift"),
}
APPLIED, UNDONE = sorted((SAMPLES / "backup-1").glob("*.jsonl"))


def against(name, **options):
    return library.diff(INPUTS / "new.yaml", live=SAMPLES / "snapshot-1" / name, **options)


def changes(plan):
    return {(o.name, c.op, c.path, str(c.live), c.desired, c.cause) for o in plan.objects for c in o.changes}


@pytest.mark.parametrize(("name", "module"), [("snapshot", snapshot), ("backup", backups), ("config", config)])
def test_each_version_of_a_format_has_a_sample(name, module):
    missing = [n for n in range(1, module.FORMAT_VERSION + 1) if not (SAMPLES / f"{name}-{n}").is_dir()]
    assert not missing, "run `python -m tests.compatibility.make_samples`, and test the new sample beside the old"


def test_a_snapshot_of_format_1():
    plan = against("plain.json")
    assert changes(plan) == CHANGES
    assert [(item.name, item.status, item.verified) for item in plan.objects] == [
        ("flags", "changed", True),
        ("frozen", "changed", True),
        ("added", "create", True),
        ("login", "unchanged", False),
        ("web", "changed", True),
        ("front", "changed", True),
    ]
    assert {item.namespace for item in plan.objects} == {NAMESPACE}
    flags, door = plan.objects[0], plan.objects[-1]
    assert flags.live["data"]["greeting"] == "grüß dich"
    assert (door.changes[0].manager, door.desired["spec"]["mode"]) == ("kubectl-patch", "open")


def test_a_snapshot_of_format_1_says_where_and_when_it_was_taken():
    path = SAMPLES / "snapshot-1/plain.json"
    body, [read] = json.loads(path.read_bytes()), SavedCluster([str(path)], None).snapshots
    assert (read.cluster, read.taken_at, read.minor) == (body["cluster"], body["takenAt"], 34)
    assert read.autoscalers_listed == {NAMESPACE}


def test_a_snapshot_of_format_1_with_secret_values():
    secret = ("login", "replace", "data.word", "Zmlyc3Q=", "c2Vjb25k", "manifest")
    assert changes(against("with-secrets.json", show_secrets=True)) == {*CHANGES, secret}


def test_a_snapshot_of_format_1_with_failed_reads():
    plan = against("unread.json")
    assert [item.status for item in plan.objects] == ["error"] * 6
    assert all("stranger" in item.error for item in plan.objects)


def test_a_configuration_of_version_1():
    path = SAMPLES / "config-1/kubedrift.yaml"
    plan = against("plain.json", config=path)
    assert {change[:3] for change in changes(plan)} == {
        ("flags", "remove", "metadata.labels.colour"),
        ("frozen", "replace", "data.size"),
    }
    assert {(item.name, kept.path, kept.reason) for item in plan.objects for kept in item.kept} >= {
        ("flags", "data.checkout", "ignored"),
        ("front", "spec.listeners[port=22]", "ignored"),
        ("web", "metadata.labels.tier", "partial"),
    }
    roles = {"label-bot-*": "person", "release-bot": "deploy", "cost-agent": "controller", "k9s": "unknown"}
    assert config.load_config(path).managers == roles


def test_backups_of_format_1_are_listed(tmp_path):
    # Copied with today's date, since the backup folder is rid of old files.
    folder = shutil.copytree(APPLIED.parent, tmp_path / "backups", copy_function=shutil.copyfile)
    done = run(SCRIPTS / "kubedrift", "undo", "--list", cwd=tmp_path, env={"KUBEDRIFT_BACKUP_DIR": folder})
    assert [line.split("   ") for line in done.output.splitlines()] == [
        [UNDONE.stem, "undo", "admin", "7 of 7 objects"],
        [APPLIED.stem, "apply", "admin", "7 of 7 objects", "undone"],
    ]


def test_a_backup_of_format_1_is_restored(control_plane, kubectl, kubedrift, tmp_path):
    def live(kind, name):
        return json.loads(kubectl("get", kind, name, "-o", "json"))

    define(control_plane, kubectl)
    kubectl, kubedrift = (partial(_in_sample_namespace, program) for program in (kubectl, kubedrift))
    shutil.copy(INPUTS / "new.yaml", tmp_path)
    kubectl("apply", "-f", INPUTS / "old.yaml")
    assert kubedrift(*ROLL_OUT.split()).returncode == 0
    # Undo knows the cluster, and the object that the apply created, by UIDs that no other server gives out.
    sample = backups.read_backup(APPLIED)
    created = next(entry for entry in sample.entries if entry.action == "create")
    text = APPLIED.read_text(encoding="utf-8")
    text = text.replace(sample.cluster.uid, live("namespace", "kube-system")["metadata"]["uid"])
    text = text.replace(created.uid_after, live("configmap", "added")["metadata"]["uid"])
    (tmp_path / "sample.jsonl").write_text(text, encoding="utf-8")

    done = kubedrift("undo", "sample.jsonl", "--recreate", "--allow-data-loss", "--yes")

    assert done.returncode == 0, done.output
    maps = json.loads(kubectl("get", "configmaps", "-l", "app=sample", "-o", "json"))["items"]
    assert {item["metadata"]["name"]: item["data"] for item in maps} == {
        "flags": {"checkout": "off", "greeting": "grüß dich"},
        "frozen": {"size": "small"},
        "retired": {"keep": "me"},
    }
    assert live("secret", "login")["data"] == {"word": "Zmlyc3Q="}
    # These two edits were never made on this cluster, so only the sample can have brought them.
    assert live("service", "web")["metadata"]["labels"]["tier"] == "front"
    assert live("door", "front")["spec"]["listeners"] == [{"port": 80}, {"port": 22}]


def _in_sample_namespace(program, *words):
    return program(*words, "-n", NAMESPACE)
