"""The snapshot format. It is shaped like a Kubernetes object, so that one reader takes it and `kubectl get` output."""

import json
from dataclasses import dataclass, field
from typing import Any

from kubedrift.cluster.interface import Resource
from kubedrift.compare.schema import Schema
from kubedrift.errors import KubedriftError
from kubedrift.objects import Identity, Object, Source, identity_of

FORMAT_VERSION = 1
_TYPE = {"apiVersion": "kubedrift/v1", "kind": "Snapshot"}


@dataclass(kw_only=True)
class Snapshot:
    cluster: str
    taken_at: str
    minor: int | None
    default_namespace: str
    has_secret_values: bool
    schemas: dict[Resource, Schema | None] = field(default_factory=dict)
    objects: dict[Identity, Object] = field(default_factory=dict)
    absent: set[Identity] = field(default_factory=set)  # Looked for, and not there.
    unread: dict[Identity, str] = field(default_factory=dict)  # Looked for, and why that failed.
    autoscalers_listed: set[str] = field(default_factory=set)  # Namespaces all of whose autoscalers are in `objects`.


def is_snapshot(body: Object) -> bool:
    return _TYPE.items() <= {key: body[key] for key in _TYPE}.items()


def dump_snapshot(snapshot: Snapshot) -> str:
    """JSON with one object a line, so that two snapshots compare well in version control."""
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
        "absent": [identity._asdict() for identity in sorted(snapshot.absent)],
        "unread": [{**identity._asdict(), "error": error} for identity, error in sorted(snapshot.unread.items())],
        "resources": [
            {"apiVersion": r.api_version, "kind": r.kind, "plural": r.plural, "namespaced": r.namespaced}
            | {"definition": schema.name if schema else None}
            for r, schema in sorted(snapshot.schemas.items(), key=lambda item: item[0])
        ],
        "definitions": [{"name": name, "schema": node} for name, node in sorted(definitions.items())],
    }
    members = [f'"{key}": {json.dumps(value)}' for key, value in head.items()]
    members += [f'"{key}": [' + ",".join(f"\n  {json.dumps(row)}" for row in rows) + "]" for key, rows in lists.items()]
    return "{\n" + ",\n".join(members) + "\n}\n"


def read_snapshot(body: Object, source: Source) -> Snapshot:
    if (version := body.get("formatVersion")) != FORMAT_VERSION:
        raise KubedriftError(
            f"{source}: the snapshot is in format {version}, and this kubedrift reads format {FORMAT_VERSION}; "
            "upgrade kubedrift"
        )
    try:
        definitions = {row["name"]: dict(row["schema"]) for row in body["definitions"]}
        return Snapshot(
            cluster=str(body["cluster"]),
            taken_at=str(body["takenAt"]),
            minor=body["minorVersion"] and int(body["minorVersion"]),
            default_namespace=str(body["defaultNamespace"]),
            has_secret_values=bool(body["hasSecretValues"]),
            schemas={
                Resource(row["apiVersion"], row["kind"], row["plural"], row["namespaced"]): (
                    Schema({"$ref": row["definition"]}, definitions) if row["definition"] else None
                )
                for row in body["resources"]
            },
            objects={identity_of(item): item for item in body["objects"]},
            absent={_identity(row) for row in body["absent"]},
            unread={_identity(row): str(row["error"]) for row in body["unread"]},
            autoscalers_listed=set(body["autoscalersListed"]),
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else "a part has the wrong type"
        raise KubedriftError(f"{source}: the snapshot is damaged: {fault}; take it again") from None


def _identity(row: Object) -> Identity:
    return Identity(*(row[name] for name in Identity._fields))
