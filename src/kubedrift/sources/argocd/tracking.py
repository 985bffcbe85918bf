"""The marks by which Argo CD tracks an Application's objects, and how to tell which marks an installation uses."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kubedrift.knowledge.argocd import APPLICATION, INSTALLATION_ID, INSTANCE_LABEL, LIKELY_INSTANCE_LABELS, TRACKING_ID
from kubedrift.knowledge.inventories import INVENTORY_KINDS
from kubedrift.knowledge.kinds import CRD
from kubedrift.objects import Object, ObjectId, annotations_of, id_of, kind_of, labels_of
from kubedrift.sources.argocd.settings import Settings
from kubedrift.sources.manifest_set import stamp

_LABEL_LENGTH = 63
_SAMPLES = 5
_TRACKING_ID = re.compile(r"([^:]*):([^/:]*)/([^/:]*):([^/]*)/([^/]*)")


class Tracking(NamedTuple):
    instance: str  # The name by which the marks refer to the Application.
    by_annotation: bool
    label: str = ""  # The label's key, if there is one. Beside the annotation, it confers no ownership.
    installation: str = ""

    def mark(self, body: Object, destination_namespace: str, live: Object | None) -> None:
        """Adds the marks to a manifest."""
        if kind_of(body) == CRD:
            return
        if self.label:
            stamp(body, "labels", {self.label: _as_label(self.instance)})
        if self.by_annotation:
            group, kind, namespace, name = id_of(body)
            value = f"{self.instance}:{group}/{kind}:{namespace or destination_namespace}/{name}"
            # The id of a cluster-scoped object names a namespace too. Which one differs by release.
            if live and tracked_by(live) == self.instance:
                value = annotations_of(live)[TRACKING_ID]
            installation = {INSTALLATION_ID: self.installation} if self.installation else {}
            stamp(body, "annotations", {TRACKING_ID: value} | installation)

    def owns(self, live: Object) -> bool:
        if not self.by_annotation:
            return labels_of(live).get(self.label) == self.instance and tracked_by(live) in ("", self.instance)
        is_same_installation = annotations_of(live).get(INSTALLATION_ID, "") == self.installation
        return tracked_by(live) == self.instance and is_same_installation


def tracked_by(live: Object) -> str:
    """Returns the Application that the tracking id names. An id that was copied from another object names none."""
    match = _TRACKING_ID.fullmatch(str(annotations_of(live).get(TRACKING_ID)))
    own = id_of(live)
    return match[1] if match and (match[2], match[3], own.namespace and match[4], match[5]) == own else ""


def is_marked_for(application: ObjectId, live: Object | None) -> bool:
    """Tells whether an object has an Application's tracking id, or else a label that may track it, in any setup."""
    names = {application.name, f"{application.namespace}_{application.name}"}
    if live and (tracked := tracked_by(live)):
        return tracked in names
    return any(text in names and re.fullmatch(LIKELY_INSTANCE_LABELS, key) for key, text in labels_of(live).items())


def tracked_namespace(live: Object) -> str:
    """Returns the namespace in the tracking id. For a cluster-scoped object, it is the Application's destination."""
    return str(annotations_of(live)[TRACKING_ID]).split(":", 2)[2].partition("/")[0]


def _as_label(instance: str) -> str:
    return instance[:_LABEL_LENGTH].rstrip("-_.")


class Sample(NamedTuple):
    """An object whose live form may show how its Application marks it."""

    api_version: str
    id: ObjectId
    manifest: Object | None = None  # It is None if only the Application's status names the object.


def samples_of(bodies: Sequence[Object], application: Object | None, settings: Settings) -> list[Sample]:
    """Returns the objects that should be read to tell the method, if the settings do not.

    Those that the live Application lists come first, since a change may have replaced all the others.
    """
    if _method(settings):
        return []
    defined = {id_of(body): Sample(body["apiVersion"], id_of(body), body) for body in bodies}
    listed = {sample.id: sample for sample in listed_by(application)}
    order = sorted(listed | defined, key=lambda key: (key not in listed, key not in defined))
    return [defined.get(key) or listed[key] for key in order if key.group_kind != CRD][:_SAMPLES]


def listed_by(application: Object | None) -> Iterator[Sample]:
    """Yields the objects in a live Application's status."""
    for object_id, version, _ in INVENTORY_KINDS[APPLICATION].entries(application or {}):
        yield Sample(f"{object_id.group}/{version or 'v1'}".lstrip("/"), object_id)


def _method(settings: Settings) -> str:
    method = settings.data.get("application.resourceTrackingMethod", "")
    return method if method in ("annotation", "label", "annotation+label") else ""


def _label_key(settings: Settings) -> str:
    return settings.data.get("application.instanceLabelKey") or INSTANCE_LABEL


class Trackings:
    """Gives each Application's tracking.

    The default method changed with Argo CD 3.0. So unless the settings state one, an Application's live objects decide,
    or else those of the other Applications. `live` has those of the `samples` that could be read.
    """

    def __init__(
        self, settings: Settings, samples: Mapping[ObjectId, Sequence[Sample]], live: Mapping[ObjectId, Object]
    ) -> None:
        self._settings = settings
        self._seen = {}
        for key, own in samples.items():
            # Without its manifest, none of an object's labels is known to have been added by Argo CD.
            pairs = [(item.manifest or live[item.id], live[item.id]) for item in own if item.id in live]
            if found := self._infer(key, pairs):
                self._seen[key] = found
        method = _method(settings)
        label = _label_key(settings) if "label" in method else ""
        stated = Tracking("", method != "label", label, settings.data.get("installationID", ""))
        counts = Counter(found._replace(instance="") for found in self._seen.values())
        self._usual = max(counts, key=counts.__getitem__, default=stated)

    def of(self, application: ObjectId) -> Tracking:
        return self._seen.get(application) or self._usual._replace(instance=self._settings.instance_name(application))

    def _infer(self, application: ObjectId, pairs: Sequence[tuple[Object, Object]]) -> Tracking | None:
        settings = self._settings
        names = [settings.instance_name(application)]
        if not settings.is_known:
            names += [application.name, f"{application.namespace}_{application.name}"]
        for name in names:
            if not (annotated := [(body, live) for body, live in pairs if tracked_by(live) == name]):
                continue
            if settings.is_known:
                return Tracking(name, True, "", settings.data.get("installationID", ""))
            shared = set.intersection(*(self._labels(live, name) for _, live in annotated))
            added = shared - set.intersection(*(self._labels(body, name) for body, _ in annotated))
            installation = annotations_of(annotated[0][1]).get(INSTALLATION_ID, "")
            return Tracking(name, True, min(added, default=""), installation)
        for name in names:
            # A chart may set such a label too, so one that the manifest lacks is the better evidence.
            keys = [
                (key in self._labels(body, name), key)
                for body, live in pairs
                for key in self._labels(live, name)
                if TRACKING_ID not in annotations_of(live)
            ]
            if keys:
                return Tracking(name, False, min(keys)[1])
        return None

    def _labels(self, body: Object, instance: str) -> set[str]:
        """Returns the keys of the labels that may track the object for that Application."""
        pattern = re.escape(_label_key(self._settings)) if self._settings.is_known else LIKELY_INSTANCE_LABELS
        value = _as_label(instance)
        return {key for key, text in labels_of(body).items() if text == value and re.fullmatch(pattern, key)}
