"""Checks the types of the fields that are read from Flux's objects."""

from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.values import without_nulls
from kubedrift.objects import Object, id_of
from kubedrift.shapes import ListOf, Map, Shape, shape_error

_KEEP_NULLS = ("patchesStrategicMerge", "patch")  # In a patch, a null removes a field.
_TEXTS = Map(others=str)
_NAMED = Map({"name": str})
_SOURCE_REFERENCE = Map({"kind": str, "name": str}, {"namespace": str})
_VARIABLES_REFERENCE = Map({"kind": frozenset({"ConfigMap", "Secret"}), "name": str}, {"optional": bool})
_COPY = Map({"from": str, "to": str}, {"exclude": ListOf(str), "strategy": str})
_PATCHES: dict[str, Shape] = {
    "patches": ListOf(Map({"patch": str}, {"target": _TEXTS})),
    "patchesStrategicMerge": ListOf(dict),
    "patchesJson6902": ListOf(Map({"patch": list, "target": _TEXTS})),
    "images": ListOf(Map({"name": str}, others=str)),
}
_COMMON_METADATA = Map(may_have={"labels": _TEXTS, "annotations": _TEXTS})
_CHART = Map(
    {"chart": str, "sourceRef": _SOURCE_REFERENCE},
    {
        **dict.fromkeys(("version", "valuesFile"), str),
        "valuesFiles": ListOf(str),
        "ignoreMissingValuesFiles": bool,
        "reconcileStrategy": frozenset({"ChartVersion", "Revision"}),
    },
)
_HELM_ACTION = Map(
    may_have={
        "crds": frozenset({"", "Skip", "Create", "CreateReplace"}),
        **dict.fromkeys(("skipCRDs", "createNamespace", "preserveValues", "disableSchemaValidation"), bool),
    }
)

_SHAPES = {
    "HelmRelease": Map(
        may_have={
            **dict.fromkeys(("releaseName", "targetNamespace", "storageNamespace"), str),
            **dict.fromkeys(("install", "upgrade"), _HELM_ACTION),
            **dict.fromkeys(("values", "driftDetection"), dict),
            "suspend": bool,
            "chart": Map({"spec": _CHART}),
            "chartRef": _SOURCE_REFERENCE,
            "valuesFrom": ListOf(
                Map(
                    _VARIABLES_REFERENCE.needs, {"valuesKey": str, "targetPath": str, "optional": bool, "literal": bool}
                )
            ),
            "postRenderers": ListOf(Map(may_have={"kustomize": Map(may_have=_PATCHES)})),
            "commonMetadata": _COMMON_METADATA,
        }
    ),
    "HelmChart": _CHART,
    "HelmRepository": Map({"url": str}, {"insecure": bool}),
    "Kustomization": Map(
        {"sourceRef": _SOURCE_REFERENCE},
        {
            **dict.fromkeys(("path", "targetNamespace", "namePrefix", "nameSuffix", "deletionPolicy"), str),
            **dict.fromkeys(("prune", "suspend", "ignoreMissingComponents"), bool),
            **dict.fromkeys(("components", "buildMetadata"), ListOf(str)),
            **_PATCHES,
            "commonMetadata": _COMMON_METADATA,
            "decryption": Map({"provider": frozenset({"sops"})}),
            "dependsOn": ListOf(Map({"name": str}, {"namespace": str})),
            "postBuild": Map(
                may_have={
                    "substitute": _TEXTS,
                    "substituteFrom": ListOf(_VARIABLES_REFERENCE),
                    "substituteStrategy": str,
                }
            ),
        },
    ),
    "GitRepository": Map(
        {"url": str},
        {
            "ref": _TEXTS,
            "ignore": str,
            "sparseCheckout": ListOf(str),
            "include": ListOf(Map({"repository": _NAMED}, {"fromPath": str, "toPath": str})),
        },
    ),
    "OCIRepository": Map({"url": str}, {"ignore": str, "ref": _TEXTS, "insecure": bool}),
    "Bucket": Map({"endpoint": str, "bucketName": str}, {"ignore": str}),
    "ArtifactGenerator": Map(
        {
            "sources": ListOf(Map({"alias": str, "kind": str, "name": str}, {"namespace": str})),
            "artifacts": ListOf(Map({"name": str, "copy": ListOf(_COPY)})),
        }
    ),
}


def spec_of(body: Object) -> Object:
    """Returns an object's spec without nulls, which the server drops. Raises KubedriftError for a wrong field."""
    spec: Object = without_nulls(body.get("spec") or {}, _KEEP_NULLS)
    if error := shape_error(spec, _SHAPES.get(body["kind"], Map())):
        raise KubedriftError(f"{id_of(body)} has an invalid {format_path(('spec', *error.path))}: {error.reason}")
    return spec
