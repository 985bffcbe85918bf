import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubedrift.yamlio.reader import read_one
from kubedrift.yamlio.writer import dump

PIECES = [*" \n\n\t\r#'\"\\|>-?:,[]{}&*!%@`~yn=é018._\x85\u2028\0\ufeff😀", "---", "...", "<<", "0o", "e3", "null"]
texts = st.text(st.characters(exclude_categories=["Cs"])) | st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
floats = st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: not x.is_integer() or abs(x) >= 1e21)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | floats | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=12,
)


@given(values)
def test_what_is_written_reads_back(value):
    assert repr(read_one(dump(value, sort_keys=False), "f").value) == repr(value)


def test_what_is_written_reads_back_in_kubectl(kubectl):
    choose = random.Random(0)
    words = ["".join(choose.choices(PIECES, k=choose.randrange(6))) for _ in range(2000)] + ["k" * 2000]
    value = [{word: [word, [word], {"k": word}]} for word in words]
    text = dump({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "v": value})
    assert json.loads(kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", stdin=text))["v"] == value


def test_the_style_is_kubectls():
    shared = {"name": "a", "args": ["*", "word " * 30 + "end"]}
    item = f"- args:\n  - '*'\n  - {'word ' * 30}end\n  name: a\n"
    value = {"text": "a \n\tb\n", "list": [shared, shared], "empty": {}, "none": None}
    assert dump(value) == f"empty: {{}}\nlist:\n{item}{item}none: null\ntext: |\n  a \n  \tb\n"
    assert dump({"b": 1, "a": []}, sort_keys=False) == "b: 1\na: []\n"


@pytest.mark.parametrize("text", ["y", "n", "1e3", "0o7", "089", "1_0", "~", "", "<<", "12:30", "2024-01-01"])
def test_text_that_looks_like_something_else_is_quoted(text):
    assert dump({text: text}) == f'"{text}": "{text}"\n'
