"""Decrypts what kustomize-controller would, with the user's own keys."""

from pathlib import Path
from typing import NamedTuple

from kubedrift.compare.secrets import decoded_data, encoded
from kubedrift.concurrency import Once
from kubedrift.fields.values import strings_in
from kubedrift.knowledge.flux import SOPS_FORMAT_OF_SUFFIX
from kubedrift.knowledge.placeholders import NO_DECRYPTION, SOPS_SIGN
from kubedrift.manifests import sops
from kubedrift.objects import Object, dig
from kubedrift.sources.gitops.tree import Tree
from kubedrift.yamlio.document import Document
from kubedrift.yamlio.reader import read_documents


class Decrypted(NamedTuple):
    body: Object
    values: frozenset[str] = frozenset()  # What was encrypted, if the object is no Secret.
    failure: str = ""


class Decryption:
    """Decrypts for one build. sops runs once for each ciphertext, however often its objects are substituted."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._once = tree, Once()
        self.patched_values: set[str] = set()  # The values that were encrypted in patches.
        self.failure = ""  # Why an input file stayed encrypted.

    def input_file(self, path: Path) -> bytes | None:
        """Returns the plain content of a patch or of a generator's file, if it is encrypted and the user has a key."""
        text = self._tree.read(path).decode(errors="replace")
        if (kind := sops.file_format(text)) is None:
            return None
        try:
            plain = sops.decrypt_file(text, kind, kind)
        except sops.NotDecrypted as error:
            self.failure = str(error)
            return None
        documents = (item for item in read_documents(plain, "") if isinstance(item, Document))
        for patch in (item.value for item in documents if dig(item.value, "kind") not in (None, "Secret")):
            self.patched_values.update(value for value in strings_in(patch) if value not in text)
        return plain

    def object(self, body: Object) -> Decrypted:
        """Returns the very same body if there is nothing to decrypt, or no key."""
        if NO_DECRYPTION.on(body):
            return Decrypted(body)
        try:
            return self._once.get(id(body), lambda: self._decrypt(body))
        except sops.NotDecrypted as error:
            return Decrypted(body, failure=str(error))

    def _decrypt(self, body: Object) -> Decrypted:
        if dig(body, sops.METADATA, "mac"):
            plain = sops.decrypt_object(body)
            values = (value for value in plain.values() if isinstance(value, str) and body["kind"] != "Secret")
            rest = {key: field for key, field in body.items() if key != sops.METADATA}
            return Decrypted(sops.with_plain_values(rest, plain), frozenset(values) - {""})
        texts = {key: text for key, text in decoded_data(body).items() if SOPS_SIGN in text}
        if texts and self.failure:
            raise sops.NotDecrypted(self.failure)
        files = {key: _plain_file(key, text, kind) for key, text in texts.items() if (kind := sops.file_format(text))}
        return Decrypted({**body, "data": body["data"] | files} if files else body)


def _plain_file(key: str, text: str, kind: str) -> str:
    """Decrypts the value of a Secret's key, in the format that the key's name gives."""
    output = next((name for suffix, name in SOPS_FORMAT_OF_SUFFIX.items() if key.endswith(suffix)), "binary")
    return encoded(sops.decrypt_file(text, kind, output).decode(errors="surrogateescape"))
