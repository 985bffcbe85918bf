"""Undo, and the backups behind it."""

import json
import os
import time

import pytest

from tests.apply.samples import PRUNE, claim, container, deployment, job, owned_by, secret, service, set_data, settings
from tests.diff.samples import definition, thing, widget
from tests.support.waiting import until


def test_undo_restores_updates_deletes_and_creates(apply, deploy, diff, live, undo):
    before = [settings(a="1"), secret(a="1"), deployment(), job("migrate:1"), service(type="NodePort")]
    deploy(*before)
    live.edit(settings(), set_data(by_hand="x"))
    saved = [live.get(body) for body in (settings(), service())]
    kinds = "--prune-allowlist=core/v1/Secret,core/v1/Service,apps/v1/Deployment,batch/v1/Job"
    apply(*PRUNE, kinds, "--allow-data-loss", of=[settings(b="1"), settings("new")])
    assert not any(map(live.exists, before[1:]))
    undo("--dry-run")
    assert live.exists(settings("new"))
    assert "- ConfigMap" in undo().stdout
    assert not live.exists(settings("new"))
    assert live.get(service())["spec"] == saved[1]["spec"]
    assert live.get(settings())["metadata"]["annotations"] == saved[0]["metadata"]["annotations"]
    changes = diff("-o=json", of=before).changes
    assert [(change["path"], change["manager"]) for change in changes] == [("data.by_hand", "kubectl-edit")]


def test_each_undo_goes_one_apply_further_back(apply, backups, live, undo):
    for value in "123":
        apply(of=[settings(key=value)])
    for value in "21":
        assert "changed since the backup" in undo().stdout
        assert live.get(settings())["data"] == {"key": value}
    assert undo("--list").stdout.count("undone") == 2
    undo(max(backups.iterdir()).stem)  # An undo has a backup too.
    assert live.get(settings())["data"] == {"key": "2"}


def test_undo_has_the_same_rules_of_consent(apply, kubedrift, live, undo):
    apply(of=[claim()])
    assert "--allow-data-loss" in undo(exits=2).stderr
    assert "--yes" in kubedrift("undo", "--allow-data-loss").stderr
    assert live.exists(claim())
    undo("--allow-data-loss")
    assert not live.exists(claim())


def test_undo_says_that_a_claims_data_is_gone(apply, live, undo):
    live.create(claim())
    apply(*PRUNE, "--prune-allowlist=core/v1/PersistentVolumeClaim", "--allow-data-loss", of=[settings()])
    assert "undo cannot bring back the data on its volume" in undo("--dry-run").stderr


def test_undo_leaves_what_replaced_our_creation(apply, live, undo):
    apply(of=[settings()])
    live.delete(settings())
    live.create(settings())
    assert "is left" in undo().stderr
    assert live.exists(settings())


def test_undo_does_not_overwrite_a_write_after_its_plan(apply, live, undo):
    live.create(settings())
    apply(of=[settings(key="2")])
    undo(meanwhile=lambda: live.edit(settings(), set_data(key="theirs")), exits=2)
    assert live.get(settings())["data"] == {"key": "theirs"}


def test_undo_gives_back_no_owner_that_is_gone(apply, live, undo):
    owner = live.create(settings("owner"))
    live.create(owned_by(settings(), owner))
    apply(of=[settings(key="2")])
    live.edit(settings(), lambda body: body["metadata"].pop("ownerReferences"))
    live.delete(owner)
    assert "ownerReferences" not in undo().stdout
    assert live.get(settings())["data"] == {"key": "value"}


def rewrite(backups, change):
    (path,) = backups.iterdir()
    head, rest = path.read_text().split("\n", 1)
    change(saved := json.loads(head))
    path.write_text(f"{json.dumps(saved)}\n{rest}")
    return str(path)


def test_another_cluster_at_the_same_address_is_refused(apply, backups, live, undo):
    apply(of=[settings()])
    path = rewrite(backups, lambda saved: saved["cluster"].update(uid="another"))
    assert "no apply to undo" in undo(exits=2).stderr
    assert "of another cluster" in undo(path, exits=2).stderr
    assert live.exists(settings())


@pytest.mark.parametrize(
    ("change", "says"), [({"formatVersion": 2}, "upgrade kubedrift"), ({"objects": [{}]}, "is damaged")]
)
def test_an_unreadable_backup(change, says, apply, backups, undo):
    apply(of=[settings()])
    rewrite(backups, lambda saved: saved.update(change))
    assert says in undo(exits=2).stderr


