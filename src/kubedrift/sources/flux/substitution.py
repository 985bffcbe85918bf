"""Collects a Kustomization's variables, and substitutes them into the YAML text of its objects."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place
from kubedrift.objects import Object
from kubedrift.sources.flux.definitions import Definition
from kubedrift.sources.flux.envsubst import BadSubstitution, Expression, parse
from kubedrift.sources.flux.references import Data, References

_VALID_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MENTION = re.compile(r"\$\$|\$\{#?(\w+)")
# An expression of these characters reads the same in YAML with any quotes, or with none.
_PLAIN_EXPRESSION = re.compile(r"[\w${}:=/.,^#%*@+-]+", re.ASCII)


class Variable(NamedTuple):
    value: str | None  # None if it is not known.
    is_secret: bool = False
    why_unknown: str = ""
    expressions: Mapping[str, str] = {}  # Those that an earlier substitution has left in the value.


class Variables(NamedTuple):
    named: Mapping[str, Variable]
    others: Variable | None  # Set if a ConfigMap or Secret whose keys are not known may have any other name.
    # Offline, a default is taken although `others` might override it, since no live value can contradict it.
    trusts_defaults: bool = False
    problems: tuple[str, ...] = ()  # Why Flux would fail to collect them.

    def get(self, name: str, *, has_default: bool = False) -> Variable | None:
        return self.named.get(name) or (None if has_default and self.trusts_defaults else self.others)


def collect(owner: Definition, post_build: Object, references: References, *, offline: bool) -> Variables:
    named: dict[str, Variable] = {}
    others, problems, namespace = None, [], owner.object_id.namespace
    for reference in post_build.get("substituteFrom", ()):
        kind, name = reference["kind"], reference["name"]
        if (data := references.data(kind, namespace, name)) is None:
            if reference.get("optional"):
                continue
            problems.append(f"{kind} {namespace}/{name} is in neither the repository nor the cluster")
            data = Data({}, unknown=problems[-1], unknown_keys=None)
        if data.unknown_keys is None:
            others = Variable(None, kind == "Secret" or bool(others and others.is_secret), data.unknown)
            # The object may override any earlier variable. Offline, what the repository says is all there is.
            for key, earlier in () if offline else named.items():
                named[key] = others._replace(is_secret=others.is_secret or earlier.is_secret)
        named |= {key: Variable(None, True, data.unknown) for key in data.unknown_keys or ()}
        for key, value in data.values.items():
            named[key] = _variable(value, key in data.secret_keys, data.expressions)
    for key, value in post_build.get("substitute", {}).items():
        named[key] = _variable(value, owner.is_secret_at("spec", "postBuild", "substitute", key), owner.unknown)
        if owner.not_decrypted and value.startswith("ENC["):
            named[key] = Variable(None, True, f"{owner.object_id} is encrypted, and {owner.not_decrypted}")
    if invalid := next((key for key in named if not _VALID_NAME.fullmatch(key)), None):
        raise KubedriftError(f"Flux refuses the variable {invalid!r}, since a name may have only letters, digits and _")
    return Variables(named, others, offline, tuple(problems))


def _variable(value: str, is_secret: bool, expressions: Mapping[str, str]) -> Variable:
    left = {expression: why for expression, why in expressions.items() if expression in value}
    return Variable(value.replace("\n", ""), is_secret, expressions=left)


class Substitution:
    """Substitutes into one object, and keeps track of what that brings into it."""

    def __init__(self, variables: Variables, inherited: Mapping[str, str], is_strict: Callable[[], bool]) -> None:
        """`inherited` are the expressions that a parent has left in the Kustomization, for example in a patch."""
        self._variables, self._inherited, self._is_strict = variables, inherited, is_strict
        self.secret_values: set[str] = set()
        self.unknown: dict[str, str] = {}
        self.unset: set[str] = set()

    def apply(self, text: str) -> str:
        """Raises BadSubstitution. An expression whose value is not known stays in the text."""
        return "".join(self._evaluate(piece)[0] for piece in parse(text))

    def _evaluate(self, piece: str | Expression) -> tuple[str, bool]:
        """Returns the piece's text, and whether that depends on a Secret."""
        if isinstance(piece, str):
            return piece, False
        if piece.text in self._inherited:
            return self._leave(piece, self._inherited[piece.text]), False
        arguments = [self._evaluate(argument) for argument in piece.arguments]
        texts = [text for text, _ in arguments]
        variable = self._variables.get(piece.name, has_default=piece.has_default)
        if variable is None and not piece.has_default:
            if self._is_strict():
                raise BadSubstitution(f"the variable {piece.name} is not set and has no default")
            self.unset.add(piece.name)
        value, is_secret, why_unknown, expressions = variable or Variable("")
        if value is None:
            return self._leave(piece, why_unknown), False
        self.unknown |= expressions
        left = (why for expression, why in self.unknown.items() if any(expression in t for t in (value, *texts)))
        if piece.operator and not piece.has_default and (why := next(left, None)):
            return self._leave(piece, why), False
        result = piece.result(value, texts)
        if is_secret and value:
            self.secret_values |= as_substituted(value)
        is_secret = (is_secret and bool(value)) or any(is_from_secret for _, is_from_secret in arguments)
        if is_secret and result and piece.operator != "length":
            self.secret_values.add(result)
        return result, is_secret

    def _leave(self, expression: Expression, why: str) -> str:
        text = expression.text if _PLAIN_EXPRESSION.fullmatch(expression.text) else f"${{{expression.name}}}"
        self.unknown[text] = why
        return text

    def secret_places(self, value: Any, place: Place = ()) -> Iterator[Place]:
        """Yields the places that get a Secret's value, given the object as it was before the substitution."""
        if isinstance(value, str) and self._mentions_secret(value):
            yield place
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.secret_places(item, (*place, index))
        elif isinstance(value, dict):
            for key, field in value.items():
                inner = list(self.secret_places(field, (*place, key)))
                # The substitution changes such a key, so the whole map stands for it.
                yield from [place] if "$" in key and (inner or self._mentions_secret(key)) else inner

    def _mentions_secret(self, text: str) -> bool:
        names = filter(None, _MENTION.findall(text)) if "${" in text else ()
        return any((variable := self._variables.get(name)) and variable.is_secret for name in names)


def as_substituted(value: str) -> set[str]:
    """Returns the forms that a variable's value can have in an object. YAML drops the quotes that one brings along."""
    bare = (value := value.replace("\n", "")).strip()
    return {value, bare[1:-1] if bare[:1] in ("'", '"') and bare.endswith(bare[0]) else bare} - {""}
