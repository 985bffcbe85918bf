"""--flux against a cluster: variables from it, literal text, prune, and apply."""

import json

import pytest

from tests.gitops.flux_staging import FLUX, Layout, Sops, reading
from tests.gitops.staging import KUSTOMIZE


@pytest.fixture
def flux(repository, namespace):
    return Layout(repository, namespace)


@pytest.fixture
def diff(in_process):
    return lambda *flags, **login: in_process("diff", *FLUX, "-o", "json", *flags, **login)


def differing(done):
    assert done.returncode != 2, done.output
    return {item["name"]: item for item in done.report["objects"] if item["status"] != "unchanged"}


def test_text_that_is_left_after_substitution_is_literal_and_only_fluxs_marks_count(flux, controllers, diff):
    once, other = flux.config_map("once", a="new"), flux.config_map("other", a="new")
    once["metadata"]["annotations"] = {f"{KUSTOMIZE}/ssa": "IfNotPresent"}
    other["metadata"]["annotations"] = {"kapp.k14s.io/noop": ""}
    apps = flux.add(
        "apps", flux.config_map("run", a="echo $${HOME}"), once, other, postBuild=reading(A="b"), suspend=True
    )
    controllers.kustomization("flux-system", *flux.bootstrap(), apps)
    old = {"data": {"a": "old"}}
    controllers.kustomization("apps", flux.config_map("run", a="echo /root"), once | old, other | old)
    done = diff()
    assert {name: item["changes"][0]["desired"] for name, item in differing(done).items()} == {
        "run": "echo ${HOME}",
        "other": "new",
    }
    assert any("apps: it is suspended" in note for note in done.report["notes"])


def test_the_clusters_root_counts_and_the_work_tree_outranks_the_cluster(flux, controllers, diff):
    root = flux.kustomization("flux-system", "cluster", postBuild=reading("known", "outside"))
    controllers.write([root, flux.source("flux-system"), flux.config_map("outside", B="b")], "flux-operator", "create")
    deployed = flux.config_map("known", A="old"), flux.config_map("web", a="old b"), flux.config_map("gone")
    controllers.kustomization("flux-system", *deployed)
    flux.write("cluster/all.yaml", flux.config_map("known", A="new"), flux.config_map("web", a="${A} ${B}"))
    found = differing(diff("--prune"))
    assert {name: item["status"] for name, item in found.items()} == {
        "known": "changed",
        "web": "changed",
        "gone": "prune",
    }
    assert [change["desired"] for change in found["web"]["changes"]] == ["new b"]


def test_a_field_with_an_unknown_variable_is_neither_compared_nor_written(
    flux, controllers, kubectl, in_process, monkeypatch
):
    flux.write("cluster/secret.yaml", flux.secret("secret", OLD="made-up-kiwi", NEW="made-up-dodo"))
    Sops(flux.repository.root, monkeypatch).encrypt("cluster/secret.yaml")
    web = flux.config_map("web", known="${OLD}", unknown="is ${NEW}", plain="new")
    apps = flux.add("apps", web, postBuild=reading("secret"))
    root = flux.bootstrap(decryption={"provider": "sops"})
    controllers.kustomization("flux-system", *root, apps, flux.secret("secret", OLD="made-up-kiwi"))
    controllers.kustomization("apps", flux.config_map("web", known="stale", unknown="is made-up-moa", plain="old"))
    done = in_process("diff", *FLUX, "-o", "json")
    found = differing(done)["web"]
    assert [change["path"] for change in found["changes"]] == ["data.known", "data.plain"]
    assert not found["verified"]
    assert "data.unknown is not compared" in " ".join(found["notes"])
    assert "the cluster's values of it are used" in " ".join(done.report["notes"])
    applied = in_process("apply", *FLUX, "--yes")
    assert not [word for word in ("kiwi", "moa") if word in done.output + applied.output]
    stored = json.loads(kubectl("get", "configmap", "web", "-o", "json"))["data"]
    assert stored == {"known": "made-up-kiwi", "unknown": "is made-up-moa", "plain": "new"}, applied.output


def test_prune_follows_inventories_and_says_what_flux_would_do(flux, controllers, diff):
    moved, shared = flux.config_map("moved"), flux.config_map("shared")
    stays = flux.add("stays", shared, prune=False)
    takes = flux.add("takes", shared, moved)
    flux.add("new", flux.config_map("fresh"))
    left, orphans = flux.kustomization("left"), flux.kustomization("orphans", deletionPolicy="Orphan")
    controllers.kustomization("flux-system", *flux.bootstrap(), stays, takes, left, orphans)
    controllers.kustomization("stays", flux.config_map("unpruned"), shared)
    controllers.kustomization("takes", shared, flux.config_map("retired"))
    controllers.kustomization("left", moved, flux.kustomization("inner"))
    controllers.kustomization("inner", flux.config_map("deep"))
    controllers.kustomization("orphans", flux.config_map("kept"))
    found = differing(diff("--prune"))
    notes = {name: " ".join(item["notes"]) for name, item in found.items() if item["status"] == "prune"}
    assert set(notes) == {"unpruned", "retired", "left", "inner", "deep", "orphans"}
    assert set(found) - set(notes) == {"new", "fresh", "moved"}
    assert "Flux does not delete it" in notes["unpruned"]
    assert "Flux deletes it when it reconciles" in notes["retired"]
    assert f"Flux deletes it when Kustomization {flux.namespace}/inner is deleted" in notes["deep"]


def test_after_apply_the_diff_is_clean_and_flux_can_change_and_remove_fields(
    flux, controllers, kubectl, in_process, diff
):
    apps = flux.add("apps", flux.config_map("web", a="${A}", b="added"), postBuild=reading(A="git"))
    controllers.kustomization("flux-system", *flux.bootstrap(), apps)
    controllers.kustomization("apps", flux.config_map("web", a="git"))
    kubectl("patch", "configmap", "web", "-p", '{"data": {"a": "hand", "c": "hand"}}')
    applied = in_process("apply", *FLUX, "--yes", "--allow-data-loss")
    assert applied.returncode == 0, applied.output
    assert differing(diff()) == {}
    controllers.kustomization("apps", flux.config_map("web", a="git", b="added"))
    controllers.kustomization("apps", flux.config_map("web", a="next"))
    assert json.loads(kubectl("get", "configmap", "web", "-o", "json"))["data"] == {"a": "next"}


def test_a_live_value_stays_masked_when_the_change_stops_using_its_secret(flux, controllers, diff):
    secrets = [flux.secret(f"{name}-secret", WORD=f"made-up-{name}") for name in ("yak", "emu")]
    controllers.write(secrets, "vault", "create")
    old = [flux.kustomization(name, postBuild=reading(f"{word}-secret")) for name, word in (("a", "yak"), ("b", "emu"))]
    controllers.kustomization("flux-system", *flux.bootstrap(), *old)
    controllers.kustomization("a", flux.config_map("stays", word="is made-up-yak"))
    controllers.kustomization("b", flux.config_map("leaves", word="is made-up-emu"))
    flux.add("a", flux.config_map("stays", word="none"))
    done = diff("--prune")
    assert set(differing(done)) == {"a", "b", "stays", "leaves"}
    assert "made-up" not in done.output
