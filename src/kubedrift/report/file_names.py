"""The names of objects in a patch and in the folders of an external diff program."""

import os
from urllib.parse import quote

from kubedrift.results import ObjectResult, Plan

_LONGEST = 240  # File systems allow 255 bytes, and `patch` adds a suffix for its drafts.
_DIGEST_LENGTH = 12
_SAFE = "@+=," if os.name == "nt" else ":@+=,"


def differing_files(plan: Plan) -> dict[str, ObjectResult]:
    """The objects that differ, under kubectl's `[group.]version.Kind.namespace.name`.

    RBAC allows nearly any character in a name. No two names clash, even where a file system ignores case.
    """
    files = {}
    taken = set()
    for item in plan.objects:
        if item.status in ("changed", "create", "prune") or item.changes:
            parts = [item.api_version.replace("/", "."), item.kind, item.namespace or "", item.name]
            name = quote(".".join(parts), safe=_SAFE, errors="backslashreplace")
            if len(name) > _LONGEST or name.lower() in taken:
                name = f"{name[: _LONGEST - _DIGEST_LENGTH - 1]}~{_digest(parts)}"
            taken.add(name.lower())
            files[name] = item
    return files


def _digest(parts: list[str]) -> str:
    from hashlib import sha256

    return sha256(ascii(parts).encode()).hexdigest()[:_DIGEST_LENGTH]
