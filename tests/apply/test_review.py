"""`apply --plan`, and the JSON report of an apply."""

import json
from importlib.resources import files

import jsonschema
import pytest

from tests.apply.samples import PRUNE, labelled, secret, service, set_data, settings
from tests.diff.samples import stream

SCHEMA = json.loads(files("kubedrift").joinpath("schemas/report.schema.json").read_text())
PRUNE_MAPS = (*PRUNE, "--prune-allowlist=core/v1/ConfigMap")


@pytest.fixture
def review(in_process, write):
    def call(*args, of, user="admin"):
        done = in_process("diff", "-f", write("m.yaml", stream(*of)), "-o=json", *args, user=user)
        jsonschema.validate(done.report, SCHEMA)
        write("reviewed.json", done.stdout)
        return done

    return call


def test_a_readers_report_is_enough_and_holds_no_secret(apply, live, namespace, review):
    place = {"namespace": f"{namespace}-new"}
    robot = labelled("ServiceAccount", "default", metadata=place, automountServiceAccountToken=False)
    manifests = [labelled("Namespace", place["namespace"]), robot, secret(a="hunter2"), service(type="NodePort")]
    reviewed = review(of=manifests, user="viewer")
    assert "aHVudGVy" not in reviewed.output
    apply("--plan=reviewed.json", "--object=Namespace")
    apply("--plan=reviewed.json", "--show-secrets")
    assert live.get(robot)["automountServiceAccountToken"] is False
    assert "nothing to write" in apply("--plan=reviewed.json").stderr


def test_values_that_the_report_masks_get_a_warning(apply, namespace, review):
    for value, flags in (("created", ()), ("changed", ()), ("shown", ("--show-secrets",))):
        review(*flags, of=[secret(a=value), settings(key=value)])
        warned = [line for line in apply("--plan=reviewed.json").stderr.splitlines() if "masks its values" in line]
        assert [f"Secret {namespace}/" in line for line in warned] == [True] * (not flags)


def test_masked_changes_of_a_secret_apply_with_show_secrets(apply, live, review):
    live.create(secret(changed="1", gone="1", emptied="1"))
    review(of=[secret(changed="2", added="2", emptied="", empty="")])
    apply("--plan=reviewed.json", "--show-secrets", "--allow-data-loss")
    assert live.get(secret())["data"] == {"changed": "Mg==", "added": "Mg==", "emptied": "", "empty": ""}


def test_a_secret_that_somebody_else_has_edited_since_is_refused(apply, live, review):
    live.create(secret(a="1"))
    review(of=[secret(a="2")])
    live.edit(secret(), set_data(a="Mw=="))
    assert "login: replace data.a" in apply("--plan=reviewed.json", exits=2).stderr
    assert live.get(secret())["data"] == {"a": "Mw=="}


def test_a_report_from_before_the_managers_key_is_still_a_plan(apply, live, review, write):
    live.create(secret(a="1"))
    report = review(of=[secret(a="2")]).report
    del report["objects"][0]["changes"][0]["managers"]
    write("reviewed.json", json.dumps(report))
    apply("--plan=reviewed.json")
    assert live.get(secret())["data"] == {"a": "Mg=="}


def test_each_kind_of_unreviewed_write_is_refused(apply, live, review):
    frozen = settings("frozen")
    for body in (settings("value"), frozen, secret(a="1")):
        live.create(body)
    review(*PRUNE_MAPS, of=[settings("value", key="2"), settings("frozen", key="2"), secret(a="2"), settings("new")])
    live.create(settings("stray"))
    live.edit(frozen, lambda body: body.update(immutable=True))
    live.edit(settings("value"), set_data(key="hotfix"))
    manifests = [settings("value", key="2"), settings("frozen", key="2"), secret(a="2", b="2"), settings("new", k="2")]
    said = apply("--plan=reviewed.json", "--recreate", *PRUNE_MAPS, of=[*manifests, settings("more")], exits=2).stderr
    for new in (
        "value: replace data.key",
        "frozen: recreate it",
        "login: add data.b",
        "new: create it with other content",
        "more: create it",
        "stray: delete it",
    ):
        assert new in said
    assert "login: replace" not in said
    assert not live.exists(settings("new"))


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"clusterId": {"server": "https://elsewhere.example", "uid": "another"}}, "of another cluster"),
        ({"clusterId": None}, "does not identify its cluster"),
        ({"objects": [3]}, "is not a report"),
    ],
)
def test_a_report_that_does_not_fit(change, says, apply, live, review, write):
    write("reviewed.json", json.dumps(review(of=[settings()]).report | change))
    assert says in apply("--plan=reviewed.json", exits=2).stderr
    assert not live.exists(settings())


def test_the_json_report_says_what_became_of_each_write(apply, live):
    live.create(settings("raced")), live.create(settings("old"))
    manifests = [settings("new"), settings("raced", key="2")]
    result = apply(
        "-o=json", *PRUNE_MAPS, of=manifests, meanwhile=lambda: live.edit(manifests[1], set_data(key="3")), exits=2
    )
    jsonschema.validate(result.report, SCHEMA)
    outcome = result.report["apply"]
    assert [(item["name"], item["action"], item["state"], bool(item["error"])) for item in outcome["writes"]] == [
        ("new", "create", "written", False),
        ("raced", "update", "failed", True),
        ("old", "delete", "not-tried", False),
    ]
    assert outcome["status"] == "incomplete"
    assert "+ ConfigMap" in result.stderr  # The user who was asked saw the plan.
    assert apply("-o=json", "--dry-run").report["apply"]["status"] == "dry-run"
