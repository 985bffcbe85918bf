"""Discovery, schemas, versions, caches and lists that are out of date or wrong."""

import itertools
import json

import pytest

from kubedrift.cluster.cache import DiskCache
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from tests.diff.samples import definition, stream, thing, widget
from tests.faults.test_every_request import READERS, claims
from tests.support.faults import FAULTS, answer, document, status

DIFF = READERS["diff"]


def where(text, fault):
    return lambda request: text in request.line and fault


def test_a_wrong_reply_does_not_stay_in_the_cache(cli, proxy, shop):
    for text, name in (("GET /apis/apps/v1", "another group"), ("/openapi/v3/apis/apps/v1", "another schema")):
        proxy.arm(where(text, FAULTS[name].spoil))
        assert cli(*DIFF).returncode == 2
    proxy.arm(lambda request: None)
    assert set(claims(cli(*DIFF))) == set(claims(cli(*DIFF, cold=True)))


def test_a_spoiled_cache_only_costs_time(cli, proxy, shop, tmp_path):
    truth, cache = cli(*DIFF).stdout, DiskCache(tmp_path / "cache", proxy.url)
    files = sorted(tmp_path.glob("cache/kubedrift/*/*"))
    contents = [file.read_bytes() for file in files]
    for file, content in zip(files, reversed(contents), strict=True):
        file.write_bytes(content)
    assert cli(*DIFF).stdout == truth
    for value, is_current in (([{"name": 1}], True), ({"kinds": {"ConfigMap": "x"}, "definitions": {"x": {}}}, False)):
        for content in contents:
            _, name, version, _ = content.partition(b"\n")[0].decode().split()
            cache.store(name, version if is_current else "OLD", value)
        assert cli(*DIFF).stdout == truth


def test_a_gateway_that_hides_all_schemas_changes_no_verdict(cli, proxy, shop):
    def verdicts():
        return [(item["name"], item["status"]) for item in cli(*DIFF, cold=True).report["objects"]]

    truth = verdicts()
    proxy.arm(where("/openapi/", FAULTS["404 page"].spoil))
    assert verdicts() == truth


def test_a_hidden_version_is_noted(cli, proxy, shop):
    message = 'forbidden: User "admin" cannot get path "/version"'
    proxy.arm(where("/version", document({"kind": "Status", "status": "Failure", "message": message}, 403)))
    done = cli(*DIFF)
    assert done.returncode == 1
    assert "newest release are assumed" in done.stderr


def test_a_group_that_fails_discovery_touches_only_what_needs_it(cli, proxy, shop):
    proxy.arm(where("/apis/batch/v1", status(503, "ServiceUnavailable")))
    assert cli(*DIFF).returncode == cli(*READERS["prune"]).returncode == 1
    for command in (("scan",), ("apply", "-f", "m.yaml", "--yes", "--prune", "-l", "app=shop")):
        done = cli(*command)
        assert (done.returncode, "batch/v1" in done.stderr) == (2, True)
    assert not any(request.is_write for request in proxy.requests)


@pytest.mark.parametrize("command", ["prune", "scan"])
def test_continue_tokens_that_expire_or_go_round(command, cli, proxy, shop):
    truth, expired = set(claims(cli(*READERS[command]))), status(410, "Expired")
    proxy.arm(lambda request: "continue" in request.line and request.repeat == 0 and expired)
    assert set(claims(cli(*READERS[command]))) == truth
    assert proxy.spoiled
    pages = itertools.cycle(document({"kind": "ConfigMapList", "metadata": {"continue": t}, "items": []}) for t in "ab")
    for fault, cause in ((expired, "410"), (lambda handler: next(pages)(handler), "not the next page")):
        proxy.arm(where("continue", fault))
        done = cli(*READERS[command])
        assert (done.returncode, cause in done.stderr) == (2, True)
        assert set(claims(done)) <= truth


def test_a_kind_that_discovery_still_lists_after_its_definition_is_gone(cli, proxy, namespace, write):
    group = f"{namespace}.example"
    listed = {"groupVersion": f"{group}/v1", "resources": [{"name": "widgets", "kind": "Widget", "namespaced": True}]}
    proxy.arm(lambda request: request.line == f"GET /apis/{group}/v1" and answer(200, json.dumps(listed).encode()))
    write("m.yaml", stream(widget(group)))
    alone = cli(*DIFF)
    assert (alone.returncode, "just removed" in alone.stderr) == (2, True)
    write("m.yaml", stream(definition(group, {"v1": {}}), widget(group)))
    assert [item["status"] for item in cli(*DIFF).report["objects"]] == ["create", "create"]


def test_no_failed_dry_run_quotes_a_secret(cli, proxy, put, write):
    """Recreating takes the most dry runs: an update, a create, and the last deploy's update to tell the cause."""

    def secret(value, **metadata):
        return thing("Secret", "one", metadata=metadata, immutable=True, stringData={"password": value})

    put(secret("edited", annotations={LAST_APPLIED: json.dumps(secret("deployed"))}))
    write("m.yaml", stream(secret("new")))
    assert "needs recreating" in cli("diff", "-f", "m.yaml").stdout
    dry_runs = [request for request in proxy.requests if "dryRun" in request.line]
    assert len(dry_runs) == 3
    echo = document({"kind": "Status", "status": "Failure", "message": "webhook failed on swordfish"}, 500)
    for first in dry_runs:
        proxy.arm(lambda request, first=first: request.line == first.line and request.repeat >= first.repeat and echo)
        done = cli("diff", "-f", "m.yaml")
        assert (done.returncode, "swordfish" in done.output) == (2, False)
