"""Finds the fields of a release that depend on secret values, in whatever form a template has given them."""

import random
import re
import string
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from kubedrift.compare.run_secrets import NAME_PLACES
from kubedrift.compare.secrets import is_secret
from kubedrift.fields.paths import key_text
from kubedrift.fields.values import Place, leaves, same
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object, dig, id_of
from kubedrift.sources.flux.helm_values import mapped

_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, "123456789")
_WORD = re.compile(r"[a-z0-9]{8,}")
_ENCODED_WORD = re.compile(r"(?=.*[0-9]).{16,}")
_SHORTEST_FOUND = 3


def altered(values: Object, places: Collection[Place]) -> Object:
    """Returns the values with other letters and digits at these places, from which the real ones cannot be told."""
    chooser = random.Random(0)

    def other(character: str) -> str:
        alphabet = next((letters for letters in _ALPHABETS if character in letters), "")
        alphabet = alphabet or (_ALPHABETS[2] if character == "0" else _ALPHABETS[0])
        is_kept = character.isascii() and not character.isalnum()  # A chart may split a value at such a character.
        return character if is_kept else chooser.choice(alphabet.replace(character, ""))

    def change(place: Place, leaf: Any) -> Any:
        if place not in places:
            return leaf
        if not isinstance(leaf, str):
            return type(leaf)(re.sub(r"[0-9]", lambda digit: other(digit[0]), f"{leaf:.0f}"))
        text = "".join(map(other, leaf))
        return text + "x" if leaf and text == leaf else text

    changed: Object = mapped(values, change)
    return changed


def places_that_differ(
    manifests: Sequence[Manifest], others: Sequence[Manifest], public: Iterable[str]
) -> Iterator[list[Place]]:
    """Yields, for each manifest, the places at which a rendering with altered values has something else.

    If that lacks the object, these are all its values, and each of its names with a word that no `public` text has.
    """
    known = cache(lambda: "\n".join(public).lower())
    ids = {id_of(manifest.body) for manifest in manifests}
    by_id = {id_of(other.body): other for other in others}
    renamed = [other for other in others if id_of(other.body) not in ids]
    for manifest in manifests:
        if (other := by_id.get(id_of(manifest.body))) is None:
            alike = (item for item in renamed if _template_and_kind(item) == _template_and_kind(manifest))
            if other := next(alike, None):
                renamed.remove(other)
        if other:
            yield list(_differences(manifest.body, other.body, ()))
        else:
            names = {
                place: re.findall(r"[^\W_]+", str(dig(manifest.body, *place) or "").lower()) for place in NAME_PLACES
            }
            made_up = (place for place, words in names.items() if not all(word in known() for word in words))
            yield [*_all_places(manifest.body), *made_up]


def _all_places(body: Object) -> list[Place]:
    """Returns the places of all values but those that name the object."""
    return [place for place, _ in leaves(body) if place not in NAME_PLACES]


def _template_and_kind(manifest: Manifest) -> tuple[str, str]:
    return manifest.source.file, manifest.body["kind"]


def _differences(value: Any, other: Any, place: Place) -> Iterator[Place]:
    """A key can be made from a secret too, so a map that has other keys is marked as a whole."""
    is_named = place in ((), ("metadata",))
    if isinstance(value, dict) and isinstance(other, dict) and (is_named or value.keys() <= other.keys()):
        for key, inner in value.items():
            yield from _differences(inner, other.get(key, ABSENT), (*place, key))
    elif isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        for index, inner in enumerate(value):
            yield from _differences(inner, other[index], (*place, index))
    elif not same(value, other):
        yield place


def places_with(body: Object, texts: Iterable[str]) -> list[Place]:
    """Returns the places that have one of the texts as a whole word, which also finds those too short to search for."""
    if not (words := [re.escape(text) for text in texts if len(text) >= _SHORTEST_FOUND]):
        return []
    found = re.compile(rf"(?i)(?<![^\W_])(?:{'|'.join(words)})(?![^\W_])")
    return [place for place, leaf in leaves(body) if place not in NAME_PLACES and found.search(key_text(leaf))]


def derived_words(manifests: Iterable[Manifest], public: Iterable[str], *, has_subcharts: bool) -> set[str]:
    """Returns the long words of stored manifests that no public input has, such as a hash of a secret value.

    Helm stores no subcharts, so in a release that has some, only a word that looks encoded counts.
    """
    bodies = (manifest.body for manifest in manifests if not is_secret(manifest.body))
    texts = (leaf for body in bodies for place, leaf in leaves(body) if isinstance(leaf, str) and len(place) > 1)
    words = {word for text in texts for word in _WORD.findall(text.lower())}
    known = "\n".join(public).lower()
    return {word for word in words if (not has_subcharts or _ENCODED_WORD.match(word)) and word not in known}
