"""Merges what one release showed into the model's data files, which hold one entry a line so that they diff well."""

import json
from collections import defaultdict

from kubedrift.knowledge.builtin import DATA


def save_fields(minor, types):
    """Each field is a list of `[first minor, last minor, flags, default?]`."""
    old = _load("fields.json", minors=[], types={})
    history = defaultdict(dict)
    for type_name, fields in old["types"].items():
        for name, spans in fields.items():
            for first, last, *behaviour in spans:
                history[type_name, name] |= {
                    at: behaviour for at in old["minors"] if first <= at <= last and at != minor
                }
    for type_name, fields in types.items():
        for name, behaviour in fields.items():
            history[type_name, name][minor] = behaviour
    minors = sorted({*old["minors"], minor})
    merged = defaultdict(dict)
    for (type_name, name), by_minor in history.items():
        if by_minor:
            merged[type_name][name] = _spans(by_minor, minors)
    _save("fields.json", minors=minors, types=merged)


def _spans(by_minor, minors):
    spans, previous = [], None
    for minor in minors:
        behaviour = by_minor.get(minor)
        if behaviour is not None and behaviour == previous:
            spans[-1][1] = minor
        elif behaviour is not None:
            spans.append([minor, minor, *behaviour])
        previous = behaviour
    return spans


def save_schemas(minor, kinds, definitions):
    """The newest release wins; an older one adds only what has since been removed."""
    old = _load("schemas.json", minor=0, kinds={}, definitions={})
    keys = ("plural", "namespaced", "verbs", "definition")
    new = {"kinds": {f"{kind['apiVersion']} {kind['kind']}": {key: kind[key] for key in keys} for kind in kinds}}
    new["definitions"] = definitions
    loser, winner = (old, new) if minor >= old["minor"] else (new, old)
    kinds, definitions = (loser[part] | winner[part] for part in ("kinds", "definitions"))
    used, pending = {}, [kind["definition"] for kind in kinds.values()]
    while pending:
        if (name := pending.pop()) not in used:
            used[name] = definitions[name]
            pending.extend(_references(used[name]))
    _save("schemas.json", minor=max(minor, old["minor"]), kinds=kinds, definitions=used)


def _references(node):
    if "$ref" in node:
        yield node["$ref"]
    for child in (*node.get("properties", {}).values(), node.get("items"), node.get("additionalProperties")):
        yield from _references(child) if child else ()


def _load(name, **empty):
    return json.loads((DATA / name).read_bytes()) if (DATA / name).exists() else empty


def _save(name, **parts):
    def dump(value):
        return json.dumps(value, separators=(",", ":"), sort_keys=True)

    def lines(value):
        if not isinstance(value, dict):
            return dump(value)
        return "{\n" + ",\n".join(f"{dump(key)}:{dump(value[key])}" for key in sorted(value)) + "\n}"

    text = "{" + ",\n".join(f"{dump(key)}:{lines(value)}" for key, value in parts.items()) + "}\n"
    (DATA / name).write_text(text, encoding="utf-8", newline="\n")
