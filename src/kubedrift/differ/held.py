"""Decides which differences are held: they are shown, but apply leaves them unless it is forced.

Overwriting a value needs evidence that a person or the deployer wrote it, or that the manifest has changed there.
"""

from collections import defaultdict
from functools import cached_property

from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.managers import FieldManager
from kubedrift.differ.pair import Pair
from kubedrift.fields.paths import Key, Path, PathSet, schema_at
from kubedrift.fields.values import canonical
from kubedrift.knowledge.alternatives import ALTERNATIVES
from kubedrift.knowledge.kinds import DATA_FIELDS
from kubedrift.objects import ABSENT, dig

_Authored = tuple[Difference, FieldManager | None]


def holders(pair: Pair, authored: list[_Authored]) -> list[str | None]:
    """Returns, for each difference with its author, who holds the live value, or None if apply may write it."""
    changed_in_manifest = _ManifestChanges(pair, [difference for difference, _ in authored])
    held = [_holder(pair, difference, manager, changed_in_manifest) for difference, manager in authored]
    if any(held):
        _release_incomplete_maps(pair, authored, held)
        _hold_other_halves(pair, authored, held, changed_in_manifest.paths)
    return held


class _ManifestChanges:
    """How the manifest differs from the last deploy. The record is read only if the answer is needed."""

    def __init__(self, pair: Pair, from_live: list[Difference]) -> None:
        self._pair = pair
        self._added_to = {_without_indexes(d.path) for d in from_live if d.op == "add"}

    @cached_property
    def _differences(self) -> list[Difference]:
        pair, record = self._pair, self._pair.last_deploy()
        return compare(record.expected.body, pair.expected.body, pair.schema).differences if record else []

    @cached_property
    def paths(self) -> PathSet:
        return PathSet(difference.path for difference in self._differences)

    @cached_property
    def _outcomes(self) -> set[tuple[Path, str]]:
        return set(map(_outcome, self._differences))

    def asks_for(self, difference: Difference, manager: FieldManager) -> bool:
        """Tells whether the manifest has changed to make this difference in an atomic list, whose indexes may shift."""
        if difference.op == "remove":
            # What a program added is kept, so this is a deployed item, unless it is one half of an edit.
            may_overrule = manager.is_program and _without_indexes(difference.path) not in self._added_to
        else:
            may_overrule = manager.manager_class != "controller"
        return may_overrule and _outcome(difference) in self._outcomes


def _outcome(difference: Difference) -> tuple[Path, str]:
    return _without_indexes(difference.path), "" if difference.op == "remove" else canonical(difference.desired)


def _without_indexes(path: Path) -> Path:
    return tuple(step for step in path if not isinstance(step, int))


def _holder(
    pair: Pair, difference: Difference, manager: FieldManager | None, changed_in_manifest: _ManifestChanges
) -> str | None:
    is_controller = manager is not None and manager.manager_class == "controller"
    is_scale = type(difference.live) is int and pair.is_replicas(difference.path)
    if is_scale and (autoscaled := pair.is_autoscaled()) is not False:
        unseen = manager.name if manager and is_controller else "an autoscaler that may exist unseen"
        return "an autoscaler" if autoscaled else unseen
    if _is_untracked_data(pair, difference) and not changed_in_manifest.paths.overlaps(difference.path):
        return "an unrecorded writer"
    if manager and manager.may_be_person and _overwrites_kept_item(pair, difference):
        return manager.name
    if manager is None or manager.manager_class in ("person", "deploy"):
        return None
    if pair.ownership.at(difference.path).inside_atomic_value:
        # With no record, a missing list item is more likely new in the manifest, and adding it overwrites nothing.
        is_new_item = difference.op == "add" and isinstance(difference.path[-1], int) and not pair.last_deploy()
        # An item of a list has no stable path, but a key of an atomic map, such as a selector, has one.
        if _has_index(difference.path):
            return None if is_new_item or changed_in_manifest.asks_for(difference, manager) else manager.name
    elif difference.op == "remove" and manager.is_program and not _alternatives_around(pair, difference):
        return None  # A program's field is normally kept. This one, or the map around it, has left the manifest.
    if is_controller and difference.op != "remove":
        return manager.name
    return None if changed_in_manifest.paths.overlaps(difference.path) else manager.name


