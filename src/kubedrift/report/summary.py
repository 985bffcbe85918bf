"""Counts results, and renders the notes, errors and totals that go to stderr with every output format."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kubedrift.report.terminal import Paint, defuse, escape
from kubedrift.report.unknown_managers import manager_notes
from kubedrift.report.wording import MANIFESTS, Basis, Names, counted, place, plural
from kubedrift.results import Fleet, ObjectResult, Plan

_OBJECTS_NAMED = 5
_PATHS_NAMED = 3


class Counts(NamedTuple):
    """The number of objects with each status.

    `drifted` objects are also counted in `changed`, and `unverified` objects can have any status.
    """

    objects: int
    unchanged: int
    changed: int
    drifted: int
    create: int
    prune: int
    error: int
    unverified: int


def count(plan: Plan) -> Counts:
    statuses = Counter(item.status for item in plan.objects)
    changed = (item for item in plan.objects if item.status == "changed")
    return Counts(
        objects=len(plan.objects),
        unchanged=statuses["unchanged"],
        changed=statuses["changed"],
        drifted=sum(any(change.cause == "drift" for change in item.changes) for item in changed),
        create=statuses["create"],
        prune=statuses["prune"],
        error=statuses["error"],
        unverified=sum(not item.verified for item in plan.objects),
    )


def render_summary(plan: Plan, *, colour: bool, basis: Basis = MANIFESTS) -> str:
    """Returns the notes, the errors and the line of totals."""
    paint = Paint(colour)
    lines = (*message_lines(plan, paint), count_line(count(plan), paint, basis))
    return defuse("".join(f"{line}\n" for line in lines))


def message_lines(plan: Plan, paint: Paint) -> list[str]:
    """Returns the notes and errors. A message that applies to several objects is printed once."""
    names = Names(plan)
    notes: defaultdict[str, list[ObjectResult]] = defaultdict(list)
    errors: defaultdict[str, list[ObjectResult]] = defaultdict(list)
    for item in plan.objects:
        for note in dict.fromkeys(item.notes):
            notes[note].append(item)
        if item.error or item.status == "error":
            errors[item.error or "could not be checked"].append(item)
    note_label = paint("note:", "cyan")
    # Errors come last, where a long report cannot scroll them away.
    return [
        *(f"{note_label} {escape(note)}" for note in dict.fromkeys(plan.notes)),
        *_messages(note_label, notes, names),
        *_unknown_managers(note_label, plan, names),
        *_messages(paint("error:", "red"), errors, names),
    ]


def _messages(label: str, messages: dict[str, list[ObjectResult]], names: Names) -> Iterator[str]:
    for message, items in messages.items():
        if len(items) == 1:
            item = items[0]
            has_place = item.source is not None and message.startswith(f"{item.source.file}:")
            yield f"{label} " + _joined("" if has_place else place(item), names(item), escape(message))
        else:
            yield f"{label} {counted(items)}: {escape(message)}"
            yield from _some([_joined(place(item), names(item)) for item in items], _OBJECTS_NAMED)


def _unknown_managers(label: str, plan: Plan, names: Names) -> Iterator[str]:
    for note in manager_notes(plan.objects, names):
        yield f"{label} {note.finding}"
        yield from _some(note.fields, _PATHS_NAMED)
        yield f"  {note.advice}"


def _some(entries: list[str], most: int) -> Iterator[str]:
    """Yields the first entries as indented lines, and then a count of the rest."""
    named = entries if len(entries) <= most + 1 else entries[:most]
    yield from (f"    {entry}" for entry in named if entry)
    if len(named) < len(entries):
        yield f"    and {len(entries) - len(named)} more (-o json lists all)"


def _joined(*parts: str) -> str:
    return ": ".join(part for part in parts if part)


def count_line(counts: Counts, paint: Paint, basis: Basis = MANIFESTS) -> str:
    """Returns the line of totals, such as `3 objects: 1 changed, 2 in sync`."""
    drifted = f" ({counts.drifted} drifted)" if counts.drifted else ""
    parts = [
        (counts.changed, paint(f"{counts.changed} changed{drifted}", "yellow")),
        (counts.create, paint(f"{counts.create} {basis.absent}", "green")),
        (counts.prune, paint(f"{counts.prune} {basis.extra}", "red")),
        (counts.error, paint(f"{counts.error} could not be checked", "red")),
        (counts.unchanged, f"{counts.unchanged} {basis.same}"),
    ]
    line = _joined(plural(counts.objects, "object"), ", ".join(text for number, text in parts if number))
    return f"{line}; {paint(f'{counts.unverified} unverified', 'yellow')}" if counts.unverified else line


def cluster_counts(fleet: Fleet) -> dict[str, int]:
    """Returns the number of clusters in all, and with each status."""
    statuses = Counter(cluster.exit_status for cluster in fleet.clusters)
    return {"clusters": len(fleet.clusters), "unchanged": statuses[0], "changed": statuses[1], "error": statuses[2]}
