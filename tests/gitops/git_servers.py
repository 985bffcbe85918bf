"""A server of Git repositories and plain files on loopback, and the context that a source is loaded with."""

import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from kubedrift.concurrency import Once
from kubedrift.options import DiffOptions
from kubedrift.saved.offline import NoCluster
from kubedrift.sources.manifest_set import SourceContext


def new_context(**options):
    return SourceContext(NoCluster("default"), DiffOptions(offline=True, **options), Once())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.server.paths.append(path)
        if self.headers["Authorization"] != self.server.authorization:
            return self._reply(401, {"WWW-Authenticate": 'Basic realm="git"'}, b"")
        if (file := self.server.root / path.lstrip("/")).is_file():
            return self._reply(200, {}, file.read_bytes())
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.run(["git", "http-backend"], input=request, env=environment, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._reply(int(headers.pop("Status", "200")[:3]), headers, body)

    do_POST = do_GET

    def _reply(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(root):
    """Serves what is below `root`. The server has a `url`, lists its `paths`, and may ask for an `authorization`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.root, server.paths, server.authorization = root, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
