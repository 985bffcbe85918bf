"""Renders the text report on many clusters: the clusters, a matrix of differing objects, then each difference once."""

from collections import defaultdict
from collections.abc import Iterator
from textwrap import wrap

from kubedrift.report.excerpts import Line
from kubedrift.report.fleet.matrix import Row, rows_by_source, rows_of, variants_of
from kubedrift.report.fleet.wording import KEY, fleet_line, name_contexts, signs
from kubedrift.report.ordering import Gravity, gravity, has_many_sources
from kubedrift.report.summary import count, count_line, message_lines
from kubedrift.report.terminal import Paint, defuse, escape
from kubedrift.report.text import render_text
from kubedrift.report.wording import Detail, Names
from kubedrift.results import Fleet, ObjectResult, Plan

_SCREENFUL = 40  # Above this many rows, rows with identical cells are collapsed, and the heading is repeated.
_NAMED_IN_A_FOLD = 3
_LABEL_WIDTHS = (24, 60)
_NARROWEST = 40


class FleetText:
    """Renders a fleet's report and summary, which share one grouping of the results."""

    def __init__(self, fleet: Fleet, detail: Detail = "folded") -> None:
        self._fleet, self._detail = fleet, detail
        self._rows = rows_of(fleet.plans, condensed=detail == "folded")
        shared: defaultdict[tuple[str, ...], list[ObjectResult]] = defaultdict(list)
        for row in self._rows:
            for contexts, item in variants_of(row):
                shared[contexts].append(item)
        widest_first = sorted(shared, key=len, reverse=True)
        self._shared = [
            (name_contexts(contexts, fleet), Plan(objects=tuple(shared[contexts]))) for contexts in widest_first
        ]

    def report(self, *, colour: bool, show_kept: bool, width: int) -> str:
        """Returns the text for stdout.

        It is empty when everything is in sync, unless `show_kept` has fields to list.
        """
        paint, width = Paint(colour), max(width, _NARROWEST)
        blocks = [list(self._clusters(paint)), *self._matrix(paint, width)] if self._fleet.exit_status else []
        grouped = has_many_sources(row.item for row in self._rows)
        for where, plan in sorted(self._shared, key=lambda shared: min(map(gravity, shared[1].objects))):
            text = render_text(
                plan, colour=colour, show_kept=show_kept, width=width, detail=self._detail, grouped=grouped
            )
            if text:
                heading = wrap(f"in {where}", width - 3, break_on_hyphens=False, break_long_words=False)
                blocks.append([*(paint(f"== {line}", "bold") for line in heading), text.removesuffix("\n")])
        return defuse("\n".join("".join(f"{line}\n" for line in block) for block in blocks))

    def summary(self, *, colour: bool) -> str:
        """Returns the notes, errors and totals that go to stderr with every output format."""
        paint = Paint(colour)
        notes: defaultdict[str, list[str]] = defaultdict(list)
        for context, plan in self._fleet.plans.items():
            for note in dict.fromkeys(plan.notes):
                notes[note].append(context)
        lines = [
            f"{paint('note:', 'cyan')} {name_contexts(where, self._fleet)}: {escape(n)}" for n, where in notes.items()
        ]
        for where, plan in self._shared:
            if messages := message_lines(plan, paint):
                lines += [f"in {where}:", *(f"  {message}" for message in messages)]
        failed = (cluster for cluster in self._fleet.clusters if cluster.plan is None)
        lines += [f"{paint('error:', 'red')} {escape(f'{cluster.context}: {cluster.error}')}" for cluster in failed]
        unverified = sum(not all(cell.verified for cell in row.cells.values()) for row in self._rows)
        lines.append(fleet_line(self._fleet) + (f"; {paint(f'{unverified} unverified', 'yellow')}" * bool(unverified)))
        return defuse("".join(f"{line}\n" for line in lines))

    def _clusters(self, paint: Paint) -> Iterator[str]:
        """Yields a numbered line with each cluster's totals."""
        names = [escape(cluster.context) for cluster in self._fleet.clusters]
        digits, longest = len(str(len(names))), max(map(len, names))
        for number, (name, cluster) in enumerate(zip(names, self._fleet.clusters, strict=True), 1):
            if cluster.plan is None:
                outcome = paint(f"could not be checked: {escape(cluster.error or '')}", "red")
            else:
                outcome = count_line(count(cluster.plan), paint)
            yield f"{paint(f'{number:>{digits}}', 'dim')}  {paint(name.ljust(longest), 'bold')}   {outcome}"

    def _matrix(self, paint: Paint, width: int) -> Iterator[list[str]]:
        """Yields the matrix of objects by cluster, in several blocks if it is too wide, and then its legend."""
        entries = list(self._entries())
        if not entries:
            return
        names = [escape(cluster.context) for cluster in self._fleet.clusters]
        label_width = min(max(len(label) for label, _ in entries), _LABEL_WIDTHS[1])
        heads = [f" {name}" for name in names]
        if label_width + sum(len(head) + 1 for head in heads) > width:
            heads = [str(number).rjust(len(str(len(names)))) for number in range(1, len(names) + 1)]
            step = len(heads[0]) + 1
            label_width = min(label_width, max(width - step * len(heads), _LABEL_WIDTHS[0]))
            at_once = (width - label_width) // step
        else:
            at_once = len(heads)
        for start in range(0, len(heads), at_once):
            band = slice(start, start + at_once)
            lines = []
            for index, (label, cells) in enumerate(entries):
                if index % _SCREENFUL == 0:
                    lines.append(" " * label_width + paint("".join(f" {head}" for head in heads[band]), "bold"))
                drawn = (paint(*cell).join(_padding(head)) for cell, head in zip(cells[band], heads[band], strict=True))
                lines.append(f"{_shortened(label, label_width):<{label_width}}{''.join(drawn)}".rstrip())
            yield lines
        used = {cell for _, cells in entries for cell in cells}
        yield ["   ".join(f"{paint(*sign)} {paint(meaning, 'dim')}" for sign, meaning in KEY.items() if sign in used)]

    def _entries(self) -> Iterator[tuple[str, tuple[Line, ...]]]:
        """Yields the label and the signs of each row of the matrix. A source's heading is a row with blank signs."""
        names = Names(Plan(objects=tuple(row.item for row in self._rows)))
        may_collapse = self._detail != "full" and sum(not row.in_sync for row in self._rows) > _SCREENFUL
        for source, rows in rows_by_source(self._rows).items():
            differing = [row for row in rows if not row.in_sync]
            if source and differing:
                yield f"## {escape(source)}", (Line(" "),) * len(self._fleet.clusters)
            yield from self._entries_of_source(differing, names, may_collapse)

    def _entries_of_source(
        self, rows: list[Row], names: Names, may_collapse: bool
    ) -> Iterator[tuple[str, tuple[Line, ...]]]:
        alike: defaultdict[tuple[tuple[Line, ...], bool], list[str]] = defaultdict(list)
        for row in rows:
            label = names(row.item) or escape(str(row.item.source or "(the run)"))
            alike[tuple(signs(row, self._fleet)), row.gravity <= Gravity.HAND_EDIT].append(label)
        for (cells, is_grave), labels in alike.items():
            folds = may_collapse and not is_grave and len(labels) > _NAMED_IN_A_FOLD + 1
            yield from ((label, cells) for label in (labels[:_NAMED_IN_A_FOLD] if folds else labels))
            if folds:
                yield f"  and {len(labels) - _NAMED_IN_A_FOLD} more alike", cells


def _padding(head: str) -> tuple[str, str]:
    """Returns the spaces that put a sign under the middle of a cluster's name, or the last digit of its number."""
    before = len(head) // 2 + 1
    return " " * before, " " * (len(head) - before)


def _shortened(label: str, width: int) -> str:
    """Cuts the middle out of a long label. It keeps more of the end, which is what tells most names apart."""
    lead = width // 3
    return label if len(label) <= width else f"{label[:lead]}…{label[lead + 1 - width :]}"
