"""Words the note about a field manager that no table lists: its fields, and the class that the evidence points to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kubedrift.report.excerpts import inline
from kubedrift.report.terminal import escape
from kubedrift.report.wording import Names, plural
from kubedrift.results import ObjectResult

_EVIDENCE = {"person": "nothing shows that it is a controller", "controller": "it looks like a controller"}


class ManagerNote(NamedTuple):
    """The fields of one unknown manager that were either held or kept."""

    manager: str
    suggested_class: str
    is_held: bool
    fields: list[str]  # Each is an object's name and a path, escaped for a terminal.
    is_disputed: bool = False  # Its other fields suggest another class.

    @property
    def finding(self) -> str:
        fields = f"{plural(len(self.fields), 'field')} of the unknown manager {inline(self.manager)}"
        if not self.is_held:
            return f"kept {fields}; --strict reports such fields as changes"
        return f"apply leaves {fields}, unless --force-conflicts is given"

    @property
    def advice(self) -> str:
        if self.is_disputed:
            setting = f"managers: {{{inline(self.manager)}: controller}}"
            return f"only some of its fields look like a controller's; add to .kubedrift.yaml:  {setting}, or person"
        setting = f"managers: {{{inline(self.manager)}: {self.suggested_class}}}"
        return f"{_EVIDENCE[self.suggested_class]}; if that is right, add to .kubedrift.yaml:  {setting}"


def manager_notes(items: Iterable[ObjectResult], names: Names) -> list[ManagerNote]:
    """Returns the notes, those about held changes first."""
    fields: defaultdict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for item in items:
        for change in item.changes:
            if change.suggested_class:
                manager = change.manager or change.held_by or ""
                fields[manager, change.suggested_class, True].append(f"{names(item)}: {escape(change.path)}")
        for kept in item.kept:
            # Such a field is kept only if its manager shows signs of being a controller.
            if kept.reason == "unknown-manager":
                fields[kept.manager or "", "controller", False].append(f"{names(item)}: {escape(kept.path)}")
    classes = Counter(manager for manager, _ in {key[:2] for key in fields})
    notes = (ManagerNote(*key, paths, is_disputed=classes[key[0]] > 1) for key, paths in fields.items())
    return sorted(notes, key=lambda note: not note.is_held)
