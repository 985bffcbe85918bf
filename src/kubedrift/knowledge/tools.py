"""The labels, annotations and names that Helm, kpt, kustomize, Tanka and ApplySets give their objects."""

from kubedrift.knowledge.kinds import SECRET
from kubedrift.objects import GroupKind

HELM_HOOK = "helm.sh/hook"
HELM_RELEASE_NAME = "meta.helm.sh/release-name"
HELM_RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
# With HELM_DRIVER=configmap, a ConfigMap whose name has this prefix holds a release's values and rendered Secrets.
HELM_RECORD_KIND, HELM_RECORD_PREFIX = "ConfigMap", "sh.helm.release.v1."
HELM_LABELS = {"app.kubernetes.io/managed-by": "Helm"}
# The path of a file in the crds/ folder of a chart or of one of its subcharts.
HELM_CRD_FILE = r"[^/]+(?:/charts/[^/]+)*/crds/.+\.(?i:ya?ml|json)"
HELM_UNKNOWN_KIND = r'no matches for kind "(\w+)"'  # This is a part of an error from helm.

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

_HELM_FAILED = r"(?:(?:UPGRADE|INSTALLATION) FAILED: )?"
_TEMPLATE_PLACE = r"(?:template: )?[\w./-]+:\d+:\d+:? executing \"[\w./-]+\" at <[\w.$ \"/-]*>: "
_INCLUDES = rf"{_HELM_FAILED}(?:{_TEMPLATE_PLACE}error calling include: )*"
# An error from helm that matches one of these patterns as a whole names only charts, templates, fields and kinds.
ERRORS_WITHOUT_VALUES = (
    rf"(?i){_HELM_FAILED}an error occurred while checking for chart dependencies\. you may need to run "
    r".helm dependency build. to fetch missing dependencies: found in Chart\.yaml, but missing in charts/ directory: "
    r"[\w., -]+",
    r"(?:repo [\w.-]+|path \"[\w./-]+\") not found",
    r"chart \"[\w.-]+\" (?:version \"[^\"]+\" |matching \S* )?not found in \S+ (?:repository|index\..*)",
    rf"{_HELM_FAILED}chart requires kubeVersion: [^:]+ which is incompatible with Kubernetes \S+",
    rf"{_HELM_FAILED}\"[\w.-]+\" has no deployed releases",
    rf"{_HELM_FAILED}parse error at \([\w./:-]+\): (?:function \"\w+\" not defined|undefined variable \"\$\w+\""
    r"|unexpected (?:EOF|\{\{\w+\}\})|unclosed action)",
    rf"{_INCLUDES}{_TEMPLATE_PLACE}(?:nil pointer evaluating [\w {{}}.*]+"
    r"|can't evaluate field \w+ in type [\w {}.*\[\]]+"
    r"|wrong type for value; expected [\w {}\[\]]+; got [\w {}\[\]]+)",
    rf"{_INCLUDES}template: no template \"[\w./-]+\" associated with template \"\w+\"",
    rf"{_HELM_FAILED}(?:unable to build kubernetes objects from [\w ]+: )?\[?(?:resource mapping not found for name: "
    r"\"[\w.:-]*\" namespace: \"[\w-]*\" from \"\": no matches for kind \"\w+\" in version \"[\w./-]+\" "
    r"ensure CRDs are installed first,? ?)+\]?",
)
# This matches where helmfile's own error starts, after its log.
HELMFILE_ERROR = r"(?m)^(?:in \S+: |err: |specified state file |failed to read )"
# The group is the text that a chart gave to `required` or `fail`.
CHART_MESSAGE = rf"{_HELM_FAILED}execution error at \([^)]*\): (.+)"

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

# An object of these kinds makes a controller deploy more objects. Each has the flag that follows it.
DEPLOYS_MORE = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): "--flux",
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "--flux",
    ("argoproj.io", "Application"): "--argocd",
    ("argoproj.io", "ApplicationSet"): "--argocd",
}
