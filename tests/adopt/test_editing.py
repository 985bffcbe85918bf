"""The text editor: what it writes reads back, and what it does not touch stays."""

import copy
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubedrift.adopt.editor.editing import EditableText
from kubedrift.adopt.editor.splicing import NotEditable
from kubedrift.yamlio.reader import read_documents, read_one
from kubedrift.yamlio.writer import dump


def edited(data, value, document=0):
    editor = EditableText(data)
    editor.replace(document, (), value)
    return editor.data


# Each pair is a file before and after. The editor is given only the second one's value.
EDITS = {
    "a comment and the quotes stay": ("a:   'x'  # why\nb: 0x10\n", "a:   'y'  # why\nb: 0x10\n"),
    "text that needs quotes": ("a: x\n", 'a: "yes"\n'),
    "wide characters before": ("é: 日本😀\nb: 1\n", "é: 日本😀\nb: 2\n"),
    "the file's indentation": ("a:\n    b:\n        - 1\n", "a:\n    b:\n        - 1\nc:\n    d:\n        - e: 1\n"),
    "wide dashes": ("a:\n-   b: 1\n", "a:\n-   b: 1\n-   b: 2\n    c: 3\n"),
    "sorted keys stay sorted": ("a: 1\nc: 1\nd: 1\n", "a: 1\nb: 1\nc: 1\nd: 1\n"),
    "quotes as the neighbours": ('a:\n  - "x"\n', 'a:\n  - "x"\n  - "z"\n'),
    "a flow item as its neighbours": ("a:\n- { name: x, v: k }\n", "a:\n- { name: x, v: k }\n- { name: z, v: m }\n"),
    "the key on the dash's line": ("a:\n  - b: 1\n    c: 2 # two\n", "a:\n  - c: 2 # two\n"),
    "a comment outlives its entry": ("a: 1\n\n# about b\nb: 2\nc: 3\n", "a: 1\n\n# about b\nc: 3\n"),
    "comments move with their items": ("a:\n# x\n- x # 1\n\n# z\n- z\n", "a:\n# z\n- z\n\n# x\n- x # 1\n"),
    "an item goes before the next one's comment": ("a:\n- x\n# z\n- z\n", "a:\n- x\n- m\n# z\n- z\n"),
    "repeated list keys": ("a:\n- {name: x, v: 1} # 1\n- {name: x, v: 2} # 2\n", "a:\n- {name: x, v: 2} # 2\n"),
    "a repeated map key": ("a: 1\na: 2\n", "a: 1\na: 3\n"),
    "an empty map": ("a: {} # none\nb: 1\n", "a: # none\n  c: 1\nb: 1\n"),
    "an empty list": ("a: []\n", "a:\n- x\n"),
    "a null": ("a: # none\nb: ~\n", "a: 1 # none\nb:\n  c: 1\n"),
    "emptied": ("a: # some\n  - x\nb: 1\n", "a: [] # some\nb: 1\n"),
    "flow": ("a: {b: 1, c: [x, z], d: 3}\n", 'a: {c: [x, "m,n", z], d: 3}\n'),
    "flow on many lines": ("a: [\n  x, # 1\n  z # 2\n]\n", "a: [\n  x, # 1\n  z, # 2\n  m\n]\n"),
    "a trailing comma": ("a: [\n  x,\n  z,\n]\n", "a: [\n  x,\n]\n"),
    "a block scalar": ("a: | # conf\n      x\n      z\n\nb: 1\n", "a: | # conf\n      x\n      m\n\nb: 1\n"),
    "a new block scalar": ("a: x\n", "a: |\n  x\n  z\n"),
    "a folded scalar": ("a: >-\n  x\n  z\n", "a: >-\n  m\n"),
    "after a block scalar": ("a: |\n  x\n\n# end\n", "a: |\n  x\nb: 1\n\n# end\n"),
    "a comment that a block scalar would swallow": ("a: x\n    # c\n", 'a: "x\\nz"\n    # c\n'),
    "beside a merge": ("a: &x {b: 1}\nc:\n  <<: *x\n  d: 1\n", "a: &x {b: 1}\nc:\n  <<: *x\n  d: 2\n"),
    "an anchor that nothing uses": ("a: &x 1\n", "a: &x 2\n"),
    "JSON": ('{\n\t"a": [\n\t\t1\n\t]\n}\n', '{\n\t"a": [\n\t\t1\n\t],\n\t"b": {\n\t\t"c": "é"\n\t}\n}\n'),
    "compact JSON": ('{"a":"\\ud83d\\ude00","b":[1]}\n', '{"a":"\\ud83d\\ude00","b":[1,{"c":2}]}\n'),
}
FORMS = {
    "utf-8": lambda text: text.encode(),
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "bom and no final break": lambda text: ("\ufeff---\n" + text[:-1]).encode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(("before", "after"), EDITS.values(), ids=EDITS)
def test_edit(before, after, form):
    [wanted] = read_documents(after, "")
    assert edited(form(before), wanted.value) == form(after)


def test_other_documents_and_mixed_line_ends_stay():
    data = b'# top\r\n---\n---\r\na: 1\n--- # two\n{"b": 1} {"b": 2}\n---\nc: 1\r\n'
    assert edited(data, {"b": 3}, document=2) == data.replace(b'"b": 2', b'"b": 3')


@pytest.mark.parametrize(
    "change", [{"a": {"b": 2}}, {"c": {"b": 2}}, {"d": {"b": 2}}, {"d": {"e": 1}}, {"a": 1}, {"f": 2}, {"g": 2}]
)
def test_shared_values_are_refused(change):
    data = b"a: &x {b: 1}\nc: *x\nd:\n  <<: *x\nf: &y 1\ng: *y\n"
    editor = EditableText(data)
    with pytest.raises(NotEditable, match="anchor"):
        editor.replace(0, (), read_one(data, "").value | change)
    assert editor.data == data


TEXTS = st.text("ab1 :#-,[{'\"\\\n\té|>?&*", max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["name", "b", "c", "d e"]), inner),
    max_leaves=12,
)
WRITERS = st.sampled_from(
    [
        dump,
        lambda value: yaml.safe_dump(value, indent=4, width=20),
        lambda value: yaml.safe_dump(value, default_flow_style=None, width=20, allow_unicode=True),
        lambda value: yaml.safe_dump(value, default_flow_style=True),
        lambda value: json.dumps(value, indent=2) + "\n",
        lambda value: json.dumps(value, separators=(",", ":")) + "\n",
    ]
)


