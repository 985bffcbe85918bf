"""Seeded runs of the fuzzer's targets, and of the YAML reader against the real kubectl."""

import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fuzz.targets import TARGETS
from kubedrift.fields.matching import Pool
from kubedrift.fields.values import contains
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_one


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=200)
@given(data=st.data())
def test_a_target_holds_for_its_samples_with_parts_replaced(name, data):
    check, samples, words = TARGETS[name]
    text = data.draw(st.sampled_from(samples))
    for _ in range(data.draw(st.integers(0, 4))):
        start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 6))
        text = text[:start] + data.draw(st.sampled_from(words) | st.text(max_size=3)) + text[start + length :]
    check(text.encode())


PIECES = [*"0189_.+-eExXoObB:~aFyYnN", "0x", "0o", "0b", "00", "inf", "nan", "null", "true", "Off", "e+", "e-", "e308"]
PIECES += ["9223372036854775807", "18446744073709551615", "123456789", "2024-01-01", "T10:00:00Z", "٣"]
WORDS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
STYLES = ["- {}", "- {}: x", "- '{}'", "- !!str {}", "- [{}]", "- &a {}\n- *a"]


def is_read(item):
    try:
        read_one(item, "f")
    except ReadError:
        return False
    return True


def test_drawn_scalars_agree_with_the_real_kubectl(kubectl):
    """They are gathered first, since one run of kubectl costs as much as a thousand draws."""
    drawn = set()

    @settings(max_examples=600, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(WORDS)
    def gather(word):
        drawn.add(word)

    gather()
    # kubectl refuses a key that only an unsigned integer can hold, and reads a colon in brackets in its own way.
    items = [
        style.format(word) + "\n"
        for word in sorted(drawn)
        for style in STYLES
        if not (("x" in style and len(word) > 18) or ("[" in style and ":" in word))
    ]
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nv:\n" + "".join(filter(is_read, items))
    theirs = json.loads(kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", stdin=text))["v"]
    assert len(theirs) > 2000
    assert list(map(repr, read_one(text, "f").value["v"])) == list(map(repr, theirs))


ITEMS = st.recursive(
    st.sampled_from([None, 1, True, "a", "b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(st.lists(ITEMS, max_size=6), st.lists(ITEMS, max_size=4))
def test_the_index_of_a_list_finds_what_a_search_would(items, parts):
    pool, left = Pool(items), list(range(len(items)))
    for part in [*parts, *items]:
        found = next((index for index in left if contains(items[index], part)), None)
        left = [index for index in left if index != found]
        assert (pool.take_containing(part), pool.left) == (found, left)
