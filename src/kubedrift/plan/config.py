"""The configuration file, .kubedrift.yaml."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from kubedrift.compare.ignore import IgnoreRule, ObjectFilter
from kubedrift.errors import KubedriftError
from kubedrift.fields.patterns import Pattern, PatternError
from kubedrift.knowledge.managers import ManagerClass
from kubedrift.objects import Source
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.limits import read_file
from kubedrift.yamlio.reader import read_one

FILE_NAME = ".kubedrift.yaml"
FORMAT_VERSION = 1
_ROLES = ("person", "deploy", "controller", "unknown")

_Where = tuple[str | int, ...]


class Config(NamedTuple):
    ignore: tuple[IgnoreRule, ...] = ()
    managers: Mapping[str, ManagerClass] = {}
    partial: tuple[ObjectFilter, ...] = ()


def load_config(path: str | Path | None) -> Config:
    """Reads `path`, or else the nearest .kubedrift.yaml from the working folder up to the repository's root."""
    file = _nearest() if path is None else Path(path)
    if file is None:
        return Config()
    try:
        data = read_file(file)
    except OSError as error:
        raise KubedriftError(f"cannot read the configuration {file}: {error.strerror}") from None
    return _Parser(read_one(data, str(file))).config()


def _nearest() -> Path | None:
    # A link that leads nowhere was meant to be the configuration, so it is found, and then reported.
    if os.path.lexists(FILE_NAME):
        return Path(FILE_NAME)
    folders = [Path.cwd(), *Path.cwd().parents]
    # Outside a repository, a file further up is as likely somebody else's.
    top = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return next(filter(os.path.lexists, (folder / FILE_NAME for folder in folders[1 : top + 1])), None)


class _Parser:
    """Strict, since a rule that is misread hides differences."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def config(self) -> Config:
        value = self._document.value
        top = self._map({} if value is None else value, (), ("version", "ignore", "managers", "partial"))
        if type(version := top.get("version", FORMAT_VERSION)) is not int:
            self._fail(("version",), f"version must be a number without quotes, such as {FORMAT_VERSION}")
        if version != FORMAT_VERSION:
            self._fail(("version",), f"this kubedrift reads version {FORMAT_VERSION} of the configuration")
        return Config(
            ignore=tuple(self._rule(item, where) for item, where in self._list(top, "ignore")),
            managers=self._managers({} if top.get("managers") is None else top["managers"]),
            partial=tuple(
                ObjectFilter(**self._texts(item, where, ObjectFilter._fields))
                for item, where in self._list(top, "partial")
            ),
        )

    def _rule(self, value: Any, where: _Where) -> IgnoreRule:
        texts = self._texts(value, where, (*ObjectFilter._fields, "path", "manager"))
        path, manager = texts.pop("path", None), texts.pop("manager", None)
        try:
            return IgnoreRule(ObjectFilter(**texts), None if path is None else Pattern(path), manager)
        except PatternError as error:
            self._fail((*where, "path"), str(error))

    def _managers(self, value: Any) -> dict[str, ManagerClass]:
        managers = self._map(value, ("managers",), None)
        for name, manager_class in managers.items():
            if manager_class not in _ROLES:
                self._fail(("managers", name), f"the class of {name} must be one of {', '.join(_ROLES)}")
        return managers

    def _list(self, top: dict[str, Any], key: str) -> list[tuple[Any, _Where]]:
        items = [] if top.get(key) is None else top[key]
        if not isinstance(items, list):
            self._fail((key,), f"{key} must be a list")
        return [(item, (key, index)) for index, item in enumerate(items)]

    def _texts(self, value: Any, where: _Where, keys: Collection[str]) -> dict[str, str]:
        texts = self._map(value, where, keys)
        if not texts:
            self._fail(where, f"an empty rule would match everything; give one of {', '.join(keys)}")
        for key, text in texts.items():
            if isinstance(text, list):
                self._fail((*where, key), f"{key} must be one string; write a rule for each value")
            if text is None or (text == "" and key != "namespace"):
                self._fail((*where, key), f"{key} is empty; leave it out to match any")
            if not isinstance(text, str):
                self._fail((*where, key), f"{key} must be one string; put it in quotes")
        return dict(texts)

    def _map(self, value: Any, where: _Where, keys: Collection[str] | None) -> dict[str, Any]:
        if not isinstance(value, dict):
            self._fail(where, "expected a map" + (f" with any of {', '.join(keys)}" if keys else ""))
        for key in value:
            if keys is not None and key not in keys:
                self._fail((*where, key), f"unknown key {key!r}; the keys here are {', '.join(keys)}")
        return value

    def _fail(self, where: _Where, reason: str) -> NoReturn:
        raise KubedriftError(f"{Source(self._document.source.file, self._document.line_of(where))}: {reason}")
