"""Declares a set's manifests to be a deploy tool's input, whose marks, placeholders and ciphertext then count."""

import re

from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.secrets import decoded_data
from kubedrift.differ import Origin
from kubedrift.knowledge.placeholders import SOPS_SIGN
from kubedrift.knowledge.tools import HASH_SUFFIX
from kubedrift.manifests.model import Manifest
from kubedrift.objects import id_of
from kubedrift.sources.manifest_set import ManifestSet


def as_files(manifest_set: ManifestSet, cluster: ClusterReader) -> ManifestSet:
    recorded = (
        {member for member in manifest_set.inventory.members if member.kind == "Job"} if manifest_set.inventory else ()
    )
    new, deployed = Origin("files"), Origin("files", was_deployed=True)

    def origin_of(manifest: Manifest) -> Origin:
        if not recorded:
            return new
        object_id = id_of(manifest.body)
        return (
            deployed
            if object_id._replace(namespace=object_id.namespace or cluster.default_namespace) in recorded
            else new
        )

    return with_generated_names(manifest_set, cluster)._replace(origin_of=origin_of)


def with_generated_names(manifest_set: ManifestSet, cluster: ClusterReader) -> ManifestSet:
    """Gives the Secrets that are named after ciphertext their live names."""
    if generated := list(filter(_is_named_after_ciphertext, manifest_set.manifests)):
        from kubedrift.sources.generated_names import with_live_names

        return with_live_names(manifest_set, generated, cluster)
    return manifest_set


def _is_named_after_ciphertext(manifest: Manifest) -> bool:
    """Tells whether kustomize has generated this Secret from an encrypted file, and put a hash of that in its name."""
    body = manifest.body
    if body["kind"] != "Secret" or not re.search(f"{HASH_SUFFIX}$", body["metadata"]["name"]):
        return False
    return any(SOPS_SIGN in text for text in decoded_data(body).values())
