"""Gives unquoted and tagged scalars the meaning that kubectl does: it parses with go-yaml v2, then converts to JSON."""

import binascii
import math
import re
import struct

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19})|0b([-+][01]+)")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?")
_INT64 = range(-(2**63), 2**63)
STANDARD_TAG = "tag:yaml.org,2002:"
_TYPES_OF_TAG: dict[str, tuple[type, ...]] = {
    STANDARD_TAG + "int": (int,),
    STANDARD_TAG + "float": (int, float),
    STANDARD_TAG + "bool": (bool,),
    STANDARD_TAG + "null": (type(None),),
}


class ScalarError(ValueError):
    """A scalar that has no JSON value. The message does not quote it."""


def resolve(text: str) -> Scalar:
    """Returns the YAML value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-":
        digits = text.replace("_", "")
        integer = _integer(digits)
        if integer is not None:
            return integer
        is_float = _FLOAT.fullmatch(digits)
    elif text[0] == ".":
        digits = text
        is_float = _FRACTION.fullmatch(text)
    else:
        return text
    return float(digits) if is_float and math.isfinite(float(digits)) else text


def _integer(digits: str) -> int | None:
    match = _INTEGER.fullmatch(digits)
    if not match:
        return None
    if match[2]:  # go-yaml lets a sign follow `0b`.
        number = int(match[2], 2)
        return number if number in _INT64 else None
    number = int(digits, 8 if match[1] else 0)
    return number if number in _INT64 or (digits[0] not in "+-" and number < 2**64) else None


def resolve_tagged(tag: str, text: str) -> Scalar:
    """Returns the YAML value of a scalar with an explicit tag. An unknown tag makes it a string."""
    if tag == STANDARD_TAG + "binary":
        try:
            return binascii.a2b_base64(text.replace("\n", ""), strict_mode=True).decode()
        except ValueError:
            raise ScalarError("a value tagged as binary is not UTF-8 text in base64") from None
    if tag not in _TYPES_OF_TAG:
        return text
    value = resolve(text)
    if type(value) not in _TYPES_OF_TAG[tag]:
        raise ScalarError("a value does not fit its tag")
    return value


def as_value(value: Scalar) -> Scalar:
    """Returns the value after Go's JSON conversion: whole floats become integers, and huge integers are rounded."""
    if isinstance(value, int) and value not in _INT64:
        value = float(value)
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        raise ScalarError("infinity and not-a-number have no JSON form; quote the value if it is text")
    if not value.is_integer() or abs(value) >= 1e21:
        return value
    if abs(value) < 1e16:
        return int(value)
    mantissa, _, exponent = repr(value).partition("e")  # Go prints the shortest digits, then zeros.
    whole, _, fraction = mantissa.partition(".")
    return int(whole + fraction.ljust(int(exponent), "0"))


def as_key(value: Scalar) -> str:
    """Returns the string that a scalar becomes when it is the key of a map."""
    if value is None:
        raise ScalarError("a key is null or empty; quote it if it is text")
    if isinstance(value, bool):
        return "true" if value else "false"
    return _float_key(value) if isinstance(value, float) else str(value)


def _float_key(value: float) -> str:
    """Formats a float as kubectl does for a key: with Go's shortest `%g` form, at 32-bit precision."""
    single = _single_precision(value)
    if not math.isfinite(single):
        return str(single).replace("inf", ".inf").replace("nan", ".nan")
    candidates = (f"{single:.{precision}e}" for precision in range(9))
    shortest = next(text for text in candidates if _single_precision(float(text)) == single)
    return shortest if abs(single) >= 1e6 else f"{float(shortest):.9g}"


def _single_precision(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
