"""Which fields are masked because they hold a value from a Secret, and which stay readable."""

import base64
import json
from urllib.parse import quote_plus

import pytest

from kubedrift.compare.secret_values import SecretValues
from kubedrift.differ import Differ
from kubedrift.options import DiffOptions
from kubedrift.plan.resolve import resolve_sets
from kubedrift.saved.offline import NoCluster
from tests.gitops.marked import Substituted, config_map, deployment, env

CONTAINER = "spec.template.spec.containers[name=app]"
NEW, OLD = "new-marten", "old-walrus"
BEFORE, AFTER = "*** (before)", "*** (after)"


def resolved(body, variables, options=DiffOptions()):  # noqa: B008
    return resolve_sets(list(Substituted([body], variables).load(None)), NoCluster("shop"), options)


def compared(live, manifest, variables=None, *, base=None, **options):
    """Compares with a live object of which nothing is known, so that no value in it can be searched for."""
    options = DiffOptions(**options)
    head = resolved(manifest, variables or {"P": NEW}, options)
    if base:
        head = head.knowing(base.secrets)
    result = Differ(NoCluster("shop"), options, {}).between(resolved(live, {}).selected[0], head.selected[0]).result
    return head.secrets.result(result) if head.secrets else result


def rows(result):
    assert OLD not in repr([result, result.live]) and NEW not in repr([result, result.desired])  # noqa: PT018
    return [(c.op, c.path.removeprefix(f"{CONTAINER}."), c.live, c.desired, c.masked) for c in result.changes]


def test_a_rotated_value_is_a_masked_change_among_readable_ones():
    result = compared(deployment(env=env(A="1", DB=OLD)), deployment(env=env(A="2", DB="${P:rev}")))
    assert rows(result) == [
        ("replace", "env[name=A].value", "1", "2", False),
        ("replace", "env[name=DB].value", BEFORE, AFTER, True),
    ]
    assert result.live["spec"]["template"]["spec"]["containers"][0]["env"] == env(A="1", DB=BEFORE)
    assert result.desired["spec"]["template"]["spec"]["containers"][0]["env"] == env(A="2", DB=AFTER)


def test_a_short_value_is_masked_only_where_it_was_put():
    result = compared(deployment(env=env(A="0", N="0")), deployment(env=env(A="1", N="${N}")), {"N": "1"})
    assert [row[2:] for row in rows(result)] == [("0", "1", False), (BEFORE, AFTER, True)]


def test_a_renamed_item_keeps_its_old_value_masked():
    result = compared(deployment(env=env(PASS=OLD)), deployment(env=env(PASSWORD="${P}")))
    assert sorted(row[:2] + row[4:] for row in rows(result)) == [
        ("add", "env[name=PASSWORD]", True),
        ("remove", "env[name=PASS]", True),
    ]


@pytest.mark.parametrize(
    ("live", "manifest"),
    [
        ([f"--password={OLD}", "--level=1"], ["--level=2", "--new", "--password=${P:rev}"]),
        (["--level=1", "-p", OLD], ["-p", "${P:rev}", "--level=2"]),
        (["--level=1", f"--pass={OLD}", "--gone"], ["--password=${P:rev}", "--level=2"]),
        (["--level=1", f"--set={OLD}", "--set=a"], ["--set=a", "--level=2", "--set=${P:rev}"]),
    ],
)
def test_an_old_argument_is_masked_wherever_it_is(live, manifest):
    result = compared(deployment(args=live), deployment(args=manifest))
    assert rows(result)
    assert NEW[::-1] not in repr([result, result.desired])
    assert "--level=1" in repr(result.live)
    assert "--level=2" in repr(result.desired)


def test_a_renamed_container_keeps_its_old_value_masked():
    live = deployment(env=env(A="1", DB=OLD))
    live["spec"]["template"]["spec"]["containers"][0]["name"] = "earlier"
    removed = next(row for row in rows(compared(live, deployment(env=env(A="1", DB="${P}")))) if row[0] == "remove")
    assert removed[2]["env"] == env(A="1", DB="***")


def test_keys_are_masked_in_paths_and_in_a_new_order():
    live, manifest = deployment(env=env(A="1", **{NEW: "1"})), deployment(env=env(**{"${P}": "2"}, A="1"))
    assert rows(compared(live, manifest)) == [
        ("replace", 'env[name="***"].value', "1", "2", False),
        ("reorder", "env", ["A", "***"], ["***", "A"], True),
    ]
    result = compared(config_map(**{f"{OLD}.conf": "1"}), config_map(**{"${P}.conf": "1"}))
    assert [row[:2] for row in rows(result)] == [("add", 'data["***.conf"]'), ("remove", 'data["***"]')]


def test_a_value_that_only_the_live_side_holds_masks_both_sides():
    result = compared(config_map(a=f"x {NEW}"), config_map(a="plain"))
    assert rows(result) == [("replace", "data.a", BEFORE, AFTER, True)]


def test_a_field_that_came_from_a_secret_in_the_base_stays_masked():
    base = resolved(config_map(a="${Q}", b="${Q}"), {"Q": "1"})
    result = compared(config_map(a=OLD, b=OLD), config_map(a="plain"), base=base)
    assert [row[2] for row in rows(result)] == [BEFORE, "***"]


def test_a_name_is_masked_where_it_came_from_a_secret():
    variables = {"DOMAIN": "corp.example", "USER": "postgres"}

    def name(text):
        secrets = (found := resolved(config_map(text), variables)).secrets
        return secrets.object_id(found.selected[0].object_id).name

    assert [name(text) for text in ("${DOMAIN}-tls", "corp-example-tls", "${DOMAIN:rev}", "${USER}-db")] == [
        *("***-tls", "***-tls", "***", "***")
    ]
    assert name("postgres") == "postgres"


def test_show_secrets_turns_it_off():
    result = compared(config_map(a=OLD), config_map(a="${P}"), show_secrets=True)
    assert [(change.live, change.desired, change.masked) for change in result.changes] == [(OLD, NEW, False)]


VALUE = 'p@ss "wörd" <1>/?'
PEM = "-----BEGIN KEY-----\nbGluZSBvbmU\nbGluZSB0d28\n-----END KEY-----\n"


@pytest.mark.parametrize(
    "text",
    [
        VALUE.upper(),
        quote_plus(VALUE),
        json.dumps(VALUE),
        json.dumps(json.dumps(VALUE)),
        *(base64.b64encode(f"{'u' * count}:{VALUE}!".encode()).decode() for count in range(3)),
        "bGluZSB0d28",
        PEM.replace("\n", ""),
    ],
)
def test_a_value_is_found_in_the_usual_encodings(text):
    values = SecretValues([VALUE, PEM])
    assert values.are_in(f"a {text} b")
    assert not values.are_in(masked := values.masked(f"a {text} b"))
    assert masked.startswith("a ")
    assert masked.count("***") == 1


def test_trivial_values_and_lines_are_not_searched_for():
    values = SecretValues(["1", "true", "prod", PEM, "ingress:\n  enabled: true\n"])
    assert not values.are_in("replicas: 1, prod, -----BEGIN KEY-----, ingress:, enabled: true")
