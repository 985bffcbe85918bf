"""Reads an Application's spec, after checking the types of the fields that kubedrift uses."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.values import Place, without_nulls
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, dig, id_of
from kubedrift.shapes import ListOf, Map, Shape, shape_error

_TEXTS, _TEXT_MAP = ListOf(str), Map(others=str)
_HELM = Map(may_have={
    **dict.fromkeys(("releaseName", "namespace", "values", "kubeVersion"), str),
    **dict.fromkeys(("ignoreMissingValueFiles", "skipCrds", "skipTests", "skipSchemaValidation"), bool),
    **dict.fromkeys(("valueFiles", "apiVersions"), _TEXTS),
    "valuesObject": dict,
    "parameters": ListOf(Map({"name": str}, {"value": str, "forceString": bool})),
    "fileParameters": ListOf(Map({"name": str, "path": str})),
})  # fmt: skip
_KUSTOMIZE = Map(may_have={
    **dict.fromkeys(("namePrefix", "nameSuffix", "namespace"), str),
    **dict.fromkeys(("forceCommonLabels", "labelWithoutSelector", "labelIncludeTemplates"), bool),
    **dict.fromkeys(("forceCommonAnnotations", "commonAnnotationsEnvsubst", "ignoreMissingComponents"), bool),
    **dict.fromkeys(("images", "components"), _TEXTS),
    **dict.fromkeys(("commonLabels", "commonAnnotations"), _TEXT_MAP),
    "replicas": ListOf(Map({"name": str, "count": object})),
    "patches": ListOf(dict),
})  # fmt: skip
_DIRECTORY = Map(may_have={"recurse": bool, "disableExtensionFilter": bool, "include": str, "exclude": str})
SOURCE = Map({"repoURL": str}, {
    **dict.fromkeys(("path", "chart", "targetRevision", "ref"), str),
    "helm": _HELM, "kustomize": _KUSTOMIZE, "directory": _DIRECTORY, "plugin": dict,
})  # fmt: skip
_SYNC_POLICY = Map(may_have={
    "automated": Map(may_have=dict.fromkeys(("enabled", "prune", "allowEmpty"), bool)),
    "syncOptions": _TEXTS,
    "managedNamespaceMetadata": Map(may_have=dict.fromkeys(("labels", "annotations"), _TEXT_MAP)),
})  # fmt: skip
_SPEC = Map({"destination": Map(may_have=dict.fromkeys(("server", "name", "namespace"), str))}, {
    "project": str, "source": SOURCE, "sources": ListOf(SOURCE), "sourceHydrator": Map({"drySource": SOURCE}),
    "syncPolicy": _SYNC_POLICY,
})  # fmt: skip

# This is the syntax of Go's os.Expand.
_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|([*#$@!?0-9-]|\w+)|\{)", re.ASCII)


def checked(value: Any, shape: Shape, where: str) -> Object:
    """Returns a map without its null fields, or raises KubedriftError for the first field of the wrong type."""
    # A null among a chart's values has a meaning: it removes the chart's default.
    result: Object = without_nulls(value, ("valuesObject",))
    if error := shape_error(result, shape):
        raise KubedriftError(f"{where}: " + ": ".join(filter(None, (format_path(error.path), error.reason))))
    return result


def set_name(object_id: ObjectId) -> str:
    return f"{object_id.kind} {object_id.namespace}/{object_id.name}"


class Application(NamedTuple):
    manifest: Manifest
    spec: Object

    @classmethod
    def read(cls, manifest: Manifest) -> "Application":
        stated = {"spec": manifest.body.get("spec")}
        application = cls(manifest, checked(stated, Map({"spec": _SPEC}), str(manifest.source))["spec"])
        # The name becomes a part of requests' URLs, where other characters could address a different object.
        if not re.fullmatch(r"[a-z0-9-]*", application.destination_namespace):
            raise KubedriftError(f"{manifest.source}: spec.destination.namespace is not a namespace's name")
        return application

    @property
    def id(self) -> ObjectId:
        return id_of(self.manifest.body)

    @property
    def destination_namespace(self) -> str:
        return str(self.spec["destination"].get("namespace", ""))

    @property
    def sources(self) -> dict[Place, Object]:
        """Returns the sources to render, by their place. What the hydrator commits is a rendering of its dry source."""
        if "sourceHydrator" in self.spec:
            return {("spec", "sourceHydrator", "drySource"): self.spec["sourceHydrator"]["drySource"]}
        if self.spec.get("sources"):
            return {("spec", "sources", index): source for index, source in enumerate(self.spec["sources"])}
        if "source" in self.spec:
            return {("spec", "source"): self.spec["source"]}
        raise KubedriftError(f"{self.manifest.source}: spec has neither source nor sources")

    def variables(self, source: Object, revision: str, instance: str) -> dict[str, str]:
        """Returns the variables that a source's parameters may use."""
        values = {
            "NAME": instance,
            "NAMESPACE": self.destination_namespace,
            "PROJECT_NAME": self.spec.get("project") or "default",
            "REVISION": revision,
            "REVISION_SHORT": revision[:7],
            "REVISION_SHORT_8": revision[:8],
            "SOURCE_REPO_URL": source["repoURL"],
            "SOURCE_PATH": source.get("path", ""),
            "SOURCE_TARGET_REVISION": source.get("targetRevision", ""),
        }
        return {f"ARGOCD_APP_{name}": value for name, value in values.items()}


def has_sync_option(spec: Any, *options: str) -> str:
    """Returns the first of the options that an Application's spec has, or an empty string."""
    stated = dig(spec, "syncPolicy", "syncOptions")
    return next((option for option in options if isinstance(stated, list) and option in stated), "")


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fills in `$NAME` and `${NAME}`. Any other name is empty, and `$$` gives `$`."""
    known = {**variables, "$": "$"}
    return _VARIABLE.sub(lambda match: known.get(match[1] or match[2], ""), text)
