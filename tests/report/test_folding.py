"""The order of a report, what it folds, and what it never folds."""

import re
from argparse import Namespace
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubedrift.cli.output import FORMATS
from kubedrift.fields.paths import Key, format_path
from kubedrift.report.fleet.text import FleetText
from kubedrift.report.markdown import render_markdown
from kubedrift.report.paths import parse_path
from kubedrift.report.summary import render_summary
from kubedrift.results import Change, ObjectResult
from tests.fleet.fleets import fleet, hand_edit
from tests.report.plans import EARLIER, plan, result

LABEL = Change(op="replace", path="metadata.labels.chart", live="shop-1", desired="shop-2", cause="manifest")
IMAGE = replace(LABEL, path="spec.template.spec.containers[name=app].image", live="app:1", desired="app:2")
HELD = Change(
    op="remove", path="spec.privileged", live=True, manager="script", held_by="script", suggested_class="person"
)
DELETION = Change(
    op="remove", path="metadata.deletionTimestamp", live=EARLIER, cause="drift", held_by="a pending deletion"
)
FOR_PEOPLE = ["text", "markdown", "github", "html", "fleet"]


def render(form, found, **flags):
    if form == "fleet":
        return FleetText(fleet(a=found, b=found)).report(colour=False, show_kept=False, width=120)
    return FORMATS[form](found, Namespace(show_kept=False, **flags))


def many(*changes, count=40, **fields):
    return [result(name=f"part-{number}-x", changes=changes, **fields) for number in range(count)]


def first_mentions(pattern, report):
    return list(dict.fromkeys(re.findall(pattern, report)))


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_the_gravest_comes_first(form):
    found = plan(
        result(name="is-plain", changes=(LABEL,)),
        result(name="is-restarted", changes=(IMAGE,), restarts_pods=True),
        result(name="is-edited", changes=(hand_edit("fast"),)),
        result(name="is-recreated", changes=(LABEL,), needs_recreate=True),
        result("prune", name="is-pruned"),
    )
    assert first_mentions(r"shop/is-(\w+)", render(form, found)) == [
        "pruned",
        "recreated",
        "edited",
        "restarted",
        "plain",
    ]


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
def test_a_shared_change_is_shown_once_unless_all_is_asked_for(form):
    found = plan(*many(LABEL), result(name="other", changes=(replace(LABEL, desired="shop-3"),)))
    folded, full = render(form, found), render(form, found, full=True)
    assert (folded.count("shop-2"), folded.count("shop-3"), full.count("shop-2")) == (1, 1, 40)
    assert "40 objects share 1 change" in folded


def test_values_that_python_takes_for_equal_are_not_shared():
    found = plan(*(result(changes=(replace(LABEL, desired=value),)) for value in (1, True, "1")))
    assert "share" not in render("text", found)


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
@pytest.mark.parametrize(
    "change",
    [hand_edit("fast"), HELD, *(replace(LABEL, path="data.a", **{mark: "x"}) for mark in ("masked", "immutable"))],
)
def test_some_changes_stay_with_their_object(form, change):
    report = render(form, plan(*many(change, LABEL))).partition("#### Notes")[0]
    assert (report.count(change.path), report.count(LABEL.path)) == (40, 1)


def test_a_shared_entry_names_every_object_that_restarts_or_may_have_been_edited():
    def named(*items):
        return len(set(re.findall(r"part-\d+-x", render("text", plan(*items)))))

    assert named(*many(IMAGE, restarts_pods=True)) == named(*many(replace(LABEL, cause="unknown"))) == 40
    assert f"and {40 - named(*many(LABEL))} more" in render("text", plan(*many(LABEL)))


def test_only_the_shared_change_that_restarts_pods_says_so():
    titles = re.findall(
        r"^~ (\d.*)", render("text", plan(*many(LABEL), *many(LABEL, IMAGE, count=3, restarts_pods=True))), re.M
    )
    assert [" ".join(title.split()) for title in titles] == [
        "3 objects share 1 change restarts pods",
        "43 objects share 1 change",
    ]


def test_new_objects_content_is_shown_on_request():
    found = plan(result("create", desired={"data": {"mode": "safe\x1b"}}))
    assert "mode" not in render("text", found)
    assert 'mode: "safe\\u001B"' in render("text", found, full=True)


