"""What kubedrift knows about kustomize: which fields name files, and how it words its errors."""

from typing import Literal

Role = Literal[
    "resource",  # A file of objects, or a folder with a kustomization.
    "plugin",  # The same, or inline text, whose objects configure generators and transformers.
    "file",
    "keyed file",  # It may follow `key=`.
    "patch",  # A file, or an inline patch.
]
# Each row has a path, in which `*` stands for each item of a list.
Fields = tuple[tuple[tuple[str, ...], Role], ...]

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
PLUGIN_LISTS = ("generators", "transformers", "validators")
DECRYPTED_FIELDS = ("secretGenerator", "patches")  # Flux decrypts the files of these, and no others.
# A list item in a patch stands for the object's item that agrees in the first of these that the latter has.
ITEM_KEYS = ("mountPath", "devicePath", "containerPort", "port", "name", "ip", "topologyKey")

_GENERATOR: Fields = ((("files", "*"), "keyed file"), (("envs", "*"), "file"), (("env",), "file"))
GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}

KUSTOMIZATION_FIELDS: Fields = (
    *(((name, "*"), "resource") for name in ("resources", "bases", "components")),
    *(((name, "*"), "plugin") for name in PLUGIN_LISTS),
    *(((name, "*", *path), role) for name in GENERATORS for path, role in _GENERATOR),
    (("patches", "*", "path"), "file"),
    (("patchesJson6902", "*", "path"), "file"),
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
    "PatchTransformer": ((("path",), "file"),),
    "PatchJson6902Transformer": ((("path",), "file"),),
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

# Each base adds one of these to the start of an error. The group is the base's folder.
BASE_IN_ERROR = r"(?:recursed accumulation of path|recursed merging from path|couldn't make target for path) '(.*?)': "
# The groups are a file of `resources`, and what is wrong with it.
FILE_IN_ERROR = (
    r"(?:accumulating|merging) resources from '(.*?)': (.*?)(?:': must build at directory.*|': new root.*)?$"
)
_ID = r"[\w.:/${}\[\]-]+"  # As in Deployment.v1.apps/web.[noNs].
# These errors name only objects and fields, so they are shown whole. Each row has the wording to show.
ERRORS = (
    (rf"may not add resource with an already registered id: ({_ID})", r"\1 is defined twice"),
    (rf"no matches for (?:Id|OriginalId) ({_ID});", r"a patch is for \1, which is not among the resources"),
    (rf'no resource matches strategic merge patch "({_ID})"', r"a patch is for \1, which is not among the resources"),
    (r'^(?:invalid Kustomization: )?json: unknown field "(\w{1,40})"', r"the kustomization has an unknown field \1"),
    (
        r"^(?:invalid Kustomization: )?json: cannot unmarshal (\w+) into Go struct field \w*\.([\w.]+) of type",
        r"the kustomization's \2 cannot be a JSON \1",
    ),
    (
        r"(\w+) operation does not apply: doc is missing (?:path|key): \"?([\w/.~-]+)",
        r"a JSON patch cannot \1 \2, since the object lacks that path",
    ),
    (
        r'Kind:"(\w+)".*?Name:"([\w.-]+)".*does not exist; cannot merge or replace',
        r"a generator merges into or replaces \1 \2, which is not among the resources",
    ),
    (
        r'Kind:"(\w+)".*?Name:"([\w.-]+)".*exists; (?:behavior must be|can not use behavior)',
        r"a generator makes \1 \2, which exists already; set its behavior to merge or replace",
    ),
    (r"expected kind != 'Component' for path '(.*?)'", r"\1 is a Component, so it belongs under components"),
    (r"expected kind 'Component' for path '(.*?)'", r"\1 is under components, but its kind is not Component"),
    (
        r"cycle detected: candidate root '(.*?)' contains visited root '(.*?)'",
        r"the base \1 contains \2, which uses it",
    ),
    (
        r"^trouble configuring builtin Patch\w+ with config.*?unable to parse",
        "a patch is no valid strategic merge or JSON patch",
    ),
    (r"security; file '.*?' is not in or below", "a generator or transformer names a file outside its folder"),
)
