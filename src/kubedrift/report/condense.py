"""Shortens one object's list of changes: a map that is added or removed whole is one change, and a CRD is summed up."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from kubedrift.fields.paths import Key, Path, format_path
from kubedrift.knowledge.kinds import CRD
from kubedrift.objects import ABSENT
from kubedrift.report.crd_summary import sum_up_versions
from kubedrift.report.ordering import kind_of_result
from kubedrift.report.paths import child, parse_path
from kubedrift.results import Change, ObjectResult

# Each entry of these maps is a setting of its own, so it keeps its own row.
_MAPS_OF_SETTINGS = ("metadata", "labels", "annotations", "data", "binaryData")


class WholeMap(Change):
    """A map that is added or removed, in place of one change for each field in it."""


def condense(item: ObjectResult) -> ObjectResult:
    """Returns the result with fewer changes that say the same. Condensing it again changes nothing."""
    if not item.changes or item.live is None or item.desired is None:
        return item
    changes = sum_up_versions(item) if kind_of_result(item) == CRD else item.changes
    return replace(item, changes=_join_maps(changes, item))


def _join_maps(changes: tuple[Change, ...], item: ObjectResult) -> tuple[Change, ...]:
    """Joins the changes that add or remove the fields of one map, if they have the same cause and author."""
    paths = {
        number: parse_path(change.path)
        for number, change in enumerate(changes)
        if change.op in ("add", "remove") and not change.masked and type(change) is Change
    }
    # An index in a path refers to the live list. In these lists it may find another item of the desired one.
    shifted = {path[:-1] for path in paths.values() if path and isinstance(path[-1], int)}
    groups: defaultdict[tuple[Path, Hashable], list[int]] = defaultdict(list)
    for number, path in paths.items():
        change = changes[number]
        if change.op == "remove" and any(path[:depth] in shifted for depth in range(len(path))):
            continue
        if root := _missing_map(path, item.live if change.op == "add" else item.desired):
            author = None if change.cause == "manifest" else change.manager
            blame = change.op, change.cause, author, change.held_by, change.suggested_class, change.immutable
            groups[root, blame].append(number)
    joined = dict(enumerate(changes))
    for (root, _), numbers in groups.items():
        if len(numbers) > 1:
            first = changes[numbers[0]]
            side = "desired" if first.op == "add" else "live"
            value = _assemble([(paths[number][len(root) :], getattr(changes[number], side)) for number in numbers])
            attributes: dict[str, Any] = {**vars(first), "path": format_path(root), side: value}
            joined[numbers[0]] = WholeMap(**attributes)
            for number in numbers[1:]:
                del joined[number]
    return tuple(joined.values())


def _missing_map(path: Path, body: Any) -> Path:
    """Returns the path of the outermost map around a field that `body` lacks, or no path if there is none."""
    if len(path) < 2 or not isinstance(path[-1], str | Key):
        return ()
    for depth, step in enumerate(path[:-1], 1):
        body = child(body, step)
        if body is ABSENT:
            if not isinstance(step, str):
                return ()
            if isinstance(path[depth], str) and step not in _MAPS_OF_SETTINGS:
                return path[:depth]
    return ()


def _assemble(fields: list[tuple[Path, Any]]) -> dict[Any, Any]:
    """Returns the map that has these values at these paths. A list key can only be a path's last step."""
    whole: dict[Any, Any] = {}
    for path, value in fields:
        is_item = isinstance(path[-1], Key)
        *parents, name = path[:-1] if is_item else path
        inner = whole
        for step in parents:
            inner = inner.setdefault(step, {})
        if is_item:
            inner.setdefault(name, []).append(value)
        else:
            inner[name] = value
    return whole
