"""Reads a HelmRelease's spec, of any API version: which release it stands for, and what follows the rendering."""

import hashlib
import json
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.helm_controller import HELM_ORIGIN_LABELS, MAX_RELEASE_NAME_LENGTH
from kubedrift.objects import Object, dig, id_of
from kubedrift.sources.flux.specs import spec_of

# These are in the order of Flux's own types, on which its digests depend.
_TARGET_FIELDS = ("group", "version", "kind", "namespace", "name", "annotationSelector", "labelSelector")
_IMAGE_FIELDS = ("name", "newName", "newTag", "digest")


class Target(NamedTuple):
    """Names a Helm release."""

    name: str
    namespace: str
    storage_namespace: str


class PostRendering(NamedTuple):
    kustomizations: list[Object]  # Each has only `patches` and `images`.
    metadata: Object  # It has only `annotations` and `labels`.

    def digests(self) -> tuple[str, str]:
        """Returns what helm-controller writes into the status once it has deployed these two."""
        return _digest([{"kustomize": item} for item in self.kustomizations]), _digest(self.metadata)


class HelmSpec:
    """Raises KubedriftError if a field has the wrong type."""

    def __init__(self, body: Object) -> None:
        self.body, self.id, self.fields = body, id_of(body), spec_of(body)
        if ("chart" in self.fields) == ("chartRef" in self.fields):
            raise KubedriftError(f"{self.id} must have exactly one of spec.chart and spec.chartRef")

    @property
    def target(self) -> Target:
        namespace = self.fields.get("targetNamespace")
        name = self.fields.get("releaseName") or (f"{namespace}-{self.id.name}" if namespace else self.id.name)
        if len(name) > MAX_RELEASE_NAME_LENGTH:
            name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        return Target(name, namespace or self.id.namespace, self.fields.get("storageNamespace") or self.id.namespace)

    @property
    def values(self) -> Object:
        """Returns the inline values. They keep their nulls, each of which removes a default of the chart."""
        return dig(self.body, "spec", "values") or {}

    @property
    def values_from(self) -> list[Object]:
        defaults = {"valuesKey": "values.yaml", "targetPath": "", "optional": False, "literal": False}
        return [defaults | _without_empty(entry) for entry in self.fields.get("valuesFrom", ())]

    @property
    def origin_labels(self) -> dict[str, str]:
        return dict(zip(HELM_ORIGIN_LABELS, (self.id.name, self.id.namespace), strict=True))

    @property
    def post_rendering(self) -> PostRendering:
        given = (entry["kustomize"] for entry in self.fields.get("postRenderers", ()) if "kustomize" in entry)
        common = self.fields.get("commonMetadata", {})
        metadata = {holder: dict(sorted(common.get(holder, {}).items())) for holder in ("annotations", "labels")}
        return PostRendering(list(map(_kustomization, given)), _without_empty(metadata))

    def crd_policy(self, *, is_installed: bool) -> str:
        """Returns Skip, Create or CreateReplace. CRDs that the install skipped are not expected later by default."""
        install = self.fields.get("install", {})
        policy = install.get("crds") or ("Skip" if install.get("skipCRDs") else "Create")
        if is_installed:
            policy = dig(self.fields, "upgrade", "crds") or ("Skip" if policy == "Skip" else "Create")
        return str(policy)


def _kustomization(given: Object) -> Object:
    """The two older kinds of patches, which v2beta1 and v2beta2 have, become `patches` too."""
    patches: list[Object] = [
        *given.get("patches", ()),
        *({"patch": json.dumps(patch)} for patch in given.get("patchesStrategicMerge", ())),
        *({**item, "patch": json.dumps(item["patch"])} for item in given.get("patchesJson6902", ())),
    ]
    return _without_empty(
        {
            "patches": [
                {"patch": item["patch"]}
                | ({"target": _only(item["target"], _TARGET_FIELDS)} if "target" in item else {})
                for item in patches
            ],
            "images": [_only(image, _IMAGE_FIELDS) for image in given.get("images", ())],
        }
    )


def _only(given: Object, fields: tuple[str, ...]) -> Object:
    return {field: given[field] for field in fields if given.get(field)}


def _without_empty(given: Object) -> Object:
    return _only(given, tuple(given))


def _digest(value: Any) -> str:
    """Hashes a value as Go's JSON encoder writes it."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    escaped = text.translate({ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}) + "\n"
    return f"sha256:{hashlib.sha256(escaped.encode(errors='replace')).hexdigest()}" if value else ""
