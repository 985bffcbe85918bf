"""An Application keeps the live value of a field that its parent ignores, and Argo CD deploys what that value says."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

from kubedrift.compare.changes import compare
from kubedrift.compare.ignore import is_ignored
from kubedrift.fields.paths import Navigator
from kubedrift.fields.schema import UNKNOWN
from kubedrift.knowledge.argocd import API_VERSION
from kubedrift.manifests.model import Manifest
from kubedrift.objects import dig, id_of
from kubedrift.sources.argocd.generated_application import normalized
from kubedrift.sources.argocd.live import read_live
from kubedrift.sources.gitops.ignore_rules import RulesOf
from kubedrift.sources.manifest_set import SourceContext


def with_ignored_values(
    applications: Sequence[Manifest], rules_of: RulesOf, context: SourceContext
) -> dict[Manifest, Manifest]:
    """Returns, for each Application that exists, a manifest whose spec has the live values that the rules ignore."""
    found = read_live(context, [(API_VERSION, id_of(item.body)) for item in applications])
    updated = {}
    for manifest in applications:
        if isinstance(spec := dig(found.get(id_of(manifest.body)), "spec"), dict):
            before = manifest.body | {"spec": normalized(spec)}
            leave = partial(is_ignored, managers=(), rules=rules_of(manifest), live=Navigator(before), encoded=False)
            updated[manifest] = manifest.with_body(deepcopy(compare(before, manifest.body, UNKNOWN, leave).merged))
    return updated
