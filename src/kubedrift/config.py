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
from kubedrift.objects import Object, Source, dig
from kubedrift.shapes import ListOf, Map, OrNull, Shape, shape_error
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.limits import read_file
from kubedrift.yamlio.reader import read_one

FILE_NAME = ".kubedrift.yaml"
FORMAT_VERSION = 1
_FILTER_KEYS: dict[str, Shape] = dict.fromkeys(ObjectFilter._fields, str)
# Unknown keys are refused, because a misspelt rule could match more than its author meant and hide differences.
# A pull request can edit this file, so no source here may run code: no helmfile, no chart, and no program's flags.
# Each kind of source has one option at most.
_SOURCE_KINDS = {"path": "recursive", "kustomize": None, "helmRelease": "skipCrds", "flux": None, "argocd": None}
_SOURCE_KEYS: dict[str, Shape] = {**dict.fromkeys(_SOURCE_KINDS, str), "recursive": bool, "skipCrds": bool}
_RUN_CODE = ("helmfile", "chart")
_SHAPE = Map(
    may_have={
        "version": int,
        "ignore": OrNull(ListOf(Map(may_have={**_FILTER_KEYS, "path": str, "manager": str}, others=None))),
        "managers": OrNull(Map(others=frozenset(get_args(ManagerClass)))),
        "partial": OrNull(ListOf(Map(may_have=_FILTER_KEYS, others=None))),
        "sources": OrNull(ListOf(Map(may_have=_SOURCE_KEYS, others=None))),
    },
    others=None,
)


class ConfiguredSource(NamedTuple):
    """An entry of `sources`. A path starts at the working folder, and no longer at the configuration's."""

    key: str  # One of path, kustomize, helmRelease, flux and argocd.
    value: str
    recursive: bool = False
    skip_crds: bool = False


class Config(NamedTuple):
    ignore: tuple[IgnoreRule, ...] = ()
    managers: Mapping[str, ManagerClass] = {}
    partial: tuple[ObjectFilter, ...] = ()
    sources: tuple[ConfiguredSource, ...] = ()
    file: str = ""  # Where it was read from, if there is a file.

    def ignoring(self, paths: Iterable[str]) -> "Config":
        """Adds a rule for each value of --ignore."""
        return self._replace(ignore=(*self.ignore, *(IgnoreRule(path=Pattern(path)) for path in paths)))


def load_config(path: str | PathLike[str] | None) -> Config:
    """Reads `path`, or else the nearest .kubedrift.yaml from the working folder up to the repository's root."""
    file = _nearest() if path is None else Path(path)
    if file is None:
        return Config()
    return read_config(file, str(file))


def read_config(file: Path, name: str) -> Config:
    """Reads a file as if it were at `name`, which is where its relative paths then start."""
    try:
        data = read_file(file)
    except OSError as error:
        raise KubedriftError(f"cannot read the configuration {name}: {error.strerror}") from None
    return _parse(read_one(data, name))


def _nearest() -> Path | None:
    # lexists also finds a broken link, which is then reported and not skipped in silence.
    if os.path.lexists(FILE_NAME):
        return Path(FILE_NAME)
    # Outside a repository only the working folder counts, since a file further up may belong to another project.
    root = _repository_of(Path.cwd())
    folders = [folder for folder in Path.cwd().parents if root and folder.is_relative_to(root)]
    return next(filter(os.path.lexists, (folder / FILE_NAME for folder in folders)), None)


def _repository_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def _parse(document: Document) -> Config:
    top = {} if document.value is None else document.value
    # The version comes first, since a later version may have keys that this one does not know.
    if type(version := dig(top, "version")) is int and version != FORMAT_VERSION:
        _fail(document, ("version",), f"this kubedrift reads version {FORMAT_VERSION} of the configuration")
    if error := shape_error(top, _SHAPE):
        if len(error.path) == 3 and error.path[0] == "sources" and (key := error.path[2]) in _RUN_CODE:
            _fail(document, error.path, f"a {key} runs code, so only the command line can name one, with --{key}")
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
    sources = tuple(_source(document, index, entry) for index, entry in enumerate(top.get("sources") or ()))
    return Config(tuple(rules), top.get("managers") or {}, partial, sources, document.source.file)


def _source(document: Document, index: int, entry: Object) -> ConfiguredSource:
    keys = [key for key in entry if key in _SOURCE_KINDS]
    if len(keys) != 1:
        _fail(document, ("sources", index), f"a source has exactly one of {', '.join(_SOURCE_KINDS)}")
    key, value = keys[0], entry[keys[0]]
    for option in entry.keys() - {key, _SOURCE_KINDS[key]}:
        _fail(document, ("sources", index, option), f"{option} does not go with {key}")
    if not value or not value.isprintable():
        _fail(document, ("sources", index, key), f"{key} is empty, or holds a control character")
    if key != "helmRelease":
        if value == "-" or "://" in value:
            _fail(document, ("sources", index, key), f"{key} takes a local path; only a flag can name a URL or -")
        folder = Path(document.source.file).parent
        root = _repository_of(folder.resolve())
        if root and not Path(os.path.realpath(folder / value)).is_relative_to(root):
            _fail(document, ("sources", index, key), f"{value} is outside the repository; only a flag can name it")
        value = os.path.relpath(folder / value)
        value = os.path.join(os.curdir, value) if value == "-" else value  # noqa: PTH118 (pathlib drops the dot)
    return ConfiguredSource(key, value, entry.get("recursive", False), entry.get("skipCrds", False))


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
