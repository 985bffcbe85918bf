"""Finds the slots of a manifest that hold placeholders, or values that change with every rendering."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from kubedrift.compare.secrets import decoded, decoded_data, encoded
from kubedrift.differ.stand_ins import Slot
from kubedrift.fields.paths import key_text
from kubedrift.fields.values import Place, leaves, same
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.placeholders import FLUX_ESCAPE, FLUX_SIGN, KPT_MUTATION, Syntax
from kubedrift.objects import ABSENT, Object, annotations_of, dig
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_one

# A step of a JSONPath is a field, a quoted field, an index, or a filter that compares one field of a list's items.
_STEP = re.compile(
    r"""\.(?P<field>[^.\[]+)|\.?\[["'](?P<quoted>[^"']*)["']\]|\[(?P<index>\d+)\]"""
    r"""|\[\?\(@\.(?P<key>[\w-]+) *== *["']?(?P<equals>[^"')]*)["']?\)\]"""
)
# A certificate or a key counts as one line, since the number of its lines can vary.
_LINE = re.compile(r"(?s)[^\n]*-----BEGIN .*?-----END [^\n]*\n?|[^\n]*\n|[^\n]+")


def texts_of(body: Object) -> Iterator[tuple[Place, str, bool]]:
    """Yields each string with its place. A Secret's values also come decoded, which the third item tells."""
    for place, value in leaves(body):
        if isinstance(value, str) and place[-1] not in (LAST_APPLIED, KPT_MUTATION):
            yield place, value, False
    for key, text in decoded_data(body).items():
        yield ("data", key), text, True


def placeholder_slots(body: Object, syntax: Syntax, string_data: frozenset[str]) -> dict[Place, tuple[Slot, set[str]]]:
    """Returns the slots of one syntax, each with its placeholders.

    `string_data` names the keys of a Secret that the manifest gave as text, and that `body` has in base64.
    """
    slots = {}
    for place, text, is_decoded in texts_of(body):
        if is_decoded and not (syntax.in_base64 or place[1] in string_data):
            continue
        if found := set(re.findall(syntax.pattern, text)):
            slots[place] = _placeholder(syntax.tool, text, syntax.pattern, is_decoded), found
    return slots


def unknown_slots(body: Object, unknown: Mapping[str, str]) -> tuple[dict[Place, Slot], list[str]]:
    """Returns the slots of the expressions that a build could not evaluate, and the reasons for those that it has."""
    if not unknown:
        return {}, []
    pattern = "|".join(map(re.escape, sorted(unknown, key=len, reverse=True)))
    found = placeholder_slots(body, Syntax("Flux", FLUX_SIGN, pattern, in_base64=True), frozenset())
    reasons = sorted({unknown[token] for _, tokens in found.values() for token in tokens})
    return {place: slot for place, (slot, _) in found.items()}, reasons


def kpt_slots(body: Object) -> dict[Place, Slot]:
    """Returns the slots that kpt's apply-time mutation fills. Without a token, it replaces a field's whole value."""
    try:
        listed = read_one(str(annotations_of(body).get(KPT_MUTATION) or ""), KPT_MUTATION).value
    except ReadError:
        return {}  # kpt refuses such an object, so it has filled nothing in.
    texts = {place: (text, is_decoded) for place, text, is_decoded in texts_of(body)}
    slots, tokens = {}, dict[Place, list[str]]()
    for entry in listed if isinstance(listed, list) else ():
        target, token = _place_of(body, str(dig(entry, "targetPath"))), str(dig(entry, "token") or "")
        if target and not token:
            slots[target] = Slot("placeholder", "kpt", lambda live: live)
        # If the path is in a form that is not understood here, the token shows where it leads.
        for place, (text, _) in texts.items() if token else ():
            if target in (place, None) and token in text:
                tokens.setdefault(place, []).append(re.escape(token))
    for place, patterns in tokens.items():
        slots.setdefault(place, _placeholder("kpt", texts[place][0], "|".join(patterns), texts[place][1]))
    return slots


def regenerated_slots(body: Object, second: Object) -> dict[Place, Slot]:
    """Returns a slot for each value that is not the same in a second rendering."""
    others, slots = dict(leaves(second)), {}
    texts, other_texts = decoded_data(body), decoded_data(second)
    for place, value in leaves(body):
        if place not in others or same(value, others[place]) or place == ("metadata", "name"):
            continue
        value_for: Callable[[Any], Any] = partial(_with_live_lines, value, others[place])
        if place[0] == "data" and (key := str(place[-1])) in texts and key in other_texts:
            value_for = partial(_in_base64, partial(_with_live_lines, texts[key], other_texts[key]))
        slots[place] = Slot("regenerated", "Helm", value_for)
    return slots


def _placeholder(tool: str, text: str, pattern: str, is_decoded: bool) -> Slot:
    fixed, start = [""], 0  # These are the pieces of text between the placeholders.
    for match in re.finditer(pattern, text):
        fixed[-1] += text[start : match.start()]
        if match[0] == FLUX_ESCAPE:
            fixed[-1] += "$"
        else:
            fixed.append("")
        start = match.end()
    fixed[-1] += text[start:]

    def value_for(live: Any) -> Any:
        if live is ABSENT:
            return ABSENT
        # A placeholder that is the whole value can become any type, since Flux substitutes before it parses.
        return live if _fits(fixed, live if isinstance(live, str) else json.dumps(live)) else ABSENT

    return Slot("placeholder", tool, partial(_in_base64, value_for) if is_decoded else value_for)


def _fits(fixed: list[str], text: str) -> bool:
    """Tells whether the text consists of the fixed pieces, in order and with anything between them."""
    if len(fixed) == 1:
        return text == fixed[0]
    if not text.startswith(fixed[0]):
        return False
    position = len(fixed[0])
    for piece in fixed[1:-1]:
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return text.endswith(fixed[-1], position)


def _in_base64(value_for: Callable[[Any], Any], live: Any) -> Any:
    value = value_for(ABSENT if live is ABSENT else decoded(live) or "")
    return value if value is ABSENT else encoded(value)


def _with_live_lines(first: Any, second: Any, live: Any) -> Any:
    """Returns the first rendering, with the live text in each line that the second rendering has otherwise."""
    if live is ABSENT:
        return first
    if not all(isinstance(value, str) for value in (first, second, live)):
        return live
    lines, other_lines, live_lines = (_LINE.findall(text) for text in (first, second, live))
    if len(lines) != len(other_lines) or all(a != b for a, b in zip(lines, other_lines, strict=True)):
        return live
    if len(lines) != len(live_lines):
        return ABSENT
    merged = []
    for line, other, live_line in zip(lines, other_lines, live_lines, strict=True):
        name = re.match(r"[^:=]*[:=]", line)
        if line != other and name and other.startswith(name[0]) and not live_line.startswith(name[0]):
            return ABSENT  # The lines have moved, so the live line at this position is another setting.
        merged.append(line if line == other else live_line)
    return "".join(merged)


def _place_of(body: Object, json_path: str) -> Place | None:
    """Returns the place that a simple JSONPath leads to, or None."""
    steps = list(_STEP.finditer(json_path))
    if "$" + "".join(step[0] for step in steps) != json_path:
        return None
    place: list[str | int] = []
    value: Any = body
    for step in steps:
        position: Any = int(step["index"]) if step["index"] else step["field"] or step["quoted"]
        if step["key"] and isinstance(value, list):
            keys = [key_text(dig(item, step["key"])) for item in value]
            position = keys.index(step["equals"]) if step["equals"] in keys else None
        if not place and position == "stringData" and "stringData" not in body:
            position = "data"
        if not isinstance(value, dict | list) or position not in (
            value if isinstance(value, dict) else range(len(value))
        ):
            return None
        place.append(position)
        value = value[position]
    return tuple(place)
