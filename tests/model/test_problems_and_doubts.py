"""What the model says about bad input and about what it does not know. These need no server."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubedrift.cluster.schemas import builtin_resource, builtin_schema
from kubedrift.fields.schema import Schema
from kubedrift.knowledge.builtin import bundled, probed_minors
from kubedrift.knowledge.defaults import CONDITIONAL
from kubedrift.normalize.immutable import below_capacity, immutable_changes
from kubedrift.normalize.model import Problem, normalize, server_may_default
from tests.model.generate import SEEDS, changed, places

CONTAINER = ("spec", "template", "spec", "containers", 0)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "type", "a"]), inner),
    max_leaves=4,
)


def example(name):
    return {"metadata": {"name": name}} | json.loads(json.dumps(SEEDS[name]))


def schema_of(body):
    return builtin_schema(body["apiVersion"], body["kind"])


def definition(name):
    return Schema({"$ref": f"io.k8s.api.{name}"}, bundled()["definitions"])


def test_an_unknown_field_is_pruned_and_gets_the_nearest_name():
    body = changed(example("replica-set"), (*CONTAINER, "imagepullpolicy"), "Never")
    modelled = normalize(body, schema_of(body))
    message = 'unknown field "imagepullpolicy"; did you mean "imagePullPolicy"?'
    assert modelled.problems == [Problem((*CONTAINER, "imagepullpolicy"), message, unknown_field=True)]
    assert modelled.body == normalize(example("replica-set"), schema_of(body)).body


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("secret", ("stringData", "pin"), 4711, "expected a string, found a number: put it in quotes"),
        ("secret", ("data", "pin"), "4711!", "expected base64"),
        ("secret", ("data", "pin"), "YWJj====", "expected base64"),
        ("secret", ("data",), "4711", "expected a map, found a string"),
        ("replica-set", ("spec", "replicas"), "4711", "expected a whole number, found a string"),
        ("replica-set", ("spec", "replicas"), True, "expected a whole number, found a boolean"),
        ("replica-set", (*CONTAINER, "args"), "4711", "expected a list, found a string"),
        ("claim", ("spec", "resources", "requests", "storage"), "4711GB", "expected a quantity"),
        ("lease", ("spec", "renewTime"), "4711", "expected a time"),
    ],
)
def test_a_wrong_value_is_named_by_its_place_and_never_shown(name, path, value, message):
    body = changed(example(name), path, value)
    [problem] = normalize(body, schema_of(body)).problems
    assert (problem.path, problem.unknown_field) == (path, False)
    assert problem.message.startswith(message)
    assert "4711" not in problem.message


@settings(max_examples=400)
@given(st.sampled_from(sorted(SEEDS)), st.randoms(), JSON, st.booleans())
def test_any_value_anywhere_settles_without_touching_the_input(name, random, value, is_update):
    schema = schema_of(SEEDS[name])
    live = normalize(example(name), schema).body
    path, _, _ = random.choice(list(places(live, schema)))
    body = changed(live, path, value)
    before = copy.deepcopy((body, live))
    modelled = normalize(body, schema, live=live if is_update else None)
    assert immutable_changes(live, modelled.body, schema, [path]) <= {path}
    assert (body, live) == before


def test_endless_nesting_is_a_problem():
    body = inner = {"apiVersion": "example.com/v1", "kind": "Deep"}
    for _ in range(5000):
        inner = inner.setdefault("a", {})
    assert normalize(body, None).problems == [Problem((), "nested too deeply")]


def test_with_no_schema_only_metadata_is_settled():
    body = {
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "a", "labels": {}},
        "spec": {"a": []},
    }
    assert normalize(body, None) == (body | {"metadata": {"name": "a"}}, ["no schema is known for Widget"], [], False)


def test_a_kind_of_an_aggregated_server_is_not_taken_for_a_custom_resource():
    name = "com.github.example.api.route.v1.Route"
    schema = Schema({"$ref": name}, {name: {"type": "object", "properties": {"spec": {"type": "object"}}}})
    body = {"apiVersion": "route.example.com/v1", "kind": "Route", "metadata": {"name": "a"}, "spec": {"a": 1}}
    assert normalize(body, schema) == (body, ["the local model does not know the kind Route"], [], False)


def test_a_field_of_a_newer_release_is_doubted_in_the_manifest_and_in_the_live_object():
    definitions = copy.deepcopy(bundled()["definitions"])
    definitions["io.k8s.api.apps.v1.ReplicaSetSpec"]["properties"]["future"] = {"type": "string"}
    schema, minor = Schema({"$ref": "io.k8s.api.apps.v1.ReplicaSet"}, definitions), probed_minors()[-1] + 1
    plain = normalize(example("replica-set"), schema, minor=minor).body
    extended = changed(plain, ("spec", "future"), "a")
    unverified_reasons = ["spec.future: a field that the local model does not know"]
    assert normalize(plain, schema, live=plain, minor=minor).unverified_reasons == []
    assert normalize(extended, schema, live=extended, minor=minor).unverified_reasons == unverified_reasons
    assert normalize(plain, schema, live=extended, minor=minor).unverified_reasons == unverified_reasons


def test_a_gated_field_is_doubted_until_the_live_object_has_it():
    body = changed(example("pod-template"), ("template", "spec", "hostnameOverride"), "a")
    created = normalize(body, schema_of(body), minor=34)
    assert created.unverified_reasons == ["template.spec.hostnameOverride: a feature gate may switch it off"]
    assert normalize(body, schema_of(body), live=created.body, minor=34).unverified_reasons == []


@pytest.mark.parametrize("live_minor", [25, 29])
def test_a_default_that_came_between_probed_releases_follows_the_live_object(live_minor):
    body = example("stateful-set")
    live = normalize(body, schema_of(body), minor=live_minor).body
    modelled = normalize(body, schema_of(body), live=live, minor=27)
    assert modelled.body == live
    assert modelled.unverified_reasons == [
        "spec.persistentVolumeClaimRetentionPolicy: its default in this release is not known"
    ]


@pytest.mark.parametrize(
    ("type_name", "field", "expected"),
    [
        ("apps.v1.DeploymentStrategy", "rollingUpdate", True),
        ("batch.v1.JobSpec", "backoffLimit", True),
        ("core.v1.Container", "resources", True),
        ("core.v1.ServiceSpec", "externalTrafficPolicy", True),
        ("core.v1.Volume", "emptyDir", True),
        ("core.v1.Container", "command", False),
        ("core.v1.PodSpec", "tolerations", False),
        ("core.v1.PodSpec", "containers", False),
        ("core.v1.Container", "name", False),
        ("core.v1.ServiceSpec", "ipFamilies", False),
    ],
)
def test_server_may_default(type_name, field, expected):
    assert server_may_default(definition(type_name), field) is expected


def test_every_conditional_rule_names_a_real_field():
    assert [
        (type_name, field)
        for type_name, rules in CONDITIONAL.items()
        for field in rules
        if not type_name.startswith("apiextensions") and field not in definition(type_name).fields
    ] == []


@pytest.mark.parametrize(("size", "is_refused"), [("256Mi", True), ("512Mi", True), ("768Mi", False), ("2Gi", False)])
def test_a_bound_claims_request_must_stay_above_its_capacity(size, is_refused):
    path = ("spec", "resources", "requests", "storage")
    live = changed(example("claim"), ("spec", "volumeName"), "a") | {"status": {"capacity": {"storage": "512Mi"}}}
    assert not immutable_changes(live, changed(live, path, size), None, [path])
    assert bool(below_capacity(live, changed(live, path, size))) is is_refused


def test_bundled_kinds():
    assert builtin_resource("networking.k8s.io/v1", "Ingress")[2:4] == ("ingresses", True)
    assert builtin_resource("example.com/v1", "Widget") is None
    assert builtin_schema("example.com/v1", "Widget") is None
