"""Parses the part of jq that Argo CD's `jqPathExpressions` are written in."""

import json
import re
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.regexes import Regex

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_TOKEN = re.compile(rf'#.*\n|"(?:[^"\\]|\\.)*"|\.\.|\.?{_NAME}|-?[0-9]{{1,18}}(?:\.[0-9]+)?|[=!<>]=|//|\S')
# Binary operators, from the one that binds least.
_OPERATORS = (("|",), (",",), ("//",), ("or",), ("and",), ("==", "!=", "<", "<=", ">", ">="))
# The numbers of arguments that each function may have.
_FUNCTIONS = {
    **dict.fromkeys(("not", "length", "type", "empty", "keys", "ascii_downcase"), (0,)),
    **dict.fromkeys(("select", "startswith", "endswith", "contains", "has", "index", "map", "IN"), (1,)),
    **dict.fromkeys(("any", "all"), (0, 1, 2)),
    "test": (1, 2),
}
_MOST_TOKENS = 400


class JqError(KubedriftError):
    """The text is not a jq path expression, or uses what is not supported."""


class Node(NamedTuple):
    """An operator or a function with its operands.

    The operators that have no symbol are `literal`, `field` (also for an index), `iterate`, `try` and `array`.
    """

    name: str
    operands: "tuple[Node, ...]" = ()
    value: Any = None


_IDENTITY = Node(".")


def parse_path(text: str) -> Node:
    """Parses an expression that selects places, as the argument of `del` must. Raises KubedriftError."""
    try:
        node = _Parser(text).whole()
    except RecursionError:
        raise JqError("it is nested too deeply") from None
    if not _selects_places(node):
        raise JqError("it gives values, and not places in the object")
    return node


def _selects_places(node: Node) -> bool:
    if node.name in ("|", ",", "//", "field", "iterate", "try"):
        return all(map(_selects_places, node.operands))
    return node.name in (".", "..", "select", "empty")


class _Parser:
    def __init__(self, text: str) -> None:
        tokens = [token for token in _TOKEN.findall(text) if not re.match("#.*\n", token)]
        if len(tokens) > _MOST_TOKENS:
            raise JqError("it is too long")
        self._tokens: list[str] = ["", *reversed(tokens)]  # The empty token marks the end.

    def whole(self) -> Node:
        node = self._expression()
        if self._tokens[-1]:
            raise self._unexpected()
        return node

    def _expression(self, level: int = 0) -> Node:
        if level == len(_OPERATORS):
            return self._with_suffixes(self._term())
        node = self._expression(level + 1)
        while self._tokens[-1] in _OPERATORS[level]:
            node = Node(self._tokens.pop(), (node, self._expression(level + 1)))
        return node

    def _term(self) -> Node:
        token = self._tokens[-1]
        if self._accept(".."):
            return Node("..")
        if token.startswith("."):
            if token == "." and not self._tokens[-2].startswith(('"', "[")):
                self._tokens.pop()
            return _IDENTITY
        if self._accept("("):
            return self._until(")")
        if self._accept("["):
            return Node("array", (Node("empty") if self._accept("]") else self._until("]"),))
        if token in _FUNCTIONS:
            return self._call(self._tokens.pop())
        return Node("literal", value=self._literal())

    def _with_suffixes(self, node: Node) -> Node:
        while True:
            token = self._tokens[-1]
            if self._accept("?"):
                # After a step, `?` forgives only that step, and not those before it.
                if node.name in ("field", "iterate"):
                    node = Node("|", (node.operands[0], Node("try", (node._replace(operands=(_IDENTITY,)),))))
                else:
                    node = Node("try", (node,))
            elif re.fullmatch(rf"\.{_NAME}", token):
                node = Node("field", (node,), self._tokens.pop()[1:])
            elif self._accept(".") and self._tokens[-1].startswith('"'):
                node = Node("field", (node,), self._literal())
            elif self._accept("["):
                node = self._bracket(node)
            elif token == ".":
                raise self._unexpected()
            else:
                return node

    def _bracket(self, node: Node) -> Node:
        if self._accept("]"):
            return Node("iterate", (node,))
        fields = Node("field", (_IDENTITY,), self._literal())
        while self._accept(","):
            fields = Node(",", (fields, Node("field", (_IDENTITY,), self._literal())))
        self._expect("]")
        return fields._replace(operands=(node,)) if fields.name == "field" else Node("|", (node, fields))

    def _call(self, name: str) -> Node:
        arguments = []
        if self._accept("("):
            arguments.append(self._expression())
            while self._accept(";"):
                arguments.append(self._expression())
            self._expect(")")
        if len(arguments) not in _FUNCTIONS[name]:
            raise JqError(f"{name} with {len(arguments)} arguments is not supported")
        if name != "test":
            return Node(name, tuple(arguments))
        match [argument.value if argument.name == "literal" else None for argument in arguments]:
            case [str(pattern)] | [str(pattern), "" | "g"]:
                return Node(name, value=Regex(pattern))
            case [str(pattern), "i"]:
                return Node(name, value=Regex(f"(?i){pattern}"))
        raise JqError('test is supported only with a quoted expression, and the flag "i"')

    def _literal(self) -> Any:
        try:
            value = json.loads(self._tokens[-1])
        except ValueError:
            raise self._unexpected() from None
        self._tokens.pop()
        return value

    def _until(self, closing: str) -> Node:
        node = self._expression()
        self._expect(closing)
        return Node("|", (node, _IDENTITY))  # The pipe keeps a `?` after the parentheses from applying to one step.

    def _accept(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected()

    def _unexpected(self) -> JqError:
        return JqError(f"{token} is not supported there" if (token := self._tokens[-1]) else "it ends too early")
