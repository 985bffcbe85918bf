"""Keeps kubectl's last-applied annotation true, since client-side apply deletes fields by it."""

import json

from kubedrift.apply.handover import Manager, stamped_applier
from kubedrift.compare.masking import holds_secrets
from kubedrift.compare.ownership import managed_entries
from kubedrift.compare.views import comparable, with_annotations
from kubedrift.knowledge.applying import ANNOTATIONS_LIMIT
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import Object, annotations_of


def needs_record(manifest: Object, live: Object | None, deployers: list[Manager]) -> bool:
    """An object that has none gets one where kubectl may be the next to apply it. A Secret's would copy its values."""
    if live is not None and LAST_APPLIED in annotations_of(live):
        return True
    if live is not None and managed_entries(live) and not deployers:
        return False  # Only a server-side applier's entry vanishes once hand edits have taken all its fields.
    by_kubectl = all(manager.name.startswith("kubectl") and manager.operation == "Update" for manager in deployers)
    return by_kubectl and not holds_secrets(manifest) and not stamped_applier(manifest)


def record_of(manifest: Object, namespace: str) -> str:
    body = comparable(manifest)
    metadata = {**body["metadata"], "annotations": annotations_of(body), "namespace": namespace}
    if not namespace:
        del metadata["namespace"]
    return json.dumps({**body, "metadata": metadata}, sort_keys=True, separators=(",", ":"), ensure_ascii=False) + "\n"


def with_record(body: Object, record: str | None) -> Object:
    """A record that does not fit is dropped, since the old one would be false."""
    others = {name: value for name, value in annotations_of(body).items() if name != LAST_APPLIED}
    bare = {**body, "metadata": {**body["metadata"], "annotations": others}}
    if record is None:
        return bare
    size = sum(
        len(f"{name}{value}".encode(errors="replace")) for name, value in [*others.items(), (LAST_APPLIED, record)]
    )
    return with_annotations(bare, {LAST_APPLIED: record}) if size <= ANNOTATIONS_LIMIT else bare
