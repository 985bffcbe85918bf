"""The conventions of Kubernetes' REST API: the path of a request, and the meaning of a reply.

An error message may quote a Status from the server. It never quotes any other body, which could hold a Secret.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from kubedrift.cluster.errors import ApiError, BadReply
from kubedrift.cluster.interface import Resource
from kubedrift.objects import Object, dig

API_VERSION = re.compile(r"(?:[a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*")
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


def version_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def collection_path(resource: Resource, namespace: str) -> str:
    scope = f"/namespaces/{_segment(namespace, 'namespace')}" if resource.namespaced and namespace else ""
    return f"{version_path(resource.api_version)}{scope}/{_segment(resource.plural, 'resource')}"


def object_path(resource: Resource, namespace: str, name: str) -> str:
    if resource.namespaced and not namespace:
        raise ApiError(400, "BadRequest", f"a {resource.kind} needs a namespace")
    return f"{collection_path(resource, namespace)}/{_segment(name, 'name')}"


def _segment(text: str, what: str) -> str:
    """Escapes one segment of a path. Refuses text that would address something else, as an empty name would."""
    if text in ("", ".", "..") or "/" in text or "%" in text:
        raise ApiError(400, "BadRequest", f'a {what} cannot be empty, "." or "..", or hold "/" or "%"')
    return quote(text, safe="", errors="replace")


class Reply(NamedTuple):
    """A successful reply: its JSON body, and the text of its Warning headers."""

    body: Object
    warnings: list[str]


def parse_reply(request: str, code: int, headers: Mapping[str, str], data: bytes) -> Reply | ApiError:
    """Turns an HTTP response into a reply or an error. `request` is the method and path, for messages."""
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        body = None
    if dig(body, "kind") == "Status" and body.get("status") == "Failure":
        return _status_error(request, code, body)
    if 300 <= code < 400:
        return BadReply(code, f"{request}: HTTP {code}, a redirect, which is not followed")
    if code >= 400:
        return BadReply(code, f"{request}: HTTP {code}{_hint(headers, data)}")
    if not isinstance(body, dict):
        return BadReply(0, f"{request}: the reply is not a whole JSON object{_hint(headers, data)}")
    # The server writes headers in UTF-8, and Python has read them as Latin-1.
    warnings = headers.get("warning", "").encode("latin-1", "replace").decode(errors="replace")
    return Reply(body, [re.sub(r"\\(.)", r"\1", text) for text in _WARNING.findall(warnings)])


def unexpected(path: str, expected: str) -> BadReply:
    """Returns the error for a reply that is valid JSON, but not what was asked for."""
    return BadReply(0, f"{path}: the reply is not {expected}")


def is_object(body: Object, kind: str, namespace: str, name: str) -> bool:
    """Checks that a reply is the named object. A faulty cache or gateway can return another request's reply."""
    found = body.get("kind"), dig(body, "metadata", "namespace") or "", dig(body, "metadata", "name")
    return found == (kind, namespace, name)


def _hint(headers: Mapping[str, str], data: bytes) -> str:
    """Suggests where a body that is not a Status came from."""
    if data.strip() == b"404 page not found":
        return " (nothing is served at this address; a kind that was just removed can still be listed)"
    is_page = "html" in headers.get("content-type", "") or data[:100].lstrip().startswith(b"<")
    return " (an HTML page, perhaps from a proxy)" if is_page else ""


def _status_error(request: str, code: int, status: Object) -> ApiError:
    causes: Any = dig(status, "details", "causes")
    return ApiError(
        code,
        str(status.get("reason") or ""),
        str(status.get("message") or f"{request}: HTTP {code}"),
        [cause for cause in causes if isinstance(cause, dict)] if isinstance(causes, list) else [],
        str(dig(status, "details", "name") or ""),
    )
