"""Adds a tool's labels and annotations to a manifest, as the tool would on deploying it."""

from collections.abc import Mapping
from typing import Literal

from kubedrift.objects import Object


def stamp(body: Object, holder: Literal["labels", "annotations"], values: Mapping[str, str]) -> None:
    present = body["metadata"].get(holder) or {}
    if isinstance(present, dict):  # Anything else is for validation to report.
        body["metadata"][holder] = {**present, **values}
