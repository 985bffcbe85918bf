"""Renders the unified report: a patch from each live object to what would be stored, as YAML.

It also names each object's file, both in the patch and in the folders given to an external diff program.
"""

import os
from collections.abc import Iterator
from hashlib import sha256
from urllib.parse import quote

from kubedrift.fields.edits import find_hunks
from kubedrift.report.excerpts import yaml_lines
from kubedrift.report.ordering import by_source, differs, has_many_sources
from kubedrift.report.terminal import Paint, Style, escape
from kubedrift.results import ObjectResult, Plan

_CONTEXT_LINES = 3
_LONGEST_FILE_NAME = 240  # File systems allow 255 bytes, and `patch` adds a suffix for its temporary files.
_DIGEST_LENGTH = 12
_SAFE_IN_FILE_NAME = "@+=," if os.name == "nt" else ":@+=,"


def render_unified(plan: Plan, *, colour: bool) -> str:
    """Returns the patch. With several sources, a comment line that `patch` skips comes before each one's objects."""
    paint, files = Paint(colour), differing_files(plan)
    file_names = {id(item): name for name, item in files.items()}
    lines = []
    for source, items in by_source(files.values(), grouped=has_many_sources(plan.objects)).items():
        patches = [line for item in items for line in _patch(file_names[id(item)], item, paint)]
        lines += [paint(f"## {escape(source)}", "bold"), *patches] if source and patches else patches
    return "".join(f"{line}\n" for line in lines)


def _patch(name: str, item: ObjectResult, paint: Paint) -> Iterator[str]:
    old = [] if item.live is None else yaml_lines(item.live)
    new = [] if item.desired is None else yaml_lines(item.desired)
    if old != new:
        yield paint(f"--- LIVE/{name}", "bold")
        yield paint(f"+++ MERGED/{name}", "bold")
        yield from hunk_lines(old, new, paint)


def hunk_lines(old: list[str], new: list[str], paint: Paint, context: int = _CONTEXT_LINES) -> Iterator[str]:
    """Yields the hunks of a unified diff between two lists of lines."""

    def signed(sign: str, lines: list[str], style: Style | None) -> Iterator[str]:
        # Tabs are not escaped. They are harmless, and an escape would change the data in a block scalar.
        return (paint(sign + "\t".join(map(escape, line.split("\t"))), style) for line in lines)

    for span, edits in find_hunks(old, new, context):
        yield paint(f"@@ -{_range(span.old_start, span.old_end)} +{_range(span.new_start, span.new_end)} @@", "cyan")
        shown = span.old_start
        for edit in edits:
            yield from signed(" ", old[shown : edit.old_start], None)
            yield from signed("-", old[edit.old_start : edit.old_end], "red")
            yield from signed("+", new[edit.new_start : edit.new_end], "green")
            shown = edit.old_end
        yield from signed(" ", old[shown : span.old_end], None)


def _range(start: int, end: int) -> str:
    """Formats a hunk's line range. By convention, an empty range starts at the line before it."""
    return f"{start + (end > start)},{end - start}"


def differing_files(plan: Plan) -> dict[str, ObjectResult]:
    """Returns the objects that differ, by file name in kubectl's form: `[group.]version.Kind.namespace.name`.

    Names are percent-encoded, because those of RBAC objects can contain nearly any character. No two file names clash,
    even on a file system that ignores case.
    """
    files = {}
    taken = set()
    for item in plan.objects:
        if differs(item):
            parts = [item.api_version.replace("/", "."), item.kind, item.namespace or "", item.name]
            name = quote(".".join(parts), safe=_SAFE_IN_FILE_NAME, errors="backslashreplace")
            if len(name) > _LONGEST_FILE_NAME or name.lower() in taken:
                digest = sha256(ascii(parts).encode()).hexdigest()[:_DIGEST_LENGTH]
                name = f"{name[: _LONGEST_FILE_NAME - _DIGEST_LENGTH - 1]}~{digest}"
            taken.add(name.lower())
            files[name] = item
    return files
