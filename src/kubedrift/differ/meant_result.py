"""Brings what a manifest means into its object's result: the values that are left alone, and those that are held."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

from kubedrift.compare.changes import Difference
from kubedrift.compare.managers import FieldManager
from kubedrift.compare.target import KeptPath
from kubedrift.differ.masking import Masker
from kubedrift.differ.meaning import Unstated
from kubedrift.differ.pair import Pair, Prediction
from kubedrift.fields.paths import Navigator, Path
from kubedrift.objects import ABSENT, Object, Source
from kubedrift.results import Change, Kept, ObjectResult


def without_left_alone(pair: Pair, prediction: Prediction) -> Prediction:
    """Turns every difference into a kept field, if the object is one that its deploy tool would not update."""
    if (reason := pair.meaning.left_alone) is None:
        return prediction
    paths = [d.path for d in (*prediction.differences, *(entry.difference for entry in pair.meaning.unstated))]
    return Prediction(pair.view, pair.view, [], [KeptPath(path, reason, None) for path in paths if pair.live])


def with_meaning(
    pair: Pair, prediction: Prediction, result: ObjectResult, locate: Callable[[Path], Source]
) -> tuple[ObjectResult, list[tuple[Difference, Change]]]:
    """Adds the values that the manifest does not give, and also returns those that differ. No flag can write them."""
    meaning = pair.meaning
    result = replace(result, notes=(*result.notes, *meaning.notes), verified=result.verified and meaning.is_verified)
    if meaning.left_alone:
        return replace(result, status="unchanged", live=None, desired=None), []
    if pair.live is None:
        shown = _with_stated(pair, prediction.normalized, [entry.difference for entry in meaning.unstated])
        return replace(result, desired=Masker(pair).values(ABSENT, shown)[1]), []
    differing, is_ignored = held_values(pair), pair.ignore_test()
    held = [entry for entry in differing if not is_ignored(entry.difference)]
    kept = (
        Kept(path=Masker(pair).path(entry.difference.path), reason="ignored" if entry in differing else entry.reason)
        for entry in meaning.unstated
        if entry not in held
    )
    result = replace(result, kept=(*result.kept, *kept))
    if not held:
        return result, []
    shown = _with_stated(pair, prediction.normalized, [entry.difference for entry in held])
    live, desired, _ = Masker(pair).values(pair.view, shown)
    fields = [(entry.difference, _change(pair, entry, locate)) for entry in held]
    result = replace(
        result,
        status="error" if result.error else "changed",
        changes=(*result.changes, *(change for _, change in fields)),
        notes=(*result.notes, *_held_notes(held)),
        live=live,
        desired=desired,
    )
    return result, fields


def held_values(pair: Pair) -> list[Unstated]:
    """Returns the values that the manifest does not give, and that the deploy tool cannot have written."""
    return [entry for entry in pair.meaning.unstated if not entry.fits or _editor(pair, entry)]


def _editor(pair: Pair, entry: Unstated) -> FieldManager | None:
    """Returns the person who wrote the live value in place of the deploy tool, if one did."""
    owners = pair.ownership.at(entry.difference.path)
    # Whoever edits one part of an atomic value owns all of it. And without the key, a person may have written the
    # very value that is encrypted.
    if entry.difference.op == "add" or (entry.fits and (owners.inside_atomic_value or entry.reason == "encrypted")):
        return None
    if any(manager.deploys for manager in owners.managers):
        return None
    return next((manager for manager in owners.managers if manager.may_be_person), None)


def _change(pair: Pair, entry: Unstated, locate: Callable[[Path], Source]) -> Change:
    difference, editor = entry.difference, _editor(pair, entry)
    live, desired, is_masked = Masker(pair).values(difference.live, difference.desired, difference.path)
    return Change(
        op=difference.op,
        path=Masker(pair).path(difference.path),
        live=live,
        desired=desired,
        cause="drift" if editor else "unknown",
        manager=editor.name if editor else None,
        time=editor.time if editor else None,
        source=locate(difference.path),
        held_by=entry.tool,
        masked=is_masked,
    )


def _held_notes(held: list[Unstated]) -> Iterator[str]:
    for tool in dict.fromkeys(entry.tool for entry in held):
        yield f"apply leaves what {tool} holds, also with --force-conflicts, since the manifest does not give its value"


def _with_stated(pair: Pair, normalized: Object, differences: list[Difference]) -> Object:
    """Returns the object with the manifest's own text at these differences, for reports that show whole objects."""
    shown = deepcopy(normalized)
    for difference in differences:
        path = difference.path
        steps = list(Navigator(shown, pair.schema).walk(path))
        holder: Any = [shown, *(value for _, value in steps)][min(len(steps), len(path) - 1)]
        if len(steps) == len(path):
            holder[steps[-1][0]] = difference.desired
            continue
        value = difference.desired
        for step in reversed(path[len(steps) + 1 :]):
            value = {step: value} if isinstance(step, str) else [value]
        if isinstance(holder, list):
            holder.append(value)
        elif isinstance(holder, dict):
            holder[path[len(steps)]] = value
    return shown
