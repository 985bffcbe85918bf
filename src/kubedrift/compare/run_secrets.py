"""What one run knows about values from Secrets in its manifests, and how it keeps them out of names and messages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any, NamedTuple, TypeVar

from kubedrift.compare.secret_values import SecretValues
from kubedrift.compare.secrets import HIDDEN
from kubedrift.fields.values import Place
from kubedrift.knowledge.tools import GENERATED_KINDS, HASH_SUFFIX
from kubedrift.objects import Object, ObjectId, Source, dig
from kubedrift.results import ObjectResult, Plan, id_of_result

NAME_PLACES = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))
# A Secret often holds a user name such as "postgres", and objects and containers have that name for another reason.
_WORD = re.compile(r"[a-z]{1,12}")
_T = TypeVar("_T")


class Marked(NamedTuple):
    """One form of an object, with the places in it whose values came from a Secret."""

    body: Object
    places: Sequence[Place]


@dataclass(frozen=True, eq=False)
class RunSecrets:
    """A run that has no value from a Secret has None in place of this."""

    values: frozenset[str] = frozenset()
    marked: Mapping[ObjectId, Sequence[Marked]] = field(default_factory=dict)
    # All live values of these objects are masked. Each is encrypted in another revision, or has left a Kustomization
    # or HelmRelease that may have put a Secret's value anywhere in it.
    encrypted: frozenset[ObjectId] = frozenset()
    # The objects that Flux deploys with Secrets which the user may not read, by `without_hash`, with their manifests.
    unread: Mapping[ObjectId, Sequence[Object]] = field(default_factory=dict)

    def __or__(self, other: "RunSecrets") -> "RunSecrets":
        marked, unread = _joined(self.marked, other.marked), _joined(self.unread, other.unread)
        return RunSecrets(self.values | other.values, marked, self.encrypted | other.encrypted, unread)

    def marks_of(self, object_id: ObjectId) -> Sequence[Marked]:
        """Returns an object's marked forms. Those of a generated object also count for its earlier names."""
        return self._marks.get(without_hash(object_id), ())

    def is_encrypted(self, object_id: ObjectId) -> bool:
        return without_hash(object_id) in self._encrypted

    def manifests_if_unread(self, object_id: ObjectId) -> Sequence[Object] | None:
        """Returns an object's manifests in all revisions, or None if no Secret that went into it is unread."""
        return self.unread.get(without_hash(object_id))

    @cached_property
    def _marks(self) -> dict[ObjectId, list[Marked]]:
        marks: dict[ObjectId, list[Marked]] = {}
        for object_id, forms in self.marked.items():
            marks.setdefault(without_hash(object_id), []).extend(forms)
        return marks

    @cached_property
    def _encrypted(self) -> set[ObjectId]:
        return set(map(without_hash, self.encrypted))

    @cached_property
    def in_fields(self) -> SecretValues:
        return SecretValues(self.values | self._whole_names)

    @cached_property
    def _in_names(self) -> SecretValues:
        return SecretValues(self._without_words | self._whole_names)

    @cached_property
    def _without_words(self) -> frozenset[str]:
        return frozenset(value for value in self.values if not _WORD.fullmatch(value.strip()))

    @cached_property
    def _whole_names(self) -> frozenset[str]:
        """The names that came from a Secret, in a form that a search does not find."""
        names = (name for forms in self.marked.values() for form in forms for name in _marked_names(form))
        return frozenset(filterfalse(SecretValues(self._without_words).are_in, names))

    def name(self, text: str) -> str:
        """Returns an object's name or a key as reports may show it."""
        return HIDDEN if text in self._whole_names else self._in_names.masked(text)

    def message(self, text: str) -> str:
        """Returns an error or a note as reports may show it."""
        return self.names_in(self.in_fields.masked(text))

    def names_in(self, text: str) -> str:
        """Masks the names in a text that quotes no values, such as a line of apply's log."""
        text = self._in_names.masked(text)
        for name in filter(text.__contains__, self._whole_names):  # Some are too short for the search.
            text = re.sub(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", HIDDEN, text)
        return text

    def object_id(self, object_id: ObjectId) -> ObjectId:
        return ObjectId(*map(self.name, object_id))

    def result(self, result: ObjectResult) -> ObjectResult:
        """Masks the names and messages of a result. Its values were masked as it was built."""
        return replace(
            result,
            api_version=self.name(result.api_version),
            kind=self.name(result.kind),
            namespace=result.namespace and self.name(result.namespace),
            name=self.name(result.name),
            source=self._source(result.source),
            source_name=self.names_in(result.source_name),
            changes=tuple(replace(change, source=self._source(change.source)) for change in result.changes),
            notes=tuple(map(self.message, result.notes)),
            error=result.error and self.message(result.error),
        )

    def plan(self, plan: Plan) -> Plan:
        """Masks the names and messages of a plan. Names that become alike are numbered, to keep their objects apart."""
        results, seen = [], Counter[ObjectId]()
        for result in plan.objects:
            shown = self.result(result)
            if (shown_id := id_of_result(shown)) != id_of_result(result):
                seen[shown_id] += 1
                shown = shown if seen[shown_id] == 1 else replace(shown, name=f"{shown.name} ({seen[shown_id]})")
            results.append(shown)
        notes, sources = map(self.message, plan.notes), map(self.names_in, plan.deployed_sources)
        return replace(plan, objects=tuple(results), notes=tuple(notes), deployed_sources=tuple(sources))

    def _source(self, source: Source | None) -> Source | None:
        return source and Source(self.names_in(source.file), source.line)


def merged(many: Iterable[RunSecrets | None]) -> RunSecrets | None:
    """Returns all that several runs or revisions know."""
    whole = None
    for secrets in dict.fromkeys(filter(None, many)):
        whole = whole | secrets if whole else secrets
    return whole


def without_hash(object_id: ObjectId) -> ObjectId:
    if object_id.group_kind not in GENERATED_KINDS:
        return object_id
    return object_id._replace(name=re.sub(f"{HASH_SUFFIX}$", "", object_id.name))


def id_forms(object_id: ObjectId) -> set[ObjectId]:
    """Returns `without_hash` also with no namespace, since Helm and kustomize may give one to a kind that has none."""
    return {without_hash(object_id), without_hash(object_id)._replace(namespace="")}


def _joined(one: Mapping[ObjectId, Sequence[_T]], other: Mapping[ObjectId, Sequence[_T]]) -> dict[ObjectId, list[_T]]:
    return {key: [*one.get(key, ()), *other.get(key, ())] for key in {*one, *other}}


def _marked_names(form: Marked) -> Iterator[Any]:
    marked = (place for place in NAME_PLACES if any(place[:depth] in form.places for depth in range(len(place) + 1)))
    return filter(None, (dig(form.body, *place) for place in marked))
