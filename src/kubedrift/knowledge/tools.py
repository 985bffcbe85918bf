"""How Helm, kpt, kustomize, Tanka and ApplySets mark their objects."""

from kubedrift.knowledge.kinds import SECRET
from kubedrift.objects import GroupKind

HELM_HOOK = "helm.sh/hook"
HELM_RELEASE_NAME = "meta.helm.sh/release-name"
HELM_RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
# With HELM_DRIVER=configmap, a ConfigMap of such a name holds a release's values and its rendered Secrets.
HELM_RECORD_KIND, HELM_RECORD_PREFIX = "ConfigMap", "sh.helm.release.v1."
HELM_LABELS = {"app.kubernetes.io/managed-by": "Helm"}
HELM_MANAGERS = frozenset({"helm", "helm.exe", "helm-controller"})

# A manifest with this annotation is deployed by this field manager, which should own what is created from it.
APPLIERS_BY_STAMP = {HELM_RELEASE_NAME: "helm"}

LOCAL_CONFIG = "config.kubernetes.io/local-config"
OWNING_INVENTORY = "config.k8s.io/owning-inventory"
INVENTORY_ID = "cli-utils.sigs.k8s.io/inventory-id"
KPTFILE: GroupKind = ("kpt.dev", "Kptfile")
RESOURCE_GROUP: GroupKind = ("kpt.dev", "ResourceGroup")
RESOURCE_GROUP_VERSION = "kpt.dev/v1alpha1"
# In place of pruning such an object, kpt lets go of it.
DETACH_MARKS = {"cli-utils.sigs.k8s.io/on-remove": "keep", "client.lifecycle.config.k8s.io/deletion": "detach"}

GENERATED_KINDS: frozenset[GroupKind] = frozenset({("", "ConfigMap"), SECRET})
# Ten hexadecimal digits, with 0, 1, 3, a and e replaced so that they spell no word.
HASH_SUFFIX = r"-[2456789bcdfghkmt]{10}"

TANKA_ENVIRONMENT = "tanka.dev/environment"

APPLYSET_ID = "applyset.kubernetes.io/id"
APPLYSET_PART_OF = "applyset.kubernetes.io/part-of"
APPLYSET_TOOLING = "applyset.kubernetes.io/tooling"
APPLYSET_KINDS = "applyset.kubernetes.io/contains-group-kinds"
APPLYSET_NAMESPACES = "applyset.kubernetes.io/additional-namespaces"

# In an error of helm or kustomize, the input may be quoted from the end of one of these on.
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
