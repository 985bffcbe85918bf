"""Loads the objects of a HelmRelease: those that Helm stored if nothing has changed, and else a new rendering."""

from kubedrift.manifests.model import Manifest
from kubedrift.sources.flux.references import References
from kubedrift.sources.gitops.charts import Charts
from kubedrift.sources.gitops.kustomize import Kustomize
from kubedrift.sources.manifest_set import ManifestSet, SourceContext


class HelmReleases:
    """Safe to call from many threads."""

    def __init__(
        self, references: References, charts: Charts, kustomize: Kustomize, context: SourceContext, *, skip_crds: bool
    ) -> None:
        raise NotImplementedError

    def load(self, release: Manifest, parent: ManifestSet) -> ManifestSet:
        """Returns the set `HelmRelease NAMESPACE/NAME`. `parent` is the set that holds the HelmRelease itself."""
        raise NotImplementedError
