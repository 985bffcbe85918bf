"""The prune scope of a Tanka environment, from the label that `injectLabels` puts on each of its objects."""

import re

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import TANKA_ENVIRONMENT
from kubedrift.objects import dig
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.prune.scope import Scope

NO_LABEL = f"no object has the label {TANKA_ENVIRONMENT}; with Tanka, `injectLabels: true` gives --prune its scope"
_LABEL_VALUE = r"[A-Za-z0-9][-\w.]{0,62}"


def with_environment_scope(inputs: Inputs, *, is_piped: bool, has_selector: bool) -> Inputs:
    labelled = [(dig(item.body, "metadata", "labels", TANKA_ENVIRONMENT), item) for item in inputs.manifests]
    environments = {str(value) for value, _ in labelled if value}
    bare = next((manifest for value, manifest in labelled if not value), None)
    if len(environments) == 1 and bare is None and re.fullmatch(_LABEL_VALUE, environment := min(environments)):
        return inputs._replace(scope=Scope(selector=f"{TANKA_ENVIRONMENT}={environment}"))
    if has_selector:
        return inputs
    if not environments:
        return inputs.noting(NO_LABEL) if is_piped else inputs
    if bare:
        fault = f"{bare.body['kind']} {bare.body['metadata']['name']} at {bare.source} lacks it"
    else:
        fault = f"it names {len(environments)} environments" if len(environments) > 1 else "its value is not valid"
    raise KubedriftError(
        f"--prune takes its scope from the label {TANKA_ENVIRONMENT}, but {fault}; give one whole environment, or -l"
    )
