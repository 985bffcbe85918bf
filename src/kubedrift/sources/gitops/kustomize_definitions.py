"""Finds the file or generator that defines each object of a kustomize build, and the layers that then edit it.

It follows names through each layer's prefix, suffix and namespace. kustomize's own origin annotations are not used,
since patches and replacements would see them and could change what is built.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kustomize import GENERATORS
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ObjectId, id_of
from kubedrift.sources.gitops.kustomize_layers import Input, Layer, Steps, find, text_at

_VALUE = r"""[ ]+["']?([\w.:${}=-]+)["']?[ \r]*(?:#.*)?$"""
_KIND = re.compile(rf"(?m)^kind:{_VALUE}")
_METADATA = re.compile(r"(?m)^metadata:[ \r]*\n( +)(?:.*\n?)(?:[ #\r].*\n?|\n)*")
_FIRST_FIELD = re.compile(r"(?m)^[^#\s]")
_HASH = re.compile(r"-[a-z0-9]{10}$")


class _Heading(NamedTuple):
    kind: str
    name: str
    namespace: str
    line: int


class Definition(NamedTuple):
    kind: str
    names: tuple[str, ...]  # The name as it is written, and then after each layer that changes it.
    namespaces: tuple[str, ...]  # Likewise.
    layers: tuple[Layer, ...]  # Those that edit it, in the order in which they do.
    holder: Layer  # The layer that lists the file or has the generator.
    steps: Steps  # The path of that entry.
    line: int | None = None  # Where the object starts in its file. It is None for a generator.

    @property
    def file(self) -> Input:
        return self.holder.inputs[self.steps]


def match_definitions(top: Layer, built: list[ObjectId], files: Once) -> dict[ObjectId, Definition]:
    """Returns the definition of each built object for which one is found. `files` keeps what was read."""
    definitions = _definitions(top, [], files)
    by_name: dict[tuple[str, str], list[Definition]] = {}
    for position in (-1, 0):  # Some kinds take no prefix or suffix.
        for definition in definitions:
            by_name.setdefault((definition.kind, definition.names[position]), []).append(definition)
    found = {}
    for item in built:
        if named := by_name.get((item.kind, item.name)) or by_name.get((item.kind, _HASH.sub("", item.name))):
            found[item] = next((each for each in named if each.namespaces[-1] == item.namespace), named[0])
    # A patch may have renamed an object. It is recognized if just one definition of its kind is left.
    taken = set(map(id, found.values()))
    for item in built:
        if item not in found:
            left = [each for each in definitions if each.kind == item.kind and id(each) not in taken]
            if len(left) == 1:
                found[item] = left[0]._replace(names=(*left[0].names, item.name))
    return found


def _definitions(layer: Layer, inherited: list[Definition], files: Once) -> list[Definition]:
    """Returns what a layer builds. A component also edits what it inherits from the layer that uses it."""
    found = list(inherited)
    for field in ("resources", "bases"):
        for steps, _ in find(layer.content, field, "*"):
            if steps in layer.bases:
                found += _definitions(layer.bases[steps], [], files)
            elif source := layer.inputs.get(steps):
                headings = files.get(("headings", source), partial(_headings, source))
                found += [
                    Definition(kind, (name,), (space,), (), layer, steps, line) for kind, name, space, line in headings
                ]
    for field, kind in GENERATORS.items():
        for steps, entry in find(layer.content, field, "*"):
            if text_at(entry, "behavior") not in ("merge", "replace"):
                name, space = text_at(entry, "name"), text_at(entry, "namespace")
                found.append(Definition(kind, (name,), (space,), (), layer, steps))
    for steps, _ in find(layer.content, "components", "*"):
        if steps in layer.bases:
            found = _definitions(layer.bases[steps], found, files)
    prefix, suffix, namespace = (text_at(layer.content, field) for field in ("namePrefix", "nameSuffix", "namespace"))

    def names(each: Definition) -> tuple[str, ...]:
        name = (namespace or each.names[-1]) if each.kind == "Namespace" else f"{prefix}{each.names[-1]}{suffix}"
        return each.names if name == each.names[-1] else (*each.names, name)

    return [
        each._replace(
            names=names(each),
            namespaces=(*each.namespaces, namespace) if namespace else each.namespaces,
            layers=(*each.layers, layer),
        )
        for each in found
    ]


def manifests_of(source: Input) -> Iterator[Manifest]:
    return (entry for entry in parse(content_of(source), source.shown) if isinstance(entry, Manifest))


def content_of(source: Input) -> str:
    """Returns a file's text, or none if it has gone since the build."""
    try:
        return source.read().decode(errors="replace")
    except KubedriftError:
        return ""


def _headings(source: Input) -> list[_Heading]:
    """Lists a file's objects. Parsing takes much longer than searching, so it is left for unusual layouts."""
    headings = []
    line = 1
    for text in re.split(r"(?m)^---.*", content_of(source)):
        if start := _FIRST_FIELD.search(text):
            kind, metadata = _KIND.search(text), _METADATA.search(text)
            fields = dict(re.findall(rf"(?m)^{metadata[1]}(name|namespace):{_VALUE}", metadata[0])) if metadata else {}
            if not kind or kind[1].endswith("List") or "name" not in fields:
                parsed = ((id_of(item.body), item.source.line or 1) for item in manifests_of(source))
                return [_Heading(item.kind, item.name, item.namespace, line) for item, line in parsed]
            first_line = line + text.count("\n", 0, start.start())
            headings.append(_Heading(kind[1], fields["name"], fields.get("namespace", ""), first_line))
        line += text.count("\n")
    return headings
