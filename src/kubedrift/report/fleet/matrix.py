"""Lines the clusters' results up by object, and finds what they have in common."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from kubedrift.objects import group_of
from kubedrift.results import Change, Kept, ObjectResult, Plan

ANY_NAMESPACE = "*"


class Variant(NamedTuple):
    """What exactly these contexts have in common about one object. `item` holds that and no more."""

    contexts: tuple[str, ...]
    item: ObjectResult


class Row(NamedTuple):
    """One object. `item` serves to name it, and `cells` lacks the contexts that did not list it."""

    item: ObjectResult
    cells: dict[str, ObjectResult]

    @property
    def in_sync(self) -> bool:
        return all(cell.status == "unchanged" for cell in self.cells.values())


class _Outcome(NamedTuple):
    error: str | None


class _Unverified(NamedTuple):
    pass


_Fact = Change | Kept | str | _Outcome | _Unverified  # A string is a note.


def rows_of(plans: Mapping[str, Plan]) -> list[Row]:
    """An object that each context puts in its own default namespace is still one row."""
    by_name: defaultdict[Hashable, list[tuple[str, ObjectResult]]] = defaultdict(list)
    for context, plan in plans.items():
        for item in plan.objects:
            name = (group_of(item.api_version), item.kind, item.name) if item.name else (item.source, item.error)
            by_name[name].append((context, item))
    return [_row(cells) for same_name in by_name.values() for cells in _split_into_rows(same_name)]


def variants_of(row: Row) -> list[Variant]:
    """Each change, error and note appears in one variant. The most widespread come first."""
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


def _split_into_rows(same_name: list[tuple[str, ObjectResult]]) -> list[dict[str, ObjectResult]]:
    if len(cells := dict(same_name)) == len(same_name):
        return [cells]
    by_namespace: defaultdict[str | None, list[dict[str, ObjectResult]]] = defaultdict(list)
    for context, item in same_name:
        rows = by_namespace[item.namespace]
        # Objects that could not be resolved may be alike in every way, and none may be lost.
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
    if item.status != "changed" or item.error or not item.changes:
        yield ("outcome", item.error), _Outcome(item.error)
    if not item.verified:
        yield "unverified", _Unverified()
    for change in item.changes:
        # As JSON, since Python takes true for 1. Who deployed the old value does not tell two changes apart.
        values = json.dumps([change.live, change.desired], sort_keys=True)
        blame = change.cause, None if change.cause == "manifest" else change.manager, change.held_by
        yield (change.op, change.path, values, blame, change.immutable), change
    yield from ((("kept", kept), kept) for kept in item.kept)
    yield from ((("note", note), note) for note in item.notes)


def _with_only(row: Row, contexts: tuple[str, ...], facts: list[_Fact]) -> ObjectResult:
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
        # Where only some of the contexts need it, the reason is a change that another variant has.
        needs_recreate=all(item.needs_recreate for item in items),
        restarts_pods=all(item.restarts_pods for item in items),
        # A variant of asides alone must not repeat the outcome that another one reports.
        status=items[0].status if changes or any(isinstance(fact, _Outcome) for fact in facts) else "unchanged",
    )
