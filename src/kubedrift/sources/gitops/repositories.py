"""Finds the files that a repository's URL and revision stand for."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.git import commit_of, run_git, settings_of, work_tree_of
from kubedrift.sources.gitops.git_cache import COMMIT, GitCache
from kubedrift.sources.gitops.git_files import GitFiles, git_files, missing_submodules
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.urls import same_repository, shown_url
from kubedrift.sources.gitops.versions import is_constraint, is_version, newest
from kubedrift.sources.manifest_set import SourceContext

Checkouts = tuple[tuple[str, str], ...]

_TAGS, _BRANCHES = "refs/tags/", "refs/heads/"
_USUAL_BRANCHES = ("main", "master")
# A checkout in CI keeps its token in the work tree's own configuration, under these names.
_ACCESS_SETTINGS = r"^(http|url|credential)\.|^core\.sshcommand$"


def parse_checkouts(values: Sequence[str]) -> Checkouts:
    """Reads the values of --checkout into pairs of a URL and a folder. Both may hold `=`."""
    checkouts: list[tuple[str, str]] = []
    for value in values:
        splits = [(value[: sign.start()], value[sign.end() :]) for sign in re.finditer("(?<=.)=(?=.)", value)]
        if not splits:
            raise KubedriftError(f"--checkout takes URL=DIR, not {shown_url(value)!r}")
        # A shell does not expand a ~ that follows the URL.
        pairs = [(url, os.path.expanduser(folder)) for url, folder in splits]  # noqa: PTH111 (never raises)
        url, folder = next((pair for pair in pairs if os.path.isdir(pair[1])), pairs[-1])  # noqa: PTH112
        if not os.path.isdir(folder):  # noqa: PTH112
            raise KubedriftError(f"--checkout {shown_url(url)}: {folder} is no folder")
        if any(same_repository(url, other) and not Path(folder).samefile(given) for other, given in checkouts):
            raise KubedriftError(f"--checkout gives two folders for {shown_url(url)}")
        checkouts.append((url, folder))
    return tuple(checkouts)


class GitRef(NamedTuple):
    """A revision as Flux's `spec.ref` gives it. With no field set, it is the default branch."""

    branch: str = ""
    tag: str = ""
    semver: str = ""
    name: str = ""  # A full name, such as refs/tags/v1.
    commit: str = ""
    any: str = ""  # Argo CD's `targetRevision`, which may be any of the above, or HEAD.


class _Local:
    """A folder on this machine that stands for a repository."""

    def __init__(self, folder: Path, context: SourceContext) -> None:
        self.folder = folder
        self.is_repository = os.path.lexists(folder / ".git")
        self.branches_used: dict[str, set[str]] = {}  # These are by URL, as it is shown.
        # A revision lacks a folder that is in the work tree without being tracked, such as another checkout.
        if context.revision and (copy := Path(context.local(str(folder)))) != folder and copy.is_dir():
            commit = context.revision.commit if folder == context.revision.work_tree else None
            self.tree = Tree(copy.resolve(), "", commit, folder)
        else:
            self.tree = Tree(folder, "", commit_of(folder, "HEAD") if self.is_repository else None)

    @cached_property
    def _refs(self) -> dict[str, str]:
        """Has each ref's full name, with the ref that it points at if it is symbolic."""
        lines = run_git(self.folder, "for-each-ref", "--format=%(refname) %(symref)").splitlines()
        return dict(line.split(" ", 1) for line in lines)

    @cached_property
    def tags(self) -> list[str]:
        return [name.removeprefix(_TAGS) for name in self._refs if name.startswith(_TAGS)]

    @cached_property
    def branches(self) -> set[str]:
        return set(filter(None, map(_branch_of, self._refs))) - {"HEAD"}

    @cached_property
    def default_branch(self) -> str:
        return _branch_of(self._refs.get("refs/remotes/origin/HEAD", ""))

    def notes(self) -> list[str]:
        """Tells of branches that the one folder cannot all stand for."""
        notes = []
        for url, used in sorted(self.branches_used.items()):
            named = sorted({self.default_branch if branch == "HEAD" else branch for branch in used} - {""})
            where = "the work tree" if self.folder == work_tree_of(".") else os.path.relpath(self.folder)
            if len(named) > 1:
                notes.append(f"sources name the branches {', '.join(named)} of {url}, and all were read from {where}")
            elif named and self.default_branch not in ("", *named) and self._is_on(self.default_branch):
                notes.append(f"branch {named[0]} of {url} was read from {where}, which is on {self.default_branch}")
        return notes

    def _is_on(self, branch: str) -> bool:
        return run_git(self.folder, "branch", "--show-current") == branch


