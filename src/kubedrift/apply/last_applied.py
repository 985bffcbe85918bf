"""Keeps kubectl's last-applied annotation true, since client-side apply uses it to decide which fields to delete."""

import json

from kubedrift.apply.ownership_transfer import ManagerKey, stamped_applier
from kubedrift.compare.managers import managed_entries
from kubedrift.compare.secrets import holds_secrets
from kubedrift.compare.views import comparable, with_annotations
from kubedrift.knowledge.applying import ANNOTATIONS_LIMIT
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import Object, annotations_of


def needs_last_applied(manifest: Object, live: Object | None, deployers: list[ManagerKey]) -> bool:
    """Tells whether a write should set the annotation.

    An object that lacks it gets it if kubectl may be the next to apply it. A Secret does not, since the annotation
    would hold a copy of its values.
    """
    if LAST_APPLIED in annotations_of(live):
        return True
    if live is not None and managed_entries(live) and not deployers:
        # The deployer's entry vanished when hand edits took all its fields, which happens only to server-side appliers.
        return False
    by_kubectl = all(manager.name.startswith("kubectl") and manager.operation == "Update" for manager in deployers)
    return by_kubectl and not holds_secrets(manifest) and not stamped_applier(manifest)


def last_applied_for(manifest: Object, namespace: str) -> str:
    """Returns the annotation's value as kubectl would write it."""
    body = comparable(manifest)
    metadata = {**body["metadata"], "annotations": annotations_of(body), "namespace": namespace}
    if not namespace:
        del metadata["namespace"]
    return json.dumps({**body, "metadata": metadata}, sort_keys=True, separators=(",", ":"), ensure_ascii=False) + "\n"


def with_last_applied(body: Object, value: str | None) -> Object:
    """Sets the annotation, or removes it for None. A value that is too large removes the outdated one too."""
    others = {name: text for name, text in annotations_of(body).items() if name != LAST_APPLIED}
    bare = {**body, "metadata": {**body["metadata"], "annotations": others}}
    if value is None:
        return bare
    size = sum(len(f"{name}{text}".encode(errors="replace")) for name, text in [*others.items(), (LAST_APPLIED, value)])
    return with_annotations(bare, {LAST_APPLIED: value}) if size <= ANNOTATIONS_LIMIT else bare
