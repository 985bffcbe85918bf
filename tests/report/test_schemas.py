import json
import re
from pathlib import Path
from typing import get_args

import pytest
import yaml
from jsonschema import Draft202012Validator

from kubedrift.cli.schema import SCHEMAS
from kubedrift.config import load_config
from kubedrift.errors import KubedriftError
from kubedrift.report.json_report import to_document
from kubedrift.results import KeptReason
from tests.report.plans import SHOP

REPORT, CONFIG = (json.loads((SCHEMAS / f"{name}.schema.json").read_text()) for name in ("report", "config"))
PAGE = Path(__file__).parents[2] / "docs/reference/configuration.md"
DOCUMENTED = re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.S)[1]


def test_the_report_schema_names_every_key():
    Draft202012Validator.check_schema(REPORT)
    document = to_document(SHOP, show_kept=True)
    Draft202012Validator(REPORT).validate(document)
    item, parts = document["objects"][0], REPORT["$defs"]
    assert set(document) <= set(REPORT["properties"])
    for name, value in {"object": item, "change": item["changes"][0], "kept": item["kept"][0]}.items():
        assert set(value) <= set(parts[name]["properties"])
    assert set(parts["kept"]["properties"]["reason"]["enum"]) == set(get_args(KeptReason))
    item["changes"][0]["op"] = "add"
    assert not Draft202012Validator(REPORT).is_valid(document)


@pytest.mark.parametrize("text", [DOCUMENTED, "", "version: 1\nignore:", "ignore: [{namespace: ''}]"])
def test_a_good_configuration_passes_both_checks(text, write):
    Draft202012Validator.check_schema(CONFIG)
    assert load_config(write("config.yaml", text))
    assert Draft202012Validator(CONFIG).is_valid(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    ["version: 2", "ignores: []", "ignore: [{}]", "ignore: [{name: 1}]", "managers: {a: b}", "partial: [{path: a}]"],
)
def test_a_bad_configuration_fails_both_checks(text, write):
    with pytest.raises(KubedriftError):
        load_config(write("config.yaml", text))
    assert not Draft202012Validator(CONFIG).is_valid(yaml.safe_load(text))
