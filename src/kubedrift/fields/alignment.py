"""Matches up the items of two lists that have no keys. Each item is given as canonical JSON."""

import re
from collections.abc import Iterator

from kubedrift.fields.edits import find_edits

_Pair = tuple[int | None, int | None]

_SIMILAR = 0.6  # Two maps count as one edited item if they have this share of their keys and values in common.
_MAX_PAIRS_TO_SCORE = 2500


def align(before: list[str], after: list[str]) -> Iterator[_Pair]:
    """Yields (old index, new index) pairs in order. An item that only one list has is paired with None."""
    old, new = range(0), range(0)
    for edit in find_edits(before, after):
        yield from zip(range(old.stop, edit.old_start), range(new.stop, edit.new_start), strict=True)
        old, new = range(edit.old_start, edit.old_end), range(edit.new_start, edit.new_end)
        if len(old) == len(new):
            yield from zip(old, new, strict=True)
        else:
            yield from _pair_similar(old, new, _likeness(before, after, old, new))
    yield from zip(range(old.stop, len(before)), range(new.stop, len(after)), strict=True)


def _likeness(before: list[str], after: list[str], old: range, new: range) -> list[tuple[float, int, int]]:
    """Returns (score, old index, new index) for each pair of similar maps, the most similar first."""
    if not 0 < len(old) * len(new) <= _MAX_PAIRS_TO_SCORE:
        return []
    olds, news = (
        {index: set(re.findall(r"[^,{}\[\]]+", texts[index])) for index in span if texts[index].startswith('{"')}
        for texts, span in ((before, old), (after, new))
    )
    scores = ((len(a & b) / len(a | b), i, j) for i, a in olds.items() for j, b in news.items())
    return sorted((score for score in scores if score[0] >= _SIMILAR), key=lambda score: -score[0])


def _pair_similar(old: range, new: range, likeness: list[tuple[float, int, int]]) -> Iterator[_Pair]:
    """Pairs the two most similar items, and then does the same before and after them, so that order is kept."""
    best = next(((i, j) for _, i, j in likeness if i in old and j in new), None)
    if best is None:
        yield from ((index, None) for index in old)
        yield from ((None, index) for index in new)
        return
    i, j = best
    yield from _pair_similar(range(old.start, i), range(new.start, j), likeness)
    yield best
    yield from _pair_similar(range(i + 1, old.stop), range(j + 1, new.stop), likeness)
