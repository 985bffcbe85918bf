"""Reads and writes snapshots. One is shaped like a Kubernetes object, so the manifest loader can read its file."""

import json
from dataclasses import dataclass, field
from typing import Any

from kubedrift.cluster.interface import Resource
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.schema import Schema, references
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, id_of
from kubedrift.saved.checks import SNAPSHOT
from kubedrift.shapes import ShapeError, shape_error

FORMAT_VERSION = 1
_TYPE = {"apiVersion": "kubedrift/v1", "kind": "Snapshot"}


@dataclass(kw_only=True)
class Snapshot:
    """The live objects of some manifests, with what else is needed to diff them without the cluster."""

    cluster: str
    taken_at: str
    minor: int | None
    default_namespace: str
    has_secret_values: bool
    schemas: dict[Resource, Schema | None] = field(default_factory=dict)
    objects: dict[ObjectId, Object] = field(default_factory=dict)
    absent: set[ObjectId] = field(default_factory=set)  # These objects did not exist in the cluster.
    unread: dict[ObjectId, str] = field(default_factory=dict)  # These objects could not be read, for the reason given.
    autoscalers_listed: set[str] = field(default_factory=set)  # For these namespaces, `objects` holds every autoscaler.
    masked: set[ObjectId] = field(default_factory=set)  # These objects have markers in place of values from Secrets.


def is_snapshot(body: Object) -> bool:
    return _TYPE.items() <= {key: body[key] for key in _TYPE}.items()


def dump_snapshot(snapshot: Snapshot) -> str:
    """Returns the snapshot as JSON with one object on each line, so that it diffs well in version control."""
    definitions: dict[str, Object] = {}
    for schema in filter(None, snapshot.schemas.values()):
        definitions |= schema.definitions_used()
    head = {
        **_TYPE,
        "formatVersion": FORMAT_VERSION,
        "metadata": {"name": "snapshot"},
        "cluster": snapshot.cluster,
        "takenAt": snapshot.taken_at,
        "minorVersion": snapshot.minor,
        "defaultNamespace": snapshot.default_namespace,
        "hasSecretValues": snapshot.has_secret_values,
        "autoscalersListed": sorted(snapshot.autoscalers_listed),
    }
    lists: dict[str, list[Any]] = {
        "objects": [body for _, body in sorted(snapshot.objects.items())],
        "absent": [object_id._asdict() for object_id in sorted(snapshot.absent)],
        "unread": [{**object_id._asdict(), "error": error} for object_id, error in sorted(snapshot.unread.items())],
        "resources": [
            {"apiVersion": r.api_version, "kind": r.kind, "plural": r.plural, "namespaced": r.namespaced}
            | {"definition": schema.name if schema else None}
            for r, schema in sorted(snapshot.schemas.items(), key=lambda item: item[0])
        ],
        "definitions": [{"name": name, "schema": node} for name, node in sorted(definitions.items())],
    }
    if snapshot.masked:
        lists["masked"] = [object_id._asdict() for object_id in sorted(snapshot.masked)]
    members = [f'"{key}": {json.dumps(value)}' for key, value in head.items()]
    members += [f'"{key}": [' + ",".join(f"\n  {json.dumps(row)}" for row in rows) + "]" for key, rows in lists.items()]
    return "{\n" + ",\n".join(members) + "\n}\n"


def read_snapshot(saved: Manifest) -> Snapshot:
    """Builds a Snapshot from a loaded file. Raises KubedriftError if it is malformed or in another format version."""
    body = saved.body
    if type(version := body.get("formatVersion")) is int and version != FORMAT_VERSION:
        raise KubedriftError(
            f"{saved.source}: the snapshot is in format {version}, and this kubedrift reads format {FORMAT_VERSION}; "
            "upgrade kubedrift"
        )
    if found := shape_error(body, SNAPSHOT) or _missing_definition(body):
        name = f"{format_path(found.path)}: " if found.path else ""
        place = saved.locate(found.path)
        raise KubedriftError(f"{place}: the snapshot is damaged: {name}{found.reason}; take it again")
    definitions = {row["name"]: row["schema"] for row in body["definitions"]}
    return Snapshot(
        cluster=body["cluster"],
        taken_at=body["takenAt"],
        minor=body["minorVersion"],
        default_namespace=body["defaultNamespace"],
        has_secret_values=body["hasSecretValues"],
        schemas={
            Resource(row["apiVersion"], row["kind"], row["plural"], row["namespaced"]): (
                Schema({"$ref": row["definition"]}, definitions) if row["definition"] else None
            )
            for row in body["resources"]
        },
        objects={id_of(item): item for item in body["objects"]},
        absent={_object_id(row) for row in body["absent"]},
        unread={_object_id(row): row["error"] for row in body["unread"]},
        autoscalers_listed=set(body["autoscalersListed"]),
        masked={_object_id(row) for row in body.get("masked", ())},
    )


def _missing_definition(body: Object) -> ShapeError | None:
    """Finds a reference to a schema definition that the snapshot lacks, which would let any value pass validation."""
    names = {None, "", *(row["name"] for row in body["definitions"])}
    reason = "it names a definition that is not there"
    for index, row in enumerate(body["resources"]):
        if row["definition"] not in names:
            return ShapeError(("resources", index, "definition"), reason)
    for index, row in enumerate(body["definitions"]):
        if not names.issuperset(references(row["schema"])):
            return ShapeError(("definitions", index), reason)
    return None


def _object_id(row: Object) -> ObjectId:
    return ObjectId(*(row[name] for name in ObjectId._fields))
