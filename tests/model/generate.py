"""Objects for the proofs: the seeds, and one-field changes to them drawn from the server's OpenAPI schema."""

import copy
import json
from pathlib import Path

import yaml

SEEDS = yaml.safe_load(Path(__file__).with_name("seeds.yaml").read_text(encoding="utf-8"))["objects"]
REMOVE = object()

# What names the object, or is never given to the model.
FIXED = {("apiVersion",), ("kind",), ("status",), ("metadata",)}
OPEN_METADATA = ("labels", "annotations", "finalizers")

ZEROS = {"string": "", "integer": 0, "number": 0, "boolean": False, "int-or-string": 0, "quantity": 0, "array": []}
SAMPLES = {
    "string": ["a", "b"],
    "integer": [1, 2, 7],
    "number": [1.5, 2.0],
    "boolean": [True],
    "int-or-string": [1, "30%", "web"],
    "quantity": ["0.5", "1024Mi", "1e3", 2, "1.0001", "1000m", "0.1Gi"],
    "any": [{"a": None, "b": []}, 7],
    "byte": ["YQ==", "YW\nJj"],
    "date-time": ["2025-01-01T02:00:00+02:00", "2025-01-01T00:00:00.500000Z"],
}
# Values that pass validation, where the schema gives no enum.
BY_FIELD = {
    "apiGroup": ["example.com"],
    "cachingMode": ["None"],
    "cidr": ["10.0.0.0/8"],
    "concurrencyPolicy": ["Forbid"],
    "diskURI": ["https://example.com/a"],
    "dnsPolicy": ["Default"],
    "effect": ["NoExecute", "NoSchedule"],
    "expirationSeconds": [600],
    "expression": ["true"],
    "externalIPs": ["192.0.2.2"],
    "externalName": ["example.com"],
    "fieldPath": ["metadata.name"],
    "finalizers": ["example.com/a"],
    "image": ["a", "a:1", "a:latest", "host:5000/a", "${IMAGE}", "a@sha256:" + "0" * 64, "a:latest@sha256:" + "0" * 64],
    "ip": ["192.0.2.3"],
    "iqn": ["iqn.2001-04.com.example:a"],
    "mountPath": ["/a"],
    "nameservers": ["192.0.2.4"],
    "nodePort": [30012],
    "operator": ["Exists"],
    "path": ["/a", "a"],
    "port": [81],
    "reference": ["a", "a:1"],
    "resource": ["limits.cpu"],
    "selectPolicy": ["Min"],
    "sessionAffinity": ["None", "ClientIP"],
    "timeZone": ["Etc/UTC"],
}


def seed(server, name, namespace):
    """The seed as an object of its own; None if this release does not have the kind."""
    body = json.loads(json.dumps(SEEDS[name]))
    resource = server.resource(body)
    if resource is None:
        return None
    body.setdefault("metadata", {"name": name})
    if resource["namespaced"]:
        body["metadata"]["namespace"] = namespace
    return body


def places(value, schema, path=()):
    """Each field that the structs in `value` have or could have: its path, its parent's schema and its own."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from places(item, schema.items, (*path, index))
    elif isinstance(value, dict):
        for name, child in (schema.fields or dict.fromkeys(value, schema.values)).items():
            if child is None or (path[-1:] == ("metadata",) and name not in OPEN_METADATA):
                continue
            if (*path, name) not in FIXED:
                yield (*path, name), schema, child
            yield from places(value.get(name), child, (*path, name))


def zero(schema):
    return copy.copy(ZEROS.get(schema.type, {}))


def sample(schema, name, random, depth=0):
    """A value that has a fair chance of being valid."""
    if schema.type == "array":
        return [sample(schema.items, name, random, depth)]
    if schema.values is not None:
        return {"cpu" if schema.values.type == "quantity" else "a": sample(schema.values, "", random, depth + 1)}
    if schema.fields:
        names = {*schema.required, *({"name"} & schema.fields.keys())}
        if depth < 3 and random.random() < 0.6:
            names.add(random.choice(sorted(schema.fields)))
        return {name: sample(schema.fields[name], name, random, depth + 1) for name in sorted(names)}
    by_name = BY_FIELD.get(name) if schema.type in ("string", "integer") else None
    by_format = SAMPLES.get(schema.node.get("format")) or SAMPLES.get(schema.type, [{}])
    return copy.deepcopy(random.choice(schema.node.get("enum") or by_name or by_format))


def changed(body, path, value):
    body = parent = json.loads(json.dumps(body))
    for step in path[:-1]:
        parent = parent[step]
    if value is REMOVE:
        parent.pop(path[-1], None)
    else:
        parent[path[-1]] = value
    return body


def holds(body, path):
    for step in path[:-1]:
        body = body[step]
    return path[-1] in body
