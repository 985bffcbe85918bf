"""A kpt package as the input: which of its objects are deployed, and under which inventory."""

from os.path import relpath
from pathlib import Path

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.cluster.live import LiveCluster
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import INVENTORY_ID, KPTFILE, OWNING_INVENTORY, RESOURCE_GROUP, RESOURCE_GROUP_VERSION
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, annotations_of, dig, id_of, kind_of
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.prune.scope import Scope
from kubedrift.plan.sources.asides import is_local_config
from kubedrift.plan.sources.kpt_inventory import Inventory
from kubedrift.plan.sources.stamping import stamp


def package_inputs(
    entries: list[Manifest | Failure], folder: str | None, cluster: ClusterReader, *, prune: bool, needs_scope: bool
) -> Inputs:
    """`folder` is None for a package on standard input."""
    template = _inventory_template(Inputs(entries).manifests, folder)
    inputs = Inputs([entry for entry in entries if isinstance(entry, Failure) or _is_deployed(entry.body)])
    resource = cluster.resource(RESOURCE_GROUP_VERSION, RESOURCE_GROUP[1]) if template else None
    if template is None or resource is None:
        lack = "the cluster has no ResourceGroup kind" if template else "the package names none (see kpt live init)"
        if needs_scope:
            raise KubedriftError(f"--prune takes its scope from kpt's inventory, but {lack}")
        if prune:  # By -l, which must not reach into the inventory of another package.
            inputs = inputs._replace(scope=Scope(admits=lambda live: OWNING_INVENTORY not in annotations_of(live)))
        is_due = template and isinstance(cluster, LiveCluster)
        return inputs.noting(f"kpt's inventory is not kept up to date: {lack}") if is_due else inputs
    object_id = id_of(template)
    try:
        inventory = Inventory(resource, template, cluster.get(resource, object_id.namespace, object_id.name))
    except ApiError as error:
        if prune or not error.lacks_permission:
            raise KubedriftError(f"cannot read kpt's inventory: {error}") from None
        inventory = Inventory(resource, template, None, is_readable=False)
    for manifest in inputs.manifests:
        stamp(manifest.body, "annotations", {OWNING_INVENTORY: inventory.id})
    scope = inventory.scope() if prune else None
    return inputs._replace(scope=scope, vetoes=(inventory.unless_foreign,), reviews=(inventory.review,))


def _is_deployed(body: Object) -> bool:
    return not is_local_config(body) and kind_of(body) != RESOURCE_GROUP


def _inventory_template(manifests: list[Manifest], folder: str | None) -> Object | None:
    """An empty ResourceGroup, from the Kptfile's `inventory` or from the package's own ResourceGroup."""
    found = []
    for manifest in manifests:
        body = manifest.body
        if kind_of(body) == KPTFILE and body.get("inventory"):
            found.append((manifest, body["inventory"], dig(body, "inventory", "inventoryID")))
        elif kind_of(body) == RESOURCE_GROUP and not _is_in_subpackage(manifest, folder):
            found.append((manifest, body["metadata"], dig(body, "metadata", "labels", INVENTORY_ID)))
    if not found:
        return None
    if len(found) > 1:
        raise KubedriftError(
            f"a kpt package has one inventory, not those at {found[0][0].source} and {found[1][0].source}"
        )
    manifest, fields, given_id = found[0]
    name, namespace = dig(fields, "name"), dig(fields, "namespace")
    if not all(isinstance(part, str) and part.strip(".") and "/" not in part for part in (name, namespace)):
        raise KubedriftError(f"{manifest.source}: kpt's inventory needs a name and a namespace")
    template = {
        "apiVersion": RESOURCE_GROUP_VERSION,
        "kind": RESOURCE_GROUP[1],
        "metadata": {"name": name, "namespace": namespace},
    }
    if isinstance(labels := fields.get("labels"), dict):
        stamp(template, "labels", labels)
    if isinstance(annotations := fields.get("annotations"), dict):
        stamp(template, "annotations", annotations)
    stamp(template, "labels", {INVENTORY_ID: str(given_id or f"{namespace}-{name}")})
    return template


def _is_in_subpackage(manifest: Manifest, folder: str | None) -> bool:
    if folder is None:
        return False
    between = Path(relpath(manifest.source.file, folder)).parents[:-1]
    return any(Path(folder, parent, "Kptfile").is_file() for parent in between)
