"""Works out the diff of writing only some of an object's edits. The object that results is dry-run and compared."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.views import comparable
from kubedrift.differ import Differ, FieldDiff, ObjectDiff
from kubedrift.fields.paths import Navigator, PathSet, format_path, schema_at
from kubedrift.plan.edits import Edit, Left, Objection, choose, edits_of
from kubedrift.results import Change

PATH_SELECTS_NOTHING = (
    "--path selects none of the differences; if it should, copy the path from a report made without it"
)
_DIFFERS_ELSEWHERE = "it also differs outside --path"


class PartialDiff(NamedTuple):
    diff: ObjectDiff  # What writing the edits that are taken would do.
    left: Sequence[Left] = ()


def with_selected_paths(differ: Differ, diff: ObjectDiff) -> ObjectDiff:
    """Returns the diff of the edits that --path selects."""
    selection = differ.options.selection
    if not (selection.paths and diff.live and diff.detail):
        return diff
    live = Navigator(comparable(diff.live), diff.detail.schema)

    def doubt(field: FieldDiff) -> str | None:
        return None if selection.takes_path(live, field.difference) else "not selected"

    partial, left = partial_diff(differ, diff, lambda _: None, doubt)
    unselected = [field.change for field in diff.detail.unwritable if doubt(field)]
    if not (left or unselected):
        return diff
    if stuck := next((item for item in left if not doubt(item.field)), None):
        error = f"--path selects {stuck.field.change.path}, but {stuck.reason}"
        return diff._replace(result=replace(diff.result, status="error", error=error), detail=None)
    fields = partial.detail.fields if partial.detail else []
    unwritable = [change for change in unwritable_changes(diff) if change not in unselected]
    changes = (*(field.change for field in fields), *unwritable)
    if not (changes or partial.result.error):
        partial = _unchanged(diff)
    elif unwritable and not partial.detail:
        partial = diff._replace(result=replace(diff.result, needs_recreate=False, restarts_pods=False))
    partial = partial.noting(_DIFFERS_ELSEWHERE, changes=changes)
    return partial._replace(detail=partial.detail and partial.detail._replace(fields=fields, partial=True))


def path_notes(diffs: Sequence[ObjectDiff]) -> list[str]:
    """Returns a note if --path has hidden every difference, as a misspelt one does."""
    results = [diff.result for diff in diffs]
    if any(item.changes for item in results) or not any(_DIFFERS_ELSEWHERE in item.notes for item in results):
        return []
    return [PATH_SELECTS_NOTHING]


def unwritable_changes(diff: ObjectDiff) -> list[Change]:
    """Returns the changes that no write can make, such as a placeholder's or a pending deletion."""
    if diff.detail is None or diff.live is None:
        return []
    writable = {id(field.change) for field in diff.detail.fields}
    return [change for change in diff.result.changes if id(change) not in writable]


def partial_diff(differ: Differ, diff: ObjectDiff, veto: Objection, doubt: Objection) -> PartialDiff:
    """Takes the edits that `choose` allows, as far as the server would store them without the others."""
    if not (diff.live and diff.detail and any(veto(field) or doubt(field) for field in diff.detail.fields)):
        return PartialDiff(diff)
    edits = edits_of(diff.live, diff.detail)
    taken, left = choose(edits, veto, doubt)
    if not left:
        return PartialDiff(diff)
    trials = _Trials(differ, diff, edits, veto)
    outcome = trials.completed(taken)
    if outcome.fault and _is_refused(diff):
        return PartialDiff(outcome.diff, left)  # The whole manifest is refused too, so leaving out more is no remedy.
    if outcome.fault:
        # Some edit cannot do without one that is left. Adding them one by one shows which.
        outcome = trials.completed([])
        for edit in taken:
            attempt = trials.completed([*outcome.edits, edit])
            if attempt.fault:
                left += [Left(field, f"it cannot be written alone: {attempt.fault}") for field in edit]
            else:
                outcome = attempt
    written = {id(field) for edit in outcome.edits for field in edit}
    return PartialDiff(outcome.diff, [item for item in left if id(item.field) not in written])


