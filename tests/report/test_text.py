import base64
import random
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from kubedrift.objects import Source
from kubedrift.report.github import render_annotations
from kubedrift.report.summary import render_summary
from kubedrift.report.text import render_text
from kubedrift.results import Change, Kept
from tests.report.plans import NOW, SHOP, plan, result


def text(of, *, colour=False, show_kept=False, width=100):
    return render_text(of, colour=colour, show_kept=show_kept, width=width, now=NOW)


def shown(live=None, desired=None, op="replace", width=100, **fields):
    """The lines of one change, without their margins."""
    change = Change(op=op, path="data.k", live=live, desired=desired, **fields)
    return [
        line.lstrip().removeprefix("│ ") for line in text(plan(result(changes=(change,))), width=width).splitlines()
    ][1:]


def test_layout():
    assert text(SHOP).splitlines() == [
        "! StatefulSet shop/db    deploy/db.yaml:1      needs recreating",
        "    ~ spec.serviceName   db → db-headless   immutable",
        "~ Deployment shop/api    deploy/api.yaml:1     restarts pods",
        "    edited in the cluster",
        '    - containers[name=api].command   ["sleep", "1800"]    kubectl-patch, 2 h ago',
        "    changed in the manifest",
        "    ~ metadata.labels.team           platform → product",
        "    cause unknown",
        "    ~ spec.replicas                  7 → 2                held by keda",
        "+ ConfigMap shop/flags   deploy/flags.yaml:1",
    ]


@pytest.mark.parametrize("detail", ["stat", "folded", "full"])
@pytest.mark.parametrize("width", [40, 60, 80])
@pytest.mark.parametrize("length", [5, 30, 50, 120])
def test_headers_fit_the_width_and_lose_no_name_or_mark(detail, width, length):
    source = Source("charts/" * 20 + "db.yaml", 12)
    marks = {"needs_recreate": True, "restarts_pods": True, "verified": False}
    items = [result(name="n" * length, source=source, source_name=name * 90, **marks) for name in "ab"]
    report = render_text(plan(*items), colour=False, show_kept=False, width=width, detail=detail)
    assert max(map(len, report.splitlines())) <= width
    assert all(report.count(mark) == 2 for mark in ("needs recreating", "restarts pods", "unverified"))
    assert "".join(report.split()).count("n" * length) == 2
    assert report.count("/db.yaml:12") == (0 if detail == "stat" else 2)


def test_stat_has_one_line_for_each_object():
    assert render_text(SHOP, colour=False, show_kept=False, width=100, detail="stat").splitlines() == [
        "! StatefulSet shop/db    ~1      needs recreating",
        "~ Deployment shop/api    -1 ~2   edited in the cluster   restarts pods",
        "+ ConfigMap shop/flags",
    ]


def test_colour_adds_nothing_else():
    coloured = text(SHOP, colour=True)
    assert coloured != text(SHOP) == re.sub(r"\x1b\[\d+m", "", coloured)


def test_clean_is_empty_unless_kept_fields_are_asked_for():
    clean = plan(result("unchanged", kept=(Kept(path="spec.replicas", reason="controller", manager="keda"),)))
    assert text(clean) == ""
    assert "= spec.replicas   set by a controller   keda" in text(clean, show_kept=True)


def test_a_failure_does_not_read_as_clean():
    assert text(plan(result("error", error="forbidden"))) == "? 1 object could not be checked\n"


def test_a_custom_resource_keeps_its_paths_and_gets_its_group_where_kinds_clash():
    changes = (Change(op="add", path="spec.template.spec.paused", desired=True),)
    kinds = [result(kind="Job", api_version=group, changes=changes) for group in ("batch/v1", "example.com/v1")]
    assert [line.split()[1] for line in text(plan(*kinds)).splitlines()] == [
        "Job.batch",
        "paused",
        "Job.example.com",
        "spec.template.spec.paused",
    ]


