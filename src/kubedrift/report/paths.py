"""Reads the written path of a change back into its steps, and follows them through an object without its schema."""

import json
import re
from typing import Any

from kubedrift.fields.paths import Key, Path, Step, format_path, key_text
from kubedrift.objects import ABSENT

_QUOTED = r'"(?:\\.|[^"\\])*"'
_STEP = rf'([\w-]+)|\[(\d+)\]|\[({_QUOTED})\]|\[((?:{_QUOTED}|[^\]"])*)\]'
_KEY_PAIR = rf"([^=,]+)=({_QUOTED}|[^,]*)"


def parse_path(text: str) -> Path:
    """Returns the steps that `format_path` wrote as this text, or none if it cannot have written it."""
    try:
        path = tuple(_step(*parts) for parts in re.findall(_STEP, text))
    except ValueError:
        return ()
    return path if format_path(path) == text else ()


def _step(field: str, index: str, quoted: str, key: str) -> Step:
    if field or quoted:
        return field or str(json.loads(quoted))
    if index:
        return int(index)
    pairs = re.findall(_KEY_PAIR, key)
    return Key(tuple((name, json.loads(value) if value.startswith('"') else value) for name, value in pairs))


def child(value: Any, step: Step) -> Any:
    """Returns the value one step down, or ABSENT. A list key that several items have finds none of them."""
    if isinstance(step, str):
        return value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
    if not isinstance(value, list):
        return ABSENT
    if isinstance(step, int):
        return value[step] if step < len(value) else ABSENT
    found = [
        item
        for item in value
        if isinstance(item, dict) and all(key_text(item.get(name)) == text for name, text in step.pairs)
    ]
    return found[0] if len(found) == 1 else ABSENT
