"""Manifests and configuration change under a running watcher."""

import shutil

import pytest

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.live import connect
from tests.support.waiting import until
from tests.watch.running import config_map, documents


def relink(link, target):
    draft = link.with_name("..draft")
    draft.symlink_to(target)
    draft.replace(link)


def test_manifests_and_configuration_are_read_again(watch, write, kubectl):
    kubectl("apply", "-f", write("m/a.yaml", documents(config_map("a", "1"))))
    running = watch("-f", "m")
    write("m/a.yaml", documents(config_map("a", "2")))
    assert running.event("drifted", "a")["object"]["changes"][0]["cause"] == "manifest"
    write(".kubedrift.yaml", "ignore: [{pth: data.k}]")
    assert "unknown key" in running.event("error")["object"]["error"]
    assert running.get("/healthz").status == 503
    write(".kubedrift.yaml", "ignore: [{path: data.k}]")
    running.event("recovered", "a")
    added = write("m/b.yaml", documents(config_map("b", "1")))
    running.event("drifted", "b")
    added.unlink()
    running.event("removed", "b")
    assert len(running.events("recovered")) == 1
    until(lambda: running.get("/healthz").status == 200)


def test_a_half_saved_file_is_an_error_and_its_objects_stay_watched(watch, write, kubectl, edit, tmp_path):
    whole = documents(config_map("a", "1"), config_map("b", "1"))
    kubectl("apply", "-f", write("m/ab.yaml", whole), "-f", write("m/c.yaml", documents(config_map("c", "1"))))
    edit("b", "2")
    running = watch("-f", "m")
    write("m/ab.yaml", "")
    assert "now empty" in running.event("error")["object"]["error"]
    write("m/ab.yaml", whole[:-20])
    assert running.event("error")["object"]["source"]["file"].endswith("ab.yaml")
    (tmp_path / "m").rename(tmp_path / "away")
    assert running.event("error")["object"]["error"] == "no such file or folder"
    edit("b", "3")
    running.event("updated", "b")
    assert (running.metrics()["objects:changed"], running.get("/healthz").status) == (1, 503)
    write("away/ab.yaml", whole)
    (tmp_path / "away").rename(tmp_path / "m")
    until(lambda: running.get("/healthz").status == 200)
    assert running.events("recovered") == running.events("removed") == []


@pytest.mark.parametrize("flags", [(), ("-R",)])
def test_a_mounted_configmap_is_swapped(watch, write, kubectl, tmp_path, flags):
    volume = tmp_path / "volume"
    kubectl("apply", "-f", write("volume/..2026_01/a.yaml", documents(config_map("a", "1"))))
    relink(volume / "..data", "..2026_01")
    relink(volume / "a.yaml", "..data/a.yaml")
    running = watch("-f", ".", *flags, cwd=volume)
    write("volume/..2026_02/a.yaml", documents(config_map("a", "2")))
    relink(volume / "..data", "..2026_02")
    running.event("drifted", "a")
    shutil.rmtree(volume / "..2026_01")
    assert running.events("error") == []


@pytest.mark.parametrize("flags", [("-R", "-f"), ("-k",)])
def test_git_sync_moves_its_link(watch, write, kubectl, tmp_path, flags):
    for commit in "12":
        write(f"git/.worktrees/{commit}/deploy/shop/a.yaml", documents(config_map("a", commit)))
        write(f"git/.worktrees/{commit}/deploy/Kustomization", "resources: [shop/a.yaml]")
    relink(tmp_path / "git/current", ".worktrees/1")
    kubectl("apply", "-f", "git/current/deploy/shop")
    running = watch(*flags, "git/current/deploy", "--resync=1h")
    relink(tmp_path / "git/current", ".worktrees/2")
    shutil.rmtree(tmp_path / "git/.worktrees/1")
    assert running.event("drifted", "a")["object"]["changes"][0]["desired"] == "2"


def test_a_resync_keeps_an_unchanged_schema(namespace):
    """The model's caches hold on to every instance, so a new one at each resync would be a leak."""
    with connect(Connection()) as cluster:
        resource = cluster.resource("apps/v1", "Deployment")
        schema = cluster.schema(resource)
        cluster.refresh()
        assert schema is not None
        assert cluster.schema(resource) is schema


def test_sources_follow_the_configuration_and_a_failed_one_stays_watched(watch, write, kubectl, edit):
    for name in "abc":
        kubectl("apply", "-f", write(f"{name}/all.yaml", documents(config_map(name, "1"))))
        write(f"{name}/kustomization.yaml", "resources: [all.yaml]")
    write(".kubedrift.yaml", "sources: [{kustomize: a}, {kustomize: b}]")
    running = watch()
    write("a/kustomization.yaml", "resources: [missing.yaml]")
    assert running.event("error")["object"]["sourceName"] == "a"
    for name in "ab":
        edit(name, "2")
        assert running.event("drifted", name)["object"]["sourceName"] == name
    assert (running.events("removed"), running.get("/healthz").status) == ([], 503)
    edit("c", "2")
    write(".kubedrift.yaml", "sources: [{kustomize: b}, {path: c/all.yaml}]")
    running.event("removed", "a")
    running.event("drifted", "c")
