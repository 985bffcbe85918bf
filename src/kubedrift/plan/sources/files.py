"""The values of `-f` as the input. A tool's code is loaded only where its marks are seen."""

import os
from collections.abc import Sequence
from functools import partial

from kubedrift.cluster.interface import ClusterReader
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import HELM_HOOK, KPTFILE, LOCAL_CONFIG, RESOURCE_GROUP
from kubedrift.manifests.files import is_kpt_package
from kubedrift.manifests.load import load
from kubedrift.manifests.model import Share
from kubedrift.objects import Object, annotations_of, dig, kind_of
from kubedrift.plan.inputs import Inputs


def file_inputs(
    names: Sequence[str], cluster: ClusterReader, share: Share, *, recursive: bool, needs_scope: bool, prune: bool
) -> Inputs:
    """With `needs_scope`, no flag gives --prune a scope, and a kpt package has to."""
    packages = list({os.path.realpath(name): name for name in names if is_kpt_package(name)}.values())
    others = [name for name in names if not is_kpt_package(name)]
    inputs = Inputs(share("-f", lambda: load(others, recursive=recursive)))
    is_stream = not packages and others == ["-"] and any(_names_inventory(item.body) for item in inputs.manifests)
    if not packages and not is_stream:
        return without_asides(inputs, cluster)
    from kubedrift.manifests.kpt_package import load_package
    from kubedrift.plan.sources.kpt import package_inputs

    if is_stream:
        return package_inputs(inputs.entries, None, cluster, prune=prune, needs_scope=needs_scope)
    if prune and (others or len(packages) > 1):
        raise KubedriftError("--prune takes its scope from kpt's inventory, so -f must name one package and no more")
    inputs = without_asides(inputs, cluster)
    for folder in reversed(packages):
        entries = share(f"package {folder}", partial(load_package, folder))
        part = package_inputs(entries, folder, cluster, prune=prune, needs_scope=needs_scope)
        inputs = part._replace(
            entries=part.entries + inputs.entries,
            notes=part.notes + inputs.notes,
            vetoes=part.vetoes + inputs.vetoes,
            reviews=part.reviews + inputs.reviews,
        )
    return inputs


def without_asides(inputs: Inputs, cluster: ClusterReader) -> Inputs:
    if not any(_may_be_aside(manifest.body) for manifest in inputs.manifests):
        return inputs
    from kubedrift.plan.sources import asides

    return asides.without_asides(inputs, cluster)


def _may_be_aside(body: Object) -> bool:
    annotations = annotations_of(body)
    return HELM_HOOK in annotations or LOCAL_CONFIG in annotations or body["kind"] in (KPTFILE[1], RESOURCE_GROUP[1])


def _names_inventory(body: Object) -> bool:
    """A ResourceGroup that lists objects is an export, and no package's."""
    if kind_of(body) == RESOURCE_GROUP:
        return not dig(body, "spec", "resources")
    return kind_of(body) == KPTFILE and bool(body.get("inventory"))
