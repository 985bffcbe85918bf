"""Argo CD's kinds, marks and defaults."""

from kubedrift.knowledge.marks import HOOKS, Mark
from kubedrift.objects import GroupKind

API_VERSION = "argoproj.io/v1alpha1"
APPLICATION: GroupKind = ("argoproj.io", "Application")
APPLICATION_SET: GroupKind = ("argoproj.io", "ApplicationSet")
OWN_KINDS = frozenset({APPLICATION, APPLICATION_SET, ("argoproj.io", "AppProject")})

SETTINGS_NAME = "argocd-cm"
USUAL_NAMESPACES = ("argocd", "openshift-gitops")
# The ConfigMaps and Secrets that configure Argo CD have one of these labels.
CLUSTER_SECRET = Mark("Argo CD", "argocd.argoproj.io/secret-type", "cluster", "label")
CONFIGURATION_MARKS = (
    Mark("Argo CD", CLUSTER_SECRET.key, holder="label"),
    Mark("Argo CD", "app.kubernetes.io/part-of", "argocd", "label"),
)

# A destination names the cluster that Argo CD runs in by this name, or by a server that matches the pattern.
IN_CLUSTER_NAME, IN_CLUSTER_SERVER = "in-cluster", "https://kubernetes.default.svc"
IN_CLUSTER_SERVERS = r"https://kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?/?"

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTALLATION_ID = "argocd.argoproj.io/installation-id"
INSTANCE_LABEL = "app.kubernetes.io/instance"
# Without argocd-cm, a label whose key matches this, and whose value names the Application, is taken to track it.
LIKELY_INSTANCE_LABELS = r"(?i).*(instance|argo|appname).*"

HOOK_MARKS = tuple(mark for mark in HOOKS if mark.tool in ("Argo CD", "Helm"))
SKIP_FILE = b"+argocd:skip-file-rendering"
IGNORE_EXTRANEOUS = Mark("Argo CD", "argocd.argoproj.io/compare-options", r"(?s)(.*,)?\s*IgnoreExtraneous\s*(,.*)?")
# The controller leaves an Application with this mark alone.
SKIP_RECONCILE = Mark("Argo CD", "argocd.argoproj.io/skip-reconcile", "1|t|T|true|True|TRUE")

# With this finalizer, which may be followed by a slash and a propagation policy, deleting an Application deletes its
# objects. Those with one of the marks stay.
RESOURCES_FINALIZER = "resources-finalizer.argocd.argoproj.io"
KEPT_ON_DELETION = (
    Mark("Argo CD", "argocd.argoproj.io/sync-options", r"(?s)(.*,)?\s*Delete=(false|confirm)\s*(,.*)?"),
    Mark("Helm", "helm.sh/resource-policy", "keep"),
)

# Argo CD excludes these, whatever `resource.exclusions` says.
ALWAYS_EXCLUDED = (
    {"apiGroups": ["events.k8s.io", "metrics.k8s.io"]},
    {"apiGroups": [""], "kinds": ["Event"]},
    {"apiGroups": ["coordination.k8s.io"], "kinds": ["Lease"]},
)
