"""Tables about Flux: its kinds, what its artifacts leave out, and how its controllers are set up."""

from kubedrift.knowledge.marks import flux_mark
from kubedrift.objects import GroupKind

KUSTOMIZATION: GroupKind = ("kustomize.toolkit.fluxcd.io", "Kustomization")
SOURCE_GROUP = "source.toolkit.fluxcd.io"
ARTIFACT_GENERATOR: GroupKind = ("source.extensions.fluxcd.io", "ArtifactGenerator")

# The versions that each of Flux's groups has had, newest first.
VERSIONS = {
    KUSTOMIZATION[0]: ("v1", "v1beta2", "v1beta1"),
    SOURCE_GROUP: ("v1", "v1beta2", "v1beta1"),
    "helm.toolkit.fluxcd.io": ("v2", "v2beta2", "v2beta1"),
    ARTIFACT_GENERATOR[0]: ("v1", "v1beta1"),
}

# Besides Flux's own kinds, a build reads these: for variables and values, and for the controller's settings.
REFERENCED_KINDS: frozenset[GroupKind] = frozenset({("", "ConfigMap"), ("", "Secret"), ("apps", "Deployment")})

# `flux bootstrap` and the Flux Operator give this name to the root Kustomization, its source and its namespace.
BOOTSTRAP_NAME = "flux-system"

# Objects of these kinds deploy others, which are not built here. Each maps to what it deploys.
NOT_FOLLOWED: dict[GroupKind, str] = {
    ("fluxcd.controlplane.io", "ResourceSet"): "the objects that its templates give",
    ("templates.weave.works", "GitOpsSet"): "the objects that its templates give",
}
# The Flux Operator deploys Flux's own controllers for an object of this kind.
FLUX_INSTANCE: GroupKind = ("fluxcd.controlplane.io", "FluxInstance")

# Flux removes the fields that managers with such names have added, unless the object has this mark.
UNDONE_MANAGERS = "kubectl*"
MERGES = flux_mark("ssa", "Merge")

IGNORE_FILE = ".sourceignore"
ALWAYS_IGNORED = (".git/", ".gitignore", ".gitmodules", ".gitattributes")
# These apply only to a source for which the user has written no pattern at all.
IGNORED_BY_DEFAULT = (
    "*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip",
    ".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml",
    "codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml",
)  # fmt: skip

# With this feature gate, kustomize-controller refuses a variable that is not set and has no default.
STRICT_GATE = "StrictPostBuildSubstitutions"
STRICT_SINCE = (1, 9)  # The gate is on by default from this release of the controller.

# Flux takes the format of an encrypted file from the end of its name. Any other file is binary.
SOPS_FORMAT_OF_SUFFIX = {
    ".yaml": "yaml", ".yml": "yaml", ".json": "json", ".dockerconfigjson": "json", ".env": "dotenv", ".ini": "ini",
}  # fmt: skip
