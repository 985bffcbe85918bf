"""Tables of the labels and annotations that tell a deploy tool to treat an object in a special way."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from kubedrift.knowledge.tools import HELM_HOOK
from kubedrift.objects import Object, annotations_of, labels_of

ANY_VALUE = "(?s).*"
_TRUE = "1|t|T|true|True|TRUE"  # These are the spellings that Go reads as true.


class Mark(NamedTuple):
    """A label or annotation, with a pattern for the whole of each value that its tool accepts."""

    tool: str
    key: str
    values: str = ANY_VALUE
    holder: Literal["annotation", "label", "either"] = "annotation"

    def on(self, body: Object | None) -> str | None:
        """Returns the mark as `key: value` if the object has it."""
        in_annotations = None if self.holder == "label" else annotations_of(body).get(self.key)
        in_labels = None if self.holder == "annotation" else labels_of(body).get(self.key)
        for value in (in_annotations, in_labels):
            if isinstance(value, str) and re.fullmatch(self.values, value):
                return f"{self.key}: {value}"
        return None


def first_mark(body: Object | None, marks: Iterable[Mark]) -> Mark | None:
    return next((mark for mark in marks if mark.on(body)), None)


def flux_mark(name: str, value: str) -> Mark:
    """Returns a mark of Flux's kustomize-controller, which reads labels too and ignores the case of a value."""
    return Mark("Flux", f"kustomize.toolkit.fluxcd.io/{name}", f"(?i){value}", "either")


def kluctl_mark(name: str) -> Mark:
    return Mark("kluctl", f"kluctl.io/{name}", _TRUE)


# A hook is run at some moment of a deploy, and is not meant to exist at other times. werf uses Helm's mark too.
HOOKS = (
    Mark("Argo CD", "argocd.argoproj.io/hook"),
    Mark("Helm", HELM_HOOK, "(?s)(?!crd-install$).*"),
    Mark("kluctl", "kluctl.io/hook", "(?s).*[^,].*"),
    Mark("werf", "werf.io/deploy-on", r"\s*((pre-|post-)\w+|test|delete)(\s*,\s*((pre-|post-)\w+|test|delete))*\s*"),
)
HOOK_KEYS = frozenset(mark.key for mark in HOOKS)
# The field managers that run hooks have names that start like this. Others apply a hook like any other object.
HOOK_RUNNERS = ("helm", "argocd", "kluctl", "werf", "nelm", "fleetagent", "terraform-provider-helm")

# The tool creates the object if it is absent, and never updates it.
CREATE_ONLY = (
    flux_mark("ssa", "IfNotPresent"),
    Mark("kapp", "kapp.k14s.io/update-strategy", "skip"),
    Mark("Config Sync", "client.lifecycle.config.k8s.io/mutation", "ignore"),
    Mark("the addon manager", "addonmanager.kubernetes.io/mode", "EnsureExists", "label"),
)

# Flux neither applies nor prunes an object with one of these marks.
PAUSED = (flux_mark("reconcile", "disabled"), flux_mark("ssa", "Ignore"))

# The tool neither creates nor updates the object.
NOT_APPLIED = (
    *PAUSED,
    kluctl_mark("delete"),
    Mark("kapp", "kapp.k14s.io/noop"),
    Mark("kapp", "kapp.k14s.io/exists"),
    Mark("Config Sync", "configmanagement.gke.io/managed", "disabled"),
)

# An object of a Helm release with this mark is not compared with the stored release. An upgrade still writes it.
NO_DRIFT_DETECTION = (Mark("Flux", "helm.toolkit.fluxcd.io/driftDetection", "(?i)disabled", "either"),)
