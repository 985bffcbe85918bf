"""Decrypts the SOPS ciphertext of one manifest, and gives a slot to each value that stays encrypted."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kubedrift.compare.secrets import decoded_data, encoded, fold_string_data
from kubedrift.concurrency import Once
from kubedrift.differ.stand_ins import Slot
from kubedrift.differ.templates import texts_of
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import Place, leaves
from kubedrift.knowledge.kinds import SECRET
from kubedrift.knowledge.placeholders import DECRYPTED_IN_CLUSTER, NO_DECRYPTION
from kubedrift.manifests import sops
from kubedrift.objects import Object, dig, kind_of

_UNKNOWN_VALUE = Slot("encrypted", "sops", lambda live: live)


class Decrypted(NamedTuple):
    body: Object  # It has no SOPS metadata, and a Secret's `stringData` is folded into `data`.
    slots: dict[Place, Slot]
    was_encrypted: bool
    failure: str


class Decryptor:
    """Runs sops once for each ciphertext, however often the object is compared."""

    def __init__(self, obstacle: str = "") -> None:
        """If there is an `obstacle`, it says why nothing can be decrypted, and sops is not run."""
        self._obstacle, self._once = obstacle, Once()

    def decrypt(self, body: Object, schema: Schema | None, live: Object | None) -> Decrypted:
        if _is_decrypted_in_cluster(body, schema, live):
            return Decrypted(fold_string_data(body), {}, False, "")
        failures: list[str] = []

        def attempt(decrypt: Callable[..., Any], *arguments: Any) -> Any:
            try:
                if self._obstacle:
                    raise sops.NotDecrypted(self._obstacle)
                return self._once.get(repr(arguments), lambda: decrypt(*arguments))
            except sops.NotDecrypted as error:
                failures.append(str(error))
                return None

        stated = fold_string_data(body)
        if isinstance(body.get(sops.METADATA), dict):
            plain = attempt(sops.decrypt_object, body) or {}
            body = sops.with_plain_values({k: v for k, v in body.items() if k != sops.METADATA}, plain)
        body = fold_string_data(body)
        if sops.is_ciphertext((entries := _entries(body)).get("sops_mac")):
            plain = attempt(sops.decrypt_dotenv, entries) or {}
            write = encoded if kind_of(body) == SECRET else str
            data = {k: v for k, v in body["data"].items() if not k.startswith(sops.DOTENV_METADATA)}
            body = {**body, "data": data | {k: write(str(plain[entries[k]])) for k in data if entries.get(k) in plain}}
        slots = {place: _UNKNOWN_VALUE for place, text, _ in texts_of(body) if sops.is_ciphertext(text)}
        for key, text in _entries(body).items():
            kind, is_secret = sops.file_format(text), kind_of(body) == SECRET
            if (kind or (is_secret and sops.holds_ciphertext(text))) and _is_deployed_decrypted(body, key, live):
                content = attempt(sops.decrypt_file, text, kind, kind) if kind and is_secret else None
                if content is None:
                    slots["data", key] = _UNKNOWN_VALUE
                else:
                    body = {**body, "data": {**body["data"], key: encoded(content.decode(errors="surrogateescape"))}}
        failure = next(iter(failures), "the object lacks the metadata that sops needs")
        return Decrypted(body, slots, bool(slots) or body != stated, failure)


def _entries(body: Object | None) -> dict[str, str]:
    """Returns the text of each key of a Secret or a ConfigMap."""
    if body is None or kind_of(body) != ("", "ConfigMap"):
        return decoded_data(body) if body else {}
    return {
        str(place[0]): text for place, text in leaves(body.get("data")) if len(place) == 1 and isinstance(text, str)
    }


def _is_decrypted_in_cluster(body: Object, schema: Schema | None, live: Object | None) -> bool:
    """Tells whether the ciphertext is meant to be stored, for an operator or an application to decrypt."""
    has_field = schema is not None and schema.child(sops.METADATA).type == "object"
    if sops.METADATA in body:
        is_stored = bool(dig(live, sops.METADATA))
    else:
        is_stored = kind_of(body) != SECRET and any(sops.is_ciphertext(value) for _, value in leaves(live))
    is_exempt = NO_DECRYPTION.on(body) and sops.METADATA not in body
    return bool(has_field or is_stored or is_exempt) or kind_of(body) in DECRYPTED_IN_CLUSTER


def _is_deployed_decrypted(body: Object, key: str, live: Object | None) -> bool:
    """Tells whether a deploy tool decrypts the text under this key. Some applications decrypt their own."""
    live_text = _entries(live).get(key)
    return kind_of(body) == SECRET if live_text is None else not sops.holds_ciphertext(live_text)
