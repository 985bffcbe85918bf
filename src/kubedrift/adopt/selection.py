"""Chooses which of an object's edits are to be adopted."""

from typing import NamedTuple

from kubedrift.compare.selection import Selection
from kubedrift.compare.views import comparable
from kubedrift.differ import DiffDetail, FieldDiff
from kubedrift.fields.paths import Navigator
from kubedrift.objects import Object
from kubedrift.plan.edits import Edit, Left, choose, edits_of


class Choice(NamedTuple):
    selection: Selection
    include_unknown: bool = False

    def edits(self, live: Object, detail: DiffDetail) -> tuple[list[Edit], list[Left]]:
        """Returns the edits to adopt, and the changes that are left even though --path selects their edits."""
        view = Navigator(comparable(live), detail.schema)
        selected = [
            edit
            for edit in edits_of(live, detail)
            if any(self.selection.takes_path(view, field.difference) for field in edit)
        ]
        chosen, left = choose(selected, self._veto, self._doubt)
        unwritable = (field for field in detail.unwritable if self.selection.takes_path(view, field.difference))
        return chosen, [*left, *(Left(field, f"{field.change.held_by} gives this value") for field in unwritable)]

    def _veto(self, field: FieldDiff) -> str | None:
        if field.change.cause == "manifest":
            return "it was changed in the manifest"
        if field.change.held_by and not self.selection.paths:
            return self._doubt(field) or f"{field.change.held_by} holds the value; --path adopts it"
        return None

    def _doubt(self, field: FieldDiff) -> str | None:
        is_unknown = field.change.cause == "unknown" and not self.include_unknown
        return "its cause is unknown; --include-unknown adopts it" if is_unknown else None
