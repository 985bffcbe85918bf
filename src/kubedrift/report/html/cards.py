"""Arranges the differences as cards: by part of the report, then by source, and then gravest first."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from kubedrift.report.condense import condense
from kubedrift.report.crd_summary import FieldSummary
from kubedrift.report.fleet.matrix import Row, Variant, variants_of
from kubedrift.report.folding import Entry, entries_of
from kubedrift.report.ordering import Gravity, differs
from kubedrift.report.parts import TITLES, PartKey, is_split, parts_of
from kubedrift.results import Change, Fleet, ObjectResult, Plan, id_of_result

_MOST_NAMED = 12
_MOST_OPEN = 50  # On a page with more cards, the sources that have no grave difference start closed.


class PageObject(NamedTuple):
    """One object as the page names it. `number` is its place in the script's index."""

    number: int
    name: str
    source: str  # The heading that the object stands under. It is empty if the run has one source.
    row: Row


@dataclass
class Card:
    """The differences of one object, or the changes that several objects share."""

    objects: list[PageObject]
    variants: list[Variant]
    gravity: Gravity
    summed: tuple[Change, ...] = ()  # The changes of a CRD that its summary stands for.
    shared: int = 0  # This many more changes of the object are on cards that it shares.
    names_all: bool = True  # If false, the list of the objects that share the changes starts closed.

    def filtered_as(self, change: Change) -> tuple[Change, ...]:
        """Returns the changes by whose causes and managers the filters find this one."""
        return self.summed if isinstance(change, FieldSummary) else (change,)


class Source(NamedTuple):
    heading: str
    cards: list[Card]
    is_open: bool

    @property
    def restarts_pods(self) -> bool:
        return any(variant.item.restarts_pods for card in self.cards for variant in card.variants)


class Section(NamedTuple):
    """One of the three parts of a run with --base. The key is None for a report that is not split."""

    key: PartKey | None
    sources: list[Source]

    @property
    def cards(self) -> list[Card]:
        return [card for source in self.sources for card in source.cards]


def sections_of(objects: list[PageObject], fleet: Fleet, *, fold: bool, show_kept: bool) -> list[Section]:
    """Returns the sections in their order, including the empty ones."""
    split = next(filter(is_split, fleet.plans.values()), None)
    cards: dict[PartKey | None, defaultdict[str, list[Card]]] = {
        key: defaultdict(list) for key in (*(TITLES if split else ()), None)
    }
    for subject in objects:
        for key, row in _rows_by_part(subject.row, split).items():
            if (card := _card(subject, row, fold, show_kept)).variants:
                cards[key][subject.source].append(card)
    if fold:
        for by_source in cards.values():
            by_source.update({heading: _folded(its_cards) for heading, its_cards in by_source.items()})
    is_short = sum(len(its_cards) for by_source in cards.values() for its_cards in by_source.values()) <= _MOST_OPEN
    return [Section(key, _sources(by_source, is_short)) for key, by_source in cards.items()]


def object_count(cards: list[Card]) -> int:
    return len({subject.number for card in cards for subject in card.objects})


def _rows_by_part(row: Row, split: Plan | None) -> dict[PartKey | None, Row]:
    """Returns the row once for each part that holds one of its differences, with only those."""
    if split is None:
        return {None: row}
    cells: defaultdict[PartKey | None, dict[str, ObjectResult]] = defaultdict(dict)
    for context, item in row.cells.items():
        for part in parts_of(replace(split, objects=(item,))):
            cells[part.key].update((context, share) for share in part.items)
    return {key: row._replace(cells=its_cells) for key, its_cells in cells.items() if its_cells}


def _card(subject: PageObject, row: Row, fold: bool, show_kept: bool) -> Card:
    shown = row._replace(cells={context: condense(item) for context, item in row.cells.items()}) if fold else row
    variants = [each for each in variants_of(shown) if differs(each.item) or (show_kept and each.item.kept)]
    listed = {id(change) for item in shown.cells.values() for change in item.changes}
    summed = tuple(change for item in row.cells.values() for change in item.changes if id(change) not in listed)
    return Card([subject], variants, row.gravity, summed)


def _sources(by_source: dict[str, list[Card]], is_short: bool) -> list[Source]:
    ordered = {heading: sorted(cards, key=lambda card: card.gravity) for heading, cards in by_source.items()}
    return [
        Source(heading, cards, is_short or len(ordered) == 1 or cards[0].gravity <= Gravity.HAND_EDIT)
        for heading, cards in sorted(ordered.items(), key=lambda pair: pair[1][0].gravity)
    ]


def _folded(cards: list[Card]) -> list[Card]:
    """Moves the changes that several objects have in the same clusters to cards of their own."""
    by_contexts: defaultdict[tuple[str, ...], list[tuple[Card, int]]] = defaultdict(list)
    for card in cards:
        for number, variant in enumerate(card.variants):
            by_contexts[variant.contexts].append((card, number))
    shared = [
        _take_shared(contexts, entry, holders)
        for contexts, places in by_contexts.items()
        for entry, holders in _shared_entries(places)
    ]
    for card in cards:
        if card.shared:
            card.variants = [v for v in card.variants if v.item.changes or v.item.kept or v.item.status != "changed"]
    return [*(card for card in cards if card.variants), *shared]


def _shared_entries(places: list[tuple[Card, int]]) -> Iterator[tuple[Entry, list[tuple[Card, int]]]]:
    """Yields each entry that objects share, with the card and the number of the variant that each of them has."""
    items = [card.variants[number].item for card, number in places]
    uses = Counter(map(id_of_result, items))
    place_of = dict(zip(map(id_of_result, items), places, strict=True))
    for entry in entries_of((item for item in items if uses[id_of_result(item)] == 1), fold=True):
        if entry.sharing:
            yield entry, [place_of[id_of_result(item)] for item in entry.sharing]


def _take_shared(contexts: tuple[str, ...], entry: Entry, holders: list[tuple[Card, int]]) -> Card:
    """Takes an entry's changes off the cards that hold them, and returns the card that shows them once."""
    taken = {(change.op, change.path) for change in entry.item.changes}
    for card, number in holders:
        item = card.variants[number].item
        own = tuple(change for change in item.changes if (change.op, change.path) not in taken)
        card.variants[number] = Variant(contexts, replace(item, changes=own))
        card.shared += len(taken)
    # Each object has the field on a line of its own, so the shared change names none.
    item = replace(entry.item, changes=tuple(replace(change, source=None) for change in entry.item.changes))
    names_all = len(holders) <= _MOST_NAMED or item.restarts_pods or entry.may_be_hand_edit
    return Card([card.objects[0] for card, _ in holders], [Variant(contexts, item)], entry.gravity, names_all=names_all)
