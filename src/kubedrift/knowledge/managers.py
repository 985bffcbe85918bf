"""Who is behind a field manager's name. Names may hold `*`; users extend the table in .kubedrift.yaml."""

from typing import Literal

ManagerClass = Literal["person", "deploy", "controller", "unknown"]

OUR_MANAGER = "kubedrift"
CLIENT_SIDE_APPLIER = "kubectl-client-side-apply"

MANAGERS: dict[ManagerClass, tuple[str, ...]] = {
    "person": (
        "kubectl-annotate", "kubectl-autoscale", "kubectl-cordon", "kubectl-debug", "kubectl-drain", "kubectl-edit",
        "kubectl-expose", "kubectl-label", "kubectl-patch", "kubectl-rollout", "kubectl-run", "kubectl-scale",
        "kubectl-set", "kubectl-taint", "kubectl-uncordon",
        "k9s", "node-fetch", "PostmanRuntime", "Mozilla", "GoogleCloudConsole", "curl",
    ),
    "deploy": (
        "kubectl", "kubectl-create", "kubectl-replace", "kubectl-client-side-apply", "kubectl-last-applied",
        "before-first-apply", "ancient-changes", "helm", "helm-controller", "kustomize-controller",
        "argocd-controller", "argocd-application-controller", "tanka", "kpt", "kapp", "kluctl", "werf*", "pulumi-*",
        "Terraform", "HashiCorp", "terraform-provider-helm*", "terraform-provider-kubectl*", OUR_MANAGER,
    ),
    "controller": (
        "kube-controller-manager", "kube-apiserver", "kube-scheduler", "kubelet", "k3s",
        "clusterrole-aggregation-controller", "cert-manager-*", "keda", "pilot-discovery", "admissionsenforcer",
    ),
}  # fmt: skip

PEOPLE_ON_SUBRESOURCES = frozenset({("kubectl", "scale")})

# Updates under these names are as often a hand edit as a deploy, so they do not tell a change's cause.
AMBIGUOUS_UPDATERS = frozenset({"kubectl", "kubectl-replace"})

# Entries that the server made up for fields whose real writers it never knew or has forgotten.
CATCH_ALL_MANAGERS = frozenset({"before-first-apply", "ancient-changes"})

# Deploy tools with resources made for adding a few fields to somebody else's object.
PATCHING_TOOLS = ("Terraform", "HashiCorp", "pulumi-*")

# Server-side appliers after whose writes last-applied is still current.
KEEPERS_OF_LAST_APPLIED = frozenset({"kubectl", OUR_MANAGER})

# They copy whatever they write into last-applied, a hand edit too.
REWRITERS_OF_LAST_APPLIED = frozenset({"kubectl-replace"})
