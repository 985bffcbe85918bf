"""Downloads the remote files and bases that a kustomization names, so that they are checked like local ones."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs

from kubedrift.errors import KubedriftError
from kubedrift.manifests.fetch import FetchError, fetch
from kubedrift.sources.gitops.git_cache import GitCache
from kubedrift.sources.gitops.repositories import GitRef, Repositories
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.urls import shown_url
from kubedrift.sources.manifest_set import SourceContext

_SERVER = re.compile(r"(?i)(?:git::)?([a-z+]+://[^/]*/|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])(.*)")
# The first of these that matches splits a path into the repository and the folder in it.
_MARKED_SPLITS = (r"(.*?_git/[^/]*)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(/.*|)")
_DEFAULT_SPLIT = r"([^/]*/?[^/]*)(.*)"


class RemoteName(NamedTuple):
    """A URL, read as kustomize reads the name of a remote base."""

    repository: str
    ref: str
    path: str
    may_be_base: bool = True
    may_be_file: bool = False


def remote_name(url: str) -> RemoteName | None:
    """Splits a name in a kustomization into its parts. Returns None if it is a local path."""
    address, _, query = url.partition("?")
    if not (match := _SERVER.fullmatch(address)):
        return None
    split = next(filter(None, (re.fullmatch(split, match[2]) for split in (*_MARKED_SPLITS, _DEFAULT_SPLIT))))
    server = re.sub(r"(?i)^github\.com[/:]", "https://github.com/", match[1])
    parameters = parse_qs(query)
    ref = (parameters.get("ref") or parameters.get("version") or [""])[0]
    is_file = is_http(url) and address.endswith((".yaml", ".yml", ".json"))
    may_be_file = is_file or (is_http(url) and split.re.pattern == _DEFAULT_SPLIT)
    repository = (server if "://" in server else f"{server[:-1]}:") + split[1]
    return RemoteName(repository, ref, split[2].lstrip("/"), not is_file, may_be_file)


def is_http(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


class Remotes:
    """Safe to call from many threads. Each URL is downloaded once."""

    def __init__(self, context: SourceContext, repositories: Repositories | None) -> None:
        self._repositories = repositories
        self._cache = GitCache(context)
        self._once = context.once

    def file(self, url: str) -> bytes:
        try:
            return self._once.get(("download", url), lambda: fetch(url))
        except FetchError as error:
            raise KubedriftError(f"{shown_url(url)} cannot be downloaded: {error}") from None

    def repository(self, name: RemoteName) -> Tree:
        ref = name.ref or "HEAD"
        if self._repositories and self._repositories.is_local(name.repository):
            is_partial = ref.startswith(("tags/", "heads/", "pull/"))
            return self._repositories.git(name.repository, GitRef(any=f"refs/{ref}" if is_partial else ref))
        is_commit = re.fullmatch("[0-9a-f]{40}", ref)
        names = [] if is_commit else [start + ref for start in ("", "refs/", "refs/tags/", "refs/heads/")]
        return self._cache.fetched(name.repository, names, ref)
