"""Reads what the cluster shows about how the input is deployed: whether Flux substitutes, and whether a Job has run."""

from collections.abc import Sequence

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource, read_all
from kubedrift.compare.managers import managed_entries
from kubedrift.concurrency import Once
from kubedrift.knowledge.applying import JOB_HAS_ENDED
from kubedrift.knowledge.placeholders import FLUX_KUSTOMIZATION, FLUX_MANAGER, FLUX_NAME, FLUX_NAMESPACE
from kubedrift.objects import Object, ObjectId, dig, labels_of

_EVENTS = Resource("v1", "Event", "events", namespaced=True)
_FORBIDDEN: Object = {}  # This stands for a Kustomization that the user may not read.


class DeployEvidence:
    """Reads each fact once, and only when it is asked for. A fact that the user may not read is no error."""

    def __init__(self, cluster: ClusterReader, inputs: Sequence[tuple[Resource, ObjectId]]) -> None:
        self._cluster, self._inputs, self._once = cluster, inputs, Once()

    def flux_substitutes(self, live: Object | None) -> bool:
        """Tells whether Flux may fill in an object's variables. For a new object, the rest of the input tells."""
        if live is None:
            return bool(self._once.get("input", self._flux_substitutes_in_input))
        if not all(map(labels_of(live).get, (FLUX_NAME, FLUX_NAMESPACE))):
            is_labelled = bool(labels_of(live).get(FLUX_NAME))
            return is_labelled or any(entry.get("manager") == FLUX_MANAGER for entry in managed_entries(live))
        kustomization = self._kustomization_of(live)
        return not kustomization or bool(dig(kustomization, "spec", "postBuild"))

    def flux_may_read_secrets(self, live: Object) -> bool:
        """Tells whether an object's Kustomization takes variables from a Secret, or is hidden from this user."""
        kustomization = self._kustomization_of(live)
        references = dig(kustomization, "spec", "postBuild", "substituteFrom") or ()
        return kustomization is _FORBIDDEN or any(dig(item, "kind") == "Secret" for item in references)

    def as_stored(self, object_id: ObjectId, live: Object) -> Object:
        """Returns the live object without the manifest's text, which a diff puts where a snapshot has no value."""
        resource = self._cluster.lacks_values(object_id) and self._cluster.resource(live["apiVersion"], live["kind"])
        return (resource and self._cluster.get(resource, object_id.namespace, object_id.name)) or live

    def _kustomization_of(self, live: Object) -> Object | None:
        name, namespace = (labels_of(live).get(label) for label in (FLUX_NAME, FLUX_NAMESPACE))
        if not (name and namespace):
            return None
        return self._once.get((namespace, name), lambda: self._read_kustomization(namespace, name))

    def _flux_substitutes_in_input(self) -> bool:
        found = (live for _, live in read_all(self._cluster, self._inputs))
        for live in found:
            if isinstance(live, ApiError) and live.is_outage:
                raise live
            if isinstance(live, dict) and self.flux_substitutes(live):
                return True
        return False

    def _read_kustomization(self, namespace: str, name: str) -> Object | None:
        try:
            resource = self._cluster.resource(*FLUX_KUSTOMIZATION)
            return self._cluster.get(resource, namespace, name) if resource else None
        except ApiError as error:
            if not error.lacks_permission:
                raise
            return _FORBIDDEN

    def job_has_ended(self, job: ObjectId) -> bool:
        """Tells whether an event, which outlives its Job for about an hour, says that the Job has ended."""
        return job.name in self._once.get(("jobs", job.namespace, ""), lambda: self._ended_jobs(job.namespace))

    def _ended_jobs(self, namespace: str) -> set[str]:
        try:
            events = [event for event in self._cluster.list(_EVENTS, namespace) if event.get("reason") in JOB_HAS_ENDED]
        except ApiError as error:
            if not error.lacks_permission:
                raise
            return set()
        return {dig(e, "involvedObject", "name") for e in events if dig(e, "involvedObject", "kind") == "Job"}
