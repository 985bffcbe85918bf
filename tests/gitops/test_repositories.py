"""Which files a repository's URL and revision stand for."""

import os
from pathlib import Path

import pytest

from kubedrift.concurrency import parallel_map
from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.git import commit_of, export, work_tree_of
from kubedrift.sources.gitops.repositories import GitRef, Repositories, parse_checkouts
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.urls import same_repository
from kubedrift.sources.manifest_set import Revision
from tests.gitops.git_servers import new_context, serving
from tests.gitops.staging import URL, Repository


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KUBECACHEDIR", str(folder := tmp_path_factory.mktemp("cache")))
    return folder / "kubedrift" / "git"


def release(repository, *versions):
    """Commits and tags each version, and then commits `head`. Returns the versions' commits."""
    commits = []
    for version in versions:
        repository.write("version", version)
        commits.append(repository.commit())
        repository.git("tag", "--annotate", "--message=release", version)
    repository.write("version", "head")
    repository.commit()
    return commits


@pytest.fixture
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as server:
        server.repository = Repository(server.root / "shop" / "apps", url=None)
        server.commits = release(server.repository, "v1.0.0", "v1.1.0", "stable")
        server.apps = f"{server.url}/shop/apps"
        yield server


def repositories(*checkouts, path="."):
    return Repositories(path, parse_checkouts(checkouts), new_context())


def version(found, url, **ref):
    return (found.git(url, GitRef(**ref)).root / "version").read_text()


@pytest.mark.parametrize(
    "spellings",
    [
        (
            URL,
            "https://user:word@GIT.example.com:443/Shop/fleet/",
            "ssh://git@git.example.com:22/shop/fleet.git/",
            "ssh://git@git.example.com:2222/shop/fleet",
            "git@git.example.com:shop/fleet.git",
            "git.example.com:/shop/fleet",
            "https://git.example.com/scm/shop/fleet.git",
        ),
        (
            "https://org@dev.azure.com/org/My%20Shop/_git/fleet",
            "git@ssh.dev.azure.com:v3/org/My%20Shop/fleet",
            "https://org.visualstudio.com/DefaultCollection/My%20Shop/_git/fleet",
        ),
        ("https://github.com/shop/fleet", "ssh://git@ssh.github.com:443/shop/fleet.git"),
        ("/srv/git/fleet.git", "file:///srv/git/fleet/"),
    ],
)
def test_spellings_of_one_repository(spellings):
    assert [url for url in spellings if not same_repository(spellings[0], url)] == []


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example.com/shop/fleet-two",
        "https://git.example.com/other/fleet",
        "https://git.example.org/shop/fleet",
        "https://git.example.com:8443/shop/fleet",
        "https://git.example.com@other.example.com/shop/fleet",
        "oci://git.example.com/shop/fleet",
    ],
)
def test_other_repositories(url):
    assert not same_repository(URL, url)


def test_a_branch_of_any_remote_means_the_work_tree_even_with_no_commit(repository):
    repository.git("remote", "add", "upstream", "team:fleet")
    repository.git("config", "url.ssh://git@git.example.com/team/.insteadOf", "team:")
    found = repositories(path="clusters/missing")
    assert found.work_tree == Tree(repository.root)
    for ref in (
        GitRef(),
        GitRef(branch="main"),
        GitRef(any="HEAD"),
        GitRef(any="main"),
        GitRef(name="refs/heads/main"),
    ):
        assert found.git("git@git.example.com:shop/fleet", ref) == found.work_tree
    assert found.git("https://git.example.com/team/fleet.git", GitRef()) == found.work_tree
    assert found.notes() == []


def test_a_linked_work_tree_is_its_own_root(repository, tmp_path_factory):
    repository.commit()
    repository.git("worktree", "add", "--detach", linked := tmp_path_factory.mktemp("linked"))
    assert repositories(path=str(linked)).git(URL, GitRef(branch="main")).root == linked


def test_the_variables_of_a_git_hook_do_not_move_the_root(repository, monkeypatch):
    repository.write("apps/a.yaml", "")
    monkeypatch.setenv("GIT_DIR", str(repository.root / ".git"))
    assert work_tree_of("apps") == repository.root


def test_a_repositorys_own_files_do_not_move_the_root(repository, tmp_path_factory):
    outside = Repository(tmp_path_factory.mktemp("outside")).root
    repository.git("init", "--bare", "clusters")
    repository.write("clusters/config", f"[core]\nrepositoryformatversion = 0\nworktree = {repository.root.parent}\n")
    assert repositories(path="clusters").work_tree.root == repository.root
    Path("link").symlink_to(outside)
    with pytest.raises(KubedriftError, match="link leads outside the repository"):
        repositories(path="link")
    assert work_tree_of(os.path.relpath(outside)) == outside


