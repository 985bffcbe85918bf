"""Finds the files that a repository's URL and revision stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.manifest_set import SourceContext

Checkouts = tuple[tuple[str, str], ...]


def parse_checkouts(values: Sequence[str]) -> Checkouts:
    """Reads the values of --checkout into pairs of a URL and a folder."""
    return ()


class GitRef(NamedTuple):
    """A revision as Flux's `spec.ref` gives it. With no field set, it is the default branch."""

    branch: str = ""
    tag: str = ""
    semver: str = ""
    name: str = ""  # A full name, such as refs/tags/v1.
    commit: str = ""
    any: str = ""  # Argo CD's `targetRevision`, which may be any of the above, or HEAD.


class Repositories:
    """Safe to call from many threads. Each repository and revision is fetched once."""

    work_tree: Tree  # The one that holds `path`. With `context.revision`, it has that revision's files.

    def __init__(self, path: str, checkouts: Checkouts, context: SourceContext) -> None:
        raise NotImplementedError

    def git(self, url: str, ref: GitRef) -> Tree:
        raise NotImplementedError

    def checked_out(self, url: str) -> Tree | None:
        """Returns the folder that --checkout gives for a URL of any kind, such as that of an OCI artifact."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """Returns what the user should hear about the repositories that were used."""
        raise NotImplementedError