def without_fields(desired_container, *more, path="containers[name=app]"):
    """The rows for a container that loses both fields of its probe."""
    live, desired = (
        {"containers": [{"name": "app", **container}]} for container in ({"probe": {"a": 1, "b": 2}}, desired_container)
    )
    changes = [Change(op="remove", path=f"{path}.probe.{name}", live=1) for name in "ab"]
    report = render("text", plan(result(live=live, desired=desired, changes=(*changes, *more))))
    return [line.split()[1].removeprefix(path) for line in report.splitlines()[1:] if line.startswith("    -")]


def test_a_map_is_one_row_only_if_it_is_gone():
    assert without_fields({}) == without_fields({}, path="containers[0]") == [".probe"]
    assert without_fields({"probe": {}}) == [".probe.a", ".probe.b"]
    assert without_fields({}, Change(op="add", path="containers[0]"), path="containers[0]") == [".probe.a", ".probe.b"]


def test_a_hand_edit_inside_a_removed_map_keeps_its_own_row():
    edit = Change(op="remove", path="containers[name=app].probe.c", live=1, cause="drift", manager="k9s")
    assert without_fields({}, edit) == [".probe.c", ".probe"]


names = st.text('a.[]"\\=, é\n', max_size=5)


@given(st.lists(names | st.integers(0, 20) | names.map(lambda name: Key((("name", name), ("port", "80")))), max_size=4))
def test_a_written_path_is_read_back(steps):
    assert parse_path(format_path(tuple(steps))) == tuple(steps)


def test_an_unknown_managers_change_is_never_reassuring():
    found = plan(result(changes=(HELD,)))
    comment, page = render("markdown", found), render("html", found)
    assert "### kubedrift: 1 object differs, 1 changed by an unknown manager" in comment
    assert "| **leaves an unknown manager's change** |" in comment
    assert "<details open>" in comment
    assert '<h1 class="changed">1 object differs; 1 changed by an unknown manager</h1>' in page
    assert render("github", found).startswith("::warning ")
    assert "changed by an unknown manager" in render("text", found, stat=True)
    assert "✎" in render("fleet", found)
    assert not any("held by a controller" in render(form, found) for form in FOR_PEOPLE)
    for report in (comment, page, render_summary(found, colour=False)):
        assert "ConfigMap shop/flags: spec.privileged" in report
        assert "add to .kubedrift.yaml:  managers: {script: person}" in report


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_a_pending_deletion_is_not_worded_as_an_edit_to_overwrite(form):
    report = render(form, plan(result(changes=(DELETION,))))
    assert "deletion requested" in report
    assert not re.search("held by|overwrites|updates in place", report)


def test_a_cut_comment_keeps_the_hand_edit_of_a_later_source():
    crowd = [result("create", name=f"n{number}", source_name="first") for number in range(3000)]
    found = plan(result("prune", source_name="first"), *crowd, result(changes=(hand_edit("fast"),), source_name="last"))
    comment = render_markdown(found, show_kept=False)
    assert all(text in comment for text in ("Cut to fit", "#### `last`", "fast → safe"))


@pytest.mark.parametrize("form", [*FOR_PEOPLE, "unified"])
def test_objects_are_grouped_by_source_unless_there_is_only_one(form):
    def changed(name, source, change=LABEL):
        return result(name=name, source_name=source, changes=(change,), live={"a": 1}, desired={"a": 2})

    items = [changed("o1", "from-a"), changed("o2", "from-b", hand_edit("fast")), changed("o3", "from-a", IMAGE)]
    assert first_mentions(r"from-\w|\bo\d\b", render(form, plan(*items))) == ["from-b", "o2", "from-a", "o1", "o3"]
    assert "from-a" not in render(form, plan(items[0], items[2]))


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_sources_that_failed_are_named(form):
    failed = [ObjectResult(status="error", source_name=name, error="no such chart") for name in ("from-a", "from-b")]
    found = plan(result("unchanged", source_name="from-c"), *failed)
    for report in (render(form, found), render_summary(found, colour=False)):
        # The page's source filter names every source.
        assert first_mentions(r"from-\w", report.partition('<div id="results">')[0]) == ["from-a", "from-b"]
        assert "could not be checked" in report
