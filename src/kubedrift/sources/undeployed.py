"""Leaves out manifests that are not meant to stay in the cluster, such as hooks and local configuration."""

from collections.abc import Iterable

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.managers import managed_entries
from kubedrift.knowledge.marks import HOOK_KEYS, HOOK_RUNNERS, HOOKS, Mark, first_mark
from kubedrift.knowledge.tools import KPTFILE, LOCAL_CONFIG, RESOURCE_GROUP
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, annotations_of, dig, kind_of
from kubedrift.sources.manifest_set import ManifestSet

_NOT_A_PACKAGE = "kpt's inventory is not kept up to date, since -f does not name the package's own folder"


def is_local_config(body: Object) -> bool:
    """Tells whether kpt would keep the object out of the cluster. Any value of the annotation but "false" does that."""
    return kind_of(body) == KPTFILE or annotations_of(body).get(LOCAL_CONFIG, "false") not in ("false", False)


def is_inventory_template(body: Object) -> bool:
    """Tells whether the object is an empty ResourceGroup. Applying one would empty the live inventory."""
    return kind_of(body) == RESOURCE_GROUP and not dig(body, "spec", "resources")


def hooks_note(count: int, tool: str = "Helm") -> str:
    one, many = ("hook or test", "hooks and tests") if tool == "Helm" else ("hook", "hooks")
    return f"skipped {count} {tool} {one if count == 1 else many}"


def named(manifests: Iterable[Manifest]) -> str:
    return ", ".join(f"{item.body['kind']} {item.body['metadata']['name']}" for item in manifests)


def without_undeployed(manifest_set: ManifestSet, cluster: ClusterReader) -> ManifestSet:
    """Filters a set that any tool may have deployed, and adds a note about what it leaves out."""
    local, templates = set(), set()
    hooks: dict[str, list[Manifest]] = {}
    for manifest in manifest_set.manifests:
        body = manifest.body
        if is_inventory_template(body):
            templates.add(manifest)
        elif (mark := _hook_mark(body)) and not _is_deployed_anyway(body, cluster):
            hooks.setdefault(mark.tool, []).append(manifest)
        elif is_local_config(body) and not _is_deployed_anyway(body, cluster):
            local.add(manifest)
    notes = {
        **{f"{hooks_note(len(found), tool)}: {named(found)}": set(found) for tool, found in hooks.items()},
        f"skipped {len(local)} marked as local configuration": local,
        _NOT_A_PACKAGE: templates,
    }
    skipped = local.union(templates, *hooks.values())
    entries = [entry for entry in manifest_set.entries if entry not in skipped]
    return manifest_set._replace(entries=entries).noting(*(note for note, found in notes.items() if found))


def _hook_mark(body: Object) -> Mark | None:
    return None if HOOK_KEYS.isdisjoint(annotations_of(body)) else first_mark(body, HOOKS)


def _is_deployed_anyway(body: Object, cluster: ClusterReader) -> bool:
    """Tells whether a tool such as kubectl or Tanka has applied the object like any other, so that it can drift."""
    try:
        resource = cluster.resource(body["apiVersion"], body["kind"])
        if resource is None:
            return False
        namespace = (body["metadata"].get("namespace") or cluster.default_namespace) if resource.namespaced else ""
        live = cluster.get(resource, namespace, body["metadata"]["name"])
    except ApiError as error:
        return not error.lacks_permission  # The object stays in the input, and its diff then reports the failure.
    return live is not None and not any(str(e.get("manager")).startswith(HOOK_RUNNERS) for e in managed_entries(live))
