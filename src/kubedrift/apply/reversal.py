"""Works out how to take back one write to an object, and leave what others have written to it since."""

from dataclasses import replace
from typing import Any, NamedTuple

from kubedrift.compare.managers import managed_entries
from kubedrift.compare.views import comparable
from kubedrift.differ import Desired, Differ, FieldDiff, ObjectDiff
from kubedrift.fields.fieldsets import union
from kubedrift.fields.lists import by_key, steps_of
from kubedrift.fields.paths import Cursor, Path, PathSet
from kubedrift.fields.values import canonical, same, weave
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import ABSENT, Object, annotations_of

LATER_WRITE = "a later write"


class Saved(NamedTuple):
    """An object before and after the write that is to be taken back."""

    before: Object
    after: Object | None  # None if the object was deleted, or if the backup does not record it.
    action: str
    is_dependent: bool = False  # It was to be deleted along with another object.

    @property
    def is_exact(self) -> bool:
        """Whether the backup tells what was written. If it does not, the whole object is restored."""
        return self.action == "delete" or self.after is not None

    def last_applied(self, live: Object | None) -> str | None:
        """Returns the last-applied annotation to leave: the saved one, unless a later deploy has replaced it."""
        is_newer = live and self.after and _last_applied(live) != _last_applied(self.after)
        return _last_applied(live if is_newer else self.before)


def _last_applied(body: Object | None) -> str | None:
    return annotations_of(body).get(LAST_APPLIED)


def reversal_diff(differ: Differ, desired: Desired, live: Object | None, saved: Saved) -> ObjectDiff:
    """Returns the diff that takes the write back. A value that has been written again since is held."""
    if live is None or not saved.is_exact:
        return differ.diff(desired, live)
    view, merger = comparable(live), _Merger()
    if saved.after is not None:
        before, after = (_with_owners_of(view, comparable(body)) for body in (saved.before, saved.after))
        target = merger.merge(before, after, view, Cursor(differ.schema(desired, live)))
        diff = differ.diff_target(desired, live, target)
    elif live["metadata"]["uid"] == saved.before["metadata"]["uid"]:
        # The delete has not happened. An object that waits for the garbage collector is saved by losing its owners.
        target = _with_owners_of({"metadata": {}}, view) if saved.is_dependent else view
        diff = differ.diff_target(desired, live, target)
    else:
        diff = differ.diff(desired, live)
        merger.conflicts.append(())  # Someone has created the object again, so all of it is newer than the delete.
    if diff.detail is None:
        return diff
    conflicts = PathSet(merger.conflicts)
    fields = [
        FieldDiff(difference, replace(change, held_by=LATER_WRITE if conflicts.overlaps(difference.path) else None))
        for difference, change in diff.detail.fields
    ]
    result = replace(diff.result, changes=tuple(field.change for field in fields))
    return diff._replace(result=result, detail=diff.detail._replace(fields=fields))


def _with_owners_of(live: Object, body: Object) -> Object:
    """Gives `body` the live ownerReferences. A saved owner may be gone, and the object would then be collected."""
    metadata = {name: value for name, value in body["metadata"].items() if name != "ownerReferences"}
    if owners := live["metadata"].get("ownerReferences"):
        metadata["ownerReferences"] = owners
    return {**body, "metadata": metadata}


class _Merger:
    """Makes the changes from `after` to `before` in a live object. Any of the three may be ABSENT."""

    def __init__(self) -> None:
        self.conflicts: list[Path] = []  # Where the live value is neither that from before nor that from after.

    def merge(self, before: Any, after: Any, live: Any, cursor: Cursor) -> Any:
        if same(before, after) or same(before, live):
            return live
        if same(after, live):
            return before
        sides, schema = (before, after, live), cursor.schema
        present = [side for side in sides if side is not ABSENT]
        # The entries of a map or keyed list stand alone, so a missing one is an empty one. A struct's fields do not.
        if all(isinstance(side, dict) for side in present) and (len(present) == len(sides) or not schema.fields):
            merged = self._map(*({} if side is ABSENT else side for side in sides), cursor=cursor)
            return merged if merged or before == {} else ABSENT
        if all(isinstance(side, list) for side in present):
            lists: list[Any] = [[] if side is ABSENT else side for side in sides]
            merge = self._atomic_list if schema.list_type == "atomic" else self._keyed_list
            return merge(*lists, cursor=cursor) or ([] if before == [] else ABSENT)
        self.conflicts.append(cursor.path)
        return before

    def _map(self, *sides: Object, cursor: Cursor) -> Object:
        merged = {}
        for name in {name: None for side in sides for name in side}:
            before, after, live = (side.get(name, ABSENT) for side in sides)
            if (value := self.merge(before, after, live, cursor.into(name))) is not ABSENT:
                merged[name] = value
        return merged

    def _keyed_list(self, *sides: list[Any], cursor: Cursor) -> list[Any]:
        before, after, live = (by_key(side, cursor.schema) for side in sides)
        steps = steps_of(before, cursor.schema) | steps_of(live, cursor.schema)
        items = {
            key: self.merge(before.get(key, ABSENT), after.get(key, ABSENT), live.get(key, ABSENT), cursor.into(step))
            for key, step in steps.items()
        }
        was_reordered_since = [key for key in live if key in after] != [key for key in after if key in live]
        order = weave(live, before, list(before)) if was_reordered_since else weave(before, live, list(live))
        return [items[key] for key in order if items[key] is not ABSENT]

    def _atomic_list(self, *sides: list[Any], cursor: Cursor) -> list[Any]:
        """Merges a list without keys if items were only appended since. Other changes cannot be told apart."""
        before, after, live = sides
        if same(live[: len(after)], after):
            known = set(map(canonical, before))
            return [*before, *(item for item in live[len(after) :] if canonical(item) not in known)]
        self.conflicts.append(cursor.path)
        return before


def returned_entries(saved: Object, live: Object, written: Object, field_manager: str) -> list[Object]:
    """Returns managedFields in which the fields that an undo wrote have their saved owners, and the rest keep theirs.

    `live` is the object before the undo's write, and `written` the object after it.
    """
    ours = (field_manager, "Update", None)
    is_new = live["metadata"]["uid"] != written["metadata"]["uid"]
    entries = {_entry_key(entry): entry for entry in managed_entries(written)}
    taken = entries.pop(ours, {}).get("fieldsV1", {})
    # A recreated object has lost all its owners. Otherwise only our own earlier entry needs putting back.
    entries |= {key: entry for entry in managed_entries(live) if (key := _entry_key(entry)) == ours or is_new}
    for entry in managed_entries(saved):
        if fields := _intersection(entry["fieldsV1"], taken):
            now = entries.get(_entry_key(entry))
            merged = {**now, "fieldsV1": union(now["fieldsV1"], fields)} if now else {**entry, "fieldsV1": fields}
            entries[_entry_key(entry)] = merged
    return list(entries.values())


def _entry_key(entry: Object) -> tuple[Any, Any, Any]:
    return entry.get("manager"), entry.get("operation"), entry.get("subresource")


def _intersection(one: Object, other: Object) -> Object:
    """Returns the members that two field sets share. An empty node, or one with a `.` entry, is itself a member."""
    shared = {}
    for member in one.keys() & other.keys():
        inner = _intersection(one[member] or {".": {}}, other[member] or {".": {}}) if member != "." else {".": {}}
        if inner:
            shared[member] = {} if inner == {".": {}} else inner
    return shared
