"""Works out who created an object. Nothing records that, so the evidence is who owns most of its fields."""

from collections import Counter

from kubedrift.compare.managers import ManagerClasses, managed_entries, manager_of
from kubedrift.knowledge.pruning import DEPLOY_MARKS, OFTEN_MADE_BY_CONTROLLERS
from kubedrift.objects import Object, annotations_of, dig, kind_of

NOBODY_KNOWN = ""


def creator_of(live: Object, classes: ManagerClasses) -> str | None:
    """Returns the manager that created the object, or NOBODY_KNOWN. Returns None if a person or a deploy tool did."""
    content: Counter[str | None] = Counter()
    metadata: Counter[str | None] = Counter()
    for entry in managed_entries(live):
        manager, fields = manager_of(entry, classes), entry["fieldsV1"]
        if entry.get("subresource") or not manager.traits.isdisjoint({"editor", "placeholder"}):
            continue
        creator = None if manager.manager_class in ("person", "deploy") else manager.name
        annotations = dig(fields, "f:metadata", "f:annotations") or ()
        if creator is None and any(f"f:{mark}" in annotations for mark in DEPLOY_MARKS):
            return None
        content[creator] += sum(_size(node) for name, node in fields.items() if name not in ("f:metadata", "f:status"))
        metadata[creator] += _size(fields["f:metadata"]) if "f:metadata" in fields else 0
    creators = [creator for creator in content if content[creator] or metadata[creator]]
    if creators:
        return max(creators, key=lambda creator: (content[creator], metadata[creator], creator is not None))
    deployed = any(mark in annotations_of(live) for mark in DEPLOY_MARKS)
    return None if deployed or kind_of(live) not in OFTEN_MADE_BY_CONTROLLERS else NOBODY_KNOWN


def _size(fields: Object) -> int:
    return sum(map(_size, fields.values())) if fields else 1
