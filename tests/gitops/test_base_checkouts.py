"""--base in shallow and detached checkouts, and after a change to a link or to the configured sources."""

import pytest

from tests.diff.samples import config_map
from tests.gitops.test_base import found


@pytest.mark.parametrize("flag", ["-f", "-k", "--flux"])
def test_a_link_that_the_change_points_elsewhere(repository, offline, flag):
    for version in ("v1", "v2"):
        repository.write(f"{version}/app/a.yaml", config_map("a", {"key": version}))
        if flag == "-k":
            repository.write(f"{version}/app/kustomization.yaml", {"resources": ["a.yaml"]})
    (link := repository.root / "current").symlink_to("v1")
    repository.commit()
    link.unlink()
    link.symlink_to("v2")
    assert found(offline("diff", flag, "current/app", "--base=main", "-o", "json")) == {("a", "data.key"): True}


@pytest.mark.parametrize("key", ["path", "kustomize", "flux"])
def test_configured_sources_that_the_change_moves_or_deletes(repository, offline, monkeypatch, key):
    for name in ("moved", "deleted", "unlisted"):
        repository.write(f"{name}/a.yaml", config_map(name))
        if key == "kustomize":
            repository.write(f"{name}/kustomization.yaml", {"resources": ["a.yaml"]})
    repository.write(".kubedrift.yaml", {"sources": [{key: name} for name in ("moved", "deleted", "unlisted")]})
    repository.commit()
    repository.git("mv", "moved", "new")
    repository.git("rm", "-r", "deleted")
    repository.write(".kubedrift.yaml", {"sources": [{key: "new"}]})
    monkeypatch.chdir("new")
    done = offline("diff", "--base=main", "-o", "json")
    assert (done.returncode, found(done)) == (1, {("deleted", "prune"): True})
    assert "this change edits" in done.stderr


def test_a_deleted_source_is_pruned(repository, kubectl, in_process):
    for name in ("a", "b"):
        kubectl("apply", "-f", repository.write(f"{name}.yaml", config_map(name)))
    repository.write(".kubedrift.yaml", {"sources": [{"path": "a.yaml"}, {"path": "b.yaml"}]})
    repository.commit()
    repository.git("rm", "b.yaml")
    repository.write(".kubedrift.yaml", {"sources": [{"path": "a.yaml"}]})
    assert found(in_process("diff", "--base=main", "--prune", "-o", "json")) == {("b", "prune"): True}


def test_checkouts_as_ci_makes_them(repository, offline, tmp_path_factory, monkeypatch):
    repository.write("a.yaml", config_map("a"))
    repository.commit()
    repository.git("switch", "--create", "proposal")
    repository.write("a.yaml", config_map("a", {"key": "proposed"}))
    repository.commit()

    def diff(depth, base):
        clone = tmp_path_factory.mktemp("clone")
        repository.git("clone", f"--depth={depth}", "--no-single-branch", repository.root.as_uri(), clone)
        repository.git("-C", clone, "switch", "--detach")
        monkeypatch.chdir(clone)
        return offline("diff", "-f", "a.yaml", "--base", base, "-o", "json")

    assert "this clone is shallow" in diff(1, "HEAD^").stderr
    assert "did you mean origin/main?" in diff(1, "main").stderr
    for done in (diff(1, "origin/main"), diff(2, "HEAD^")):
        assert (found(done), done.report["notes"]) == ({("a", "data.key"): True}, [])


def test_a_base_that_is_ahead_is_pointed_out(repository, offline):
    repository.write("a.yaml", config_map("a"))
    first = repository.commit()
    repository.write("a.yaml", config_map("a", {"key": "later"}))
    repository.commit()
    assert "HEAD lacks" not in offline("diff", "-f", "a.yaml", "--base", first).stderr
    repository.git("switch", "--detach", first)
    assert "main has commits that HEAD lacks" in offline("diff", "-f", "a.yaml", "--base=main").stderr
