import re

import pytest

from kubedrift.errors import KubedriftError
from kubedrift.plan.fleet import choose_contexts
from kubedrift.report.fleet.matrix import rows_of, variants_of
from kubedrift.report.fleet.text import FleetText
from tests.fleet.fleets import fleet, hand_edit, large_fleet
from tests.report.plans import plan, result


def text_of(found, width=120):
    return FleetText(found).report(colour=False, show_kept=False, width=width)


def test_only_the_star_is_special_in_a_pattern():
    known = ["a,b", "arn:aws:eks:eu-west-1:1:cluster/shop", "lab[1]", "lab1"]
    assert choose_contexts(["*/shop, lab[1]*", "a,b", "lab*"], known) == [known[1], "lab[1]", "a,b", "lab1"]
    with pytest.raises(KubedriftError, match="matches no context"):
        choose_contexts(["lab?"], known)


def test_values_that_python_takes_for_equal_are_distinct_differences():
    (row,) = rows_of({name: plan(result(changes=(hand_edit(live),))) for name, live in {"a": 1, "b": True}.items()})
    assert [variant.contexts for variant in variants_of(row)] == [("a",), ("b",)]


def test_namesakes_keep_their_own_rows():
    one = plan(result(namespace="x"), result(namespace="y"), result("error", namespace="y", error="refused"))
    rows = rows_of({"a": one, "b": one})
    assert [(row.item.namespace, row.item.status, len(row.cells)) for row in rows] == [
        ("x", "changed", 2),
        ("y", "changed", 2),
        ("y", "error", 2),
    ]


def test_a_consequence_is_told_only_of_the_clusters_that_have_it():
    shared, own = hand_edit("fast"), hand_edit("x", path="spec.serviceName", immutable=True)
    found = fleet(a=plan(result(changes=(shared,))), b=plan(result(changes=(shared, own), needs_recreate=True)))
    _, only_b, both = text_of(found).split("== in ")
    assert ["needs recreating" in both, "needs recreating" in only_b] == [False, True]


def test_a_cluster_that_was_not_checked_is_never_implied():
    plans = {f"c{number}": plan(result("create")) for number in range(5)}
    text = text_of(fleet(**plans, spared=plan(result("unchanged")), down="cannot reach it"))
    assert "== in 5 checked clusters: all but spared\n" in text


def test_notes_are_said_once_with_their_clusters():
    unsure = plan(result("unchanged", verified=False, notes=("an unknown field",)), notes=("no dry run",))
    summary = FleetText(fleet(a=unsure, b=unsure, c=plan(result("unchanged")))).summary(colour=False)
    assert summary == (
        "note: a, b: no dry run\n"
        "in a, b:\n"
        "  note: deploy/flags.yaml:1: ConfigMap shop/flags: an unknown field\n"
        "3 clusters: 3 in sync; 1 unverified\n"
    )


def test_names_cannot_act_on_the_terminal():
    report = FleetText(fleet(**{"a\x1b[2J": plan(result("create", name="b\x1b[2J")), "c\x1b[2J": "down\x1b[2J"}))
    assert "\x1b" not in report.report(colour=False, show_kept=False, width=80) + report.summary(colour=False)


def test_thirty_clusters_and_a_thousand_objects_stay_readable():
    report = FleetText(large_fleet())
    for width, bands in ((120, 1), (80, 2)):
        text = report.report(colour=False, show_kept=False, width=width)
        matrix = text.partition("== in ")[0].splitlines()
        assert max(map(len, matrix)) <= width
        assert len(matrix) < 35 + 40 * bands
        assert len(re.findall(r"and 482 more alike( +~)+\n", text)) == bands
        assert [text.count("shop:1.4.2"), text.count("kubectl-edit"), text.count("in all 30 clusters")] == [1, 30, 1]
    assert FleetText(large_fleet(3, 100), "full").report(colour=False, show_kept=False, width=80).count(":1.4.2") == 50


def test_the_matrix_never_collapses_hand_edits():
    edited = plan(*(result(name=f"n{number}", changes=(hand_edit("fast"),)) for number in range(50)))
    assert len(re.findall(r"shop/n\d+ +✎ +✎\n", text_of(fleet(a=edited, b=edited)))) == 50
