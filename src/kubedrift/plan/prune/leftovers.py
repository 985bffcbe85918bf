"""Decides which of a scope's objects are to be pruned."""

from collections.abc import Iterable

from kubedrift.cluster.interface import Resource
from kubedrift.compare.masking import holds_secrets, mask_pair
from kubedrift.compare.views import comparable
from kubedrift.knowledge import pruning
from kubedrift.knowledge.kinds import CRD, NAMESPACE
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of, id_of
from kubedrift.plan.context import Context
from kubedrift.plan.prune.makers import NOBODY_KNOWN, other_maker
from kubedrift.plan.prune.outcome import Leftover, Pruning
from kubedrift.plan.prune.scope import NO_SCOPE_WARNING, Scope
from kubedrift.plan.prune.search import read_readable, search
from kubedrift.results import ObjectResult


def find_leftovers(context: Context, scope: Scope) -> Pruning:
    settings, in_input = context.settings, context.surroundings.in_input
    namespaces = {object_id.namespace for object_id in in_input} - {""}
    found = search(context.cluster, scope, namespaces, settings.prune_allowlist, settings.concurrency)
    # Deleting a namespace or a definition deletes what it holds, and the input's objects are never pruned.
    needed = {
        *in_input,
        *(ObjectId(*NAMESPACE, "", name) for name in namespaces),
        *(ObjectId(*CRD, "", f"{item.resource.plural}.{item.resource.group}") for item in in_input.values()),
    }
    leftovers, notes = [], [NO_SCOPE_WARNING] if scope.is_guess else []
    for resource, live in sorted(found.objects, key=lambda pair: id_of(pair[1])):
        object_id = id_of(live)
        if object_id in needed or _is_never_pruned(live, context):
            continue
        maker = other_maker(live, context.manager_classes)
        if mark := _first_mark(live, pruning.KEEP_MARKS):
            notes.append(f"{object_id} is not pruned: it is marked {mark}")
        elif maker is None:
            leftovers.append(leftover(resource, live, show_secrets=settings.show_secrets))
        elif maker == NOBODY_KNOWN:
            notes.append(f"{object_id} is not pruned: nothing shows that a person or a deploy tool made it")
        elif context.manager_classes.of(maker) == "unknown":
            notes.append(f"{object_id} is not pruned: it was made by {maker}, which is not known as a deploy tool")
    bound = _bound_to_input(context, leftovers)
    notes += [f"{object_id} is not pruned: {why}" for object_id, why in bound.items()]
    free = tuple(item for item in leftovers if id_of(item.live) not in bound)
    return Pruning(free, _blind_spots(found.failures), tuple(notes), scope.is_guess)


def _bound_to_input(context: Context, leftovers: list[Leftover]) -> dict[ObjectId, str]:
    """The leftovers whose deletion would take an object of the input along, and why."""
    by_uid = {item.live["metadata"].get("uid"): id_of(item.live) for item in leftovers}
    by_uid.pop(None, None)  # Saved objects may have none.
    places = {object_id.namespace for object_id in by_uid.values()}
    nearby = [
        (item.served_as, object_id)
        for object_id, item in context.surroundings.in_input.items()
        if item.served_as and ("" in places or object_id.namespace in places)
    ]
    bound = {}
    for live in read_readable(context.cluster, nearby):
        if alias := by_uid.get(live["metadata"].get("uid")):
            bound[alias] = f"it is the input's {id_of(live)}, served under another API group"
        for owner in live["metadata"].get("ownerReferences") or ():
            if object_id := by_uid.get(owner.get("uid")):
                bound[object_id] = f"it owns {id_of(live)}, which is in the input and would be deleted with it"
    return bound


def leftover(resource: Resource, live: Object, *, show_secrets: bool) -> Leftover:
    object_id, view = id_of(live), comparable(live)
    result = ObjectResult(
        api_version=resource.api_version,
        kind=object_id.kind,
        namespace=object_id.namespace or None,
        name=object_id.name,
        status="prune",
        live=mask_pair(view, ABSENT)[0] if holds_secrets(live) and not show_secrets else view,
    )
    return Leftover(result, resource, live)


def _is_never_pruned(live: Object, context: Context) -> bool:
    object_id, metadata = id_of(live), live["metadata"]
    return bool(
        metadata.get("ownerReferences")
        or metadata.get("deletionTimestamp")
        or (object_id.group_kind, object_id.name) in pruning.CLUSTER_MADE
        or _first_mark(live, pruning.TOOL_RECORD_MARKS)
        or any(rule.covers_whole_objects and rule.objects.matches(object_id) for rule in context.settings.config.ignore)
    )


def _first_mark(live: Object, marks: Iterable[tuple[str, str]]) -> str | None:
    values = {**(live["metadata"].get("labels") or {}), **annotations_of(live)}
    return next((f"{name}: {text}" for name, text in marks if name in values and text in values[name]), None)


def _blind_spots(failures: list[str]) -> tuple[ObjectResult, ...]:
    if not failures:
        return ()
    kinds = ", ".join(failure.partition(":")[0] for failure in failures[1:])
    message = f"cannot search for objects to prune: {failures[0]}" + (f"; nor {kinds}" if kinds else "")
    return (ObjectResult(status="error", error=f"{message}; --prune-allowlist narrows the search"),)
