"""Proxies on loopback. Whatever they are asked for, they connect to the test's API server alone."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import trustme
import urllib3


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, handler, plane, folder=None):
        """With a folder for its authority's file, the relay speaks TLS."""
        super().__init__(("127.0.0.1", 0), handler)
        self.plane = plane
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.seen = []
        if folder:
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            self.ca_file = folder / "relay-ca.crt"
            authority.cert_pem.write_to_path(self.ca_file)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on faults, which is what the tests want of them."""

    def pipe(self, client):
        with socket.create_connection(("127.0.0.1", urlsplit(self.plane.server).port)) as upstream, suppress(OSError):
            other = {client: upstream, upstream: client}
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(65536)):
                        return
                    other[end].sendall(data)


class Connect(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.seen.append((self.path, self.headers["Proxy-Authorization"], self.headers["Authorization"]))
        refused = self.path.startswith("refused.")
        self.wfile.write(b"HTTP/1.1 407 Login\r\n\r\n" if refused else b"HTTP/1.1 200 OK\r\n\r\n")
        if not refused:
            self.server.pipe(self.connection)


class Socks(socketserver.StreamRequestHandler):
    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.seen.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode())  # The host's name.
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.pipe(self.connection)


class Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(f"{self.command} {self.path}")
        if fault := self.server.take_fault(f"{self.command} {self.path}"):
            fault(self)
        else:
            self.reply(*self.forward())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def forward(self):
        url = self.server.plane.server + self.path.removeprefix("/prefix")
        real = self.server.upstream.request(self.command, url, body=self.body or None, headers=dict(self.headers))
        return real.status, real.data, {"Content-Type": real.headers.get("Content-Type", "")}

    def reply(self, status, data, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Gateway(Relay):
    """Serves the API under /prefix, records each request, and spoils those that it is told to."""

    def __init__(self, plane, folder):
        self.upstream = urllib3.PoolManager(ca_certs=str(plane.ca_file), retries=False, maxsize=16)
        self._faults = []
        self._lock = threading.Lock()
        super().__init__(Forward, plane, folder)

    def spoil(self, text, fault, times=1000):
        self._faults += [(text, fault)] * times

    def take_fault(self, request):
        with self._lock:
            index = next((index for index, (text, _) in enumerate(self._faults) if text in request), None)
            return None if index is None else self._faults.pop(index)[1]

    def count(self, text):
        return sum(text in request for request in self.seen)


def answer(status, data=b"", **headers):
    return lambda request: request.reply(status, data, {k.replace("_", "-"): v for k, v in headers.items()})


def reset(request):
    """The server acts, and its reply is lost."""
    request.forward()
    request.close_connection = True


def cut_off(request):
    status, data, _ = request.forward()
    request.reply(status, data[:20], {"Content-Length": len(data)})
    request.close_connection = True


def stall(request):
    request.rfile.read(1)  # Returns when the client hangs up.
    request.close_connection = True


def trickle(request):
    request.reply(200, b"", {"Content-Length": 10**6})
    while not threading.Event().wait(0.02):
        request.wfile.write(b" ")
