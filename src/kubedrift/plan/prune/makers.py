"""Works out who made an object. Nothing records that, so the evidence is who owns the bulk of it."""

from collections import Counter

from kubedrift.compare.managers import ManagerClasses
from kubedrift.compare.ownership import managed_entries, manager_of
from kubedrift.knowledge.managers import CATCH_ALL_MANAGERS
from kubedrift.knowledge.pruning import DEPLOY_MARKS, EDITORS, OFTEN_MADE_BY_CONTROLLERS
from kubedrift.objects import Object, annotations_of, dig, kind_of

NOBODY_KNOWN = ""


def other_maker(live: Object, manager_classes: ManagerClasses) -> str | None:
    """None if a person or a deploy tool made the object; else the manager that did, or NOBODY_KNOWN."""
    content: Counter[str | None] = Counter()
    metadata: Counter[str | None] = Counter()
    for entry in managed_entries(live):
        writer, fields = manager_of(entry, manager_classes), entry["fieldsV1"]
        if entry.get("subresource") or writer.name.removesuffix(".exe") in EDITORS | CATCH_ALL_MANAGERS:
            continue
        maker = None if writer.manager_class in ("person", "deploy") else writer.name
        if maker is None and any(
            f"f:{mark}" in (dig(fields, "f:metadata", "f:annotations") or ()) for mark in DEPLOY_MARKS
        ):
            return None
        content[maker] += sum(_size(node) for name, node in fields.items() if name not in ("f:metadata", "f:status"))
        metadata[maker] += _size(fields["f:metadata"]) if "f:metadata" in fields else 0
    makers = [maker for maker in content if content[maker] or metadata[maker]]
    if makers:
        return max(makers, key=lambda maker: (content[maker], metadata[maker], maker is not None))
    deployed = any(mark in annotations_of(live) for mark in DEPLOY_MARKS)
    return None if deployed or kind_of(live) not in OFTEN_MADE_BY_CONTROLLERS else NOBODY_KNOWN


def _size(fields: Object) -> int:
    return sum(map(_size, fields.values())) if fields else 1
