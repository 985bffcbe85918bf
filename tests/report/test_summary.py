import pytest
import yaml

from kubedrift.objects import Source
from kubedrift.report.summary import render_summary
from kubedrift.results import Change, Kept, ObjectResult
from tests.report.plans import SHOP, plan, result


def lines(of):
    return render_summary(of, colour=False).splitlines()


def test_unknown_managers_and_the_count():
    assert lines(SHOP) == [
        "note: kept 1 field of the unknown manager cost-agent; --strict reports such fields as changes",
        "    Deployment shop/api: metadata.labels.cost",
        "  it looks like a controller; if that is right, add to .kubedrift.yaml:  managers: {cost-agent: controller}",
        "4 objects: 2 changed (1 drifted), 1 to create, 1 in sync",
    ]


@pytest.mark.parametrize("manager", ["My Tool", "a: b", "true", "1.0", "x,y", "tool/v1.2", "\x1b"])
def test_the_suggested_line_is_yaml_that_names_the_manager(manager):
    kept = Kept(path="a", reason="unknown-manager", manager=manager)
    suggestion = lines(plan(result("unchanged", kept=(kept,))))[2].partition(".kubedrift.yaml:")[2]
    assert yaml.safe_load(suggestion) == {"managers": {manager: "controller"}}


def test_errors_name_their_place_once():
    unreadable = ObjectResult(status="error", source=Source("a.yaml", 3), error="a.yaml:3: not YAML")
    assert lines(plan(result("error", error="forbidden"), unreadable)) == [
        "error: deploy/flags.yaml:1: ConfigMap shop/flags: forbidden",
        "error: a.yaml:3: not YAML",
        "2 objects: 2 could not be checked",
    ]


def test_identical_errors_fold():
    summary = lines(plan(*(result("error", name=f"n{number}", error="forbidden") for number in range(40))))
    assert summary[:2] == ["error: 40 objects: forbidden", "    deploy/n0.yaml:1: ConfigMap shop/n0"]
    assert summary[6:-1] == ["    and 35 more (-o json lists all)"]


def test_notes_and_unverified_objects():
    assert lines(plan(result("unchanged", verified=False, notes=("unknown field",)), notes=("no dry run",))) == [
        "note: no dry run",
        "note: deploy/flags.yaml:1: ConfigMap shop/flags: unknown field",
        "1 object: 1 in sync; 1 unverified",
    ]


def test_a_manager_with_mixed_evidence_gets_one_piece_of_advice():
    held = Change(op="remove", path="data.a", manager="acme", held_by="acme", suggested_class="person")
    kept = Kept(path="metadata.labels.b", reason="unknown-manager", manager="acme")
    advice = [line for line in lines(plan(result("changed", changes=(held,), kept=(kept,)))) if "managers:" in line]
    assert len(advice) == 2
    assert advice[0] == advice[1]
    assert advice[0].endswith("managers: {acme: controller}, or person")
