"""Keeps values from Secrets out of a snapshot's objects, and takes the manifest's for them in a later diff."""

import json
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from kubedrift.compare.changes import Difference
from kubedrift.compare.possible_secrets import identifies, places_of
from kubedrift.compare.secret_fields import SecretFields
from kubedrift.compare.secrets import is_secret_path
from kubedrift.compare.views import comparable, with_annotations
from kubedrift.differ.desired import ObjectError
from kubedrift.differ.lookups import last_applied_of
from kubedrift.differ.stand_ins import Slot, fill
from kubedrift.fields.paths import Navigator
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import DIFFERED, NOT_SAVED, Place, leaves, same, value_at
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.immutable import STATUS_FIELDS
from kubedrift.normalize.model import normalize
from kubedrift.objects import ABSENT, Object

KEY_IS_SECRET = "a snapshot cannot hold it, since its name or a key in it comes from a Secret; --show-secrets saves it"


def without_values(
    live: Object, schema: Schema, fields: SecretFields | None, encrypted: Object | None, possible: frozenset[str]
) -> Object:
    """Returns the live object with a marker for each value from a Secret, also in its last-applied annotation.

    `encrypted` is the manifest, if that is encrypted. Any value that it lacks then counts too, while `fields` knows
    those that a source has decrypted. Raises ObjectError if such a value identifies a field, as a key does.
    The `possible` secrets are values that no manifest has, so they get a marker that a later diff shows as a change.
    """
    known = {(_fields_in(place), str(value)) for place, value in leaves(encrypted)}

    def hidden(body: Object) -> Iterator[Place]:
        view = comparable(body)
        if fields and any(fields.secret_keys(view)):
            raise ObjectError(KEY_IS_SECRET)
        for place in fields.places(view) if fields else ():
            yield from (inner for inner, _ in leaves(value_at(view, place), place))
        for place, value in leaves(view) if encrypted else ():
            if is_secret_path(place) and (_fields_in(place), str(value)) not in known:
                yield place

    def blanked(body: Object) -> Object:
        copy = _with_marker(body, places_of(comparable(body), possible), DIFFERED)
        for place in hidden(body):
            if identifies(place, schema):
                raise ObjectError(KEY_IS_SECRET)
            value_at(copy, place[:-1])[place[-1]] = NOT_SAVED
        return copy

    saved, record = blanked(live), last_applied_of(live)
    if record and (safe := blanked(record)) != record:
        saved = with_annotations(saved, {LAST_APPLIED: json.dumps(safe)})
    # A controller can copy a value into the status, in any form.
    if isinstance(status := live.get("status"), dict) and (saved != live or (fields and fields.places(status))):
        saved["status"] = {name: status[name] for name in STATUS_FIELDS if name in status}
    return saved


def with_differences_kept(
    saved: Object, live: Object, expected: Object, schema: Schema, held: Iterable[Difference]
) -> Object:
    """Replaces each marker that would hide a difference with the one that a later diff shows as a change.

    `expected` has live values in place of the variables that are not known. Those in `held` differ whatever the
    variable holds, since a person wrote them or they do not fit the text around it.
    """
    later = with_values(saved, expected, schema)
    paths = (found.path for found in held if found.op == "replace")  # A later diff sees by itself what is missing.
    held_places = [tuple(position for position, _ in Navigator(saved, schema).walk(path)) for path in paths]

    def differs(place: Place) -> bool:
        value = value_at(later, place)
        is_held = any(place[: len(outer)] == outer for outer in held_places)
        return is_held or (value != NOT_SAVED and not same(value, value_at(live, place)))

    places = list(filter(differs, _markers(saved)))
    marked, record = _with_marker(saved, places, DIFFERED), last_applied_of(saved)
    # If the last-applied annotation has the same value, then the manifest has moved, and a later diff must say so.
    values = [value_at(live, place) for place in places]
    if record and (recorded := [at for at in _markers(record) if value_at(last_applied_of(live), at) in values]):
        return with_annotations(marked, {LAST_APPLIED: json.dumps(_with_marker(record, recorded, DIFFERED))})
    return marked


def _markers(body: Object) -> list[Place]:
    return [place for place, value in leaves(body) if value == NOT_SAVED]


def _with_marker(body: Object, places: Iterable[Place], marker: str) -> Object:
    copy = deepcopy(body)
    for place in places:
        value_at(copy, place[:-1])[place[-1]] = marker
    return copy


def valid_values(stated: Object, schema: Schema | None, minor: int | None) -> Object:
    """Returns the normalized manifest, with a marker for each text that its field does not allow, such as `${N}`."""
    normalized = normalize(stated, schema, minor=minor)
    if invalid := [problem.path for problem in normalized.problems if isinstance(value_at(stated, problem.path), str)]:
        normalized = normalize(_with_marker(stated, invalid, NOT_SAVED), schema, minor=minor)
    return normalized.body


def with_values(saved: Object, expected: Object, schema: Schema) -> Object:
    """Puts the manifest's values in place of the markers. A marker stays where the manifest has no such field."""

    def filled(body: Object) -> Object:
        slot = Slot("encrypted", "", lambda value: NOT_SAVED if value is ABSENT else value)
        return fill(body, expected, schema, dict.fromkeys(_markers(body), slot))[0]

    live, record = filled(saved), last_applied_of(saved)
    return with_annotations(live, {LAST_APPLIED: json.dumps(filled(record))}) if record else live


def _fields_in(place: Place) -> tuple[Any, ...]:
    return tuple(step for step in place if isinstance(step, str))
