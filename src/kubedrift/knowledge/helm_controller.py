"""Tables about Flux's helm-controller, and about what Helm stores of a chart."""

from kubedrift.knowledge.inventories import HELM_RELEASE_NAMESPACE_LABEL
from kubedrift.knowledge.pruning import KEEP_MARKS

HELM_ORIGIN_LABELS = ("helm.toolkit.fluxcd.io/name", HELM_RELEASE_NAMESPACE_LABEL)
MAX_RELEASE_NAME_LENGTH = 53
# helm-controller leaves deleting to Helm, which knows no other tool's marks.
HELM_RELEASE_KEEP_MARKS = tuple(mark for mark in KEEP_MARKS if mark.tool == "Helm")

# A release holds these files only in parsed form, or their effect shows in the other files that it holds.
CHART_FILES_NOT_STORED = ("Chart.yaml", "Chart.lock", "values.yaml", ".helmignore")
# The fields of Chart.yaml that Helm knows, apart from `dependencies`, which it rewrites.
CHART_FIELDS = (
    "apiVersion", "name", "version", "appVersion", "kubeVersion", "type", "description", "home", "icon", "sources",
    "keywords", "maintainers", "annotations", "deprecated", "condition", "tags",
)  # fmt: skip
