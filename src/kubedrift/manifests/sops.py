"""Recognises SOPS ciphertext, and decrypts it with the user's own `sops` program and keys."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.placeholders import SOPS_FORMATS, SOPS_SIGN
from kubedrift.objects import Object

METADATA = "sops"
DOTENV_METADATA = "sops_"  # A dotenv file has its metadata in keys with this prefix.

_VALUE = re.compile(r"ENC\[AES256_GCM,data:[^\s\]]*\]\s*")
_INSIDE_TEXT = re.compile(r"ENC\[AES256_GCM,data:[^\s,]*,iv:[^\s,]+,tag:[^\s,]+,type:\w+\]")
_RULE = re.compile(r"(sops_)?(un)?encrypted_(suffix|regex|comment_regex)")
_SECONDS_TO_DECRYPT = 60


class NotDecrypted(KubedriftError):
    """The message says why, and holds no value."""


def is_ciphertext(value: Any) -> bool:
    """Tells whether the value is one encrypted value."""
    return isinstance(value, str) and _VALUE.fullmatch(value) is not None


def holds_ciphertext(text: str) -> bool:
    """Tells whether an encrypted value is a part of the text, as where a template has put it into a URL."""
    return _INSIDE_TEXT.search(text) is not None


def is_encrypted_comment(value: Any) -> bool:
    """Tells whether a list item stands for a YAML comment, which SOPS stores among the items."""
    return is_ciphertext(value) and value.endswith(",type:comment]")


def file_format(text: str) -> str | None:
    """Returns the format if the text is a whole encrypted file."""
    if SOPS_SIGN not in text:
        return None
    return next((name for name, pattern in SOPS_FORMATS if re.search(pattern, text)), None)


def decrypt_object(body: Object) -> dict[str, Any]:
    """Returns the plain value for each ciphertext of an object that has SOPS metadata. Raises NotDecrypted."""
    # sops gets only the encrypted values, so that fields which kustomize or a source added do not confuse it.
    encrypted = _only_ciphertext({name: value for name, value in body.items() if name != METADATA})
    metadata = {name: value for name, value in body[METADATA].items() if not _RULE.fullmatch(name)}
    document = json.dumps({**encrypted, METADATA: {**metadata, "encrypted_regex": ".*"}})
    return dict(_pairs(encrypted, _decrypt_as_json(document, "json")))


def decrypt_dotenv(entries: dict[str, str]) -> dict[str, Any]:
    """Does the same for the entries of an encrypted dotenv file, as a kustomize generator has read them."""
    encrypted = {k: v for k, v in entries.items() if is_ciphertext(v) and not k.startswith(DOTENV_METADATA)}
    metadata = {k: v for k, v in entries.items() if k.startswith(DOTENV_METADATA) and not _RULE.fullmatch(k)}
    lines = (f"{key}={value}\n" for key, value in {**encrypted, **metadata, "sops_encrypted_regex": ".*"}.items())
    return dict(_pairs(encrypted, _decrypt_as_json("".join(lines), "dotenv")))


def decrypt_file(text: str, input_type: str, output_type: str) -> bytes:
    """Returns the plain content of an encrypted file. Raises NotDecrypted."""
    with TemporaryDirectory(prefix="kubedrift-") as folder:
        (path := Path(folder, "encrypted")).write_bytes(text.encode(errors="replace"))
        # The checksum of the whole file goes unchecked, as in Flux, because kustomize reorders and adds fields.
        # Each value is still authenticated together with its path.
        flags = ("--decrypt", "--ignore-mac", f"--input-type={input_type}", f"--output-type={output_type}")
        # The file names the Vault server that gets the user's token, and may come from an untrusted pull request.
        vault = os.environ.get("VAULT_ADDR", "").rstrip("/")
        environment = {"SOPS_HC_VAULT_ALLOWLIST": f"{vault}/" if vault else "none", **os.environ}
        try:
            done = subprocess.run(
                ["sops", *flags, path],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS_TO_DECRYPT,
                env=environment,
            )
        except FileNotFoundError:
            raise NotDecrypted("sops is not on PATH") from None
        except OSError as error:
            raise NotDecrypted(f"sops cannot be run: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise NotDecrypted(f"sops did not answer in {_SECONDS_TO_DECRYPT} seconds") from None
    if done.returncode:
        raise NotDecrypted(f"sops could not decrypt it (exit status {done.returncode}; `sops --decrypt` says why)")
    return done.stdout


def _decrypt_as_json(text: str, input_type: str) -> Any:
    try:
        return json.loads(decrypt_file(text, input_type, "json"))
    except ValueError:
        raise NotDecrypted("sops printed no JSON") from None


def _only_ciphertext(value: Any) -> Any:
    """Returns the value without its plain parts. What has no ciphertext becomes empty or None."""
    if isinstance(value, dict):
        return {name: kept for name, field in value.items() if (kept := _only_ciphertext(field))}
    if isinstance(value, list):
        return [kept for item in value if (kept := _only_ciphertext(item))]
    return value if is_ciphertext(value) and not is_encrypted_comment(value) else None


def _pairs(encrypted: Any, plain: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(encrypted, str) and not is_ciphertext(plain):
        yield encrypted, plain
    elif isinstance(encrypted, dict) and isinstance(plain, dict) and encrypted.keys() <= plain.keys():
        for name, field in encrypted.items():
            yield from _pairs(field, plain[name])
    elif isinstance(encrypted, list) and isinstance(plain, list) and len(encrypted) == len(plain):
        for item, plain_item in zip(encrypted, plain, strict=True):
            yield from _pairs(item, plain_item)
    else:
        raise NotDecrypted("sops left a value encrypted")


def with_plain_values(value: Any, plain: dict[str, Any]) -> Any:
    """Replaces each ciphertext that `plain` has a value for, and drops encrypted comments."""
    if isinstance(value, dict):
        return {name: with_plain_values(field, plain) for name, field in value.items()}
    if isinstance(value, list):
        return [with_plain_values(item, plain) for item in value if not is_encrypted_comment(item)]
    return plain.get(value, value) if isinstance(value, str) else value
