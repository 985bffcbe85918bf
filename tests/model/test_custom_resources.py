"""Custom resources are pruned and defaulted as the server does, from its schema and from the CRD's manifest alike."""

import secrets
from random import Random

import pytest
import yaml

from kubedrift.cluster.schemas import crd_schema
from kubedrift.fields.paths import Key
from kubedrift.normalize.immutable import immutable_changes
from kubedrift.normalize.model import normalize, server_may_default
from tests.model.generate import REMOVE, changed, places, sample, zero
from tests.model.server import Rejected, content, differences

CRD = yaml.safe_load("""
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.model.example.com}
spec:
  group: model.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
            spec:
              type: object
              properties:
                size: {type: integer, default: 3}
                ratio: {type: number}
                paused: {type: boolean, default: false}
                note: {type: string, nullable: true, default: none}
                since: {type: string, format: date-time}
                port: {x-kubernetes-int-or-string: true}
                class: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                tuning:
                  type: object
                  default: {}
                  properties:
                    level: {type: string, default: low}
                    tags: {type: array, items: {type: string, default: t}}
                weights: {type: object, additionalProperties: {type: integer}}
                pools:
                  type: object
                  additionalProperties: {type: object, default: {}, properties: {size: {type: integer, default: 1}}}
                loose: {type: object, additionalProperties: true}
                closed: {type: object}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                values:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {known: {type: object, properties: {a: {type: string}}}}
                rows: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}
                template:
                  {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                disks:
                  type: array
                  maxItems: 5
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      bus: {type: integer, default: 0, x-kubernetes-validations: [{rule: oldSelf==self}]}
""")
JUNK = [{"stray": {"deep": 1}, "none": None}, [{"stray": None}], [None], {"known": {"stray": 1}}, {"a": None}]


def widget(spec, name="widget"):
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": "model.example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec}


@pytest.fixture(scope="module")
def published(server):
    server.create(CRD, dry_run=False)
    server.plane.wait_for("/openapi/v3/apis/model.example.com/v1")
    schema = server.schema("model.example.com/v1", "Widget")
    server.create(widget({}, "first"), dry_run=False)
    return schema


@pytest.fixture(params=["published", "from the manifest"])
def schema(request, published):
    return published if request.param == "published" else crd_schema(CRD, "v1")


def test_generated_resources_settle_as_on_the_server(server, schema):
    template = {"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {}, "stray": 1, "name": "a"}, "spec": {}}
    body, random, agreed = widget({"template": template}), Random(0), 0
    for _ in range(400):
        path, _, field = random.choice(list(places(body, schema)))
        junk = "" if "format" in field.node else random.choice(JUNK)  # The server lets a list pass for a time.
        value = random.choice([sample(field, path[-1], random), zero(field), None, REMOVE, junk])
        candidate = changed(body, path, value)
        modelled = normalize(candidate, schema)
        try:
            stored = content(server.create(candidate))
        except Rejected:
            continue
        assert differences(modelled.body, stored, schema) == {}, (path, value)
        assert modelled.unverified_reasons == []
        assert [problem for problem in modelled.problems if not problem.unknown_field] == []
        body, agreed = candidate if path != ("spec",) else body, agreed + 1
    assert agreed > 200


@pytest.mark.parametrize("field", ["size", "loose", "closed", "anything", "values", "rows", "tuning", "pools"])
@pytest.mark.parametrize("junk", [JUNK[0], JUNK[1], JUNK[3]])
def test_problems_are_what_strict_validation_refuses(server, published, field, junk):
    body = widget({field: junk})
    try:
        server.create(body, query="fieldValidation=Strict")
    except Rejected:
        assert normalize(body, published).problems
    else:
        assert normalize(body, published).problems == []


@pytest.mark.parametrize(
    ("spec", "refused"),
    [
        ({"class": "b"}, {("spec", "class")}),
        ({"class": None, "size": 9}, set()),
        ({"disks": [{"name": "a", "bus": 1}]}, {("spec", "disks", Key((("name", "a"),)), "bus")}),
        ({"disks": [{"name": "b", "bus": 1}]}, set()),
    ],
)
def test_transition_rules_freeze_what_the_server_freezes(server, schema, spec, refused):
    before = {"class": "a", "disks": [{"name": "a"}]}
    live = server.create(widget(before, f"w{secrets.token_hex(4)}"), dry_run=False)
    body = {**content(live), "spec": before | spec}
    normalized = normalize(body, schema, live=live).body
    assert immutable_changes(live, normalized, schema, differences(content(live), normalized, schema)) == refused
    if refused:
        with pytest.raises(Rejected, match="failed rule"):
            server.replace(body, live)
    else:
        assert content(server.replace(body, live)) == normalized


def test_defaults_are_those_of_the_schema(schema):
    spec = schema.child("spec")
    assert [name for name in ("size", "paused", "ratio", "stray") if server_may_default(spec, name)] == [
        "size",
        "paused",
    ]


def test_a_wrong_type_that_is_already_stored_is_no_problem():
    body = widget({"size": "large"})
    assert normalize(body, crd_schema(CRD, "v1")).problems
    assert normalize(body, crd_schema(CRD, "v1"), live=body).problems == []


@pytest.mark.parametrize("declared", [None, "text", {"properties": []}, {"properties": {"a": 1}}, {"allOf": 1}])
def test_a_malformed_crd_gives_no_schema(declared):
    assert crd_schema({"spec": {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": declared}}]}}, "v1") is None
