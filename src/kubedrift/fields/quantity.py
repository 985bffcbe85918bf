"""Parses and formats resource quantities (`500m`, `1.5Gi`, `1e9`) as the API server does."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

_SYNTAX = re.compile(r"([+-]?)([0-9]*)(?:\.([0-9]*))?(?:([KMGTPE]i)|[eE]([+-]?[0-9]{1,9})|([numkMGTPE]?))")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_DECIMAL_SUFFIXES = {power: suffix for suffix, power in _DECIMAL.items()}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_LONGEST = 1000
_INT64_MAX = 2**63 - 1
_NANO, _MILLI = -9, -3


class _Amount(NamedTuple):
    """The number `digits * 10**power`. It is kept in two parts because the power can be huge."""

    digits: int
    power: int


class _Quantity(NamedTuple):
    amount: _Amount
    notation: str  # "binary", "decimal" or "exponent"
    keeps_spelling: bool


def same_quantity(one: Any, other: Any) -> bool:
    """Checks whether both values are quantities, and equal in amount."""
    first, second = _parse(_text(one)), _parse(_text(other))
    return first is not None and second is not None and first.amount == second.amount


def canonical_quantity(value: Any, *, round_to_milli: bool = False) -> str | None:
    """Returns the quantity as the server would store it, or None if the value is not a quantity.

    `round_to_milli` rounds up to a multiple of `1m`, as the server does in resource lists.
    """
    return _canonical(_text(value), round_to_milli)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if type(value) is float and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    return repr(value) if type(value) in (int, float) and abs(value) < 1e300 else ""


@lru_cache(maxsize=4096)
def _canonical(text: str, round_to_milli: bool) -> str | None:
    quantity = _parse(text)
    if quantity is None:
        return None
    amount = _round_up(quantity.amount, _MILLI) if round_to_milli else quantity.amount
    if quantity.keeps_spelling and amount == quantity.amount:
        return text
    result = _spell(amount, quantity.notation)
    # The server parses its own output again, so a binary quantity that ends up with no suffix becomes decimal.
    return _spell(amount, "decimal") if quantity.notation == "binary" and not result.endswith("i") else result


def _parse(text: str) -> _Quantity | None:
    match = _SYNTAX.fullmatch(text) if 0 < len(text) <= _LONGEST else None
    if match is None:
        return None
    sign, whole, fraction, binary, exponent, decimal = match.groups(default="")
    whole = whole.lstrip("0") or "0"
    written = whole + fraction
    digits = int(sign + written)
    if binary:
        step = _BINARY.index(binary)
        amount = _round_up(_reduced(digits * 1024**step, -len(fraction)), _NANO)
        if abs(digits) * 1024**step > _INT64_MAX * 10 ** len(fraction):
            amount = _Amount(_INT64_MAX if digits > 0 else -_INT64_MAX, 0)
        return _Quantity(amount, "binary", not fraction and len(written) + 3 * step <= 14 and digits % 8 != 0)
    power = (int(exponent) if exponent else _DECIMAL[decimal]) - len(fraction)
    # The server keeps the original text if it passes this quick test for being canonical already.
    keeps = len(written) <= 18 and power >= _NANO and power % 3 == 0 and written[0] != "0" and written[-3:] != "000"
    return _Quantity(_round_up(_reduced(digits, power), _NANO), "exponent" if exponent else "decimal", keeps)


def _reduced(digits: int, power: int) -> _Amount:
    """Returns the amount with its trailing zeros moved into the power, so that equal amounts compare equal."""
    if digits == 0:
        return _Amount(0, 0)
    while digits % 10 == 0:
        digits, power = digits // 10, power + 1
    return _Amount(digits, power)


def _round_up(amount: _Amount, power: int) -> _Amount:
    """Rounds away from zero, to a multiple of `10**power`."""
    if amount.power >= power:
        return amount
    size = -(-abs(amount.digits) // 10 ** min(power - amount.power, 2 * _LONGEST))
    return _reduced(size if amount.digits > 0 else -size, power)


def _spell(amount: _Amount, notation: str) -> str:
    """Formats an amount in binary, decimal or exponent notation."""
    digits, power = amount
    if digits == 0:
        return "0"
    if notation == "binary" and power >= 0:
        digits, step = digits * 10**power, 0
        while digits % 1024 == 0:
            digits, step = digits // 1024, step + 1
        return f"{digits}{_BINARY[step]}"
    digits, power = digits * 10 ** (power % 3), power - power % 3
    if notation == "exponent" or power not in _DECIMAL_SUFFIXES:
        return f"{digits}e{power}" if power else str(digits)
    return f"{digits}{_DECIMAL_SUFFIXES[power]}"


def smaller_quantity(one: Any, other: Any) -> bool:
    """Checks whether both values are quantities, and the first is the smaller."""
    first, second = _parse(_text(one)), _parse(_text(other))
    if first is None or second is None:
        return False
    gap = max(-2 * _LONGEST, min(2 * _LONGEST, first.amount.power - second.amount.power))
    return bool(first.amount.digits * 10 ** max(gap, 0) < second.amount.digits * 10 ** max(-gap, 0))
