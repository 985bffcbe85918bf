"""Sums up the changes to a CRD's versions by the fields that its custom resources gain, lose or see changed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from kubedrift.fields.paths import Key, Path, PathSet, format_path
from kubedrift.fields.values import same
from kubedrift.objects import ABSENT, Object, dig
from kubedrift.report.excerpts import inline
from kubedrift.report.ordering import may_fold
from kubedrift.report.paths import parse_path
from kubedrift.report.wording import plural
from kubedrift.results import Cause, Change, ObjectResult, Op

_Outcome = Literal["loses", "changes", "gains", "rewords"]
_OPS: dict[_Outcome, Op] = {"loses": "remove", "changes": "replace", "gains": "add", "rewords": "replace"}
_VERSIONS = ("spec", "versions")
_SCHEMA = ("schema", "openAPIV3Schema")
# These keywords hold the schema of a list's items or a map's values. Each has the suffix that a field's name then gets.
_INNER_SCHEMAS = {"items": "[]", "additionalProperties": ".*"}
_PROSE = ("description", "title", "example", "externalDocs")
_LONGEST_VALUES = 40


class FieldSummary(Change):
    """Stands for many changes to a CRD. `path` is a phrase such as `v1 gains 3 fields`, and `desired` names them."""


class _Finding(NamedTuple):
    outcome: _Outcome
    field: str  # The field of the custom resource, such as `spec.ports[].name`.
    path: Path  # Where the CRD says so.
    detail: str = ""


def sum_up_versions(item: ObjectResult) -> tuple[Change, ...]:
    """Returns a CRD's changes, with a summary in place of those to its versions. Hand edits stay as they are."""
    summed: list[Change] = []
    rest: list[Change] = []
    for change in item.changes:
        is_in_version = change.path.startswith("spec.versions[") and not change.path.startswith("spec.versions[name=")
        (summed if is_in_version and may_fold(change) else rest).append(change)
    if not summed:
        return item.changes
    listed = PathSet(filter(None, (parse_path(change.path) for change in rest)))
    unlisted = PathSet(parse_path(change.path) for change in summed)
    cause: Cause = "manifest" if all(change.cause == "manifest" for change in summed) else "unknown"
    found = _compare_versions(item, lambda path: listed.overlaps(path) and not unlisted.overlaps(path))
    summary = [replace(change, cause=cause, source=summed[0].source) for change in found]
    return (*rest, *summary) if summary else item.changes


def _compare_versions(item: ObjectResult, is_listed: Callable[[Path], bool]) -> Iterator[Change]:
    """Yields the summary. It matches versions by name, and skips the paths that have a row of their own."""
    old, new = ({v.get("name"): v for v in dig(body, *_VERSIONS) or ()} for body in (item.live, item.desired))
    for index, name in enumerate(new):
        if name not in old and not is_listed((*_VERSIONS, index)):
            yield _whole_version("add", new[name])
    before, after = [name for name in old if name in new], [name for name in new if name in old]
    if before != after:
        yield Change(op="reorder", path=format_path(_VERSIONS), live=before, desired=after)
    for index, (name, version) in enumerate(old.items()):
        at = (*_VERSIONS, index)
        if name not in new:
            yield from [] if is_listed(at) else [_whole_version("remove", version)]
            continue
        for key in _differing_keys(version, new[name]):
            if key != _SCHEMA[0] and not is_listed((*at, key)):
                op: Op = "add" if key not in version else "replace" if key in new[name] else "remove"
                path = format_path((*_VERSIONS, Key((("name", name),)), key))
                yield Change(op=op, path=path, live=version.get(key), desired=new[name].get(key))
        findings = _compare_schemas(dig(version, *_SCHEMA) or {}, dig(new[name], *_SCHEMA) or {}, "", (*at, *_SCHEMA))
        yield from _summaries(name, [finding for finding in findings if not is_listed(finding.path)])


def _whole_version(op: Op, version: Object) -> FieldSummary:
    traits = tuple(trait for trait in ("served", "storage", "deprecated") if version.get(trait))
    return FieldSummary(op=op, path=f"version {version.get('name')}", desired=traits)


def _summaries(version: str, findings: list[_Finding]) -> Iterator[FieldSummary]:
    for outcome, op in _OPS.items():
        details: dict[str, list[str]] = {}
        for finding in findings:
            if finding.outcome == outcome:
                details.setdefault(finding.field.removeprefix(".") or "(top level)", []).append(finding.detail)
        # Readers care most about the fields that are nearest to the top.
        fields = sorted(details, key=lambda field: field.count("."))
        if outcome == "changes":
            fields = [f"{field} ({'; '.join(details[field])})" for field in fields]
        if fields:
            counted = plural(len(fields), "description" if outcome == "rewords" else "field")
            names = () if outcome == "rewords" else tuple(fields)
            yield FieldSummary(op=op, path=f"{version} {outcome} {counted}", desired=names)


def _compare_schemas(old: Object, new: Object, field: str, path: Path) -> Iterator[_Finding]:
    for keyword in _differing_keys(old, new):
        before, after, at = old.get(keyword, ABSENT), new.get(keyword, ABSENT), (*path, keyword)
        if keyword == "properties":
            yield from _compare_properties(old.get(keyword) or {}, new.get(keyword) or {}, field, at)
        elif keyword in _INNER_SCHEMAS and isinstance(before, dict) and isinstance(after, dict):
            yield from _compare_schemas(before, after, field + _INNER_SCHEMAS[keyword], at)
        elif keyword in _PROSE:
            yield _Finding("rewords", field, at)
        else:
            yield _Finding("changes", field, at, _describe(keyword, before, after))


def _compare_properties(old: Object, new: Object, field: str, path: Path) -> Iterator[_Finding]:
    for name in _differing_keys(old, new):
        if name in old and name in new:
            yield from _compare_schemas(old[name] or {}, new[name] or {}, f"{field}.{name}", (*path, name))
        else:
            yield _Finding("loses" if name in old else "gains", f"{field}.{name}", (*path, name))


def _differing_keys(old: Object, new: Object) -> list[str]:
    return [key for key in sorted(old.keys() | new.keys()) if not same(old.get(key, ABSENT), new.get(key, ABSENT))]


def _describe(keyword: str, old: Any, new: Any) -> str:
    """Returns how a keyword changes, such as `maximum 5 → 9` or `enum +Fast`. Long values are left out."""
    if keyword == "required" or (isinstance(old, list) and isinstance(new, list) and keyword == "enum"):
        before, after = (dict.fromkeys(map(inline, () if side is ABSENT else side or ())) for side in (old, new))
        values = " ".join([*(f"-{v}" for v in before if v not in after), *(f"+{v}" for v in after if v not in before)])
    else:
        values = " → ".join("unset" if side is ABSENT else inline(side) for side in (old, new))
    return f"{keyword} {values}" if 0 < len(values) <= _LONGEST_VALUES else keyword
