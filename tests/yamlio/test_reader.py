import base64
import json
import traceback
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from kubedrift.objects import Source
from kubedrift.yamlio.document import Document, ReadError
from kubedrift.yamlio.reader import read_documents, read_one

ROWS = [json.loads(line) for line in Path(__file__).with_name("kubectl-yaml.jsonl").read_bytes().splitlines()]
KUBECTL_LOSES_DATA = {"dots+doc": "silently drop", "latin1": "not valid UTF-8"}
VALID_BUT_KUBECTL_REJECTS = {'"a\\/b"': ["a/b"], "[a:b, http://x?y]": [["a:b", "http://x?y"]]}


@pytest.fixture(params=[True, False], ids=["libyaml", "pure"])
def _either_parser(request, monkeypatch):
    monkeypatch.setattr(yaml, "__with_libyaml__", request.param and yaml.__with_libyaml__)


def outcomes(text):
    return [(found.source.line, getattr(found, "value", "error")) for found in read_documents(text, "f")]


def error_of(text):
    with pytest.raises(ReadError) as caught:
        read_one(text, "f")
    return caught.value


@pytest.mark.parametrize("row", ROWS, ids=[row["name"] for row in ROWS])
def test_values_agree_with_kubectl(row):
    found = list(read_documents(row["text"].encode() if "text" in row else base64.b64decode(row["base64"]), "f"))
    reasons = [error.reason for error in found if isinstance(error, ReadError)]
    expected = VALID_BUT_KUBECTL_REJECTS.get(row["name"], row.get("v"))
    if row["name"] in KUBECTL_LOSES_DATA:
        assert KUBECTL_LOSES_DATA[row["name"]] in reasons[0]
    elif expected is None:
        assert reasons
    else:  # As JSON, so that 1, 1.0 and True differ.
        assert json.dumps([each.value["v"] for each in found], sort_keys=True) == json.dumps(expected, sort_keys=True)


def test_scalars_and_keys_agree_with_the_real_kubectl(kubectl):
    pieces = ["", "0", "1", "8", "_", ".", "-", "+", "e2", "e-5", "0x", "0b", "0o", "1234567", "9223372036854775807"]
    words = sorted({a + b + c for a in pieces for b in pieces for c in pieces} - {"", "-"})
    items = [f"- {word}\n" for word in words] + [f"- {word}: x\n" for word in words if len(word) < 19]
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nv:\n" + "".join(items)
    theirs = json.loads(kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", stdin=text))["v"]
    assert list(map(repr, read_one(text, "f").value["v"])) == list(map(repr, theirs))


@pytest.mark.usefixtures("_either_parser")
def test_a_broken_document_hides_no_other():
    text = b"---\na: 1\n---\nb: [\n--- # note\n# only a comment\n---\nc: \xe9\n---\n\n# head\nd: 'n'\n---\nnull\n---"
    assert outcomes(text) == [(2, {"a": 1}), (4, "error"), (8, "error"), (12, {"d": "n"})]


def test_a_broken_json_value_hides_no_other():
    assert outcomes('{"a": 1}\n{\n "b": ]\n}\n{"c": 3}\n') == [(1, {"a": 1}), (3, "error"), (5, {"c": 3})]


@pytest.mark.parametrize("text", ["{a: 1}", '{"a": 1} # note', '{"a": 1,}', '\n\t{"a":\t1.0}'])
def test_braces_are_json_or_else_yaml(text):
    assert repr(read_one(text, "f").value) == "{'a': 1}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_encodings_and_line_ends_change_nothing(encoding, line_end):
    data = "---\na: é\n---\nb: |\n  x\n  y".replace("\n", line_end).encode(encoding)
    assert outcomes(data) == [(2, {"a": "é"}), (4, {"b": "x\ny\n"})]


@pytest.mark.usefixtures("_either_parser")
def test_lines_of_yaml():
    text = "x: 1\n---\n# head\nbase: &b\n  k: 1\nlist:\n- a\n- name: b\n  80: c\nmerged:\n  <<: [*b]\n  own: 2\n"
    document = list(read_documents(text, "f"))[1]
    paths = [
        (),
        ("list",),
        ("list", 1),
        ("list", 1, "80"),
        ("list", 7, "x"),
        ("merged", "k"),
        ("merged", "own"),
        ("z",),
    ]
    assert [document.line_of(path) for path in paths] == [4, 6, 8, 9, 6, 5, 12, 4]


def test_lines_and_duplicates_of_json():
    document = list(read_documents('{}\n{\n "a": [\n  "]",\n  {"b\\"": 1}\n ],\n "c": 1,\n "c": 2\n}', "f"))[1]
    assert [document.line_of(path) for path in [("a",), ("a", 0), ("a", 1, 'b"'), ("c",)]] == [3, 4, 5, 8]
    assert (document.value["c"], document.duplicate_keys) == (2, [("c", 8)])


def test_overriding_a_merged_key_is_no_duplicate():
    [document] = read_documents("a: &a {k: 1}\nb:\n  <<: *a\n  k: 2\n  k: 3\n", "f")
    assert (document.value["b"], document.duplicate_keys) == ({"k": 3}, [("k", 5)])


def test_aliases_share_nothing():
    value = read_one("a: &a {k: [1]}\nb: *a\nc: {<<: *a}\n", "f").value
    value["a"]["k"].append(2)
    assert value["b"] == value["c"] == {"k": [1]}


def test_read_one_wants_one_document_and_distinct_keys():
    assert read_one(b"# nothing\n", "f").value is None
    assert error_of("a: 1\n---\nb: 1\n").source == Source("f", 3)
    assert str(error_of("a: 1\na: 2\n")).startswith("f:2: duplicate key")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: {{ .Values.b }}\n", 2, "unrendered template"),
        ("{{- if .Values.on }}\na: 1\n{{- end }}\n", 1, "unrendered template"),
        ("a:\n\tb: 1\n", 2, "not tabs"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "end of stream"),
        ("a: é\nb: \x07\n", 2, "control character"),
        ("a: 1\n".encode("utf-16-le"), 1, "UTF-16 without"),
        ("a: 1\nb".encode("utf-16")[:-1], 2, "not valid UTF-16"),
        ("  a: 1\nb: 2\n", 2, "silently drop"),
        ("a: 1\n-----BEGIN KEY-----\n", 2, "separator"),
        ("a: &a [*a]\n", 1, "contains it"),
        ("a: {<<: 1}\n", 1, "merge key"),
        ('{"a": 1,\n"b": ', 2, "invalid JSON"),
    ],
)
def test_errors_name_the_line_and_the_cause(text, line, cause):
    error = error_of(text)
    assert (error.source.line, cause in error.reason) == (line, True), error


@pytest.mark.usefixtures("_either_parser")
@pytest.mark.parametrize(
    "value", ["*Qq", "!Qq!x y", "!!int Qq", "!!binary Qq", '"\\Qq"', "Qq: x", "'Qq", "|Qq", "[Qq", "&Qq [*Qq]", "@Qq"]
)
def test_errors_quote_nothing(value):
    error = error_of(f"password: {value}\n")
    assert "Q" not in "".join(traceback.format_exception(error))


@given(
    st.lists(
        st.sampled_from([*"{}[]:,-?#|>'\"\\\n\t a1", "\n---\n", "...", "&a ", "*a", "<<: ", "!!int ", '"k":', ": "])
    )
)
def test_any_text_gives_documents_or_errors(pieces):
    for found in read_documents("".join(pieces), "f"):
        assert found.source.line >= 1
        assert not isinstance(found, Document) or found.line_of(("a", 0)) >= 1
