"""What Argo CD's ApplicationSet controller does, as far as a table can say it."""

# These generators need only Git. The others ask clusters or services that only the controller can reach.
COMPUTED_GENERATORS = ("list", "git", "matrix", "merge")
OTHER_GENERATORS = ("clusters", "scmProvider", "pullRequest", "clusterDecisionResource", "plugin")

# The controller's settings are in this ConfigMap, under these keys.
SETTINGS = "argocd-cmd-params-cm"
POLICY = "applicationsetcontroller.policy"
POLICY_OVERRIDE = "applicationsetcontroller.enable.policy.override"
NEW_GLOBBING = "applicationsetcontroller.enable.new.git.file.globbing"
HIDDEN_DIRECTORIES = "reposerver.include.hidden.directories"
GLOBALLY_PRESERVED = "applicationsetcontroller.global.preserved."  # `labels` or `annotations` follows.

POLICIES = frozenset({"", "sync", "create-only", "create-update", "create-delete"})
NEVER_UPDATES = ("create-only", "create-delete")
NEVER_DELETES = ("create-only", "create-update")

# The controller leaves the live value of these annotations of an Application.
PRESERVED_ANNOTATIONS = (
    "notified.notifications.argoproj.io",
    "argocd.argoproj.io/refresh",
    "argocd.argoproj.io/hydrate",
)

# The controller writes an Application from Go types, which omit the fields of its spec that are empty, false or zero.
# These are the exceptions. The content of a free-form field is the user's, and is written as it is.
FREE_FORM_FIELDS = frozenset({
    "valuesObject", "commonLabels", "commonAnnotations", "labels", "annotations", "options", "map", "array",
})  # fmt: skip
KEPT_WHEN_EMPTY = frozenset({
    "automated", "enabled", "retry", "backoff", "factor", "revisionHistoryLimit", "managedNamespaceMetadata", "plugin",
    "count", "string", "target",
})  # fmt: skip
# The items of these lists have the given fields even if they are empty.
REQUIRED_IN_ITEMS = {
    **dict.fromkeys(("info", "env", "extVars", "tlas"), ("name", "value")),
    "ignoreDifferences": ("kind",),
}

# Helm's templates have these functions, and Argo CD's do not.
HELM_ONLY_FUNCTIONS = frozenset({
    "include", "required", "lookup", "getHostByName", "toToml", "mustToToml", "fromToml", "fromJsonArray",
    "toYamlPretty", "mustToYaml",
})  # fmt: skip
# Sprig's functions that give another result on each call.
UNREPEATABLE_FUNCTIONS = r"now|ago|uuidv4|shuffle|bcrypt|htpasswd|encryptAES|rand[A-Z]\w+|gen[A-Z]\w+"
