"""--engine, and users who may not do everything."""

import re

import pytest

from tests.diff import samples
from tests.diff.samples import API, DENY, config_map, stream, thing

EDITED = [config_map("same"), config_map("one", {"key": "new"}), config_map("new")]
FALLBACK = "admission was not checked"


@pytest.fixture
def deployed(deploy):
    deploy(config_map("same"), config_map("one"))


def outcomes(done):
    return [(item["status"], item["engine"]) for item in done.report["objects"]]


@pytest.mark.parametrize(
    ("engine", "writes"), [("local", []), ("auto", ["POST", "PUT"]), ("server", ["POST", "PUT", "PUT"])]
)
def test_what_each_engine_sends(deployed, kubedrift, kubectl, engine, writes):
    before = kubectl("get", "cm", "same", "one", "new", "--ignore-not-found", "-ojson")
    done = kubedrift("diff", "-f", "-", "-ojson", "-v", "6", "--engine", engine, stdin=stream(*EDITED))
    requests = re.findall(r"\b(GET|PUT|POST|PATCH|DELETE) (\S+)", done.stderr)
    assert "GET" in dict(requests)
    assert sorted(method for method, _ in requests if method != "GET") == writes
    assert all("dryRun=All" in url for method, url in requests if method != "GET")
    assert [status for status, _ in outcomes(done)] == ["unchanged", "changed", "create"]
    assert [name for _, name in outcomes(done)].count("server") == len(writes)
    assert kubectl("get", "cm", "same", "one", "new", "--ignore-not-found", "-ojson") == before


def test_a_viewer_falls_back_and_is_told_once(deployed, diff):
    done = diff("-ojson", "--as=viewer", of=EDITED)
    assert outcomes(done) == [("unchanged", "local"), ("changed", "local"), ("create", "local")]
    assert (done.returncode, done.stderr.count(FALLBACK), len(done.report["notes"])) == (1, 1, 1)


def test_the_server_engine_never_falls_back(deployed, diff):
    done = diff("-ojson", "--as=viewer", "--engine=server", of=EDITED)
    assert [status for status, _ in outcomes(done)] == ["error"] * 3
    assert "--engine auto" in done.stderr


@pytest.mark.parametrize("reason", ["Forbidden", "Invalid"])
def test_a_denial_is_not_a_missing_permission(policies, deployed, diff, reason):
    metadata = {"labels": {DENY: reason}, "annotations": {"says": 'User "a" cannot update resource "b": immutable'}}
    done = diff("-ojson", of=[config_map("one", **metadata), config_map("new", **metadata)])
    assert (done.returncode, FALLBACK in done.stderr) == (2, False)
    for item in done.report["objects"]:
        assert item["error"].startswith("denied by admission")
        assert not item["needsRecreate"]


def test_a_limited_user_gets_results_and_an_error_for_each_of_the_others(deployed, diff, user_who_may):
    user = user_who_may(["get", "list"], ["configmaps"])
    done = diff("-ojson", user, of=[*EDITED, thing("Secret", "one"), config_map("one", namespace="default")])
    assert [status for status, _ in outcomes(done)] == ["unchanged", "changed", "create", "error", "error"]
    assert all("cannot get" in item["error"] for item in done.report["objects"][3:])


def test_a_role_without_list_reads_each_object(deploy, diff, user_who_may):
    maps = [config_map(f"map-{number}") for number in range(8)]
    deploy(*maps[:7], API)
    done = diff("-ojson", user_who_may(["get"], ["configmaps", "deployments"]), of=[API, *maps])
    assert [status for status, _ in outcomes(done)] == ["unchanged"] * 8 + ["create"]


def test_a_role_with_patch_and_no_update_still_dry_runs(deploy, diff, user_who_may):
    deploy(config_map("one"), API)
    user = user_who_may(["get", "patch"], ["configmaps", "deployments"])
    done = diff("-ojson", user, of=[config_map("one", {"other": "key"})])
    assert (outcomes(done), FALLBACK in done.stderr) == ([("changed", "server")], False)
    assert [change["op"] for change in done.changes] == ["remove", "add"]
    done = diff(user, of=[API.replace("{app: api}", "{app: web}")])
    assert (done.returncode, "needs recreating" in done.stdout) == (1, True)
    assert "whether it can be created again is not known" in done.stderr


def test_a_schema_that_is_not_published_yet_is_read_from_its_definition(deploy, diff, install, monkeypatch, namespace):
    group = f"{namespace}.example.com"
    install(samples.definition(group, {"v1": {"size": {"type": "integer"}, "ttl": {"type": "integer", "default": 3}}}))
    deploy(samples.widget(group, size=1))
    monkeypatch.setattr("kubedrift.cluster.openapi.OpenApi.schema", lambda *_: None)  # As in that moment.
    (item,) = diff("--engine", "local", "-o", "json").report["objects"]
    assert (item["status"], item["verified"]) == ("unchanged", True)
