"""The fields in which kustomize takes the name of a file or folder. `*` stands for each item of a list."""

from typing import Literal

Role = Literal[
    "resource",  # A file of objects, or a folder with a kustomization.
    "plugin",  # The same, or inline text, whose objects configure generators and transformers.
    "file",
    "input",  # A file that may be encrypted.
    "keyed input",  # The same, perhaps after `key=`.
    "patch",  # The same, or an inline patch.
]
Fields = tuple[tuple[tuple[str, ...], Role], ...]

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
ORIGIN_ANNOTATION = "config.kubernetes.io/origin"

_GENERATOR: Fields = ((("files", "*"), "keyed input"), (("envs", "*"), "input"), (("env",), "input"))
GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}

KUSTOMIZATION_FIELDS: Fields = (
    *(((name, "*"), "resource") for name in ("resources", "bases", "components")),
    *(((name, "*"), "plugin") for name in ("generators", "transformers", "validators")),
    *(((name, "*", *path), role) for name in GENERATORS for path, role in _GENERATOR),
    (("patches", "*", "path"), "input"),
    (("patchesJson6902", "*", "path"), "input"),
    (("patchesStrategicMerge", "*"), "patch"),
    (("replacements", "*", "path"), "file"),
    (("configurations", "*"), "file"),
    (("crds", "*"), "file"),
    (("openapi", "path"), "file"),
)
CHART_FIELDS: Fields = ((("valuesFile",), "file"), (("additionalValuesFiles", "*"), "file"))
CHART_GENERATOR = "HelmChartInflationGenerator"
# These are by the kind of a built-in generator or transformer.
PLUGIN_FIELDS: dict[str, Fields] = {
    "ConfigMapGenerator": _GENERATOR,
    "SecretGenerator": _GENERATOR,
    "PatchTransformer": ((("path",), "input"),),
    "PatchJson6902Transformer": ((("path",), "input"),),
    "PatchStrategicMergeTransformer": ((("paths", "*"), "patch"),),
    "ReplacementTransformer": ((("replacements", "*", "path"), "file"),),
    "ValueAddTransformer": ((("targetFilePath",), "file"),),
}
# kustomize puts these fields of a chart on helm's command line or into paths. A value that matches is refused: it
# would be read as a flag, leave the folder of charts, or call a template function that reads this machine.
UNSAFE_CHART_VALUES = {
    "name": r"^[-/]|\.\.|:",
    "version": r"/",
    "releaseName": r"^-",
    "repo": r"^(?!https?://|oci://|$)",
    "nameTemplate": r"\{\{.*(?:env|getHostByName)",
}
