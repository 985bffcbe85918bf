"""Works out the Applications that an ApplicationSet generates."""

from kubedrift.manifests.model import Manifest
from kubedrift.sources.gitops.repositories import Repositories
from kubedrift.sources.manifest_set import ManifestSet, SourceContext


def generate(application_set: Manifest, repositories: Repositories, context: SourceContext) -> ManifestSet:
    """Returns the set `ApplicationSet NAMESPACE/NAME`, whose manifests are Applications, with its prune scope."""
    raise NotImplementedError
