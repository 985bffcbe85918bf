"""Finds what each manifest stands for in the cluster: its resource, namespace and schema."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.errors import KubedriftError
from kubedrift.fields.schema import Schema
from kubedrift.knowledge.kinds import CRD
from kubedrift.manifests.model import Manifest
from kubedrift.normalize.schemas import crd_schema
from kubedrift.objects import GroupKind, Object, ObjectId, Source, dig, kind_of
from kubedrift.results import ObjectResult


class ObjectError(KubedriftError):
    """One object cannot be checked. The others go on."""

    def __init__(self, message: str, source: Source | None = None) -> None:
        super().__init__(message)
        self.source = source


class Wanted(NamedTuple):
    manifest: Manifest
    object_id: ObjectId
    resource: Resource
    served_as: Resource | None  # Another version, or None, while the definition that serves it is only in the input.
    definition: Object | None  # The CRD of its kind, if the input has it.

    @property
    def is_served(self) -> bool:
        return self.served_as == self.resource

    @property
    def version(self) -> str:
        return self.resource.api_version.rpartition("/")[2]

    def schema_from_input(self) -> Schema | None:
        return crd_schema(self.definition, self.version) if self.definition else None

    def rules_in(self, definition: Object | None) -> Any:
        """The whole schema that a CRD gives this object's version, with what only the server checks."""
        listed = dig(definition, "spec", "versions")
        versions = listed if isinstance(listed, list) else ()
        return next((dig(item, "schema") for item in versions if dig(item, "name") == self.version), None)

    def result(self, **outcome: Any) -> ObjectResult:
        return result_for(self.manifest, self.object_id.namespace, **outcome)


def result_for(manifest: Manifest, namespace: str | None, **outcome: Any) -> ObjectResult:
    body = manifest.body
    named = {"api_version": body["apiVersion"], "kind": body["kind"], "name": body["metadata"]["name"]}
    return ObjectResult(**{**named, "namespace": namespace or None, "source": manifest.source, **outcome})


class Resolver:
    def __init__(self, cluster: ClusterReader, manifests: Iterable[Manifest], namespace: str | None) -> None:
        self._cluster, self._namespace = cluster, namespace
        self._definitions: dict[GroupKind, Object] = {
            (str(dig(m.body, "spec", "group")), str(dig(m.body, "spec", "names", "kind"))): m.body
            for m in manifests
            if kind_of(m.body) == CRD
        }
        self._resources: dict[tuple[str, str], tuple[Resource, Resource | None] | str] = {}

    def resolve(self, manifest: Manifest) -> Wanted:
        body = manifest.body
        key = body["apiVersion"], body["kind"]
        definition = self._definitions.get(kind_of(body))
        if key not in self._resources:
            try:
                self._resources[key] = self._find(*key, definition) or self._why_unknown(*key)
            except ApiError as error:
                self._resources[key] = f"cannot discover {key[0]}: {error}"
        found = self._resources[key]
        if isinstance(found, str):
            raise ObjectError(found)
        resource, served_as = found
        namespace = (
            (body["metadata"].get("namespace") or self._cluster.default_namespace) if resource.namespaced else ""
        )
        object_id = ObjectId(resource.group, resource.kind, namespace, body["metadata"]["name"])
        return Wanted(manifest, object_id, resource, served_as, definition)

    def check_namespace(self, wanted: Wanted) -> None:
        if self._namespace and wanted.object_id.namespace not in ("", self._namespace):
            raise ObjectError(
                f'the manifest says namespace "{wanted.object_id.namespace}", but --namespace says "{self._namespace}"',
                wanted.manifest.locate(("metadata", "namespace")),
            )

    def _find(self, api_version: str, kind: str, definition: Object | None) -> tuple[Resource, Resource | None] | None:
        if resource := self._cluster.resource(api_version, kind):
            return resource, resource
        group, _, version = api_version.rpartition("/")
        listed = dig(definition, "spec", "versions")
        versions = [dig(item, "name") for item in listed if dig(item, "served")] if isinstance(listed, list) else []
        if version not in versions:
            return None
        plural, scope = dig(definition, "spec", "names", "plural"), dig(definition, "spec", "scope")
        # The input may only be adding this version, and then the object may exist.
        others = (self._cluster.resource(f"{group}/{dig(item, 'name')}", kind) for item in listed)
        return Resource(api_version, kind, str(plural), scope == "Namespaced"), next(filter(None, others), None)

    def _why_unknown(self, api_version: str, kind: str) -> str:
        from difflib import get_close_matches

        resources = self._cluster.api_resources().resources
        message = f"the cluster has no kind {kind} in {api_version}"
        if elsewhere := [known for known in resources if known.kind.lower() == kind.lower()]:
            return f"{message}; it has {' and '.join(f'{known.kind} in {known.api_version}' for known in elsewhere)}"
        if close := get_close_matches(kind, [known.kind for known in resources if known.api_version == api_version], 1):
            return f"{message}; did you mean {close[0]}?"
        return f"{message}; install its CustomResourceDefinition, or add that to the input"
