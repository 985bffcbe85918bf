"""The work on manifests that needs no live object: showing one, and comparing two revisions of one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from kubedrift.compare.run_secrets import merged
from kubedrift.compare.secrets import decoded, fold_string_data
from kubedrift.compare.views import comparable
from kubedrift.differ.blame import Blame
from kubedrift.differ.ciphertext import Decryptor
from kubedrift.differ.desired import Desired
from kubedrift.differ.masking import Masker
from kubedrift.differ.meaning import Meaning
from kubedrift.differ.object_diff import DiffDetail, ObjectDiff, blamed_fields, build_result
from kubedrift.differ.pair import Context, Pair
from kubedrift.differ.stand_ins import fill
from kubedrift.differ.templates import regenerated_slots
from kubedrift.differ.validation import check_keys, explained_problems
from kubedrift.fields.paths import Navigator
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import Place
from kubedrift.knowledge.placeholders import SYNTAXES
from kubedrift.normalize.model.notes import Problem
from kubedrift.objects import ABSENT, Object

_MAY_BE_THE_SAME = "its ciphertext cannot be decrypted here, so a value that differs may be the same, encrypted again"
_BY_THE_MANIFEST = Blame("manifest", None, None)


class _Text(NamedTuple):
    """A manifest's body, decrypted as far as possible. The remaining ciphertext and placeholders stay as text."""

    body: Object
    is_encrypted: bool = False
    ciphertext: frozenset[Place] = frozenset()


def shown(context: Context, desired: Desired, schema: Schema | None) -> Object:
    """Returns the masked manifest, with its namespace and as its author spelled it."""
    text, written = _decrypted(desired, schema), desired.manifest.body
    pair = _pair(context, desired, text, schema, None)
    check_keys(pair, desired.manifest)
    body = comparable(text.body if text.is_encrypted else written)
    body["metadata"] = pair.manifest["metadata"]
    if text.is_encrypted and isinstance(names := written.get("stringData"), dict) and "stringData" not in body:
        data = dict(body.pop("data", {}))
        body["stringData"] = {name: decoded(data.pop(name)) for name in names if name in data}
        body |= {"data": data} if data else {}
    masked: Object = Masker(pair).values(ABSENT, body)[1]
    return masked


def between(
    context: Context, base: Desired | None, head: Desired | None, schema_of: Callable[[Desired], Schema | None]
) -> ObjectDiff:
    """Compares two manifests of one object. The base takes the place of the live object."""
    desired = head or base
    assert desired is not None
    desired = desired._replace(secrets=merged(side.secrets for side in (base, head) if side))
    schema, before, old = schema_of(desired), _Text({}), None
    if base:
        before = _decrypted(base, schema_of(base))
        old = _normalized(_pair(context, base, before, schema_of(base), None))
    after = _with_earlier_random_values(head, _decrypted(head, schema), before, schema) if head else before
    after = after._replace(is_encrypted=before.is_encrypted or after.is_encrypted)
    pair = _pair(context, desired, after, schema, old)
    if head is None:
        result = build_result(pair, pair.as_written(pair.view), [], None)
        return ObjectDiff(replace(result, status="prune", live=Masker(pair).values(pair.view, ABSENT)[0]), desired, old)
    check_keys(pair, head.manifest)
    problems = [problem for problem in pair.expected.problems if not _is_about_a_stand_in(problem, pair, head, after)]
    notes = explained_problems(pair, head.manifest, problems)
    prediction = pair.as_written(_normalized(pair))
    fields = blamed_fields(pair, prediction, [(d, _BY_THE_MANIFEST) for d in prediction.differences], head.manifest)
    if (before.ciphertext or after.ciphertext) and any(field.change.masked for field in fields):
        notes.append(_MAY_BE_THE_SAME)
    result = build_result(pair, prediction._replace(notes=tuple(notes)), fields, head.manifest)
    if result.status == "unchanged":
        return ObjectDiff(result, desired)
    normalized = prediction.normalized
    detail = DiffDetail(fields, prediction.kept, pair.manifest, normalized, normalized, old, pair.schema, partial=False)
    return ObjectDiff(result, desired, old, detail)


def _pair(context: Context, desired: Desired, text: _Text, schema: Schema | None, live: Object | None) -> Pair:
    meaning = Meaning(text.body, is_encrypted=text.is_encrypted)
    return Pair(context, desired.object_id, text.body, schema, live, meaning=meaning, desired=desired)


def _decrypted(desired: Desired, schema: Schema | None) -> _Text:
    body, kind = desired.manifest.body, desired.origin.kind if desired.origin and desired.interpreter else None
    if kind in (None, "release", "decrypted"):
        return _Text(body, is_encrypted=kind == "decrypted")
    assert desired.origin is not None
    decrypted = Decryptor(desired.origin.not_decrypted).decrypt(body, schema, None)
    is_encrypted = decrypted.was_encrypted or desired.origin.was_decrypted
    return _Text(decrypted.body, True, frozenset(decrypted.slots)) if is_encrypted else _Text(body)


def _with_earlier_random_values(head: Desired, text: _Text, before: _Text, schema: Schema | None) -> _Text:
    """Gives the base's values to the fields that every rendering makes anew."""
    if not (before.body and head.origin and head.origin.second_rendering):
        return text
    body = fold_string_data(text.body)

    def or_own(value_for: Callable[[Any], Any], own: Any, earlier: Any) -> Any:
        return own if (value := value_for(earlier)) is ABSENT else value

    slots = {
        place: slot._replace(value_for=partial(or_own, slot.value_for, Navigator(body).get(place)))
        for place, slot in regenerated_slots(body, fold_string_data(head.origin.second_rendering)).items()
    }
    return text._replace(body=fill(body, fold_string_data(before.body), schema or UNKNOWN, slots)[0])


def _normalized(pair: Pair) -> Object:
    """Returns what the model makes of the manifest, with the values that it dropped for their type put back."""
    body = pair.normalize(pair.manifest).body
    for path, _, is_unknown in pair.expected.problems:
        holder, value = Navigator(body).get(path[:-1]), Navigator(pair.manifest).get(path)
        if isinstance(holder, dict) and path and value is not ABSENT and not is_unknown:
            holder[path[-1]] = value
    return body


def _is_about_a_stand_in(problem: Problem, pair: Pair, desired: Desired, text: _Text) -> bool:
    """Tells whether the invalid value is ciphertext or a placeholder, which a deploy tool would replace."""
    if problem.unknown_field or not (desired.interpreter and desired.origin):
        return False
    value = Navigator(pair.manifest).get(problem.path)
    is_placeholder = isinstance(value, str) and any(syntax.sign in value for syntax in SYNTAXES)
    return problem.path in text.ciphertext or (is_placeholder and desired.origin.kind == "files")
