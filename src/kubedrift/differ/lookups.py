"""Reads what else in the cluster affects an object's diff: its namespace, its CRD, autoscalers and the last deploy."""

from collections.abc import Mapping
from typing import Any

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import CRDS, NAMESPACES, ClusterReader, Resource
from kubedrift.concurrency import Once
from kubedrift.differ.desired import Desired
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import AUTOSCALER, SCALERS
from kubedrift.knowledge.managers import CLIENT_SIDE_APPLIER
from kubedrift.knowledge.tools import HELM_MANAGERS, HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE
from kubedrift.manifests.helm_storage import deployed_release
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, annotations_of, dig, group_of, id_of
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_one

_AUTOSCALERS = Resource("autoscaling/v1", AUTOSCALER[1], "horizontalpodautoscalers", namespaced=True)


class Lookups:
    """Reads each fact once, and only when it is asked for. A fact that the user may not read is no error."""

    def __init__(self, cluster: ClusterReader, inputs: Mapping[ObjectId, Desired]) -> None:
        self._cluster = cluster
        self._autoscaled_by_input = {
            _scale_target(desired.manifest.body, object_id.namespace, SCALERS[object_id.group_kind])
            for object_id, desired in inputs.items()
            if object_id.group_kind in SCALERS
        }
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

    def is_autoscaled(self, object_id: ObjectId) -> bool | None:
        """Tells whether an autoscaler targets the object. Returns None if autoscalers cannot be listed."""
        if object_id in self._autoscaled_by_input:
            return True
        if not object_id.namespace:
            return False
        targets = self._once.get(object_id.namespace, lambda: self._read_scale_targets(object_id.namespace))
        return None if targets is None else object_id in targets

    def _read_scale_targets(self, namespace: str) -> set[ObjectId] | None:
        try:
            return {_scale_target(hpa, namespace, {}) for hpa in self._cluster.list(_AUTOSCALERS, namespace)}
        except ApiError as error:
            if error.lacks_permission:
                return None
            raise

    def last_deployed(self, live: Object, *, trust_last_applied: bool = True) -> Object | None:
        """Returns the manifest of the last deploy, from the last-applied annotation or from Helm's stored release."""
        annotations = annotations_of(live)
        release = tuple(str(annotations.get(name) or "") for name in (HELM_RELEASE_NAMESPACE, HELM_RELEASE_NAME))
        last_applied = annotations.get(LAST_APPLIED) if trust_last_applied else None
        record: Any
        if all(release) and (LAST_APPLIED not in annotations or _helm_wrote_last(live)):
            object_id, objects = id_of(live), self._once.get(release, lambda: self._read_release(*release))
            record = objects.get(object_id) or objects.get(object_id._replace(namespace=""))
        elif not last_applied:
            return None
        else:
            try:
                # Our own reader applies the same limits of size and depth as to any other input.
                record = read_one(last_applied, LAST_APPLIED).value
            except ReadError:
                return None
        # A record in another API version has other fields, and cannot be compared.
        same_type = all(dig(record, key) == live[key] for key in ("apiVersion", "kind"))
        return record if same_type and isinstance(dig(record, "metadata"), dict) else None

    def _read_release(self, namespace: str, name: str) -> dict[ObjectId, Object]:
        try:
            release = deployed_release(self._cluster, namespace, name)
        except KubedriftError as error:
            if isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.is_outage):
                raise
            return {}  # The user may not read the release, or it is damaged. The diff goes on without a record.
        manifests = parse(release["manifest"], name) if release else ()
        return {id_of(item.body): item.body for item in manifests if isinstance(item, Manifest)}


def _scale_target(autoscaler: Object, namespace: str, defaults: dict[str, str]) -> ObjectId:
    api_version, kind, name = (
        str(dig(autoscaler, "spec", "scaleTargetRef", k) or defaults.get(k)) for k in ("apiVersion", "kind", "name")
    )
    return ObjectId(group_of(api_version), kind, namespace, name)


def _helm_wrote_last(live: Object) -> bool:
    times = {entry.get("manager"): entry.get("time") or "" for entry in live["metadata"].get("managedFields") or ()}
    by_helm = max(times.get(manager, "") for manager in HELM_MANAGERS)
    return bool(by_helm > times.get(CLIENT_SIDE_APPLIER, ""))