def mutated(draw, value):
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 4)) == 4:
        return draw(VALUES)
    value = copy.copy(value)
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    match draw(st.sampled_from(["descend", "delete", "insert", "shuffle"])):
        case "delete":
            del value[place]
        case "insert" if isinstance(value, list):
            value.insert(place, draw(VALUES))
        case "insert":
            value[draw(TEXTS)] = draw(VALUES)
        case "shuffle" if isinstance(value, list):
            return draw(st.permutations(value))
        case _:
            value[place] = mutated(draw, value[place])
    return value


@settings(max_examples=400)
@given(VALUES, WRITERS, st.sampled_from(["\n", "\r\n"]), st.data())
def test_any_edit_reads_back_and_leaves_the_rest(value, write, newline, data):
    text = f"other: 1 # first\n---\n{write({'a': 'before', 'm': value, 'z': 'after'})}# last\n".replace("\n", newline)
    new = {"a": "before", "m": mutated(data.draw, mutated(data.draw, value)), "z": "after"}
    result = edited(text.encode(), new, document=1).decode()
    assert [json.dumps(document.value, sort_keys=True) for document in read_documents(result, "")] == [
        '{"other": 1}',
        json.dumps(new, sort_keys=True),
    ]
    assert result.startswith(text[: text.index("before")])
    assert result.endswith(text[text.rindex("after") :])
    assert result.count("\n") == result.count(newline)


def test_a_new_key_leaves_the_first_line_of_a_sorted_item():
    before = "containers:\n- image: api:1\n  name: api\n  workingDir: /srv\n"
    text = EditableText(before.encode())
    text.replace(0, ("containers", 0), {"image": "api:1", "name": "api", "workingDir": "/srv", "command": ["sleep"]})
    assert text.text.startswith("containers:\n- image: api:1\n  command:")
    assert set(before.splitlines()) < set(text.text.splitlines())
