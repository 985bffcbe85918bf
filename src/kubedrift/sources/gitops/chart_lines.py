"""Points a chart's objects at the lines that a person would edit: those of a value, or else the template."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from kubedrift.fields.paths import key_text
from kubedrift.fields.values import Place, leaves, same, value_at
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object, Source

_DISTINCT_LENGTH = 4  # A shorter value, such as 1, turns up by chance.


class StatedValues(NamedTuple):
    """Values for a chart, with where each is written. `Manifest.part("spec", "values").locate` is such a function."""

    values: Object
    locate: Callable[[Sequence[str | int]], Source]


class _Value(NamedTuple):
    place: Place
    text: str
    is_changed: bool
    stated: StatedValues


class ValueLines:
    """Finds the value that a rendered field comes from, by its text. Later entries of `stated` win.

    `deployed` are the values of the last deploy, if they are known. One that has changed since is the likelier cause.
    """

    def __init__(self, stated: Sequence[StatedValues], deployed: Object | None = None) -> None:
        self._stated, self._deployed = stated, deployed

    def located(self, manifest: Manifest, otherwise: Source | None = None) -> Manifest:
        """Returns the manifest with these lines. `otherwise` replaces its own place for all other fields."""
        return manifest.with_locator(partial(self._locate, manifest, otherwise))

    def _locate(self, manifest: Manifest, otherwise: Source | None, path: Sequence[str | int]) -> Source:
        ranked = sorted(self._matches(manifest.body, tuple(path)), key=lambda match: match[0], reverse=True)
        if ranked and all(rank < ranked[0][0] or value is ranked[0][1] for rank, value in ranked):
            return ranked[0][1].stated.locate(ranked[0][1].place)
        return otherwise or manifest.locate(path)

    def _matches(self, body: Object, path: Place) -> Iterator[tuple[tuple[bool, bool, int], _Value]]:
        """Yields each value that the field at `path` may come from, with a rank that is higher for a likelier one."""
        field = value_at(body, path)
        for place, leaf in leaves(field, path) if path and field is not ABSENT else ():
            text = key_text(leaf)
            for value in (value for value in self._values if value.text in text):
                is_named_alike = _name(place) in _name(value.place) or _name(value.place) in _name(place)
                is_distinct = len(value.text) >= _DISTINCT_LENGTH and value.text not in ("true", "false")
                is_telling = is_distinct or value.is_changed or (is_named_alike and value.text == text)
                if is_telling and re.search(rf"(?<![^\W_]){re.escape(value.text)}(?![^\W_])", text):
                    yield (value.is_changed, is_named_alike, len(value.text)), value

    @cached_property
    def _values(self) -> list[_Value]:
        found = {
            place: _Value(place, key_text(leaf), self._is_changed(place, leaf), stated)
            for stated in self._stated
            for place, leaf in leaves(stated.values)
            if leaf not in (None, "")
        }
        return list(found.values())

    def _is_changed(self, place: Place, leaf: Any) -> bool:
        return self._deployed is not None and not same(value_at(self._deployed, place), leaf)


def _name(place: Place) -> str:
    """Returns the last key in a form in which `replicas` is a part of `replicaCount`."""
    return next((step.lower().removesuffix("s") for step in reversed(place) if isinstance(step, str)), "")
