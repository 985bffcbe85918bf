"""The values that kpt gives YAML. Each expected value is what `kpt live apply` 1.0.0-beta.56 stored."""

import pytest

from kubedrift.adopt.editor.editing import EditableText
from kubedrift.yamlio.kyaml import KYAML
from kubedrift.yamlio.reader import read_documents


def read(text):
    [document] = read_documents(text, "f", KYAML)
    return document


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, text) for text in ("on", "Off", "y", "N", "yes", "1:30", "2024-02-30", "2024-01-02T03:04:05")),
        ("TRUE", True),
        ("~", None),
        ("0644", 420),
        ("0o644", 420),
        ("1_000", 1000),
        ("1e3", 1000),
        ("9007199254740993", 9007199254740992),
        ("2024-1-2", "2024-01-02T00:00:00Z"),
        ("'2024-01-02'", "2024-01-02"),
        ("!!timestamp '2024-01-02'", "2024-01-02T00:00:00Z"),
        ("2024-01-02t03:04:05.120+02:00", "2024-01-02T03:04:05.12+02:00"),
        ("2024-01-02T3:4:5+00:00", "2024-01-02T03:04:05Z"),
        ("2024-01-02 03:04:05", "2024-01-02T03:04:05Z"),
        ("2024-01-02 03:04:05Z", "2024-01-02 03:04:05Z"),
        ("[2024-01-02 03:04:05, 2024-01-02]", ["2024-01-02 03:04:05", "2024-01-02T00:00:00Z"]),
        ("{on: 1, y: , No: ~}", {"on": 1, "y": "", "No": None}),
        ("[&a on, *a]", ["on", "on"]),
        (">\n  a\n  a\n\n  a", "a a\na\n"),
        (">\n  a\n    b", "a\n\n  b\n"),
        (">+\n  a\n\n", "a\n\n\n"),
        (">2\n    b\n  a\n  a", "  b\na a\n"),
        ("|\n  a\n    b", "a\n  b\n"),
    ],
)
def test_value(written, value):
    found = read(f"key: {written}").value["key"]
    assert (found, type(found)) == (value, type(value))


def test_a_merge_keeps_earlier_keys_and_their_lines():
    document = read("base: &base\n  y: 1\n  n: 1\nmap:\n  y: 2\n  <<: *base\n")
    assert document.value["map"] == {"y": 2, "n": 1}
    assert [document.line_of(("map", key)) for key in "yn"] == [5, 3]


def test_words_that_kubectl_takes_for_one_key_are_not_duplicates():
    assert read("y: 1\non: 2\nyes: 3\n").duplicate_keys == []


def test_an_edit_leaves_the_other_words_as_they_are():
    editor = EditableText(b"y: &a on # why\non: off\nday: 2024-01-02\n", KYAML)
    editor.replace(0, ("y",), "auto")
    assert editor.text == "y: &a auto # why\non: off\nday: 2024-01-02\n"