def test_outside_git_the_working_folder_is_the_root(tmp_path, monkeypatch):
    (tmp_path / "clusters").mkdir()
    monkeypatch.chdir(tmp_path)
    found = repositories(f"{URL}=.", path="clusters")
    assert found.git(URL, GitRef(tag="v1")) == found.work_tree == Tree(tmp_path)


def test_pinned_revisions_are_read_from_the_local_repository(repository):
    first, *_ = release(repository, "v1.0.0", "v1.1.0", "v2.0.0")
    repository.write("version", "edited")
    found = repositories()
    assert version(found, URL, branch="main") == "edited"
    for ref in ({"tag": "v1.0.0"}, {"name": "refs/tags/v1.0.0"}, {"any": "v1.0.0"}, {"any": first[:8]}):
        assert version(found, URL, **ref) == "v1.0.0"
    assert version(found, URL, commit=first, branch="main", tag="v2.0.0") == "v1.0.0"
    assert version(found, URL, semver="<2", tag="v1.0.0") == version(found, URL, any="1.*") == "v1.1.0"
    tree = found.git(URL, GitRef(tag="v1.0.0"))
    assert (tree.commit, tree.shown(tree.path("version"))) == (first, f"{URL}@v1.0.0//version")


def test_branches_that_the_work_tree_cannot_stand_for_are_noted(repository):
    repository.commit()
    repository.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repository.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    found = repositories()
    found.git(URL, GitRef(branch="production"))
    assert found.notes() == [f"branch production of {URL} was read from the work tree, which is on main"]
    found.git(URL, GitRef())
    assert found.notes() == [
        f"sources name the branches main, production of {URL}, and all were read from the work tree"
    ]


def test_with_a_base_revision_its_files_have_the_work_trees_names(repository, tmp_path_factory):
    repository.write("vendor/version", "old")
    export(repository.root, commit := repository.commit(), copy := tmp_path_factory.mktemp("base"))
    context = new_context()._replace(revision=Revision(repository.root, commit, copy))
    found = Repositories("vendor", parse_checkouts(["oci://registry.example.com/a=vendor"]), context)
    assert (found.git(URL, GitRef()).root, found.work_tree.commit) == (copy, commit)
    tree = found.checked_out("oci://registry.example.com/a")
    assert (tree.root, tree.shown(tree.path("version"))) == (copy / "vendor", "vendor/version")


def test_a_checkout_that_the_base_revision_lacks_is_used_as_it_is(repository, tmp_path_factory):
    revision = Revision(repository.root, repository.commit(), tmp_path_factory.mktemp("base"))
    release(Repository(repository.root / "other"))
    url = "https://git.example.com/shop/other"
    assert version(Repositories(".", ((url, "other"),), new_context()._replace(revision=revision)), url) == "head"


def test_a_submodule_that_is_not_checked_out_is_noted(repository):
    repository.write(".gitmodules", '[submodule "a"]\n\tpath = empty\n[submodule "b"]\n\tpath = full\n')
    repository.write("full/file", "")
    Path("empty").mkdir()
    found = repositories()
    found.git(URL, GitRef())
    assert found.notes() == ["the submodule empty is not checked out, so its files were not read"]


def test_checkouts(repository, tmp_path_factory):
    other = Repository(tmp_path_factory.mktemp("a=b"), url=None)
    release(other, "v1")
    url = "https://git.example.com/x?token=word"
    found = repositories(f"{url}={other.root}", "oci://user:word@registry.example.com/unused=.")
    assert (version(found, "git@git.example.com:x.git"), version(found, url, tag="v1")) == ("head", "v1")
    assert found.notes() == ["--checkout oci://registry.example.com/unused was not used: no source has that URL"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([URL], "takes URL=DIR"),
        ([f"{URL}=missing"], "missing is no folder"),
        ([f"{URL}=.", f"{URL}/=.."], "two folders"),
    ],
)
def test_wrong_checkouts(repository, values, message):
    with pytest.raises(KubedriftError, match=message):
        parse_checkouts(values)


def test_another_repository_is_fetched_at_any_revision(repository, server, cache):
    found = repositories()
    assert version(found, server.apps) == version(found, server.apps, any="main") == "head"
    assert version(found, server.apps, semver="^1") == version(found, server.apps, any="v1.1.0") == "v1.1.0"
    assert version(found, server.apps, commit=server.commits[0]) == "v1.0.0"
    assert version(found, server.apps, any=server.commits[2][:9]) == "stable"
    assert {path.stat().st_mode & 0o777 for path in (cache, *cache.iterdir())} == {0o700}
    for ref, message in ({"tag": "v9"}, "has no revision 'v9'"), ({"semver": "9.x"}, "has no tag in the range"):
        with pytest.raises(KubedriftError, match=message):
            version(found, server.apps, **ref)


