"""The table of field managers, and the signs by which a name suggests a controller."""

import re
from typing import get_args

import pytest

from kubedrift.knowledge.managers import CONTROLLER_NAME, ManagerClass, Trait, is_stamp, manager_table, row_for


def test_every_row_is_well_formed():
    for row in manager_table().values():
        assert row.manager_class in get_args(ManagerClass), row
        assert row.traits <= set(get_args(Trait)), row
        assert row.program, row
        assert not any("*" in stamp[:-1] for stamp in row.stamps), row


@pytest.mark.parametrize(
    ("name", "manager_class"),
    [
        ("Headlamp 0.39.0 (linux", "person"),
        ("kubectl-edit.exe", "person"),
        ("deploy@node-1", "deploy"),
        ("helm-controller", "deploy"),
        ("helm-controller@node-1", "controller"),
        ("OpenAPI-Generator", "unknown"),
    ],
)
def test_a_name_finds_its_row(name, manager_class):
    assert row_for(name).manager_class == manager_class


@pytest.mark.parametrize("name", ["manager", "PrometheusOperator", "acmecontroller", "acme.io", "acme.example/sync"])
def test_names_that_suggest_a_controller(name):
    assert re.search(CONTROLLER_NAME, name)


@pytest.mark.parametrize("name", ["deploy.sh", "fix.py", "python-requests", "managerial-tool", "coding-agent"])
def test_names_that_suggest_nothing(name):
    assert not re.search(CONTROLLER_NAME, name)


def test_a_consoles_stamp_counts_only_if_it_wrote_it():
    assert is_stamp("field.cattle.io/publicEndpoints", ["rancher"])
    assert not is_stamp("field.cattle.io/publicEndpoints", ["kubectl-annotate"])
    assert is_stamp("moniker.spinnaker.io/application", ["kubectl-client-side-apply"])
