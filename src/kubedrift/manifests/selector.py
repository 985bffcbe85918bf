"""Parses and evaluates label selectors, in the grammar of kubectl's `-l`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kubedrift.errors import KubedriftError

_TOKEN = r"!=|==|[=!(),<>]|[^\s=!(),<>]+"
_SYMBOLS = frozenset(("!=", "==", "=", "!", "(", ")", ",", "<", ">", ""))  # The empty token marks the end.
_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_KEY = rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}"
_NAME_RULE = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
_OPERATORS = {"=": "in", "==": "in", "in": "in", "!=": "notin", "notin": "notin", "<": "<", ">": ">"}


class SelectorError(KubedriftError):
    """The text is not a label selector."""


class Requirement(NamedTuple):
    """One condition of a selector, such as `app=web` or `!canary`."""

    key: str
    operator: str  # One of: exists, absent, in, notin, <, >.
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        if self.key not in labels:
            return self.operator in ("absent", "notin")
        value = _label_text(labels[self.key])
        if self.operator in ("in", "notin"):
            return (value in self.values) == (self.operator == "in")
        if self.operator in ("<", ">"):
            number, bound = _integer(value), int(self.values[0])
            return number is not None and (number < bound if self.operator == "<" else number > bound)
        return self.operator == "exists"


class Selector(NamedTuple):
    """Requirements that must all hold. With none, everything matches."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str] | None) -> bool:
        known = labels if isinstance(labels, Mapping) else {}
        return all(requirement.matches(known) for requirement in self.requirements)


def parse_selector(text: str) -> Selector:
    """Parses a label selector. Raises SelectorError if it is not valid."""
    return _Parser(text).selector()


def _label_text(value: object) -> str:
    """Returns a label's value as text.

    A manifest with an unquoted `version: 2` is then still selected, and its type error gets reported.
    """
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _integer(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,63}", text) and -(2**63) <= int(text) < 2**63 else None


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: list[str] = ["", *reversed(re.findall(_TOKEN, text))]

    def selector(self) -> Selector:
        if not self._peek():
            return Selector()
        requirements = [self._requirement()]
        while self._accept(","):
            requirements.append(self._requirement())
        if self._peek():
            raise self._unexpected("',' or the end")
        return Selector(tuple(requirements))

    def _requirement(self) -> Requirement:
        is_negated = self._accept("!")
        if self._peek() in _SYMBOLS:
            raise self._unexpected("a label key")
        key = self._tokens.pop()
        if not re.fullmatch(_KEY, key):
            raise self._error(f"{key!r} is not a label key: an optional DNS name and '/', then {_NAME_RULE}")
        if is_negated or self._peek() in (",", ""):
            return Requirement(key, "absent" if is_negated else "exists")
        if self._peek() not in _OPERATORS:
            raise self._unexpected("one of =, ==, !=, in, notin, < and >")
        operator = self._tokens.pop()
        values = self._value_set() if operator in ("in", "notin") else (self._value(),)
        if operator in ("<", ">") and _integer(values[0]) is None:
            raise self._error(f"{operator} needs an integer after it")
        return Requirement(key, _OPERATORS[operator], values)

    def _value_set(self) -> tuple[str, ...]:
        if not self._accept("("):
            raise self._unexpected("'('")
        values = [self._value()]
        while self._accept(","):
            values.append(self._value())
        if not self._accept(")"):
            raise self._unexpected("',' or ')'")
        return tuple(values)

    def _value(self) -> str:
        if self._peek() in _SYMBOLS:
            return ""
        value = self._tokens.pop()
        if not re.fullmatch(_NAME, value):
            raise self._error(f"{value!r} is not a label value: {_NAME_RULE}")
        return value

    def _peek(self) -> str:
        return self._tokens[-1]

    def _accept(self, token: str) -> bool:
        """Consumes the next token if it is `token`, and says whether it did."""
        return self._peek() == token and bool(self._tokens.pop())

    def _unexpected(self, expected: str) -> SelectorError:
        return self._error(f"expected {expected}, but found {repr(self._peek()) if self._peek() else 'the end'}")

    def _error(self, reason: str) -> SelectorError:
        return SelectorError(f"invalid label selector {self._text!r}: {reason}")
