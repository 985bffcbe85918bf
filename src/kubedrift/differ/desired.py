"""Resolves a manifest to the object that it stands for in a cluster: its resource, namespace and name."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.ignore import IgnoreRule
from kubedrift.compare.views import stated
from kubedrift.concurrency import Once
from kubedrift.differ.meaning import Interpreter, Origin, needs_interpreting
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.knowledge.kinds import CRD
from kubedrift.knowledge.placeholders import FLUX_SIGN
from kubedrift.manifests.model import Manifest
from kubedrift.objects import GroupKind, Object, ObjectId, Source, dig, kind_of
from kubedrift.results import ObjectResult

if TYPE_CHECKING:
    from kubedrift.compare.run_secrets import RunSecrets


class ObjectError(KubedriftError):
    """One object cannot be checked. The run goes on with the others."""

    def __init__(self, message: str, source: Source | None = None) -> None:
        super().__init__(message)
        self.source = source


class Desired(NamedTuple):
    """A manifest, with its place in the cluster and what its source says about it."""

    manifest: Manifest
    object_id: ObjectId
    resource: Resource
    served_as: Resource | None  # Differs from `resource` if only a CRD in the input defines the kind or the version.
    crd: Object | None  # The CRD of its kind, if the input has it.
    source_name: str = ""
    record_time: str | None = None  # Set if the manifest is itself the record of the last deploy: when it was stored.
    partial: bool = False  # The manifest names only some of the object's fields.
    inventory_id: str | None = None  # The kpt inventory that should own the object.
    interpreter: Interpreter | None = None  # Set if the manifest may mean something else than it says.
    ignore_rules: Sequence[IgnoreRule] = ()  # Its deploy tool's own rules, besides those of the configuration.
    origin: Origin | None = None  # Set along with `interpreter`.
    controller: str = ""  # The program that keeps deploying it from Git, if one does.
    secrets: "RunSecrets | None" = None  # What came from Secrets in the whole run. None with --show-secrets.

    @property
    def is_served(self) -> bool:
        return self.served_as == self.resource

    @property
    def version(self) -> str:
        return self.resource.api_version.rpartition("/")[2]

    @property
    def stated(self) -> Object:
        """What the manifest states, in the form in which it is compared."""
        return stated(self.manifest.body, self.object_id.namespace)


def error_result(manifest: Manifest, namespace: str | None, error: Exception) -> ObjectResult:
    """Returns the report's row for a manifest that could not be checked."""
    return ObjectResult(
        api_version=manifest.body["apiVersion"],
        kind=manifest.body["kind"],
        namespace=namespace or None,
        name=manifest.body["metadata"]["name"],
        source=(error.source if isinstance(error, ObjectError) else None) or manifest.source,
        status="error",
        error=describe_error(error),
    )


class Resolver:
    """Looks each manifest's kind up in the cluster, or else in the CRDs among `manifests`."""

    def __init__(self, cluster: ClusterReader, manifests: Iterable[Manifest]) -> None:
        self._cluster = cluster
        self._crds: dict[GroupKind, Object] = {
            (str(dig(m.body, "spec", "group")), str(dig(m.body, "spec", "names", "kind"))): m.body
            for m in manifests
            if kind_of(m.body) == CRD
        }
        self._resources = Once()
        self._served: list[tuple[Resource, ObjectId]] = []

    def resolve(self, manifest: Manifest, origin: Origin | None = None) -> Desired:
        """Raises ObjectError if the kind is not known. Without an origin, the manifest is taken literally."""
        body = manifest.body
        key, crd = (body["apiVersion"], body["kind"]), self._crds.get(kind_of(body))
        try:
            resource, served_as = self._resources.get(key, lambda: self._find(*key, crd))
        except ApiError as error:
            raise ObjectError(f"cannot discover {key[0]}: {error}") from None
        namespace = body["metadata"].get("namespace") or self._cluster.default_namespace
        object_id = ObjectId(*kind_of(body), namespace if resource.namespaced else "", body["metadata"]["name"])
        if served_as:
            self._served.append((served_as, object_id))
        interpreter = self._interpreter(object_id, origin) if origin and needs_interpreting(body, origin) else None
        return Desired(
            manifest,
            object_id,
            resource,
            served_as,
            crd,
            interpreter=interpreter,
            origin=origin if interpreter else None,
        )

    def _interpreter(self, object_id: ObjectId, origin: Origin) -> Interpreter:
        from kubedrift.differ.deploy_evidence import DeployEvidence
        from kubedrift.differ.interpreter import ManifestInterpreter

        if FLUX_SIGN in object_id.name or FLUX_SIGN in object_id.namespace:
            raise ObjectError(
                "its name or namespace holds a variable, so it cannot be looked up; substitute that first"
            )
        evidence = self._resources.get(DeployEvidence, lambda: DeployEvidence(self._cluster, self._served))
        return ManifestInterpreter(object_id, origin, evidence, may_decrypt=not self._cluster.lacks_values(object_id))

    def _find(self, api_version: str, kind: str, crd: Object | None) -> tuple[Resource, Resource | None]:
        if resource := self._cluster.resource(api_version, kind):
            return resource, resource
        group, _, version = api_version.rpartition("/")
        listed = dig(crd, "spec", "versions")
        versions = [dig(item, "name") for item in listed if dig(item, "served")] if isinstance(listed, list) else []
        if version not in versions:
            raise ObjectError(self._why_unknown(api_version, kind))
        plural, scope = dig(crd, "spec", "names", "plural"), dig(crd, "spec", "scope")
        # If the input only adds this version to an installed CRD, the object may exist in another version.
        others = (self._cluster.resource(f"{group}/{dig(item, 'name')}", kind) for item in listed)
        return Resource(api_version, kind, str(plural), scope == "Namespaced"), next(filter(None, others), None)

    def _why_unknown(self, api_version: str, kind: str) -> str:
        resources = self._cluster.api_resources().resources
        message = f"the cluster has no kind {kind} in {api_version}"
        if elsewhere := [known for known in resources if known.kind.lower() == kind.lower()]:
            return f"{message}; it has {' and '.join(f'{known.kind} in {known.api_version}' for known in elsewhere)}"
        if close := get_close_matches(kind, [known.kind for known in resources if known.api_version == api_version], 1):
            return f"{message}; did you mean {close[0]}?"
        return f"{message}; install its CustomResourceDefinition, or add that to the input"
