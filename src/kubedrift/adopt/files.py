"""Edits one manifest file in memory, checks the result by reading it again, and replaces the file in one step."""

import os
from pathlib import Path

from kubedrift.adopt.editor.editing import EditableText
from kubedrift.adopt.editor.splicing import NotEditable
from kubedrift.atomic_files import copy_permissions, replacing
from kubedrift.compare.secrets import holds_secrets
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import same
from kubedrift.knowledge.placeholders import SOPS_SIGN
from kubedrift.manifests.extract import extract
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object
from kubedrift.yamlio.dialect import KUBECTL, Dialect
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents


class ManifestFile:
    def __init__(self, name: str, dialect: Dialect = KUBECTL) -> None:
        self.name, self._dialect = name, dialect
        self._path = Path(name).resolve()  # For a symbolic link, its target is replaced.
        self._data = self._path.read_bytes()
        self._editor = EditableText(self._data, dialect)
        self.text_before = self._editor.text
        self._objects, doubtful = _read(self._data, name, dialect)
        self._intended = [manifest.body for _, manifest in self._objects]
        secrets = [(number, item.path_in_document) for number, item in self._objects if holds_secrets(item.body)]
        # A document that gives no object may be a Secret with a mistake in it, so its lines are hidden too.
        places = [*secrets, *((number, ()) for number in doubtful)]
        self.secret_lines = {line for place in places for line in self._editor.lines_of(*place)}

    @property
    def text(self) -> str:
        return self._editor.text

    def as_written(self, manifest: Manifest) -> Manifest:
        """Returns the manifest as the file has it, without the labels and annotations that its source added."""
        for _, found in self._objects:
            if _address(found) == _address(manifest):
                if SOPS_SIGN in repr(found.body.get("sops")):
                    raise KubedriftError(f"{self.name} is encrypted with SOPS, and only `sops edit` can change it")
                return found
        raise self._changed_meanwhile()

    def revise(self, manifest: Manifest, body: Object) -> None:
        """Replaces the body of a manifest that `as_written` returned. Raises NotEditable."""
        place = next(place for place, (_, found) in enumerate(self._objects) if found is manifest)
        document, path = self._objects[place][0], manifest.path_in_document
        written = self._editor.value_at(document, path)
        # The items of a typed List have their apiVersion and kind from it.
        implied = {"apiVersion", "kind"} - written.keys()
        self._editor.replace(document, path, {name: value for name, value in body.items() if name not in implied})
        self._intended[place] = body

    def check(self) -> None:
        """Checks that the new text reads back as exactly the intended objects, and that the file can be replaced."""
        objects, _ = _read(self._editor.data, self.name, self._dialect)
        if not same([manifest.body for _, manifest in objects], self._intended):
            raise KubedriftError(f"{self.name}: the edited file would not read back as intended")
        if self._path.read_bytes() != self._data or Path(self.name).resolve() != self._path:
            raise self._changed_meanwhile()
        if not os.access(self._path, os.W_OK):
            raise KubedriftError(f"{self.name}: the file is read-only")

    def write(self) -> None:
        with replacing(self._path, self._editor.data) as new:
            copy_permissions(self._path, new)
            if self._path.read_bytes() != self._data:
                raise self._changed_meanwhile()

    def _changed_meanwhile(self) -> KubedriftError:
        return KubedriftError(f"{self.name}: the file changed since it was read; run adopt again")


def _read(data: bytes, name: str, dialect: Dialect) -> tuple[list[tuple[int, Manifest]], set[int]]:
    """Returns each object with the number of its document, and the numbers of documents that hold anything else."""
    objects, doubtful = [], set()
    for number, document in enumerate(read_documents(data, name, dialect)):
        if isinstance(document, ReadError):
            raise NotEditable("a part of the file cannot be read")
        entries = list(extract(document, editable=True))
        found = [(number, entry) for entry in entries if isinstance(entry, Manifest)]
        objects += found
        if not found or len(found) < len(entries):
            doubtful.add(number)
    return objects, doubtful


def _address(manifest: Manifest) -> tuple[object, ...]:
    metadata = manifest.body["metadata"]
    named = manifest.body["apiVersion"], manifest.body["kind"], metadata["name"], metadata.get("namespace")
    return manifest.source.line, manifest.path_in_document, *named
