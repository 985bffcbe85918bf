"""Looks up the objects that Kustomizations and HelmReleases refer to. The work tree's outrank the cluster's."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.compare.secrets import decoded_data, fold_string_data
from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import same
from kubedrift.knowledge.flux import ARTIFACT_GENERATOR, BOOTSTRAP_NAME, SOURCE_GROUP, VERSIONS
from kubedrift.knowledge.kinds import SECRET
from kubedrift.knowledge.marks import CREATE_ONLY, PAUSED, first_mark
from kubedrift.knowledge.placeholders import SOPS_SIGN
from kubedrift.manifests import sops
from kubedrift.manifests.model import Manifest
from kubedrift.objects import GroupKind, Object, ObjectId, dig, group_of, id_of, kind_of
from kubedrift.sources.flux.artifacts import Artifact, Artifacts
from kubedrift.sources.flux.definitions import Definition
from kubedrift.sources.flux.specs import spec_of
from kubedrift.sources.manifest_set import SourceContext

_HOLD_FILES = ("GitRepository", "OCIRepository", "Bucket", "ExternalArtifact")
_SENT_FIELDS = ("url", "ref", "chart", "version")  # A download sends these fields of a source to a server.


class Data(NamedTuple):
    """The keys of a ConfigMap or a Secret, decoded and decrypted."""

    values: Mapping[str, str]
    secret_keys: frozenset[str] = frozenset()  # All of a Secret's, and those of a ConfigMap that came from one.
    unknown: str = ""  # Why values are missing: the user has no key, or may not read the object.
    unknown_keys: frozenset[str] | None = frozenset()  # The keys whose values are missing. None if even they are.
    manifest: Manifest | None = None  # Set if the work tree has the object.
    expressions: Mapping[str, str] = {}  # Those that are left in `values`, each with why its value is not known.


@dataclass
class Lookups:
    """What the loading of one set has looked up."""

    # The content that the work tree had for each object, or None. If that changes, the set must be loaded again.
    seen: dict[ObjectId, object] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    expressions: dict[str, str] = field(default_factory=dict)


class References:
    """Safe to call from many threads."""

    def __init__(self, artifacts: Artifacts, context: SourceContext) -> None:
        self._artifacts, self._context = artifacts, context
        self._once, self._thread = Once(), threading.local()
        # The traversal replaces these two between its rounds.
        self.defined: Mapping[ObjectId, Definition] = {}
        self.root_source: ObjectId | None = None

    @contextmanager
    def recording(self) -> Iterator[Lookups]:
        """Records what this thread looks up."""
        self._thread.lookups = lookups = Lookups()
        try:
            yield lookups
        finally:
            del self._thread.lookups

    @property
    def _lookups(self) -> Lookups:
        return getattr(self._thread, "lookups", None) or Lookups()

    def is_current(self, lookups: Lookups) -> bool:
        return all(self._content(object_id) == content for object_id, content in lookups.seen.items())

    def _content(self, object_id: ObjectId) -> object:
        found = self.defined.get(object_id)
        return (found.content if found else None), object_id == self.root_source

    def in_work_tree(self, object_id: ObjectId) -> Definition | None:
        self._lookups.seen[object_id] = self._content(object_id)
        return self.defined.get(object_id)

    def source(self, kind: str, namespace: str, name: str) -> Object:
        """Returns a GitRepository, OCIRepository, HelmRepository, HelmChart or Bucket, or raises KubedriftError."""
        object_id = source_id(kind, namespace, name)
        if defined := self.in_work_tree(object_id):
            defined = self.completed(defined)
            if not (kind in _HOLD_FILES and self.has_files_of(defined.body)):
                self.check_address(defined, (), *_SENT_FIELDS)
            return defined.body
        if live := self.readable(object_id):
            return live
        is_roots = object_id == self.root_source or (self.root_source is None and name == BOOTSTRAP_NAME)
        if is_roots and kind == "GitRepository":
            return work_tree_source(namespace, name)
        why = "not in the repository" if self._context.options.offline else "in neither the repository nor the cluster"
        if kind not in _HOLD_FILES:
            raise KubedriftError(f"its source, {object_id}, is {why}")
        # --checkout can name such a source by its kind, namespace and name.
        spec = {"url": f"{kind}/{namespace}/{name}", "endpoint": f"{kind}/{namespace}", "bucketName": name}
        if self.has_files_of(named := work_tree_source(namespace, name) | {"kind": kind, "spec": spec}):
            return named
        raise KubedriftError(
            f"its source, {object_id}, is {why}; if you have its files, give --checkout {spec['url']}=DIR"
        )

    def check_address(self, defined: Definition, holder: tuple[str, ...], *fields: str) -> None:
        """Raises KubedriftError if a download would send a Secret's value to where Flux does not send it already.

        `fields` are those that go into a request, and `holder` is their place in the spec.
        """
        secret = [field for field in fields if defined.secret_values_at("spec", *holder, field)]
        if not secret or self._context.options.show_secrets:
            return
        forms = defined.body, self.readable(defined.object_id)
        if not all(same(*(dig(body, "spec", *holder, field) for body in forms)) for field in ("url", *secret)):
            raise KubedriftError(
                f"{'.'.join(('spec', *holder, secret[0]))} has a value from a Secret in {defined.object_id}, and is "
                "not as in the cluster, so nothing is downloaded; --show-secrets allows it"
            )

    def has_files_of(self, source: Object) -> bool:
        """Tells whether a source's files are on this machine, so that `artifact` fetches nothing."""
        return self._artifacts.has_files_of(source)

    def artifact(self, source: Object) -> Artifact:
        return self._artifacts.of(source, self.source)

    def root_artifact(self, source: Object | None) -> Artifact:
        """Returns the files that the root is built from. They are always local, since the user has named its folder."""
        if source and source["kind"] == "GitRepository":
            return self.artifact({**source, "spec": {**spec_of(source), "url": ""}})
        return self.artifact(source if source and self.has_files_of(source) else work_tree_source())

    def data(self, kind: str, namespace: str, name: str) -> Data | None:
        """Returns None if neither the work tree nor the cluster has the ConfigMap or Secret."""
        object_id = ObjectId("", kind, namespace, name)
        if (defined := self.in_work_tree(object_id)) is None:
            return self.live_data(object_id)
        # Flux does not update such an object, and one without keys is there for another program to fill.
        is_only_created = first_mark(defined.body, (*CREATE_ONLY, *PAUSED)) or not _texts(defined.body)
        if is_only_created and (live := self.live_data(object_id)) and not live.unknown:
            return live
        if defined.unknown and object_id.group_kind != SECRET:
            defined = self.completed(defined)
        texts = _texts(defined.body)
        secret = frozenset(key for key in texts if kind == "Secret" or defined.is_secret_at("data", key))
        expressions = defined.unknown_in(texts)
        missing = {key for key, text in texts.items() if SOPS_SIGN in text and defined.not_decrypted}
        missing |= {key for key, text in texts.items() if sops.is_ciphertext(text)}
        if kind == "Secret":
            missing |= {key for key, text in texts.items() if defined.unknown_in(text)}
        why = f"{object_id} is encrypted, and {defined.not_decrypted}" if defined.not_decrypted else ""
        why = why or f"{object_id} has values that are not known"
        live = self.live_data(object_id) if missing else None
        if taken := {key: value for key, value in (live.values if live else {}).items() if key in missing}:
            self._lookups.notes.append(f"{why}, so the cluster's values of it are used, and edits to them do not show")
        self._lookups.expressions.update(expressions)
        values = {key: text for key, text in texts.items() if key not in missing} | taken
        unknown = frozenset(missing - taken.keys())
        return Data(values, secret | missing, why if unknown else "", unknown, defined.manifest, expressions)

    def live_data(self, object_id: ObjectId) -> Data | None:
        if self._context.options.offline:
            return Data({}, unknown=f"{object_id} is not in the repository", unknown_keys=None)
        try:
            live = self._get(Resource("v1", object_id.kind, f"{object_id.kind.lower()}s", True), object_id)
        except ApiError as error:
            if not error.lacks_permission:
                raise
            return Data({}, unknown=f"{object_id} cannot be read from the cluster", unknown_keys=None)
        if live is None:
            return None
        texts = _texts(live)
        secret = frozenset(texts if object_id.group_kind == SECRET else ())
        if self._context.cluster.lacks_values(object_id):
            return Data({}, secret, f"the snapshot holds no values of {object_id}", frozenset(texts))
        return Data(texts, secret)

    def completed(self, defined: Definition) -> Definition:
        """Returns the definition with the live values of its fields that are encrypted or not known."""
        return defined if defined.is_complete else defined.with_live_values(self.readable(defined.object_id))

    def readable(self, object_id: ObjectId) -> Object | None:
        """Returns the cluster's object, or None if there is none or the user may not read it."""
        try:
            return self.live(f"{object_id.group}/v1".lstrip("/"), *object_id[1:])
        except ApiError as error:
            if not error.lacks_permission:
                raise
            return None

    def live(self, api_version: str, kind: str, namespace: str, name: str) -> Object | None:
        """Returns the cluster's own object. One list serves all of a kind, where the user may list them."""
        if (resource := self._resource(api_version, kind)) is None:
            return None
        object_id = ObjectId(resource.group, kind, namespace, name)
        listed = self._listed(resource) if resource.group in VERSIONS else None
        return self._get(resource, object_id) if listed is None else listed.get(object_id)

    def all_live(self, group_kind: GroupKind) -> list[Object]:
        """Returns the cluster's objects of one of Flux's kinds, or none if the user may not list them."""
        resource = self._resource(f"{group_kind[0]}/v1", group_kind[1])
        return list((self._listed(resource) or {}).values()) if resource else []

    def _resource(self, api_version: str, kind: str) -> Resource | None:
        """Looks a kind up. One of Flux's is read in the newest version that is served."""
        group = group_of(api_version)
        versions = [f"{group}/{version}" for version in VERSIONS.get(group, ())]
        found = (self._context.cluster.resource(version, kind) for version in (*versions, api_version))
        return self._once.get((group, kind), lambda: next(filter(None, found), None))

    def _get(self, resource: Resource, object_id: ObjectId) -> Object | None:
        return self._once.get(object_id, lambda: self._context.cluster.get(resource, *object_id[2:]))

    def _listed(self, resource: Resource) -> dict[ObjectId, Object] | None:
        def read() -> dict[ObjectId, Object] | None:
            try:
                return {id_of(live): live for live in self._context.cluster.list(resource, "")}
            except ApiError as error:
                if not error.lacks_permission:
                    raise
                return None

        # Saved objects cannot be listed across namespaces.
        return self._once.get(resource, read) if self._context.cluster.connection else None


