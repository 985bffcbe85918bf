"""Normalizes built-in types, which the server decodes into Go structs, fills with defaults and encodes again.

Each type is compiled once into lookup tables. A field is added to them when an object first uses it.
"""

from typing import Any, NamedTuple

from kubedrift.fields.schema import Schema
from kubedrift.knowledge import builtin
from kubedrift.knowledge.builtin import Field, short_name
from kubedrift.knowledge.defaults import CONDITIONAL, KEEPS_EMPTY, Rule
from kubedrift.knowledge.defaults_derived import DERIVED
from kubedrift.normalize.model.notes import LinkedPath, Normalizer, Notes, copied, flatten
from kubedrift.normalize.model.scalars import scalar_normalizer
from kubedrift.objects import ABSENT, Object

_PLAIN: dict[str, type] = {"string": str, "integer": int, "boolean": bool, "int-or-string": int}
_ZERO: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "quantity": "0", "object": {}}

# OpenAPI gives these CRD types no structure, but a map in them is a JSONSchemaProps, and so is a map in a list.
_SCHEMA_UNIONS = ("JSONSchemaPropsOrArray", "JSONSchemaPropsOrBool", "JSONSchemaPropsOrStringArray")


class _CompiledField(NamedTuple):
    normalize: Normalizer
    keeps_empty: bool


class Compiler:
    """Builds the normalizers for one kind on one Kubernetes release.

    It needs no lock, because threads that build the same part at once get equal results.
    """

    def __init__(self, kind: str, minor: int) -> None:
        self.kind = kind
        self.minor = minor
        self._structs: dict[str, _Struct] = {}

    def normalizer(self, schema: Schema, *, rounds: bool = False) -> Normalizer:
        """Returns the normalizer for values of this schema."""
        if schema.fields:
            if not schema.name:
                return _Struct(schema, self).normalize
            if schema.name not in self._structs:
                self._structs[schema.name] = _Struct(schema, self)
            return self._structs[schema.name].normalize
        if schema.type == "array":
            return _list_of(self.normalizer(schema.items), schema.items)
        if schema.values is not None:
            return _map_of(self.normalizer(schema.values, rounds=rounds), schema.values)
        if schema.name.endswith(_SCHEMA_UNIONS):
            return _union_with(
                self._structs[schema.name.rpartition("Or")[0]].normalize, not schema.name.endswith("OrArray")
            )
        return scalar_normalizer(schema, rounds=rounds)


class _Struct:
    """Normalizes one Go struct type: drops its empty and unknown fields, and fills in its defaults."""

    def __init__(self, schema: Schema, compiler: Compiler) -> None:
        self._schema = schema
        self._compiler = compiler
        self._name = short_name(schema.name)
        self._plain: dict[str, type] = {}  # A non-zero value of the listed type is stored as it is.
        self._slots: dict[str, _CompiledField] = {}
        self._known = {
            name: builtin.field(self._name, name, compiler.kind, compiler.minor) for name in schema.node["properties"]
        }
        defaults = {name: field.default for name, field in self._known.items() if field and field.default is not ABSENT}
        self._rules: list[tuple[str, Rule, Any]] = [
            (name, rule, defaults.pop(name, None))
            for name, rule in CONDITIONAL.get(self._name, {}).items()
            if name in self._known
        ]
        self._nested_defaults = [(name, value) for name, value in defaults.items() if isinstance(value, dict | list)]
        self._flat_defaults = [(name, value) for name, value in defaults.items() if not isinstance(value, dict | list)]
        self._guessed = [name for name, field in self._known.items() if field and field.guessed]
        self._rewrites = [
            derivation.rewrite
            for derivation in DERIVED.get(self._name, ())
            if compiler.minor in derivation.minors and (not derivation.kinds or compiler.kind in derivation.kinds)
        ]
        self._has_defaults = bool(defaults or self._rules or self._rewrites)

    def normalize(self, value: Any, path: LinkedPath, notes: Notes) -> Any:
        if not isinstance(value, dict):
            notes.wrong_type(path, "a map", value)
            return ABSENT
        stored = {}
        plain = self._plain
        for name, item in value.items():
            if type(item) is plain.get(name) and item:
                stored[name] = item
                continue
            slot = self._slots.get(name) or self._compile(name)
            if slot is None:
                notes.unknown_field((path, name), self._known)
            elif item is not None:
                item = slot[0](item, (path, name), notes)
                if item is not ABSENT and (item or slot[1]):
                    stored[name] = item
        if self._has_defaults:
            if self._guessed:
                notes.guessed += [flatten((path, name)) for name in self._guessed if name not in stored]
            self._fill(stored, path)
        return stored

    def _fill(self, stored: Object, path: LinkedPath) -> None:
        """Adds the defaults of omitted fields, and then applies the rules that derive one field from another."""
        for name, rule, usual in self._rules:
            if name not in stored and (value := rule(stored, usual)) is not None:
                stored[name] = self._default(name, value, path) if isinstance(value, dict | list) else value
        for name, value in self._flat_defaults:
            if name not in stored:
                stored[name] = value
        for name, value in self._nested_defaults:
            if name not in stored:
                stored[name] = self._default(name, value, path)
        for rewrite in self._rewrites:
            rewrite(stored)

    def _default(self, name: str, value: Any, path: LinkedPath) -> Any:
        """Normalizes a default value, which can have defaults of its own.

        Its problems are not the user's, so they are not reported.
        """
        slot = self._slots.get(name) or self._compile(name)
        return slot.normalize(value, (path, name), Notes()) if slot else copied(value)

    def _compile(self, name: str) -> _CompiledField | None:
        """Builds and caches the normalizer for one field. Returns None if the schema has no such field."""
        if name not in self._known:
            return None
        schema, known = self._schema.fields[name], self._known[name]
        field = known or Field(keeps_zero=True)
        normalize = self._compiler.normalizer(schema, rounds=field.rounds)
        if known is None:
            normalize = _unverified(normalize)
        elif field.gated:
            normalize = _gated(normalize)
        elif schema.type in _PLAIN and schema.node.get("format") not in ("byte", "date-time"):
            self._plain[name] = _PLAIN[schema.type]
        if schema.type == "array" or schema.values is not None:
            keeps_empty = (self._name, name) in KEEPS_EMPTY
        else:
            keeps_empty = field.keeps_zero or schema.type in ("object", "any")
        slot = self._slots[name] = _CompiledField(normalize, keeps_empty)
        return slot


