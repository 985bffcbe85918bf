"""Kubernetes objects as plain JSON data, and how they are named."""

from dataclasses import dataclass
from typing import Any, Final, NamedTuple

Object = dict[str, Any]
GroupKind = tuple[str, str]

ABSENT: Final[Any] = object()
"""Stands for a field that is not there. None cannot, because it is JSON's null."""


@dataclass(frozen=True, slots=True)
class Source:
    """A place in the input. `line` counts from 1, and is None where a whole file is meant."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class ObjectId(NamedTuple):
    """Identifies an object. The API version is left out, because an object is the same in all of them."""

    group: str
    kind: str
    namespace: str  # Empty for a cluster-scoped object.
    name: str

    @property
    def group_kind(self) -> GroupKind:
        return self.group, self.kind

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def kind_of(body: Object) -> GroupKind:
    return group_of(body["apiVersion"]), body["kind"]


def id_of(body: Object) -> ObjectId:
    metadata = body["metadata"]
    return ObjectId(*kind_of(body), metadata.get("namespace") or "", metadata["name"])


def annotations_of(body: Object | None) -> dict[str, Any]:
    annotations = dig(body, "metadata", "annotations")
    return annotations if isinstance(annotations, dict) else {}


def labels_of(body: Object | None) -> dict[str, Any]:
    labels = dig(body, "metadata", "labels")
    return labels if isinstance(labels, dict) else {}


def dig(value: Any, *fields: str) -> Any:
    """Returns the value under nested fields, or None if a field on the way is missing or is not a map."""
    for field in fields:
        if not isinstance(value, dict):
            return None
        value = value.get(field)
    return value


def json_pointer(field: str) -> str:
    """Writes a field's name as one step of a JSON patch's path."""
    return "/" + field.replace("~", "~0").replace("/", "~1")
