"""The public surface, read from the product, as one line for each promise.

`python -m tests.compatibility.surface` adds the new lines to surface.txt. It never removes one.
"""

import argparse
import dataclasses
import inspect
import json
import re
import tomllib
import types
import typing
from pathlib import Path

import yaml

import kubedrift
from kubedrift.cli.main import build_parser, command_parsers
from kubedrift.watch.events import EventType

ROOT = Path(__file__).parents[2]
RECORD = Path(__file__).with_name("surface.txt")
_VARIABLE = re.compile(r'(?:environ(?:\.get)?[(\[]|getenv\()"([A-Z]\w+)"|"(KUBEDRIFT_\w+)"')


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


def current():
    return {line for part in (programs, flags, variables, library, schemas, events, action) for line in part()}


def programs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    yield from (f"program {name}" for name in project["scripts"])
    yield from (f"extra {name}" for name in project["optional-dependencies"] if name not in ("dev", "browser-tests"))


def flags():
    parser = build_parser("kubedrift")
    for command, subparser in {"-": parser, **command_parsers(parser)}.items():
        yield f"command {command}"
        for argument in subparser._actions:
            if not isinstance(argument, argparse._SubParsersAction):
                yield from _argument(command, argument, subparser)


def _argument(command, argument, parser):
    # Of `--flag=true` and its eleven other spellings, one stands for all.
    names = [name for name in argument.option_strings if not re.search(r"=(?i:true|f|t|0|1|false)$", name)]
    for name in names if argument.option_strings else [argument.dest]:
        facts = [{0: "switch", None: "value", "?": "optional value"}[argument.nargs]]
        facts += ["or =false"] * (f"{name}=false" in parser._option_string_actions)
        facts += ["repeatable"] * isinstance(argument, argparse._AppendAction)
        if argument.default and argument.default != argparse.SUPPRESS:
            facts.append(f"default {argument.default}")
        start = f"{'flag' if argument.option_strings else 'operand'} {command} {name}"
        yield f"{start}: {', '.join(facts)}"
        yield from (f"{start}: takes {choice}" for choice in argument.choices or ())


def variables():
    for path in (ROOT / "src").rglob("*.py"):
        yield from (f"variable {''.join(found)}" for found in _VARIABLE.findall(path.read_text(encoding="utf-8")))


def library():
    for name in kubedrift.__all__:
        value = getattr(kubedrift, name)
        if inspect.isfunction(value):
            yield f"library {name}: returns {inspect.signature(value).return_annotation.__name__}"
        else:
            yield f"library {name}: a subclass of {value.__base__.__name__}"
            members = (key for key in vars(value) if not key.startswith("_"))
            yield from (f"library {name}.{key}: property" for key in members if isinstance(vars(value)[key], property))
        if inspect.isfunction(value) or dataclasses.is_dataclass(value):
            for place, parameter in enumerate(inspect.signature(value).parameters.values()):
                start = f"library {name}.{parameter.name}"
                kind = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"position {place}"
                default = "" if parameter.default is parameter.empty else f", default {parameter.default!r}"
                yield f"{start}: {kind}{default}"
                yield from (f"{start}: may be {choice}" for choice in _alternatives(parameter.annotation))


def _alternatives(annotation):
    """Without the names of modules, which are private."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return [choice for argument in arguments for choice in _alternatives(argument)]
    if origin is typing.Literal:
        return list(map(repr, arguments))
    return [re.sub(r"(\w+\.)+(?=\w)", "", str(annotation)) if origin else annotation.__name__]


def schemas():
    for path in (ROOT / "src/kubedrift/schemas").glob("*.schema.json"):
        schema = json.loads(path.read_text(encoding="utf-8"))
        yield from (f"json {line}" for line in _keys(path.name.partition(".")[0], schema, schema))


def _keys(place, node, root):
    if not isinstance(node, dict):
        return
    if (target := node.get("$ref", "")).startswith("#/$defs/"):
        node = root["$defs"][target.removeprefix("#/$defs/")]
    elif target:
        yield f"{place}: as {target}"
    kinds = node.get("type", [])
    yield from (f"{place}: may be {kind}" for kind in ([kinds] if isinstance(kinds, str) else kinds))
    values = [node["const"]] if "const" in node else node.get("enum", [])
    yield from (f"{place}: may be {json.dumps(value)}" for value in values)
    yield from (f"{place}.{key}: always there" for key in node.get("required", []))
    for key, child in node.get("properties", {}).items():
        yield from _keys(f"{place}.{key}", child, root)
    yield from _keys(f"{place}[]", node.get("items"), root)
    yield from _keys(f"{place}.*", node.get("additionalProperties"), root)
    for number, variant in enumerate(node.get("oneOf", [])):
        yield from _keys(f"{place}(form {number})", variant, root)


def events():
    return (f"event {name}" for name in typing.get_args(EventType))


def action():
    definition = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
    yield from (f"action input {name}: default {item['default']!r}" for name, item in definition["inputs"].items())
    yield from (f"action output {name}" for name in definition["outputs"])


if __name__ == "__main__":
    added = sorted(current() - recorded())
    RECORD.write_text("".join(f"{line}\n" for line in sorted({*recorded(), *added})), encoding="utf-8", newline="\n")
    print(*added, sep="\n")
