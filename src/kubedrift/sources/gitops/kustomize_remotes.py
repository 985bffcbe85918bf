"""Downloads the remote files and bases that a kustomization names, so that they are checked like local ones."""

import re
from pathlib import Path
from urllib.parse import parse_qs

from kubedrift.errors import KubedriftError
from kubedrift.manifests.fetch import FetchError, fetch
from kubedrift.sources.gitops.git_cache import GitCache
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.gitops.urls import shown_url
from kubedrift.sources.manifest_set import SourceContext

_SERVER = re.compile(
    r"(?i)(?:git::)?(?P<server>[a-z+]+://[^/]*/|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])(?P<path>.*)"
)
# The first of these that matches splits a path into the repository and the folder in it.
_REPOSITORY_ENDS = (r"(.*?_git/[^/]*)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(/.*|)", r"([^/]+/[^/]+)(.*)")


def is_remote(name: str) -> bool:
    return _SERVER.match(name) is not None


def is_http(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


class Remotes:
    """Safe to call from many threads. Each URL is downloaded once."""

    def __init__(self, context: SourceContext) -> None:
        self._cache = GitCache(context)
        self._once = context.once

    def file(self, url: str) -> bytes:
        try:
            return self._once.get(("download", url), lambda: fetch(url))
        except FetchError as error:
            raise KubedriftError(f"{shown_url(url)} cannot be downloaded: {error}") from None

    def resource(self, url: str) -> bytes | tuple[Tree, Path]:
        """Returns a file's content, or a folder of a Git repository. Like kustomize, it tries the file first."""
        address, _, query = url.partition("?")
        match = _SERVER.match(address)
        is_file_name = address.endswith((".yaml", ".yml", ".json"))
        split = match and next(filter(None, (re.fullmatch(end, match["path"]) for end in _REPOSITORY_ENDS)), None)
        if is_http(url) and (is_file_name or not split or split.re.pattern == _REPOSITORY_ENDS[-1]):
            try:
                return self.file(url)
            except KubedriftError:
                if is_file_name or not split:
                    raise
        if not (match and split):
            raise KubedriftError(f"{shown_url(url)} names no Git repository")
        server = re.sub(r"(?i)^github\.com[/:]", "https://github.com/", match["server"])
        server = server if "://" in server else f"{server[:-1]}:"
        parameters = parse_qs(query)
        ref = (parameters.get("ref") or parameters.get("version") or ["HEAD"])[0]
        names = (
            [] if re.fullmatch("[0-9a-f]{40}", ref) else [ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}"]
        )
        tree = self._cache.fetched(server + split[1], names, ref)
        return tree, tree.path(split[2].lstrip("/"))
