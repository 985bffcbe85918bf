"""Kubernetes objects as plain JSON data, and how they are named."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Object = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Source:
    """A place in the input. `line` counts from 1, and is None where a whole file is meant."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class Identity(NamedTuple):
    """What makes two objects the same one, in whichever API version they are written."""

    group: str
    kind: str
    namespace: str  # Empty for a cluster-scoped object.
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def identity_of(body: Object) -> Identity:
    metadata = body["metadata"]
    return Identity(group_of(body["apiVersion"]), body["kind"], metadata.get("namespace") or "", metadata["name"])


def dig(value: Any, *fields: str) -> Any:
    """The value under nested fields, or None where the way there is missing or not a map."""
    for field in fields:
        if not isinstance(value, dict):
            return None
        value = value.get(field)
    return value
