"""Groups the results of many clusters by object, and finds what the clusters have in common."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kubedrift.objects import group_of
from kubedrift.report.condense import condense
from kubedrift.report.ordering import Gravity, gravity, has_many_sources, source_heading
from kubedrift.results import Change, Kept, ObjectResult, Plan

ANY_NAMESPACE = "*"
_LONGEST_PLAIN_NAME = 24


class Variant(NamedTuple):
    """The changes, errors and notes that exactly these contexts share for one object. `item` contains only those."""

    contexts: tuple[str, ...]
    item: ObjectResult


class Row(NamedTuple):
    """One object's result in each context that has one. `item` is used to name the object."""

    item: ObjectResult
    cells: dict[str, ObjectResult]

    @property
    def in_sync(self) -> bool:
        """Checks whether the object is unchanged in every context that has it."""
        return all(cell.status == "unchanged" for cell in self.cells.values())

    @property
    def gravity(self) -> Gravity:
        return min(map(gravity, self.cells.values()))


class _Outcome(NamedTuple):
    """Stands for an object's status and error, so that they can be grouped like its changes."""

    error: str | None


class _Unverified(NamedTuple):
    """Stands for an object being unverified, so that this can be grouped like its changes."""


_Fact = Change | Kept | str | _Outcome | _Unverified  # A string is a note.


def rows_of(plans: Mapping[str, Plan], *, condensed: bool = False) -> list[Row]:
    """Returns one row per object. An object that each context puts in its own default namespace is still one row."""
    by_name: defaultdict[Hashable, list[tuple[str, ObjectResult]]] = defaultdict(list)
    for context, plan in plans.items():
        for item in plan.objects:
            unnamed = item.source_name, item.source, item.error
            name = (group_of(item.api_version), item.kind, item.name) if item.name else unnamed
            by_name[name].append((context, condense(item) if condensed else item))
    return [_row(cells) for same_name in by_name.values() for cells in _split_into_rows(same_name)]


def rows_by_source(rows: list[Row]) -> dict[str, list[Row]]:
    """Returns the rows under a heading for each source, gravest first. A single source has the empty heading."""
    grouped = has_many_sources(row.item for row in rows)
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.gravity):
        groups[source_heading(row.item) if grouped else ""].append(row)
    return groups


def variants_of(row: Row) -> list[Variant]:
    """Groups an object's changes, errors and notes by the contexts that share them, the most widely shared first."""
    if len(row.cells) == 1:
        return [Variant((context,), item) for context, item in row.cells.items()]
    holders: defaultdict[Hashable, dict[str, _Fact]] = defaultdict(dict)
    for context, item in row.cells.items():
        for key, fact in _facts(item):
            holders[item.status, key][context] = fact
    shared: defaultdict[tuple[str, ...], list[_Fact]] = defaultdict(list)
    for facts in holders.values():
        shared[tuple(facts)].append(max(facts.values(), key=lambda fact: getattr(fact, "time", None) or ""))
    variants = [Variant(contexts, _with_only(row, contexts, facts)) for contexts, facts in shared.items()]
    return sorted(variants, key=lambda variant: (variant.item.status == "unchanged", -len(variant.contexts)))


def short_names(contexts: Sequence[str]) -> dict[str, str]:
    """Returns a distinct name for each context. A long one, such as an EKS ARN, keeps the fields that tell it apart."""
    fields = {name: re.split(r"[:/_@]", name) for name in contexts if len(name) > _LONGEST_PLAIN_NAME}
    short = {name: name for name in contexts}
    for name, own in fields.items():
        alike = [other for other in fields.values() if (other[0], len(other)) == (own[0], len(own))]
        distinct = [field for number, field in enumerate(own) if any(other[number] != field for other in alike)]
        short[name] = "/".join(distinct) or own[-1] or name
    uses = Counter([*short.values(), *(name for name in contexts if short[name] != name)])
    return {name: label if uses[label] == 1 else name for name, label in short.items()}


def _split_into_rows(same_name: list[tuple[str, ObjectResult]]) -> list[dict[str, ObjectResult]]:
    """Returns one row for results with the same kind and name, or a row per namespace if a context has several."""
    if len(cells := dict(same_name)) == len(same_name):
        return [cells]
    by_namespace: defaultdict[str | None, list[dict[str, ObjectResult]]] = defaultdict(list)
    for context, item in same_name:
        rows = by_namespace[item.namespace]
        # Results that failed early can be identical even within one context, and each of them needs a row.
        if (free := next((row for row in rows if context not in row), None)) is None:
            rows.append(free := {})
        free[context] = item
    return [row for rows in by_namespace.values() for row in rows]


def _row(cells: dict[str, ObjectResult]) -> Row:
    items = list(cells.values())
    return Row(replace(items[0], namespace=_namespace(items)), cells)


def _namespace(items: list[ObjectResult]) -> str | None:
    namespaces = {item.namespace for item in items if item.namespace}
    return ANY_NAMESPACE if len(namespaces) > 1 else next(iter(namespaces), None)


def _facts(item: ObjectResult) -> Iterator[tuple[Hashable, _Fact]]:
    """Yields each thing to report about a result, with a key that is equal in contexts that report the same."""
    if item.status != "changed" or item.error or not item.changes:
        yield ("outcome", item.error), _Outcome(item.error)
    if not item.verified:
        yield "unverified", _Unverified()
    for change in item.changes:
        # Values are compared as JSON, because Python treats true as 1. For a change in the manifest, the field manager
        # is left out of the key, since it only deployed the old value.
        values = json.dumps([change.live, change.desired], sort_keys=True)
        blame = change.cause, None if change.cause == "manifest" else change.manager, change.held_by
        marks = change.suggested_class, change.immutable, change.in_change
        yield (change.op, change.path, values, blame, marks), change
    yield from ((("kept", kept), kept) for kept in item.kept)
    yield from ((("note", note), note) for note in item.notes)


def _with_only(row: Row, contexts: tuple[str, ...], facts: list[_Fact]) -> ObjectResult:
    """Returns the object's result for these contexts, reduced to the given facts."""
    items = [row.cells[context] for context in contexts]
    changes = tuple(fact for fact in facts if isinstance(fact, Change))
    return replace(
        items[0],
        namespace=_namespace(items),
        changes=changes,
        kept=tuple(fact for fact in facts if isinstance(fact, Kept)),
        notes=tuple(fact for fact in facts if isinstance(fact, str)),
        error=next((fact.error for fact in facts if isinstance(fact, _Outcome)), None),
        verified=not any(isinstance(fact, _Unverified) for fact in facts),
        # If only some of these contexts need recreating or restarting, the cause is a change in another variant.
        needs_recreate=all(item.needs_recreate for item in items),
        restarts_pods=all(item.restarts_pods for item in items),
        # A variant with only notes or kept fields counts as unchanged, because another variant reports the status.
        status=items[0].status if changes or any(isinstance(fact, _Outcome) for fact in facts) else "unchanged",
    )
