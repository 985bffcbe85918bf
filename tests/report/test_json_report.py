import json

import pytest

from kubedrift.report.json_report import render_json, to_document
from kubedrift.results import Change
from tests.report.plans import EARLIER, SHOP, plan, result


@pytest.mark.parametrize("of", [SHOP, plan(), plan(result("error", error="no", source=None), notes=("é",))])
def test_the_text_is_the_document(of):
    assert json.loads(render_json(of, show_kept=True)) == to_document(of, show_kept=True)


def test_contract():
    document = to_document(SHOP, show_kept=False)
    assert document["schemaVersion"] == 1
    assert [item["status"] for item in document["objects"]] == ["changed", "changed", "create", "unchanged"]
    assert document["objects"][3]["changes"] == []
    assert document["objects"][0]["changes"][1] == {
        "op": "remove",
        "path": "spec.template.spec.containers[name=api].command",
        "live": ["sleep", "1800"],
        "cause": "drift",
        "manager": "kubectl-patch",
        "time": EARLIER,
        "source": {"file": "deploy/api.yaml", "line": 17},
        "heldBy": None,
        "immutable": False,
        "masked": False,
    }


def test_a_null_value_differs_from_an_absent_one():
    changes = tuple(Change(op=op, path="a") for op in ("add", "remove", "replace"))
    written = to_document(plan(result(changes=changes)), show_kept=False)["objects"][0]["changes"]
    assert [change.keys() & {"live", "desired"} for change in written] == [{"desired"}, {"live"}, {"live", "desired"}]


@pytest.mark.parametrize(("asked", "reasons"), [(False, ["unknown-manager"]), (True, ["lifecycle", "unknown-manager"])])
def test_kept(asked, reasons):
    assert [kept["reason"] for kept in to_document(SHOP, show_kept=asked)["objects"][0]["kept"]] == reasons
