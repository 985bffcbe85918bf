import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubedrift.fields.edits import find_edits

sequences = st.lists(st.sampled_from("aaabbcdefgh"), max_size=30)


def patched(old, new):
    output, copied = [], 0
    for edit in find_edits(old, new):
        assert copied <= edit.old_start <= edit.old_end <= len(old)
        output += old[copied : edit.old_start]
        assert len(output) == edit.new_start
        output += new[edit.new_start : edit.new_end]
        copied = edit.old_end
    return output + old[copied:]


@given(sequences, sequences)
def test_edits_turn_one_side_into_the_other(old, new):
    assert patched(old, new) == new
    assert (find_edits(old, new) == []) == (old == new)


def test_edits_stay_right_when_the_search_gives_up():
    choices = random.Random(0).choices
    old, new = choices("ab", k=20_000), choices("ab", k=20_000)
    assert patched(old, new) == new


@pytest.mark.parametrize("period", [1, 7, 50_000])
def test_distant_edits_stay_small_however_lines_repeat(period):
    old = [str(number % period) for number in range(50_000)]
    new = [*old[:100], "new", *old[100:40_000], "newer", *old[40_001:]]
    sizes = [edit.old_end - edit.old_start + edit.new_end - edit.new_start for edit in find_edits(old, new)]
    assert sum(sizes) == 3
