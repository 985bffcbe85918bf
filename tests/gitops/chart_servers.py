"""An HTTP chart repository and an OCI registry, served together on loopback."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}-{{ .Chart.Name }}"}
data:
  version: "{{ .Chart.Version }}"
  mode: "{{ .Values.mode }}"
"""
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def chart_files(name="web", version="1.0.0", more=None, **metadata):
    return {
        "Chart.yaml": json.dumps({"apiVersion": "v2", "name": name, "version": version, **metadata}),
        "values.yaml": "mode: default\n",
        "templates/settings.yaml": SETTINGS,
        **(more or {}),
    }


def packed(files, top="web"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


class ChartServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.oci = (f"{scheme}://127.0.0.1:{self.server_port}/charts" for scheme in ("http", "oci"))
        self.requests, self.pages, self.login = [], {}, None
        self._index, self._tags = {}, {}

    def publish(self, name="web", version="1.0.0", more=None, *, tags=(), url=None):
        """Adds a chart to the index and to the registry, and returns the digest of its manifest."""
        files = chart_files(name, version, more)
        archive, metadata = packed(files, name), json.loads(files["Chart.yaml"])
        self.pages[f"/charts/{name}-{version}.tgz"] = archive
        self._index.setdefault(name, []).append({**metadata, "urls": [url or f"{name}-{version}.tgz"]})
        self.pages["/charts/index.yaml"] = json.dumps({"apiVersion": "v1", "entries": self._index}).encode()

        def stored(place, media_type, data):
            digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
            self.pages[f"/v2/charts/{name}/{place}/{digest}"] = data
            return {"mediaType": media_type, "digest": digest, "size": len(data)}

        config = stored("blobs", "application/vnd.cncf.helm.config.v1+json", json.dumps(metadata).encode())
        layer = stored("blobs", "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
        manifest = json.dumps(
            {"schemaVersion": 2, "mediaType": _MANIFEST, "config": config, "layers": [layer]}
        ).encode()
        for tag in (version, *tags):
            self.pages[f"/v2/charts/{name}/manifests/{tag}"] = manifest
            self._tags.setdefault(name, []).append(tag)
        self.pages[f"/v2/charts/{name}/tags/list"] = json.dumps({"tags": self._tags[name]}).encode()
        return stored("manifests", _MANIFEST, manifest)["digest"]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, login = self.path.partition("?")[0], self.server.login
        self.server.requests.append(path)
        given = self.headers.get("Authorization")
        if path == "/token":
            return self._answer(200, b'{"token": "anonymous"}')
        if path.startswith("/v2/") and given != "Bearer anonymous":
            challenge = f'Bearer realm="http://127.0.0.1:{self.server.server_port}/token",service="charts"'
            return self._answer(401, b"", {"WWW-Authenticate": challenge})
        if login and given != f"Basic {base64.b64encode(login.encode()).decode()}":
            return self._answer(401, b"")
        if (page := self.server.pages.get(path)) is None:
            return self._answer(404, b"")
        digest = {"Docker-Content-Digest": f"sha256:{hashlib.sha256(page).hexdigest()}", "Content-Type": _MANIFEST}
        return self._answer(200, page, digest if "/manifests/" in path else None)

    do_HEAD = do_GET

    def _answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving_charts():
    with ChartServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
