"""Serves saved objects through the same interface as a live cluster."""

from collections.abc import Collection, Iterator, Sequence
from os import PathLike

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import APIResources, ReadResult, Resource
from kubedrift.cluster.schemas import builtin_resource, builtin_schema, crd_schema
from kubedrift.compare.secrets import holds_secrets
from kubedrift.errors import KubedriftError
from kubedrift.fields.schema import Schema
from kubedrift.knowledge.kinds import AUTOSCALER, CRD
from kubedrift.manifests.load import load
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.manifests.selector import parse_selector
from kubedrift.objects import GroupKind, Object, ObjectId, dig, id_of, kind_of
from kubedrift.saved.checks import SAVED_OBJECT, check_contents, invalid_object_error
from kubedrift.saved.snapshot import Snapshot, is_snapshot, read_snapshot
from kubedrift.shapes import shape_error
from kubedrift.yamlio.reader import DUPLICATE_KEY


class NotSaved(ApiError):
    """The saved files cannot answer a read. Like a forbidden read, this does not mean that the object is absent."""

    def __init__(self, message: str) -> None:
        super().__init__(403, "NotSaved", message)

    @property
    def lacks_permission(self) -> bool:
        return True


class SavedCluster:
    """A ClusterReader over snapshots and `kubectl get` output."""

    writer = connection = None

    def __init__(
        self, paths: Sequence[str], namespace: str | None, cache_dir: str | PathLike[str] | None = None
    ) -> None:
        self.name, self.cache_dir = ", ".join(paths), cache_dir
        self.snapshots: list[Snapshot] = []
        self._objects: dict[ObjectId, Object] = {}
        self._manifests: dict[ObjectId, Manifest] = {}
        # Object ids are indexed by kind and then by namespace. The namespace "" lists all objects of the kind.
        self._by_kind: dict[GroupKind, dict[str, list[ObjectId]]] = {}
        self._without_values: set[ObjectId] = set()
        self._masked: set[ObjectId] = set()
        self._load(paths)
        self._schemas = {resource[:2]: (resource, s) for snap in self.snapshots for resource, s in snap.schemas.items()}
        self._examples = {(body["apiVersion"], body["kind"]): body for body in self._objects.values()}
        self.default_namespace = namespace or self._infer_default_namespace()

    def _load(self, paths: Sequence[str]) -> None:
        """Reads and indexes the files. Raises KubedriftError if they are empty or any part of them is invalid."""
        entries = list(load(paths, recursive=True))
        # A failed `kubectl get > file` leaves an empty file, against which every object would look new.
        if not entries:
            raise KubedriftError(f"--live: {self.name} holds no objects")
        for entry in entries:
            if isinstance(entry, Failure):  # Skipping an unreadable file would make its objects look absent.
                raise KubedriftError(f"--live: {entry.source}: {entry.message}")
            # A server never repeats a key, so the file was edited and one of the two values would be lost.
            for _, line in entry.duplicate_keys:
                raise KubedriftError(f"--live: {entry.source.file}:{line}: {DUPLICATE_KEY}")
            if not is_snapshot(entry.body):
                if found := shape_error(entry.body, SAVED_OBJECT):
                    raise invalid_object_error(entry, *found)
                self._add(entry)
                continue
            self.snapshots.append(snapshot := read_snapshot(entry))
            for index in range(len(entry.body["objects"])):
                self._add(entry.part("objects", index))
            self._masked |= snapshot.masked
            if not snapshot.has_secret_values:
                self._without_values.update(
                    object_id for object_id, body in snapshot.objects.items() if holds_secrets(body)
                )

    def _add(self, saved: Manifest) -> None:
        """Indexes one object. It may be saved more than once only if the copies are equal."""
        object_id = id_of(saved.body)
        if first := self._manifests.get(object_id):
            if first.body != saved.body:
                raise KubedriftError(f"--live: {object_id} is saved in two forms, at {first.source} and {saved.source}")
            return
        self._objects[object_id], self._manifests[object_id] = saved.body, saved
        for namespace in {"", object_id.namespace}:
            self._by_kind.setdefault(object_id.group_kind, {}).setdefault(namespace, []).append(object_id)

    def _infer_default_namespace(self) -> str:
        """Returns the first snapshot's default namespace, or else the objects' only namespace, or else "default"."""
        if self.snapshots:
            return self.snapshots[0].default_namespace
        namespaces = {object_id.namespace for object_id in self._objects} - {""}
        return namespaces.pop() if len(namespaces) == 1 else "default"

    def lacks_values(self, object_id: ObjectId) -> bool:
        return object_id in self._without_values or object_id in self._masked

    def may_exist_unseen(self, object_id: ObjectId) -> bool:
        return bool(self.snapshots) and not self._is_known_absent(object_id)

    def _is_known_absent(self, object_id: ObjectId) -> bool:
        return any(object_id in snapshot.absent for snapshot in self.snapshots)

    def minor_version(self) -> int | None:
        return self.snapshots[0].minor if self.snapshots else None

    def resource(self, api_version: str, kind: str) -> Resource | None:
        return self._resource_and_schema(api_version, kind)[0]

    def schema(self, resource: Resource) -> Schema | None:
        return self._resource_and_schema(resource.api_version, resource.kind)[1]

    def _resource_and_schema(self, api_version: str, kind: str) -> tuple[Resource | None, Schema | None]:
        """Looks a kind up in the snapshots, then among the built-in kinds, and then among the saved objects."""
        key = api_version, kind
        if key not in self._schemas:
            if resource := builtin_resource(*key):
                self._schemas.setdefault(key, (resource, builtin_schema(*key)))
            elif custom := self._custom_resource_and_schema(*key):
                self._schemas.setdefault(key, custom)
        return self._schemas.get(key, (None, None))

    def _custom_resource_and_schema(self, api_version: str, kind: str) -> tuple[Resource, Schema | None] | None:
        """Describes a custom kind from its saved CRD or, without a schema, from a saved object of that kind."""
        group, _, version = api_version.rpartition("/")
        for body in (self._objects[object_id] for object_id in self._by_kind.get(CRD, {}).get("", ())):
            defines = dig(body, "spec", "group"), dig(body, "spec", "names", "kind")
            if defines == (group, kind) and (schema := crd_schema(body, version)):
                return Resource(api_version, kind, "", body["spec"].get("scope") == "Namespaced"), schema
        if example := next((body for body in self._examples.values() if kind_of(body) == (group, kind)), None):
            return Resource(api_version, kind, "", bool(example["metadata"].get("namespace"))), None
        return None

    def api_resources(self) -> APIResources:
        resources = {kind_of(body): self.resource(*key) for key, body in self._examples.items()}
        return APIResources([resource for resource in resources.values() if resource], {})

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        """Returns a saved object, or None if a snapshot recorded it as absent. Otherwise raises NotSaved."""
        object_id = ObjectId(resource.group, resource.kind, namespace, name)
        if object_id not in self._objects and not self._is_known_absent(object_id):
            raise NotSaved(f"{object_id} is not among the saved objects")
        return self._validated(object_id, resource) if object_id in self._objects else None

    def get_many(self, resource: Resource, namespace: str, names: Collection[str]) -> Iterator[tuple[str, ReadResult]]:
        """Yields each name with its object or its error. An object that was never saved is None, and so looks new."""
        for name in names:
            object_id = ObjectId(resource.group, resource.kind, namespace, name)
            body = self._objects.get(object_id)
            errors = [snapshot.unread[object_id] for snapshot in self.snapshots if object_id in snapshot.unread]
            if body is None and errors:
                yield name, NotSaved(f"it could not be read when the snapshot was taken: {errors[0]}")
            elif body and body["apiVersion"] != resource.api_version:
                yield name, NotSaved(f"it is saved as {body['apiVersion']}; save it as {resource.api_version}")
            else:
                try:
                    yield name, body and self._validated(object_id, resource)
                except KubedriftError as error:
                    yield name, error

    def _validated(self, object_id: ObjectId, resource: Resource) -> Object:
        body = self._objects[object_id]
        # A marker is text, also where the schema asks for a number.
        schema = None if object_id in self._masked else self._resource_and_schema(body["apiVersion"], resource.kind)[1]
        check_contents(self._manifests[object_id], schema)
        return body

    def find_at_once(self, resource: Resource, ids: Collection[ObjectId]) -> dict[ObjectId, Object]:
        return {}

    def list(self, resource: Resource, namespace: str, selector: str = "") -> Iterator[Object]:
        """Yields the saved objects of a kind. With a snapshot, only autoscalers can be listed."""
        kind = resource.group, resource.kind
        listed = kind == AUTOSCALER and any(namespace in snapshot.autoscalers_listed for snapshot in self.snapshots)
        if self.snapshots and not listed:
            raise NotSaved("a snapshot holds only the objects of the manifests that it was taken for")
        wanted = parse_selector(selector)
        for object_id in self._by_kind.get(kind, {}).get(namespace, ()):
            if wanted.matches(self._objects[object_id]["metadata"].get("labels")):
                yield self._validated(object_id, resource)
