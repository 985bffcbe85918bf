"""An object that the repository defines, with what is secret or not known about it."""

import glob
import json
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from kubedrift.fields.paths import key_text
from kubedrift.fields.values import Place, leaves, value_at
from kubedrift.manifests import sops
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object, ObjectId, id_of
from kubedrift.sources.manifest_set import ManifestSet


class Definition(NamedTuple):
    manifest: Manifest
    secret_places: Sequence[Place] = ()
    secret_values: frozenset[str] = frozenset()  # Those of its whole set.
    unknown: Mapping[str, str] = {}  # The expressions that are left in it, each with why its value is not known.
    not_decrypted: str = ""

    @classmethod
    def of(cls, manifest: Manifest, holder: ManifestSet) -> "Definition":
        found = cls(manifest, holder.secret_places(manifest), holder.secret_values)
        origin = holder.origin_of(manifest)
        return found._replace(unknown=origin.unknown, not_decrypted=origin.not_decrypted) if origin else found

    @property
    def body(self) -> Object:
        return self.manifest.body

    @property
    def object_id(self) -> ObjectId:
        return id_of(self.manifest.body)

    @property
    def content(self) -> object:
        """What must be equal for two definitions to have the same effect."""
        return self.body, self.secret_places, self.unknown

    def is_secret_at(self, *place: str | int) -> bool:
        """Tells whether the value at a place depends on a Secret, in whole or in part."""
        return any(secret[: len(place)] == place[: len(secret)] for secret in self.secret_places)

    def secret_values_at(self, *place: str | int) -> set[str]:
        """Returns the values from Secrets that are in a field, at any depth."""
        field = value_at(self.body, place) if self.is_secret_at(*place) else ABSENT
        text = "" if field is ABSENT else "\n".join(key_text(leaf) for _, leaf in leaves(field))
        return {value for value in self.secret_values if value in text} if text else set()

    def unknown_in(self, value: Any) -> dict[str, str]:
        text = repr(value) if self.unknown else ""
        return {expression: why for expression, why in self.unknown.items() if expression in text}

    @property
    def is_complete(self) -> bool:
        return not (self.unknown or self.not_decrypted)

    def with_live_values(self, live: Object | None) -> "Definition":
        """Takes from the live object each value that is encrypted, or that fits a text with unknown variables."""
        pattern = "|".join(map(re.escape, sorted(self.unknown, key=len, reverse=True)))
        taken: dict[Place, Any] = {}

        def fits(text: str, value: Any) -> bool:
            if sops.is_ciphertext(text):
                return True
            fixed = re.split(pattern, text) if pattern else [text]
            written = value if isinstance(value, str) else json.dumps(value)
            return len(fixed) > 1 and fnmatchcase(written, "*".join(map(glob.escape, fixed)))

        def fill(stated: Any, value: Any, place: Place) -> Any:
            if isinstance(stated, dict) and isinstance(value, dict):
                return {key: fill(field, value.get(key, ABSENT), (*place, key)) for key, field in stated.items()}
            if isinstance(stated, list) and isinstance(value, list) and len(stated) == len(value):
                return [fill(item, value[index], (*place, index)) for index, item in enumerate(stated)]
            if isinstance(stated, str) and value is not ABSENT and fits(stated, value):
                return taken.setdefault(place, value)
            return stated

        stated = sops.with_plain_values({key: field for key, field in self.body.items() if key != sops.METADATA}, {})
        body = fill(stated, live, ())
        secret = {value for place, value in taken.items() if isinstance(value, str) and self.is_secret_at(*place)}
        return self._replace(
            manifest=self.manifest.with_body(body),
            secret_values=self.secret_values | secret,
            unknown=self.unknown_in(body),
        )