def test_backups_are_private_and_expire(apply, backups, undo):
    def age(path, days):
        os.utime(path, (time.time() - days * 86400,) * 2)

    for value in "12":
        apply(of=[secret(a=value)])
    old, recent = sorted(backups.iterdir())
    assert [path.stat().st_mode & 0o777 for path in (backups, old)] == [0o700, 0o600]
    (foreign := backups / "notes.jsonl").touch()
    age(old, 31), age(foreign, 31), age(recent, 29)
    apply(of=[secret(a="3")])
    assert [path.exists() for path in (old, recent, foreign)] == [False, True, True]
    age(recent, 31)
    assert "undoing the apply" in undo(recent.stem, "--dry-run").stderr
    undo("--list")
    assert not recent.exists()


def test_with_no_backup_nothing_is_written(apply, backups, live):
    backups.touch()
    assert "no backup could be saved" in apply(of=[settings()], exits=2).stderr
    assert not live.exists(settings())


def test_a_definition_and_its_objects_come_and_go_in_order(apply, control_plane, live, namespace, undo):
    group, own = f"{namespace}.example.com", {"labels": {"set": namespace}}
    crd, one = definition(group, {"v1": {"size": {"type": "integer"}}}), widget(group, size=1)
    for body in (crd, one):
        body["metadata"] |= own
    stays = thing("ConfigMap", "stays", metadata=own)
    apply(of=[crd, one, stays])
    kinds = f"--prune-allowlist={group}/v1/Widget,apiextensions.k8s.io/v1/CustomResourceDefinition"
    apply("--prune", f"-lset={namespace}", kinds, "--allow-data-loss", of=[stays])
    until(lambda: not any(group in str(control_plane.request("GET", path)) for path in ("/apis", "/openapi/v3")))
    undo()
    assert live.get(one)["spec"] == {"size": 1}
    assert "is left" in undo().stderr  # They are new objects now.
    assert (live.exists(one), live.exists(stays)) == (True, False)


def test_undo_leaves_later_writes_and_their_owners(apply, deploy, diff, live, undo):
    before = [settings(a="1", b="1", c="1"), deployment(env={"A": "1"})]
    deploy(*before)
    apply(of=[settings(a="2", b="2", new="2"), deployment(image="api:2", env={"B": "2"})])
    live.edit(settings(), set_data(b="later", other="later"))
    live.edit(deployment(), lambda body: container(body)["env"].append({"name": "DEBUG", "value": "later"}))
    assert "data.b: held by a later write; --force-conflicts" in undo().stderr
    assert live.get(settings())["data"] == {"a": "1", "b": "later", "c": "1", "other": "later"}
    main = container(live.get(deployment()))
    assert (main["image"], {item["name"] for item in main["env"]}) == ("api:1", {"A", "DEBUG"})
    assert [change["manager"] for change in diff("-o=json", of=before).changes] == ["kubectl-edit"] * 3
    assert "kubedrift" not in live.managers(settings())
    undo(undo("--list").stdout.splitlines()[-1].split()[0], "--force-conflicts")
    assert live.get(settings())["data"] == {"a": "1", "b": "1", "c": "1", "other": "later"}


def test_undo_leaves_a_write_that_came_between_the_plan_and_the_apply(apply, live, undo):
    live.create(settings(a="1"))

    def annotate():
        note = {"example.com/seen": "1"}
        live.edit(settings(), lambda body: body["metadata"].update(annotations=note), by="kube-controller-manager")

    apply(of=[settings(a="2")], meanwhile=annotate)
    undo()
    stored = live.get(settings())
    assert (stored["data"], stored["metadata"]["annotations"]) == ({"a": "1"}, {"example.com/seen": "1"})


def test_undo_leaves_what_others_deleted_created_or_filled(apply, live, undo):
    live.create(settings("changed")), live.create(settings("pruned"))
    apply(*PRUNE, "--prune-allowlist=core/v1/ConfigMap", of=[settings("changed", key="2"), settings("new")])
    live.delete(settings("changed"))
    live.create(settings("pruned", key="theirs"))
    live.edit(settings("new"), set_data(state="precious"), by="some-operator")
    assert "nothing to write" in undo().stderr
    assert (live.exists(settings("changed")), live.exists(settings("new"))) == (False, True)
    assert live.get(settings("pruned"))["data"] == {"key": "theirs"}


def test_a_damaged_backup_does_not_block_the_others(apply, backups, live, undo):
    apply(of=[settings("first")])
    apply(of=[settings("second")])
    max(backups.iterdir()).write_bytes(b"\xff{")
    assert "is damaged" in undo().stderr
    assert (live.exists(settings("first")), live.exists(settings("second"))) == (False, True)