@pytest.mark.parametrize(
    ("live", "desired", "expected"),
    [
        ("1", 1, '"1" → 1'),
        ("true", True, '"true" → true'),
        ("", None, '"" → null'),
        ("{}", {}, '"{}" → {}'),
        ("a", "a ", 'a → "a "'),
        ("a b", "a\u00a0b", r'"a b" → "a\u00a0b"'),
        ("\u00e9", "e\u0301", r'"\xe9" → "e\u0301"'),
        ("\t", "\\t", r'"\t" → "\\t"'),
        ("500m", "1Gi", "500m → 1Gi"),
    ],
)
def test_small_differences_are_visible(live, desired, expected):
    assert shown(live, desired) == [f"~ data.k   {expected}"]


def test_a_long_text_shows_changed_lines_in_context():
    old = "".join(f"line {number}\n" for number in range(100_000))
    assert shown(old, old.replace("line 500\n", "other\n"))[1:] == [
        "… 498 unchanged lines",
        "  line 498",
        "  line 499",
        "- line 500",
        "+ other",
        "  line 501",
        "  line 502",
        "… 99497 unchanged lines",
    ]


def test_whitespace_between_lines_is_visible():
    assert shown("a\nb\n", "a\nb \n")[-2:] == ['- "b"', '+ "b "']
    assert shown("a\nb\n", "a\nb\r\n")[-1] == r'+ "b\r"'
    assert shown("a\nb\n", "a\nb")[1:] == ["\\ the final newline is removed"]


@pytest.mark.parametrize("around", ["", "first\n"])
def test_a_long_line_shows_each_part_that_differs(around):
    old = base64.b64encode(random.Random(0).randbytes(75_000)).decode()
    new = f"{old[:500]}<one>{old[500:90_000]}<two>{old[90_003:]}"
    lines = shown(around + old, around + new)
    assert [re.findall("<...>", line) for line in lines if line.startswith("+")] == [["<one>"], ["<two>"]]
    assert max(map(len, lines)) < 80


def test_a_large_value_is_yaml():
    item = {"image": "example/" + "x" * 40, "name": "sidecar", "args": ["1"]}
    assert shown(item, op="remove", width=60)[1:] == ["args:", '- "1"', f"image: {item['image']}", "name: sidecar"]
    assert shown(item, item | {"args": [1]}, width=60)[2:4] == ['- - "1"', "+ - 1"]


def test_placeholders_and_order():
    assert shown("(old value)", "(new value)", masked=True) == ["~ data.k   (old value) → (new value)"]
    assert shown(["a", "b"], ["b", "a"], op="reorder") == ['~ data.k   ["a", "b"] → ["b", "a"]   reordered']


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("2026-01-05T05:30:10Z", "just now"),
        ("2026-01-05T05:25:00Z", "5 min ago"),
        ("2025-12-26T05:00:00Z", "10 d ago"),
        ("2027-01-01T00:00:00Z", "2027-01-01T00:00:00Z"),
    ],
)
def test_age(time, expected):
    assert shown(1, 2, manager="k9s", time=time)[0].endswith(f"k9s, {expected}")


texts = st.text(st.sampled_from("ab1 \t\n\r\\t\u200b"), max_size=12)
values = st.recursive(
    texts | texts.map(("x" * 50).__add__) | st.integers(0, 2) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)


@given(values, values, st.sampled_from([40, 100]))
def test_a_difference_never_looks_the_same_both_ways(one, other, width):
    assume(one != other)
    assert shown(one, other, width=width) != shown(other, one, width=width)


def test_results_without_a_source_have_headings_that_say_what_they_are():
    named = [result("create", source_name=name) for name in "ab"]
    no_prune = result("error", kind="", name="", namespace=None, source=None, error="nothing is pruned")
    report = text(plan(*named, result("create", name="loose"), no_prune))
    assert "## Other objects\n+ ConfigMap shop/loose" in report
    assert report.endswith("## Errors of the whole run\n? a part of the run could not be checked\n")
    assert "title=ConfigMap shop/loose" in render_annotations(plan(*named, result("create", name="loose")), ".")


def test_kinds_that_cannot_be_listed_are_not_called_objects():
    refused = plan(*(result("error", kind, "", source=None, error="no permission") for kind in ("Role", "Lease")))
    assert text(refused) == "? 2 kinds could not be checked\n"
    assert "error: 2 kinds: no permission\n    Role in shop\n    Lease in shop\n" in render_summary(
        refused, colour=False
    )
