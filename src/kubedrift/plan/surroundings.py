"""What else in the cluster and the input bears on an object. Each fact is read once, and only when asked for."""

from collections.abc import Iterable
from typing import Any

from kubedrift.cluster.errors import ApiError, Unreachable
from kubedrift.cluster.interface import Reader, Resource
from kubedrift.cluster.once import Once
from kubedrift.compare.views import annotations_of
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import AUTOSCALER, CRD, SCALERS
from kubedrift.knowledge.managers import CLIENT_SIDE_APPLIER
from kubedrift.knowledge.tools import HELM_MANAGERS, HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Identity, Object, dig, group_of, identity_of
from kubedrift.plan.wanted import Wanted
from kubedrift.yamlio.reader import ReadError, read_one

NAMESPACES = Resource("v1", "Namespace", "namespaces", namespaced=False)
_AUTOSCALERS = Resource("autoscaling/v1", AUTOSCALER[1], "horizontalpodautoscalers", namespaced=True)
DEFINITIONS = Resource(f"{CRD[0]}/v1", CRD[1], "customresourcedefinitions", namespaced=False)


class Surroundings:
    def __init__(self, reader: Reader, wanted: Iterable[Wanted]) -> None:
        self._reader = reader
        self.in_input = {item.identity: item for item in wanted}
        self._autoscaled_by_input = {
            _scale_target(item.manifest.body, identity.namespace, SCALERS[identity[:2]])
            for identity, item in self.in_input.items()
            if identity[:2] in SCALERS
        }
        self._once = Once()

    def _get(self, resource: Resource, name: str, if_forbidden: Object | None) -> Object | None:
        try:
            return self._once.get((resource, name), lambda: self._reader.get(resource, "", name))
        except ApiError as error:
            if error.lacks_permission:
                return if_forbidden
            raise

    def namespace_is_missing(self, name: str) -> bool:
        """False also where the user may not look."""
        return self._get(NAMESPACES, name, if_forbidden={}) is None

    def definition_is_missing(self, name: str) -> bool:
        """False also where the user may not look."""
        return self._get(DEFINITIONS, name, if_forbidden={}) is None

    def live_definition(self, name: str) -> Object | None:
        return self._get(DEFINITIONS, name, if_forbidden=None)

    def is_autoscaled(self, identity: Identity) -> bool | None:
        """None where autoscalers cannot be listed."""
        if identity in self._autoscaled_by_input:
            return True
        if not identity.namespace:
            return False
        targets = self._once.get(identity.namespace, lambda: self._read_scale_targets(identity.namespace))
        return None if targets is None else identity in targets

    def _read_scale_targets(self, namespace: str) -> set[Identity] | None:
        try:
            return {_scale_target(hpa, namespace, {}) for hpa in self._reader.list(_AUTOSCALERS, namespace)}
        except ApiError as error:
            if error.lacks_permission:
                return None
            raise

    def last_deployed(self, live: Object, *, trust_last_applied: bool = True) -> Object | None:
        """The manifest of the last deploy, from last-applied or from Helm's stored release."""
        annotations = annotations_of(live)
        release = tuple(str(annotations.get(name) or "") for name in (HELM_RELEASE_NAMESPACE, HELM_RELEASE_NAME))
        last_applied = annotations.get(LAST_APPLIED) if trust_last_applied else None
        record: Any
        if all(release) and (LAST_APPLIED not in annotations or _helm_wrote_last(live)):
            identity, objects = identity_of(live), self._once.get(release, lambda: self._read_release(*release))
            record = objects.get(identity) or objects.get(identity._replace(namespace=""))
        else:
            try:
                record = read_one(last_applied or "", LAST_APPLIED).value  # Within the limits of any other input.
            except ReadError:
                return None
        # A record in another API version has other fields, and cannot be compared.
        usable = isinstance(dig(record, "metadata"), dict) and all(
            record.get(k) == live[k] for k in ("apiVersion", "kind")
        )
        return record if usable else None

    def _read_release(self, namespace: str, name: str) -> dict[Identity, Object]:
        from kubedrift.manifests.helm_storage import deployed_release

        try:
            release = deployed_release(self._reader, namespace, name)
        except KubedriftError as error:
            if isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.is_outage):
                raise
            return {}  # As good as no record: this user may not read it, or nobody can.
        manifests = parse(release["manifest"], name) if release else ()
        return {identity_of(item.body): item.body for item in manifests if isinstance(item, Manifest)}


def _scale_target(autoscaler: Object, namespace: str, defaults: dict[str, str]) -> Identity:
    api_version, kind, name = (
        str(dig(autoscaler, "spec", "scaleTargetRef", k) or defaults.get(k)) for k in ("apiVersion", "kind", "name")
    )
    return Identity(group_of(api_version), kind, namespace, name)


def _helm_wrote_last(live: Object) -> bool:
    times = {entry.get("manager"): entry.get("time") or "" for entry in live["metadata"].get("managedFields") or ()}
    by_helm = max(times.get(manager, "") for manager in HELM_MANAGERS)
    return bool(by_helm > times.get(CLIENT_SIDE_APPLIER, ""))
