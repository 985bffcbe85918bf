"""Composes a HelmRelease's values as helm-controller does, and keeps track of those that come from a Secret."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.compare.secrets import decoded_data
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import key_text
from kubedrift.fields.values import Place, leaves, same, value_at
from kubedrift.manifests import sops
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object, ObjectId, Source, dig
from kubedrift.sources.flux.definitions import Definition
from kubedrift.sources.flux.helm_set_syntax import assign, assignments, place_of
from kubedrift.sources.flux.helm_spec import HelmSpec
from kubedrift.sources.flux.references import Data, References
from kubedrift.sources.gitops.chart_files import read_map
from kubedrift.sources.gitops.chart_lines import StatedValues
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_one

_PLACEHOLDER = "placeholder"
_PLACEHOLDER_OF_TYPE = {"int": 0, "float": 0, "bool": False}

Recover = Callable[[Object], Any]
"""Returns what an entry of `valuesFrom` gave to the last deploy, or ABSENT if that is not known."""


class _Secret(NamedTuple):
    """Takes the place of a scalar from a Secret while the values are merged."""

    value: Any


@dataclass
class Values:
    merged: Object = field(default_factory=dict)
    secret_places: list[Place] = field(default_factory=list)
    secret_texts: set[str] = field(default_factory=set)  # They include those that a later entry overrides.
    # Helm reads a number in a file as a float, but one of `targetPath` as an integer.
    integer_places: list[Place] = field(default_factory=list)
    stated: list[StatedValues] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def merge(first: Object, second: Object) -> Object:
    """Merges maps at any depth. The result shares whatever only one of the two has."""
    merged = dict(first)
    for key, value in second.items():
        are_maps = isinstance(value, dict) and isinstance(first.get(key), dict)
        merged[key] = merge(first[key], value) if are_maps else value
    return merged


def mapped(value: Any, change: Callable[[Place, Any], Any], place: Place = ()) -> Any:
    """Returns a copy in which each scalar has been passed through `change`."""
    if isinstance(value, dict):
        return {key: mapped(inner, change, (*place, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [mapped(inner, change, (*place, index)) for index, inner in enumerate(value)]
    return change(place, value)


def compose(
    spec: HelmSpec, definition: Definition, references: References, recover: Recover, *, offline: bool
) -> Values:
    """Raises KubedriftError if Flux would fail, or if a value is not known and there is a cluster to compare with."""
    return _Composer(spec, definition, references, recover, offline).run()


class _Composer:
    def __init__(
        self, spec: HelmSpec, definition: Definition, references: References, recover: Recover, offline: bool
    ) -> None:
        self._spec, self._definition, self._references = spec, definition, references
        self._recover, self._offline, self._values = recover, offline, Values()

    def run(self) -> Values:
        values, inline = self._values, mapped(self._spec.values, self._inline_value)
        for why in self._definition.unknown_in(self._spec.fields).values():
            self._do_without(why)
        merged: Object = {}
        for index, entry in enumerate(self._spec.values_from):
            try:
                merged = self._with_entry(merged, inline, entry)
            except KubedriftError as error:
                raise KubedriftError(f"valuesFrom[{index}], {entry['kind']} {entry['name']}: {error}") from None
        merged = merge(merged, inline)
        values.secret_places = [place for place, leaf in leaves(merged) if isinstance(leaf, _Secret)]
        values.merged = mapped(merged, lambda _, leaf: leaf.value if isinstance(leaf, _Secret) else leaf)
        locate = self._definition.manifest.locate
        values.stated.append(StatedValues(self._spec.values, lambda path: locate(("spec", "values", *path))))
        return values

    def _inline_value(self, place: Place, leaf: Any) -> Any:
        if sops.is_ciphertext(leaf) and self._definition.not_decrypted:
            self._do_without(f"it is encrypted, and {self._definition.not_decrypted}")
            return _PLACEHOLDER_OF_TYPE.get(leaf.rpartition("type:")[2].rstrip("]"), _PLACEHOLDER)
        is_secret = self._definition.is_secret_at("spec", "values", *place)
        return self._secret(leaf) if is_secret and not self._definition.unknown_in(leaf) else leaf

    def _with_entry(self, merged: Object, inline: Object, entry: Object) -> Object:
        key, path = entry["valuesKey"], entry["targetPath"]
        data = self._references.data(entry["kind"], self._spec.id.namespace, entry["name"])
        if data is not None and key in data.values:
            given = self._read(entry, data)
        elif data is not None and data.unknown and (data.unknown_keys is None or key in data.unknown_keys):
            given = self._stand_in(entry, data.unknown)
        elif entry["optional"]:
            return merged
        else:
            raise KubedriftError(f"it has no key {key}" if data else "it is in neither the repository nor the cluster")
        if not path:
            return merge(merged, given[0][1])
        # Flux sets the value in a map that may be a part of the inline values, and merges those again at the end.
        # So it beats an inline value only where no earlier entry has made that map, and never at the top level.
        merged = merge(merged, inline)
        for place, value in given:
            assign(merged, place, value)
        return merged

    def _read(self, entry: Object, data: Data) -> list[tuple[Place, Any]]:
        """Returns each place that an entry sets, with its value. A file of values sets the empty place."""
        key, text = entry["valuesKey"], data.values[entry["valuesKey"]]
        for why in (why for expression, why in data.expressions.items() if expression in text):
            self._do_without(why)
        if entry["targetPath"]:
            given = list(assignments(entry["targetPath"], text, is_literal=entry["literal"]))
            self._values.integer_places += (place for place, value in given if type(value) is int)
        else:
            given = [((), read_map(text, key))]
        if data.manifest and entry["kind"] == "ConfigMap":
            stated: Object = {} if entry["targetPath"] else given[0][1]
            for place, value in given if entry["targetPath"] else ():
                assign(stated, place, value)
            self._values.stated.append(StatedValues(stated, partial(_locate_in, data.manifest, key, text)))
        is_secret = self._secret_test(entry, text, given) if key in data.secret_keys else lambda _: False
        return [
            (place, mapped(value, lambda _, leaf: self._secret(leaf) if is_secret(leaf) else leaf))
            for place, value in given
        ]

    def _secret_test(self, entry: Object, text: str, given: list[tuple[Place, Any]]) -> Callable[[Any], bool]:
        """All of a Secret is secret. Of a ConfigMap into which some were substituted, only those values are."""
        holder = self._references.in_work_tree(ObjectId("", entry["kind"], self._spec.id.namespace, entry["name"]))
        known = holder.secret_values if holder and entry["kind"] == "ConfigMap" else ()
        planted = [secret for secret in known if secret in text]
        texts = [key_text(leaf) for _, value in given for _, leaf in leaves(value)]
        if planted and all(any(secret in found for found in texts) for secret in planted):
            return lambda leaf: any(secret in key_text(leaf) for secret in planted)
        return lambda _: True

    def _stand_in(self, entry: Object, why: str) -> list[tuple[Place, Any]]:
        place = place_of(entry["targetPath"]) if entry["targetPath"] else ()
        if (deployed := self._recover(entry)) is not ABSENT:
            self._values.notes.append(f"{why}, so its values of the last deploy are used, and edits to it do not show")
            return [(place, mapped(deployed, lambda _, leaf: self._secret(leaf)))]
        self._do_without(why)
        return [(place, _PLACEHOLDER if place else {})]

    def _do_without(self, why: str) -> None:
        if not self._offline:
            raise KubedriftError(f"its values are not all known: {why}")
        if (note := f"some values are placeholders, or are left out: {why}") not in self._values.notes:
            self._values.notes.append(note)

    def _secret(self, leaf: Any) -> Any:
        """A boolean or a null is not taken for a secret, since it decides what a chart renders at all."""
        if leaf is None or isinstance(leaf, bool):
            return leaf
        self._values.secret_texts.add(key_text(leaf))
        return _Secret(leaf)


def unexplained(deployed: Object, live: HelmSpec, references: References, kinds: Sequence[str]) -> Object:
    """Returns the deployed values without those that the live HelmRelease has inline, or from objects of `kinds`."""
    for layer in (live.values, *_live_files(live, references, kinds)):
        deployed = _without(deployed, layer)
    return deployed


def _live_files(live: HelmSpec, references: References, kinds: Sequence[str]) -> Iterator[Object]:
    for entry in (entry for entry in live.values_from if entry["kind"] in kinds):
        found = references.readable(ObjectId("", entry["kind"], live.id.namespace, entry["name"]))
        texts = decoded_data(found) if found and entry["kind"] == "Secret" else dig(found, "data") or {}
        text = texts.get(entry["valuesKey"])
        with suppress(KubedriftError):  # What cannot be read explains nothing.
            if text is not None and not entry["targetPath"]:
                yield read_map(text, "")
            elif text is not None:
                layer: Object = {}
                for place, value in assignments(entry["targetPath"], text, is_literal=entry["literal"]):
                    assign(layer, place, value)
                yield layer


def _without(values: Object, layer: Object) -> Object:
    rest = {}
    for key, value in values.items():
        if isinstance(value, dict) and isinstance(layer.get(key), dict):
            if inner := _without(value, layer[key]):
                rest[key] = inner
        elif not same(value, value_at(layer, (key,))):
            rest[key] = value
    return rest


def _locate_in(manifest: Manifest, key: str, text: str, path: Sequence[str | int]) -> Source:
    """Returns a value's own line if the file has the ConfigMap's text line by line, and else the line of its key."""
    source = manifest.locate(("data", key))
    try:
        inner = read_one(text, key).line_of(path)
        lines = Path(source.file).read_text("utf-8", errors="replace").split("\n")
    except (ReadError, OSError):
        return source
    # The text is a block below its key, or a whole file that kustomize has made the ConfigMap from.
    line = inner if (source.line or 1) == 1 else (source.line or 1) + inner
    name = "".join(text.split("\n")[inner - 1 : inner]).partition(":")[0].strip()
    return Source(source.file, line) if "".join(lines[line - 1 : line]).strip().startswith(name) else source
