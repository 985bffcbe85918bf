"""Parses and evaluates the `${…}` expressions of Flux's substitution, which resemble those of bash.

Unlike in bash, `:+` and `:?` act like `:-`, a replacement takes no pattern, and lengths and offsets count bytes.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kubedrift.errors import KubedriftError

_DEEPEST = 50
_LONGEST_VALUE = 1 << 22  # No object of this size can be stored.
_DEFAULTS = frozenset({"=", ":=", ":-", ":?", ":+"})

_START = re.compile(r"\$[${]")
_NAME = re.compile(r"\w+")
_OPERATOR = re.compile(r":[-=?+]|[=:]|[,^]{1,2}|/[/#%]?|##?|%%?|")
_TO_BRACE = re.compile(r"(?:(?!\$\{)[^}])++")
_TO_COLON = re.compile(r"(?:(?!\$\{)[^:}])++")
_ESCAPE = r"\$\$|\\[/\\]"  # Only the arguments of a replacement have escapes.
_ESCAPED_TO_SLASH = re.compile(rf"(?:{_ESCAPE}|(?!\$\{{)[^/])++")
_ESCAPED_TO_BRACE = re.compile(rf"(?:{_ESCAPE}|(?!\$\{{)[^}}])++")
_COLONS, _SLASHES, _BRACE = re.compile(":+"), re.compile("/+"), re.compile("}")
_CLASS_MEMBER = r"(?:\\.|[^-\]\\])"
_GLOB_PART = re.compile(rf"(?s)\[(\^?+)((?:{_CLASS_MEMBER}(?:-{_CLASS_MEMBER})?)++)\]|\\.|[^\[\\]")


class BadSubstitution(KubedriftError):
    """Flux would refuse the text. The message quotes nothing of it but a variable's name."""


class Expression(NamedTuple):
    name: str
    operator: str  # It is empty for `${x}`, and "length" for `${#x}`.
    arguments: Sequence["str | Expression"]
    text: str

    @property
    def has_default(self) -> bool:
        return self.operator in _DEFAULTS

    def result(self, value: str, arguments: Sequence[str]) -> str:
        """Returns what the expression gives, for the variable's value and those of its arguments."""
        if self.has_default:
            return value or "".join(arguments)
        function = _FUNCTIONS.get(self.operator)
        return function(value, *arguments) if function else value


def parse(text: str) -> Iterator[str | Expression]:
    """Yields the literal pieces and the expressions of a text, in order. Raises BadSubstitution."""
    parser = _Parser(text)
    while start := _START.search(text, parser.position):
        yield text[parser.position : start.start()]
        parser.position = start.end()
        yield "$" if start[0] == "$$" else parser.expression(0)
    yield text[parser.position :]


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self.position = text, 0
        self._name = ""  # The variable of the latest expression, for errors.

    def expression(self, depth: int) -> Expression:
        """Reads what follows a `${`."""
        if depth > _DEEPEST:
            raise BadSubstitution("its variables are nested too deeply")
        start, self._name = self.position - 2, ""
        is_length = self._is_at("#")
        self.position += is_length
        name = self._name = self._take(_NAME)
        operator = "length" if is_length else self._take(_OPERATOR)
        arguments = list(self._arguments(operator, partial(self._argument, depth)))
        self._take(_BRACE)
        return Expression(name, operator, arguments, self._text[start : self.position])

    def _arguments(
        self, operator: str, argument: Callable[[re.Pattern[str]], str | Expression]
    ) -> Iterator[str | Expression]:
        if operator in _DEFAULTS:
            while not self._is_at("}"):
                yield argument(_TO_BRACE)
        elif operator == ":":
            yield argument(_TO_COLON)
            if not self._is_at("}"):
                self._take(_COLONS)
                yield argument(_TO_BRACE)
        elif operator.startswith("/"):
            yield argument(_ESCAPED_TO_SLASH)
            self._take(_SLASHES)
            if not self._is_at("}"):
                yield argument(_ESCAPED_TO_BRACE)
        elif operator.startswith(("#", "%")):
            yield argument(_TO_BRACE)

    def _argument(self, depth: int, pattern: re.Pattern[str]) -> str | Expression:
        if self._is_at("${"):
            self.position += 2
            return self.expression(depth + 1)
        text = self._take(pattern)
        has_escapes = pattern in (_ESCAPED_TO_SLASH, _ESCAPED_TO_BRACE)
        return re.sub(_ESCAPE, lambda escape: escape[0][1], text) if has_escapes else text

    def _is_at(self, text: str) -> bool:
        return self._text.startswith(text, self.position)

    def _take(self, pattern: re.Pattern[str]) -> str:
        if not (found := pattern.match(self._text, self.position)):
            raise BadSubstitution(f"Flux cannot read the expression ${{{self._name}…; write $${{ for a literal ${{")
        self.position = found.end()
        return found[0]