def _is_untracked_data(pair: Pair, difference: Difference) -> bool:
    """Tells whether somebody, perhaps an application, has filled an empty ConfigMap or Secret with no managedFields.

    A server-side apply of an empty object records no manager, and the server then records none for later updates.
    """
    holders = DATA_FIELDS.get(pair.object_id.group_kind, ())
    is_empty = not any(pair.manifest.get(name) for name in holders)
    return difference.path[0] in holders and is_empty and not pair.ownership.is_recorded


def _overwrites_kept_item(pair: Pair, difference: Difference) -> bool:
    """Tells whether a hand edit may have replaced a value of a program's list item, such as a sidecar's image.

    Nothing records the earlier value. A map or an item that the person added is safe to remove.
    """
    path = difference.origin
    if difference.op == "add" or path != difference.path or not isinstance(path[-1], str):
        return False
    items = [path[:depth] for depth in range(1, len(path)) if isinstance(path[depth - 1], Key)]
    return bool(items) and pair.in_expected.get(items[-1]) is ABSENT


def _has_index(path: Path) -> bool:
    return any(isinstance(step, int) for step in path)


def _alternatives_around(pair: Pair, difference: Difference) -> Path | None:
    """Returns the map in which the difference is a choice between alternatives, such as `value` and `valueFrom`."""
    path = difference.path
    for depth in reversed(range(len(path))):
        if ruled_out := ALTERNATIVES.get(schema_at(pair.schema, path[:depth]).name):
            expected = pair.in_expected.get(path[:depth])
            if isinstance(expected, dict) and (path[depth] == "type" or ruled_out(expected, str(path[depth]))):
                return path[:depth] if path[depth] == "type" or path[depth] not in expected else None
    return None


def _release_incomplete_maps(pair: Pair, authored: list[_Authored], held: list[str | None]) -> None:
    """Lets a held field go with the map around it, if that has left the manifest and the rest would be invalid."""
    by_origin: dict[Path, list[int]] = defaultdict(list)
    for index, (difference, _) in enumerate(authored):
        if difference.op == "remove" and difference.origin != difference.path:
            by_origin[difference.origin].append(index)
    for origin, indexes in by_origin.items():
        schema = schema_at(pair.schema, origin)
        staying = {authored[index][0].path[len(origin)] for index in indexes if held[index]}
        going = {authored[index][0].path[len(origin)] for index in indexes if not held[index]} - staying
        was_deployed = any((manager := authored[index][1]) and manager.deploys for index in indexes)
        if was_deployed and going and (schema.name in ALTERNATIVES or not going.isdisjoint(schema.required)):
            for index in indexes:
                held[index] = None


def _hold_other_halves(pair: Pair, authored: list[_Authored], held: list[str | None], new: PathSet) -> None:
    """Holds the unowned differences that belong to the same edit as a held one.

    An edit that swaps one alternative for another, or changes a port's number, removes one field and adds another.
    Nothing records who removed a field, and putting it back beside its replacement would be invalid.
    """
    maps, items = {}, {}
    for (difference, _), holder in zip(authored, held, strict=True):
        if holder and (around := _alternatives_around(pair, difference)) is not None:
            maps[around] = holder
        if holder and difference.op == "remove" and isinstance(difference.path[-1], Key):
            items[difference.path[:-1], str(dig(difference.live, "name"))] = holder
    for index, (difference, manager) in enumerate(authored):
        path = difference.path
        if held[index] or manager or new.overlaps(path):
            continue
        if difference.op == "add" and isinstance(path[-1], Key):
            held[index] = items.get((path[:-1], str(dig(difference.desired, "name"))))
        else:
            held[index] = next((maps[path[:depth]] for depth in range(len(path)) if path[:depth] in maps), None)
