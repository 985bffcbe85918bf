"""The configuration file, .kubedrift.yaml."""

import os
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, NoReturn, get_args

from kubedrift.compare.ignore import IgnoreRule, ObjectFilter
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.patterns import Pattern, PatternError
from kubedrift.knowledge.managers import ManagerClass
from kubedrift.objects import Source, dig
from kubedrift.shapes import ListOf, Map, OrNull, Shape, shape_error
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.limits import read_file
from kubedrift.yamlio.reader import read_one

FILE_NAME = ".kubedrift.yaml"
FORMAT_VERSION = 1
_FILTER_KEYS: dict[str, Shape] = dict.fromkeys(ObjectFilter._fields, str)
# Unknown keys are refused, because a misspelt rule could match more than its author meant and hide differences.
_SHAPE = Map(
    may_have={
        "version": int,
        "ignore": OrNull(ListOf(Map(may_have={**_FILTER_KEYS, "path": str, "manager": str}, others=None))),
        "managers": OrNull(Map(others=frozenset(get_args(ManagerClass)))),
        "partial": OrNull(ListOf(Map(may_have=_FILTER_KEYS, others=None))),
    },
    others=None,
)


class Config(NamedTuple):
    ignore: tuple[IgnoreRule, ...] = ()
    managers: Mapping[str, ManagerClass] = {}
    partial: tuple[ObjectFilter, ...] = ()

    def ignoring(self, paths: Iterable[str]) -> "Config":
        """Adds a rule for each value of --ignore."""
        return self._replace(ignore=(*self.ignore, *(IgnoreRule(path=Pattern(path)) for path in paths)))


def load_config(path: str | PathLike[str] | None) -> Config:
    """Reads `path`, or else the nearest .kubedrift.yaml from the working folder up to the repository's root."""
    file = _nearest() if path is None else Path(path)
    if file is None:
        return Config()
    try:
        data = read_file(file)
    except OSError as error:
        raise KubedriftError(f"cannot read the configuration {file}: {error.strerror}") from None
    return _parse(read_one(data, str(file)))


def _nearest() -> Path | None:
    # lexists also finds a broken link, which is then reported and not skipped in silence.
    if os.path.lexists(FILE_NAME):
        return Path(FILE_NAME)
    folders = [Path.cwd(), *Path.cwd().parents]
    # Outside a repository only the working folder counts, since a file further up may belong to another project.
    top = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return next(filter(os.path.lexists, (folder / FILE_NAME for folder in folders[1 : top + 1])), None)


def _parse(document: Document) -> Config:
    top = {} if document.value is None else document.value
    # The version comes first, since a later version may have keys that this one does not know.
    if type(version := dig(top, "version")) is int and version != FORMAT_VERSION:
        _fail(document, ("version",), f"this kubedrift reads version {FORMAT_VERSION} of the configuration")
    if error := shape_error(top, _SHAPE):
        where = "" if "unknown key" in error.reason else format_path(error.path)
        _fail(document, error.path, f"{where}: {error.reason}" if where else error.reason)
    rules = []
    for index, rule in enumerate(_rules(document, "ignore")):
        objects = ObjectFilter(**{key: rule[key] for key in _FILTER_KEYS if key in rule})
        try:
            rules.append(IgnoreRule(objects, Pattern(rule["path"]) if "path" in rule else None, rule.get("manager")))
        except PatternError as problem:
            _fail(document, ("ignore", index, "path"), str(problem))
    partial = tuple(ObjectFilter(**rule) for rule in _rules(document, "partial"))
    return Config(tuple(rules), top.get("managers") or {}, partial)


def _rules(document: Document, section: str) -> list[dict[str, str]]:
    """Returns the rules of one section, and refuses those that would match everything or nothing."""
    rules: list[dict[str, str]] = dig(document.value, section) or []
    for index, rule in enumerate(rules):
        if not rule:
            _fail(document, (section, index), "an empty rule would match everything; give it a key, such as kind")
        for key, text in rule.items():
            if not text and key != "namespace":  # An empty namespace means cluster scope.
                _fail(document, (section, index, key), f"{key} is empty; leave it out to match any")
    return rules


def _fail(document: Document, path: Sequence[str | int], reason: str) -> NoReturn:
    raise KubedriftError(f"{Source(document.source.file, document.line_of(path))}: {reason}")
