"""Finds where two sequences of lines or words differ, in near-linear time. difflib is too slow on long input."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# These limit the search for a shortest diff. Past the limit, the whole range is reported as replaced.
_WORK_FLOOR = 50_000
_WORK_PER_ITEM = 6
_WORK_PER_DIAGONAL = 8


class Edit(NamedTuple):
    """`old[old_start:old_end]` becomes `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class Hunk(NamedTuple):
    """Edits that lie close together. `span` covers them and their context."""

    span: Edit
    edits: list[Edit]


def find_edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """Returns the edits, in order, that turn `old` into `new`. They are always correct, but not always minimal."""
    whole = _trim(old, new, Edit(0, len(old), 0, len(new)))
    edits: list[Edit] = []
    x, y = whole.old_start, whole.new_start
    for anchor_x, anchor_y in [*_anchors(old, new, whole), (whole.old_end, whole.new_end)]:
        if x < anchor_x or y < anchor_y:
            for edit in _shortest(old, new, _trim(old, new, Edit(x, anchor_x, y, anchor_y))):
                _append(edits, edit)
        x, y = anchor_x + 1, anchor_y + 1
    return edits


def find_hunks(old: Sequence[str], new: Sequence[str], context: int) -> Iterator[Hunk]:
    """Yields the edits grouped as in a unified diff, with `context` unchanged items around each group."""
    groups: list[list[Edit]] = []
    for edit in find_edits(old, new):
        if not groups or edit.old_start - groups[-1][-1].old_end > 2 * context:
            groups.append([])
        groups[-1].append(edit)
    for group in groups:
        first, last = group[0], group[-1]
        before, after = min(context, first.old_start), min(context, len(old) - last.old_end)
        span = Edit(first.old_start - before, last.old_end + after, first.new_start - before, last.new_end + after)
        yield Hunk(span, group)


def _append(edits: list[Edit], edit: Edit) -> None:
    """Adds an edit to the list, joining it to the last one if they touch."""
    if edits and edits[-1].old_end == edit.old_start:
        edits[-1] = edits[-1]._replace(old_end=edit.old_end, new_end=edit.new_end)
    else:
        edits.append(edit)


def _trim(old: Sequence[str], new: Sequence[str], stretch: Edit) -> Edit:
    """Returns the range without the items that are equal at its start and its end."""
    x, x_end, y, y_end = stretch
    while x < x_end and y < y_end and old[x] == new[y]:
        x, y = x + 1, y + 1
    while x < x_end and y < y_end and old[x_end - 1] == new[y_end - 1]:
        x_end, y_end = x_end - 1, y_end - 1
    return Edit(x, x_end, y, y_end)


def _anchors(old: Sequence[str], new: Sequence[str], stretch: Edit) -> list[tuple[int, int]]:
    """Returns the index pairs of items to treat as unchanged, chosen as in patience diff.

    Of the items that occur exactly once on each side, these are the longest sequence that is in the same order on both.
    """
    x_start, x_end, y_start, y_end = stretch
    in_old, in_new = Counter(old[x_start:x_end]), Counter(new[y_start:y_end])
    places = {new[y]: y for y in range(y_start, y_end) if in_new[new[y]] == 1 and in_old.get(new[y]) == 1}
    pairs = [(x, places[old[x]]) for x in range(x_start, x_end) if old[x] in places]
    run_ends: list[int] = []
    ranks = []
    for _, y in pairs:
        rank = bisect_left(run_ends, y)
        run_ends[rank : rank + 1] = [y]
        ranks.append(rank)
    run: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(run_ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _shortest(old: Sequence[str], new: Sequence[str], stretch: Edit) -> list[Edit]:
    """Returns the shortest diff of a range by Myers' algorithm, or the range as one edit if that takes too long."""
    x_start, x_end, y_start, y_end = stretch
    if x_start == x_end or y_start == y_end:
        return [] if x_start == x_end and y_start == y_end else [stretch]
    budget = _WORK_FLOOR + _WORK_PER_ITEM * (x_end - x_start + y_end - y_start)
    origin = x_start - y_start
    # rounds[d][k] is the furthest x that d - 1 insertions and deletions reach on the diagonal k = x - y.
    rounds = [{origin + 1: x_start}]
    while budget > 0:
        previous, reached = rounds[-1], {}
        for diagonal in range(origin - len(rounds) + 1, origin + len(rounds), 2):
            x = start = max(previous.get(diagonal + 1, -1), previous.get(diagonal - 1, -2) + 1)
            while x < x_end and x - diagonal < y_end and old[x] == new[x - diagonal]:
                x += 1
            if x == x_end and x - diagonal == y_end:
                return _trace_back(rounds, diagonal)
            reached[diagonal] = x
            budget -= _WORK_PER_DIAGONAL + x - start
            if budget <= 0:
                break
        rounds.append(reached)
    return [stretch]


def _trace_back(rounds: list[dict[int, int]], diagonal: int) -> list[Edit]:
    """Returns the edits along the path that `_shortest` found."""
    edits = []
    for previous in reversed(rounds[1:]):
        inserted = previous.get(diagonal + 1, -1) > previous.get(diagonal - 1, -2)
        diagonal += 1 if inserted else -1
        x = previous[diagonal]
        y = x - diagonal
        edits.append(Edit(x, x, y, y + 1) if inserted else Edit(x, x + 1, y, y))
    return edits[::-1]
