"""Reads from kubectl's kuberc file which credential plugins may run."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.errors import KubeconfigError
from kubedrift.cluster.kubeconfig import ConfigEntry, kube_home
from kubedrift.objects import dig
from kubedrift.shapes import ListOf, Map, OrNull, shape_error
from kubedrift.yamlio.document import Document, ReadError
from kubedrift.yamlio.limits import read_file
from kubedrift.yamlio.reader import read_documents

_POLICY, _ALLOWLIST = "credentialPluginPolicy", "credentialPluginAllowlist"
_SHAPE = Map(
    may_have={
        _POLICY: OrNull(frozenset(("", "AllowAll", "DenyAll", "Allowlist"))),
        # kubectl 1.35 calls the field `name`, and later releases call it `command`.
        _ALLOWLIST: OrNull(ListOf(Map(may_have={"command": OrNull(str), "name": OrNull(str)}))),
    }
)


class PluginPolicy(NamedTuple):
    """A limit on credential plugins. With an empty allowlist, none may run."""

    file: Path
    allowlist: tuple[str, ...]

    def program_for(self, command: str) -> str:
        """Returns the absolute path to run for a plugin's command. Raises KubeconfigError if it may not run.

        As in kubectl, the command and an entry match if both lead to the same path, with links not followed.
        """
        if not self.allowlist:
            raise KubeconfigError(f"the credential plugin {command} may not run: {self.file} has {_POLICY}: DenyAll")
        program = shutil.which(os.path.normpath(command))
        # A relative folder on PATH would let the working folder supply the program.
        if program is None or not Path(program).is_absolute():
            problem = f"is not installed, so it cannot be checked against the {_ALLOWLIST} of {self.file}"
            raise KubeconfigError(f"the credential plugin {command} {problem}")
        if Path(program) not in {Path(found) for entry in self.allowlist if (found := shutil.which(entry))}:
            problem = f"may not run: it is not in the {_ALLOWLIST} of {self.file}"
            raise KubeconfigError(f"the credential plugin {program} {problem}")
        return program


def plugin_policy(connection: Connection) -> PluginPolicy | None:
    """Returns the limit that the kuberc sets, or None if every plugin may run."""
    if os.environ.get("KUBERC") == "off" or os.environ.get("KUBECTL_KUBERC", "").lower() == "false":
        if connection.kuberc:
            raise KubeconfigError("--kuberc is given, but KUBERC=off or KUBECTL_KUBERC=false switches kuberc off")
        return None
    named = connection.kuberc or os.environ.get("KUBERC")
    path = Path(named) if named else kube_home() / "kuberc"
    try:
        data = read_file(path)
    except OSError as error:
        if named or not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise KubeconfigError(f"cannot read the kuberc {path}: {error.strerror}") from None
        return None
    document = _preference(data, path)
    return _policy(ConfigEntry("kuberc", document.value, document=document), path) if document else None


def _preference(data: bytes, path: Path) -> Document | None:
    """Returns the file's first Preference, or None if the file is empty.

    A broken file is an error, because the part that cannot be read may be what denies a plugin.
    """
    is_empty = True
    for document in read_documents(data, str(path)):
        if isinstance(document, ReadError):
            raise KubeconfigError(str(document))
        group = str(dig(document.value, "apiVersion")).partition("/")[0]
        if (group, dig(document.value, "kind")) == ("kubectl.config.k8s.io", "Preference"):
            return document
        is_empty = False
    if not is_empty:
        raise KubeconfigError(f"{path}: this is not a kuberc: it holds no Preference of kubectl.config.k8s.io")
    return None


def _policy(preference: ConfigEntry, path: Path) -> PluginPolicy | None:
    if found := shape_error(preference.fields, _SHAPE):
        raise preference.error(f"{found.path[0]}: {found.reason}", *found.path)
    policy, entries = preference.fields.get(_POLICY), preference.fields.get(_ALLOWLIST)
    if policy != "Allowlist":
        if entries is not None:
            raise preference.error(f"{_ALLOWLIST} needs {_POLICY}: Allowlist", _ALLOWLIST)
        return PluginPolicy(path, ()) if policy == "DenyAll" else None
    if not entries:
        raise preference.error(f"{_ALLOWLIST} is missing or empty; to allow no plugin, use DenyAll", _POLICY)
    allowlist = []
    for index, entry in enumerate(entries):
        commands = {entry[key] for key in ("command", "name") if entry.get(key)}
        if len(commands) != 1:
            raise preference.error(f"each item of {_ALLOWLIST} needs one command", _ALLOWLIST, index)
        command = commands.pop()
        if command != os.path.normpath(command):
            raise preference.error(f"write {command} as {os.path.normpath(command)}", _ALLOWLIST, index)
        allowlist.append(command)
    return PluginPolicy(path, tuple(allowlist))
