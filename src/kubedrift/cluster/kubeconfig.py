"""Finds, reads and merges kubeconfig files."""

import base64
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.errors import KubeconfigError
from kubedrift.objects import Object, Source
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.limits import read_file
from kubedrift.yamlio.reader import read_one

_TYPE_NAMES = {str: "a string", bool: "true or false", list: "a list", dict: "a map"}


class Entry(NamedTuple):
    """One cluster, user or context. `label` names it in errors, and paths in it start from `folder`."""

    label: str
    fields: Object
    folder: Path = Path()
    document: Document | None = None
    where: tuple[str | int, ...] = ()  # The way to `fields` in the document.

    def error(self, problem: str, key: str = "") -> KubeconfigError:
        problem = f"{self.label}: {problem}"
        return _error(self.document, (*self.where, key), problem) if self.document else KubeconfigError(problem)

    def inner(self, key: str) -> "Entry":
        return self._replace(label=f"{self.label}: {key}", fields=self.fields[key], where=(*self.where, key))

    def checked(self, supported: Mapping[str, type]) -> Object:
        """The fields that are set. An unknown one could change who we are, so it is refused."""
        fields = {key: value for key, value in self.fields.items() if value not in (None, "", [], {})}
        for key, value in fields.items():
            if key not in supported:
                # A lost colon turns a credential into a key, so only what looks like a field name is quoted.
                shown = key if re.fullmatch(r"[A-Za-z_-]{1,30}", key) else "one of its fields"
                raise self.error(f"{shown} is not supported", key)
            if not isinstance(value, supported[key]):
                raise self.error(f"{key} must be {_TYPE_NAMES[supported[key]]}", key)
        return fields

    def strings(self, key: str, values: Any) -> list[str]:
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise self.error(f"{key} must be a list of strings", key)
        return values

    def pem(self, key: str) -> bytes | None:
        """What `key` points to, or what `key-data` holds."""
        file, data = self.fields.get(key), self.fields.get(f"{key}-data")
        if file and data:
            raise self.error(f"{key} and {key}-data exclude each other")
        try:
            if file:
                return Path(self.folder, file).read_bytes()
            return base64.b64decode("".join(data.split()), validate=True) if data else None
        except OSError as error:
            # The name is not shown: people paste a key where its file's name belongs.
            raise self.error(f"cannot read the file that {key} names: {error.strerror}") from None
        except ValueError:
            raise self.error(f"{key} is not a file name" if file else f"{key}-data is not base64") from None


class Kubeconfig(NamedTuple):
    current_context: str
    entries: dict[str, dict[str, Entry]]  # By `cluster`, `user` or `context`, then by name.

    def entry(self, section: str, name: str | None) -> Entry:
        if not name:
            return Entry(f"the {section} settings", {})
        if name not in self.entries[section]:
            known = ", ".join(sorted(self.entries[section])) or "none"
            raise KubeconfigError(f'the kubeconfig has no {section} "{name}" (it has: {known})')
        return self.entries[section][name]


def load_kubeconfig(connection: Connection) -> Kubeconfig:
    """As in kubectl, the first file to define a name gives the whole entry."""
    current = ""
    entries: dict[str, dict[str, Entry]] = {"cluster": {}, "user": {}, "context": {}}
    for path in _files(connection):
        document = _read(path, required=bool(connection.kubeconfig))
        chosen = (document.value or {}).get("current-context") or ""
        if not isinstance(chosen, str):
            raise _error(document, ("current-context",), "current-context must be a string; put it in quotes")
        current = current or chosen
        for section in entries:
            entries[section] = _section(document, section, path) | entries[section]
    return Kubeconfig(current, entries)


def context_names(connection: Connection) -> list[str]:
    return sorted(load_kubeconfig(connection).entries["context"])


def kube_home() -> Path:
    # Unlike Path.home(), this does not raise for a user with no home, as in some containers.
    return Path(os.path.expanduser("~"), ".kube")  # noqa: PTH111


def _files(connection: Connection) -> list[Path]:
    if connection.kubeconfig:
        return [Path(connection.kubeconfig)]
    if listed := os.environ.get("KUBECONFIG"):
        return [Path(name) for name in dict.fromkeys(listed.split(os.pathsep)) if name]
    return [kube_home() / "config"]


def _read(path: Path, *, required: bool) -> Document:
    """Its value is a map, or None."""
    try:
        data = read_file(path)
    except OSError as error:
        if required or not isinstance(error, FileNotFoundError):
            raise KubeconfigError(f"cannot read the kubeconfig {path}: {error.strerror}") from None
        data = b""
    document = read_one(data, str(path))
    value = {} if document.value is None else document.value
    if not isinstance(value, dict) or value.get("kind") not in (None, "", "Config"):
        raise _error(document, ("kind",), "this is not a kubeconfig")
    return document


def _section(document: Document, section: str, path: Path) -> dict[str, Entry]:
    key = f"{section}s"
    items = (document.value or {}).get(key) or []
    if not isinstance(items, list):
        raise _error(document, (key,), f"{key} must be a list")
    entries = {}
    for index, item in enumerate(items):
        if not isinstance(item, dict) or not isinstance(name := item.get("name") or "", str):
            raise _error(document, (key, index, "name"), f"each of the {key} needs a name that is a string")
        fields, where = item.get(section) or {}, (key, index, section)
        entry = Entry(f'{section} "{name}"', fields, path.absolute().parent, document, where)
        if name in entries:
            raise entry.error("defined twice")
        if not isinstance(entry.fields, dict):
            raise entry.error(f"{section} must be a map")
        entries[name] = entry
    return entries


def _error(document: Document, where: tuple[str | int, ...], problem: str) -> KubeconfigError:
    return KubeconfigError(f"{Source(document.source.file, document.line_of(where))}: {problem}")
