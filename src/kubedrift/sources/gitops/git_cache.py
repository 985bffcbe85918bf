"""Keeps the files of Git commits on disk between runs, and fetches the commits of other repositories."""

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from kubedrift.cluster.cache import cache_root
from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.git import GitError, commit_of, export, run_git
from kubedrift.sources.gitops.git_files import missing_submodules
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.urls import is_on_network, shown_url
from kubedrift.sources.manifest_set import SourceContext

COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_LIST_SECONDS = 60
_KEEP_SECONDS = 30 * 24 * 3600
_TRANSPORTS = "https:http:ssh:git"

Settings = Sequence[tuple[str, str]]


class GitCache:
    """Safe to use from many threads and processes, since a commit's folder appears whole and then never changes."""

    def __init__(self, context: SourceContext, settings: Settings = ()) -> None:
        """`settings` are added to the user's Git configuration when a server is contacted."""
        self._root = cache_root(context.cluster.cache_dir)
        self._once = context.once
        self._settings = tuple(settings)

    def exported(self, repository: Path, commit: str, label: str) -> Tree:
        """Returns the files of a commit that a local repository has."""
        # The commit's folder has the files of only those submodules that are checked out.
        origin = f"{repository} {sorted(missing_submodules(Tree(repository)))}"
        folder = self._kept(origin, commit, lambda into: export(repository, commit, into))
        return Tree(folder, label, commit)

    def refs(self, url: str) -> dict[str, str]:
        """Returns the commit of each ref on a server, by its full name."""

        def ask() -> dict[str, str]:
            with self._connected(url) as (_, git):
                listed = dict(line.split("\t")[::-1] for line in git("ls-remote", "--", url).splitlines())
            # An annotated tag is listed a second time with this suffix, and that line has its commit.
            return {name: listed.get(f"{name}^{{}}", found) for name, found in listed.items() if "^" not in name}

        return self._once.get(("git refs", url, self._settings), ask)

    def fetched(self, url: str, names: Sequence[str], revision: str) -> Tree:
        """Returns the files of the first of these refs that a server has, or else of `revision` if it is a commit."""
        label = f"{shown_url(url)}@{revision}"
        refs = self.refs(url) if names else {}
        name = next((name for name in names if name in refs), "")
        if not name and not COMMIT.fullmatch(revision):
            raise KubedriftError(f"{shown_url(url)} has no revision {revision!r}")
        commit = refs.get(name, revision.lower())

        def fetch(into: Path) -> None:
            with self._connected(url) as (repository, git):
                try:
                    git("fetch", "--quiet", "--no-tags", "--depth=1", "--", url, name or commit)
                except GitError:
                    # A short commit cannot be asked for by name, and some servers give no shallow history.
                    wanted = [name] if name else ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
                    git("fetch", "--quiet", "--no-tags", "--", url, *wanted)
                if not (found := commit_of(repository, commit)):
                    raise KubedriftError(f"{shown_url(url)} has no commit {commit}")
                export(repository, found, into)

        return Tree(self._kept(url, commit, fetch), label, commit)

    @contextlib.contextmanager
    def _connected(self, url: str) -> Iterator[tuple[Path, Callable[..., str]]]:
        """Yields an empty repository, and a function that runs Git in it with access to the URL's server."""
        if not is_on_network(url) or not url.isprintable() or ".." in re.split("[/:]", unquote(url)):
            raise KubedriftError(f"{shown_url(url)} is not fetched, since it is no https, http, ssh or git URL")
        first = int(count) if (count := os.environ.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
        # Settings may hold a token, which other users could read on a command line.
        variables = {"GIT_CONFIG_COUNT": str(first + len(self._settings)), "GIT_ALLOW_PROTOCOL": _TRANSPORTS}
        for index, (name, value) in enumerate(self._settings, first):
            variables |= {f"GIT_CONFIG_KEY_{index}": name, f"GIT_CONFIG_VALUE_{index}": value}
        with tempfile.TemporaryDirectory(prefix="kubedrift-") as temporary:
            repository = Path(temporary)

            def git(*arguments: str) -> str:
                seconds = _LIST_SECONDS if arguments[0] == "ls-remote" else None
                return run_git(repository, *arguments, variables=variables, seconds=seconds)

            try:
                git("init", "--quiet", "--bare", "--template=")
                if not is_on_network(git("ls-remote", "--get-url", "--", url)):
                    # The user's own `insteadOf` setting names a local mirror of this server.
                    variables["GIT_ALLOW_PROTOCOL"] += ":file"
                yield repository, git
            except GitError as error:
                raise KubedriftError(f"{shown_url(url)} cannot be fetched: {error}") from None

    def _kept(self, origin: str, commit: str, write: Callable[[Path], None]) -> Path:
        """Returns the folder of a commit's files, and has `write` fill it if it is not there yet."""
        parent = Path(os.path.realpath(self._root / "git"))
        folder = parent / f"{sha256(os.fsencode(origin)).hexdigest()[:16]}-{commit}"

        def keep() -> Path:
            try:
                if not folder.is_dir():
                    for private in (self._root, parent):
                        private.mkdir(mode=0o700, parents=True, exist_ok=True)
                    _remove_unused(parent)
                    _create(folder, write)
            except OSError as error:
                advice = "name another folder in KUBECACHEDIR"
                raise KubedriftError(f"the cache in {parent} cannot be written: {error.strerror}; {advice}") from None
            with contextlib.suppress(OSError):  # A read-only cache can still be used.
                os.utime(folder)
            return folder

        return self._once.get(("git files", folder), keep)


def _create(folder: Path, write: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        (files := Path(temporary, "files")).mkdir(mode=0o700)
        write(files)
        try:
            files.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another run wrote the same commit first.
                raise


def _remove_unused(parent: Path) -> None:
    """Removes the commits that no run has used lately. Each is moved first, so that none is ever seen in part."""
    for folder in list(parent.iterdir()):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEEP_SECONDS:
                shutil.rmtree(folder.rename(folder.with_name(f"unused-{folder.name}")))
