"""What real API servers showed about the built-in types. `scripts/probe.py` writes the data."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(__file__).with_name("data")
ABSENT: Any = object()
"""No value, where None would be JSON's null."""

KEEPS_ZERO, ROUNDS, GATED = "z", "r", "g"
_PREFIXES = (
    "io.k8s.api.",
    "io.k8s.apimachinery.pkg.apis.",
    "io.k8s.apimachinery.pkg.",
    "io.k8s.apiextensions-apiserver.pkg.apis.",
    "io.k8s.kube-aggregator.pkg.apis.",
)


class Field(NamedTuple):
    """How the server stores one field."""

    keeps_zero: bool = False  # A stated false, 0 or "" differs from no value.
    rounds: bool = False  # Its quantities are rounded up to 1m.
    gated: bool = False  # A feature gate may switch it off.
    default: Any = ABSENT  # What an otherwise empty object gets.


def short_name(definition: str) -> str:
    """`core.v1.Pod` for `io.k8s.api.core.v1.Pod`: how the tables name a type."""
    for prefix in _PREFIXES:
        if definition.startswith(prefix):
            return definition[len(prefix) :]
    return definition


def newest_minor() -> int:
    return int(_probed()["minors"][-1])


def nearest_minor(minor: int | None) -> int:
    """The probed release that stands in for this one."""
    minors: list[int] = _probed()["minors"]
    return minors[-1] if minor is None else min(minors, key=lambda probed: abs(probed - minor))


def knows_type(name: str) -> bool:
    return name in _probed()["types"]


def field(type_name: str, name: str, kind: str, minor: int | None) -> Field | None:
    """The field as it behaves inside an object of this kind; None if no probed server had it."""
    types, minor = _probed()["types"], nearest_minor(minor)
    special = [span for span in types.get(f"{type_name} in {kind}", {}).get(name, ()) if span[0] <= minor <= span[1]]
    spans = special or types.get(type_name, {}).get(name)
    if not spans:
        return None
    _, _, flags, *default = min(spans, key=lambda span: max(span[0] - minor, minor - span[1]))
    return Field(KEEPS_ZERO in flags, ROUNDS in flags, GATED in flags, *default)


@cache
def defaulted_fields() -> frozenset[tuple[str, str]]:
    """Each type and field that has a default in some kind and release."""
    return frozenset(
        (where.partition(" ")[0], name)
        for where, fields in _probed()["types"].items()
        for name, spans in fields.items()
        for span in spans
        if len(span) > 3
    )


@cache
def bundled() -> dict[str, Any]:
    """`kinds` (plural, scope and definition, by "apiVersion kind") and their compact schema `definitions`."""
    return dict(json.loads((DATA / "schemas.json").read_bytes()))


@cache
def _probed() -> dict[str, Any]:
    return dict(json.loads((DATA / "fields.json").read_bytes()))
