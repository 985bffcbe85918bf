"""Chooses one manifest where several Kustomizations define the same object, as they often do with a Namespace."""

from collections import defaultdict

from kubedrift.cluster.interface import ClusterReader, read_all
from kubedrift.fields.values import same
from kubedrift.knowledge.flux import KUSTOMIZATION
from kubedrift.knowledge.placeholders import FLUX_NAME, FLUX_NAMESPACE
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, annotations_of, dig, id_of, labels_of
from kubedrift.sources.flux.traversal import Node
from kubedrift.sources.manifest_set import ManifestSet

_OWNER_LABELS = (FLUX_NAMESPACE, FLUX_NAME)


def without_repeats(sets: list[tuple[Node, ManifestSet]], cluster: ClusterReader) -> list[ManifestSet]:
    """Keeps the manifest of the Kustomization that wrote the object last. Those that really differ all stay."""
    definitions: dict[ObjectId, list[tuple[Node, Manifest]]] = defaultdict(list)
    for node, part in sets:
        if node.owner is None or node.owner.object_id.group_kind == KUSTOMIZATION:
            for manifest in part.manifests:
                definitions[id_of(manifest.body)].append((node, manifest))
    shared = {object_id: found for object_id, found in definitions.items() if len(found) > 1 and _are_alike(found)}
    if not shared:
        return [part for _, part in sets]
    resources = ((cluster.resource(found[0][1].body["apiVersion"], key.kind), key) for key, found in shared.items())
    wanted = [(kind, key if kind.namespaced else key._replace(namespace="")) for kind, key in resources if kind]
    lives = {key: live for key, live in read_all(cluster, wanted) if isinstance(live, dict)}
    dropped: set[Manifest] = set()
    notes: dict[str, list[str]] = defaultdict(list)
    for object_id, found in shared.items():
        writer = _owner_of(lives.get(object_id) or lives.get(object_id._replace(namespace="")))
        node, kept = next((pair for pair in found if _owner_of(pair[1].body) == writer), found[0])
        dropped.update(manifest for _, manifest in found if manifest is not kept)
        others = [other.name for other, manifest in found if manifest is not kept]
        which = others[0] + (f" and {len(others) - 1} more" if len(others) > 1 else "")
        notes[node.name].append(f"{object_id} is also in {which}, so its owner labels change with each reconciliation")
    return [
        part._replace(entries=[entry for entry in part.entries if entry not in dropped]).noting(*notes[node.name])
        for node, part in sets
    ]


def _owner_of(body: Object | None) -> list[object]:
    return [labels_of(body).get(label) for label in _OWNER_LABELS]


def _are_alike(found: list[tuple[Node, Manifest]]) -> bool:
    """Tells whether the manifests are equal but for the labels and annotations that their Kustomizations add."""
    if len({node.name for node, _ in found}) < len(found):
        return False
    added = [dig(node.owner.body, "spec", "commonMetadata") for node, _ in found if node.owner]
    labels = {*_OWNER_LABELS, *(key for common in added for key in dig(common, "labels") or ())}
    annotations = {key for common in added for key in dig(common, "annotations") or ()}

    def own_part(body: Object) -> Object:
        own = {
            "labels": {key: value for key, value in labels_of(body).items() if key not in labels},
            "annotations": {key: value for key, value in annotations_of(body).items() if key not in annotations},
        }
        return {**body, "metadata": body["metadata"] | own}

    first, *rest = (own_part(manifest.body) for _, manifest in found)
    return all(same(first, other) for other in rest)
