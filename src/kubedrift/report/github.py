"""Renders GitHub Actions workflow commands, which annotate the manifest line of each change."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kubedrift.objects import Source
from kubedrift.report.terminal import defuse, escape
from kubedrift.report.text import change_lines
from kubedrift.report.wording import MANIFESTS, Basis, Names, clip, consequences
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


def render_annotations(plan: Plan, workspace: str, basis: Basis = MANIFESTS) -> str:
    """Returns one workflow command per line, errors first.

    File names are relative to `workspace`, the repository's root.
    """
    names, root = Names(plan), Path(workspace).resolve()
    annotations = [_Annotation("notice", None, "kubedrift", escape(note)) for note in plan.notes]
    for item in plan.objects:
        annotations += _annotate(item, names(item) or "kubedrift", basis)
    annotations.sort(key=lambda annotation: _LEVELS.index(annotation.level))
    return "".join(_command(annotation, root) for annotation in annotations)


def _annotate(item: ObjectResult, name: str, basis: Basis) -> Iterator[_Annotation]:
    if item.status == "error":
        yield _Annotation("error", item.source, name, f"could not be checked: {escape(item.error or '')}")
    elif not item.verified:
        yield _Annotation("warning", item.source, name, f"unverified: {escape('; '.join(item.notes))}")
    if item.status in ("create", "prune"):
        level, message = ("notice", "to create") if item.status == "create" else ("warning", "to prune")
        yield _Annotation(level, item.source, name, f"{name}: {message}")
    title = f"{name}: {', '.join(consequences(item, basis))}"
    for change in item.changes:
        level = "notice" if change.cause == "manifest" and not item.needs_recreate else "warning"
        lines = change_lines(replace(item, changes=(change,)), basis)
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