def _is_refused(diff: ObjectDiff) -> bool:
    return bool(diff.result.error or diff.refusal)


class _Outcome(NamedTuple):
    edits: list[Edit]
    diff: ObjectDiff
    fault: str | None = None  # Why these edits cannot be written without the others.
    needs: Sequence[Edit] = ()  # The other edits that may mend the fault.


class _Trials:
    """Tries sets of one object's edits on the server."""

    def __init__(self, differ: Differ, whole: ObjectDiff, edits: list[Edit], veto: Objection) -> None:
        assert whole.desired is not None
        assert whole.live is not None
        assert whole.detail is not None
        self._differ, self._whole, self._edits, self._veto = differ, whole, edits, veto
        self._desired, self._live, self._detail = whole.desired, whole.live, whole.detail
        self._view = comparable(whole.live)

    def completed(self, edits: list[Edit]) -> _Outcome:
        """Tries the edits, and adds those that they turn out to need, as a Service's type needs its node ports."""
        outcome = self._try(edits)
        while allowed := [edit for edit in outcome.needs if not any(map(self._veto, edit))]:
            outcome = self._try([*outcome.edits, *allowed])
        return outcome

    def _try(self, edits: list[Edit]) -> _Outcome:
        if not edits:
            return _Outcome(edits, _unchanged(self._whole))
        schema, chosen = self._detail.schema, {_key(field.difference) for edit in edits for field in edit}
        target = compare(self._view, self._detail.normalized, schema, lambda d: _key(d) not in chosen).merged
        diff = self._with_first_blame(self._differ.diff_target(self._desired, self._live, target, self._detail.kept))
        others = [edit for edit in self._edits if _key(edit[0].difference) not in chosen]
        if _is_refused(diff):
            taken = [field.difference for edit in edits for field in edit]
            needs = [] if _is_refused(self._whole) else self._beside(taken, others)
            return _Outcome(edits, diff, diff.result.error or diff.refusal, needs)
        if diff.result.needs_recreate and not self._whole.result.needs_recreate:
            return _Outcome(edits, diff, "the object would need recreating")
        # The server may fill in or drop fields that no chosen edit names. That is harmless where admission adds
        # something of its own, since the new diff shows it. Beside an edit that is left, it means half of an edit.
        unasked = compare(target, diff.detail.normalized if diff.detail else self._view, schema).differences
        touched = PathSet(difference.path for difference in unasked)
        needs = [edit for edit in others if any(touched.overlaps(field.difference.path) for field in edit)]
        if needs := needs or self._beside(unasked, others):
            return _Outcome(edits, diff, f"the server would also change {format_path(unasked[0].path)}", needs)
        return _Outcome(edits, diff)

    def _beside(self, differences: list[Difference], edits: list[Edit]) -> list[Edit]:
        """Returns the edits that change a field of the same struct as one of `differences`."""
        parents = {difference.origin[:-1] for difference in differences}
        structs = {path for path in parents if path and schema_at(self._detail.schema, path).fields} - {("metadata",)}
        return [edit for edit in edits if any(field.difference.origin[:-1] in structs for field in edit)]

    def _with_first_blame(self, diff: ObjectDiff) -> ObjectDiff:
        """Gives each change the cause and holder that it has in the whole diff, on which it was chosen."""
        if diff.detail is None:
            return diff
        first = {_key(difference): change for difference, change in self._detail.fields}
        fields = [
            FieldDiff(difference, replace(change, cause=known.cause, held_by=known.held_by))
            if (known := first.get(_key(difference)))
            else FieldDiff(difference, change)
            for difference, change in diff.detail.fields
        ]
        result = replace(diff.result, changes=tuple(field.change for field in fields))
        return diff._replace(result=result, detail=diff.detail._replace(fields=fields))


def _unchanged(diff: ObjectDiff) -> ObjectDiff:
    result = replace(
        diff.result,
        status="unchanged",
        changes=(),
        error=None,
        needs_recreate=False,
        restarts_pods=False,
        live=None,
        desired=None,
    )
    return ObjectDiff(result, diff.desired, diff.live)


def _key(difference: Difference) -> object:
    return difference.op, difference.path