def _branch_of(ref: str) -> str:
    return found[1] if (found := re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", ref)) else ""


class Repositories:
    """Safe to call from many threads. Each repository and revision is fetched once."""

    work_tree: Tree  # The one that holds `path`. With `context.revision`, it has that revision's files.

    def __init__(self, path: str, checkouts: Checkouts, context: SourceContext) -> None:
        folders = [Path(folder).resolve() for _, folder in checkouts]
        root = work_tree_of(path) or _root_without_git(Path(os.path.realpath(path)), folders)
        if not Path(os.path.realpath(path)).is_relative_to(root):
            raise KubedriftError(f"{path} leads outside the repository, through a symbolic link")
        known = {folder: _Local(folder, context) for folder in {root, *folders}}
        self._own = known[root]
        self._locals = list(known.values())
        self._checkouts = [(url, known[folder]) for (url, _), folder in zip(checkouts, folders, strict=True)]
        self._unused = dict.fromkeys(url for url, _ in checkouts)
        self._notes: set[str] = set()
        self._once = Once()
        self._context = context
        self.work_tree = self._own.tree

    def git(self, url: str, ref: GitRef) -> Tree:
        """Returns the files of a revision. For a repository that is on this machine, a branch means its folder."""
        tree = self._once.get((url, ref), lambda: self._find(url.strip(), _in_one_field(ref)))
        for name in self._once.get(tree.root, lambda: list(missing_submodules(tree))):
            self._notes.add(f"the submodule {tree.shown(Path(name))} is not checked out, so its files were not read")
        return tree

    def files(self, tree: Tree) -> GitFiles:
        """Returns what Git has in a tree that `git` gave."""
        return self._once.get(("files", tree.root), lambda: git_files(tree))

    def checked_out(self, url: str) -> Tree | None:
        """Returns the folder that --checkout gives for a URL of any kind, such as that of an OCI artifact."""
        return local.tree if (local := self._checkout(url)) else None

    def is_local(self, url: str) -> bool:
        """Tells whether a URL names the work tree's repository, or one that --checkout gives."""
        return bool(self._checkout(url) or self._remote(url))

    def notes(self) -> list[str]:
        """Returns what the user should hear about the repositories that were used."""
        unused = [f"--checkout {shown_url(url)} was not used: no source has that URL" for url in self._unused]
        return [*sorted(note for local in self._locals for note in local.notes()), *sorted(self._notes), *unused]

    def _checkout(self, url: str) -> _Local | None:
        matches = [(given, local) for given, local in self._checkouts if same_repository(url, given)]
        for given, _ in matches:
            self._unused.pop(given, None)
        return matches[0][1] if matches else None

    @cached_property
    def _settings(self) -> list[tuple[str, str]]:
        return settings_of(self._own.folder, r"^(remote|url)\.") if self._own.is_repository else []

    @cached_property
    def _cache(self) -> GitCache:
        own = self._own
        access = settings_of(own.folder, _ACCESS_SETTINGS, "--local", "--includes") if own.is_repository else []
        return GitCache(self._context, access)

    def _remote(self, url: str) -> str | None:
        """Returns the work tree's own URL for the repository, with which the user is known to have access."""
        remotes = [value for name, value in self._settings if re.fullmatch(r"remote\..+\.(push)?url", name)]
        for remote in [*remotes, str(self._own.folder)]:
            if any(same_repository(one, other) for one in self._spellings(remote) for other in self._spellings(url)):
                return remote
        return None

    def _spellings(self, url: str) -> list[str]:
        """Returns the URL as it is, and as each `insteadOf` setting rewrites it."""
        url = str(self._own.folder / url) if url.startswith(("./", "../")) else url
        rules = ((re.fullmatch(r"url\.(.+)\.(?:push)?insteadof", name), start) for name, start in self._settings)
        return [url, *(rule[1] + url.removeprefix(start) for rule, start in rules if rule and url.startswith(start))]

    def _find(self, url: str, ref: GitRef) -> Tree:
        remote = self._remote(url)
        local = self._checkout(url) or (self._own if remote else None)
        if local is None:
            try:
                return self._fetch(url, ref)
            except KubedriftError as error:
                raise KubedriftError(f"{error}; if you have its files, name them with --checkout URL=DIR") from None
        if not local.is_repository:
            return local.tree
        address = remote or url
        if branch := ref.branch or (ref.any if ref.any and self._is_branch(local, address, ref.any) else ""):
            local.branches_used.setdefault(shown_url(address), set()).add(branch)
            return local.tree
        names, revision = _names(ref, lambda: local.tags)
        for name in [*names, *([revision] if _may_be_commit(ref) else [])]:
            if name.startswith(_BRANCHES) or re.search(r"[~^:]|@\{", name):  # Git would read these as operators.
                continue
            if commit := commit_of(local.folder, name):
                return self._cache.exported(local.folder, commit, f"{shown_url(url)}@{revision}")
        return self._fetch(address, ref)

    def _is_branch(self, local: _Local, url: str, name: str) -> bool:
        """Tells whether a `targetRevision` is a branch. The server is asked about a name that the folder lacks."""
        if name in local.branches or name in _USUAL_BRANCHES:
            return name not in local.tags
        is_pin = is_constraint(name) or bool(COMMIT.fullmatch(name))
        if name in local.tags or (COMMIT.fullmatch(name) and commit_of(local.folder, name)):
            return False
        if is_constraint(name) and not is_version(name) and newest(local.tags, name):
            return False
        try:
            refs = self._cache.refs(url)
        except KubedriftError:
            if not is_pin:
                self._notes.add(f"{name} was taken for a branch of {shown_url(url)}, which could not be asked")
            return not is_pin
        if f"{_TAGS}{name}" in refs or (is_pin and f"{_BRANCHES}{name}" not in refs):
            return False
        if f"{_BRANCHES}{name}" not in refs:
            self._notes.add(f"{shown_url(url)} has no branch or tag {name}; it was taken for a branch not yet pushed")
        return True

    def _fetch(self, url: str, ref: GitRef) -> Tree:
        def tags() -> list[str]:
            return [name.removeprefix(_TAGS) for name in self._cache.refs(url) if name.startswith(_TAGS)]

        names, revision = _names(ref, tags)
        if ref.semver and not names:
            raise KubedriftError(f"{shown_url(url)} has no tag in the range {ref.semver!r}")
        return self._cache.fetched(url, names, revision)


def _root_without_git(path: Path, checkouts: Sequence[Path]) -> Path:
    """Returns the first that holds `path` among the folders of --checkout and the working folder, or else its own."""
    own = path if path.is_dir() else path.parent
    return next((folder for folder in (*checkouts, Path.cwd()) if own.is_relative_to(folder) and folder.name), own)


def _in_one_field(ref: GitRef) -> GitRef:
    """Keeps only the field that decides, by Flux's order of precedence. The default branch becomes HEAD."""
    name = ref.name or (ref.any if ref.any.startswith("refs/") else "")
    if ref.commit and not COMMIT.fullmatch(ref.commit):
        raise KubedriftError(f"{ref.commit!r} is not a commit's hash")
    if ref.commit or re.fullmatch("[0-9a-fA-F]{40}", ref.any):
        return GitRef(commit=ref.commit or ref.any)
    if name:
        return GitRef(branch=name.removeprefix(_BRANCHES)) if name.startswith(_BRANCHES) else GitRef(name=name)
    if ref.semver:
        return GitRef(semver=ref.semver)
    if ref.tag:
        return GitRef(name=f"{_TAGS}{ref.tag}")
    return GitRef(any=ref.any) if ref.any not in ("", "HEAD") else GitRef(branch=ref.branch or "HEAD")


def _may_be_commit(ref: GitRef) -> bool:
    return bool(COMMIT.fullmatch(ref.commit or ref.any))


def _names(ref: GitRef, tags: Callable[[], list[str]]) -> tuple[list[str], str]:
    """Returns the full names of the refs that may be meant, best first, and the revision's name for people."""
    if ref.commit:
        return [], ref.commit
    if ref.name:
        return [ref.name], ref.name.removeprefix(_TAGS)
    if ref.branch:
        return ["HEAD" if ref.branch == "HEAD" else f"{_BRANCHES}{ref.branch}"], ref.branch
    # Argo CD takes a plain version for the name of a tag, and not for a range.
    is_range = ref.semver or (is_constraint(ref.any) and not is_version(ref.any))
    if is_range and (tag := newest(tags(), ref.semver or ref.any)):
        return [f"{_TAGS}{tag}"], tag
    return [f"{_TAGS}{ref.any}", f"{_BRANCHES}{ref.any}"] if ref.any else [], ref.semver or ref.any
