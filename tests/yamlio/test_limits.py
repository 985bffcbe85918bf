import json

import pytest

from kubedrift.yamlio import limits
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents, read_one
from kubedrift.yamlio.writer import dump


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ("{a: ", "}"), ('{"a": ', "}")])
def test_nesting_is_read_up_to_the_limit_and_no_further(opening, closing):
    document = read_one(opening * 200 + "1" + closing * 200, "f")
    assert document.line_of(["a"]) == 1
    assert read_one(dump(document.value), "f").value == document.value
    for depth in (201, 100_000):
        with pytest.raises(ReadError, match="200 levels"):
            read_one(opening * depth + "1" + closing * depth, "f")


def test_aliases_cannot_nest_past_the_limit():
    with pytest.raises(ReadError, match="200 levels"):
        read_one(f"a: &a {'[' * 150}{']' * 150}\nb: {'[' * 150}*a{']' * 150}", "f")


def test_aliases_of_aliases_are_refused():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    with pytest.raises(ReadError, match="aliases expand"):
        read_one("a0: &a0 [x]\n" + levels, "f")


def test_long_strings_count_and_the_allowance_spans_documents():
    document = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 400}]\n---\n"
    first, second = read_documents(document * 2, "f")
    assert (len(first.value["b"]), second.reason) == (400, limits.TOO_MANY_ALIASES)


def test_an_input_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(ReadError, match="larger than the limit"):
        read_one(b"a: 0123456789", "f")


@pytest.mark.parametrize("write", [dump, json.dumps])
def test_long_lists_and_values_are_ordinary(write):
    value = {"list": [{"name": f"n{i}"} for i in range(10_000)], "text": "0123456789\n" * 100_000}
    assert read_one(write(value), "f").value == value
