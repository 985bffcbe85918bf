"""One-field changes to installed objects: the model never calls clean what the server would change or refuse."""

import os
import re
from random import Random

import pytest

from kubedrift.fields.paths import format_path
from kubedrift.normalize.immutable import immutable_changes
from kubedrift.normalize.model import normalize, server_may_default
from tests.model.generate import REMOVE, SEEDS, changed, holds, places, sample, seed, zero
from tests.model.server import MISSING, Rejected, Server, content, differences, without_generated
from tests.support.control_plane import ControlPlane

STEPS = int(os.environ.get("MODEL_STEPS", "50"))
RANDOM_SEED = os.environ.get("MODEL_SEED", "")
IMMUTABLE = re.compile(r"immutable|may not change|cannot change|updates to .* are forbidden|may not be changed")


@pytest.fixture(scope="module")
def server(_hide_user_settings):
    """Its own, since the other proofs create the same cluster-wide objects in dry runs."""
    with ControlPlane(controllers=False) as plane:
        yield Server(plane)


def install(server, body):
    live = server.create(body, dry_run=False)
    if body["kind"] == "CustomResourceDefinition":
        server.plane.wait_for("/apis/example.com/v1/seeds")
    return server.get(live)


def mutations(body, schema, random):
    """Removals of what is there come first: they are what a manifest does to a default."""
    removals, others = [], []
    for path, _, field in places(body, schema):
        values = [zero(field), *field.node.get("enum", [sample(field, path[-1], random)])]
        others += [(path, value) for value in values]
        if holds(body, path):
            removals.append((path, REMOVE))
    return [pick for some in (removals, others) for pick in random.sample(some, min(STEPS * 2 // 3, len(some)))]


def adds_an_empty_collection(body, live, schema):
    """Such an object is clean, though some of the server's checks tell `{}` from nothing, which it cannot store."""
    return list(differences(body, content(live), schema).values()) in ([({}, MISSING)], [([], MISSING)])


def failure(server, live, body, schema):
    modelled = normalize(body, schema, live=live, minor=server.minor)
    changes = differences(content(live), modelled.body, schema)
    frozen = immutable_changes(live, modelled.body, schema, changes)
    try:
        stored = content(server.replace(body, live))
    except Rejected as error:
        if error.reason == "Conflict":
            return failure(server, server.get(live), body, schema)  # The server has written a status since.
        if not changes and adds_an_empty_collection(body, live, schema):
            return None
        if not (changes or modelled.problems or modelled.unverified_reasons):
            return f"clean in the model, but refused: {error}"
        # Among other errors, "immutable" can be the echo of a value that is simply invalid.
        is_immutable = len(error.causes) == 1 and IMMUTABLE.search(str(error))
        # The table leaves out what recent releases allow: a missing entry costs less than a needless re-creation.
        if is_immutable and server.minor >= 30 and not (frozen or modelled.unverified_reasons):
            return f"not known to be immutable: {error}"
        return None
    if modelled.unverified_reasons:
        return None
    if frozen:
        return f"taken for immutable: {frozen}"
    return modelled.problems or differences(modelled.body, without_generated(stored, modelled.body, live), schema)


@pytest.mark.parametrize("name", SEEDS)
def test_the_model_updates_as_the_server_does(server, name):
    manifest = seed(server, name, server.new_namespace(f"mutated-{name}"))
    if manifest is None:
        pytest.skip("this release does not serve the kind")
    if name == "autoscaler" and server.minor < 27:
        pytest.skip("this release's dry run of an update garbles an autoscaler's metrics")
    schema = server.schema(manifest["apiVersion"], manifest["kind"])
    live = install(server, manifest)
    whole = content(live)
    assert normalize(whole, schema, live=live, minor=server.minor).body == whole

    failures = {"the bare manifest": failure(server, live, manifest, schema)}
    for path, value in mutations(whole, schema, Random(name + RANDOM_SEED)):
        label = f"{format_path(path)} = {'(removed)' if value is REMOVE else value}"
        failures[label] = failure(server, live, changed(whole, path, value), schema)
    assert not any(failures.values()), "\n".join(f"{label}: {found}" for label, found in failures.items() if found)


@pytest.mark.parametrize("name", ["deployment", "stateful-set", "cron-job", "mutating-webhooks", "role-binding"])
def test_every_field_that_the_server_adds_is_known_as_a_default(server, name):
    manifest = seed(server, name, "default")
    manifest["metadata"]["name"] = "defaults"
    schema = server.schema(manifest["apiVersion"], manifest["kind"])
    stated = {path for path, _, _ in places(manifest, schema) if holds(manifest, path)}
    stored = content(server.create(manifest))
    added = {
        path: server_may_default(parent, path[-1])
        for path, parent, _ in places(stored, schema)
        if holds(stored, path) and path not in stated
    }
    assert added
    assert [path for path, is_known in added.items() if not is_known] == []
