"""Laws of paths, patterns, comparison and masking, over generated objects."""

import copy
import json
import re

from hypothesis import given
from hypothesis import strategies as st

from kubedrift.compare.changes import compare
from kubedrift.compare.ignore import IgnoreRule, is_ignored
from kubedrift.compare.secrets import mask_pair
from kubedrift.fields.paths import Key, Navigator, format_path
from kubedrift.fields.patterns import Pattern, PatternError, glob, trail_of
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same


def keyed(*keys, **properties):
    items = {"type": "object", "properties": properties}
    return {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys, "items": items}


FIELDS = {
    "env": keyed("name"),  # Its order matters.
    "ports": keyed("port", "protocol", protocol={"default": "TCP"}),
    "tags": {"type": "array", "x-kubernetes-list-type": "set"},
}
SCHEMA = Schema({"type": "object", "properties": FIELDS}, {})

names = st.sampled_from(["a", "b", "a.b/c", "", 'x"]', "é \n"])
scalars = st.none() | st.booleans() | st.integers(0, 2) | names
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3), max_leaves=6
)
ports = st.fixed_dictionaries({"port": st.integers(1, 3)}, optional={"protocol": st.just("UDP"), "value": scalars})
objects = st.fixed_dictionaries(
    {"apiVersion": st.just("example.com/v1"), "kind": st.just("Widget")},
    optional={
        "env": st.lists(st.fixed_dictionaries({"name": names}, optional={"value": values}), max_size=4),
        "ports": st.lists(ports, max_size=3, unique_by=lambda item: (item["port"], item.get("protocol"))),
        "tags": st.lists(names, max_size=3, unique=True),
        "free": values,
    },
)
keys = st.dictionaries(st.sampled_from(["name", "port"]), st.text(), min_size=1).map(lambda d: Key(tuple(d.items())))
paths = st.lists(st.text() | st.integers(0, 999) | keys, min_size=1, max_size=5).map(tuple)


def in_one_order(body):
    return body | {name: sorted(body[name], key=json.dumps) for name in ("ports", "tags") if name in body}


def places(value):
    for step in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, step
        yield from places(value[step])


@given(paths, paths)
def test_a_printed_path_matches_its_place_and_all_below(path, below):
    pattern = Pattern(format_path(path))
    assert pattern.covers(trail_of(path))
    assert pattern.covers(trail_of(path + below))
    assert not pattern.covers(trail_of(path[:-1]))


@given(paths, paths)
def test_two_stars_stand_for_any_steps(above, path):
    assert Pattern("**." + format_path(path)).covers(trail_of(above + path))


@given(names, names)
def test_a_printed_name_matches_no_other(one, other):
    assert Pattern(format_path((one,))).covers([other]) == (one == other)


@given(st.text('a*.[]="\\,0 ', max_size=12))
def test_any_text_is_a_pattern_or_a_clear_error(text):
    try:
        outcome = Pattern(text).text
    except PatternError as error:
        outcome = str(error)
    assert outcome == text or repr(text) in outcome


@given(st.text("ab*", max_size=6), st.text("ab", max_size=6))
def test_a_glob_agrees_with_a_regular_expression(text, name):
    assert glob(text)(name) == bool(re.fullmatch(text.replace("*", ".*"), name))


@given(objects)
def test_equal_objects_have_no_differences(body):
    assert compare(body, copy.deepcopy(body), SCHEMA).differences == []


@given(objects, st.booleans(), st.data())
def test_any_single_edit_is_found(live, remove, data):
    edited = copy.deepcopy(live)
    holder, step = data.draw(st.sampled_from(list(places(edited))))
    if remove:
        del holder[step]
    else:
        holder[step] = "edited"
    assert compare(live, edited, SCHEMA).differences
    assert compare(edited, live, SCHEMA).differences


@given(objects, objects)
def test_making_every_difference_gives_the_desired_object(live, desired):
    before = copy.deepcopy((live, desired))
    assert same(in_one_order(compare(live, desired, SCHEMA).merged), in_one_order(desired))
    assert (live, desired) == before


@given(objects, objects)
def test_leaving_every_difference_gives_the_live_object(live, desired):
    comparison = compare(live, desired, SCHEMA, lambda _: True)
    assert comparison.differences == []
    assert same(comparison.merged, live)


@given(objects, objects)
def test_a_reported_path_ignores_its_difference(live, desired):
    for difference in compare(live, desired, SCHEMA).differences:
        rule = IgnoreRule(path=Pattern(format_path(difference.path)))
        assert is_ignored(difference, [], [rule], Navigator(live, SCHEMA), encoded=False)


@given(objects, objects)
def test_a_rule_for_another_place_ignores_nothing(live, desired):
    rules = [IgnoreRule(path=Pattern(text)) for text in ("other", "**.other", "env[name=other]", "free[*].other")]
    for difference in compare(live, desired, SCHEMA).differences:
        assert not is_ignored(difference, [], rules, Navigator(live, SCHEMA), encoded=False)


@given(st.sampled_from(["data", "stringData", "unheard-of"]), st.sampled_from(["s3cret", ["s3cret"], {"k": "s3cret"}]))
def test_masking_hides_a_value_of_any_shape(field, value):
    body = {"kind": "Secret", field: value, "metadata": {"annotations": value}}
    for other in (body, {"kind": "Secret"}, {field: {"k": "x"}}):
        assert "s3cret" not in repr((mask_pair(body, other), mask_pair(other, body)))
