"""A value in one line, or as lines of YAML."""

import json
import re
from typing import Any

from kubedrift.report.terminal import quote

_WORD = re.compile(r"[\w/][\w./:@+=%-]*(?<!:)", re.ASCII)
_NOT_A_STRING = re.compile(r"true|false|null|yes|no|on|off|y|n|[\d_.]+(e[-+]?\d+)?|0[xob][\da-f_]+", re.IGNORECASE)


def inline(value: Any) -> str:
    """Flow-style YAML. A string goes bare only if it is one word that cannot be taken for another type."""
    if isinstance(value, str):
        return value if _WORD.fullmatch(value) and not _NOT_A_STRING.fullmatch(value) else quote(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(quote(item) if isinstance(item, str) else inline(item) for item in value) + "]"
    return json.dumps(value)


def yaml_lines(value: Any) -> list[str]:
    """Not yet escaped for a terminal."""
    from kubedrift.yamlio.writer import dump

    return dump(value).removesuffix("\n").split("\n")
