"""A proxy on loopback in front of the real API server, and the ways in which it spoils a request."""

import gzip
import json
import re
import socket
import struct
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from tests.support.relays import Gateway, answer, cut_off, reset, stall, trickle

PAGE = b"<html><body>Something went wrong</body></html>"


class Request(NamedTuple):
    """Names a request in a way that holds from run to run, in whichever order threads send them."""

    line: str
    repeat: int  # How many of the same came before.

    @property
    def is_write(self):
        return not self.line.startswith("GET") and "dryRun" not in self.line


class FaultyProxy(Gateway):
    def __init__(self, plane, folder):
        super().__init__(plane, folder)
        self.url = f"https://{self.address}"
        self.RequestHandlerClass = type("Handler", (self.RequestHandlerClass,), _HANDLERS)
        self.arm(lambda request: None)

    def arm(self, choose):
        """Forgets the past. `choose` gives each Request's fault, or None to pass it on."""
        self._choose, self._counts, self.requests, self.spoiled = choose, Counter(), [], []

    def fault_for(self, handler):
        line = re.sub(r"(continue|hash)=[^&]*", r"\1", f"{handler.command} {handler.path}")
        if handler.command == "DELETE" and json.loads(handler.body)["dryRun"]:
            line += "?dryRun=All"
        with self._lock:
            request = Request(line, self._counts[line])
            self._counts[line] += 1
            self.requests.append(request)
            if fault := self._choose(request):
                self.spoiled.append(request)
        return fault


def _handle(handler):
    handler.body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
    (handler.server.fault_for(handler) or pass_on)(handler)


_HANDLERS = {f"do_{method}": _handle for method in ("GET", "POST", "PUT", "PATCH", "DELETE")}


def pass_on(handler):
    handler.reply(*handler.forward())


def document(body, code=200, **headers):
    return answer(code, json.dumps(body).encode(), Content_Type="application/json", **headers)


def status(code, reason, **headers):
    body = {"kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": f"injected {code}"}
    return document(body, code, **headers)


def after_acting(fault):
    def spoil(handler):
        handler.forward()
        fault(handler)

    return spoil


def reply_to(path):
    """The server's true reply to another request, as from a confused cache."""

    def spoil(handler):
        handler.command, handler.path, handler.body = "GET", path, b""
        del handler.headers["Content-Length"], handler.headers["Content-Type"]
        pass_on(handler)

    return spoil


def abort(handler):
    """A TCP reset, with the request unseen by the server."""
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()
    handler.close_connection = True


def gzip_cut_short(handler):
    code, data, headers = handler.forward()
    handler.reply(code, gzip.compress(data, 1)[:-6], {**headers, "Content-Encoding": "gzip"})


def raw(data):
    def spoil(handler):
        handler.wfile.write(data)
        handler.close_connection = True

    return spoil


def endless(start, piece):
    def spoil(handler):
        handler.wfile.write(start)
        while True:  # Until the client hangs up.
            handler.wfile.write(piece)
            time.sleep(0.02)

    return spoil


class Fault(NamedTuple):
    spoil: Callable
    cause: str  # A pattern for what the user is told.
    is_retried: bool = False


_OK = b"HTTP/1.1 200 OK\r\n"
_CHUNKED = _OK + b"Transfer-Encoding: chunked\r\n\r\n"
_BROKE, _WRONG = "connection broke", "reply is not"
FAULTS = {
    "429": Fault(status(429, "TooManyRequests", Retry_After=1), "429", True),
    "500": Fault(after_acting(status(500, "InternalError")), "500", True),
    "503": Fault(answer(503, b"no healthy upstream"), "503", True),
    "408": Fault(after_acting(answer(408)), "408", True),
    "502 page": Fault(after_acting(answer(502, PAGE)), "502.*HTML", True),
    "200 page": Fault(answer(200, PAGE), "HTML", True),
    "empty 200": Fault(answer(200), _WRONG, True),
    "reset": Fault(abort, _BROKE, True),
    "reply lost": Fault(reset, _BROKE, True),
    "cut off": Fault(cut_off, _BROKE, True),
    "chunks cut off": Fault(raw(_CHUNKED + b"2\r\n{}\r\n"), _BROKE, True),
    "gzip cut short": Fault(gzip_cut_short, _BROKE, True),
    "not HTTP": Fault(raw(b"SSH-2.0\r\n"), _BROKE, True),
    "403 page": Fault(answer(403, PAGE), "403.*HTML"),
    "404 page": Fault(answer(404, PAGE), "404.*HTML"),
    "bare 404": Fault(answer(404, b"404 page not found\n"), "404"),
    "redirect": Fault(answer(307, Location="/elsewhere"), "redirect"),
    "empty document": Fault(document({}), _WRONG),
    "misshapen document": Fault(document(dict.fromkeys(("items", "resources", "groups", "paths"), 1)), _WRONG),
    "another list": Fault(reply_to("/api/v1/namespaces/default/podtemplates"), _WRONG),
    "another object": Fault(reply_to("/api/v1/namespaces/default/serviceaccounts/default"), _WRONG),
    "another group": Fault(reply_to("/apis/coordination.k8s.io/v1"), _WRONG),
    "another schema": Fault(reply_to("/openapi/v3/apis/coordination.k8s.io/v1"), _WRONG),
}
SLOW_FAULTS = {
    "silence": stall,
    "body": trickle,
    "headers": endless(_OK + b"Server: ", b"x"),
    "continues": endless(b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    "chunk size": endless(_CHUNKED, b"0"),
    "trailers": endless(_CHUNKED + b"0\r\n", b"a: b\r\n"),
}
