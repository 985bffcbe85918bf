"""Reads a Helm release from the Secrets or ConfigMaps that store it, without running helm."""

import base64
import json
import os
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.errors import KubedriftError
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, dig

_DRIVERS = {
    "secret": Resource("v1", "Secret", "secrets", namespaced=True),
    "configmap": Resource("v1", "ConfigMap", "configmaps", namespaced=True),
}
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


def revisions(cluster: ClusterReader, namespace: str, name: str, status: str | None = None) -> list[Revision]:
    """Returns a release's revisions, oldest first. Unless HELM_DRIVER is set, it tries Secrets and then ConfigMaps."""
    chosen = os.environ.get("HELM_DRIVER", "").lower().removesuffix("s")
    if chosen and chosen not in _DRIVERS:
        raise KubedriftError("HELM_DRIVER names a store outside the cluster; only secret and configmap can be read")
    selector = f"owner=helm,name={name}" + (f",status={status}" if status else "")
    refusal = None
    for driver in [chosen] if chosen else _DRIVERS:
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


def manifests_of(release: Object) -> Iterator[Manifest | Failure]:
    """Yields a release's objects, each with its template as its file. Line numbers refer to the rendered text."""
    first, *rest = re.split(r"(?m)^---\r?\n# Source: (.*?)\r?\n", release["manifest"])
    yield from parse(first, "<helm>")
    for template, text in zip(rest[::2], rest[1::2], strict=True):
        yield from parse(text, f"<{template}>")


def _revision(record: Object, driver: str) -> Revision:
    number, status = (str(dig(record, "metadata", "labels", label)) for label in ("version", "status"))
    if not number.isdecimal():
        raise _unreadable_error(record)
    return Revision(int(number), status, driver, record)


def _unreadable_error(record: Object) -> KubedriftError:
    return KubedriftError(f"Helm's record {record['metadata']['name']} cannot be read")
