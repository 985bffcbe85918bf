"""Finds the values from Secrets that Flux may have put into live objects.

A change can stop using a variable or a Secret, or remove an object. The live side then still has the value.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from kubedrift.compare.run_secrets import id_forms, without_hash
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.flux import KUSTOMIZATION
from kubedrift.knowledge.inventories import HELM_RELEASE, INVENTORY_KINDS
from kubedrift.knowledge.placeholders import FLUX_NAME, FLUX_NAMESPACE
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, dig, id_of, labels_of
from kubedrift.sources.flux.references import Data, References
from kubedrift.sources.flux.substitution import as_substituted


def check_dropped(desired: Object, live: Object, references: References) -> None:
    """Raises KubedriftError if nothing tells which live fields hold the values of a Secret that is no longer used."""
    for secret in sorted(set(secrets_of(live)) - set(secrets_of(desired))):
        if (data := references.live_data(secret)) and data.unknown:
            raise KubedriftError(f"the values that it had from {secret} cannot be masked: {data.unknown}")


def with_descendants(owners: Iterable[ObjectId], references: References) -> Iterator[Object]:
    """Yields these Kustomizations and HelmReleases as they are in the cluster, and all that inventories lead to."""
    pending = list(owners)
    seen = set(pending)
    for owner in pending:
        if (live := references.readable(owner)) is None or dig(live, "spec", "kubeConfig"):
            continue
        yield live
        for object_id, *_ in INVENTORY_KINDS[KUSTOMIZATION].entries(live) if owner.group_kind == KUSTOMIZATION else ():
            if object_id.group_kind in (KUSTOMIZATION, HELM_RELEASE) and object_id not in seen:
                seen.add(object_id)
                pending.append(object_id)


def substituted_into(live: Object, references: References) -> frozenset[str]:
    """Returns the values from Secrets that the Kustomization of a live object may have put into it."""
    owner = _kustomization_of(live, references)
    return _values_in(map(references.live_data, secrets_of(owner))) if owner else frozenset()


def has_unread_secrets(owner: Object | None, references: References) -> bool:
    """Tells whether a Kustomization or HelmRelease, or a live one above it, uses a Secret that cannot be read."""
    seen = set()
    while owner and id_of(owner) not in seen:
        seen.add(id_of(owner))
        if any(data and data.unknown_keys is None for data in map(references.live_data, secrets_of(owner))):
            return True
        owner = _kustomization_of(owner, references)
    return False


def _kustomization_of(live: Object, references: References) -> Object | None:
    namespace, name = (labels_of(live).get(label) for label in (FLUX_NAMESPACE, FLUX_NAME))
    return references.readable(ObjectId(*KUSTOMIZATION, namespace, name)) if namespace and name else None


def _values_in(secrets: Iterable[Data | None]) -> frozenset[str]:
    values = (value for data in secrets if data for value in data.values.values())
    return frozenset(form for value in values for form in as_substituted(value))


class Exposure(NamedTuple):
    """The values from Secrets that a live Kustomization or HelmRelease used, and the objects that may hold them."""

    values: frozenset[str] = frozenset()
    members: frozenset[ObjectId] = frozenset()
    is_unknown: bool = False  # Some of those values cannot be read.


def exposure_of(kustomization: Object, references: References) -> Exposure:
    found = [references.live_data(secret) for secret in secrets_of(kustomization)]
    is_unknown = any(data and data.unknown for data in found) or has_unread_secrets(kustomization, references)
    if not (found or is_unknown or dig(kustomization, "spec", "decryption")):
        return Exposure()
    members = frozenset(entry.object_id for entry in INVENTORY_KINDS[KUSTOMIZATION].entries(kustomization))
    return Exposure(_values_in(found), members, is_unknown)


def secret_objects(
    exposures: Mapping[ObjectId, Exposure], stated: Mapping[ObjectId | None, Iterable[Manifest]]
) -> frozenset[ObjectId]:
    """Returns the objects that have left their owner, so that no manifest tells which of their fields are secret.

    One that has moved to another owner counts only if a search cannot find the values.
    """
    kept = {
        owner: {key for item in manifests for key in id_forms(id_of(item.body))} for owner, manifests in stated.items()
    }
    anywhere = set[ObjectId]().union(*kept.values())
    return frozenset(
        key
        for owner, (_, members, is_unknown) in exposures.items()
        for member in members
        if without_hash(member) not in (kept.get(owner, ()) if is_unknown else anywhere)
        for key in id_forms(member)
    )


def secrets_of(owner: Object) -> Iterator[ObjectId]:
    """Yields the Secrets that a Kustomization or HelmRelease takes values from."""
    listed = dig(owner, "spec", "postBuild", "substituteFrom") or dig(owner, "spec", "valuesFrom")
    for item in listed if isinstance(listed, list) else ():
        if dig(item, "kind") == "Secret":
            yield ObjectId("", "Secret", id_of(owner).namespace, str(dig(item, "name")))
