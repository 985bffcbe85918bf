"""Turns a response into data or an error. Nothing of a body is quoted but a Status."""

import json
import re
from typing import Any, NamedTuple

from kubedrift.cluster.errors import ApiError, BadReply
from kubedrift.cluster.transport import Response
from kubedrift.objects import Object, dig

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Reply(NamedTuple):
    body: Object
    warnings: list[str]


def interpret(response: Response, request: str) -> Reply | ApiError:
    try:
        body = json.loads(response.data)
    except (ValueError, RecursionError):
        body = None
    if dig(body, "kind") == "Status" and body.get("status") == "Failure":
        return _status_error(response.status, body, request)
    if 300 <= response.status < 400:
        return BadReply(response.status, f"{request}: HTTP {response.status}, a redirect, which is not followed")
    if response.status >= 400:
        return BadReply(response.status, f"{request}: HTTP {response.status}{_hint(response)}")
    if not isinstance(body, dict):
        return BadReply(0, f"{request}: the reply is not a whole JSON object{_hint(response)}")
    return Reply(body, _warnings(response))


def unexpected(path: str, expected: str) -> BadReply:
    return BadReply(0, f"{path}: the reply is not {expected}")


def is_object(body: Object, kind: str, namespace: str, name: str) -> bool:
    """A cache or a gateway on the way can answer with another request's reply."""
    found = body.get("kind"), dig(body, "metadata", "namespace") or "", dig(body, "metadata", "name")
    return found == (kind, namespace, name)


def _hint(response: Response) -> str:
    if response.data.strip() == b"404 page not found":
        return " (nothing is served at this address; a kind that was just removed can still be listed)"
    is_page = "html" in response.headers.get("content-type", "") or response.data[:100].lstrip().startswith(b"<")
    return " (an HTML page, perhaps from a proxy)" if is_page else ""


def _status_error(code: int, status: Object, request: str) -> ApiError:
    causes: Any = dig(status, "details", "causes")
    return ApiError(
        code,
        str(status.get("reason") or ""),
        str(status.get("message") or f"{request}: HTTP {code}"),
        [cause for cause in causes if isinstance(cause, dict)] if isinstance(causes, list) else [],
        str(dig(status, "details", "name") or ""),
    )


def _warnings(response: Response) -> list[str]:
    # http.client reads headers as Latin-1, and the server writes UTF-8.
    header = response.headers.get("warning", "").encode("latin-1", "replace").decode(errors="replace")
    return [re.sub(r"\\(.)", r"\1", text) for text in _WARNING.findall(header)]
