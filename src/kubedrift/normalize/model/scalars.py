"""Checks and reformats the scalar values of built-in types as the server does."""

import re
from binascii import a2b_base64, b2a_base64
from datetime import UTC, datetime
from typing import Any

from kubedrift.fields.quantity import canonical_quantity
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import SNAPSHOT_MARKERS
from kubedrift.normalize.model.notes import LinkedPath, Normalizer, Notes, copied
from kubedrift.objects import ABSENT

_TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)"


def scalar_normalizer(schema: Schema, *, rounds: bool = False) -> Normalizer:
    """Returns the normalizer for a scalar's schema. `rounds` makes it round quantities up to a multiple of `1m`."""
    normalize = _by_schema(schema, rounds)

    def unless_marker(value: Any, path: LinkedPath, notes: Notes) -> Any:
        if value not in SNAPSHOT_MARKERS:
            return normalize(value, path, notes)
        notes.unverified(path, "a snapshot's marker is in place of its value")
        return value

    return normalize if normalize in (_string, _anything) else unless_marker


def _by_schema(schema: Schema, rounds: bool) -> Normalizer:
    if schema.type == "quantity":
        return _rounded_quantity if rounds else _quantity
    if schema.node.get("format") == "byte":
        return _base64
    if schema.node.get("format") == "date-time":
        return _micro_time if schema.name.endswith(".MicroTime") else _time
    return _BY_TYPE.get(schema.type, _anything)


def _anything(value: Any, _: LinkedPath, notes: Notes) -> Any:
    """Accepts a value of any type."""
    notes.free_form = True
    return copied(value)


def _exactly(python_type: type, description: str) -> Normalizer:
    """Returns a normalizer that accepts only values of one type."""

    def normalize(value: Any, path: LinkedPath, notes: Notes) -> Any:
        if isinstance(value, python_type):
            return value
        notes.wrong_type(path, description, value)
        return ABSENT

    return normalize


_string = _exactly(str, "a string")


def _number(value: Any, path: LinkedPath, notes: Notes, description: str = "a number") -> Any:
    if type(value) is float and value.is_integer():
        return int(value)
    if type(value) is int or (type(value) is float and description == "a number"):
        return value
    notes.wrong_type(path, description, value)
    return ABSENT


def _integer(value: Any, path: LinkedPath, notes: Notes) -> Any:
    return _number(value, path, notes, "a whole number")


def _int_or_string(value: Any, path: LinkedPath, notes: Notes) -> Any:
    return value if isinstance(value, str) else _number(value, path, notes, "a whole number or a string")


def _quantity(value: Any, path: LinkedPath, notes: Notes, rounds: bool = False) -> Any:
    stored = canonical_quantity(value, round_to_milli=rounds)
    if stored is None:
        notes.invalid(path, "expected a quantity: a number with an optional suffix, such as m, k, M, Mi or Gi")
        return ABSENT
    return stored


def _rounded_quantity(value: Any, path: LinkedPath, notes: Notes) -> Any:
    return _quantity(value, path, notes, rounds=True)


def _base64(value: Any, path: LinkedPath, notes: Notes) -> Any:
    if _string(value, path, notes) is ABSENT:
        return ABSENT
    text = value.replace("\n", "").replace("\r", "")
    try:
        stored = b2a_base64(a2b_base64(text, strict_mode=True), newline=False).decode()
    except ValueError:
        stored = None
    if stored is None or len(stored) != len(text):  # Python accepts extra padding, and the server does not.
        notes.invalid(path, "expected base64")
        return ABSENT
    return stored


def _time(value: Any, path: LinkedPath, notes: Notes, precision: str = "seconds") -> Any:
    try:
        if isinstance(value, str) and re.fullmatch(_TIMESTAMP, value):
            return datetime.fromisoformat(value).astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")
    except (ValueError, OverflowError):
        pass
    notes.invalid(path, "expected a time in RFC 3339 form")
    return ABSENT


def _micro_time(value: Any, path: LinkedPath, notes: Notes) -> Any:
    return _time(value, path, notes, "microseconds")


_BY_TYPE: dict[str, Normalizer] = {
    "string": _string,
    "boolean": _exactly(bool, "true or false"),
    "integer": _integer,
    "number": _number,
    "int-or-string": _int_or_string,
}
