"""Each request of a run fails in its turn, for good. The run gives the right answer, or exits with 2 and the cause.

The faults take turns. With EVERY_FAULT=1 each request meets each of them, which takes some minutes.
"""

import itertools
import json
import os
import re

import pytest

from kubedrift.apply.backups import backup_files, read_backup
from tests.diff.samples import config_map, stream
from tests.faults.conftest import LABELS
from tests.support.faults import FAULTS

MAPS_ONLY = "--prune-allowlist=core/v1/ConfigMap"
READERS = {
    "diff": ("diff", "-f", "m.yaml", "-ojson"),
    "prune": ("diff", "-f", "m.yaml", "-ojson", "--prune", "-l", "app=shop", MAPS_ONLY),
    "helm": ("diff", "--helm-release", "web", "-ojson"),
    "snapshot": ("snapshot", "-f", "m.yaml"),
    "scan": ("scan", "-ojson", "--kind", "ConfigMap,Deployment"),
}
APPLY = ("apply", "-f", "m.yaml", "--yes", "--recreate", "--prune", "-l", "app=shop", MAPS_ONLY)
# The discovery of groups that a run has no use for is all alike, so `batch` stands for it.
OTHER_GROUPS = re.compile(r"GET /apis/(?!apps/|autoscaling/|batch/)[^/]+/[^/]+$")


def trials(requests, each):
    """`each` says how many faults a request meets."""
    turns = itertools.cycle(FAULTS)
    for request in sorted(requests):
        if not OTHER_GROUPS.match(request.line):
            count = len(FAULTS) if os.environ.get("EVERY_FAULT") else each(request)
            yield from ((request, name) for name in itertools.islice(turns, count))


def from_then_on(target, name):
    return lambda request: request.line == target.line and request.repeat >= target.repeat and FAULTS[name].spoil


def claims(done):
    """What a report or a snapshot states as true, one text a claim."""
    found = json.loads(done.stdout or "{}")
    for item in found.get("objects", ()):
        if "metadata" in item:
            yield f"saved {item['kind']} {item['metadata']['name']}"
        elif item["status"] != "error":
            yield json.dumps([item[key] for key in ("kind", "name", "status", "changes")])
    yield from (f"absent {item}" for item in found.get("absent", ()))


def assert_names_the_cause(done, name, trial):
    assert done.returncode == 2, trial
    assert re.search(FAULTS[name].cause, done.output), trial
    assert not re.search("denied by admission|changed in the cluster each time|changes too fast", done.output), trial


@pytest.mark.parametrize("command", READERS)
def test_a_failed_read_never_becomes_an_answer(command, cli, proxy, shop):
    truth, cold = cli(*READERS[command]), proxy.requests
    assert truth.returncode == (0 if command == "snapshot" else 1), truth.output
    proxy.arm(lambda request: None)
    assert set(claims(cli(*READERS[command]))) == set(claims(truth)) != set()
    warm = set(proxy.requests)

    for target, name in trials(cold, lambda request: 2 if request in warm and command == "diff" else 1):
        proxy.arm(from_then_on(target, name))
        done = cli(*READERS[command], cold=target not in warm)
        trial = f"{name} at {target}: {done.stderr}"
        assert proxy.spoiled, trial
        assert set(claims(done)) <= set(claims(truth)), trial
        if (done.returncode, set(claims(done))) != (truth.returncode, set(claims(truth))):
            assert_names_the_cause(done, name, trial)
        assert not any(request.is_write for request in proxy.requests), trial


def test_passing_faults_change_nothing(cli, proxy, shop):
    passing = itertools.cycle(fault.spoil for fault in FAULTS.values() if fault.is_retried)
    for command in READERS.values():
        proxy.arm(lambda request: None)
        truth = cli(*command)
        proxy.arm(lambda request: request.repeat == 0 and next(passing))
        done = cli(*command)
        assert proxy.spoiled
        assert (done.returncode, set(claims(done))) == (truth.returncode, set(claims(truth))), done.stderr


class Stage:
    """ConfigMaps for an apply that creates, updates and hands over, recreates, prunes, and leaves one alone."""

    BEFORE = dict.fromkeys(("same", "edited", "frozen", "old"), "1")
    AFTER = {"same": "1"} | dict.fromkeys(("edited", "frozen", "new"), "2")

    def __init__(self, plane, namespace, put):
        self._plane, self._put, self._path = plane, put, f"/api/v1/namespaces/{namespace}/configmaps"

    @staticmethod
    def bodies(values):
        return [config_map(n, {"v": v}, labels=LABELS) | {"immutable": n == "frozen"} for n, v in values.items()]

    def values(self):
        items = self._plane.request("GET", f"{self._path}?labelSelector=app")["items"]
        return {item["metadata"]["name"]: item["data"]["v"] for item in items}

    def reset(self):
        self._plane.request("DELETE", f"{self._path}?labelSelector=app")
        for body in self.bodies(self.BEFORE):
            self._put(body, "kubectl", apply=True)


@pytest.fixture
def stage(control_plane, namespace, put, write):
    write("m.yaml", stream(*Stage.bodies(Stage.AFTER)))
    stage = Stage(control_plane, namespace, put)
    stage.reset()
    return stage


def test_a_failed_apply_repeats_no_write_and_owns_up_to_each(cli, proxy, stage):
    cli("diff", "-f", "m.yaml")
    proxy.arm(lambda request: None)
    assert (cli(*APPLY).returncode, stage.values()) == (0, Stage.AFTER)
    requests = proxy.requests
    writes = {request for request in requests if request.is_write}
    assert {request.line.split()[0] for request in writes} == {"POST", "PUT", "PATCH", "DELETE"}

    for target, name in trials(requests, lambda request: 2 if request.is_write else 1):
        if any(request.is_write for request in proxy.requests):
            stage.reset()
        older = set(backup_files())
        proxy.arm(from_then_on(target, name))
        done, values = cli(*APPLY), stage.values()
        trial = f"{name} at {target}: {done.stderr}"
        assert proxy.spoiled, trial
        if name != "429":  # Which comes before the server acts.
            assert {request for request in proxy.requests if request.is_write} <= writes, trial
        if done.returncode or values != Stage.AFTER or target.is_write:
            assert_names_the_cause(done, name, trial)
        changed = {key for key in Stage.BEFORE | values if Stage.BEFORE.get(key) != values.get(key)}
        entries = [entry for path in set(backup_files()) - older for entry in read_backup(path).touched]
        assert changed <= {entry.object_id.name for entry in entries}, trial
        assert "same" not in changed, trial
        assert "old" in values or values == Stage.AFTER, trial
        assert "frozen" in values or re.search("error: .*frozen: it (was|may be) deleted", done.stderr), trial
