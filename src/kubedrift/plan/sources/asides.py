"""Leaves out the objects that sit among manifests and are not meant to be in the cluster."""

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.ownership import managed_entries
from kubedrift.knowledge.tools import HELM_HOOK, HELM_MANAGERS, KPTFILE, LOCAL_CONFIG, RESOURCE_GROUP
from kubedrift.objects import Object, annotations_of, dig, kind_of
from kubedrift.plan.inputs import Inputs

NOT_A_PACKAGE = "kpt's inventory is not kept up to date, since -f does not name the package's own folder"


def is_local_config(body: Object) -> bool:
    """To kpt, any value but "false" says so."""
    return kind_of(body) == KPTFILE or annotations_of(body).get(LOCAL_CONFIG, "false") not in ("false", False)


def is_inventory_template(body: Object) -> bool:
    """Applied as it stands, it would empty the live inventory."""
    return kind_of(body) == RESOURCE_GROUP and not dig(body, "spec", "resources")


def hooks_note(count: int) -> str:
    return f"skipped {count} Helm {'hook or test' if count == 1 else 'hooks and tests'}"


def without_asides(inputs: Inputs, cluster: ClusterReader) -> Inputs:
    """For files and streams, which any tool may have deployed."""
    hooks, local, templates = set(), set(), set()
    for manifest in inputs.manifests:
        body = manifest.body
        if is_inventory_template(body):
            templates.add(manifest)
        elif HELM_HOOK in annotations_of(body) and not _is_deployed_anyway(body, cluster):
            hooks.add(manifest)
        elif is_local_config(body) and not _is_deployed_anyway(body, cluster):
            local.add(manifest)
    notes = {
        hooks_note(len(hooks)): hooks,
        f"skipped {len(local)} marked as local configuration": local,
        NOT_A_PACKAGE: templates,
    }
    skipped = hooks | local | templates
    entries = [entry for entry in inputs.entries if entry not in skipped]
    return inputs._replace(entries=entries).noting(*(note for note, due in notes.items() if due))


def _is_deployed_anyway(body: Object, cluster: ClusterReader) -> bool:
    """kubectl and Tanka apply hooks and local configuration like any object, and then they can drift."""
    try:
        resource = cluster.resource(body["apiVersion"], body["kind"])
        if resource is None:
            return False
        namespace = (body["metadata"].get("namespace") or cluster.default_namespace) if resource.namespaced else ""
        live = cluster.get(resource, namespace, body["metadata"]["name"])
    except ApiError as error:
        return not error.lacks_permission  # The comparison then reports the failure.
    return live is not None and HELM_MANAGERS.isdisjoint(entry.get("manager") for entry in managed_entries(live))
