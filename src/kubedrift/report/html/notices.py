"""Groups a run's errors and notes by their cause, so that one missing permission is one notice."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple

from kubedrift.report.fleet.matrix import variants_of
from kubedrift.report.html.cards import PageObject
from kubedrift.report.unknown_managers import manager_notes
from kubedrift.report.wording import Names, counted, plural
from kubedrift.results import Fleet, ObjectResult

Level = Literal["error", "unverified", "note"]

_LEVELS: tuple[Level, ...] = ("error", "unverified", "note")
_REMOVED = "taken out of the manifests by this change"
# Messages that differ only in these have one cause.
_PARTICULARS = (
    r"""\b\w+://[^\s"']*[^\s"':,;.)]""",  # A URL.
    r"(?:(?<=dial tcp )|(?<=lookup ))\S*[^\s:]",  # The host in a network error of Helm or kustomize.
    r"\b[A-Z][A-Za-z]+ [a-z0-9-]+/[a-z0-9.-]*[a-z0-9]",  # Another object, such as `GitRepository flux-system/apps`.
    r"(?<=chart )\S+(?: \S+)?(?= from )",  # The name and version of a chart that is downloaded.
)


class Case(NamedTuple):
    """One object, field or cluster that a notice applies to."""

    name: str
    contexts: tuple[str, ...] = ()
    message: str = ""  # This is set if it says more than the notice and the name do.


class Notice(NamedTuple):
    """One cause of errors or notes. `subject` names what it applies to, or counts the cases."""

    level: Level
    subject: str
    message: str
    contexts: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()


def notices_of(fleet: Fleet, objects: list[PageObject], names: Names) -> list[Notice]:
    """Returns the errors, then the reasons why objects are unverified, and then the notes."""
    plans = fleet.plans
    notices = [*_about_clusters(fleet), *_about_objects(objects, list(plans)), *_about_managers(objects, names)]
    if removed := dict.fromkeys(name for plan in plans.values() for name in plan.removed):
        notices.append(Notice("note", plural(len(removed), "object"), _REMOVED, cases=tuple(map(Case, removed))))
    for note in dict.fromkeys(note for plan in plans.values() for note in plan.notes):
        notices.append(Notice("note", "", note, tuple(context for context in plans if note in plans[context].notes)))
    return sorted(notices, key=lambda notice: _LEVELS.index(notice.level))


def _about_clusters(fleet: Fleet) -> Iterator[Notice]:
    groups: defaultdict[Hashable, list[tuple[Case, list[str]]]] = defaultdict(list)
    for context, plan, error in fleet.clusters:
        if plan is None:
            pieces = _pieces(error or "could not be checked", [f'"{context}"'])
            groups[tuple(pieces[::2])].append((Case(context), pieces))
    for group in groups.values():
        yield _notice("error", group, plural(len(group), "cluster") if group[1:] else group[0][0].name, ())


def _about_objects(objects: list[PageObject], all_contexts: list[str]) -> Iterator[Notice]:
    """Yields a notice for each cause, starting with the one that most objects have."""
    groups: defaultdict[tuple[Level, Hashable], list[tuple[Case, list[str]]]] = defaultdict(list)
    concerned: defaultdict[tuple[Level, Hashable], dict[int, ObjectResult]] = defaultdict(dict)
    for subject in objects:
        found: defaultdict[tuple[Level, tuple[str, ...]], list[str]] = defaultdict(list)
        for context, item in subject.row.cells.items():
            for level, message in dict.fromkeys(_messages(item)):
                found[level, tuple(_pieces(message, _own_words(item)))].append(context)
        for (level, pieces), contexts in found.items():
            groups[level, pieces[::2]].append((Case(subject.name, tuple(contexts)), list(pieces)))
            concerned[level, pieces[::2]][subject.number] = subject.row.item
    for key, group in sorted(groups.items(), key=lambda pair: -len(pair[1])):
        where = {context for case, _ in group for context in case.contexts}
        name = counted(concerned[key].values()) if len(concerned[key]) > 1 else group[0][0].name
        yield _notice(key[0], group, name, tuple(context for context in all_contexts if context in where))


def _about_managers(objects: list[PageObject], names: Names) -> Iterator[Notice]:
    items: defaultdict[tuple[str, ...], list[ObjectResult]] = defaultdict(list)
    for subject in objects:
        for contexts, item in variants_of(subject.row):
            items[contexts].append(item)
    for contexts, its_items in items.items():
        for note in manager_notes(its_items, names):
            message = f"{note.finding}. {note.advice[0].upper()}{note.advice[1:]}"
            yield Notice("note", "", message, contexts, tuple(map(Case, note.fields)))


def _notice(level: Level, group: list[tuple[Case, list[str]]], subject: str, contexts: tuple[str, ...]) -> Notice:
    """Returns the notice for cases with one cause. Its message has an ellipsis wherever theirs differ."""
    columns = list(zip(*(pieces for _, pieces in group), strict=True))
    varying = [number for number, column in enumerate(columns) if len(set(column)) > 1]
    message = "".join("…" if number in varying else column[0] for number, column in enumerate(columns))
    cases = []
    for case, pieces in group:
        says_more = any(pieces[number].strip('"') not in case.name for number in varying)
        cases.append(Case(case.name, () if case.contexts == contexts else case.contexts, "".join(pieces) * says_more))
    return Notice(level, subject, message, contexts, tuple(cases) if cases[1:] else ())


def _messages(item: ObjectResult) -> Iterator[tuple[Level, str]]:
    """Yields the level and the text of each message about an object."""
    if item.error or item.status == "error":
        yield "error", item.error or "could not be checked"
    if not item.verified:
        yield "unverified", "; ".join(item.notes) or "no dry run was possible"
    else:
        yield from (("note", note) for note in item.notes)


def _own_words(item: ObjectResult) -> list[str]:
    """Returns the words by which a message names the object itself, and not the cause."""
    places = [str(item.source), item.source.file] if item.source else []
    sources = [item.source_name, item.source_name.rpartition(" ")[2]]
    names = [f'"{item.name}"', f'"{item.namespace}"', f"{item.namespace}/{item.name}"]
    return [*places, *filter(None, sources), *names]


def _pieces(message: str, own_words: list[str]) -> list[str]:
    """Splits a message so that the odd indexes hold its particulars and own words, and the even ones its cause."""
    words = [rf"(?<![\w-]){re.escape(word)}(?![\w-])" for word in own_words if word in message]
    return re.split(f"({'|'.join([*_PARTICULARS, *words])})", message)
