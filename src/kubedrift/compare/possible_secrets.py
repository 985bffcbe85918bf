"""Masks the live values that Flux may have taken from a Secret which the user may not read.

No search can find such a value, and once its variable has left the manifests, no place marks it either. So each value
that Flux wrote counts, unless a manifest states it.
"""

from collections.abc import Callable, Collection, Container, Iterable
from typing import Any

from kubedrift.compare.run_secrets import NAME_PLACES
from kubedrift.compare.secret_values import SHORTEST_SEARCHED
from kubedrift.compare.secrets import HIDDEN
from kubedrift.fields.paths import schema_at
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import Place, leaves
from kubedrift.objects import ABSENT, Object


def possible_secrets(
    live: Object, manifests: Iterable[Object], schema: Schema, is_deployed: Callable[[Place], bool] = lambda _: True
) -> frozenset[str]:
    """Returns the texts to mask. `is_deployed` tells whether Flux wrote the live value at a place."""
    stated = {str(value) for body in manifests for _, value in leaves(body)}
    found = [(place, text) for place, value in leaves(live) if (text := str(value)) not in stated]
    # Paths show what identifies a list item, so masking that in a value would hide nothing.
    names = {text for place, text in found if identifies(place, schema)}
    return frozenset(text for place, text in found if len(text) >= SHORTEST_SEARCHED and is_deployed(place)) - names


def places_of(value: Any, texts: Collection[str]) -> list[Place]:
    """Returns the place of each scalar that is one of the texts."""
    return [place for place, scalar in leaves(value) if str(scalar) in texts] if texts else []


def masked(value: Any, texts: Container[str]) -> Any:
    """Returns a copy with a marker in place of each scalar that is one of the texts."""
    if isinstance(value, dict):
        return {name: masked(field, texts) for name, field in value.items()}
    if isinstance(value, list):
        return [masked(item, texts) for item in value]
    return HIDDEN if value is not ABSENT and str(value) in texts else value


def identifies(place: Place, schema: Schema) -> bool:
    """Tells whether the value names the object or a list item, so that managedFields holds it too."""
    is_key = len(place) > 1 and isinstance(place[-2], int) and place[-1] in schema_at(schema, place[:-2]).keys
    return is_key or schema_at(schema, place[:-1]).list_type == "set" or place in NAME_PLACES
