"""Reads what real API servers were seen to do with each field of the built-in types.

`scripts/probe.py` records that data from several Kubernetes releases, which are called the probed releases.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.objects import ABSENT

DATA = Path(__file__).with_name("data")

KEEPS_ZERO, ROUNDS, GATED = "z", "r", "g"
_RELEASES_BEHIND_A_GATE = 3
# The probe infers feature gates from field descriptions, and is wrong for these fields. Each row gives the minor
# releases in which the server may really drop the field.
_GATED_IN: dict[tuple[str, str], range] = {
    ("apiextensions.v1.JSONSchemaProps", "default"): range(0),
    ("apiextensions.v1.JSONSchemaProps", "x-kubernetes-validations"): range(0),
    ("autoscaling.v1.HorizontalPodAutoscalerSpec", "minReplicas"): range(0),
    ("autoscaling.v2.HorizontalPodAutoscalerSpec", "minReplicas"): range(0),
    ("autoscaling.v2.MetricSpec", "type"): range(0),
    ("coordination.v1.LeaseSpec", "preferredHolder"): range(1000),
    ("core.v1.Container", "restartPolicy"): range(1000),
    ("core.v1.NodeSpec", "configSource"): range(1000),
    ("core.v1.PersistentVolumeClaimSpec", "resources"): range(0),
    ("core.v1.Probe", "grpc"): range(0),
    ("core.v1.SecurityContext", "procMount"): range(33),
    ("core.v1.TopologySpreadConstraint", "matchLabelKeys"): range(27),
    ("core.v1.Volume", "image"): range(1000),
    ("discovery.v1.Endpoint", "deprecatedTopology"): range(1000),
    ("resource.v1.DeviceSubRequest", "capacity"): range(1000),
    ("resource.v1.ExactDeviceRequest", "capacity"): range(1000),
    ("storage.v1.CSIDriverSpec", "seLinuxMount"): range(27),
}
_PREFIXES = (
    "io.k8s.api.",
    "io.k8s.apimachinery.pkg.apis.",
    "io.k8s.apimachinery.pkg.",
    "io.k8s.apiextensions-apiserver.pkg.apis.",
    "io.k8s.kube-aggregator.pkg.apis.",
)


class Field(NamedTuple):
    """How the server stores one field."""

    keeps_zero: bool = False  # The server stores an explicit false, 0 or "", instead of dropping it.
    rounds: bool = False  # Its quantities are rounded up to 1m.
    gated: bool = False  # A feature gate may switch it off.
    default: Any = ABSENT  # The value that the field gets in an otherwise empty object.
    guessed: bool = False  # The release was not probed, and those on either side disagree on the default.


def short_name(definition: str) -> str:
    """Returns the name that the tables use for a type, such as `core.v1.Pod` for `io.k8s.api.core.v1.Pod`."""
    for prefix in _PREFIXES:
        if definition.startswith(prefix):
            return definition[len(prefix) :]
    return definition


def probed_minors() -> list[int]:
    """Returns the minor versions of the probed releases, oldest first."""
    minors: list[int] = _probed()["minors"]
    return minors


def knows_type(name: str) -> bool:
    return name in _probed()["types"]


def field(type_name: str, name: str, kind: str, minor: int) -> Field | None:
    """Returns how the server stores a field in an object of this kind, or None if no probed release had the field."""
    minors = probed_minors()
    older = max((probed for probed in minors if probed <= minor), default=minors[0])
    newer = min((probed for probed in minors if probed >= minor), default=minors[-1])
    found = _probed_field(type_name, name, kind, newer)
    if found and older != newer and (before := _probed_field(type_name, name, kind, older)):
        return found._replace(gated=found.gated or before.gated, guessed=found.default != before.default)
    return found


def _probed_field(type_name: str, name: str, kind: str, minor: int) -> Field | None:
    """Returns the field's record for the nearest release, preferring one that is specific to this kind."""
    types = _probed()["types"]
    special = [span for span in types.get(f"{type_name} in {kind}", {}).get(name, ()) if span[0] <= minor <= span[1]]
    spans = special or types.get(type_name, {}).get(name)
    if not spans:
        return None
    _, _, flags, *default = min(spans, key=lambda span: max(span[0] - minor, minor - span[1]))
    releases = _GATED_IN.get((type_name, name))
    gated = minor in releases if releases is not None else GATED in flags or _is_recent(type_name, name, minor)
    return Field(KEEPS_ZERO in flags, ROUNDS in flags, gated, *default)


def _is_recent(type_name: str, name: str, minor: int) -> bool:
    """Checks whether the field was added to its type in the last few releases.

    A new field starts behind a feature gate, whether or not its description says so.
    """
    first: int = _probed()["types"][type_name][name][0][0]
    return _first_minor(type_name) < first and minor - first < _RELEASES_BEHIND_A_GATE


@cache
def _first_minor(type_name: str) -> int:
    return int(min(spans[0][0] for spans in _probed()["types"][type_name].values()))


@cache
def probed_default(type_name: str, name: str) -> Any:
    """Returns a default that the server fills in for at least one kind and release, or None. Zero values come last."""
    types = _probed()["types"]
    variants = (types[where] for where in types if where.startswith(type_name) and where.partition(" ")[0] == type_name)
    spans = (span for fields in variants for span in fields.get(name, ()))
    defaults = [span[3] for span in spans if len(span) > 3 and span[3] is not None]
    return next(filter(None, defaults), defaults[-1] if defaults else None)


@cache
def bundled() -> dict[str, Any]:
    """Returns the bundled schemas.

    `kinds` maps "apiVersion kind" to a plural, a scope and a definition's name, and `definitions` maps those names to
    compact schemas.
    """
    return dict(json.loads((DATA / "schemas.json").read_bytes()))


@cache
def _probed() -> dict[str, Any]:
    return dict(json.loads((DATA / "fields.json").read_bytes()))
