"""Finds out whether the cluster's kustomize-controller refuses a variable that is not set."""

import re

from kubedrift.fields.values import strings_in
from kubedrift.knowledge.flux import STRICT_GATE, STRICT_SINCE
from kubedrift.knowledge.placeholders import FLUX_MANAGER
from kubedrift.objects import ObjectId, dig
from kubedrift.sources.flux.references import References


def is_strict(references: References, namespace: str) -> bool:
    """Goes by the feature gates and the image of the controller's Deployment. Without one, it is a recent release."""
    object_id = ObjectId("apps", "Deployment", namespace, FLUX_MANAGER)
    defined = references.in_work_tree(object_id)
    deployment = defined.body if defined else references.readable(object_id)
    text = "\n".join(strings_in(dig(deployment, "spec", "template", "spec", "containers")))
    if gates := re.findall(rf"\b{STRICT_GATE}=(\w+)", text):
        return gates[-1].lower() in ("true", "t", "1")
    version = re.search(rf"{FLUX_MANAGER}:v?(\d{{1,9}})\.(\d{{1,9}})", text)
    return version is None or (int(version[1]), int(version[2])) >= STRICT_SINCE