def _list_of(normalize_item: Normalizer, schema: Schema) -> Normalizer:
    zero = _ZERO.get(schema.type)  # Go decodes a null item as the zero value of its type.

    def normalize(value: Any, path: LinkedPath, notes: Notes) -> Any:
        if not isinstance(value, list):
            notes.wrong_type(path, "a list", value)
            return ABSENT
        stored = []
        for index, item in enumerate(value):
            item = normalize_item(zero if item is None else item, (path, index), notes)
            stored.append(copied(zero) if item is ABSENT else item)
        return stored

    return normalize


def _map_of(normalize_item: Normalizer, schema: Schema) -> Normalizer:
    zero = _ZERO.get(schema.type)
    plain = str if schema.type == "string" and "format" not in schema.node else None

    def normalize(value: Any, path: LinkedPath, notes: Notes) -> Any:
        if not isinstance(value, dict):
            notes.wrong_type(path, "a map", value)
            return ABSENT
        stored = {}
        for key, item in value.items():
            if type(item) is not plain:
                item = normalize_item(zero if item is None else item, (path, key), notes)
            if item is not ABSENT:
                stored[key] = item
        return stored

    return normalize


def _union_with(normalize_schema: Normalizer, keeps_scalars: bool) -> Normalizer:
    """Returns the normalizer for a CRD field that holds a schema, a list or a scalar."""

    def normalize(value: Any, path: LinkedPath, notes: Notes) -> Any:
        notes.free_form = True
        if isinstance(value, list):
            return [
                normalize(item, (path, index), notes) if isinstance(item, dict) else copied(item)
                for index, item in enumerate(value)
            ]
        if not isinstance(value, dict):
            return value if keeps_scalars else ABSENT
        start = len(notes.problems)
        stored = normalize_schema(value, path, notes)
        # Here the server silently drops unknown fields even under strict validation, and published CRDs rely on that.
        notes.problems[start:] = [problem for problem in notes.problems[start:] if not problem.unknown_field]
        return stored

    return normalize


def _unverified(normalize_field: Normalizer) -> Normalizer:
    """Wraps the normalizer of a field that the model does not know, so that its use makes a result unverified."""

    def normalize(value: Any, path: LinkedPath, notes: Notes) -> Any:
        notes.unverified(path, "a field that the local model does not know")
        return normalize_field(value, path, notes)

    return normalize


def _gated(normalize_field: Normalizer) -> Normalizer:
    """Wraps the normalizer of a field behind a feature gate, so that each use of the field is recorded."""

    def normalize(value: Any, path: LinkedPath, notes: Notes) -> Any:
        notes.gated.append(flatten(path))
        return normalize_field(value, path, notes)

    return normalize
