"""Objects grown from the OpenAPI schema, a field at a time, settle in the model as they do in a dry run."""

import os
from collections import Counter
from random import Random

import pytest

from kubedrift.fields.paths import format_path
from kubedrift.normalize.model import normalize
from tests.model.generate import REMOVE, SEEDS, changed, places, sample, seed, zero
from tests.model.server import Rejected, content, differences, without_generated

STEPS = int(os.environ.get("MODEL_STEPS", "50"))
RANDOM_SEED = os.environ.get("MODEL_SEED", "")


@pytest.fixture(scope="module")
def scratch(server):
    return server.new_namespace("generated")


def disagreements(server, body):
    """Where the model and a dry run differ; None if the model is unsure. Raises if the object is invalid."""
    stored = content(server.create(body, query="fieldValidation=Strict"))
    schema = server.schema(body["apiVersion"], body["kind"])
    modelled = normalize(body, schema, minor=server.minor)
    assert modelled.problems == []
    if modelled.unverified_reasons:
        return None
    found = differences(modelled.body, without_generated(stored, modelled.body), schema)
    return {format_path(path): values for path, values in found.items()}


@pytest.mark.parametrize("name", SEEDS)
def test_the_model_stores_what_the_server_stores(server, scratch, name):
    body = seed(server, name, scratch)
    if body is None:
        pytest.skip("this release does not serve the kind")
    assert not disagreements(server, body)

    schema = server.schema(body["apiVersion"], body["kind"])
    random, tried, agreed = Random(name + RANDOM_SEED), Counter(), 0
    for _ in range(STEPS * (6 if name in ("pod", "deployment") else 1)):
        candidates = random.choices(list(places(body, schema)), k=4)
        path, parent, field = min(candidates, key=lambda place: tried[place[1].name, place[0][-1]])
        tried[parent.name, path[-1]] += 1
        value = random.choices([sample(field, path[-1], random), zero(field), None, REMOVE], [12, 5, 1, 1])[0]
        candidate = changed(body, path, value)
        try:
            found = disagreements(server, candidate)
        except Rejected:
            continue
        assert not found, f"(model, server) after setting {format_path(path)} to {value}"
        if found is not None:
            body, agreed = candidate, agreed + 1
    assert agreed >= STEPS // 5, "too few objects were valid to prove anything"