def test_runs_share_the_cache_and_see_a_branch_move(repository, server, cache):
    assert set(parallel_map(lambda _: version(repositories(), server.apps), range(3), 3)) == {"head"}
    (old,) = cache.iterdir()
    os.utime(old, (0, 0))
    server.repository.write("version", "moved")
    commit = server.repository.commit()
    assert version(repositories(), server.apps) == "moved"
    assert len(list(cache.iterdir())) == 1
    server.paths.clear()
    assert (version(repositories(), server.apps, commit=commit), server.paths) == ("moved", [])


def test_a_shallow_detached_checkout_fetches_tags_with_its_own_token(repository, server):
    server.repository.git("branch", "production")
    server.authorization = "Bearer word"
    repository.git("remote", "set-url", "origin", server.apps)
    repository.git("config", f"http.{server.url}/.extraHeader", "Authorization: Bearer word")
    repository.git("fetch", "--depth=1", "--no-tags", "origin", "HEAD")
    repository.git("checkout", "FETCH_HEAD")
    repository.write("version", "edited")
    found = repositories()
    seen = {name: version(found, "git@127.0.0.1:shop/apps", any=name) for name in ("production", "stable", "1.0.x")}
    assert seen == {"production": "edited", "stable": "stable", "1.0.x": "v1.0.0"}
    assert repository.git("for-each-ref") == ""


@pytest.mark.parametrize("login", ["", "user:hunter2@"])
def test_a_refusal_neither_prompts_nor_shows_the_password(repository, server, login):
    server.authorization = "Bearer word"
    with pytest.raises(KubedriftError, match=f"^{server.apps} cannot be fetched: .*--checkout") as raised:
        version(repositories(), server.apps.replace("//", f"//{login}"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("url", ["{}", "file://{}", "ext::true {}", "--upload-pack=true:{}", "ssh://-oBatchMode=yes{}"])
def test_only_network_urls_are_fetched(repository, server, url):
    with pytest.raises(KubedriftError, match="is not fetched"):
        version(repositories(), url.format(server.repository.root))


def test_the_users_own_mirror_may_be_local(repository, server):
    repository.git("config", "--global", f"url.{server.root}/.insteadOf", f"{server.url}/")
    assert (version(repositories(), server.apps), server.paths) == ("head", [])


def test_an_export_has_the_files_as_they_are_stored(repository, tmp_path_factory):
    repository.write(".gitattributes", "ignored export-ignore\nsubst export-subst eol=crlf\n")
    files = {"ignored": "a\n", "subst": "$Format:%H$\n", "deep/é\tx": ""}
    for name, text in files.items():
        repository.write(name, text)
    Path("link").symlink_to("../outside")
    module = Repository(repository.root / "module")
    module.write("file", "old")
    module.commit()
    commit = repository.commit()
    module.write("file", "new")
    module.commit()
    export(repository.root, commit, into := tmp_path_factory.mktemp("export"))
    assert {name: (into / name).read_bytes().decode() for name in files} == files
    assert ((into / "link").readlink(), (into / "module/file").read_text()) == (Path("../outside"), "old")
    assert [commit_of(repository.root, name) for name in ("main", "none", "--all")] == [commit, None, None]


@pytest.mark.parametrize("path", ["..", "out/x", "loop/../out/x", "loop", ".git/config", "git/config", "/", "a\0"])
def test_no_path_leads_out_of_a_tree(repository, path):
    for name, target in {"out": "..", "loop": "loop", "git": ".git"}.items():
        Path(name).symlink_to(target)
    with pytest.raises(KubedriftError, match=r"outside|loop|null"):
        Tree(repository.root).path(path)


def test_a_trees_files_are_in_the_order_of_a_walk(repository):
    for name in ("b/c", "a", "b.yaml", "B"):
        repository.write(name, "")
    Path("file-link").symlink_to("a")
    Path("folder-link").symlink_to("b")
    tree = Tree(repository.root)
    assert list(map(tree.shown, tree.files(tree.root, recursive=True))) == ["B", "a", "b/c", "b.yaml", "file-link"]


def test_a_branch_that_the_server_lacks_is_noted(repository, server):
    repository.git("remote", "set-url", "origin", server.apps)
    repository.write("version", "edited")
    found = repositories()
    assert version(found, server.apps, any="mian") == "edited"
    assert found.notes() == [f"{server.apps} has no branch or tag mian; it was taken for a branch not yet pushed"]
