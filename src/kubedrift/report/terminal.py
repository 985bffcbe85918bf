"""Colours text, and escapes text from manifests or the cluster so that it cannot control a terminal or a CI runner."""

import os
import re
from typing import Literal, NamedTuple, TextIO

Style = Literal["bold", "dim", "red", "green", "yellow", "magenta", "cyan"]

_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}
_SHORT_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}
_BEYOND_PLAIN_ASCII = re.compile(r"[^ -~]")
# Python calls these fillers and variation selectors printable, yet they draw nothing.
_INVISIBLE = r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
# A GitHub runner obeys `::` at the start of a log line, after any space, and the older `##[` anywhere in one.
_LOG_COMMAND = r"(?m)^([^\S\n]*):(?=:)"


def is_terminal(stream: TextIO) -> bool:
    """Checks whether the stream is a terminal that understands escape sequences."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def use_colour(stream: TextIO) -> bool:
    """Decides whether to colour a stream. NO_COLOR and FORCE_COLOR override the check for a terminal."""
    if os.environ.get("NO_COLOR"):
        return False
    if forced := os.environ.get("FORCE_COLOR"):
        return forced not in ("0", "false")
    return is_terminal(stream)


class Paint(NamedTuple):
    """Styles text, or leaves it as it is where colour is off."""

    colour: bool

    def __call__(self, text: str, style: Style | None) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self.colour and style and text else text


def escape(text: str) -> str:
    """Returns the text as one visible line, with escapes for control, bidirectional and invisible characters."""
    return _BEYOND_PLAIN_ASCII.sub(_spell_if_hidden, text)


def quote(text: str, *, ascii_only: bool = False) -> str:
    """Returns the text as a double-quoted YAML string. Different texts always give different results."""
    inner = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + _BEYOND_PLAIN_ASCII.sub(_spell if ascii_only else _spell_if_hidden, inner) + '"'


def defuse(lines: str) -> str:
    """Escapes anything that a CI runner would take for a workflow command. JSON still decodes to the same data."""
    if "::" in lines:
        lines = re.sub(_LOG_COMMAND, r"\1\\u003a", lines)
    return lines.replace("##[", r"#\u0023[")


def _spell_if_hidden(match: re.Match[str]) -> str:
    return match[0] if match[0].isprintable() and not re.match(_INVISIBLE, match[0]) else _spell(match)


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _SHORT_ESCAPES.get(match[0]) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")
