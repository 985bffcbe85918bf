"""Finds the prune scope of a Tanka environment, from the label that `injectLabels` puts on each of its objects."""

import re

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import TANKA_ENVIRONMENT
from kubedrift.objects import labels_of
from kubedrift.options import DiffOptions
from kubedrift.prune.scope import Scope
from kubedrift.sources.manifest_set import ManifestSet

_NO_LABEL = f"no object has the label {TANKA_ENVIRONMENT}; with Tanka, `injectLabels: true` gives --prune its scope"
_LABEL_VALUE = r"[A-Za-z0-9][-\w.]{0,62}"


def with_tanka_scope(manifest_set: ManifestSet, options: DiffOptions, *, is_piped: bool) -> ManifestSet:
    """Gives the set a prune scope if all its objects belong to one environment."""
    if not options.prune or options.offline:
        return manifest_set
    labelled = [(labels_of(item.body).get(TANKA_ENVIRONMENT), item) for item in manifest_set.manifests]
    environments = {str(value) for value, _ in labelled if value}
    bare = next((manifest for value, manifest in labelled if not value), None)
    if len(environments) == 1 and bare is None and re.fullmatch(_LABEL_VALUE, environment := min(environments)):
        return manifest_set._replace(
            prune_scope=Scope(selector=f"{TANKA_ENVIRONMENT}={environment}", all_namespaces=True)
        )
    if options.selector:
        return manifest_set
    if not environments:
        return manifest_set.noting(_NO_LABEL) if is_piped else manifest_set
    if bare:
        fault = f"{bare.body['kind']} {bare.body['metadata']['name']} at {bare.source} lacks it"
    else:
        fault = f"it names {len(environments)} environments" if len(environments) > 1 else "its value is not valid"
    raise KubedriftError(
        f"--prune takes its scope from the label {TANKA_ENVIRONMENT}, but {fault}; give one whole environment, or -l"
    )