def _bytes(value: str) -> bytes:
    return value.encode(errors="surrogateescape")


def _in_case(convert: Callable[[str], str], count: int | None, value: str) -> str:
    """Converts the first `count` letters. As in Go, a letter such as ß never becomes two."""
    converted = (other if len(other := convert(letter)) == 1 else letter for letter in value[:count])
    return "".join(converted) + (value[count:] if count else "")


def _substring(value: str, *arguments: str) -> str:
    if not all(re.fullmatch(r"[-+]?[0-9]{1,18}", argument) for argument in arguments):
        return value
    data, (start, *length) = _bytes(value), map(int, arguments)
    start = max(len(data) + start, 0) if start < 0 else start
    end = start + length[0] if length else None
    if end is not None and end < min(start, len(data)):
        raise BadSubstitution("a substring has a negative length")
    return data[start:end].decode(errors="surrogateescape")


def _replace(count: int, value: str, old: str, new: str = "") -> str:
    if len(new) * (value.count(old) if count < 0 else count) > _LONGEST_VALUE:
        raise BadSubstitution("a replacement gives too long a value")
    return value.replace(old, new, count)


def _replace_prefix(value: str, old: str, new: str | None = None) -> str:
    return new + value.removeprefix(old) if new is not None and value.startswith(old) else value


def _replace_suffix(value: str, old: str, new: str | None = None) -> str:
    return value.removesuffix(old) + new if new is not None and value.endswith(old) else value


def _trim_prefix(value: str, glob: str, *, longest: bool) -> str:
    if (pattern := _glob_pattern(glob)) is None:
        return value
    ends = range(len(value), 0, -1) if longest else range(1, len(value) + 1)
    return next((value[end:] for end in ends if pattern.fullmatch(value, 0, end)), value)


def _trim_suffix(value: str, glob: str, *, longest: bool) -> str:
    """Flux reverses the pattern character by character, so a class such as [0-9] does not work here."""
    return _trim_prefix(value[::-1], glob[::-1], longest=longest)[::-1]


def _glob_pattern(glob: str) -> re.Pattern[str] | None:
    """Translates a pattern of Go's path.Match, in which `*` here matches slashes too. Returns None if it is invalid."""
    parts = list(_GLOB_PART.finditer(glob))
    if sum(len(part[0]) for part in parts) != len(glob):
        return None
    chunks = [""]  # These are the pieces between the stars.
    for part in parts:
        if part[0] == "*":
            chunks.append("")
        elif part[2]:
            ranges = re.findall(rf"(?s)({_CLASS_MEMBER})(?:-({_CLASS_MEMBER}))?", part[2])
            bounds = ((low[-1], (high or low)[-1]) for low, high in ranges)
            members = "|".join(f"[{re.escape(low)}-{re.escape(high)}]" for low, high in bounds if low <= high)
            chunks[-1] += f"(?{'!' if part[1] else '='}{members or '(?!)'})."
        else:
            chunks[-1] += "." if part[0] == "?" else re.escape(part[0][-1])
    # Atomic groups keep a pattern of many stars from taking exponential time.
    middle = "".join(f"(?>.*?{chunk})" for chunk in chunks[1:-1])
    return re.compile(chunks[0] + middle + (f".*{chunks[-1]}" if len(chunks) > 1 else ""), re.DOTALL)


_FUNCTIONS: dict[str, Callable[..., str]] = {
    "length": lambda value: str(len(_bytes(value))),
    "^": partial(_in_case, str.upper, 1),
    "^^": partial(_in_case, str.upper, None),
    ",": partial(_in_case, str.lower, 1),
    ",,": partial(_in_case, str.lower, None),
    ":": _substring,
    "/": partial(_replace, 1),
    "//": partial(_replace, -1),
    "/#": _replace_prefix,
    "/%": _replace_suffix,
    "#": partial(_trim_prefix, longest=False),
    "##": partial(_trim_prefix, longest=True),
    "%": partial(_trim_suffix, longest=False),
    "%%": partial(_trim_suffix, longest=True),
}