def work_tree_source(namespace: str = BOOTSTRAP_NAME, name: str = BOOTSTRAP_NAME) -> Object:
    """Returns what stands for the root's GitRepository where nothing defines it."""
    metadata = {"namespace": namespace, "name": name}
    return {"apiVersion": f"{SOURCE_GROUP}/v1", "kind": "GitRepository", "metadata": metadata, "spec": {"url": ""}}


def source_of(kustomization: Object) -> ObjectId:
    """Returns the source that a Kustomization names, whether or not its fields are valid."""
    kind, namespace, name = (dig(kustomization, "spec", "sourceRef", key) for key in ("kind", "namespace", "name"))
    return source_id(str(kind), str(namespace or id_of(kustomization).namespace), str(name))


def source_id(kind: str, namespace: str, name: str) -> ObjectId:
    return ObjectId(ARTIFACT_GENERATOR[0] if kind == ARTIFACT_GENERATOR[1] else SOURCE_GROUP, kind, namespace, name)


def _texts(body: Object) -> dict[str, str]:
    """Returns the text of each key of a ConfigMap or a Secret, without the metadata of an encrypted dotenv file."""
    data = dig(body := fold_string_data(body), "data")
    texts = {key: text for key, text in data.items() if isinstance(text, str)} if isinstance(data, dict) else {}
    if kind_of(body) == SECRET:
        texts |= decoded_data(body)
    if sops.is_ciphertext(texts.get("sops_mac")):
        return {key: text for key, text in texts.items() if not key.startswith(sops.DOTENV_METADATA)}
    return texts
