"""Turns results into the entries of a report, gravest first. A change that many objects share becomes one entry."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

from kubedrift.fields.values import canonical
from kubedrift.report.condense import condense
from kubedrift.report.crd_summary import FieldSummary
from kubedrift.report.ordering import Gravity, differs, gravity, may_fold
from kubedrift.results import Change, ObjectResult

_FEWEST_SHARING = 3


class Entry(NamedTuple):
    """One object with its own changes, or the changes that several objects share."""

    item: ObjectResult  # For shared changes this is the first of the objects, with only those changes.
    sharing: tuple[ObjectResult, ...] = ()
    folded: int = 0  # This many more changes of the object are in entries that it shares.

    @property
    def gravity(self) -> Gravity:
        if self.sharing:
            return Gravity.RESTART if self.item.restarts_pods else Gravity.OTHER
        return gravity(self.item)

    @property
    def may_be_hand_edit(self) -> bool:
        return any(change.cause != "manifest" for change in self.item.changes)


def entries_of(items: Iterable[ObjectResult], *, fold: bool, show_kept: bool = False) -> list[Entry]:
    """Returns the entries for the results that have something to show."""
    shown = [item for item in items if differs(item) or (show_kept and item.kept)]
    entries = _fold([condense(item) for item in shown], show_kept) if fold else [Entry(item) for item in shown]
    return sorted(entries, key=lambda entry: (entry.gravity, not entry.may_be_hand_edit))


def _fold(items: list[ObjectResult], show_kept: bool) -> list[Entry]:
    keys = [[_key(item, change) for change in item.changes] for item in items]
    holders: defaultdict[Hashable, dict[int, Change]] = defaultdict(dict)
    for number, item in enumerate(items):
        for key, change in zip(keys[number], item.changes, strict=True):
            if key is not None:
                holders[key][number] = change
    shared = {key: changes for key, changes in holders.items() if len(changes) >= _FEWEST_SHARING}

    entries = []
    for item, its_keys in zip(items, keys, strict=True):
        own = tuple(change for key, change in zip(its_keys, item.changes, strict=True) if key not in shared)
        if own or not item.changes or (show_kept and item.kept):
            entries.append(Entry(replace(item, changes=own), folded=len(item.changes) - len(own)))

    # Changes that exactly the same objects share are listed together.
    together: defaultdict[tuple[int, ...], list[Change]] = defaultdict(list)
    for changes in shared.values():
        together[tuple(changes)].append(replace(next(iter(changes.values())), first_line=None))
    for numbers in sorted(together, key=len, reverse=True):
        sharing, its_changes = tuple(items[number] for number in numbers), tuple(together[numbers])
        restarts = any(_restarts_pods(sharing[0], change) for change in its_changes)
        verified = all(item.verified for item in sharing)
        first = replace(sharing[0], changes=its_changes, kept=(), restarts_pods=restarts, verified=verified)
        entries.append(Entry(first, sharing))
    return entries


def _key(item: ObjectResult, change: Change) -> Hashable | None:
    """Returns what two objects must have in common to share a change, or None if it must stay with its object."""
    if item.status != "changed" or item.needs_recreate or not may_fold(change) or isinstance(change, FieldSummary):
        return None
    author = None if change.cause == "manifest" else change.manager
    values = canonical([change.live, change.desired])
    return change.op, change.path, values, change.cause, author, _restarts_pods(item, change)


def _restarts_pods(item: ObjectResult, change: Change) -> bool:
    return item.restarts_pods and change.path.startswith("spec.template.")
