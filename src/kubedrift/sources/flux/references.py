"""Looks up the objects that Kustomizations and HelmReleases refer to. The work tree's outrank the cluster's."""

from collections.abc import Mapping
from typing import NamedTuple

from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object
from kubedrift.sources.gitops.tree import Tree


class Data(NamedTuple):
    """The keys of a ConfigMap or a Secret, decoded and decrypted."""

    values: Mapping[str, str]
    secret_keys: frozenset[str] = frozenset()  # All of a Secret's, and those of a ConfigMap that came from one.
    unknown: str = ""  # Why values are missing: the user has no key, or may not read the object.
    unknown_keys: frozenset[str] | None = frozenset()  # The keys whose values are missing. None if even they are.
    manifest: Manifest | None = None  # Set if the work tree has the object.


class References:
    """Safe to call from many threads."""

    def source(self, kind: str, namespace: str, name: str) -> Object:
        """Returns a GitRepository, OCIRepository, HelmRepository, HelmChart or Bucket, or raises KubedriftError."""
        raise NotImplementedError

    def tree(self, source: Object) -> Tree:
        """Returns the files of a source that holds files."""
        raise NotImplementedError

    def data(self, kind: str, namespace: str, name: str) -> Data | None:
        """Returns None if neither the work tree nor the cluster has the ConfigMap or Secret."""
        raise NotImplementedError

    def live(self, api_version: str, kind: str, namespace: str, name: str) -> Object | None:
        """Returns the cluster's own object. One list serves all of a kind, where the user may list them."""
        raise NotImplementedError
