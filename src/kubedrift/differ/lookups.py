"""Reads what else in the cluster affects an object's diff: its namespace, its CRD, autoscalers and the last deploy."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import CRDS, NAMESPACES, ClusterReader, Resource
from kubedrift.compare.ownership import Ownership
from kubedrift.concurrency import Once
from kubedrift.differ.desired import Desired
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import Path
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.inventories import HELM_RELEASE_NAMESPACE_LABEL
from kubedrift.knowledge.kinds import AUTOSCALER, REPLICAS, SCALERS
from kubedrift.manifests.helm_storage import annotated_release, revisions
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, annotations_of, dig, group_of, id_of, kind_of, labels_of
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_one

_AUTOSCALERS = Resource("autoscaling/v1", AUTOSCALER[1], "horizontalpodautoscalers", namespaced=True)


class Record(NamedTuple):
    """The manifest of the last deploy."""

    body: Object
    stored_at: str | None = None  # When Helm stored it. It is None for the last-applied annotation.


class Lookups:
    """Reads each fact once, and only when it is asked for. A fact that the user may not read is no error."""

    def __init__(self, cluster: ClusterReader, inputs: Mapping[ObjectId, Desired]) -> None:
        self._cluster = cluster
        scalers = ((d.manifest.body, i.namespace) for i, d in inputs.items() if i.group_kind in SCALERS)
        self._autoscaled_by_input = _scale_targets(scalers)
        self._once = Once()

    def _get(self, resource: Resource, name: str) -> Object | None:
        """Returns a cluster-scoped object, None if it is absent, or an empty map if the user may not read it."""
        try:
            return self._once.get((resource, name), lambda: self._cluster.get(resource, "", name))
        except ApiError as error:
            if error.lacks_permission:
                return {}
            raise

    def namespace_is_missing(self, name: str) -> bool:
        return self._get(NAMESPACES, name) is None

    def live_crd(self, name: str) -> Object | None:
        """Returns the CRD, None if it is absent, or an empty map if the user may not read it."""
        return self._get(CRDS, name)

    def replicas_path(self, live: Object) -> Path | None:
        """Returns the field that scaling a custom resource writes, or None if its CRD has no scale subresource."""
        resource = self._cluster.resource(live["apiVersion"], live["kind"])
        crd = self.live_crd(f"{resource.plural}.{resource.group}") if resource else None
        if not crd:
            return REPLICAS  # Nearly every kind that can be scaled has it there.
        versions = (v for v in dig(crd, "spec", "versions") or () if live["apiVersion"].endswith(f"/{v.get('name')}"))
        path = dig(next(versions, None), "subresources", "scale", "specReplicasPath")
        return tuple(str(path).split(".")[1:]) if path else None

    def is_autoscaled(self, object_id: ObjectId, *, is_at_zero: bool) -> bool | None:
        """Tells whether an autoscaler decides the object's replicas. Returns None if autoscalers cannot be listed."""

        def is_among(targets: Mapping[ObjectId, bool]) -> bool:
            return object_id in targets and (targets[object_id] or not is_at_zero)

        if is_among(self._autoscaled_by_input) or not object_id.namespace:
            return is_among(self._autoscaled_by_input)
        targets = self._live_scale_targets(_AUTOSCALERS, object_id.namespace)
        return None if targets is None else is_among(targets)

    def is_scaled_by_tool(self, object_id: ObjectId) -> bool:
        """Tells whether a tool such as KEDA targets the object. It may have paused it at zero, and removed its HPA."""
        served = self._cluster.api_resources().resources
        tools = (r for r in served if (r.group, r.kind) in SCALERS and (r.group, r.kind) != AUTOSCALER)
        return any(object_id in (self._live_scale_targets(tool, object_id.namespace) or ()) for tool in tools)

    def _live_scale_targets(self, scalers: Resource, namespace: str) -> dict[ObjectId, bool] | None:
        return self._once.get((scalers, namespace), lambda: self._read_scale_targets(scalers, namespace))

    def _read_scale_targets(self, scalers: Resource, namespace: str) -> dict[ObjectId, bool] | None:
        try:
            return _scale_targets((scaler, namespace) for scaler in self._cluster.list(scalers, namespace))
        except ApiError as error:
            if error.lacks_permission:
                return None
            raise

    def last_deployed(self, live: Object, ownership: Ownership) -> Record | None:
        """Returns the manifest of the last deploy, from the last-applied annotation or from Helm's stored release."""
        annotations, release = annotations_of(live), annotated_release(live)
        record = None
        if annotations.get(LAST_APPLIED) and ownership.last_applied_is_current:
            record = Record(body) if (body := last_applied_of(live)) else None
        elif all(release):
            flux_namespace = str(labels_of(live).get(HELM_RELEASE_NAMESPACE_LABEL) or "")
            records = self._once.get(release, lambda: self._read_release(release[0], release[1], flux_namespace))
            record = records.get(id_of(live)) or records.get(id_of(live)._replace(namespace=""))
        # A record in another API version has other fields, and cannot be compared.
        return record if record and all(record.body[key] == live[key] for key in ("apiVersion", "kind")) else None

    def _read_release(self, namespace: str, name: str, flux_namespace: str) -> dict[ObjectId, Record]:
        """Flux stores a release in its HelmRelease's namespace, or in any other, so the search widens step by step."""
        for place in dict.fromkeys([namespace, flux_namespace or namespace, ""]):
            try:
                stored = [(item, item.release()) for item in revisions(self._cluster, place, name, "deployed")]
            except KubedriftError as error:
                if isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.is_outage):
                    raise
                continue  # The user may not read the release, or it is damaged.
            for revision, release in reversed(stored):
                if (release.get("namespace") or place) == namespace:
                    manifests = (item for item in parse(release["manifest"], name) if isinstance(item, Manifest))
                    return {id_of(item.body): Record(item.body, revision.stored_at) for item in manifests}
        return {}


def last_applied_of(live: Object) -> Object | None:
    """Returns the manifest in the last-applied annotation, if that holds one."""
    if not (text := annotations_of(live).get(LAST_APPLIED)):
        return None
    try:
        body = read_one(text, LAST_APPLIED).value  # Our own reader has the same limits as for any other input.
    except ReadError:
        return None
    has_type = all(isinstance(dig(body, key), str) for key in ("apiVersion", "kind"))
    return body if has_type and isinstance(body.get("metadata"), dict) else None


def _scale_targets(autoscalers: Iterable[tuple[Object, str]]) -> dict[ObjectId, bool]:
    """Returns the objects that autoscalers target, each with whether it would be scaled up from zero replicas.

    An HPA does nothing at zero, unless its minimum is zero or it belongs to a tool such as KEDA.
    """
    targets: dict[ObjectId, bool] = {}
    for body, namespace in autoscalers:
        reference = {**SCALERS.get(kind_of(body), {}), **_as_map(dig(body, "spec", "scaleTargetRef"))}
        api_version, kind, name = (str(reference.get(key)) for key in ("apiVersion", "kind", "name"))
        owners = dig(body, "metadata", "ownerReferences")
        kinds = {body["kind"], *(str(dig(owner, "kind")) for owner in (owners if isinstance(owners, list) else ()))}
        by_keda = not kinds.isdisjoint(scaler[1] for scaler in SCALERS if scaler != AUTOSCALER)
        target = ObjectId(group_of(api_version), kind, namespace, name)
        targets[target] = targets.get(target, False) or by_keda or dig(body, "spec", "minReplicas") == 0
    return targets


def _as_map(value: Any) -> Object:
    return value if isinstance(value, dict) else {}
