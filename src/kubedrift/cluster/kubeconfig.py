"""Finds, reads and merges kubeconfig files."""

import base64
import os
from pathlib import Path
from typing import NamedTuple

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.errors import KubeconfigError
from kubedrift.objects import Object, Source
from kubedrift.shapes import ListOf, Map, OrNull, Shape, shape_error
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.limits import read_file
from kubedrift.yamlio.reader import read_one

_SECTIONS = ("cluster", "user", "context")
# The fields inside an entry are checked only if it is used, so that a faulty entry does not block the others.
_FILE_SHAPE = Map(
    may_have={
        "current-context": OrNull(str),
        **{f"{each}s": OrNull(ListOf(Map(may_have={"name": OrNull(str), each: OrNull(dict)}))) for each in _SECTIONS},
    }
)


class ConfigEntry(NamedTuple):
    """The settings of one cluster, user or context."""

    label: str  # Names the entry in error messages.
    fields: Object
    folder: Path = Path()  # Relative paths in the fields start here.
    document: Document | None = None
    path: tuple[str | int, ...] = ()  # The location of `fields` in the document.

    def error(self, problem: str, *path: str | int) -> KubeconfigError:
        """Returns an error that names this entry, and the file and line of the field at `path`."""
        problem = f"{self.label}: {problem}"
        return _error(self.document, (*self.path, *path), problem) if self.document else KubeconfigError(problem)

    def child(self, key: str) -> "ConfigEntry":
        """Returns the map under `key` as an entry of its own."""
        return self._replace(label=f"{self.label}: {key}", fields=self.fields[key], path=(*self.path, key))

    def validate(self, supported: dict[str, Shape]) -> Object:
        """Checks and returns the fields that are set. An unknown field is an error, since it might change the user."""
        fields = {key: value for key, value in self.fields.items() if value not in (None, "", [], {})}
        if found := shape_error(fields, Map(may_have=supported, others=None)):
            # Only a known key is shown, because a missing colon can turn a credential into a key.
            key = found.path[0]
            raise self.error(f"{key}: {found.reason}" if key in supported else found.reason, *found.path)
        return fields

    def pem(self, key: str) -> bytes | None:
        """Returns a certificate or key, from the file that `<key>` names or from the base64 in `<key>-data`."""
        file, data = self.fields.get(key), self.fields.get(f"{key}-data")
        if file and data:
            raise self.error(f"{key} and {key}-data exclude each other")
        try:
            if file:
                return Path(self.folder, file).read_bytes()
            return base64.b64decode("".join(data.split()), validate=True) if data else None
        except OSError as error:
            # The file name is not shown, because people paste a private key there by mistake.
            raise self.error(f"cannot read the file that {key} names: {error.strerror}") from None
        except ValueError:
            raise self.error(f"{key} is not a file name" if file else f"{key}-data is not base64") from None


class Kubeconfig(NamedTuple):
    """The merged content of the kubeconfig files."""

    current_context: str
    entries: dict[str, dict[str, ConfigEntry]]  # By `cluster`, `user` or `context`, then by name.

    def entry(self, section: str, name: str | None) -> ConfigEntry:
        """Returns the cluster, user or context of that name, or an empty entry if no name is given."""
        if not name:
            return ConfigEntry(f"the {section} settings", {})
        if name not in self.entries[section]:
            known = ", ".join(sorted(self.entries[section])) or "none"
            raise KubeconfigError(f'the kubeconfig has no {section} "{name}" (it has: {known})')
        return self.entries[section][name]


def load_kubeconfig(connection: Connection) -> Kubeconfig:
    """Reads and merges the files. As in kubectl, the first file that defines a name supplies the whole entry."""
    current = ""
    entries: dict[str, dict[str, ConfigEntry]] = {section: {} for section in _SECTIONS}
    for path in _files(connection):
        document = _read(path, required=bool(connection.kubeconfig))
        current = current or (document.value or {}).get("current-context") or ""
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
    """Reads one file and checks its outline. The document's value is None if the file is empty or missing."""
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
    if found := shape_error(value, _FILE_SHAPE):
        raise _error(document, found.path, f"{'.'.join(map(str, found.path))}: {found.reason}")
    return document


def _section(document: Document, section: str, file: Path) -> dict[str, ConfigEntry]:
    """Returns the clusters, users or contexts of one file, by name."""
    key = f"{section}s"
    entries = {}
    for index, item in enumerate((document.value or {}).get(key) or []):
        name, fields = item.get("name") or "", item.get(section) or {}
        entry = ConfigEntry(f'{section} "{name}"', fields, file.absolute().parent, document, (key, index, section))
        if name in entries:
            raise entry.error("defined twice")
        entries[name] = entry
    return entries


def _error(document: Document, path: tuple[str | int, ...], problem: str) -> KubeconfigError:
    return KubeconfigError(f"{Source(document.source.file, document.line_of(path))}: {problem}")
