"""Adds the CRDs of a chart's crds/ folder to a HelmRelease's objects, as far as its policy has Flux write them."""

from collections.abc import Sequence

from kubedrift.cluster.interface import CRDS
from kubedrift.compare.ignore import ObjectFilter
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, id_of
from kubedrift.sources.flux.helm_spec import HelmSpec
from kubedrift.sources.helm_crds import declared_by, has_all_of, with_live_crds
from kubedrift.sources.manifest_set import ManifestSet, SourceContext, stamp


def with_crds(
    loaded: ManifestSet,
    crds: Sequence[Manifest],
    spec: HelmSpec,
    policy: str,
    context: SourceContext,
    deployed: Sequence[Object] | None,
) -> ManifestSet:
    """`deployed` are the CRDs of the deployed chart. It is None if that is the chart of `crds`."""
    added, restored, explanations = [], [], dict(loaded.explanations)
    readable, notes = with_live_crds(() if policy == "Skip" else crds, context)
    loaded = loaded.noting(*notes)
    for crd, live in readable:
        name = crd.body["metadata"]["name"]
        if live is not None:
            ours, theirs = declared_by(crd.body), declared_by(live)
            if policy == "Create" or (ours == theirs and has_all_of(live, crd.body, context)):
                continue
            if deployed is None or crd.body in deployed:
                # Another release may have written a newer one, and going back would drop fields from stored objects.
                if not theirs <= ours:
                    loaded = loaded.noting(f"CRD {name} is left alone, since it has fields that the chart's lacks")
                    continue
                restored.append(ObjectFilter(CRDS.kind, "", name))
        body = {**crd.body, "metadata": dict(crd.body["metadata"])}
        stamp(body, "labels", spec.origin_labels)
        added.append(crd.with_body(body))
        explanations[id_of(body)._replace(namespace="")] = (
            f"it is in the chart's crds/ folder, with the policy {policy}"
        )
    return loaded._replace(
        entries=[*added, *loaded.entries],
        supplements=frozenset(added),
        partial=tuple(restored),
        explanations=explanations,
        # A CRD that has moved from templates/ to crds/ is still in the stored manifest.
        never_pruned=frozenset(id_of(crd.body)._replace(namespace="") for crd in crds),
    )
