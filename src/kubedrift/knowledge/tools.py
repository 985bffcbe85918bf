"""The labels, annotations and names that Helm, kpt, kustomize, Tanka and ApplySets give their objects."""

from kubedrift.knowledge.kinds import SECRET
from kubedrift.objects import GroupKind

HELM_HOOK = "helm.sh/hook"
HELM_RELEASE_NAME = "meta.helm.sh/release-name"
HELM_RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
# With HELM_DRIVER=configmap, a ConfigMap whose name has this prefix holds a release's values and rendered Secrets.
HELM_RECORD_KIND, HELM_RECORD_PREFIX = "ConfigMap", "sh.helm.release.v1."
HELM_LABELS = {"app.kubernetes.io/managed-by": "Helm"}
HELM_MANAGERS = frozenset({"helm", "helm.exe", "helm-controller"})

# Maps an annotation to the field manager that deploys manifests with it. That manager should own an object created from
# one.
APPLIERS_BY_STAMP = {HELM_RELEASE_NAME: "helm"}

LOCAL_CONFIG = "config.kubernetes.io/local-config"
OWNING_INVENTORY = "config.k8s.io/owning-inventory"
INVENTORY_ID = "cli-utils.sigs.k8s.io/inventory-id"
KPTFILE: GroupKind = ("kpt.dev", "Kptfile")
RESOURCE_GROUP: GroupKind = ("kpt.dev", "ResourceGroup")
RESOURCE_GROUP_VERSION = "kpt.dev/v1alpha1"
# kpt does not prune an object with one of these annotations, and only removes it from the inventory.
DETACH_MARKS = {"cli-utils.sigs.k8s.io/on-remove": "keep", "client.lifecycle.config.k8s.io/deletion": "detach"}

# kustomize generates objects of these kinds, and appends a hash of their content to the name.
GENERATED_KINDS: frozenset[GroupKind] = frozenset({("", "ConfigMap"), SECRET})
# The hash is ten hexadecimal digits, in which kustomize replaces 0, 1, 3, a and e so that it cannot spell a word.
HASH_SUFFIX = r"-[2456789bcdfghkmt]{10}"

TANKA_ENVIRONMENT = "tanka.dev/environment"

APPLYSET_ID = "applyset.kubernetes.io/id"
APPLYSET_PART_OF = "applyset.kubernetes.io/part-of"
APPLYSET_TOOLING = "applyset.kubernetes.io/tooling"
APPLYSET_KINDS = "applyset.kubernetes.io/contains-group-kinds"
APPLYSET_NAMESPACES = "applyset.kubernetes.io/additional-namespaces"

# In an error from helm or kustomize, the text after a match of one of these patterns may quote the input.
INPUT_FOLLOWS = (
    r"execution error at \([^)]*\)",
    r"error calling \w+",
    r"(?:parse error at \([^)]*\)|template: [^\s:]+:\d+(?::\d+)?)",
    r"failed parsing --set[\w-]* data",
    r"(?:invalid map key|cannot unmarshal|cannot decode|unsupported map key|unmarshal errors)",
    r"(?:literal sources?|invalid utf8 bytes|is invalid|error validating|[Ii]nvalid value)",
    r"(?:in object|with config|patch from|error output)",
    r"(?=map\[|[\[{`])",
)
