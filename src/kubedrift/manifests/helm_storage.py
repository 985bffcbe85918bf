"""Reads a Helm release from where Helm stores it, with no helm program."""

import base64
import json
import zlib

from kubedrift.cluster.interface import Reader, Resource
from kubedrift.errors import KubedriftError
from kubedrift.objects import Object, dig

_SECRETS = Resource("v1", "Secret", "secrets", namespaced=True)
_LARGEST_RELEASE = 256 * 2**20


def deployed_release(reader: Reader, namespace: str, name: str) -> Object | None:
    """Helm's record of the release's deployed revision, if it has one."""
    records = list(reader.list(_SECRETS, namespace, f"owner=helm,name={name},status=deployed"))
    if not records:
        return None
    try:
        latest = max(records, key=lambda record: int(dig(record, "metadata", "labels", "version")))
        packed = base64.b64decode(base64.b64decode(latest["data"]["release"]))
        release = json.loads(zlib.decompressobj(wbits=zlib.MAX_WBITS | 16).decompress(packed, _LARGEST_RELEASE))
        return {**release, "manifest": release.get("manifest") or ""}
    except (KeyError, TypeError, ValueError, AttributeError, zlib.error):
        raise KubedriftError(f"the stored record of Helm release {namespace}/{name} cannot be read") from None
