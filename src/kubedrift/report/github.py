"""Renders GitHub Actions workflow commands, which annotate the manifest line of each change."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kubedrift.objects import Source
from kubedrift.report.changes import change_lines
from kubedrift.report.folding import Entry, entries_of
from kubedrift.report.ordering import by_source, has_many_sources, is_failed_source, is_hand_edit
from kubedrift.report.parts import PartKey, parts_of
from kubedrift.report.terminal import defuse, escape
from kubedrift.report.text import entry_name
from kubedrift.report.wording import MANIFESTS, Basis, Detail, Names, clip, consequences
from kubedrift.results import ObjectResult, Plan

_LEVELS = ("error", "warning", "notice")
_LONGEST_MESSAGE = 4000
_LONGEST_TITLE = 200
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class _Annotation(NamedTuple):
    level: str
    source: Source | None
    title: str
    message: str


def render_annotations(plan: Plan, workspace: str, basis: Basis = MANIFESTS, detail: Detail = "folded") -> str:
    """Returns one workflow command per line: errors first, and within a level by part, source and gravity.

    File names are relative to `workspace`, the repository's root.
    """
    names, root = Names(plan), Path(workspace).resolve()
    annotations = [_Annotation("notice", None, "kubedrift", escape(note)) for note in plan.notes]
    grouped = has_many_sources(plan.objects)
    for source, items in by_source(plan.objects, grouped=grouped).items():
        for item in items:
            title = names(item) if is_failed_source(item) else _prefix(source, items) + (names(item) or "kubedrift")
            annotations += _not_checked(item, title)
    for part in parts_of(plan):
        for source, items in by_source(part.items, grouped=grouped).items():
            label = f"{part.title}: " if part.key in ("merged", "edits") else ""
            for entry in entries_of(items, fold=detail != "full"):
                annotations += _differences(entry, label + _prefix(source, items), names, basis, part.key)
    annotations.sort(key=lambda annotation: _LEVELS.index(annotation.level))
    return "".join(_command(annotation, root) for annotation in annotations)


def _prefix(source: str, items: list[ObjectResult]) -> str:
    return f"{escape(source)}: " if source and items[0].source_name else ""


def _not_checked(item: ObjectResult, name: str) -> Iterator[_Annotation]:
    if item.status == "error":
        yield _Annotation("error", item.source, name, f"could not be checked: {escape(item.error or '')}")
    elif not item.verified:
        yield _Annotation("warning", item.source, name, f"unverified: {escape('; '.join(item.notes))}")


def _differences(entry: Entry, prefix: str, names: Names, basis: Basis, part: PartKey | None) -> Iterator[_Annotation]:
    """Yields an annotation for each change. One that objects share is put on the first of them, and names them all."""
    item, name = entry.item, prefix + entry_name(entry, names)
    if item.status in ("create", "prune"):
        level, message = ("notice", "to create") if item.status == "create" else ("warning", basis.extra)
        if item.status == "create" and not basis.can_be_applied:
            level, message = "warning", "missing from the cluster"
        yield _Annotation(level, item.source, name, f"{name}: {message}")
    title = f"{name}: {', '.join(consequences(item, basis))}"
    for change in item.changes:
        if part == "edits" and change.in_change:
            continue  # It has an annotation as a part of the change.
        is_routine = change.cause == "manifest" and not item.needs_recreate and not is_hand_edit(change)
        level = "notice" if is_routine else "warning"
        lines = change_lines(replace(item, changes=(change,)), basis)
        if entry.sharing:
            lines.append(f"in {', '.join(map(names, entry.sharing))}")
        yield _Annotation(level, change.source or item.source, title, "\n".join(lines))


def _command(annotation: _Annotation, root: Path) -> str:
    properties = {**_location(annotation.source, root), "title": defuse(clip(annotation.title, _LONGEST_TITLE))}
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = defuse(clip(annotation.message, _LONGEST_MESSAGE)).translate(_IN_MESSAGE)
    return f"::{annotation.level} {listed}::{message}\n"


def _location(source: Source | None, root: Path) -> dict[str, str]:
    """Returns the `file` and `line` properties, or none for input that is not a file, such as stdin or a URL."""
    if source is None or not os.path.isfile(source.file):  # noqa: PTH113 - Path's raises for a name that is too long
        return {}
    path = Path(source.file).resolve()
    file = (path.relative_to(root) if path.is_relative_to(root) else Path(source.file)).as_posix()
    return {"file": defuse(escape(file))} | ({"line": str(source.line)} if source.line else {})
