"""Reads Helm releases from the Secrets or ConfigMaps that store them, without running helm."""

import base64
import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, annotations_of, dig, labels_of
from kubedrift.yamlio.dialect import KUBECTL, Dialect

_DRIVERS = {
    "secret": Resource("v1", "Secret", "secrets", namespaced=True),
    "configmap": Resource("v1", "ConfigMap", "configmaps", namespaced=True),
}
_NOT_SUPERSEDED = "status!=superseded"
_MAX_RELEASE_BYTES = 256 * 2**20
_GZIP_MAGIC = b"\x1f\x8b"


class Revision(NamedTuple):
    """One stored revision of a Helm release."""

    number: int
    status: str
    driver: str
    record: Object  # This is the Secret or ConfigMap that stores the revision. It contains secret values.

    @property
    def stored_at(self) -> str:
        """When Helm last wrote the record, by the server's clock. That is after it wrote the release's objects."""
        metadata = self.record["metadata"]
        times = (dig(entry, "time") for entry in metadata.get("managedFields") or ())
        return max(str(time or "") for time in (metadata.get("creationTimestamp"), *times))

    def release(self) -> Object:
        """Decodes the stored release. Raises KubedriftError if it is malformed."""
        try:
            packed = base64.b64decode(self.record["data"]["release"])
            if self.driver == "secret":
                packed = base64.b64decode(packed)
            if packed.startswith(_GZIP_MAGIC):
                packed = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16).decompress(packed, _MAX_RELEASE_BYTES)
            release = json.loads(packed)
            return {**release, "manifest": str(release.get("manifest") or "")}
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError, zlib.error):
            raise _unreadable_error(self.record) from None


class StoredRelease(NamedTuple):
    """A release with its revisions that are not superseded, oldest first. It has at least one. None is decoded."""

    namespace: str  # This is where the release is stored. Flux can deploy its objects to another namespace.
    name: str
    revisions: list[Revision]

    @property
    def latest(self) -> Revision:
        return self.revisions[-1]

    @property
    def current(self) -> Revision | None:
        """The revision that an upgrade would start from. It is None if the release is uninstalled."""
        if self.latest.status == "uninstalled":
            return None
        return next((item for item in reversed(self.revisions) if item.status == "deployed"), self.latest)


class FoundReleases(NamedTuple):
    releases: list[StoredRelease]  # They are sorted by namespace and name, and include uninstalled ones.
    refusal: ApiError | None  # This is set if the user may not list Secrets or ConfigMaps, so that some may be missing.
    damaged: list[Object]  # The metadata of each record whose labels do not give a release and a revision.


def annotated_release(body: Object) -> tuple[str, str]:
    """Returns the namespace and name of the release that an object's annotations name. Each is empty if not set."""
    annotations = annotations_of(body)
    return str(annotations.get(HELM_RELEASE_NAMESPACE) or ""), str(annotations.get(HELM_RELEASE_NAME) or "")


def find_releases(cluster: ClusterReader, namespace: str, name: str = "") -> FoundReleases:
    """Finds the releases stored in a namespace, or in all if it is empty, with one list request for each driver."""
    selector = f"owner=helm,{_NOT_SUPERSEDED}" + (f",name={name}" if name else "")
    found: dict[tuple[str, str], list[Revision]] = {}
    refusal, damaged = None, []
    for driver in _drivers():
        stored: dict[tuple[str, str], list[Revision]] = defaultdict(list)
        try:
            for record in cluster.list(_DRIVERS[driver], namespace, selector):
                metadata, labels = record["metadata"], labels_of(record)
                if labels.get("name") and str(labels.get("version")).isdecimal():
                    stored[metadata["namespace"], labels["name"]].append(_revision(record, driver))
                elif "release" in (record.get("data") or ()):
                    damaged.append(metadata)
        except ApiError as error:
            if not error.lacks_permission:
                raise
            refusal = refusal or error
        found = stored | found  # As for a named release, Secrets come before ConfigMaps.
    releases = [StoredRelease(*key, sorted(found[key], key=lambda item: item.number)) for key in sorted(found)]
    return FoundReleases(releases, refusal, damaged)


def find_release(cluster: ClusterReader, namespace: str, name: str) -> StoredRelease | None:
    """Finds one release without fetching its superseded revisions, unless it has no others."""
    found = _list_revisions(cluster, namespace, name, _NOT_SUPERSEDED) or revisions(cluster, namespace, name)[-1:]
    return StoredRelease(namespace, name, found) if found else None


def revisions(cluster: ClusterReader, namespace: str, name: str, status: str | None = None) -> list[Revision]:
    """Returns a release's revisions, oldest first. Unless HELM_DRIVER is set, it tries Secrets and then ConfigMaps."""
    return _list_revisions(cluster, namespace, name, f"status={status}" if status else "")


def _list_revisions(cluster: ClusterReader, namespace: str, name: str, requirement: str) -> list[Revision]:
    selector = f"owner=helm,name={name}" + (f",{requirement}" if requirement else "")
    refusal = None
    for driver in _drivers():
        try:
            if records := list(cluster.list(_DRIVERS[driver], namespace, selector)):
                return sorted((_revision(record, driver) for record in records), key=lambda item: item.number)
        except ApiError as error:
            if not error.lacks_permission:
                raise
            refusal = refusal or error
    if refusal:
        raise KubedriftError(f"cannot read Helm release {namespace}/{name}: {refusal}")
    return []


def _drivers() -> list[str]:
    chosen = os.environ.get("HELM_DRIVER", "").lower().removesuffix("s")
    if chosen and chosen not in _DRIVERS:
        raise KubedriftError("HELM_DRIVER names a store outside the cluster; only secret and configmap can be read")
    return [chosen] if chosen else list(_DRIVERS)


def selectors_without_records(resource: Resource, selector: str) -> list[str]:
    """Returns selectors that together list what `selector` does, except Helm's records, which are many and large."""
    if not any(resource[:2] == store[:2] for store in _DRIVERS.values()):
        return [selector]
    return [f"{selector},{part}" if selector.strip() else part for part in ("owner!=helm", "owner=helm,!version")]


def manifests_of(release: Object, dialect: Dialect = KUBECTL) -> Iterator[Manifest | Failure]:
    """Yields a release's objects, each with its template as its file. Line numbers refer to the rendered text."""
    first, *rest = re.split(r"(?m)^---\r?\n# Source: (.*?)\r?\n", release["manifest"])
    yield from parse(first, "<helm>", dialect)
    for template, text in zip(rest[::2], rest[1::2], strict=True):
        yield from parse(text, f"<{template}>", dialect)


def _revision(record: Object, driver: str) -> Revision:
    number, status = (str(dig(record, "metadata", "labels", label)) for label in ("version", "status"))
    if not number.isdecimal():
        raise _unreadable_error(record)
    return Revision(int(number), status, driver, record)


def _unreadable_error(record: Object) -> KubedriftError:
    return KubedriftError(f"Helm's record {record['metadata']['name']} cannot be read")
